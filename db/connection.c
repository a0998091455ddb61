#include "db/connection.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "db/locks.h"
#include "db/settings.h"
#include "support/array.h"

/* Longer than any transaction goes without writing. */
enum { STALE_LOCK_SECONDS = 120 };

bool gw_db_refuse(gw_db *db, int failure, const char *format, ...) {
    if (!db->failure) {
        db->failure = failure;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(db->error.text, sizeof db->error.text, format, arguments);
        va_end(arguments);
    }
    return false;
}

bool gw_db_out_of_memory(gw_db *db) {
    return gw_db_refuse(db, SQLITE_NOMEM, "out of memory while using %s", db->path);
}

bool gw_db_failed_like(gw_db *db, const gw_db *other) {
    return gw_db_refuse(db, other->failure, "%s", other->error.text);
}

bool gw_db_sqlite_failed(gw_db *db) {
    int code = sqlite3_errcode(db->sqlite) & 0xFF;
    int system_error = sqlite3_system_errno(db->sqlite);
    const char *message = sqlite3_errmsg(db->sqlite);
    switch (code) {
    case SQLITE_BUSY:
        if (db->lacks_locks) {
            return gw_db_refuse(db, code,
                                "the database %s is locked by another process; if there is none, remove %s.lock",
                                db->path, db->path);
        }
        return gw_db_refuse(db, code, "the database %s is locked by another process", db->path);
    case SQLITE_NOTADB:
        return gw_db_refuse(db, code, "%s is not a gradwatch database, or is damaged: %s", db->path, message);
    case SQLITE_CORRUPT:
        return gw_db_refuse(db, code, "the database %s is damaged: %s", db->path, message);
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        return gw_db_refuse(db, code, "cannot %s the database %s: %s", code == SQLITE_CANTOPEN ? "open" : "use",
                            db->path, system_error ? strerror(system_error) : message);
    default:
        return gw_db_refuse(db, code ? code : SQLITE_ERROR, "cannot use the database %s: %s", db->path, message);
    }
}

static bool open_sqlite(gw_db *db, const char *path, bool create, const char *file_system) {
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
    if (sqlite3_open_v2(path, &db->sqlite, flags, file_system) != SQLITE_OK) {
        return gw_db_sqlite_failed(db);
    }
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    return true;
}

bool gw_db_connect(gw_db *db, const char *path, bool create, int lock_wait_ms) {
    *db = (gw_db){0};
    /* An absolute path also keeps SQLite from reading ":memory:" or "file:" into a name. */
    if (!gw_db_absolute_path(path, db->path, &db->error)) {
        db->failure = SQLITE_CANTOPEN;
        return false;
    }
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode)) {
        snprintf(db->link_path, sizeof db->link_path, "%s", path);
    }
    if (stat(db->path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return gw_db_refuse(db, SQLITE_NOTADB, "cannot open the database %s: %s", db->path,
                            S_ISDIR(status.st_mode) ? "Is a directory" : "Not a regular file");
    }
    if (open_sqlite(db, db->path, create, NULL) && gw_lacks_locks(db->path)) {
        db->lacks_locks = true;
        gw_db_close(db);
        gw_break_stale_lock(db->path, STALE_LOCK_SECONDS);
        open_sqlite(db, db->path, create, "unix-dotfile");
    }
    return gw_db_wait_for_locks(db, lock_wait_ms);
}

bool gw_db_wait_for_locks(gw_db *db, int lock_wait_ms) {
    return !db->failure && sqlite3_busy_timeout(db->sqlite, lock_wait_ms) == SQLITE_OK;
}

bool gw_db_use_copy(gw_db *db) {
    if (db->failure) {
        return false;
    }
    gw_db original = *db;
    db->prepared = NULL;
    db->prepared_count = db->prepared_capacity = 0;
    db->is_copy = true;
    if (open_sqlite(db, "", true, NULL) && original.sqlite) {
        sqlite3_backup *backup = sqlite3_backup_init(db->sqlite, "main", original.sqlite, "main");
        if (backup) {
            sqlite3_backup_step(backup, -1);
        }
        if (!backup || sqlite3_backup_finish(backup) != SQLITE_OK || sqlite3_errcode(db->sqlite) != SQLITE_OK) {
            gw_db_sqlite_failed(db);
        }
    }
    gw_db_close(&original);
    return !db->failure;
}

void gw_db_close(gw_db *db) {
    for (size_t i = 0; i < db->prepared_count; i++) {
        sqlite3_finalize(db->prepared[i].statement);
    }
    free(db->prepared);
    sqlite3_close_v2(db->sqlite);
    db->sqlite = NULL;
    db->prepared = NULL;
    db->prepared_count = db->prepared_capacity = 0;
}

bool gw_db_script(gw_db *db, const char *sql) {
    return !db->failure && (sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK || gw_db_sqlite_failed(db));
}

static sqlite3_stmt *prepare(gw_db *db, const char *sql) {
    for (size_t i = 0; i < db->prepared_count; i++) {
        if (db->prepared[i].sql == sql) {
            sqlite3_reset(db->prepared[i].statement);
            return db->prepared[i].statement;
        }
    }
    sqlite3_stmt *statement = NULL;
    if (!GW_RESERVE(db->prepared, db->prepared_capacity, db->prepared_count + 1)) {
        gw_db_out_of_memory(db);
    } else if (sqlite3_prepare_v3(db->sqlite, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) != SQLITE_OK) {
        gw_db_sqlite_failed(db);
    } else {
        db->prepared[db->prepared_count++] = (gw_prepared){sql, statement};
    }
    return statement;
}

static sqlite3_stmt *bind(gw_db *db, const char *sql, const char *types, va_list arguments) {
    sqlite3_stmt *statement = db->failure ? NULL : prepare(db, sql);
    for (int i = 0; statement && types[i]; i++) {
        if (types[i] == 't') {
            sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1, SQLITE_STATIC);
        } else if (types[i] == 'd') {
            sqlite3_bind_double(statement, i + 1, va_arg(arguments, double));
        } else if (types[i] == 'l') {
            sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t));
        } else {
            sqlite3_bind_int(statement, i + 1, va_arg(arguments, int));
        }
    }
    return statement;
}

bool gw_db_next(gw_db *db, sqlite3_stmt *statement) {
    if (!statement) {
        return false;
    }
    int result = db->failure ? SQLITE_DONE : sqlite3_step(statement);
    if (result == SQLITE_ROW) {
        return true;
    }
    if (result != SQLITE_DONE) {
        gw_db_sqlite_failed(db);
    }
    sqlite3_reset(statement);
    return false;
}

sqlite3_stmt *gw_db_query(gw_db *db, const char *sql, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    sqlite3_stmt *statement = bind(db, sql, types, arguments);
    va_end(arguments);
    return statement;
}

static int64_t first_integer(gw_db *db, sqlite3_stmt *statement) {
    int64_t value = gw_db_next(db, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return value;
}

bool gw_db_run(gw_db *db, const char *sql, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    first_integer(db, bind(db, sql, types, arguments));
    va_end(arguments);
    return !db->failure;
}

int64_t gw_db_integer(gw_db *db, const char *sql, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    int64_t value = first_integer(db, bind(db, sql, types, arguments));
    va_end(arguments);
    return value;
}

bool gw_db_finish(gw_db *db) {
    if (gw_db_script(db, "COMMIT")) {
        return true;
    }
    if (db->sqlite && !sqlite3_get_autocommit(db->sqlite)) {
        sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
    }
    return false;
}
