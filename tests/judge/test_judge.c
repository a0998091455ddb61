/* How stale saves become conflicts, and when a gradient counts as averaged by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "rules/judge/averaging.h"
#include "rules/judge/judge.h"

enum { SILENT, BUMPS };

static gw_observed_write write_by(gw_cause cause, bool bumped, gw_answer changed, int line) {
    return (gw_observed_write){.cause = cause, .bumped = bumped, .changed = changed, .site = {"t.py", .line = line}};
}

static gw_stale_save save_of(int tensor_id, int expected, int actual, gw_answer is_read) {
    return (gw_stale_save){{.tensor_id = tensor_id, .expected_version = expected, .actual_version = actual},
                           .is_read = is_read};
}

static gw_stale_save measured(gw_stale_save save, double error) {
    save.is_measured = true;
    save.gradient_error = error;
    return save;
}

static gw_stale_save with_facts(gw_stale_save save, unsigned facts) {
    save.description.facts = facts;
    return save;
}

static void add(gw_judge *judge, gw_stale_save save, gw_observed_write write) {
    assert_true(gw_judge_save(judge, &save, &write, 1));
}

static void conclude(gw_judge *judge, size_t count) {
    assert_true(gw_judge_conclude(judge));
    assert_int_equal(judge->count, count);
}

static void one_tensor_has_the_newest_versions_and_the_worst_harm(void **state) {
    (void)state;
    gw_judge judge = {.checks_versions = true};
    add(&judge, save_of(1, 3, 4, GW_NO), write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, BUMPS, GW_YES, 20));
    add(&judge, save_of(1, 2, 4, GW_YES), write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, BUMPS, GW_YES, 10));
    conclude(&judge, 1);
    assert_true(judge.fails);
    assert_int_equal(judge.conflicts[0].expected_version, 3);
    assert_int_equal(judge.conflicts[0].write.line, 20);
    assert_int_equal(judge.conflicts[0].harm, GW_HARM_WRONG_GRADIENT);
    gw_judge_free(&judge);
}

static void a_harmless_silent_write_is_no_conflict_unless_it_is_the_hidden_broadcast(void **state) {
    (void)state;
    gw_judge judge = {.checks_versions = true, .stops_wrong_gradients = true};
    gw_stale_save recomputed = save_of(3, 0, 0, GW_YES);
    recomputed.is_recomputed = true;
    add(&judge, save_of(1, 0, 0, GW_NO), write_by(GW_CAUSE_RUNNING_STATS_UPDATE, SILENT, GW_YES, 10));
    add(&judge, save_of(2, 0, 0, GW_YES), write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, SILENT, GW_NO, 20));
    add(&judge, recomputed, write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, SILENT, GW_NO, 20));
    add(&judge, save_of(4, 0, 0, GW_YES), write_by(GW_CAUSE_UNTRACKED_WRITE, SILENT, GW_MAYBE, 30));
    conclude(&judge, 1);
    assert_true(judge.is_quiet && !judge.fails);
    assert_int_equal(judge.conflicts[0].facts, GW_FACT_NOT_BUMPED | GW_FACT_VALUE_UNCHANGED);
    gw_judge_free(&judge);
}

static void a_warning_names_the_wrong_gradient_first(void **state) {
    (void)state;
    gw_judge judge = {0};
    add(&judge, save_of(1, 0, 0, GW_NO), write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, SILENT, GW_MAYBE, 10));
    add(&judge, save_of(2, 0, 0, GW_YES), write_by(GW_CAUSE_UNTRACKED_WRITE, SILENT, GW_YES, 20));
    conclude(&judge, 2);
    assert_false(judge.is_quiet || judge.fails);
    assert_int_equal(judge.conflicts[0].rule, GW_RULE_INPLACE_WRITE);
    gw_judge_free(&judge);
}

static void an_error_names_what_pytorch_raises_on(void **state) {
    (void)state;
    gw_judge judge = {.checks_versions = true, .stops_wrong_gradients = true};
    const gw_stale_save save = with_facts(save_of(1, 0, 1, GW_YES), GW_FACT_SAVED_IN_EVAL);
    const gw_observed_write writes[] = {write_by(GW_CAUSE_RUNNING_STATS_UPDATE, SILENT, GW_YES, 10),
                                        write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, BUMPS, GW_NO, 20)};
    assert_true(gw_judge_save(&judge, &save, writes, 2));
    assert_true(gw_judge_failure(&judge, &(gw_conflict){.rule = GW_RULE_FREED_GRAPH}));
    conclude(&judge, 3);
    assert_int_equal(judge.conflicts[0].rule, GW_RULE_BUFFER_BROADCAST);
    assert_true(judge.conflicts[0].facts & GW_FACT_STATISTICS_UPDATED);
    assert_int_equal(judge.conflicts[1].rule, GW_RULE_FREED_GRAPH);
    assert_int_equal(judge.conflicts[2].rule, GW_RULE_RUNNING_STATS_UPDATE);
    gw_judge_free(&judge);
}

static void an_unseen_writer_has_unknown_harm_and_keeps_its_advice(void **state) {
    (void)state;
    gw_judge judge = {.checks_versions = true};
    gw_observed_write unseen = write_by(GW_CAUSE_NONE, BUMPS, GW_MAYBE, 0);
    unseen.facts = GW_FACT_WRITER_NOT_RECORDED;
    unseen.detail = "look elsewhere";
    add(&judge, save_of(1, 0, 1, GW_YES), unseen);
    conclude(&judge, 1);
    assert_int_equal(judge.conflicts[0].rule, GW_RULE_INPLACE_WRITE);
    assert_int_equal(judge.conflicts[0].harm, GW_HARM_UNKNOWN);
    assert_int_equal(judge.conflicts[0].facts, GW_FACT_WRITER_NOT_RECORDED);
    assert_string_equal(judge.conflicts[0].detail, "look elsewhere");
    gw_judge_free(&judge);
}

static void a_measurement_decides_the_harm(void **state) {
    (void)state;
    gw_judge judge = {.stops_wrong_gradients = true};
    add(&judge, measured(save_of(1, 0, 1, GW_YES), 0), write_by(GW_CAUSE_INPLACE_OP, BUMPS, GW_YES, 10));
    add(&judge, measured(save_of(2, 0, 0, GW_YES), 0), write_by(GW_CAUSE_UNTRACKED_WRITE, SILENT, GW_YES, 20));
    add(&judge, measured(save_of(3, 0, 0, GW_MAYBE), 0.25), write_by(GW_CAUSE_UNTRACKED_WRITE, SILENT, GW_MAYBE, 30));
    add(&judge, measured(save_of(3, 0, 0, GW_MAYBE), 0.5), write_by(GW_CAUSE_UNTRACKED_WRITE, SILENT, GW_MAYBE, 30));
    conclude(&judge, 2);
    assert_true(judge.fails);
    assert_int_equal(judge.conflicts[0].harm, GW_HARM_WRONG_GRADIENT);
    assert_true(judge.conflicts[0].is_measured && judge.conflicts[0].gradient_error == 0.5);
    assert_int_equal(judge.conflicts[1].harm, GW_HARM_HARMLESS);
    assert_true(judge.conflicts[1].is_measured && judge.conflicts[1].gradient_error == 0);
    gw_judge_free(&judge);
}

static void an_error_of_zero_does_not_speak_for_a_save_that_was_not_measured(void **state) {
    (void)state;
    gw_judge judge = {0};
    add(&judge, measured(save_of(1, 1, 2, GW_YES), 0), write_by(GW_CAUSE_INPLACE_OP, BUMPS, GW_YES, 20));
    add(&judge, save_of(1, 0, 2, GW_YES), write_by(GW_CAUSE_INPLACE_OP, BUMPS, GW_YES, 10));
    conclude(&judge, 1);
    assert_int_equal(judge.conflicts[0].harm, GW_HARM_WRONG_GRADIENT);
    assert_false(judge.conflicts[0].is_measured);
    gw_judge_free(&judge);
}

static void a_protected_save_fails_nothing_and_covers_no_other(void **state) {
    (void)state;
    const gw_stale_save protected_save = with_facts(save_of(1, 1, 2, GW_NO), GW_FACT_PROTECTED);
    const gw_observed_write write = write_by(GW_CAUSE_OPTIMIZER_STEP, BUMPS, GW_YES, 10);
    gw_judge judge = {.checks_versions = true, .stops_wrong_gradients = true};
    add(&judge, protected_save, write);
    conclude(&judge, 1);
    assert_false(judge.fails || judge.is_quiet);
    gw_judge_free(&judge);

    judge = (gw_judge){.checks_versions = true};
    add(&judge, protected_save, write);
    add(&judge, save_of(1, 0, 2, GW_YES), write);
    conclude(&judge, 1);
    assert_true(judge.fails);
    assert_false(judge.conflicts[0].facts & GW_FACT_PROTECTED);
    gw_judge_free(&judge);
}

#define AVERAGED(...)                                                                                                  \
    gw_is_averaged_by_hand(&(gw_gradient_handling){.elements = 16, .unreduced_elements = 20, __VA_ARGS__})

static void a_gradient_is_averaged_in_place_only_as_a_whole(void **state) {
    (void)state;
    assert_true(AVERAGED(.combined_in_place = 16));
    assert_false(AVERAGED(.combined_in_place = 4, .was_written = true));
}

static void an_average_of_copies_counts_once_it_is_written_back(void **state) {
    (void)state;
    assert_false(AVERAGED(.combined_elsewhere = 20));
    assert_true(AVERAGED(.combined_elsewhere = 20, .was_written = true));
    assert_true(AVERAGED(.combined_elsewhere = 8, .was_written = true, .was_replaced = true));
    assert_false(AVERAGED(.combined_elsewhere = 1, .was_written = true));
    assert_false(AVERAGED(.was_written = true, .was_replaced = true));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_tensor_has_the_newest_versions_and_the_worst_harm),
        cmocka_unit_test(a_harmless_silent_write_is_no_conflict_unless_it_is_the_hidden_broadcast),
        cmocka_unit_test(a_warning_names_the_wrong_gradient_first),
        cmocka_unit_test(an_error_names_what_pytorch_raises_on),
        cmocka_unit_test(an_unseen_writer_has_unknown_harm_and_keeps_its_advice),
        cmocka_unit_test(a_measurement_decides_the_harm),
        cmocka_unit_test(an_error_of_zero_does_not_speak_for_a_save_that_was_not_measured),
        cmocka_unit_test(a_protected_save_fails_nothing_and_covers_no_other),
        cmocka_unit_test(a_gradient_is_averaged_in_place_only_as_a_whole),
        cmocka_unit_test(an_average_of_copies_counts_once_it_is_written_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
