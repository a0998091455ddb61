/* Guards and trends against brute force, on seeded random formulas. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/values/arithmetic.h"

enum { VARIABLES = 6, FORMULAS = 2000, ITERATIONS = 300 };

/* With six variables, a truth table is 64 bits. */
static void equal_formulas_are_equal_guards(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    gw_guards guards;
    gw_guards_init(&guards);
    gw_guard made[FORMULAS] = {GW_NEVER, GW_ALWAYS};
    uint64_t tables[FORMULAS] = {0, UINT64_MAX};
    int count = 2;
    for (int variable = 0; variable < VARIABLES; variable++, count++) {
        made[count] = gw_guard_variable(&guards);
        for (int row = 0; row < 64; row++) {
            tables[count] |= (uint64_t)((row >> variable) & 1) << row;
        }
    }
    for (; count < FORMULAS; count++) {
        int a = g_rand_int_range(random, 0, count);
        int b = g_rand_int_range(random, 0, count);
        int c = g_rand_int_range(random, 0, count);
        made[count] = gw_guard_select(&guards, made[a], made[b], made[c]);
        tables[count] = (tables[a] & tables[b]) | (~tables[a] & tables[c]);
        for (int other = 0; other < count; other++) {
            assert_int_equal(made[other] == made[count], tables[other] == tables[count]);
        }
    }
    gw_guards_clear(&guards);
}

static void comparisons_of_one_unknown_agree_in_any_order(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    gw_space space;
    gw_space_init(&space);
    gw_value x = gw_unknown(&space);
    for (int i = 0; i < FORMULAS; i++) {
        int low = g_rand_int_range(random, -20, 20);
        int high = g_rand_int_range(random, -20, 20);
        gw_value negated = gw_unary(&space, GW_OP_NEGATE, GW_TYPE_I32, x);
        gw_guard above = gw_compare(&space, GW_OP_LESS, GW_TYPE_I32, negated, gw_int(-low));
        gw_guard below = gw_compare(&space, GW_OP_GREATER, GW_TYPE_I32, gw_int(high), x);
        assert_int_equal(gw_and(&space.guards, above, below) != GW_NEVER, low + 1 < high);
    }
    gw_space_clear(&space);
}

static void a_trend_is_a_line_for_as_long_as_it_says(void **state) {
    (void)state;
    static const gw_trend_kind kinds[] = {GW_TREND_ADD,      GW_TREND_SUBTRACT,  GW_TREND_MULTIPLY,
                                          GW_TREND_QUOTIENT, GW_TREND_REMAINDER, GW_TREND_AND};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    gw_space space;
    gw_space_init(&space);
    const gw_clock clock = {.serial = 1};
    for (int i = 0; i < FORMULAS; i++) {
        const gw_trend *trend = gw_trend_clock(&space, &clock);
        for (int depth = 0; depth < 4; depth++) {
            const gw_trend *constant = gw_trend_constant(&space, g_rand_int_range(random, 1, 40));
            trend = gw_trend_combine(&space, kinds[g_rand_int_range(random, 0, G_N_ELEMENTS(kinds))], trend, constant);
        }
        int first = g_rand_int_range(random, 0, ITERATIONS);
        gw_stretch line = gw_trend_from(trend, &clock, first);
        assert_true(line.length >= 1);
        for (int ahead = 0; ahead < ITERATIONS && ahead < line.length; ahead++) {
            assert_true(gw_trend_from(trend, &clock, first + ahead).value == line.value + line.slope * ahead);
        }
    }
    gw_space_clear(&space);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_formulas_are_equal_guards),
        cmocka_unit_test(comparisons_of_one_unknown_agree_in_any_order),
        cmocka_unit_test(a_trend_is_a_line_for_as_long_as_it_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
