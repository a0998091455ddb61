#include <getopt.h>
#include <string.h>

#include "cli/cli.h"
#include "db/answers/query.h"
#include "db/open.h"
#include "db/runs.h"

static void print_usage(void) {
    fputs("usage: gradwatch query [OPTION...] NAME [ARGUMENT...]\n"
          "       gradwatch query [OPTION...] SQL\n\n"
          "  --db FILE                the database (gradwatch.db)\n"
          "  --run RUN                another run than the latest, by its id or the start of it\n"
          "  --rank RANK              only this rank\n"
          "  --format table|csv|json\n\nQuestions:\n",
          stdout);
    for (const gw_question *question = gw_questions; question->name; question++) {
        printf("  %s %-*s %s\n", question->name, 23 - (int)strlen(question->name), question->parameters,
               question->summary);
    }
    fputs("\nSQL is read-only, sees all runs, and may use :run and :rank. Its views are runs, writes, version_bumps,\n"
          "events, conflicts, findings and diagnoses.\n",
          stdout);
}

/* NAME [ARGUMENT...] or SQL. False after an error. */
static bool read_question(gw_query *query, char **words, int count) {
    const gw_question *question = gw_question_find(words[0]);
    if (!question && !strpbrk(words[0], " \t\n(*;") && strcasecmp(words[0], "select") != 0) {
        gw_cli_error("there is no question '%s'; `gradwatch query --help` lists them", words[0]);
        return false;
    }
    if (count - 1 != (question ? question->parameter_count : 0)) {
        gw_cli_error("usage: gradwatch query %s %s", question ? question->name : "'SQL'",
                     question ? question->parameters : "(in quotes, as one argument)");
        return false;
    }
    query->sql = question ? question->sql : words[0];
    query->tensor = count > 1 ? words[1] : NULL;
    query->version = count > 2 ? gw_cli_number("VERSION", words[2], 0) : 0;
    return query->version >= 0;
}

static int ask(const char *path, const char *wanted_run, gw_query query) {
    gw_db db;
    char run[GW_RUN_ID_SIZE];
    query.run = run;
    /* Without real locks, a pager would keep out even readers, and `| head` would leave the lock behind. */
    if (gw_db_open(&db, path) && (!db.lacks_locks || gw_db_use_copy(&db)) && gw_runs_choose(&db, wanted_run, run)) {
        gw_query_print(stdout, &db, &query);
    }
    return gw_cli_close_db(&db);
}

int gw_cli_query(int argc, char **argv) {
    static const struct option options[] = {
        {"db", required_argument, NULL, 'd'},   {"run", required_argument, NULL, 'r'},
        {"rank", required_argument, NULL, 'k'}, {"format", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},       {0},
    };
    const char *path = gw_cli_default_db();
    const char *run = NULL;
    gw_query query = {.rank = -1, .format = GW_ROWS_TABLE};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        int value = 0;
        switch (option) {
        case 'd':
            path = optarg;
            break;
        case 'r':
            run = optarg;
            break;
        case 'k':
            query.rank = value = gw_cli_number("--rank", optarg, 0);
            break;
        case 'f':
            value = gw_cli_choice("--format", optarg, (const char *[]){"table", "csv", "json", NULL});
            query.format = (gw_row_format)value;
            break;
        case 'h':
            print_usage();
            return GW_EXIT_OK;
        default:
            return gw_cli_bad_option(option, argv);
        }
        if (value < 0) {
            return GW_EXIT_TROUBLE;
        }
    }
    if (optind == argc) {
        return gw_cli_error("`gradwatch query` needs a question or SQL; see `gradwatch query --help`");
    }
    return read_question(&query, argv + optind, argc - optind) ? ask(path, run, query) : GW_EXIT_TROUBLE;
}
