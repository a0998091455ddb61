/* What the methods of lists, tuples, dicts and sets are made of. */
#include "analyzer/python/intrinsics/intrinsics.h"

enum { MOST_COLUMNS = 16 };

GW_PY_INTRINSIC(unknown_list) {
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    gw_py_leave_open(run, list, in[0]);
    return gw_py_value(list);
}

GW_PY_INTRINSIC(is_open) {
    const gw_py_object *object = in[0].pointer;
    return gw_py_bool(gw_py_as_sequence(in[0]) ? object->list.filler != NULL
                                               : gw_py_as_mapping(in[0]) && object->dict.is_open);
}

/* Whether a list has the same elements on all the current paths. */
GW_PY_INTRINSIC(is_fixed) {
    const gw_py_items *items = &gw_py_elements(run, in[0])->list.items;
    bool is_same = true;
    for (uint32_t i = 0; i < items->count; i++) {
        is_same &= gw_on_path(GW_PY_SPACE(run), items->items[i].guard) == GW_PY_PATH(run) &&
                   gw_narrow(GW_PY_SPACE(run), items->items[i].value).kind != GW_VALUE_CHOICE;
    }
    return gw_py_bool(is_same);
}

GW_PY_INTRINSIC(length) {
    return gw_py_length(run, in[0]);
}

GW_PY_INTRINSIC(plain_length) {
    return gw_py_plain_length(run, in[0]);
}

GW_PY_INTRINSIC(plain_item) {
    return gw_py_plain_item(run, in[0], in[1]);
}

/* Without a value, it deletes. */
GW_PY_INTRINSIC(set_plain_item) {
    gw_py_set_plain_item(run, in[0], in[1], in[2]);
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(holds) {
    if (gw_py_as_sequence(in[0])) { /* without its class, whose own `__iter__` does not count here */
        gw_py_object *plain = gw_py_new(run, GW_PY_IS_LIST);
        plain->list = ((const gw_py_object *)in[0].pointer)->list;
        return gw_py_flag(run, gw_py_holds(run, gw_py_value(plain), in[1]));
    }
    return gw_py_flag(run, gw_py_holds(run, in[0], in[1]));
}

static void append_element(gw_py_run *run, gw_value element, void *list) {
    gw_py_append(run, list, element);
}

GW_PY_INTRINSIC(plain_elements) {
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    gw_py_iterate_plainly(run, in[0], (gw_py_consumer){append_element, list});
    return gw_py_value(list);
}

GW_PY_INTRINSIC(append) {
    if (gw_py_as_sequence(in[0])) {
        gw_py_append(run, in[0].pointer, in[1]);
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(extend) {
    if (gw_py_as_sequence(in[0]) && !gw_py_is_absent(in[1])) {
        gw_py_extend(run, in[0].pointer, in[1]);
    }
    return GW_PY_NONE;
}

/* The elements that were seen, last first. */
GW_PY_INTRINSIC(reverse) {
    const gw_py_object *elements = gw_py_elements(run, in[0]);
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    for (uint32_t i = elements->list.items.count; i-- > 0;) {
        gw_py_items_add(run, &list->list.items, elements->list.items.items[i].guard,
                        elements->list.items.items[i].value);
    }
    list->list.filler = elements->list.filler;
    return gw_py_value(list);
}

static gw_value row_of_fillers(gw_py_run *run, const gw_py_object *const *columns, uint32_t count) {
    gw_py_object *row = gw_py_new(run, GW_PY_IS_TUPLE);
    for (uint32_t i = 0; i < count; i++) {
        gw_py_append(run, row, columns[i]->list.filler ? *columns[i]->list.filler : GW_PY_NONE);
    }
    return gw_py_value(row);
}

/* A column of unknown length is as long as the others. */
GW_PY_INTRINSIC(zip) {
    const gw_py_object *iterables = gw_py_elements(run, in[0]);
    const gw_py_object *columns[MOST_COLUMNS];
    uint32_t count = MIN(iterables->list.items.count, MOST_COLUMNS);
    uint32_t shortest = UINT32_MAX;
    uint32_t longest = 0;
    for (uint32_t i = 0; i < count; i++) {
        columns[i] = gw_py_elements(run, iterables->list.items.items[i].value);
        shortest = columns[i]->list.filler ? shortest : MIN(shortest, columns[i]->list.items.count);
        longest = MAX(longest, columns[i]->list.items.count);
    }
    gw_py_object *rows = gw_py_new(run, GW_PY_IS_LIST);
    for (uint32_t at = 0; at < (shortest == UINT32_MAX ? longest : shortest) && gw_py_may_go_on(run); at++) {
        gw_py_object *row = gw_py_new(run, GW_PY_IS_TUPLE);
        gw_guard ended = GW_NEVER;
        for (uint32_t i = 0; i < count; i++) {
            gw_value value = gw_py_nth(run, &columns[i]->list.items, at);
            value =
                columns[i]->list.filler ? gw_py_or_else(run, value, gw_py_filler(run, columns[i]->list.filler)) : value;
            ended = gw_or(GW_PY_GUARDS(run), ended, gw_py_where(run, value, GW_PY_ABSENT));
            gw_py_items_add(run, &row->list.items, iterables->list.items.items[i].guard, value);
        }
        row->list.filler =
            iterables->list.filler && count ? &row->list.items.items[row->list.items.count - 1].value : NULL;
        gw_py_items_add(run, &rows->list.items, gw_not(GW_PY_GUARDS(run), ended), gw_py_value(row));
        run->sim.space.cost += count + at / 8;
    }
    if (count && shortest == UINT32_MAX) {
        gw_py_leave_open(run, rows, row_of_fillers(run, columns, count));
    }
    return gw_py_value(rows);
}

static gw_value with_bounds(gw_py_run *run, gw_py_object_kind kind, const gw_value *bounds) {
    gw_py_object *object = gw_py_new(run, kind);
    for (int i = 0; i < 3; i++) {
        object->bounds[i] = bounds[i];
    }
    return gw_py_value(object);
}

GW_PY_INTRINSIC(make_range) {
    return with_bounds(run, GW_PY_IS_RANGE, in);
}

GW_PY_INTRINSIC(make_slice) {
    return with_bounds(run, GW_PY_IS_SLICE, in);
}

/* A dict that came with unknown keys may have this one too, but its default is the better guess. */
GW_PY_INTRINSIC(get) {
    gw_value usual = gw_py_is_absent(in[2]) ? GW_PY_NONE : in[2];
    const gw_py_object *mapping = gw_py_as_mapping(in[0]);
    gw_value found = mapping ? gw_py_mapping_get(run, mapping, in[1]) : GW_PY_ABSENT;
    if (mapping && in[1].kind == GW_VALUE_UNKNOWN && gw_py_is_absent(found) && mapping->dict.table->count) {
        return gw_py_missing_item(run, mapping, in[1]);
    }
    return gw_py_or_else(run, found, usual);
}

GW_PY_INTRINSIC(update) {
    if (gw_py_as_mapping(in[0])) {
        gw_py_mapping_update(run, in[0].pointer, in[1]);
    }
    return GW_PY_NONE;
}

static gw_value part_of(gw_py_run *run, gw_value owner, gw_py_mapping_part part) {
    const gw_py_object *mapping = gw_py_as_mapping(owner);
    return mapping ? gw_py_value(gw_py_mapping_list(run, mapping, part)) : gw_py_unknown(run);
}

GW_PY_INTRINSIC(keys) {
    return part_of(run, in[0], GW_PY_KEYS);
}

GW_PY_INTRINSIC(values) {
    return part_of(run, in[0], GW_PY_VALUES);
}

GW_PY_INTRINSIC(pairs) {
    return part_of(run, in[0], GW_PY_PAIRS);
}

const gw_py_native gw_py_container_intrinsics[] = {
    {"unknown_list", "element", unknown_list, 0, false},
    {"is_open", "container", is_open, 1, false},
    {"is_fixed", "sequence", is_fixed, 0, false},
    {"length", "value", length, 0, false},
    {"plain_length", "container", plain_length, 1, false},
    {"plain_item", "container key", plain_item, 3, false},
    {"set_plain_item", "container key value", set_plain_item, 1, false},
    {"holds", "container element", holds, 3, false},
    {"plain_elements", "container", plain_elements, 1, false},
    {"append", "sequence element", append, 1, false},
    {"extend", "sequence iterable", extend, 1, false},
    {"reverse", "iterable", reverse, 0, false},
    {"zip", "iterables", zip, 1, false},
    {"make_range", "start stop step", make_range, 0, false},
    {"make_slice", "start stop step", make_slice, 0, false},
    {"get", "mapping key default", get, 3, false},
    {"update", "mapping source", update, 1, false},
    {"keys", "mapping", keys, 1, false},
    {"values", "mapping", values, 1, false},
    {"pairs", "mapping", pairs, 1, false},
    {0},
};
