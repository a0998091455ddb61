#include "db/recording/rank_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "db/format.h"
#include "db/rank_folder.h"
#include "db/rendezvous.h"
#include "rules/explanation.h"
#include "support/command_line.h"

#define NOW "strftime('%Y-%m-%dT%H:%M:%fZ', 'now')"

/* Short: the recorder tries again, and only a merge's quick copy should ever be in the way. */
enum { LOCK_WAIT_MS = 100, OPENING_LOCK_WAIT_MS = 2000 };

/* The C runtime sees every write, and has no levels. */
static void spell_level(const gw_settings *settings, const gw_recorder_job *job, char *level, size_t size) {
    if (job->framework.pytorch && settings->record_full && settings->full_last_step != INT64_MAX) {
        snprintf(level, size, "full:%" PRId64 "-%" PRId64, settings->full_first_step, settings->full_last_step);
    } else {
        snprintf(level, size, "%s", !job->framework.pytorch || settings->record_full ? "full" : "cheap");
    }
}

static void add_trace(gw_db *db, const gw_settings *settings, const gw_recorder_job *job, const char *token) {
    char host[HOST_NAME_MAX + 1] = "";
    char level[64];
    gethostname(host, sizeof host - 1);
    spell_level(settings, job, level, sizeof level);
    char *command = job->command ? gw_command_line_masked(job->command) : gw_command_line_of_process();
    char *rendezvous = gw_rendezvous(job->rank >= 0);
    gw_db_run(db,
              "INSERT INTO trace (id, token, revision, run, own_run, rank, world_size, device, command, host,"
              "                   started_at, updated_at, pytorch_major, pytorch_minor, state, failed, lossy,"
              "                   rendezvous, level, steps, backwards, audits) "
              "VALUES (?1, ?2, 0, ?3, ?3, nullif(?4, -1), ?5, ?6, ?7, ?8, " NOW ", " NOW ","
              "        iif(?9, ?10, NULL), iif(?9, ?11, NULL), 'open', 0, 0, ?12, ?13, 0, 0, 0)",
              "ittiitttiiitt", GW_OWN_TRACE, token, job->run_id, job->rank, job->world_size, job->device, command, host,
              job->framework.pytorch, job->framework.major, job->framework.minor, rendezvous, level);
    free(command);
    free(rendezvous);
}

static bool is_shortage(int error) {
    return error == ENOSPC || error == EDQUOT || error == EMFILE || error == ENFILE;
}

gw_rank_file_state gw_rank_file_open(gw_rank_file *file, const gw_settings *settings, const gw_recorder_job *job) {
    *file = (gw_rank_file){.lock = -1, .encoder = gw_encoder_new()};
    gw_db *db = &file->db;
    if (!file->encoder || !gw_retention_start(&file->retention, settings->keep_steps, file->encoder, db)) {
        gw_db_fail(&db->error, "out of memory while starting the trace");
        return GW_RANK_FILE_UNUSABLE;
    }
    if (!gw_format_probe(settings->db, &db->error)) {
        return GW_RANK_FILE_UNUSABLE;
    }
    char unique[GW_RUN_ID_SIZE];
    char token[GW_RUN_ID_SIZE + 16];
    char path[PATH_MAX];
    gw_run_id_new(unique);
    snprintf(token, sizeof token, "%d-%s", (int)getpid(), strrchr(unique, '-') + 1);
    file->lock = gw_rank_file_create(settings->db, job->run_id, token, path);
    if (file->lock < 0) {
        int cause = errno;
        gw_db_fail(&db->error, "cannot write the database %s: %s", settings->db, strerror(cause));
        return is_shortage(cause) ? GW_RANK_FILE_NO_ROOM : GW_RANK_FILE_UNUSABLE;
    }
    /* A rollback journal works on network file systems, which WAL does not, and needs no sync to survive a kill. */
    gw_db_connect(db, path, false, OPENING_LOCK_WAIT_MS);
    gw_db_script(db, "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = OFF");
    /* The file only grows at a few ends, so a larger cache would fill with pages that are never read again. */
    gw_db_script(db, "PRAGMA cache_size = -256");
    gw_db_script(db, "BEGIN EXCLUSIVE");
    gw_format_create_tables(db);
    add_trace(db, settings, job, token);
    if (gw_db_finish(db)) {
        sqlite3_busy_timeout(db->sqlite, LOCK_WAIT_MS);
        return GW_RANK_FILE_OPEN;
    }
    /* The empty file stays, and tells the merge that a trace is missing. */
    return GW_RANK_FILE_NO_ROOM;
}

void gw_rank_file_close(gw_rank_file *file) {
    gw_db_close(&file->db);
    gw_retention_free(&file->retention);
    gw_encoder_free(file->encoder);
    gw_source_index_free(&file->sources);
    if (file->lock >= 0) {
        gw_rank_file_release(file->lock);
    }
}

static void store_site(gw_rank_file *file, const gw_interned *entry) {
    const gw_key *key = &entry->key;
    gw_site site = {key->scope, key->name, (int)key->numbers[0], (int)key->numbers[1]};
    gw_place place = gw_site_locate(&site, &file->sources);
    gw_db_run(&file->db, "INSERT INTO site VALUES (?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?)", "iititltii", GW_OWN_TRACE,
              (int)entry->id, place.file, place.line, place.text, place.hash, site.function, site.earliest_line,
              place.is_doubtful);
    gw_place_free(&place);
}

static void store_label(gw_rank_file *file, const gw_interned *entry) {
    char *shape = gw_shape_spelling(entry->key.numbers, entry->key.number_count);
    gw_db_run(&file->db, "INSERT INTO label VALUES (?, ?, ?, ?, ?)", "iittt", GW_OWN_TRACE, (int)entry->id,
              entry->key.scope, entry->key.name, shape);
    free(shape);
}

static void store_conflict_kind(gw_rank_file *file, const gw_interned *entry) {
    const int64_t *column = entry->key.numbers;
    gw_db_run(&file->db, "INSERT INTO conflict_kind VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "iillllllllltt",
              GW_OWN_TRACE, (int)entry->id, column[0], column[1], column[2], column[3], column[4], column[5], column[6],
              column[7], column[8], entry->key.scope, entry->key.name);
}

static void store_statement(gw_rank_file *file, const gw_interned *entry) {
    const gw_key *key = &entry->key;
    gw_db_run(&file->db, "INSERT INTO statement VALUES (?, ?, ?, ?, nullif(?, -1), nullif(?, 0), ?)", "iitlllt",
              GW_OWN_TRACE, (int)entry->id, key->scope, key->numbers[0], key->numbers[1], key->numbers[2], key->name);
}

static void store_new_entries(gw_rank_file *file, const gw_batch *batch) {
    static void (*const store[GW_TABLE_COUNT])(gw_rank_file *, const gw_interned *) = {
        store_site, store_label, store_conflict_kind, store_statement};
    for (int table = 0; table < GW_TABLE_COUNT; table++) {
        for (const gw_interned *entry = file->stored[table]; entry != batch->last[table] && !file->db.failure;) {
            entry = entry ? entry->next : batch->first[table];
            store[table](file, entry);
        }
    }
}

static void store_conflict(gw_rank_file *file, const gw_occurrence *at) {
    const gw_queued_conflict *it = &at->conflict;
    gw_db_run(&file->db, "INSERT INTO conflict VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "iillllllld", GW_OWN_TRACE,
              (int)it->kind, at->seq, at->step, it->tensor_id, it->expected_version, it->actual_version, it->saved_seq,
              it->write_seq, it->gradient_error);
    gw_retention_keep_conflict(&file->retention, it->place, at->step, it->saved_seq, it->write_seq);
}

static void store_checksum(gw_rank_file *file, const gw_occurrence *at) {
    const gw_checksum *it = &at->checksum;
    gw_db_run(&file->db, "INSERT OR IGNORE INTO checksum VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "ililllli", GW_OWN_TRACE,
              it->replica_set, (int)it->label, it->round, (int64_t)it->value, at->step, at->seq, (int)it->site);
}

static void store_occurrences(gw_rank_file *file, const gw_batch *batch) {
    for (size_t i = 0; i < batch->occurrence_count; i++) {
        (batch->occurrences[i].is_checksum ? store_checksum : store_conflict)(file, &batch->occurrences[i]);
    }
}

bool gw_rank_file_begin(gw_rank_file *file) {
    file->db.failure = SQLITE_OK;
    return gw_db_run(&file->db, "BEGIN EXCLUSIVE", "");
}

bool gw_rank_file_commit(gw_rank_file *file, const gw_batch *batch) {
    gw_db *db = &file->db;
    store_new_entries(file, batch);

    /* The start of a step may wait for its end, but only until the next commit. */
    int64_t held_since = gw_encoder_held_since(file->encoder);
    gw_encoder_add(file->encoder, db, batch->records, batch->record_count);
    if (batch->is_awaited || gw_encoder_held_since(file->encoder) == held_since) {
        gw_encoder_flush(file->encoder, db);
    }
    gw_kept_steps kept = file->retention.kept;
    gw_retention_remember(&file->retention, batch->records, batch->record_count);
    store_occurrences(file, batch);
    gw_retention_advance(&file->retention, batch->step);

    const gw_rank_status *status = &batch->status;
    gw_db_run(db,
              "UPDATE trace SET revision = revision + 1, rank = nullif(?, -1), world_size = ?, device = nullif(?, ''),"
              "                 state = ?, failed = ?, lossy = ?, steps = ?, backwards = ?, audits = ?,"
              "                 exit_status = nullif(?, -1), updated_at = " NOW,
              "iittiillli", status->rank, status->world_size, status->device, status->closed ? "closed" : "open",
              status->failed, status->lossy, batch->step, status->backwards, status->audits, status->exit_status);
    if (!gw_db_finish(db)) {
        gw_encoder_reset(file->encoder);
        file->retention.kept = kept;
        return false;
    }
    memcpy(file->stored, batch->last, sizeof file->stored);
    return true;
}

bool gw_rank_file_holds_records(const gw_rank_file *file) {
    return gw_encoder_held_since(file->encoder) != 0;
}

void gw_rank_file_touch(const gw_rank_file *file) {
    futimens(file->lock, NULL);
}
