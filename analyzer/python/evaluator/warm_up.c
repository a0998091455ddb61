/* A program may train only after more iterations than are followed:
 *
 *     while step < 1_000_000:
 *         memory.append(play())
 *         if len(memory) > 5000:     # the count rises, and the bound stays
 *             learn()
 *
 * A run notes such comparisons, and long periods, until its first backward. If none comes, the program is run again in
 * a hurry: each of those bounds is a small number, in their true order, and each period is two steps long. */
#include "analyzer/python/evaluator/loop.h"

enum { LOWEST_BOUND = 2, MOST_RANKS = 2, STEPS_PAST_BOUND = 2 };

/* Those of the user's code, outside any forward. */
static gw_py_loop *long_loop(const gw_py_run *run) {
    gw_py_loop *loop = run->sim.forward || run->frame->file->is_model ? NULL : run->loop;
    while (loop && !loop->is_long) {
        loop = loop->outer;
    }
    return loop;
}

static bool ends_loop(const gw_py_node *statement) {
    const gw_py_node *body = statement->kind == GW_PY_IF ? gw_py_child(statement, 1) : NULL;
    return statement->kind == GW_PY_WHILE ||
           (body && body->count && gw_py_child(body, body->count - 1)->kind == GW_PY_BREAK);
}

/* `i == n - 1` and `i + 1 == n` must still agree. */
static int64_t lowered(GHashTable *bounds, int64_t bound, bool is_equality) {
    int64_t below[MOST_RANKS] = {0};
    int64_t rank = 0;
    bool has_neighbour = false;
    GHashTableIter all;
    gpointer value = NULL;
    for (g_hash_table_iter_init(&all, bounds); g_hash_table_iter_next(&all, NULL, &value);) {
        int64_t other = (int64_t)GPOINTER_TO_SIZE(value);
        has_neighbour |= other == bound - 1;
        if (other < bound - 1 && rank < MOST_RANKS && other != below[0] && !is_equality) {
            below[rank++] = other;
        }
    }
    return LOWEST_BOUND + 2 * rank + has_neighbour;
}

static void watch(gw_py_run *run, int64_t count, int64_t bound) {
    gw_value place = gw_reference(GW_VALUE_OBJECT, run->frame->node);
    place.number = bound;
    gw_value *earlier = gw_py_slot(run, &run->counts, place);
    if (earlier->kind == GW_VALUE_INT && earlier->number < count) {
        g_hash_table_insert(run->bounds, (gpointer)run->frame->node, GSIZE_TO_POINTER((gsize)bound));
    }
    *earlier = gw_int(count);
}

bool gw_py_is_short_period(gw_py_run *run, gw_value count, gw_value bound) {
    if (run->periods.count == 0 || count.kind != GW_VALUE_INT || bound.kind != GW_VALUE_INT || count.number <= 0 ||
        !gw_py_find(&run->periods, bound) || !long_loop(run) || ends_loop(run->frame->statement)) {
        return false;
    }
    if (count.number >= bound.number && !(count.number > bound.number && long_loop(run)->counts_steps)) {
        return false; /* it is no count of the few steps that are followed */
    }
    const gw_py_loop *loop = run->loop;
    while (loop && loop->length != bound.number) {
        loop = loop->outer;
    }
    return !loop;
}

void gw_py_hurry_comparison(gw_py_run *run, gw_value *a, gw_value *b, bool is_equality) {
    if (gw_py_is_short_period(run, *a, *b)) {
        *b = gw_int(LOWEST_BOUND);
        return;
    }
    gw_py_loop *loop = run->backwards && !run->setup.hurried ? NULL : long_loop(run);
    if (!loop || a->kind == GW_VALUE_UNKNOWN || b->kind == GW_VALUE_UNKNOWN || ends_loop(run->frame->statement)) {
        return;
    }
    gw_value *bound = gw_as_real(*a) > gw_as_real(*b) ? a : b;
    const gw_value *count = bound == a ? b : a;
    if (count->kind != GW_VALUE_INT || !(gw_as_real(*bound) > LOWEST_BOUND && gw_as_real(*bound) < INT32_MAX)) {
        return;
    }
    int64_t limit = (int64_t)gw_as_real(*bound);
    gpointer known = run->setup.hurried ? g_hash_table_lookup(run->setup.hurried, run->frame->node) : NULL;
    if ((int64_t)GPOINTER_TO_SIZE(known) == limit) {
        *bound = gw_int(MIN(limit, lowered(run->setup.hurried, limit, is_equality)));
        loop->patience = MAX(loop->patience, bound->number + STEPS_PAST_BOUND);
    } else if (!run->backwards) {
        watch(run, count->number, limit);
    }
}

bool gw_py_hurry_period(gw_py_run *run) {
    gw_py_loop *loop = long_loop(run);
    run->met_period |= loop != NULL;
    if (loop && run->setup.hurried) {
        loop->patience = MAX(loop->patience, LOWEST_BOUND + STEPS_PAST_BOUND);
    }
    return loop && run->setup.hurried;
}

bool gw_py_prepare_hurry(gw_py_setup *setup, const gw_py_run *run) {
    if (run->backwards || run->sim.stopped || !gw_py_find(&run->models, gw_py_new_text("torch.optim"))) {
        return false;
    }
    bool is_new = !setup->hurried && run->met_period;
    if (!is_new && g_hash_table_size(run->bounds) == 0) {
        return false;
    }
    setup->hurried = setup->hurried ? setup->hurried : g_hash_table_new(NULL, NULL);
    GHashTableIter all;
    gpointer place = NULL;
    gpointer bound = NULL;
    for (g_hash_table_iter_init(&all, run->bounds); g_hash_table_iter_next(&all, &place, &bound);) {
        is_new |= g_hash_table_insert(setup->hurried, place, bound);
    }
    return is_new;
}
