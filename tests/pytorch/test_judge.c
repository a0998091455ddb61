/* How the PyTorch recorder's observations become conflicts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "python/shim/judge.h"

static json_t *write_by(gw_cause cause, bool bumped, json_t *changed, int line) {
    return json_pack("{si sb so s[si]}", "cause", cause, "bumped", bumped, "changed", changed, "site", "t.py", line);
}

static json_t *save_of(int tensor_id, int expected, int actual, bool read, json_t *write) {
    return json_pack("{si s[ii] si si sb s[o]}", "tensor_id", tensor_id, "shape", 8, 3, "expected", expected, "actual",
                     actual, "read", read, "writes", write);
}

/* The verdict's strings are gone afterwards. */
static gw_torch_verdict judge(const char *outcome, json_t *first, json_t *second) {
    json_t *observation =
        json_pack("{ss ss s[oo*]}", "kind", "overwritten", "outcome", outcome, "saves", first, second);
    gw_torch_verdict verdict;
    assert_true(gw_torch_judge(observation, false, &verdict));
    json_decref(observation);
    return verdict;
}

static void one_tensor_has_the_newest_versions_and_the_worst_harm(void **state) {
    (void)state;
    json_t *newest = save_of(1, 3, 4, false, write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, true, json_true(), 20));
    json_t *oldest = save_of(1, 2, 4, true, write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, true, json_true(), 10));
    gw_torch_verdict verdict = judge("raised", newest, oldest);
    assert_int_equal(verdict.count, 1);
    assert_true(verdict.is_error);
    assert_int_equal(verdict.conflicts[0].expected_version, 3);
    assert_int_equal(verdict.conflicts[0].write.line, 20);
    assert_int_equal(verdict.conflicts[0].dims[1], 3);
    assert_int_equal(verdict.conflicts[0].harm, GW_HARM_WRONG_GRADIENT);
    gw_torch_verdict_free(&verdict);
}

static void a_harmless_silent_write_is_no_conflict_unless_it_is_the_hidden_broadcast(void **state) {
    (void)state;
    json_t *update = save_of(1, 0, 0, false, write_by(GW_CAUSE_RUNNING_STATS_UPDATE, false, json_true(), 10));
    json_t *broadcast = save_of(2, 0, 0, true, write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, false, json_false(), 20));
    gw_torch_verdict verdict = judge("stoppable", update, broadcast);
    assert_int_equal(verdict.count, 1);
    assert_true(verdict.is_quiet && !verdict.is_error);
    assert_int_equal(verdict.conflicts[0].facts, GW_FACT_NOT_BUMPED | GW_FACT_VALUE_UNCHANGED);
    gw_torch_verdict_free(&verdict);
}

static void a_warning_names_the_wrong_gradient_first(void **state) {
    (void)state;
    json_t *harmless = save_of(1, 0, 0, false, write_by(GW_CAUSE_DDP_BUFFER_BROADCAST, false, json_null(), 10));
    json_t *wrong = save_of(2, 0, 0, true, write_by(GW_CAUSE_UNTRACKED_WRITE, false, json_true(), 20));
    gw_torch_verdict verdict = judge("passed", harmless, wrong);
    assert_int_equal(verdict.count, 2);
    assert_false(verdict.is_quiet || verdict.is_error);
    assert_int_equal(verdict.conflicts[0].rule, GW_RULE_INPLACE_WRITE);
    gw_torch_verdict_free(&verdict);
}

static void an_unseen_writer_has_unknown_harm_and_asks_for_a_rerun(void **state) {
    (void)state;
    json_t *save = save_of(1, 0, 1, true, write_by(GW_CAUSE_NONE, true, json_null(), 0));
    gw_torch_verdict verdict = judge("raised", save, NULL);
    assert_int_equal(verdict.conflicts[0].harm, GW_HARM_UNKNOWN);
    assert_int_equal(verdict.conflicts[0].facts, GW_FACT_WRITER_NOT_RECORDED);
    gw_torch_verdict_free(&verdict);
}

static void an_observation_that_did_not_parse_is_refused(void **state) {
    (void)state;
    gw_torch_verdict verdict;
    assert_false(gw_torch_judge(NULL, false, &verdict));
    gw_torch_verdict_free(&verdict);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_tensor_has_the_newest_versions_and_the_worst_harm),
        cmocka_unit_test(a_harmless_silent_write_is_no_conflict_unless_it_is_the_hidden_broadcast),
        cmocka_unit_test(a_warning_names_the_wrong_gradient_first),
        cmocka_unit_test(an_unseen_writer_has_unknown_harm_and_asks_for_a_rerun),
        cmocka_unit_test(an_observation_that_did_not_parse_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
