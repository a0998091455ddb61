/* Lists and tuples. An item may be there on only some paths, so an element's position depends on the path:
 *
 *     layers = [conv]
 *     if args.norm:
 *         layers.append(norm)
 *     layers.append(relu)            # layers[1] is norm with --norm, and relu without
 *
 * A walk over the items therefore keeps, for each number of items that were missing so far, the paths with that many.
 */
#include "analyzer/python/evaluator/evaluate.h"

#include <string.h>

enum { MOST_MISSING = 48 };

typedef struct {
    gw_guards *guards;
    gw_guard missing[MOST_MISSING + 1];
    int64_t passed; /* items */
    int most;       /* that are missing on any path */
} walk;

static void begin_walk(gw_py_run *run, walk *w) {
    w->guards = GW_PY_GUARDS(run);
    w->missing[0] = GW_PY_PATH(run);
    w->passed = w->most = 0;
}

/* The paths on which the next item, which is there on `guard`, has a position from `start` up to `stop`. */
static gw_guard paths_between(const walk *w, gw_guard guard, int64_t start, int64_t stop) {
    gw_guard paths = GW_NEVER;
    for (int i = 0; i <= w->most; i++) {
        paths = w->passed - i >= start && w->passed - i < stop ? gw_or(w->guards, paths, w->missing[i]) : paths;
    }
    return gw_and(w->guards, paths, guard);
}

static void pass(gw_py_run *run, walk *w, gw_guard guard) {
    gw_guard here = gw_on_path(GW_PY_SPACE(run), guard);
    w->passed += here != GW_NEVER;
    if (here == GW_NEVER || here == GW_PY_PATH(run) || w->most == MOST_MISSING) {
        return;
    }
    w->missing[++w->most] = GW_NEVER;
    for (int i = w->most; i >= 0; i--) {
        w->missing[i] = gw_guard_select(w->guards, here, w->missing[i], i ? w->missing[i - 1] : GW_NEVER);
    }
}

void gw_py_items_add(gw_py_run *run, gw_py_items *items, gw_guard guard, gw_value value) {
    if (guard == GW_NEVER) {
        return;
    }
    if (items->count == items->capacity) {
        const gw_alternative *old = items->items;
        items->capacity = MAX(2, 2 * items->capacity);
        items->items = gw_arena_allocate(&run->sim.space.arena, items->capacity * sizeof *old);
        if (old) {
            memcpy(items->items, old, items->count * sizeof *old);
        }
    }
    items->items[items->count++] = (gw_alternative){guard, value};
}

static bool is_dense(const gw_py_items *items, uint32_t count) {
    uint32_t at = 0;
    while (at < count && items->items[at].guard == GW_ALWAYS) {
        at++;
    }
    return at == count;
}

/* Calls `visit` with each item that has this position on some paths. A negative one counts from the end. */
static void visit_position(gw_py_run *run, const gw_py_items *items, int64_t position,
                           void (*visit)(gw_py_run *run, gw_alternative *item, gw_guard paths, gw_value *value),
                           gw_value *value) {
    int64_t wanted = position < 0 ? -(position + 1) : position;
    walk w;
    begin_walk(run, &w);
    for (uint32_t i = 0; i < items->count && w.passed - w.most <= wanted && wanted < items->count; i++) {
        gw_alternative *item = &items->items[position < 0 ? items->count - 1 - i : i];
        gw_guard guard = item->guard;
        gw_guard paths = paths_between(&w, guard, wanted, wanted + 1);
        if (paths != GW_NEVER) {
            visit(run, item, paths, value);
        }
        pass(run, &w, guard);
    }
}

static void read_item(gw_py_run *run, gw_alternative *item, gw_guard paths, gw_value *value) {
    *value = paths == GW_PY_PATH(run) ? item->value : gw_choose(GW_PY_SPACE(run), paths, item->value, *value);
}

gw_value gw_py_nth(gw_py_run *run, const gw_py_items *items, int64_t position) {
    if (position >= 0 && position < items->count && is_dense(items, (uint32_t)position + 1)) {
        return items->items[position].value;
    }
    gw_value value = GW_PY_ABSENT;
    visit_position(run, items, position, read_item, &value);
    return gw_simplify(GW_PY_SPACE(run), value);
}

/* `values` are the new value and the list. */
static void write_item(gw_py_run *run, gw_alternative *item, gw_guard paths, gw_value *values) {
    gw_guard others = gw_py_restrict(run, paths);
    gw_guard alive = ((gw_py_object *)values[1].pointer)->alive;
    if (gw_py_is_absent(values[0])) {
        item->guard = gw_without(GW_PY_GUARDS(run), item->guard, gw_py_paths_within(run, alive));
    } else {
        gw_py_store(run, &item->value, values[0], alive);
    }
    gw_py_rejoin(run, others);
}

void gw_py_set_nth(gw_py_run *run, gw_py_object *list, int64_t position, gw_value value) {
    visit_position(run, &list->list.items, position, write_item, (gw_value[]){value, gw_py_value(list)});
}

void gw_py_add_between(gw_py_run *run, gw_py_items *target, const gw_py_items *items, int64_t start, int64_t stop) {
    walk w;
    begin_walk(run, &w);
    for (uint32_t i = 0; i < items->count; i++) {
        gw_alternative item = items->items[i];
        bool is_settled = w.passed - w.most >= start && stop >= items->count;
        gw_guard paths =
            is_settled ? gw_on_path(GW_PY_SPACE(run), item.guard) : paths_between(&w, item.guard, start, stop);
        gw_py_items_add(run, target, paths == GW_PY_PATH(run) ? GW_ALWAYS : paths, item.value);
        if (!is_settled) {
            pass(run, &w, item.guard);
        }
    }
    run->sim.space.cost += items->count;
}

gw_value gw_py_count_items(gw_py_run *run, const gw_py_items *items) {
    walk w;
    begin_walk(run, &w);
    for (uint32_t i = 0; i < items->count; i++) {
        pass(run, &w, items->items[i].guard);
    }
    if (w.most == MOST_MISSING) {
        return gw_py_unknown(run);
    }
    gw_value count = gw_int(w.passed);
    for (int i = 1; i <= w.most; i++) {
        count = gw_choose(GW_PY_SPACE(run), w.missing[i], gw_int(w.passed - i), count);
    }
    return gw_simplify(GW_PY_SPACE(run), count);
}

gw_value gw_py_sequence_of(gw_py_run *run, gw_py_object_kind kind, const gw_value *values, size_t count) {
    gw_py_object *sequence = gw_py_new(run, kind);
    for (size_t i = 0; i < count; i++) {
        gw_py_items_add(run, &sequence->list.items, GW_ALWAYS, values[i]);
    }
    return gw_py_value(sequence);
}

static void log_growth(gw_py_run *run, gw_py_object *list) {
    gw_py_items *log = &run->extended;
    if (run->loop && (log->count == 0 || log->items[log->count - 1].value.pointer != list)) {
        gw_py_items_add(run, log, GW_ALWAYS, gw_py_value(list));
    }
}

/* What the branches of an `if` append becomes the same items, which keeps the positions alike on all paths. */
void gw_py_append(gw_py_run *run, gw_py_object *list, gw_value value) {
    gw_py_items *items = &list->list.items;
    gw_guard paths = gw_py_paths_within(run, list->alive);
    if (GW_PY_PATH(run) == GW_NEVER) {
        return;
    }
    log_growth(run, list);
    uint32_t at = items->count;
    while (paths != GW_ALWAYS && at > 0 && items->items[at - 1].guard != GW_NEVER &&
           gw_and(GW_PY_GUARDS(run), items->items[at - 1].guard, paths) == GW_NEVER) {
        at--;
    }
    if (at == items->count) {
        gw_py_items_add(run, items, paths, value);
        return;
    }
    gw_alternative *shared = &items->items[at];
    shared->value = gw_choose(GW_PY_SPACE(run), paths, value, shared->value);
    shared->guard = gw_or(GW_PY_GUARDS(run), shared->guard, paths);
}

void gw_py_leave_open(gw_py_run *run, gw_py_object *list, gw_value filler) {
    list->list.filler = GW_NEW(&run->sim.space.arena, gw_value);
    *list->list.filler = filler;
}

/* Each element of unknown data is another unknown. */
gw_value gw_py_filler(gw_py_run *run, const gw_value *filler) {
    if (filler->kind != GW_VALUE_UNKNOWN || gw_sim_is_tensor(*filler) || gw_py_is_unseen(*filler)) {
        return *filler;
    }
    return gw_py_derive(run, gw_py_name.next, *filler, gw_int(++run->sim.space.serial));
}

static void append_element(gw_py_run *run, gw_value element, void *list) {
    gw_py_append(run, list, element);
}

static bool iterates_plainly(gw_py_run *run, gw_value value) {
    const gw_py_object *sequence = gw_py_as_sequence(value);
    return sequence && (!sequence->type ||
                        gw_py_as(gw_py_class_member(run, sequence->type, gw_py_name.iter), GW_PY_IS_NATIVE) != NULL);
}

static gw_value extend_by(gw_py_run *run, const gw_value *iterable, const void *context) {
    gw_py_object *list = (gw_py_object *)context;
    if (!iterates_plainly(run, *iterable)) {
        gw_py_iterate(run, *iterable, (gw_py_consumer){append_element, list});
        return GW_PY_NONE;
    }
    const gw_py_object *source = iterable->pointer;
    for (uint32_t i = 0, count = source->list.items.count; i < count; i++) {
        gw_alternative item = source->list.items.items[i];
        gw_guard others = gw_py_restrict(run, item.guard);
        gw_py_append(run, list, item.value);
        gw_py_rejoin(run, others);
    }
    run->sim.space.cost += source->list.items.count;
    list->list.filler = source->list.filler ? source->list.filler : list->list.filler;
    return GW_PY_NONE;
}

void gw_py_extend(gw_py_run *run, gw_py_object *list, gw_value iterable) {
    gw_py_each(run, iterable, extend_by, list);
}

const gw_py_object *gw_py_elements(gw_py_run *run, gw_value iterable) {
    iterable = gw_narrow(GW_PY_SPACE(run), iterable);
    if (iterates_plainly(run, iterable)) {
        return iterable.pointer;
    }
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    gw_py_extend(run, list, iterable);
    return list;
}
