/* `copy.copy` and `copy.deepcopy`. A copied layer or tensor is a new one to the training model. */
#include "analyzer/python/intrinsics/intrinsics.h"

typedef struct {
    GHashTable *copies; /* NULL for a shallow copy */
} copying;

static gw_value copy_value(gw_py_run *run, gw_value value, const copying *c);

static gw_value copy_part(gw_py_run *run, gw_value value, const copying *c) {
    return c->copies ? copy_value(run, value, c) : value;
}

static void copy_table(gw_py_run *run, gw_py_table *target, const gw_py_table *source, const copying *c) {
    for (uint32_t i = 0; i < source->count; i++) {
        gw_py_entry entry = source->entries[i];
        gw_value value = copy_part(run, entry.value, c);
        *gw_py_slot(run, target, entry.key) = value;
    }
}

static gw_value remember(const copying *c, gw_value original, gw_value copy) {
    if (c->copies) {
        g_hash_table_insert(c->copies, original.pointer, copy.pointer);
    }
    return copy;
}

static gw_value copy_tensor(gw_py_run *run, gw_value value, const copying *c) {
    const gw_sim_tensor *original = value.pointer;
    gw_value copy = remember(c, value, gw_py_new_tensor(run));
    gw_sim_set_requires_grad(&run->sim, copy.pointer, GW_ALWAYS, original->requires_grad);
    if (original->own) {
        gw_py_object *object = gw_py_tensor_object(run, copy.pointer);
        object->type = ((const gw_py_object *)original->own)->type;
        copy_table(run, &object->attributes, &((const gw_py_object *)original->own)->attributes, c);
    }
    return copy;
}

static void copy_members(gw_py_run *run, gw_py_object *copy, const gw_sim_module *original) {
    copy->layer->kind = original->kind == GW_MODULE_LAYER ? original->kind : copy->layer->kind;
    for (uint32_t i = 0; i < original->member_count; i++) {
        gw_sim_member member = original->members[i];
        const gw_value *value = member.name ? gw_py_find(&copy->attributes, gw_py_new_text(member.name)) : NULL;
        if (value && member.kind == GW_MEMBER_BUFFER) {
            gw_sim_add_member(&run->sim, copy->layer, member.kind, member.name, GW_PY_NONE);
        }
        if (value) {
            gw_py_update_member(run, copy, gw_py_intern(member.name), *value);
        }
    }
}

static gw_value copy_object(gw_py_run *run, gw_value value, const copying *c) {
    const gw_py_object *original = value.pointer;
    gw_py_object *copy = gw_py_allocate(run, gw_py_type_of(run, value)).pointer;
    remember(c, value, gw_py_value(copy));
    if (gw_py_as_mapping(value)) {
        copy->dict.is_open = original->dict.is_open;
        copy->dict.table = original->dict.table == &original->attributes ? &copy->attributes : copy->dict.table;
        copy_table(run, copy->dict.table, original->dict.table, c);
    }
    for (uint32_t i = 0; gw_py_as_sequence(value) && i < original->list.items.count; i++) {
        gw_alternative item = original->list.items.items[i];
        gw_py_items_add(run, &copy->list.items, item.guard, copy_part(run, item.value, c));
    }
    if (gw_py_as_sequence(value) && original->list.filler) {
        gw_py_leave_open(run, copy, copy_part(run, *original->list.filler, c));
    }
    copy_table(run, &copy->attributes, &original->attributes, c);
    if (original->kind == GW_PY_IS_INSTANCE && original->layer) {
        copy_members(run, copy, original->layer);
    }
    return gw_py_value(copy);
}

static gw_value copy_one(gw_py_run *run, const gw_value *value, const void *context) {
    const copying *c = context;
    gw_value known = *value;
    known.pointer =
        c->copies && value->kind >= GW_VALUE_UNKNOWN ? g_hash_table_lookup(c->copies, value->pointer) : NULL;
    const gw_py_object *method = gw_py_as(*value, GW_PY_IS_METHOD);
    if (known.pointer) {
        return known;
    }
    if (value->kind == GW_VALUE_TENSOR) {
        return c->copies ? copy_tensor(run, *value, c) : *value;
    }
    if (gw_py_is_unseen(*value) && gw_py_stand_in(*value)->stand_in.is_result) {
        gw_value other = gw_py_derive(run, gw_py_name.new_, *value, gw_int(++run->sim.space.serial));
        gw_py_stand_in(other)->stand_in.is_result = true;
        return remember(c, *value, other);
    }
    if (method && c->copies) {
        gw_py_object *bound = gw_py_new(run, GW_PY_IS_METHOD);
        bound->method.function = method->method.function;
        bound->method.self = copy_value(run, method->method.self, c);
        return gw_py_value(bound);
    }
    bool is_copied = gw_py_as(*value, GW_PY_IS_INSTANCE) || gw_py_as_sequence(*value) || gw_py_as_mapping(*value);
    return is_copied ? copy_object(run, *value, c) : *value;
}

static gw_value copy_value(gw_py_run *run, gw_value value, const copying *c) {
    if (!gw_py_may_go_on(run)) {
        return value;
    }
    run->sim.depth++;
    run->sim.space.cost++;
    gw_value copy = gw_py_each(run, value, copy_one, c);
    run->sim.depth--;
    return copy;
}

GW_PY_INTRINSIC(copy) {
    g_autoptr(GHashTable) copies = gw_py_truth(run, in[1]) == GW_NEVER ? NULL : g_hash_table_new(NULL, NULL);
    return copy_value(run, in[0], &(copying){copies});
}

const gw_py_native gw_py_copy_intrinsics[] = {{"copy", "value deep", copy, 0, false}, {0}};
