/* `explain` and `report`: the same explanation, as text or JSON, or as a page. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/gate.h"
#include "cli/process.h"
#include "db/answers/explained_run.h"
#include "db/open.h"
#include "db/runs.h"
#include "support/replace_file.h"
#include "support/text.h"

#define SHARED_USAGE                                                                                                   \
    "  --db FILE            the database (gradwatch.db)\n"                                                             \
    "  --run RUN            another run than the latest, by its id or the start of it\n"

static const char explain_usage[] = "usage: gradwatch explain [OPTION...]\n\n"
                                    "Explains the conflicts of a run, and offers fixes. If no check of the run's "
                                    "sources is stored, it makes one.\n\n" SHARED_USAGE "  --format text|json\n"
                                    "  --fail-on wrong|any  " GW_GATE_USAGE;
static const char report_usage[] =
    "usage: gradwatch report [OPTION...] -o FILE.html\n\n"
    "Writes the explanation of a run as one HTML file that works offline.\n\n" SHARED_USAGE "  -o, --output FILE\n";

enum { TEXT, JSON };

typedef struct {
    const char *db, *run, *output;
    int format;
    gw_gate gate;
} request;

/* A check that fails leaves the conflicts `runtime_only`, and the explanation says that none is stored. */
static void check_unchecked_sources(gw_db *db, const char *run) {
    char **sources = db->is_copy ? NULL : gw_unchecked_sources(db, run);
    if (!sources) {
        return;
    }
    if (isatty(STDERR_FILENO)) {
        fputs("gradwatch: checking the sources of this run\n", stderr);
    }
    char *self = realpath("/proc/self/exe", NULL);
    char **command =
        self ? gw_process_join((char *[]){self, "check", "--changed", "--db", db->path, NULL}, sources) : NULL;
    if (command) {
        gw_process_run(command, true);
    }
    for (char **source = sources; *source; source++) {
        free(*source);
    }
    free(command);
    free(self);
    free(sources);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void write_report(const gw_explained_run *explained, gw_db *db, const char *path) {
    char *page = NULL;
    size_t size;
    FILE *stream = open_memstream(&page, &size);
    if (stream) {
        gw_explained_run_print_html(stream, explained, db);
    }
    if (!stream || !gw_text_finish(stream, &page)) {
        gw_db_out_of_memory(db);
    } else if (is_same_file(path, db->path)) {
        gw_db_refuse(db, SQLITE_CANTOPEN, "the report would overwrite the database %s", path);
    } else if (!db->failure && !gw_replace_file(path, page, size)) {
        gw_db_refuse(db, SQLITE_IOERR, "cannot write %s: %s", path, strerror(errno));
    }
    free(page);
}

static int explain(const request *asked) {
    gw_db db;
    gw_explained_run explained = {0};
    char run[GW_RUN_ID_SIZE];
    if (gw_db_open(&db, asked->db) && gw_runs_choose(&db, asked->run, run)) {
        check_unchecked_sources(&db, run);
        gw_explained_run_load(&explained, &db, run);
    }
    if (!db.failure && asked->output) {
        write_report(&explained, &db, asked->output);
    } else if (!db.failure && asked->format == TEXT) {
        gw_explained_run_print_text(stdout, &explained);
    } else if (!db.failure && !gw_explained_run_print_json(stdout, &explained) && !ferror(stdout)) {
        gw_db_out_of_memory(&db);
    }
    int status = gw_cli_close_db(&db);
    fflush(stdout);
    if (status == GW_EXIT_OK) {
        bool lacks_records = !explained.job.run || explained.job.status == GW_RUN_INCOMPLETE;
        status = gw_gate_status(asked->gate, gw_outcome_of(&explained), lacks_records);
    }
    gw_explained_run_free(&explained);
    return status;
}

static int parse_and_explain(int argc, char **argv, bool is_report) {
    const struct option options[] = {
        {"db", required_argument, NULL, 'd'},
        {"run", required_argument, NULL, 'r'},
        {is_report ? "output" : "format", required_argument, NULL, is_report ? 'o' : 'f'},
        {"help", no_argument, NULL, 'h'},
        {is_report ? NULL : "fail-on", required_argument, NULL, 'g'},
        {0},
    };
    request asked = {.db = gw_cli_default_db(), .format = TEXT};
    for (int option; (option = getopt_long(argc, argv, is_report ? ":ho:" : ":h", options, NULL)) != -1;) {
        switch (option) {
        case 'd':
            asked.db = optarg;
            break;
        case 'r':
            asked.run = optarg;
            break;
        case 'o':
            asked.output = optarg;
            break;
        case 'f':
            asked.format = gw_cli_choice("--format", optarg, (const char *[]){"text", "json", NULL});
            if (asked.format < 0) {
                return GW_EXIT_TROUBLE;
            }
            break;
        case 'g':
            if (!gw_gate_parse(optarg, &asked.gate)) {
                return GW_EXIT_TROUBLE;
            }
            break;
        case 'h':
            fputs(is_report ? report_usage : explain_usage, stdout);
            return GW_EXIT_OK;
        default:
            return gw_cli_bad_option(option, argv);
        }
    }
    if (optind < argc) {
        return gw_cli_error("unexpected argument '%s'; see `gradwatch %s --help`", argv[optind], argv[0]);
    }
    if (is_report && !asked.output) {
        return gw_cli_error("`gradwatch report` needs -o FILE.html");
    }
    return explain(&asked);
}

int gw_cli_explain(int argc, char **argv) {
    return parse_and_explain(argc, argv, false);
}

int gw_cli_report(int argc, char **argv) {
    return parse_and_explain(argc, argv, true);
}
