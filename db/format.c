#include "db/format.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rules/catalogue.h"
#include "support/array.h"
#include "support/command_line.h"
#include "support/text.h"

extern const char gw_sql_format_1[], gw_sql_format_2[], gw_sql_views[], gw_sql_statistics[];

/* Entry n turns format n into format n + 1. Released entries never change: add one, and a fixture in tests/compat/. */
static const char *const migrations[] = {gw_sql_format_1, gw_sql_format_2};

enum { APPLICATION_ID = 0x47524457 /* "GRDW" */, CURRENT_FORMAT = GW_COUNT_OF(migrations) };

/* Verifying this much takes a few milliseconds. */
enum { SMALL_FILE_BYTES = 1 << 20 };

int gw_format_current(void) {
    return CURRENT_FORMAT;
}

/* Closing a database in WAL mode would otherwise copy its log into it. */
static void leave_log_alone(gw_db *db) {
    struct stat log;
    if (stat(sqlite3_filename_wal(sqlite3_db_filename(db->sqlite, "main")), &log) == 0 && log.st_size > 0) {
        sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    }
}

int gw_format_version(gw_db *db) {
    /* One statement, so that all three come from the same moment. */
    sqlite3_stmt *row = gw_db_query(db,
                                    "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                                    "FROM pragma_application_id, pragma_user_version",
                                    "");
    if (!gw_db_next(db, row)) {
        return 0;
    }
    int application = sqlite3_column_int(row, 0);
    int version = sqlite3_column_int(row, 1);
    bool is_empty = application == 0 && version == 0 && sqlite3_column_int(row, 2) == 0;
    sqlite3_reset(row);

    /* SQLite takes a file of one byte for an empty database, and would overwrite it. */
    struct stat status;
    bool is_one_byte = is_empty && stat(db->path, &status) == 0 && status.st_size == 1;
    if (is_one_byte || (!is_empty && (application != APPLICATION_ID || version < 1))) {
        gw_db_refuse(db, SQLITE_NOTADB, "%s is not a gradwatch database; it was left untouched", db->path);
    } else if (version > CURRENT_FORMAT) {
        gw_db_refuse(db, SQLITE_NOTADB,
                     "%s has format %d, from a newer gradwatch; version " GRADWATCH_VERSION " reads formats up to %d",
                     db->path, version, CURRENT_FORMAT);
    }
    if (db->failure) {
        leave_log_alone(db);
        return 0;
    }
    return version;
}

bool gw_format_verify(gw_db *db) {
    sqlite3_stmt *row = gw_db_query(db, "PRAGMA quick_check(1)", "");
    if (gw_db_next(db, row) && strcmp(gw_column_text(row, 0), "ok") != 0) {
        const char *last_line = strrchr(gw_column_text(row, 0), '\n');
        gw_db_refuse(db, SQLITE_CORRUPT, "the database %s is damaged: %s", db->path,
                     last_line ? last_line + 1 : gw_column_text(row, 0));
    }
    sqlite3_reset(row);
    return !db->failure;
}

/* A reader's time must not grow with the file. */
static bool verify_if_small(gw_db *db) {
    struct stat status;
    bool is_small = stat(db->path, &status) == 0 && status.st_size <= SMALL_FILE_BYTES;
    return is_small ? gw_format_verify(db) : !db->failure;
}

/* Views that a user has added stay. */
static void drop_our_views(gw_db *db) {
    static const char statements[] = "SELECT group_concat(printf('DROP VIEW \"%w\";', name), '') FROM sqlite_master "
                                     "WHERE type = 'view' AND (name GLOB '_*' OR instr(?, 'VIEW ' || name || ' AS'))";
    sqlite3_stmt *row = gw_db_query(db, statements, "t", gw_sql_views);
    char *script = gw_db_next(db, row) && gw_column_text(row, 0) ? strdup(gw_column_text(row, 0)) : NULL;
    sqlite3_reset(row);
    if (script) {
        gw_db_script(db, script);
    }
    free(script);
}

static void print_record_views(FILE *out) {
    fputs("CREATE VIEW _rules (id, name, is_overwrite, differs_by_rank, hides_behind_later_save) AS VALUES ", out);
    for (gw_rule id = GW_RULE_NONE + 1; id < GW_RULE_END; id++) {
        const gw_rule_record *rule = gw_rule_of(id);
        fprintf(out, "(%d, '%s', %d, %d, %d)%c", id, rule->name, rule->is_overwrite, rule->differs_by_rank,
                rule->hides_behind_later_save, id + 1 < GW_RULE_END ? ',' : ';');
    }
    fputs("CREATE VIEW _causes (id, name) AS VALUES ", out);
    for (gw_cause id = GW_CAUSE_NONE + 1; id < GW_CAUSE_END; id++) {
        fprintf(out, "(%d, '%s')%c", id, gw_cause_name(id), id + 1 < GW_CAUSE_END ? ',' : ';');
    }
    fputs("CREATE VIEW _harms (id, name) AS VALUES ", out);
    for (gw_harm id = GW_HARM_NONE + 1; id < GW_HARM_END; id++) {
        fprintf(out, "(%d, '%s')%c", id, gw_harm_name(id), id + 1 < GW_HARM_END ? ',' : ';');
    }
}

static void create_views(gw_db *db) {
    char *script = NULL;
    size_t size;
    FILE *out = open_memstream(&script, &size);
    if (out) {
        print_record_views(out);
    }
    if (out && gw_text_finish(out, &script)) {
        gw_db_script(db, script);
    } else {
        gw_db_out_of_memory(db);
    }
    free(script);
    gw_db_script(db, gw_sql_views);
}

/* A new rule or cause needs no new format: the views are made anew when they lack one. */
static bool is_up_to_date(gw_db *db, int version) {
    return version == CURRENT_FORMAT && gw_db_integer(db, "SELECT 1 FROM sqlite_master WHERE name = '_rules'", "") &&
           gw_db_integer(db, "SELECT (SELECT count(*) FROM _rules) >= ? AND (SELECT count(*) FROM _causes) >= ?", "ii",
                         GW_RULE_END - 1, GW_CAUSE_END - 1);
}

static void without_secrets(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const char *line = (const char *)sqlite3_value_text(arguments[0]);
    sqlite3_result_text(context, line && *line ? gw_command_line_masked(line) : NULL, -1, free);
}

static void migrate_tables(gw_db *db, int version) {
    sqlite3_create_function(db->sqlite, "without_secrets", 1, SQLITE_UTF8, NULL, without_secrets, NULL, NULL);
    gw_db_script(db, "PRAGMA secure_delete = ON");
    drop_our_views(db);
    for (; version < CURRENT_FORMAT; version++) {
        gw_db_script(db, migrations[version]);
    }
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, version);
    gw_db_script(db, stamp);
}

bool gw_format_create_tables(gw_db *db) {
    if (!db->failure) {
        migrate_tables(db, 0);
        gw_db_script(db, "PRAGMA secure_delete = FAST");
    }
    return !db->failure;
}

bool gw_format_upgrade(gw_db *db) {
    int version = gw_format_version(db);
    if (is_up_to_date(db, version)) {
        return verify_if_small(db);
    }
    if (version > 0 && !gw_format_verify(db)) {
        return false;
    }
    gw_db_script(db, "BEGIN IMMEDIATE");
    version = gw_format_version(db); /* another process may have got there first */
    if (!is_up_to_date(db, version) && !db->failure) {
        migrate_tables(db, version);
        create_views(db);
        gw_db_script(db, gw_sql_statistics);
    }
    return gw_db_finish(db);
}

bool gw_format_probe(const char *path, gw_db_error *error) {
    struct stat status;
    if (stat(path, &status) != 0) {
        return errno == ENOENT || gw_db_fail(error, "cannot write the database %s: %s", path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return gw_db_fail(error, "cannot write the database %s: %s", path,
                          S_ISDIR(status.st_mode) ? strerror(EISDIR) : "Not a regular file");
    }
    if (access(path, R_OK | W_OK) != 0) {
        return gw_db_fail(error, "cannot write the database %s: %s", path, strerror(errno));
    }
    gw_db db;
    gw_db_connect(&db, path, false, 0);
    gw_format_version(&db);
    verify_if_small(&db);
    gw_db_close(&db);
    *error = db.error;
    /* Only what is wrong with the file keeps a job from starting. A lock or a lack of descriptors may pass. */
    return db.failure != SQLITE_NOTADB && db.failure != SQLITE_CORRUPT && db.failure != SQLITE_ERROR;
}
