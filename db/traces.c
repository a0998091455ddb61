#include "db/traces.h"

#include "support/array.h"

extern const char gw_sql_join_hosts[], gw_sql_compare_replicas[];

enum { ROWS_PER_REPORT = 4096 };

/* Every table whose first column is a trace's id. */
#define TRACE_TABLE(name, key, parameters)                                                                             \
    {"SELECT * FROM " name " WHERE " key " = ?", "INSERT INTO " name " VALUES (" parameters ")",                       \
     "DELETE FROM " name " WHERE " key " = ?"}

static const struct {
    const char *select, *insert, *remove;
} tables[] = {
    TRACE_TABLE("trace", "id", "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"),
    TRACE_TABLE("site", "trace", "?, ?, ?, ?, ?, ?, ?, ?, ?"),
    TRACE_TABLE("label", "trace", "?, ?, ?, ?, ?"),
    TRACE_TABLE("item", "trace", "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"),
    TRACE_TABLE("segment", "trace", "?, ?, ?, ?, ?"),
    TRACE_TABLE("conflict_kind", "trace", "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"),
    TRACE_TABLE("conflict", "trace", "?, ?, ?, ?, ?, ?, ?, ?, ?, ?"),
    TRACE_TABLE("statement", "trace", "?, ?, ?, ?, ?, ?, ?"),
    TRACE_TABLE("checksum", "trace", "?, ?, ?, ?, ?, ?, ?, ?"),
};

typedef struct {
    gw_db *db, *source;
    gw_progress *progress;
    int64_t total_rows, copied_rows;
} copying;

static void remove_trace(gw_db *db, int64_t id) {
    for (size_t i = 0; i < GW_COUNT_OF(tables); i++) {
        gw_db_run(db, tables[i].remove, "l", id);
    }
}

static void copy_trace(copying *copy, int64_t source_id, int64_t id) {
    for (size_t i = 0; i < GW_COUNT_OF(tables); i++) {
        sqlite3_stmt *row = gw_db_query(copy->source, tables[i].select, "l", source_id);
        sqlite3_stmt *insert = gw_db_query(copy->db, tables[i].insert, "l", id);
        while (!copy->db->failure && gw_db_next(copy->source, row)) {
            for (int column = 1; column < sqlite3_column_count(row); column++) {
                sqlite3_bind_value(insert, column + 1, sqlite3_column_value(row, column));
            }
            gw_db_next(copy->db, insert);
            copy->copied_rows++;
            if (copy->copied_rows % ROWS_PER_REPORT == 0 && copy->copied_rows <= copy->total_rows) {
                gw_progress_report(copy->progress, (double)copy->copied_rows / (double)copy->total_rows);
            }
        }
    }
}

static int copy_newer_traces(copying *copy, bool has_live_writer) {
    gw_db *db = copy->db;
    int copied = 0;
    sqlite3_stmt *row = gw_db_query(copy->source, "SELECT id, token, revision FROM trace ORDER BY id", "");
    while (gw_db_next(copy->source, row)) {
        const char *token = gw_column_text(row, 1);
        if (!gw_db_integer(db, "SELECT 1 FROM trace WHERE token = ? AND revision >= ?", "tl", token,
                           (int64_t)sqlite3_column_int64(row, 2))) {
            int64_t id = gw_db_integer(
                db, "SELECT coalesce((SELECT id FROM trace WHERE token = ?), (SELECT max(id) + 1 FROM trace), 1)", "t",
                token);
            remove_trace(db, id);
            copy_trace(copy, sqlite3_column_int64(row, 0), id);
            gw_db_run(db, "UPDATE trace SET run = own_run, is_new = 1 WHERE id = ?", "l", id);
            copied++;
        }
        if (!has_live_writer) {
            gw_db_run(db, "UPDATE trace SET state = 'dead' WHERE token = ? AND state = 'open'", "t", token);
        }
    }
    return copied;
}

int gw_traces_copy(gw_db *db, gw_db *source, bool has_live_writer, gw_progress *progress) {
    copying copy = {.db = db, .source = source, .progress = progress};
    if (!gw_db_run(db, "SAVEPOINT copy", "")) {
        return 0;
    }
    gw_db_script(source, "BEGIN");
    copy.total_rows = gw_db_integer(
        source, "SELECT (SELECT count(*) FROM item) + (SELECT count(*) FROM segment) + count(*) FROM conflict", "");
    int copied = copy_newer_traces(&copy, has_live_writer);
    if (!gw_db_finish(source)) {
        gw_db_run(db, "ROLLBACK TO copy", "");
        copied = 0;
    }
    gw_db_run(db, "RELEASE copy", "");
    return copied;
}

void gw_traces_remove_run(gw_db *db, const char *run) {
    for (int64_t id; (id = gw_db_integer(db, "SELECT id FROM trace WHERE run = ?", "t", run));) {
        remove_trace(db, id);
    }
}

void gw_traces_remove_token(gw_db *db, const char *token) {
    int64_t id = gw_db_integer(db, "SELECT id FROM trace WHERE token = ?", "t", token);
    if (id) {
        remove_trace(db, id);
    }
}

void gw_traces_relate(gw_db *db) {
    if (gw_db_integer(db,
                      "SELECT 1 FROM trace WHERE is_new AND own_run IN "
                      "(SELECT own_run FROM trace WHERE rendezvous IS NOT NULL)",
                      "")) {
        gw_db_script(db, gw_sql_join_hosts);
    }
    if (gw_db_integer(db, "SELECT 1 FROM checksum", "")) {
        gw_db_script(db, gw_sql_compare_replicas);
    }
    gw_db_run(db, "UPDATE trace SET is_new = NULL WHERE is_new", "");
}
