/* The job's side of the recorder: each call takes a mutex, and appends to memory. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "db/recording/state.h"
#include "rules/ignores.h"
#include "support/array.h"
#include "support/fnv.h"
#include "support/secrets.h"

enum { MOST_NOTES = 200, LONGEST_STATEMENT = 8000 };

static const char out_of_memory[] = "out of memory";

/* A forked child has the recorder's memory, but not its thread. This tells the two apart without a system call. */
static unsigned fork_count;

static void count_fork(void) {
    fork_count++;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

static bool enter(gw_recorder *recorder) {
    if (!recorder || recorder->fork_count != fork_count) {
        return false;
    }
    pthread_mutex_lock(&recorder->mutex);
    return true;
}

static void leave(gw_recorder *recorder) {
    pthread_mutex_unlock(&recorder->mutex);
}

static void set_rank(gw_recorder *recorder, int rank, int world_size, const char *device) {
    gw_rank_status *status = &recorder->queued.status;
    status->rank = rank;
    status->world_size = world_size;
    if (device) {
        snprintf(status->device, sizeof status->device, "%s", device);
    }
}

gw_recorder *gw_recorder_open(const gw_settings *settings, const gw_recorder_job *job, gw_db_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);

    gw_recorder *recorder = calloc(1, sizeof *recorder);
    gw_record *records = calloc(GW_QUEUE_RECORDS, sizeof *records);
    if (!recorder || !records) {
        free(recorder);
        free(records);
        gw_db_fail(error, "out of memory while starting the trace");
        return NULL;
    }
    recorder->fork_count = fork_count;
    recorder->queued.records = records;
    recorder->queued.status.exit_status = -1;
    gw_db_fail(&recorder->trouble, "the disk does not keep up");
    pthread_mutex_init(&recorder->mutex, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&recorder->has_work, &monotonic);
    pthread_cond_init(&recorder->has_progressed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    set_rank(recorder, job->rank, job->world_size, job->device);

    char fresh_id[GW_RUN_ID_SIZE];
    gw_recorder_job named = *job;
    if (!named.run_id || !*named.run_id) {
        gw_run_id_new(fresh_id);
        named.run_id = *settings->run_id ? settings->run_id : fresh_id;
    }
    if (!gw_writer_start(recorder, settings, &named, error)) {
        gw_recorder_free(recorder);
        return NULL;
    }
    return recorder;
}

void gw_recorder_free(gw_recorder *recorder) {
    for (int table = 0; table < GW_TABLE_COUNT; table++) {
        gw_intern_table_free(&recorder->tables[table]);
    }
    pthread_cond_destroy(&recorder->has_progressed);
    pthread_cond_destroy(&recorder->has_work);
    pthread_mutex_destroy(&recorder->mutex);
    free(recorder->queued.records);
    free(recorder->queued.occurrences);
    free(recorder);
}

void gw_recorder_set_rank(gw_recorder *recorder, int rank, int world_size, const char *device) {
    if (enter(recorder)) {
        set_rank(recorder, rank, world_size, device);
        recorder->is_dirty = true;
        leave(recorder);
    }
}

void gw_recorder_close(gw_recorder *recorder, bool failed) {
    if (!enter(recorder)) {
        return;
    }
    recorder->queued.status.failed = failed;
    recorder->queued.status.closed = true;
    recorder->queued.is_awaited = true;
    recorder->is_dirty = true;
    pthread_t thread = recorder->thread;
    bool has_ended = gw_writer_await_end(recorder);
    if (!has_ended) {
        gw_recorder_lose_records(recorder, recorder->trouble.text);
        recorder->is_abandoned = true;
    }
    leave(recorder);
    if (has_ended) {
        pthread_join(thread, NULL);
        gw_recorder_free(recorder);
    } else {
        pthread_detach(thread);
    }
}

static uint32_t intern(gw_recorder *recorder, gw_table table, const gw_key *key) {
    const gw_interned *last = recorder->tables[table].last;
    uint32_t id = gw_intern(&recorder->tables[table], key);
    recorder->is_dirty |= recorder->tables[table].last != last;
    if (!id) {
        gw_recorder_lose_records(recorder, out_of_memory);
    }
    return id;
}

static gw_site_id intern_site(gw_recorder *recorder, const gw_site *site) {
    if (!site || !site->file) {
        return 0;
    }
    const int64_t lines[] = {site->line, site->earliest_line};
    return intern(recorder, GW_TABLE_SITES, &(gw_key){site->file, site->function, lines, GW_COUNT_OF(lines)});
}

static gw_label_id intern_label(gw_recorder *recorder, const char *model, const char *name, const int64_t *dims,
                                int ndim) {
    return intern(recorder, GW_TABLE_LABELS, &(gw_key){model, name, dims, ndim > 0 && !dims ? -1 : ndim});
}

gw_site_id gw_recorder_site(gw_recorder *recorder, const gw_site *site) {
    if (!enter(recorder)) {
        return 0;
    }
    gw_site_id id = intern_site(recorder, site);
    leave(recorder);
    return id;
}

gw_label_id gw_recorder_label(gw_recorder *recorder, const char *model, const char *name, const int64_t *dims,
                              int ndim) {
    if (!enter(recorder)) {
        return 0;
    }
    gw_label_id id = intern_label(recorder, model, name, dims, ndim);
    leave(recorder);
    return id;
}

static int64_t next_seq(gw_recorder *recorder) {
    int64_t seq = atomic_load_explicit(&recorder->seq, memory_order_relaxed) + 1;
    atomic_store_explicit(&recorder->seq, seq, memory_order_relaxed);
    return seq;
}

/* A job that outruns a healthy writer waits for it. One whose writer is stuck drops records instead. */
static bool make_room(gw_recorder *recorder, const size_t *count, size_t limit) {
    while (*count >= limit && !recorder->is_stalled) {
        gw_writer_await_round(recorder, false);
    }
    if (*count >= limit) {
        gw_recorder_lose_records(recorder, recorder->trouble.text);
    }
    return *count < limit;
}

static int64_t append(gw_recorder *recorder, gw_record record) {
    if (!enter(recorder)) {
        return 0;
    }
    gw_batch *queued = &recorder->queued;
    bool has_room = make_room(recorder, &queued->record_count, GW_QUEUE_RECORDS);
    record.seq = record.kind == GW_RECORD_RELABEL ? 0 : next_seq(recorder);
    recorder->is_dirty = true;
    record.step = queued->step;
    queued->step += record.kind == GW_EVENT_STEP;
    queued->status.backwards += record.kind == GW_EVENT_BACKWARD;
    if (has_room) {
        queued->records[queued->record_count++] = record;
    }
    if (queued->record_count == GW_QUEUE_RECORDS / 2) {
        pthread_cond_signal(&recorder->has_work);
    }
    leave(recorder);
    return record.seq;
}

int64_t gw_recorder_write(gw_recorder *recorder, const gw_write_record *write) {
    return append(recorder, (gw_record){.kind = GW_RECORD_WRITE,
                                        .tensor_id = write->tensor_id,
                                        .value = write->version,
                                        .site = write->site,
                                        .label = write->label,
                                        .cause = (uint8_t)write->cause,
                                        .bumped = write->bumped});
}

void gw_recorder_relabel(gw_recorder *recorder, int64_t tensor_id, gw_label_id old, gw_label_id label) {
    if (old != label) {
        append(recorder, (gw_record){.kind = GW_RECORD_RELABEL, .tensor_id = tensor_id, .value = old, .label = label});
    }
}

void gw_recorder_event(gw_recorder *recorder, gw_event_kind kind, gw_site_id site, gw_label_id label, int64_t size) {
    append(recorder, (gw_record){.kind = (uint8_t)kind, .value = size, .site = site, .label = label});
}

int64_t gw_recorder_position(const gw_recorder *recorder) {
    return recorder ? atomic_load_explicit(&recorder->seq, memory_order_relaxed) : 0;
}

static gw_queued_conflict intern_conflict(gw_recorder *recorder, const gw_conflict *conflict, unsigned facts) {
    int ndim = gw_rule_is_overwrite(conflict->rule) || conflict->ndim > 0 ? conflict->ndim : -1;
    gw_site_id write = intern_site(recorder, &conflict->write);
    gw_site_id backward = intern_site(recorder, &conflict->backward);
    const int64_t columns[] = {
        conflict->rule,
        conflict->cause,
        conflict->harm,
        facts,
        intern_label(recorder, conflict->model, conflict->tensor, conflict->dims, ndim),
        intern_site(recorder, &conflict->saved),
        intern_site(recorder, &conflict->forward),
        write,
        backward,
    };
    double error = isnan(conflict->gradient_error) ? INFINITY : conflict->gradient_error;
    return (gw_queued_conflict){
        .kind = intern(recorder, GW_TABLE_CONFLICT_KINDS,
                       &(gw_key){conflict->saved_by, conflict->detail, columns, GW_COUNT_OF(columns)}),
        .place = gw_fnv_word(gw_fnv_word(gw_fnv_word(GW_FNV_SEED, conflict->rule), write), backward),
        .tensor_id = conflict->tensor_id,
        .expected_version = conflict->expected_version,
        .actual_version = conflict->actual_version,
        .saved_seq = conflict->saved_seq,
        .write_seq = conflict->write_seq,
        .gradient_error = conflict->is_measured ? error : NAN,
    };
}

static void queue_occurrence(gw_recorder *recorder, gw_occurrence occurrence, int64_t steps_ago) {
    gw_batch *queued = &recorder->queued;
    if (!make_room(recorder, &queued->occurrence_count, GW_QUEUE_OCCURRENCES)) {
        return;
    }
    if (!GW_RESERVE(queued->occurrences, queued->occurrence_capacity, queued->occurrence_count + 1)) {
        gw_recorder_lose_records(recorder, out_of_memory);
        return;
    }
    recorder->is_dirty = true;
    /* A checksum takes no `seq` of its own, which would cut its step in two. */
    occurrence.seq = occurrence.is_checksum ? gw_recorder_position(recorder) : next_seq(recorder);
    occurrence.step = steps_ago < queued->step ? queued->step - steps_ago : 0;
    queued->occurrences[queued->occurrence_count++] = occurrence;
}

void gw_recorder_conflicts_later(gw_recorder *recorder, const gw_conflict *conflicts, size_t count) {
    if (!enter(recorder)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        unsigned facts = conflicts[i].facts | (gw_conflict_is_ignored(&conflicts[i]) ? GW_FACT_IGNORED : 0);
        gw_queued_conflict conflict = intern_conflict(recorder, &conflicts[i], facts);
        if (conflict.kind) {
            queue_occurrence(recorder, (gw_occurrence){.conflict = conflict}, conflicts[i].steps_ago);
        }
    }
    leave(recorder);
}

void gw_recorder_checksum(gw_recorder *recorder, const gw_checksum *checksum) {
    if (enter(recorder)) {
        queue_occurrence(recorder, (gw_occurrence){.is_checksum = true, .checksum = *checksum}, 0);
        leave(recorder);
    }
}

void gw_recorder_count_audit(gw_recorder *recorder) {
    if (enter(recorder)) {
        recorder->queued.status.audits++;
        recorder->is_dirty = true;
        leave(recorder);
    }
}

void gw_recorder_exit_status(gw_recorder *recorder, int status) {
    if (enter(recorder)) {
        recorder->queued.status.exit_status = status;
        leave(recorder);
    }
}

static void add_statement(gw_recorder *recorder, const char *kind, const gw_site *site, int rank, int64_t number,
                          const char *text) {
    const int64_t numbers[] = {intern_site(recorder, site), rank, number};
    intern(recorder, GW_TABLE_STATEMENTS, &(gw_key){kind, text, numbers, GW_COUNT_OF(numbers)});
}

void gw_recorder_note(gw_recorder *recorder, const gw_site *site, const char *text) {
    if (enter(recorder)) {
        const gw_interned *last = recorder->tables[GW_TABLE_STATEMENTS].last;
        bool has_room = !last || last->id < MOST_NOTES;
        add_statement(recorder, "note", has_room ? site : NULL, -1, 0, has_room ? text : "Later notes were left out.");
        leave(recorder);
    }
}

void gw_recorder_give_up(gw_recorder *recorder, const char *reason) {
    if (enter(recorder)) {
        add_statement(recorder, "loss", NULL, -1, 0, reason);
        recorder->queued.status.lossy = true;
        leave(recorder);
        gw_recorder_flush(recorder, false);
    }
}

void gw_recorder_error(gw_recorder *recorder, const gw_site *site, const char *text) {
    if (enter(recorder)) {
        char *masked = gw_secrets_mask_text(text);
        if (masked && strlen(masked) > LONGEST_STATEMENT) {
            masked[LONGEST_STATEMENT] = '\0';
        }
        add_statement(recorder, "error", site, -1, 0, masked);
        free(masked);
        leave(recorder);
        gw_recorder_flush(recorder, false);
    }
}

void gw_recorder_whereabouts(gw_recorder *recorder, const gw_whereabouts *ranks, size_t count) {
    if (enter(recorder)) {
        for (size_t i = 0; i < count; i++) {
            add_statement(recorder, "whereabouts", &ranks[i].site, ranks[i].rank, ranks[i].number, ranks[i].call);
        }
        leave(recorder);
        gw_recorder_flush(recorder, false);
    }
}

void gw_recorder_conflicts(gw_recorder *recorder, const gw_conflict *conflicts, size_t count) {
    if (count > 0) {
        gw_recorder_conflicts_later(recorder, conflicts, count);
        gw_recorder_flush(recorder, false);
    }
}

void gw_recorder_flush(gw_recorder *recorder, bool failed) {
    if (!enter(recorder)) {
        return;
    }
    recorder->queued.status.failed |= failed;
    if (!gw_writer_await_round(recorder, true)) {
        gw_recorder_lose_records(recorder, recorder->trouble.text);
    }
    leave(recorder);
}
