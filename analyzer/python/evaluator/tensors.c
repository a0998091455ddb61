/* Python's values as the training model's tensors. */
#include "analyzer/python/evaluator/evaluate.h"

enum { DEEPEST_CONTAINER = 4 };

gw_guard gw_py_tensor_paths(gw_py_run *run, gw_value value) {
    if (value.kind != GW_VALUE_CHOICE) {
        return gw_sim_is_tensor(value) ? GW_PY_PATH(run) : GW_NEVER;
    }
    gw_alternatives all;
    gw_alternatives_of(GW_PY_SPACE(run), value, &all);
    gw_guard paths = GW_NEVER;
    for (size_t i = 0; i < all.count; i++) {
        paths = gw_sim_is_tensor(all.items[i].value) ? gw_or(GW_PY_GUARDS(run), paths, all.items[i].guard) : paths;
    }
    return paths;
}

static gw_value as_tensor(gw_py_run *run, const gw_value *value, const void *is_expected) {
    if (value->kind != GW_VALUE_UNKNOWN || !(*(const bool *)is_expected || gw_sim_is_tensor(*value))) {
        return value->kind == GW_VALUE_TENSOR ? *value : GW_PY_NONE;
    }
    /* `x + 1` shares its term with `x`, but not its memory. */
    gw_value unknown = value->number ? gw_py_derive(run, gw_py_name.new_, *value, GW_PY_NONE) : *value;
    return gw_reference(GW_VALUE_TENSOR, gw_sim_tensor_of(&run->sim, unknown));
}

gw_value gw_py_tensors(gw_py_run *run, gw_value value, bool is_expected) {
    return gw_py_each(run, value, as_tensor, &is_expected);
}

typedef struct {
    gw_py_items *found;
    bool is_expected;
    int depth;
} gathering;

static void gather(gw_py_run *run, gathering g, gw_guard paths, gw_value value) {
    if (paths == GW_NEVER) {
        return;
    }
    if (value.kind == GW_VALUE_CHOICE) {
        gw_alternatives all;
        all.count = 0;
        gw_alternatives_add(GW_PY_SPACE(run), &all, paths, value);
        for (size_t i = 0; i < all.count; i++) {
            gather(run, g, all.items[i].guard, all.items[i].value);
        }
        return;
    }
    gw_value tensor = as_tensor(run, &value, &g.is_expected);
    gw_py_items_add(run, g.found, tensor.kind == GW_VALUE_TENSOR ? paths : GW_NEVER, tensor);
    const gw_py_object *sequence = g.depth++ < DEEPEST_CONTAINER ? gw_py_as_sequence(value) : NULL;
    const gw_py_object *dict = g.depth <= DEEPEST_CONTAINER ? gw_py_as(value, GW_PY_IS_DICT) : NULL;
    for (uint32_t i = 0; sequence && i < sequence->list.items.count; i++) {
        gw_alternative item = sequence->list.items.items[i];
        gather(run, g, gw_and(GW_PY_GUARDS(run), paths, item.guard), item.value);
    }
    if (sequence && sequence->list.filler && sequence->list.items.count == 0) {
        gather(run, g, paths, *sequence->list.filler);
    }
    for (uint32_t i = 0; dict && i < dict->dict.table->count; i++) {
        gather(run, g, paths, dict->dict.table->entries[i].value);
    }
    run->sim.space.cost += (sequence ? sequence->list.items.count : dict ? dict->dict.table->count : 0) / 2;
}

void gw_py_gather_tensors(gw_py_run *run, gw_py_items *found, gw_value value, bool is_expected) {
    gather(run, (gathering){found, is_expected, 0}, GW_PY_PATH(run), value);
}

gw_value gw_py_new_tensor(gw_py_run *run) {
    return gw_reference(GW_VALUE_TENSOR, gw_sim_tensor_new(&run->sim));
}

void gw_py_save(gw_py_run *run, gw_sim_node *node, gw_value tensor, gw_guard paths, bool is_read) {
    gw_guards *guards = GW_PY_GUARDS(run);
    gw_sim_add_save(&run->sim, node, tensor, gw_and(guards, paths, run->checks_saves), is_read ? GW_ALWAYS : GW_NEVER);
    node->holds = gw_or(guards, node->holds, gw_and(guards, node->records, paths));
}

gw_py_object *gw_py_tensor_object(gw_py_run *run, gw_sim_tensor *tensor) {
    if (!tensor->own) {
        gw_py_object *object = tensor->own = gw_py_new(run, GW_PY_IS_INSTANCE);
        object->alive = tensor->alive;
    }
    return tensor->own;
}

gw_value gw_py_tensor_member(gw_py_run *run, const char *name) {
    if (!run->types[GW_PY_TYPE_TENSOR]) {
        gw_py_attribute(run, gw_py_import_model(run, gw_py_intern("torch")), gw_py_intern("Tensor"));
    }
    gw_value member = gw_py_class_member(run, run->types[GW_PY_TYPE_TENSOR], name);
    return gw_py_is_absent(member) ? gw_py_find_tensor_op(run, name) : member;
}
