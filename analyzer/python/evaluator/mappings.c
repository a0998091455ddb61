/* Dicts and sets. A key that is unknown may be any of the keys that are known. */
#include "analyzer/python/evaluator/evaluate.h"

enum { MOST_CANDIDATES = 8 };

gw_py_object *gw_py_new_mapping(gw_py_run *run, gw_py_object_kind kind) {
    gw_py_object *mapping = gw_py_new(run, kind);
    mapping->dict.table = GW_NEW(&run->sim.space.arena, gw_py_table);
    return mapping;
}

gw_value gw_py_attribute_view(gw_py_run *run, gw_py_object *object) {
    if (object->kind == GW_PY_IS_MODULE) {
        gw_py_read_all_globals(run, object);
    }
    gw_py_object *view = gw_py_new(run, GW_PY_IS_DICT);
    view->alive = object->alive;
    view->dict.table = &object->attributes;
    view->dict.is_open = object->kind == GW_PY_IS_MODULE && object->module.is_model;
    return gw_py_value(view);
}

/* Equal tuples become the first of them. */
static gw_value canonical_key(gw_py_run *run, gw_value key) {
    const gw_py_object *tuple = gw_py_as(key, GW_PY_IS_TUPLE);
    if (!tuple) {
        return key;
    }
    gw_value digest = gw_int(0);
    for (uint32_t i = 0; i < tuple->list.items.count; i++) {
        gw_value element = gw_narrow(GW_PY_SPACE(run), tuple->list.items.items[i].value);
        digest = gw_opaque_result(GW_PY_SPACE(run), GW_TERM_FUNCTION, digest, canonical_key(run, element));
    }
    gw_value *first = gw_py_slot(run, &run->tuple_keys, digest);
    *first = gw_py_is_absent(*first) ? key : *first;
    return *first;
}

static gw_value get_by_unknown(gw_py_run *run, const gw_py_object *mapping, gw_value key) {
    const gw_py_table *table = mapping->dict.table;
    if (mapping->dict.is_open || table->count > MOST_CANDIDATES) {
        return GW_PY_ABSENT;
    }
    gw_value value = GW_PY_ABSENT;
    for (uint32_t i = 0; i < table->count; i++) {
        gw_py_entry entry = table->entries[i];
        value = gw_choose(GW_PY_SPACE(run), gw_py_equal(run, key, entry.key), entry.value, value);
    }
    return value;
}

static gw_value get(gw_py_run *run, const gw_value *key, const void *context) {
    const gw_py_object *mapping = context;
    const gw_value *found = gw_py_find(mapping->dict.table, canonical_key(run, *key));
    if (found) {
        return gw_narrow(GW_PY_SPACE(run), *found);
    }
    return key->kind == GW_VALUE_UNKNOWN ? get_by_unknown(run, mapping, *key) : GW_PY_ABSENT;
}

gw_value gw_py_mapping_get(gw_py_run *run, const gw_py_object *mapping, gw_value key) {
    return gw_py_each(run, key, get, mapping);
}

static gw_value set(gw_py_run *run, const gw_value *values, const void *context) {
    gw_py_object *mapping = (gw_py_object *)context;
    if (values[0].kind == GW_VALUE_UNKNOWN && values[1].kind == GW_VALUE_UNKNOWN && !gw_is_by_rank(values[1])) {
        gw_py_forget_ranks(run, mapping->dict.table, mapping->alive);
    }
    gw_py_store(run, gw_py_slot(run, mapping->dict.table, canonical_key(run, values[0])), values[1], mapping->alive);
    mapping->dict.is_open |= values[0].kind == GW_VALUE_UNKNOWN && !gw_py_is_absent(values[1]);
    return GW_PY_NONE;
}

void gw_py_mapping_set(gw_py_run *run, gw_py_object *mapping, gw_value key, gw_value value) {
    gw_py_spread(run, (gw_value[]){key, value}, (gw_py_spreading){set, mapping, 2, 1, 0});
}

static gw_value update_from(gw_py_run *run, const gw_value *source, const void *context) {
    gw_py_object *mapping = (gw_py_object *)context;
    const gw_py_object *other = gw_py_as(*source, GW_PY_IS_DICT);
    other =
        other && gw_py_as(gw_py_class_member(run, other->type, gw_py_name.getitem), GW_PY_IS_FUNCTION) ? NULL : other;
    if (source->kind == GW_VALUE_UNKNOWN) {
        mapping->dict.is_open = true;
        gw_py_forget_ranks(run, mapping->dict.table, mapping->alive);
    } else if (!other && source->kind == GW_VALUE_OBJECT) {
        GW_PY_CALL(run, gw_py_helper(run, "update_from_pairs"), gw_py_value(mapping), *source);
    }
    for (uint32_t i = 0, count = other ? other->dict.table->count : 0; i < count; i++) {
        gw_py_entry entry = other->dict.table->entries[i];
        gw_guard absent = gw_py_where(run, entry.value, GW_PY_ABSENT);
        gw_guard others = gw_py_restrict(run, gw_not(GW_PY_GUARDS(run), absent));
        gw_py_mapping_set(run, mapping, entry.key, gw_narrow(GW_PY_SPACE(run), entry.value));
        gw_py_rejoin(run, others);
        run->sim.space.cost++;
    }
    mapping->dict.is_open |= other && other->dict.is_open;
    return GW_PY_NONE;
}

void gw_py_mapping_update(gw_py_run *run, gw_py_object *mapping, gw_value source) {
    gw_py_each(run, source, update_from, mapping);
}

gw_py_object *gw_py_mapping_list(gw_py_run *run, const gw_py_object *mapping, gw_py_mapping_part part) {
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    for (uint32_t i = 0; i < mapping->dict.table->count; i++) {
        gw_py_entry entry = mapping->dict.table->entries[i];
        gw_guard absent = gw_py_where(run, entry.value, GW_PY_ABSENT);
        gw_guard others = gw_py_restrict(run, gw_not(GW_PY_GUARDS(run), absent));
        if (GW_PY_PATH(run) != GW_NEVER) {
            gw_value value = gw_narrow(GW_PY_SPACE(run), entry.value);
            value = part == GW_PY_PAIRS ? GW_PY_TUPLE_OF(run, entry.key, value) : value;
            gw_py_items_add(run, &list->list.items, others == GW_NEVER ? GW_ALWAYS : GW_PY_PATH(run),
                            part == GW_PY_KEYS ? entry.key : value);
        }
        gw_py_rejoin(run, others);
    }
    run->sim.space.cost += mapping->dict.table->count;
    return list;
}
