#include <string.h>

#include "rules/explanation.h"
#include "tests/db/scratch.h"

enum { STATISTIC = GW_FACT_BUFFER | GW_FACT_NORM_STATISTIC };

static bool fits_broadcast(gw_remedy remedy, unsigned facts, int world_size) {
    gw_remedy_case known = {GW_RULE_BUFFER_BROADCAST, GW_CAUSE_DDP_BUFFER_BROADCAST, facts, facts, world_size, {0}};
    return gw_remedy_fits(remedy, &known);
}

static void sync_batch_norm_needs_train_mode_statistics_and_several_ranks(void **state) {
    (void)state;
    assert_true(fits_broadcast(GW_REMEDY_SYNC_BATCH_NORM, STATISTIC, 2));
    assert_false(fits_broadcast(GW_REMEDY_SYNC_BATCH_NORM, STATISTIC, 1));
    assert_false(fits_broadcast(GW_REMEDY_SYNC_BATCH_NORM, STATISTIC | GW_FACT_SAVED_IN_EVAL, 2));
    assert_false(fits_broadcast(GW_REMEDY_SYNC_BATCH_NORM, GW_FACT_BUFFER, 2));
}

static void no_fix_that_only_hides_a_statistics_update_is_offered(void **state) {
    (void)state;
    unsigned facts = STATISTIC | GW_FACT_SAVED_IN_EVAL;
    assert_true(fits_broadcast(GW_REMEDY_BROADCAST_OFF, facts, 2));
    assert_false(fits_broadcast(GW_REMEDY_BROADCAST_OFF, facts | GW_FACT_STATISTICS_UPDATED, 2));
    assert_false(fits_broadcast(GW_REMEDY_NO_SYNC_FIRST, facts | GW_FACT_STATISTICS_UPDATED, 2));
    assert_true(fits_broadcast(GW_REMEDY_NO_RUNNING_STATS, facts | GW_FACT_STATISTICS_UPDATED, 2));
}

static void other_buffers_are_cloned_and_only_frozen_models_unwrapped(void **state) {
    (void)state;
    assert_true(fits_broadcast(GW_REMEDY_CLONE_SAVED, GW_FACT_BUFFER, 2));
    assert_false(fits_broadcast(GW_REMEDY_CLONE_SAVED, STATISTIC, 2));
    assert_false(fits_broadcast(GW_REMEDY_NO_RUNNING_STATS, GW_FACT_BUFFER, 2));
    assert_false(fits_broadcast(GW_REMEDY_UNWRAP_FROZEN, STATISTIC, 2));
    assert_true(fits_broadcast(GW_REMEDY_UNWRAP_FROZEN, STATISTIC | GW_FACT_FROZEN_MODEL, 2));
}

static void only_wrapping_again_helps_a_parameter_that_was_unfrozen_later(void **state) {
    (void)state;
    gw_remedy_case known = {.rule = GW_RULE_UNREDUCED_GRADIENTS};
    assert_false(gw_remedy_fits(GW_REMEDY_WRAP_AGAIN, &known));
    known.any_facts = known.all_facts = GW_FACT_FROZEN_WHEN_WRAPPED;
    for (gw_remedy remedy = GW_REMEDY_NONE + 1; remedy < GW_REMEDY_END; remedy++) {
        assert_int_equal(gw_remedy_fits(remedy, &known), remedy == GW_REMEDY_WRAP_AGAIN);
    }
}

static void pytorch_gets_fixes_in_its_own_terms_for_its_version(void **state) {
    (void)state;
    gw_framework old = {true, 1, 13};
    gw_framework recent = {true, 2, 13};
    assert_non_null(strstr(gw_remedy_action(GW_REMEDY_BROADCAST_OFF, old), "broadcast_buffers=False"));
    assert_non_null(strstr(gw_remedy_action(GW_REMEDY_BROADCAST_OFF, recent), "forward_sync_buffers=False"));
    for (gw_remedy remedy = GW_REMEDY_NONE + 1; remedy < GW_REMEDY_END; remedy++) {
        assert_int_equal(gw_remedy_find(gw_remedy_id(remedy)), remedy);
        bool is_for_c = gw_remedy_of(remedy)->rules == GW_RULE_BIT(GW_RULE_USE_AFTER_SCOPE);
        assert_true(is_for_c || !strcasestr(gw_remedy_action(remedy, recent), "gw_"));
    }
    assert_true(gw_remedy_fits(GW_REMEDY_PROTECT, &(gw_remedy_case){.rule = GW_RULE_INPLACE_WRITE, .framework = old}));
}

static void every_rule_has_a_fix_even_when_nothing_is_known(void **state) {
    (void)state;
    for (gw_rule rule = GW_RULE_NONE + 1; rule < GW_RULE_END; rule++) {
        int fitting = 0;
        for (gw_remedy remedy = GW_REMEDY_NONE + 1; remedy < GW_REMEDY_END; remedy++) {
            fitting += gw_remedy_fits(remedy, &(gw_remedy_case){.rule = rule, .framework.pytorch = true});
        }
        assert_true(fitting > 0);
    }
}

static void a_message_names_the_first_conflict_and_gives_the_worst_harm(void **state) {
    (void)state;
    gw_conflict first = {.rule = GW_RULE_STEP_BEFORE_BACKWARD,
                         .cause = GW_CAUSE_OPTIMIZER_STEP,
                         .harm = GW_HARM_HARMLESS,
                         .tensor = "head\x1b[2J.weight",
                         .dims = (int64_t[]){16, 1},
                         .ndim = 2,
                         .expected_version = 1,
                         .actual_version = 2,
                         .saved_by = "linear",
                         .saved = {.file = "/absent/model.c", .line = 8},
                         .forward = {.file = "/absent/train.c", .line = 9},
                         .write = {.file = "/absent/train.c", .line = 11},
                         .backward = {.file = "/absent/train.c", .line = 12}};
    gw_conflict conflicts[] = {first, first};
    conflicts[1].harm = GW_HARM_WRONG_GRADIENT;
    char *message = gw_conflict_message(conflicts, 2, &(gw_conflict_context){.rank = 1, .step = 4, .is_error = true});
    static const char expected[] =
        "one of the variables needed for gradient computation has been modified by an inplace operation: "
        "[torch.FloatTensor [16, 1]] is at version 2; expected version 1 instead.\n"
        "GW002 step-before-backward: head\\x1b[2J.weight [16, 1] is at version 2; expected version 1\n"
        "  saved    train.c:9      by linear (model.c:8), at version 1\n"
        "  written  train.c:11     the optimizer step updated it in place\n"
        "  needed   train.c:12\n"
        "  step 4, rank 1; 1 more tensor alike.\n"
        "  wrong_gradient: backward reads this value, and it changed.\n"
        "  fix: move the step after the last backward";
    assert_memory_equal(message, expected, strlen(expected));
    assert_string_equal(strrchr(message, '\n'), "\n  More: gradwatch rules GW002");
    free(message);
}

static void a_write_without_a_bump_is_not_called_a_version_mismatch(void **state) {
    (void)state;
    gw_conflict conflict = {.rule = GW_RULE_RUNNING_STATS_UPDATE,
                            .harm = GW_HARM_WRONG_GRADIENT,
                            .facts = GW_FACT_NOT_BUMPED,
                            .expected_version = 3,
                            .actual_version = 3};
    char *message = gw_conflict_message(&conflict, 1, &(gw_conflict_context){.db = "/data/trace.db"});
    assert_null(strstr(message, "expected version"));
    assert_non_null(strstr(message, "PyTorch raises no error"));
    assert_non_null(strstr(message, "gradwatch explain --db /data/trace.db"));
    free(message);
}

static void bytes_that_are_not_utf8_are_spelt_out(void **state) {
    (void)state;
    char *text = gw_text_as_utf8("caf\xC3\xA9 caf\xE9 \xC0\xAF \xED\xA0\x80 \xF0\x9F");
    assert_string_equal(text, "caf\xC3\xA9 caf\\xe9 \\xc0\\xaf \\xed\\xa0\\x80 \\xf0\\x9f");
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sync_batch_norm_needs_train_mode_statistics_and_several_ranks),
        cmocka_unit_test(no_fix_that_only_hides_a_statistics_update_is_offered),
        cmocka_unit_test(other_buffers_are_cloned_and_only_frozen_models_unwrapped),
        cmocka_unit_test(only_wrapping_again_helps_a_parameter_that_was_unfrozen_later),
        cmocka_unit_test(pytorch_gets_fixes_in_its_own_terms_for_its_version),
        cmocka_unit_test(every_rule_has_a_fix_even_when_nothing_is_known),
        cmocka_unit_test(a_message_names_the_first_conflict_and_gives_the_worst_harm),
        cmocka_unit_test(a_write_without_a_bump_is_not_called_a_version_mismatch),
        cmocka_unit_test(bytes_that_are_not_utf8_are_spelt_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
