/* The elements of each kind of iterable. */
#include "analyzer/python/evaluator/loop.h"

#include <string.h>

enum { SHORT_RANGE = 64, LONG_LOOP = 1000, STEPS_AT_THE_END = 5 };

/* A training loop may test for its last iteration, as in `i + 1 == len(loader)`. The paths on which its length is not
 * the number of iterations that ran would go on as if that iteration never came. False if that is all of them. */
static bool tie_length(gw_py_run *run, gw_py_loop *loop, gw_value length) {
    if (!gw_py_loop_trains(run, loop) || length.kind != GW_VALUE_UNKNOWN || !length.term->cuts) {
        return true;
    }
    gw_guard fits = gw_compare(GW_PY_SPACE(run), GW_OP_EQUAL, GW_TYPE_I64, length, gw_int(loop->iterations));
    if (fits != GW_NEVER) {
        gw_sim_cut_off(&run->sim, gw_without(GW_PY_GUARDS(run), GW_PY_PATH(run), fits));
    }
    loop->saw_last |= fits != GW_NEVER;
    return fits != GW_NEVER;
}

/* The paths on which the iteration that just ran was not taken for the last. */
static gw_guard has_more(gw_py_run *run, const gw_py_loop *loop, gw_value length) {
    if (!gw_py_loop_trains(run, loop) || length.kind != GW_VALUE_UNKNOWN || !length.term->cuts) {
        return GW_PY_PATH(run);
    }
    return gw_compare(GW_PY_SPACE(run), GW_OP_GREATER, GW_TYPE_I64, length, gw_int(loop->iterations));
}

static void iterate_unknown(gw_py_run *run, gw_value unknown, gw_py_consumer consumer) {
    gw_py_loop loop;
    gw_py_loop_begin(run, &loop);
    loop.is_long = true;
    while (!gw_py_loop_has_run_enough(run, &loop, GW_PY_OF_UNKNOWN_LENGTH)) {
        gw_guard more = has_more(run, &loop, gw_py_plain_length(run, unknown));
        if (more == GW_NEVER) {
            break;
        }
        /* Another pass over a data loader gives other tensors. */
        gw_value element = gw_sim_is_tensor(unknown)
                               ? gw_py_item(run, unknown, gw_int(loop.iterations))
                               : gw_py_derive(run, gw_py_name.next, unknown, gw_int(++run->sim.space.serial));
        gw_py_loop_take(run, &loop, consumer, more, element);
    }
    tie_length(run, &loop, gw_py_plain_length(run, unknown));
    gw_py_loop_end(run, &loop, false);
}

/* To take an element with a graph twice would look like a second backward through it. */
static bool may_repeat_filler(gw_py_run *run, const gw_py_object *list) {
    gw_py_items tensors = {0};
    if (list->list.filler && list->list.items.count) {
        gw_py_gather_tensors(run, &tensors, *list->list.filler, false);
    }
    bool has_graph = false;
    for (uint32_t i = 0; i < tensors.count; i++) {
        has_graph |= gw_sim_requires_grad(&run->sim, tensors.items[i].value) != GW_NEVER;
    }
    return list->list.filler && !has_graph;
}

static void iterate_items(gw_py_run *run, const gw_py_object *list, gw_py_consumer consumer) {
    gw_py_loop loop;
    gw_py_loop_begin(run, &loop);
    bool repeats = may_repeat_filler(run, list);
    loop.is_long = repeats;
    loop.length = list->list.filler ? 0 : list->list.items.count;
    uint32_t at = 0;
    for (; at < list->list.items.count && !gw_py_loop_has_run_enough(run, &loop, GW_PY_OVER_ITEMS); at++) {
        gw_alternative item = list->list.items.items[at];
        if (repeats && gw_py_loop_trains(run, &loop)) { /* all paths count alike, for tie_length */
            item.value = gw_choose(GW_PY_SPACE(run), item.guard, item.value, gw_py_filler(run, list->list.filler));
            item.guard = GW_ALWAYS;
        }
        gw_py_loop_take(run, &loop, consumer, item.guard, item.value);
    }
    while (repeats && !gw_py_loop_has_run_enough(run, &loop, GW_PY_OF_UNKNOWN_LENGTH)) {
        gw_guard more = has_more(run, &loop, gw_py_plain_length(run, gw_py_value(list)));
        if (more == GW_NEVER) {
            break;
        }
        gw_py_loop_take(run, &loop, consumer, more, gw_py_filler(run, list->list.filler));
    }
    loop.may_change |= at < list->list.items.count;
    if (list->list.filler) {
        tie_length(run, &loop, gw_py_plain_length(run, gw_py_value(list)));
    }
    gw_py_loop_end(run, &loop, !list->list.filler && (at >= list->list.items.count || GW_PY_PATH(run) == GW_NEVER));
}

static gw_value length_of_range(gw_py_run *run, const gw_value *bounds, const void *context) {
    (void)context;
    gw_value distance = gw_py_binary(run, GW_PY_SUBTRACT, bounds[1], bounds[0]);
    int64_t step = bounds[2].kind == GW_VALUE_INT ? bounds[2].number : 0;
    if (distance.kind == GW_VALUE_INT && step != 0) {
        bool is_empty = distance.number == 0 || (distance.number < 0) != (step < 0);
        return gw_int(is_empty ? 0 : (distance.number - (step < 0 ? -1 : 1)) / step + 1);
    }
    if (distance.kind == GW_VALUE_UNKNOWN && bounds[2].kind == GW_VALUE_UNKNOWN && distance.term == bounds[2].term &&
        distance.number <= bounds[2].number) {
        return gw_int(1); /* as in `range(0, n, n)` */
    }
    if (step == -1 && distance.kind == GW_VALUE_UNKNOWN) {
        return gw_py_unary(run, GW_PY_NEGATE, distance);
    }
    return step == 1 && distance.kind == GW_VALUE_UNKNOWN ? distance
                                                          : gw_py_derive(run, gw_py_name.len, distance, bounds[2]);
}

gw_value gw_py_range_length(gw_py_run *run, const gw_py_object *range) {
    return gw_py_spread(run, range->bounds, (gw_py_spreading){length_of_range, NULL, 3, 7, GW_PY_MANY_COMBINATIONS});
}

static gw_value range_element(gw_py_run *run, const gw_py_object *range, gw_value index) {
    return gw_py_binary(run, GW_PY_ADD, range->bounds[0], gw_py_binary(run, GW_PY_MULTIPLY, index, range->bounds[2]));
}

typedef struct {
    gw_guard counted, unknown; /* the paths that have more iterations */
    int64_t longest;
} remainder;

static remainder iterations_after(gw_py_run *run, const gw_alternatives *lengths, const gw_py_loop *loop) {
    remainder left = {GW_NEVER, GW_NEVER, 0};
    for (size_t i = 0; i < lengths->count; i++) {
        gw_value length = lengths->items[i].value;
        gw_guard paths = gw_on_path(GW_PY_SPACE(run), lengths->items[i].guard);
        if (length.kind != GW_VALUE_INT) {
            paths = gw_and(GW_PY_GUARDS(run), paths, has_more(run, loop, length));
            left.unknown = gw_or(GW_PY_GUARDS(run), left.unknown, paths);
        } else if (length.number > loop->iterations && paths != GW_NEVER) {
            left.counted = gw_or(GW_PY_GUARDS(run), left.counted, paths);
            left.longest = MAX(left.longest, length.number);
        }
    }
    return left;
}

/* A long loop that has not trained yet may be waiting for the end of a warm-up, so more of its end is followed. */
static void jump_to_end(gw_py_run *run, gw_py_loop *loop, const gw_py_object *range, remainder left,
                        gw_py_consumer consumer) {
    loop->counts_steps = left.longest > LONG_LOOP && !gw_py_loop_trains(run, loop) && !run->sim.forward;
    gw_value length = gw_py_range_length(run, range);
    for (int64_t from_end = loop->counts_steps ? STEPS_AT_THE_END : 1; from_end > 0; from_end--) {
        gw_value index = gw_py_binary(run, GW_PY_SUBTRACT, length, gw_int(from_end));
        loop->skipped = MAX(0, loop->length - from_end - loop->iterations);
        gw_py_loop_take(run, loop, consumer, left.counted, range_element(run, range, index));
    }
    loop->saw_last = true;
}

static void iterate_range(gw_py_run *run, const gw_py_object *range, gw_py_consumer consumer) {
    gw_value length = gw_py_range_length(run, range);
    gw_alternatives lengths;
    gw_alternatives_of(GW_PY_SPACE(run), length, &lengths);
    gw_py_loop loop;
    gw_py_loop_begin(run, &loop);
    remainder left = iterations_after(run, &lengths, &loop);
    bool ran_all = left.unknown == GW_NEVER;
    loop.is_long = !ran_all || left.longest > SHORT_RANGE;
    loop.length = length.kind == GW_VALUE_INT ? length.number : 0;
    for (;; left = iterations_after(run, &lengths, &loop)) {
        bool stops_unknown = gw_py_loop_has_run_enough(run, &loop, GW_PY_OF_UNKNOWN_LENGTH);
        gw_guard paths = gw_or(GW_PY_GUARDS(run), left.counted, stops_unknown ? GW_NEVER : left.unknown);
        /* The jump to the last iteration keeps odd and even in step with the loop's other counters. */
        bool jumps = left.longest > loop.iterations + 1 && (left.longest - loop.iterations) % 2 == 1 &&
                     gw_py_loop_has_run_enough(run, &loop, GW_PY_COUNTED);
        if (paths == GW_NEVER || run->sim.stopped) {
            break;
        }
        if (jumps) {
            jump_to_end(run, &loop, range, left, consumer);
            ran_all = false;
            break;
        }
        gw_py_loop_take(run, &loop, consumer, paths, range_element(run, range, gw_int(loop.iterations)));
    }
    for (size_t i = 0; i < lengths.count; i++) {
        gw_guard others = gw_py_restrict(run, lengths.items[i].guard);
        if (!tie_length(run, &loop, lengths.items[i].value)) {
            gw_value last = gw_py_binary(run, GW_PY_SUBTRACT, lengths.items[i].value, gw_int(1));
            gw_py_loop_take(run, &loop, consumer, GW_ALWAYS, range_element(run, range, last));
        }
        gw_py_rejoin(run, others);
    }
    gw_py_loop_end(run, &loop, ran_all);
}

static void iterate_text(gw_py_run *run, const char *text, gw_py_consumer consumer) {
    gw_py_object *letters = gw_py_new(run, GW_PY_IS_LIST);
    for (const char *letter = text; *letter;) {
        const char *next = g_utf8_find_next_char(letter, NULL);
        gw_py_append(run, letters, gw_py_text(gw_py_intern_part(letter, (size_t)(next - letter))));
        letter = next;
    }
    iterate_items(run, letters, consumer);
}

/* `step` gives the next element, or raises `end`. */
static void iterate_by_calls(gw_py_run *run, gw_value step, const char *end, gw_py_consumer consumer) {
    bool is_indexed = strcmp(end, "IndexError") == 0;
    gw_py_loop loop;
    gw_py_loop_begin(run, &loop);
    gw_guard ended = GW_NEVER;
    gw_py_loop_kind kind = GW_PY_COUNTED;
    while (!gw_py_loop_has_run_enough(run, &loop, kind)) {
        uint32_t terms = g_hash_table_size(run->sim.space.terms);
        gw_py_handler handler;
        gw_py_await(run, &handler, end);
        gw_value element = gw_py_call_values(run, step, (gw_value[]){gw_int(loop.iterations)}, is_indexed);
        ended = gw_or(GW_PY_GUARDS(run), ended, gw_py_stop_awaiting(run, &handler));
        kind = terms == g_hash_table_size(run->sim.space.terms) ? kind : GW_PY_OF_UNKNOWN_LENGTH;
        gw_py_loop_take(run, &loop, consumer, GW_ALWAYS, element);
    }
    gw_py_loop_end(run, &loop, GW_PY_PATH(run) == GW_NEVER);
    gw_py_rejoin(run, ended);
}

void gw_py_iterate_plainly(gw_py_run *run, gw_value iterable, gw_py_consumer consumer) {
    const gw_py_object *object = iterable.pointer;
    if (iterable.kind == GW_VALUE_TEXT) {
        iterate_text(run, iterable.text, consumer);
    } else if (iterable.kind == GW_VALUE_UNKNOWN || iterable.kind == GW_VALUE_TENSOR) {
        iterate_unknown(run, iterable, consumer);
    } else if (gw_py_as_sequence(iterable)) {
        iterate_items(run, object, consumer);
    } else if (gw_py_as_mapping(iterable)) {
        iterate_items(run, gw_py_mapping_list(run, object, GW_PY_KEYS), consumer);
    } else if (gw_py_as(iterable, GW_PY_IS_RANGE)) {
        iterate_range(run, object, consumer);
    } else if (gw_py_as(iterable, GW_PY_IS_GENERATOR)) {
        gw_py_run_generator(run, object, consumer);
    } else if (!gw_py_raise_if_awaited(run, "TypeError") && iterable.kind != GW_VALUE_NONE) {
        iterate_unknown(run, gw_py_derive(run, gw_py_name.iter, iterable, GW_PY_NONE), consumer);
    }
}

static void iterate_object(gw_py_run *run, gw_value iterable, gw_py_consumer consumer) {
    const gw_py_object *type = ((const gw_py_object *)iterable.pointer)->type;
    gw_value method = gw_py_class_member(run, type, gw_py_name.iter);
    bool is_plain = gw_py_as(method, GW_PY_IS_NATIVE) != NULL;
    if (!is_plain && !gw_py_is_absent(method)) {
        gw_value iterator = gw_py_call_values(run, gw_py_special(run, iterable, gw_py_name.iter), NULL, 0);
        iterator = gw_narrow(GW_PY_SPACE(run), iterator);
        if (!gw_same_value(iterator, iterable)) {
            gw_py_iterate(run, iterator, consumer);
            return;
        }
    }
    gw_value rest = gw_py_special(run, iterable, gw_py_intern("_remaining"));
    gw_value next = gw_py_special(run, iterable, gw_py_name.next);
    gw_value item = is_plain ? GW_PY_ABSENT : gw_py_special(run, iterable, gw_py_name.getitem);
    if (!gw_py_is_absent(rest)) {
        gw_py_iterate(run, gw_py_call_values(run, rest, NULL, 0), consumer);
    } else if (!gw_py_is_absent(next)) {
        iterate_by_calls(run, next, "StopIteration", consumer);
    } else if (!gw_py_is_absent(item)) {
        iterate_by_calls(run, item, "IndexError", consumer);
    } else {
        gw_py_iterate_plainly(run, iterable, consumer);
    }
}

/* The body runs once for all alternatives of a choice, or nested loops would multiply them. */
void gw_py_iterate(gw_py_run *run, gw_value iterable, gw_py_consumer consumer) {
    iterable = gw_narrow(GW_PY_SPACE(run), iterable);
    if (!gw_py_may_go_on(run) || GW_PY_PATH(run) == GW_NEVER) {
        return;
    }
    run->sim.depth++;
    if (iterable.kind == GW_VALUE_CHOICE) {
        iterate_items(run, gw_py_elements(run, iterable), consumer);
    } else if (iterable.kind == GW_VALUE_OBJECT && ((const gw_py_object *)iterable.pointer)->type) {
        iterate_object(run, iterable, consumer);
    } else {
        gw_py_iterate_plainly(run, iterable, consumer);
    }
    run->sim.depth--;
}
