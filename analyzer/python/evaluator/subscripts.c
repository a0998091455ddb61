/* `x[key]` and `len(x)`. */
#include "analyzer/python/evaluator/evaluate.h"

enum { MOST_CANDIDATES = 8 };

gw_value gw_py_plain_length(gw_py_run *run, gw_value owner) {
    const gw_py_object *sequence = gw_py_as_sequence(owner);
    const gw_py_object *mapping = gw_py_as_mapping(owner);
    if (owner.kind == GW_VALUE_TEXT) {
        return gw_int(g_utf8_strlen(owner.text, -1));
    }
    if (sequence && !sequence->list.filler) {
        return gw_py_count_items(run, &sequence->list.items);
    }
    if (mapping && !mapping->dict.is_open) {
        return gw_py_count_items(run, &gw_py_mapping_list(run, mapping, GW_PY_KEYS)->list.items);
    }
    return gw_py_as(owner, GW_PY_IS_RANGE) ? gw_py_range_length(run, owner.pointer)
                                           : gw_py_derive(run, gw_py_name.len, owner, GW_PY_NONE);
}

static gw_value own_method(gw_py_run *run, gw_value owner, const char *name) {
    bool has_class = owner.kind == GW_VALUE_OBJECT && ((const gw_py_object *)owner.pointer)->type;
    return has_class ? gw_py_special(run, owner, name) : GW_PY_ABSENT;
}

static gw_value length_of_one(gw_py_run *run, const gw_value *owner, const void *context) {
    (void)context;
    gw_value method = own_method(run, *owner, gw_py_name.len);
    return gw_py_is_absent(method) ? gw_py_plain_length(run, *owner) : gw_py_call_values(run, method, NULL, 0);
}

gw_value gw_py_length(gw_py_run *run, gw_value owner) {
    return gw_py_each(run, owner, length_of_one, NULL);
}

typedef struct {
    int64_t start, stop, step;
} extent;

/* `values` are a slice's bounds and the length. */
static bool find_extent(const gw_value *values, extent *found) {
    for (int i = 0; i < 4; i++) {
        if (values[i].kind != GW_VALUE_INT && (values[i].kind != GW_VALUE_NONE || i == 3)) {
            return false;
        }
    }
    int64_t length = values[3].number;
    int64_t step =
        values[2].kind == GW_VALUE_INT && values[2].number ? CLAMP(values[2].number, -INT32_MAX, INT32_MAX) : 1;
    int64_t ends[] = {step < 0 ? length - 1 : 0, step < 0 ? -1 : length};
    for (int i = 0; i < 2; i++) {
        int64_t given = values[i].number < 0 ? values[i].number + length : values[i].number;
        ends[i] = values[i].kind == GW_VALUE_INT ? CLAMP(given, step < 0 ? -1 : 0, length - (step < 0)) : ends[i];
    }
    *found = (extent){ends[0], ends[1], step};
    return true;
}

static bool is_within(const extent *e, int64_t position) {
    return e->step < 0 ? position > e->stop : position < e->stop;
}

static gw_value slice_text(gw_py_run *run, const gw_value *values, const void *text) {
    extent e;
    if (!find_extent(values, &e)) {
        return gw_py_unknown(run);
    }
    g_autoptr(GString) part = g_string_new(NULL);
    const char *letter = text;
    for (int64_t at = e.start; is_within(&e, at); at += e.step) {
        letter = g_utf8_offset_to_pointer(letter, at == e.start ? at : e.step);
        g_string_append_len(part, letter, g_utf8_next_char(letter) - letter);
    }
    run->sim.space.cost += (uint64_t)values[3].number / 16;
    return gw_py_new_text(part->str);
}

static gw_value slice_sequence(gw_py_run *run, const gw_value *values, const void *context) {
    const gw_py_object *sequence = context;
    const gw_py_items *items = &sequence->list.items;
    gw_py_object *part = gw_py_new(run, sequence->kind);
    extent e;
    bool is_known = find_extent(values, &e);
    if (!is_known || e.step == 1) {
        gw_py_add_between(run, &part->list.items, items, is_known ? e.start : 0, is_known ? e.stop : INT64_MAX);
    }
    for (int64_t at = is_known ? e.start : 0; is_known && e.step != 1 && is_within(&e, at); at += e.step) {
        gw_py_append(run, part, gw_py_nth(run, items, at));
    }
    part->list.filler = sequence->list.filler;
    if (!is_known && items->count && !part->list.filler) {
        gw_py_leave_open(run, part, items->items[items->count - 1].value);
    }
    return gw_py_value(part);
}

static gw_value slice_of(gw_py_run *run, gw_value owner, const gw_py_object *slice) {
    const gw_py_object *sequence = gw_py_as_sequence(owner);
    gw_value length = sequence ? gw_py_count_items(run, &sequence->list.items) : gw_py_plain_length(run, owner);
    gw_value values[] = {slice->bounds[0], slice->bounds[1], slice->bounds[2], length};
    return gw_py_spread(
        run, values,
        (gw_py_spreading){sequence ? slice_sequence : slice_text, owner.pointer, 4, 15, GW_PY_MANY_COMBINATIONS});
}

/* Where something is missing, the program would stop; or more likely the analysis has not seen it being added. */
static gw_value or_missing(gw_py_run *run, gw_value found, const char *error, gw_value instead) {
    gw_guard missing = gw_py_where(run, found, GW_PY_ABSENT);
    if (missing == GW_NEVER) {
        return found;
    }
    gw_guard others = gw_py_restrict(run, missing);
    if (error && !gw_py_raise_if_awaited(run, error) && others != GW_NEVER) {
        gw_sim_abandon(&run->sim, missing);
    }
    gw_py_rejoin(run, others);
    return gw_py_or_else(run, found, instead);
}

static gw_value element_at_unknown(gw_py_run *run, const gw_py_object *sequence, gw_value index) {
    const gw_py_items *items = &sequence->list.items;
    gw_value value = items->count ? gw_py_nth(run, items, 0) : GW_PY_ABSENT;
    bool is_data = value.kind != GW_VALUE_OBJECT && value.kind != GW_VALUE_TENSOR && value.kind != GW_VALUE_CHOICE;
    if (is_data && items->count > 1) {
        return gw_py_derive(run, gw_py_name.getitem, gw_py_value(sequence), index);
    }
    for (uint32_t i = 1; i < MIN(items->count, MOST_CANDIDATES); i++) {
        gw_guard here = gw_and(GW_PY_GUARDS(run), items->items[i].guard, gw_py_equal(run, index, gw_int(i)));
        value = gw_choose(GW_PY_SPACE(run), here, items->items[i].value, value);
    }
    return value;
}

static gw_value element_at(gw_py_run *run, const gw_py_object *sequence, gw_value index) {
    index =
        index.kind == GW_VALUE_TENSOR ? gw_py_derive(run, gw_py_name.getitem, index, GW_PY_NONE) : gw_py_number(index);
    gw_value found = index.kind == GW_VALUE_INT ? gw_py_nth(run, &sequence->list.items, index.number)
                                                : element_at_unknown(run, sequence, index);
    if (gw_py_where(run, found, GW_PY_ABSENT) == GW_NEVER) {
        return found;
    }
    const gw_value *filler = sequence->list.filler;
    bool is_data = !filler || (filler->kind == GW_VALUE_UNKNOWN && !gw_sim_is_tensor(*filler));
    gw_value instead =
        is_data ? gw_py_derive(run, gw_py_name.getitem, filler ? *filler : gw_py_value(sequence), index) : *filler;
    return or_missing(run, found, filler ? NULL : "IndexError", instead);
}

static gw_value value_at(gw_py_run *run, gw_value owner, gw_value key) {
    const gw_py_object *mapping = owner.pointer;
    gw_value found = gw_py_mapping_get(run, mapping, key);
    gw_guard missing = gw_py_where(run, found, GW_PY_ABSENT);
    if (missing == GW_NEVER) {
        return found;
    }
    gw_value hook = own_method(run, owner, gw_py_intern("__missing__"));
    if (!gw_py_is_absent(hook)) {
        gw_guard others = gw_py_restrict(run, missing);
        gw_value made = GW_PY_CALL(run, hook, key);
        gw_py_rejoin(run, others);
        return gw_py_or_else(run, found, made);
    }
    bool is_vague = mapping->dict.is_open || (key.kind == GW_VALUE_UNKNOWN && missing == GW_PY_PATH(run));
    return or_missing(run, found, is_vague ? NULL : "KeyError", gw_py_missing_item(run, mapping, key));
}

gw_value gw_py_plain_item(gw_py_run *run, gw_value owner, gw_value key) {
    const gw_py_object *slice = gw_py_as(key, GW_PY_IS_SLICE);
    if (gw_py_as(owner, GW_PY_IS_DICT)) {
        return value_at(run, owner, key);
    }
    if (gw_py_as(owner, GW_PY_IS_RANGE)) {
        owner = gw_py_value(gw_py_elements(run, owner));
    }
    if (slice && (gw_py_as_sequence(owner) || owner.kind == GW_VALUE_TEXT)) {
        return slice_of(run, owner, slice);
    }
    if (gw_py_as_sequence(owner)) {
        return element_at(run, owner.pointer, key);
    }
    if (owner.kind == GW_VALUE_TEXT && key.kind == GW_VALUE_INT) {
        gw_value stop = key.number == -1 ? GW_PY_NONE : gw_int(key.number + 1);
        return slice_text(run, (gw_value[]){key, stop, GW_PY_NONE, gw_py_plain_length(run, owner)}, owner.text);
    }
    if (owner.kind == GW_VALUE_TENSOR) {
        return gw_py_item(run, owner, key);
    }
    /* A subscripted class, as in `Generic[T]`, is that class. */
    return gw_py_as(owner, GW_PY_IS_CLASS) ? owner : gw_py_unknown_item(run, owner, key);
}

static gw_value selects_elements(gw_py_run *run, const gw_value *key, const void *context) {
    const gw_py_object *several = gw_py_as(*key, GW_PY_IS_TUPLE);
    bool selects = gw_sim_is_tensor(*key) || gw_py_as_either(*key, GW_PY_IS_LIST, GW_PY_IS_RANGE);
    /* An unknown index may be a mask, and so the result is not known to be a view. */
    selects |= key->kind == GW_VALUE_UNKNOWN;
    for (uint32_t i = 0; several && i < several->list.items.count; i++) {
        gw_value outcome = gw_py_each(run, several->list.items.items[i].value, selects_elements, context);
        selects |= gw_py_where(run, outcome, GW_PY_TRUE) != GW_NEVER;
    }
    return gw_py_bool(selects);
}

static gw_value index_tensor(gw_py_run *run, gw_value tensor, gw_value key, const gw_value *value) {
    bool selects = gw_py_where(run, gw_py_each(run, key, selects_elements, NULL), GW_PY_TRUE) != GW_NEVER;
    const char *name = selects ? gw_py_intern(value ? "index_put_" : "index")
                       : value ? gw_py_name.setitem
                               : gw_py_name.getitem;
    gw_value operands[] = {tensor, key, value ? *value : GW_PY_NONE};
    gw_value op = gw_py_find_tensor_op(run, name);
    return gw_py_call_values(run, gw_py_is_absent(op) ? gw_py_unseen(run, name) : op, operands, value ? 3 : 2);
}

/* What unseen code returns may be a dict or a tuple of tensors, as well as one tensor. */
static bool is_indexed_as_tensor(gw_value owner, gw_value key) {
    bool may_be_container = key.kind == GW_VALUE_TEXT || (gw_py_is_unseen(owner) && key.kind == GW_VALUE_INT);
    return owner.kind == GW_VALUE_TENSOR || (gw_sim_is_tensor(owner) && !may_be_container);
}

static gw_value item_of_one(gw_py_run *run, const gw_value *values, const void *context) {
    (void)context;
    return gw_py_plain_item(run, values[0], values[1]);
}

static gw_value item_of_owner(gw_py_run *run, const gw_value *values, const void *context) {
    if (is_indexed_as_tensor(values[0], values[1])) {
        return index_tensor(run, values[0], values[1], NULL);
    }
    gw_value method = own_method(run, values[0], gw_py_name.getitem);
    if (!gw_py_is_absent(method)) {
        return GW_PY_CALL(run, method, values[1]);
    }
    return gw_py_spread(run, values, (gw_py_spreading){item_of_one, context, 2, 2, 0});
}

gw_value gw_py_item(gw_py_run *run, gw_value owner, gw_value key) {
    owner = gw_py_without_none(run, owner);
    return gw_py_spread(run, (gw_value[]){owner, key}, (gw_py_spreading){item_of_owner, NULL, 2, 1, 0});
}

static void replace_slice(gw_py_run *run, gw_py_object *list, const gw_py_object *slice, gw_value value) {
    bool is_to_end = slice->bounds[1].kind == GW_VALUE_NONE && slice->bounds[0].number >= 0;
    gw_value length = is_to_end ? gw_int(list->list.items.count) : gw_py_count_items(run, &list->list.items);
    extent e;
    if (!find_extent((gw_value[]){slice->bounds[0], slice->bounds[1], slice->bounds[2], length}, &e) || e.step != 1) {
        gw_py_leave_open(run, list, gw_py_unknown(run));
        return;
    }
    gw_py_object *changed = gw_py_new(run, GW_PY_IS_LIST);
    gw_py_add_between(run, &changed->list.items, &list->list.items, 0, e.start);
    if (!gw_py_is_absent(value)) {
        gw_py_extend(run, changed, value);
    }
    gw_py_add_between(run, &changed->list.items, &list->list.items, MAX(e.start, e.stop), INT64_MAX);
    changed->list.filler = changed->list.filler || e.stop == length.number ? changed->list.filler : list->list.filler;
    gw_guard paths = gw_py_paths_within(run, list->alive);
    for (uint32_t i = 0; i < list->list.items.count; i++) {
        list->list.items.items[i].guard = gw_without(GW_PY_GUARDS(run), list->list.items.items[i].guard, paths);
    }
    list->list.items.count = paths == GW_ALWAYS ? 0 : list->list.items.count;
    list->list.filler = NULL;
    gw_py_extend(run, list, gw_py_value(changed));
}

static gw_value set_element(gw_py_run *run, const gw_value *values, const void *context) {
    gw_py_object *list = (gw_py_object *)context;
    if (gw_py_as(values[0], GW_PY_IS_SLICE)) {
        replace_slice(run, list, values[0].pointer, values[1]);
    } else if (values[0].kind == GW_VALUE_INT) {
        gw_guard beyond = gw_py_where(run, gw_py_nth(run, &list->list.items, values[0].number), GW_PY_ABSENT);
        gw_py_set_nth(run, list, values[0].number, values[1]);
        gw_guard others = gw_py_restrict(run, beyond); /* as in `gathered[rank] = own`, for the higher ranks */
        if (!gw_py_is_absent(values[1])) {
            gw_py_append(run, list, values[1]);
        }
        gw_py_rejoin(run, others);
    } else if (list->list.filler && !gw_py_is_absent(values[1])) {
        gw_py_append(run, list, values[1]);
    }
    return GW_PY_NONE;
}

void gw_py_set_plain_item(gw_py_run *run, gw_value owner, gw_value key, gw_value value) {
    if (gw_py_as_mapping(owner)) {
        gw_py_mapping_set(run, owner.pointer, key, value);
    } else if (gw_py_as(owner, GW_PY_IS_LIST)) {
        gw_py_spread(run, (gw_value[]){key, value}, (gw_py_spreading){set_element, owner.pointer, 2, 1, 0});
    } else if (owner.kind == GW_VALUE_UNKNOWN && key.kind == GW_VALUE_TEXT) {
        gw_py_store_attribute(run, owner, gw_py_intern_format("[%s]", key.text), value);
    }
}

static gw_value set_in_owner(gw_py_run *run, const gw_value *values, const void *context) {
    (void)context;
    bool deletes = gw_py_is_absent(values[2]);
    gw_value method = own_method(run, values[0], deletes ? gw_py_name.delitem : gw_py_name.setitem);
    if (is_indexed_as_tensor(values[0], values[1]) && !deletes) {
        index_tensor(run, values[0], values[1], &values[2]);
    } else if (gw_py_is_absent(method)) {
        gw_py_set_plain_item(run, values[0], values[1], values[2]);
    } else {
        gw_py_call_values(run, method, &values[1], deletes ? 1 : 2);
    }
    return GW_PY_NONE;
}

void gw_py_set_item(gw_py_run *run, gw_value owner, gw_value key, gw_value value) {
    gw_py_spread(run, (gw_value[]){owner, key, value}, (gw_py_spreading){set_in_owner, NULL, 3, 1, 0});
}
