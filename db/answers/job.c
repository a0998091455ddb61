#include "db/answers/job.h"

#include <stdlib.h>
#include <string.h>

#include "support/array.h"
#include "support/secrets.h"

extern const char gw_sql_run_statements[];

static const char *const status_names[] = {"ok", "failed", "running", "incomplete"};

const char *gw_run_status_name(gw_run_status status) {
    return status_names[status];
}

static gw_run_status status_named(const char *name) {
    gw_run_status status = GW_RUN_OK;
    while (status < GW_RUN_INCOMPLETE && strcmp(name, status_names[status]) != 0) {
        status++;
    }
    return status;
}

gw_place gw_recorded_place(gw_db *db, int64_t trace, int64_t site) {
    gw_place place = {0};
    sqlite3_stmt *row =
        gw_db_query(db, "SELECT file, line, text, is_doubtful FROM site WHERE trace = ? AND id = ?", "ll", trace, site);
    while (gw_db_next(db, row)) {
        gw_place_free(&place);
        place = (gw_place){.file = gw_column_copy(row, 0),
                           .line = sqlite3_column_int(row, 1),
                           .text = gw_secrets_mask_code(gw_column_text(row, 2)),
                           .is_doubtful = sqlite3_column_int(row, 3)};
    }
    return place;
}

static void load_run(gw_job *job, gw_db *db, const char *run) {
    sqlite3_stmt *row = gw_db_query(
        db,
        "SELECT run, runs.command, runs.started_at, runs.device, status, runs.world_size, count(DISTINCT rank),"
        "       max(pytorch_major), max(pytorch_minor), coalesce(max(exit_status), -1),"
        "       min(level) FILTER (WHERE rank IS NOT NULL) "
        "FROM runs JOIN trace USING (run) WHERE run = ? GROUP BY run",
        "t", run);
    while (gw_db_next(db, row)) {
        job->run = gw_column_copy(row, 0);
        job->command = gw_column_copy(row, 1);
        job->started_at = gw_column_copy(row, 2);
        job->device = gw_column_copy(row, 3);
        job->status = status_named(gw_column_text(row, 4));
        job->world_size = sqlite3_column_int(row, 5);
        job->recorded_ranks = sqlite3_column_int(row, 6);
        job->framework = (gw_framework){sqlite3_column_type(row, 7) != SQLITE_NULL, sqlite3_column_int(row, 7),
                                        sqlite3_column_int(row, 8)};
        job->exit_status = sqlite3_column_int(row, 9);
        job->level = gw_column_copy(row, 10);
    }
}

static void load_counts(gw_job *job, gw_db *db, const char *run) {
    sqlite3_stmt *row = gw_db_query(db,
                                    "SELECT max(steps), max(backwards), max(audits) FROM ("
                                    "    SELECT sum(steps) AS steps, sum(backwards) AS backwards, sum(audits) AS audits"
                                    "    FROM trace WHERE run = ? GROUP BY rank)",
                                    "t", run);
    while (gw_db_next(db, row)) {
        job->steps = sqlite3_column_int64(row, 0);
        job->backwards = sqlite3_column_int64(row, 1);
        job->audits = sqlite3_column_int64(row, 2);
    }
}

static void load_statements(gw_statements *list, gw_db *db, const char *run, const char *kind) {
    sqlite3_stmt *row = gw_db_query(db, gw_sql_run_statements, "tt", run, kind);
    while (gw_db_next(db, row)) {
        if (!GW_RESERVE(list->items, list->capacity, list->count + 1)) {
            gw_db_out_of_memory(db);
            continue;
        }
        list->items[list->count++] = (gw_statement){
            .text = gw_column_copy(row, 0),
            .place = gw_recorded_place(db, sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)),
            .rank = sqlite3_column_int(row, 3),
            .rank_count = sqlite3_column_int(row, 4),
            .number = sqlite3_column_int64(row, 5),
            .is_at_backward = sqlite3_column_int(row, 6),
        };
    }
}

void gw_job_load(gw_job *job, gw_db *db, const char *run) {
    *job = (gw_job){.exit_status = -1};
    load_run(job, db, run);
    load_counts(job, db, run);
    load_statements(&job->notes, db, run, "note");
    load_statements(&job->losses, db, run, "loss");
    load_statements(&job->errors, db, run, "error");
    load_statements(&job->whereabouts, db, run, "whereabouts");
}

static void free_statements(gw_statements *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].text);
        gw_place_free(&list->items[i].place);
    }
    free(list->items);
}

void gw_job_free(gw_job *job) {
    free(job->run);
    free(job->command);
    free(job->started_at);
    free(job->device);
    free(job->level);
    free_statements(&job->notes);
    free_statements(&job->losses);
    free_statements(&job->errors);
    free_statements(&job->whereabouts);
}
