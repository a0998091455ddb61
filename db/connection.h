/* An open database. The first failure sticks, and turns later calls into no-ops, so a series is checked once. */
#ifndef GRADWATCH_DB_CONNECTION_H
#define GRADWATCH_DB_CONNECTION_H

#include <limits.h>
#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "db/error.h"

typedef struct {
    const char *sql;
    sqlite3_stmt *statement;
} gw_prepared;

typedef struct {
    sqlite3 *sqlite;
    char path[PATH_MAX];      /* absolute, and with a link followed */
    char link_path[PATH_MAX]; /* the name that was given, if it is a link; or "" */
    bool lacks_locks;         /* see db/locks.h */
    bool is_copy;             /* see gw_db_use_copy */
    int failure;              /* SQLite's primary result code, or SQLITE_OK */
    gw_db_error error;
    gw_prepared *prepared;
    size_t prepared_count, prepared_capacity;
} gw_db;

/* Opens the file and reads nothing: see db/format.h. Call gw_db_close whatever the
 * result. */
bool gw_db_connect(gw_db *db, const char *path, bool create, int lock_wait_ms);
void gw_db_close(gw_db *db);
bool gw_db_wait_for_locks(gw_db *db, int lock_wait_ms);
/* Lets go of the file, and goes on with a temporary copy of it under the same path. That is empty if the file is not
 * open. */
bool gw_db_use_copy(gw_db *db);

/* Each records a failure, unless there is one already, and returns false. */
bool gw_db_refuse(gw_db *db, int failure, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool gw_db_sqlite_failed(gw_db *db);
bool gw_db_out_of_memory(gw_db *db);
bool gw_db_failed_like(gw_db *db, const gw_db *other);

/* Any number of statements without parameters. */
bool gw_db_script(gw_db *db, const char *sql);

/* `sql` is one statement in static storage; it is prepared once. `types` has a letter for each parameter that follows:
 * i for int, l for int64_t, d for double (NAN is NULL), and t for text that outlives the statement's use, or NULL. */
sqlite3_stmt *gw_db_query(gw_db *db, const char *sql, const char *types, ...);
bool gw_db_run(gw_db *db, const char *sql, const char *types, ...);
/* The first column of the first row; 0 if there is none. */
int64_t gw_db_integer(gw_db *db, const char *sql, const char *types, ...);
/* Steps to the next row. False at the end, on failure, and for NULL. */
bool gw_db_next(gw_db *db, sqlite3_stmt *statement);

/* Ends a transaction: commits it, or after a failure rolls it back. */
bool gw_db_finish(gw_db *db);

static inline const char *gw_column_text(sqlite3_stmt *row, int column) {
    return (const char *)sqlite3_column_text(row, column);
}

/* NULL for NULL and for lack of memory. The caller frees it. */
static inline char *gw_column_copy(sqlite3_stmt *row, int column) {
    const char *text = gw_column_text(row, column);
    return text ? strdup(text) : NULL;
}

#endif
