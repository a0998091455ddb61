#include "analyzer/python/evaluator/run.h"

#include <string.h>

enum { SMALL_TABLE = 8 };

const gw_py_object gw_py_constants[4] = {
    {.kind = GW_PY_IS_CONSTANT}, {.kind = GW_PY_IS_CONSTANT}, {.kind = GW_PY_IS_CONSTANT}, {.kind = GW_PY_IS_CONSTANT}};

/* Each call makes a tuple and a dict, so these get no more room than they need. */
static size_t size_of(gw_py_object_kind kind) {
    bool is_small = kind == GW_PY_IS_INSTANCE || (kind >= GW_PY_IS_LIST && kind <= GW_PY_IS_SET);
    return is_small ? offsetof(gw_py_object, list) + sizeof((gw_py_object *)NULL)->list : sizeof(gw_py_object);
}

gw_py_object *gw_py_new(gw_py_run *run, gw_py_object_kind kind) {
    gw_py_object *object = gw_arena_allocate(&run->sim.space.arena, size_of(kind));
    object->kind = kind;
    object->serial = ++run->sim.space.serial;
    object->alive = GW_PY_PATH(run);
    return object;
}

static gw_py_object *type_of_object(gw_py_run *run, gw_value value) {
    const gw_py_object *object = value.pointer;
    if (object->type) {
        return object->type;
    }
    if (gw_py_number(value).kind == GW_VALUE_INT) {
        return run->types[GW_PY_TYPE_BOOL];
    }
    return run->types[object->kind] ? run->types[object->kind] : run->types[GW_PY_TYPE_OBJECT];
}

gw_py_object *gw_py_type_of(gw_py_run *run, gw_value value) {
    const gw_py_object *own = value.kind == GW_VALUE_TENSOR ? ((gw_sim_tensor *)value.pointer)->own : NULL;
    switch (value.kind) {
    case GW_VALUE_OBJECT:
        return type_of_object(run, value);
    case GW_VALUE_TENSOR:
        return own && own->type ? own->type : run->types[GW_PY_TYPE_TENSOR];
    case GW_VALUE_INT:
        return run->types[GW_PY_TYPE_INT];
    case GW_VALUE_REAL:
        return run->types[GW_PY_TYPE_FLOAT];
    case GW_VALUE_TEXT:
        return run->types[GW_PY_TYPE_STR];
    case GW_VALUE_NONE:
        return run->types[GW_PY_TYPE_NONE];
    default:
        return NULL;
    }
}

bool gw_py_inherits(const gw_py_object *class_, const gw_py_object *base) {
    for (uint32_t i = 0; class_ && i < class_->class_.order_count; i++) {
        if (class_->class_.order[i] == base) {
            return true;
        }
    }
    return false;
}

/* The slot of the index that has the key, or the free one where it belongs. */
static uint32_t *index_slot(const gw_py_table *table, gw_value key) {
    uint32_t mask = 2 * table->capacity - 1;
    uint64_t mixed = ((uintptr_t)key.pointer + (uint64_t)key.number) * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t at = (uint32_t)(mixed >> 32) & mask;
    while (table->index[at] && !gw_same_value(table->entries[table->index[at] - 1].key, key)) {
        at = (at + 1) & mask;
    }
    return &table->index[at];
}

gw_value *gw_py_find(const gw_py_table *table, gw_value key) {
    if (table->index) {
        uint32_t number = *index_slot(table, key);
        return number ? &table->entries[number - 1].value : NULL;
    }
    for (uint32_t i = 0; i < table->count; i++) {
        if (table->entries[i].key.pointer == key.pointer && gw_same_value(table->entries[i].key, key)) {
            return &table->entries[i].value;
        }
    }
    return NULL;
}

static void grow(gw_arena *arena, gw_py_table *table) {
    const gw_py_entry *old = table->entries;
    table->capacity = MAX(2, 2 * table->capacity);
    table->entries = gw_arena_allocate(arena, table->capacity * sizeof *table->entries);
    if (old) {
        memcpy(table->entries, old, table->count * sizeof *old);
    }
    if (table->capacity > SMALL_TABLE) {
        table->index = gw_arena_allocate(arena, 2 * (size_t)table->capacity * sizeof *table->index);
        for (uint32_t i = 0; i < table->count; i++) {
            *index_slot(table, table->entries[i].key) = i + 1;
        }
    }
}

gw_value *gw_py_slot(gw_py_run *run, gw_py_table *table, gw_value key) {
    gw_value *found = gw_py_find(table, key);
    if (found) {
        return found;
    }
    if (!table->entries || table->count == table->capacity) {
        grow(&run->sim.space.arena, table);
    }
    if (table->index) {
        *index_slot(table, key) = table->count + 1;
    }
    table->entries[table->count] = (gw_py_entry){key, GW_PY_ABSENT};
    return &table->entries[table->count++].value;
}

gw_guard gw_py_paths_within(gw_py_run *run, gw_guard alive) {
    gw_guard path = GW_PY_PATH(run);
    if (path == alive) {
        return GW_ALWAYS;
    }
    gw_guard left = gw_without(GW_PY_GUARDS(run), alive, run->sim.abandoned);
    return gw_without(GW_PY_GUARDS(run), left, path) == GW_NEVER ? GW_ALWAYS : path;
}

void gw_py_store(gw_py_run *run, gw_value *slot, gw_value value, gw_guard alive) {
    if (GW_PY_PATH(run) != GW_NEVER) {
        *slot = gw_py_paths_within(run, alive) == GW_ALWAYS ? value : gw_assign(GW_PY_SPACE(run), value, *slot, alive);
    }
}

void gw_py_bind(gw_py_run *run, gw_py_table *table, const char *name, gw_value value, gw_guard alive) {
    if (GW_PY_PATH(run) != GW_NEVER) {
        gw_value *slot = gw_py_slot(run, table, gw_py_text(name));
        gw_py_store(run, slot, value, gw_py_is_absent(*slot) ? GW_PY_PATH(run) : alive);
    }
}

gw_value gw_py_flag(gw_py_run *run, gw_guard guard) {
    gw_guard set = gw_on_path(GW_PY_SPACE(run), guard);
    return set == GW_PY_PATH(run) ? GW_PY_TRUE : gw_choose(GW_PY_SPACE(run), set, GW_PY_TRUE, GW_PY_FALSE);
}

gw_guard gw_py_where(gw_py_run *run, gw_value value, gw_value plain) {
    if (value.kind != GW_VALUE_CHOICE) {
        return gw_same_value(value, plain) ? GW_PY_PATH(run) : GW_NEVER;
    }
    gw_alternatives all;
    gw_alternatives_of(GW_PY_SPACE(run), value, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (gw_same_value(all.items[i].value, plain)) {
            return all.items[i].guard;
        }
    }
    return GW_NEVER;
}

gw_value gw_py_or_else(gw_py_run *run, gw_value value, gw_value fallback) {
    gw_guard absent = gw_py_where(run, value, GW_PY_ABSENT);
    if (absent == GW_NEVER || absent == GW_PY_PATH(run)) {
        return absent == GW_NEVER ? value : fallback;
    }
    return gw_simplify(GW_PY_SPACE(run), gw_choose(GW_PY_SPACE(run), absent, fallback, value));
}

typedef struct {
    gw_py_run *run;
    const gw_py_spreading *how;
    gw_value values[GW_PY_MAX_SPREAD];
    unsigned position;
} combination;

static gw_value spread_rest(combination *so_far);

static gw_value take_alternative(void *context, gw_value value) {
    combination next = *(combination *)context;
    next.values[next.position++] = value;
    return spread_rest(&next);
}

static gw_value spread_rest(combination *so_far) {
    for (; so_far->position < so_far->how->count; so_far->position++) {
        gw_value value = so_far->values[so_far->position];
        if (value.kind == GW_VALUE_CHOICE && so_far->how->mask >> so_far->position & 1) {
            return gw_for_each(GW_PY_SPACE(so_far->run), value, take_alternative, so_far);
        }
    }
    return so_far->how->visit(so_far->run, so_far->values, so_far->how->context);
}

static size_t count_alternatives(gw_py_run *run, gw_value value) {
    gw_alternatives all;
    gw_alternatives_of(GW_PY_SPACE(run), value, &all);
    return all.count;
}

gw_value gw_py_spread(gw_py_run *run, const gw_value *values, gw_py_spreading how) {
    if (GW_PY_PATH(run) == GW_NEVER) {
        return GW_PY_NONE;
    }
    size_t combinations = 0;
    for (unsigned i = 0; i < how.count; i++) {
        if (values[i].kind == GW_VALUE_CHOICE && how.mask >> i & 1) {
            combinations = MAX(combinations, 1) * (how.most ? count_alternatives(run, values[i]) : 1);
        }
    }
    if (combinations == 0) {
        return how.visit(run, values, how.context);
    }
    if (how.most && combinations > how.most) {
        return gw_unknown(GW_PY_SPACE(run));
    }
    combination first = {.run = run, .how = &how};
    memcpy(first.values, values, how.count * sizeof *values);
    return spread_rest(&first);
}

gw_value gw_py_spread_data(gw_py_run *run, const gw_value *values, gw_py_spreading how) {
    how.most = GW_PY_MANY_COMBINATIONS;
    gw_value result = gw_py_spread(run, values, how);
    if (result.kind != GW_VALUE_CHOICE) {
        return result;
    }
    gw_alternatives all;
    gw_alternatives_of(GW_PY_SPACE(run), result, &all);
    bool is_data = true;
    for (size_t i = 0; i < all.count; i++) {
        is_data &= gw_is_number(all.items[i].value) || all.items[i].value.kind == GW_VALUE_TEXT;
    }
    return is_data && all.count > GW_PY_FEW_COMBINATIONS ? gw_unknown(GW_PY_SPACE(run)) : result;
}

gw_value gw_py_each(gw_py_run *run, gw_value value, gw_py_spread_fn *visit, const void *context) {
    return gw_py_spread(run, &value, (gw_py_spreading){visit, context, 1, 1, 0});
}
