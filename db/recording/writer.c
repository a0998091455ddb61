/* The recorder's thread. All the I/O of recording happens here, so a slow or full disk reaches the job only through
 * the bounded waits below. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "db/recording/state.h"

enum { CLOSING_ATTEMPTS = 15, INSTRUCTIONS_PER_HEADWAY = 1000 };

typedef struct {
    gw_recorder *recorder;
    const gw_settings *settings;
    const gw_recorder_job *job;
    gw_rank_file_state state;
    bool is_answered;
} opening;

static struct timespec deadline_after(int64_t milliseconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    int64_t nanoseconds = deadline.tv_nsec + milliseconds * 1000000;
    deadline.tv_sec += nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    return deadline;
}

static bool wait_until(gw_recorder *recorder, pthread_cond_t *condition, const struct timespec *deadline) {
    return pthread_cond_timedwait(condition, &recorder->mutex, deadline) == 0;
}

void gw_recorder_lose_records(gw_recorder *recorder, const char *cause) {
    recorder->is_dirty |= !recorder->queued.status.lossy;
    recorder->queued.status.lossy = true;
    if (!recorder->has_warned) {
        recorder->has_warned = true;
        gw_intern(&recorder->tables[GW_TABLE_STATEMENTS], &(gw_key){"loss", cause, (int64_t[]){0, -1, 0}, 3});
        fprintf(stderr, "gradwatch: warning: the trace of this run will be incomplete: %s. The job goes on.\n", cause);
    }
}

bool gw_writer_await_round(gw_recorder *recorder, bool hold_nothing_back) {
    uint64_t round = ++recorder->rounds_asked;
    recorder->queued.is_awaited |= hold_nothing_back;
    pthread_cond_signal(&recorder->has_work);
    while (recorder->rounds_done < round && !recorder->is_stalled) {
        unsigned headway = recorder->headway;
        struct timespec deadline = deadline_after(GW_LONGEST_WAIT_MS);
        while (recorder->rounds_done < round && !recorder->is_stalled &&
               wait_until(recorder, &recorder->has_progressed, &deadline)) {
        }
        recorder->is_stalled |= recorder->rounds_done < round && recorder->headway == headway;
    }
    return recorder->rounds_done >= round;
}

bool gw_writer_await_end(gw_recorder *recorder) {
    recorder->rounds_asked++;
    pthread_cond_signal(&recorder->has_work);
    /* The job is over, so a slow disk may take its time. */
    unsigned headway;
    do {
        headway = recorder->headway;
        struct timespec deadline = deadline_after((int64_t)GW_LONGEST_WAIT_MS * 10);
        while (!recorder->has_ended && wait_until(recorder, &recorder->has_progressed, &deadline)) {
        }
    } while (!recorder->has_ended && recorder->headway != headway);
    return recorder->has_ended;
}

/* Swaps the queue's buffers for those of `batch`. Occurrences that failed to commit are still in it, and go first. */
static void take_queue(gw_recorder *recorder, gw_batch *batch) {
    gw_batch *queued = &recorder->queued;
    gw_batch spare = *batch;
    *batch = *queued;
    queued->records = spare.records;
    queued->record_count = 0;
    queued->is_awaited = false;
    if (spare.occurrence_count) {
        batch->occurrences = spare.occurrences;
        batch->occurrence_count = spare.occurrence_count;
        batch->occurrence_capacity = spare.occurrence_capacity;
    } else {
        queued->occurrences = spare.occurrences;
        queued->occurrence_count = 0;
        queued->occurrence_capacity = spare.occurrence_capacity;
    }
    for (int table = 0; table < GW_TABLE_COUNT; table++) {
        batch->first[table] = recorder->tables[table].first;
        batch->last[table] = recorder->tables[table].last;
    }
    recorder->is_dirty = queued->occurrence_count > 0;
}

/* One transaction, for which it lets go of the mutex. */
static bool commit_queue(gw_recorder *recorder, gw_rank_file *file, gw_batch *batch) {
    pthread_mutex_unlock(&recorder->mutex);
    bool began = gw_rank_file_begin(file);
    pthread_mutex_lock(&recorder->mutex);
    if (!began) {
        recorder->trouble = file->db.error;
        return false;
    }
    take_queue(recorder, batch);
    /* Conflicts that stay queued behind a second try must not be taken for committed. */
    uint64_t round = recorder->queued.occurrence_count ? recorder->rounds_done : recorder->rounds_asked;
    pthread_mutex_unlock(&recorder->mutex);
    bool committed = gw_rank_file_commit(file, batch);
    pthread_mutex_lock(&recorder->mutex);

    if (committed) {
        batch->occurrence_count = 0;
        recorder->rounds_done = round;
        recorder->is_stalled = false;
    } else {
        recorder->trouble = file->db.error;
        recorder->is_dirty = true;
        gw_recorder_lose_records(recorder, recorder->trouble.text);
    }
    return committed;
}

/* A second try has shed the records, so the conflicts alone may still fit on a disk that is almost full. */
static bool commit_round(gw_recorder *recorder, gw_rank_file *file, gw_batch *batch) {
    bool committed = commit_queue(recorder, file, batch);
    if (!committed && file->db.failure != SQLITE_BUSY) {
        committed = commit_queue(recorder, file, batch);
        recorder->is_stalled |= !committed;
    }
    pthread_cond_broadcast(&recorder->has_progressed);
    return committed;
}

/* A stalled writer tries again only at its usual pace. */
static bool is_urgent(const gw_recorder *recorder) {
    bool is_wanted =
        recorder->rounds_done < recorder->rounds_asked || recorder->queued.record_count >= GW_QUEUE_RECORDS / 2;
    return recorder->queued.status.closed || (is_wanted && !recorder->is_stalled);
}

static int note_headway(void *recorder) {
    ((gw_recorder *)recorder)->headway++;
    return 0;
}

static void write_until_closed(gw_recorder *recorder, gw_rank_file *file, gw_batch *batch) {
    sqlite3_progress_handler(file->db.sqlite, INSTRUCTIONS_PER_HEADWAY, note_headway, recorder);
    while (!recorder->queued.status.closed) {
        struct timespec deadline = deadline_after(GW_COMMIT_INTERVAL_MS);
        while (!is_urgent(recorder) && wait_until(recorder, &recorder->has_work, &deadline)) {
        }
        if (recorder->is_dirty || recorder->rounds_done < recorder->rounds_asked || gw_rank_file_holds_records(file)) {
            commit_round(recorder, file, batch);
        } else {
            pthread_mutex_unlock(&recorder->mutex);
            gw_rank_file_touch(file);
            pthread_mutex_lock(&recorder->mutex);
        }
    }
    for (int attempt = 0; recorder->is_dirty && attempt < CLOSING_ATTEMPTS; attempt++) {
        commit_round(recorder, file, batch);
    }
    if (recorder->is_dirty) {
        gw_recorder_lose_records(recorder, recorder->trouble.text);
    }
}

static void *run_writer(void *argument) {
    opening *request = argument;
    gw_recorder *recorder = request->recorder;
    gw_rank_file file;
    gw_rank_file_state state = gw_rank_file_open(&file, request->settings, request->job);
    gw_batch batch = {.records = calloc(GW_QUEUE_RECORDS, sizeof *batch.records)};
    if (!batch.records) {
        gw_db_fail(&file.db.error, "out of memory while starting the trace");
        state = GW_RANK_FILE_UNUSABLE;
    }

    pthread_mutex_lock(&recorder->mutex);
    if (state != GW_RANK_FILE_OPEN) {
        recorder->trouble = file.db.error;
        recorder->is_stalled = true;
    }
    request->state = state;
    request->is_answered = true;
    pthread_cond_broadcast(&recorder->has_progressed);
    if (state == GW_RANK_FILE_OPEN) {
        write_until_closed(recorder, &file, &batch);
    }
    pthread_mutex_unlock(&recorder->mutex);

    gw_rank_file_close(&file);
    free(batch.records);
    free(batch.occurrences);

    pthread_mutex_lock(&recorder->mutex);
    recorder->has_ended = true;
    bool is_abandoned = recorder->is_abandoned;
    pthread_cond_broadcast(&recorder->has_progressed);
    pthread_mutex_unlock(&recorder->mutex);
    if (is_abandoned) {
        gw_recorder_free(recorder);
    }
    return NULL;
}

bool gw_writer_start(gw_recorder *recorder, const gw_settings *settings, const gw_recorder_job *job,
                     gw_db_error *error) {
    /* The job's signals are not for this thread, and a file size limit must give it an error, not SIGXFSZ. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    opening request = {.recorder = recorder, .settings = settings, .job = job};
    int failure = pthread_create(&recorder->thread, NULL, run_writer, &request);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        return gw_db_fail(error, "cannot start the trace's thread: %s", strerror(failure));
    }
    pthread_setname_np(recorder->thread, "gradwatch-trace");

    pthread_mutex_lock(&recorder->mutex);
    while (!request.is_answered) {
        pthread_cond_wait(&recorder->has_progressed, &recorder->mutex);
    }
    if (request.state == GW_RANK_FILE_NO_ROOM) {
        gw_recorder_lose_records(recorder, recorder->trouble.text);
    }
    *error = recorder->trouble;
    pthread_mutex_unlock(&recorder->mutex);
    if (request.state == GW_RANK_FILE_UNUSABLE) {
        pthread_join(recorder->thread, NULL);
    }
    return request.state != GW_RANK_FILE_UNUSABLE;
}
