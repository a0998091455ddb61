#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "db/open.h"
#include "db/recorder.h"
#include "tests/db/scratch.h"

static gw_recorder *open_recorder(void) {
    gw_settings settings;
    gw_db_error error;
    assert_true(gw_settings_read(&settings, &error));
    gw_recorder *recorder = gw_recorder_open(&settings, &(gw_recorder_job){.world_size = 1}, &error);
    assert_non_null(recorder);
    return recorder;
}

static int64_t ask(const char *sql) {
    gw_db db;
    gw_db_open(&db, "gradwatch.db");
    int64_t answer = gw_db_integer(&db, sql, "");
    assert_string_equal(db.error.text, "");
    gw_db_close(&db);
    return answer;
}

typedef struct {
    gw_write_record write;
    int64_t seq, step;
} expected_write;

enum { RANDOM_WRITES = 30000, LONGEST_STEP = 2500 };

/* Mostly steps of a few kinds that recur, with every sort of break in their rhythm. */
static void record_random_stream(gw_recorder *recorder, expected_write *expected) {
    gw_site_id sites[] = {0, gw_recorder_site(recorder, &(gw_site){.file = "/a.py", .line = 1}),
                          gw_recorder_site(recorder, &(gw_site){.file = "/a.py", .line = 2})};
    int64_t versions[8] = {0};
    int64_t activation = 100;
    size_t count = 0;
    for (int64_t step = 0; count < RANDOM_WRITES; step++) {
        long length = random() % 300 == 0 ? LONGEST_STEP : 5 + 3 * (random() % 20 ? step % 2 : random() % 50);
        for (long i = 0; i < length && count < RANDOM_WRITES; i++) {
            bool is_odd = random() % 200 == 0;
            gw_write_record write = {.tensor_id = i % 8 ? i % 8 : activation++,
                                     .site = sites[is_odd ? random() % 3 : i % 3],
                                     .cause = GW_CAUSE_NONE + 1 + (gw_cause)(i % (GW_CAUSE_END - 1)),
                                     .bumped = i % 5 != 0};
            write.version = versions[i % 8] += is_odd ? random() % 1000 - 500 : write.bumped;
            expected[count++] = (expected_write){write, gw_recorder_write(recorder, &write), step};
            if (random() % 1000 == 0) {
                gw_recorder_flush(recorder, false);
            }
        }
        gw_recorder_event(recorder, GW_EVENT_STEP, 0, 0, 0);
    }
}

static void every_write_reads_back_exactly(void **state) {
    (void)state;
    static expected_write expected[RANDOM_WRITES];
    srandom(6);
    gw_recorder *recorder = open_recorder();
    record_random_stream(recorder, expected);
    gw_recorder_close(recorder, false);

    gw_db db;
    assert_true(gw_db_open(&db, "gradwatch.db"));
    sqlite3_stmt *row =
        gw_db_query(&db, "SELECT seq, step, tensor_id, version, bumped, cause, line FROM writes ORDER BY seq", "");
    for (size_t i = 0; i < RANDOM_WRITES; i++) {
        assert_true(gw_db_next(&db, row));
        assert_int_equal(sqlite3_column_int64(row, 0), expected[i].seq);
        assert_int_equal(sqlite3_column_int64(row, 1), expected[i].step);
        assert_int_equal(sqlite3_column_int64(row, 2), expected[i].write.tensor_id);
        assert_int_equal(sqlite3_column_int64(row, 3), expected[i].write.version);
        assert_int_equal(sqlite3_column_int(row, 4), expected[i].write.bumped);
        assert_string_equal(gw_column_text(row, 5), gw_cause_name(expected[i].write.cause));
        assert_int_equal(sqlite3_column_int(row, 6), expected[i].write.site);
    }
    assert_false(gw_db_next(&db, row));
    gw_db_close(&db);
    assert_true(ask("SELECT count(*) FROM segment WHERE repetition > 1") > 20);
}

enum { THREADS = 4, WRITES_PER_THREAD = 40000 };

static void *write_own_tensor(void *recorder) {
    int64_t id = gettid();
    for (int64_t version = 1; version <= WRITES_PER_THREAD; version++) {
        gw_site_id site = gw_recorder_site(recorder, &(gw_site){.file = "/a.py", .line = (int)(1 + version % 300)});
        gw_recorder_write(recorder, &(gw_write_record){id, version, 0, site, GW_CAUSE_INPLACE_OP, true});
    }
    return NULL;
}

static void threads_that_overrun_the_queue_lose_nothing(void **state) {
    (void)state;
    gw_recorder *recorder = open_recorder();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, write_own_tensor, recorder), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    gw_recorder_close(recorder, false);
    assert_int_equal(ask("SELECT count(DISTINCT seq) FROM writes WHERE line = 1 + version % 300"),
                     THREADS * WRITES_PER_THREAD);
    assert_int_equal(ask("SELECT status = 'ok' FROM runs"), 1);
}

static void a_forked_child_leaves_the_trace_alone(void **state) {
    (void)state;
    gw_recorder *recorder = open_recorder();
    gw_write_record write = {.tensor_id = 1, .version = 1, .cause = GW_CAUSE_INPLACE_OP};
    gw_recorder_write(recorder, &write);
    pid_t child = fork();
    if (child == 0) {
        gw_recorder_write(recorder, &write);
        gw_recorder_close(recorder, true);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    gw_recorder_close(recorder, false);
    assert_int_equal(ask("SELECT count(*) FROM writes JOIN runs USING (run) WHERE status = 'ok'"), 1);
}

static void a_rank_is_dead_although_its_child_lives(void **state) {
    (void)state;
    int child_waits[2];
    int child_runs[2];
    assert_int_equal(pipe(child_waits) | pipe(child_runs), 0);
    char byte = 0;
    pid_t rank = fork();
    if (rank == 0) {
        open_recorder();
        close(child_waits[1]);
        _exit(fork() == 0 && write(child_runs[1], &byte, 1) == 1 && read(child_waits[0], &byte, 1) != 0);
    }
    assert_int_equal(waitpid(rank, NULL, 0), rank);
    assert_int_equal(read(child_runs[0], &byte, 1), 1);
    assert_int_equal(ask("SELECT status = 'incomplete' FROM runs"), 1);
    for (int end = 0; end < 2; end++) {
        close(child_waits[end]);
        close(child_runs[end]);
    }
}

static void earlier_writes_take_a_tensors_new_name(void **state) {
    (void)state;
    gw_recorder *recorder = open_recorder();
    gw_label_id alone = gw_recorder_label(recorder, "Linear", "weight", NULL, 0);
    gw_label_id joined = gw_recorder_label(recorder, "Net", "0.weight", NULL, 0);
    gw_recorder_write(recorder, &(gw_write_record){.tensor_id = 1, .version = 1, .label = alone});
    gw_recorder_flush(recorder, false);
    gw_recorder_write(recorder, &(gw_write_record){.tensor_id = 1, .version = 2, .label = alone});
    gw_recorder_write(recorder, &(gw_write_record){.tensor_id = 2, .version = 4, .label = alone});
    gw_recorder_relabel(recorder, 1, alone, joined);
    gw_recorder_flush(recorder, false);
    gw_recorder_write(recorder, &(gw_write_record){.tensor_id = 3, .version = 8, .label = alone});
    gw_recorder_close(recorder, false);
    assert_int_equal(ask("SELECT sum(version) FROM writes WHERE model = 'Net' AND tensor = '0.weight'"), 1 + 2);
    assert_int_equal(ask("SELECT sum(version) FROM writes WHERE tensor = 'weight'"), 4 + 8);
}

static void a_conflict_gets_back_the_dropped_steps_since_its_save(void **state) {
    (void)state;
    setenv("GRADWATCH_KEEP_STEPS", "2", 1);
    gw_recorder *recorder = open_recorder();
    unsetenv("GRADWATCH_KEEP_STEPS");
    gw_conflict recent = {.rule = GW_RULE_INPLACE_WRITE, .tensor_id = 1};
    gw_conflict old = recent;
    for (int64_t step = 0; step < 100; step++) {
        recent.saved_seq = gw_recorder_position(recorder);
        recent.write_seq = gw_recorder_write(recorder, &(gw_write_record){.tensor_id = 1, .version = step});
        old = step == 10 ? recent : old;
        if (step == 20 || step == 40) {
            gw_recorder_conflicts(recorder, step == 20 ? &recent : &old, 1);
        }
        gw_recorder_event(recorder, GW_EVENT_STEP, 0, 0, 0);
        if (step % 7 == 0) {
            gw_recorder_flush(recorder, false);
        }
    }
    gw_recorder_close(recorder, false);
    assert_int_equal(ask("SELECT count(DISTINCT step) FROM writes WHERE step BETWEEN 10 AND 40 AND version = step"),
                     31);
    assert_int_equal(ask("SELECT count(*) FROM writes"), 31 + 2);
    assert_int_equal(ask("SELECT count(*) FROM events"), 31 + 2);
}

static void columns_that_do_not_apply_are_null(void **state) {
    (void)state;
    gw_recorder *recorder = open_recorder();
    gw_conflict conflicts[] = {
        {.rule = GW_RULE_UNREDUCED_GRADIENTS, .model = "Net", .write = {.file = "/a.py", .line = 3}},
        {.rule = GW_RULE_INPLACE_WRITE, .harm = GW_HARM_UNKNOWN, .actual_version = 1},
    };
    gw_recorder_conflicts(recorder, conflicts, 2);
    gw_recorder_close(recorder, false);
    assert_int_equal(ask("SELECT write_line FROM conflicts WHERE rule = 'GW005' AND model = 'Net' AND coalesce("
                         "tensor_id, tensor, shape, expected_version, actual_version, harm, saved_file) IS NULL"),
                     3);
    assert_int_equal(ask("SELECT count(*) FROM conflicts WHERE rule = 'GW003' AND shape = '[]' AND harm = 'unknown' "
                         "AND expected_version = 0 AND tensor IS NULL AND write_file IS NULL"),
                     1);
}

static void bad_settings_are_refused_by_name(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"GRADWATCH_DEVICE", "tpu"},        {"GRADWATCH_ON_CONFLICT", "ignore"},
        {"GRADWATCH_NO_TRACE", "maybe"},    {"GRADWATCH_KEEP_STEPS", "0"},
        {"GRADWATCH_KEEP_STEPS", "-3"},     {"GRADWATCH_KEEP_STEPS", "99999999999999999999"},
        {"GRADWATCH_KEEP_STEPS", "3 more"}, {"GRADWATCH_RECORD", "full:"},
        {"GRADWATCH_RECORD", "full:3"},     {"GRADWATCH_RECORD", "full:5-3"},
        {"GRADWATCH_RUN_ID", "../other"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gw_settings settings;
        gw_db_error error;
        setenv(cases[i][0], cases[i][1], 1);
        assert_false(gw_settings_read(&settings, &error));
        unsetenv(cases[i][0]);
        assert_non_null(strstr(error.text, cases[i][0]));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
}

static void a_window_of_steps_is_read(void **state) {
    (void)state;
    gw_settings settings;
    gw_db_error error;
    setenv("GRADWATCH_RECORD", "full:3-12", 1);
    assert_true(gw_settings_read(&settings, &error));
    unsetenv("GRADWATCH_RECORD");
    assert_true(settings.record_full);
    assert_int_equal(settings.full_first_step, 3);
    assert_int_equal(settings.full_last_step, 12);
}

int main(void) {
    unsetenv("GRADWATCH_DB");
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_conflict_gets_back_the_dropped_steps_since_its_save),
        SCRATCH_TEST(every_write_reads_back_exactly),
        SCRATCH_TEST(threads_that_overrun_the_queue_lose_nothing),
        SCRATCH_TEST(a_forked_child_leaves_the_trace_alone),
        SCRATCH_TEST(columns_that_do_not_apply_are_null),
        SCRATCH_TEST(earlier_writes_take_a_tensors_new_name),
        SCRATCH_TEST(a_rank_is_dead_although_its_child_lives),
        SCRATCH_TEST(bad_settings_are_refused_by_name),
        SCRATCH_TEST(a_window_of_steps_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
