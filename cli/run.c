#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/gate.h"
#include "cli/launcher.h"
#include "db/format.h"
#include "db/merge.h"
#include "db/open.h"
#include "db/recorder.h"
#include "db/runs.h"
#include "support/command_line.h"

/* After the job, a lock only postpones the merge to the next command, so it is not worth a long wait. */
enum { MERGE_LOCK_WAIT_MS = 3000 };

static const char usage[] =
    "usage: gradwatch run [OPTION...] -- COMMAND...\n\n"
    "Runs a C or PyTorch training job, records its writes, and exits with its status.\n\n"
    "  -n RANKS                 start that many ranks with mpirun; leave it out for torchrun\n"
    "  --db FILE                the database to add to (gradwatch.db)\n"
    "  --device cpu|cuda        where a C job computes (cpu)\n"
    "  --on-conflict POLICY     stop (default in C), warn (default in PyTorch) or protect\n"
    "  --no-trace               record nothing; conflicts are still reported\n"
    "  --keep-steps N           keep only the last N steps, and the N before each conflict\n"
    "  --record LEVEL           in PyTorch: cheap (default), full, or full:FIRST-LAST for those steps\n"
    "  --timeout SECONDS        how long a rank waits for the others before the job is ended (600 in C)\n"
    "  --fail-on wrong|any      " GW_GATE_USAGE "\n"
    "Each long option but --fail-on is also a variable, such as GRADWATCH_KEEP_STEPS, which works without this "
    "command.\n";

/* Each of these options sets the variable at its index. */
static const char *const variables[] = {"GRADWATCH_DB",       "GRADWATCH_DEVICE",     "GRADWATCH_ON_CONFLICT",
                                        "GRADWATCH_NO_TRACE", "GRADWATCH_KEEP_STEPS", "GRADWATCH_RECORD",
                                        "GRADWATCH_TIMEOUT"};
static const struct option options[] = {
    {"db", required_argument, NULL, 'v'},
    {"device", required_argument, NULL, 'v'},
    {"on-conflict", required_argument, NULL, 'v'},
    {"no-trace", no_argument, NULL, 'v'},
    {"keep-steps", required_argument, NULL, 'v'},
    {"record", required_argument, NULL, 'v'},
    {"timeout", required_argument, NULL, 'v'},
    {"fail-on", required_argument, NULL, 'g'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

/* Leaves `db` open on the run: in the file, or if that cannot be written, in a copy. */
static bool merge(gw_db *db, const gw_settings *settings, const char *finished_run) {
    if (gw_db_connect(db, settings->db, true, MERGE_LOCK_WAIT_MS) && gw_format_upgrade(db) &&
        gw_merge_rank_folder(db, finished_run)) {
        return true;
    }
    fprintf(stderr, "gradwatch: warning: %s. The trace stays in %s.ranks, for the next command to merge.\n",
            db->error.text, settings->db);
    gw_db_close(db);
    return gw_db_open_rank_folder(db, settings->db, finished_run);
}

/* Other hosts may still be at work, or write to a database of their own, so only our own processes can be missing. */
static bool lacks_own_records(gw_db *db, const char *own_run) {
    return gw_db_integer(db, "SELECT 1 FROM trace WHERE own_run = ? AND (lossy OR state = 'dead')", "t", own_run);
}

/* Merges the trace, sums it up on stderr, and returns the gate's status. */
static int conclude(const gw_settings *settings, bool owns_run, gw_gate gate) {
    /* Neither a size limit nor a closed pipe may replace the job's status with ours. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    gw_db db;
    gw_explained_run explained = {0};
    char run[GW_RUN_ID_SIZE];
    bool is_loaded = merge(&db, settings, owns_run ? settings->run_id : NULL) &&
                     gw_runs_choose(&db, settings->run_id, run) && gw_explained_run_load(&explained, &db, run);
    if (is_loaded) {
        gw_explained_run_print_summary(stderr, &explained, settings->db);
    } else {
        fprintf(stderr, "gradwatch: It is not known whether this run had a conflict: %s.\n", db.error.text);
    }
    int status =
        gw_gate_status(gate, gw_outcome_of(&explained), !is_loaded || lacks_own_records(&db, settings->run_id));
    gw_explained_run_free(&explained);
    gw_db_close(&db);
    return status;
}

/* We record like a rank, so that the run has a command and a status whatever the job does. */
static int run_traced(gw_settings *settings, char *const *command, int ranks, gw_gate gate) {
    /* Several launchers may share an id that they were given, and then none knows when the run is over. */
    bool owns_run = !*settings->run_id;
    if (owns_run) {
        gw_run_id_new(settings->run_id);
    }
    setenv("GRADWATCH_RUN_ID", settings->run_id, 1);

    char *line = gw_command_line(command);
    gw_recorder_job job = {.rank = -1, .world_size = ranks, .device = settings->device, .command = line};
    gw_db_error error;
    gw_recorder *recorder = gw_recorder_open(settings, &job, &error);
    free(line);
    if (!recorder) {
        return gw_cli_error("%s", error.text);
    }
    int status = gw_launch(command, ranks);
    gw_recorder_exit_status(recorder, status);
    gw_recorder_close(recorder, status != 0);
    int gate_status = conclude(settings, owns_run, status ? GW_GATE_OPEN : gate);
    return status ? status : gate_status;
}

static int run_job(char *const *command, int ranks, gw_gate gate) {
    gw_settings settings;
    gw_db_error error;
    if (!gw_settings_read(&settings, &error)) {
        return gw_cli_error("%s", error.text);
    }
    if (settings.no_trace && gate != GW_GATE_OPEN) {
        return gw_cli_error("--fail-on judges the trace, so it does not go with --no-trace");
    }
    setenv("GRADWATCH_DB", settings.db, 1);
    /* Under the user's own mpirun, the next command merges the ranks' files, unless a gate needs that now. */
    if (settings.no_trace || (gw_is_one_of_several_ranks() && !*settings.run_id && gate == GW_GATE_OPEN)) {
        return gw_launch(command, ranks);
    }
    return run_traced(&settings, command, ranks, gate);
}

int gw_cli_run(int argc, char **argv) {
    int ranks = 1;
    int index = 0;
    gw_gate gate = GW_GATE_OPEN;
    for (int option; (option = getopt_long(argc, argv, "+:hn:", options, &index)) != -1;) {
        if (option == 'h') {
            fputs(usage, stdout);
            return GW_EXIT_OK;
        }
        if (option == 'n') {
            ranks = gw_cli_number("-n", optarg, 1);
        } else if (option == 'g') {
            if (!gw_gate_parse(optarg, &gate)) {
                return GW_EXIT_TROUBLE;
            }
        } else if (option != 'v') {
            return gw_cli_bad_option(option, argv);
        } else if (optarg && !*optarg) {
            return gw_cli_error("--%s needs a value", options[index].name);
        } else {
            setenv(variables[index], optarg ? optarg : "1", 1);
        }
        if (ranks < 0) {
            return GW_EXIT_TROUBLE;
        }
    }
    if (optind == argc) {
        return gw_cli_error("`gradwatch run` needs a command, as in `gradwatch run -n 2 -- ./train`");
    }
    return run_job(argv + optind, ranks, gate);
}
