/* How tests of unknown values come out.
 *
 * A test of data, such as `if loss.item() > limit`, meets another unknown each time. With a new variable each time, the
 * guards would double with each iteration. So a statement's tests of new unknowns come out alike whenever it runs.
 *
 * Even so, a progress bar or a metric can have more paths than all of training. The program is then run again, and
 * tests go both ways only on its spine: in the functions that led to a backward or a collective. Elsewhere an unknown
 * is a large number that equals the first text that it is compared with. Both rules leave paths out, and add none. */
#include "analyzer/python/evaluator/run.h"

enum { MOST_TESTS_IN_STATEMENT = 12 };

bool gw_py_follows_both_ways(const gw_py_run *run) {
    const gw_py_frame *frame = gw_py_users_frame(run);
    return !run->setup.followed || !frame || g_hash_table_contains(run->setup.followed, frame->function);
}

gw_guard gw_py_outcome(gw_space *space, unsigned earlier_tests_of_term) {
    gw_py_run *run = (gw_py_run *)space;
    const gw_py_frame *frame = gw_py_users_frame(run);
    uint32_t number = run->outcomes++;
    if (!frame || !gw_py_follows_both_ways(run)) {
        return frame ? run->wished_outcome : gw_guard_variable(&space->guards);
    }
    gw_value test = gw_reference(GW_VALUE_OBJECT, frame->statement);
    test.number = MIN(number - frame->first_outcome, MOST_TESTS_IN_STATEMENT);
    test.number += (int64_t)MIN(earlier_tests_of_term, MOST_TESTS_IN_STATEMENT) * (MOST_TESTS_IN_STATEMENT + 1);
    gw_value *known = gw_py_slot(run, &run->outcome_guards, test);
    *known = gw_py_is_absent(*known) ? gw_int(gw_guard_variable(&space->guards)) : *known;
    return (gw_guard)known->number;
}

void gw_py_mark_spine(gw_py_run *run) {
    for (const gw_py_frame *frame = run->frame; frame; frame = frame->outer) {
        g_hash_table_add(run->spine, (gpointer)frame->function);
    }
}
