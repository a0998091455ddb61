#include "db/findings.h"

#include "db/format.h"
#include "db/lost_sources.h"
#include "rules/source_index.h"
#include "support/array.h"
#include "support/source_file.h"

static void note_source(gw_db *db, const char *file) {
    if (file) {
        gw_db_run(db, "INSERT OR REPLACE INTO checked_source VALUES (?, ?)", "tl", file, gw_source_hash(file));
    }
}

static void drop_findings_of(gw_db *db, const char *program) {
    gw_db_run(db, "DELETE FROM checked_fix WHERE finding IN (SELECT id FROM finding WHERE program = ?)", "t", program);
    gw_db_run(db, "DELETE FROM finding WHERE program = ?", "t", program);
}

static const char *program_of(const gw_stored_finding *finding) {
    return finding->program ? finding->program : finding->write.file;
}

static gw_line_range expression_around(gw_line_range call, gw_source_index *index) {
    /* Only C leaves the order of an expression's calls open. */
    gw_indexed_source *source =
        call.file && !gw_source_is_python(call.file) ? gw_source_index_get(index, call.file) : NULL;
    call.last_line = call.last_line > call.line ? call.last_line : call.line;
    if (source) {
        gw_widen_to_outermost_call(source, &call.line, &call.last_line);
    }
    return call;
}

static void add_finding(gw_db *db, const gw_stored_finding *finding, gw_source_index *index) {
    gw_line_range expression = expression_around(finding->write, index);
    const gw_line_range *saved = &finding->saved;
    const gw_line_range *forward = &finding->forward;
    const gw_line_range *write = &finding->write;
    const gw_line_range *backward = &finding->backward;
    gw_db_run(db,
              "INSERT INTO finding VALUES (NULL, ?, ?, ?, ?,"
              "    ?5, nullif(?6, 0), max(?6, ?7), ?8, nullif(?9, 0), max(?9, ?10),"
              "    ?11, nullif(?12, 0), max(?12, ?13), ?14, nullif(?15, 0), max(?15, ?16), ?17, ?18, ?19)",
              "titttiitiitiitiiiii", program_of(finding), (int)finding->rule, finding->message, finding->tensor,
              saved->file, saved->line, saved->last_line, forward->file, forward->line, forward->last_line, write->file,
              write->line, write->last_line, backward->file, backward->line, backward->last_line, expression.line,
              expression.last_line, (int)finding->harm);
    int64_t id = db->failure ? 0 : sqlite3_last_insert_rowid(db->sqlite);
    for (size_t i = 0; i < finding->fix_count; i++) {
        const gw_stored_fix *fix = &finding->fixes[i];
        gw_db_run(db, "INSERT INTO checked_fix VALUES (?, ?, ?, ?, nullif(?, 0))", "litti", id, (int)i,
                  gw_remedy_id(fix->remedy), fix->at.file, fix->at.line);
    }
    const gw_line_range *sites[] = {saved, forward, write, backward};
    for (size_t i = 0; i < GW_COUNT_OF(sites); i++) {
        note_source(db, sites[i]->file);
    }
}

bool gw_findings_store(const char *db_path, const char *const *sources, size_t source_count,
                       const gw_stored_finding *findings, size_t finding_count, gw_db_error *error) {
    gw_db db;
    gw_db_connect(&db, db_path, true, GW_DB_LOCK_WAIT_MS);
    gw_format_upgrade(&db);
    gw_format_verify(&db);
    gw_db_script(&db, "BEGIN IMMEDIATE");
    for (size_t i = 0; i < source_count; i++) {
        drop_findings_of(&db, sources[i]);
        note_source(&db, sources[i]);
    }
    gw_source_index index = {0};
    for (size_t i = 0; i < finding_count; i++) {
        add_finding(&db, &findings[i], &index);
    }
    gw_source_index_free(&index);
    gw_find_lost_sources(&db);
    bool stored = gw_db_finish(&db);
    *error = db.error;
    gw_db_close(&db);
    return stored;
}
