#include "db/runs.h"

#include <stdio.h>

#include "db/format.h"
#include "db/traces.h"

static bool take_run(gw_db *db, sqlite3_stmt *row, char run[GW_RUN_ID_SIZE]) {
    bool found = gw_db_next(db, row);
    snprintf(run, GW_RUN_ID_SIZE, "%s", found ? gw_column_text(row, 0) : "");
    sqlite3_reset(row);
    return found;
}

bool gw_runs_choose(gw_db *db, const char *wanted, char run[GW_RUN_ID_SIZE]) {
    if (!wanted) {
        take_run(db, gw_db_query(db, "SELECT run FROM runs ORDER BY started_at DESC, run DESC", ""), run);
        return !db->failure;
    }
    if (!*wanted) {
        return gw_db_refuse(db, SQLITE_NOTFOUND, "a run's id is empty; `gradwatch query runs` lists them");
    }
    /* A host's own id leads to the one that its job shares. */
    if (take_run(db, gw_db_query(db, "SELECT run FROM trace WHERE own_run = ?", "t", wanted), run)) {
        return true;
    }
    if (!take_run(db, gw_db_query(db, "SELECT run FROM trace WHERE instr(run, ?) = 1 ORDER BY run", "t", wanted),
                  run)) {
        return gw_db_refuse(db, SQLITE_NOTFOUND, "there is no run '%s'; `gradwatch query runs` lists them", wanted);
    }
    if (gw_db_integer(db, "SELECT count(DISTINCT run) FROM trace WHERE instr(run, ?) = 1", "t", wanted) > 1) {
        gw_db_refuse(db, SQLITE_NOTFOUND, "several runs start with '%s'; `gradwatch query runs` lists them", wanted);
    }
    return !db->failure;
}

static void begin_removal(gw_db *db) {
    gw_format_verify(db);
    gw_db_script(db, "BEGIN IMMEDIATE");
}

static int finish_removal(gw_db *db, int removed) {
    if (!gw_db_finish(db)) {
        return 0;
    }
    /* If this fails, as on a full disk, later runs reuse the free pages. */
    if (removed) {
        sqlite3_exec(db->sqlite, "VACUUM", NULL, NULL, NULL);
    }
    return removed;
}

int gw_runs_remove(gw_db *db, char *const *wanted, int count) {
    begin_removal(db);
    char run[GW_RUN_ID_SIZE];
    for (int i = 0; i < count && gw_runs_choose(db, wanted[i], run); i++) {
        if (gw_db_integer(db, "SELECT status = 'running' FROM runs WHERE run = ?", "t", run)) {
            gw_db_refuse(db, SQLITE_BUSY, "the run %s is still running; nothing was removed", run);
        }
        gw_traces_remove_run(db, run);
    }
    return finish_removal(db, count);
}

int gw_runs_keep_latest(gw_db *db, int64_t keep) {
    static const char an_old_run[] = "SELECT run FROM (SELECT * FROM runs ORDER BY started_at DESC, run DESC "
                                     "                 LIMIT -1 OFFSET ?) WHERE status <> 'running'";
    begin_removal(db);
    int removed = 0;
    for (char run[GW_RUN_ID_SIZE]; take_run(db, gw_db_query(db, an_old_run, "l", keep), run); removed++) {
        gw_traces_remove_run(db, run);
    }
    return finish_removal(db, removed);
}
