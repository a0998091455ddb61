#include <getopt.h>
#include <stdio.h>

#include "cli/cli.h"
#include "db/open.h"
#include "db/runs.h"

static const char usage[] = "usage: gradwatch remove [--db FILE] RUN...\n"
                            "       gradwatch remove [--db FILE] --keep N\n\n"
                            "Removes these runs, or all but the latest N, and shrinks the database (gradwatch.db).\n"
                            "Findings stay, and so do runs that are still running.\n";

int gw_cli_remove(int argc, char **argv) {
    static const struct option options[] = {{"db", required_argument, NULL, 'd'},
                                            {"keep", required_argument, NULL, 'k'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *path = gw_cli_default_db();
    int keep = -1;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(usage, stdout);
            return GW_EXIT_OK;
        }
        if (option == 'd') {
            path = optarg;
        } else if (option != 'k') {
            return gw_cli_bad_option(option, argv);
        } else {
            keep = gw_cli_number("--keep", optarg, 0);
            if (keep < 0) {
                return GW_EXIT_TROUBLE;
            }
        }
    }
    if ((keep >= 0) == (optind < argc)) {
        return gw_cli_error("`gradwatch remove` needs either run ids or --keep N");
    }
    gw_db db;
    if (gw_db_open_to_write(&db, path)) {
        int removed = keep >= 0 ? gw_runs_keep_latest(&db, keep) : gw_runs_remove(&db, argv + optind, argc - optind);
        if (!db.failure) {
            printf("Removed %d run%s.\n", removed, removed == 1 ? "" : "s");
        }
    }
    return gw_cli_close_db(&db);
}
