#include "analyzer/training/graph.h"

gw_sim_tensor *gw_sim_tensor_new(gw_machine *machine) {
    gw_sim_tensor *tensor = GW_NEW(&machine->space.arena, gw_sim_tensor);
    tensor->storage = GW_NEW(&machine->space.arena, gw_sim_storage);
    tensor->alive = machine->space.path;
    return tensor;
}

bool gw_sim_is_tensor(gw_value value) {
    return value.kind == GW_VALUE_TENSOR ||
           (value.kind == GW_VALUE_UNKNOWN && value.term->stand_ins[GW_STAND_IN_TENSOR]);
}

gw_sim_tensor *gw_sim_tensor_of(gw_machine *machine, gw_value value) {
    if (value.kind != GW_VALUE_UNKNOWN) {
        return value.kind == GW_VALUE_TENSOR ? value.pointer : NULL;
    }
    void **stand_in = &value.term->stand_ins[GW_STAND_IN_TENSOR];
    if (!*stand_in) {
        gw_sim_tensor *tensor = *stand_in = gw_sim_tensor_new(machine);
        tensor->alive = GW_ALWAYS;
        tensor->is_stand_in = true;
    }
    return *stand_in;
}

void gw_sim_tensors_of(gw_machine *machine, gw_value value, gw_alternatives *tensors) {
    gw_alternatives_of(&machine->space, value, tensors);
    size_t kept = 0;
    for (size_t i = 0; i < tensors->count; i++) {
        gw_sim_tensor *tensor = gw_sim_tensor_of(machine, tensors->items[i].value);
        if (tensor) {
            tensors->items[kept++] = (gw_alternative){tensors->items[i].guard, gw_reference(GW_VALUE_TENSOR, tensor)};
        }
    }
    tensors->count = kept;
}

gw_sim_node *gw_sim_node_new(gw_machine *machine, const char *what) {
    gw_sim_node *node = GW_NEW(&machine->space.arena, gw_sim_node);
    *node = (gw_sim_node){.serial = ++machine->space.serial,
                          .what = what,
                          .trail = machine->trail,
                          .forward = machine->forward,
                          .newest_forward = machine->forward ? machine->forward_serial : 0};
    machine->space.cost += 4;
    return node;
}

void gw_sim_add_edge(gw_machine *machine, gw_sim_node *node, gw_sim_node *input, gw_guard paths) {
    if (paths != GW_NEVER) {
        GW_APPEND(&machine->space.arena, node->edges, node->edge_count, (gw_sim_edge){paths, input});
        node->records = gw_or(&machine->space.guards, node->records, paths);
        node->serial = MAX(node->serial, input->serial + 1);
        machine->space.serial = MAX(machine->space.serial, node->serial);
    }
}

static gw_sim_node *new_junction(gw_machine *machine) {
    gw_sim_node *node = gw_sim_node_new(machine, NULL);
    node->additive = true;
    return node;
}

/* A view whose base was overwritten gets its history from the base again. */
static void refresh(gw_machine *machine, gw_sim_tensor *view) {
    if (view->base && view->rewrites != view->base->rewrites) {
        view->rewrites = view->base->rewrites;
        view->requires_grad = view->base->requires_grad;
        view->newest_forward = view->base->newest_forward;
        view->node = new_junction(machine);
        gw_sim_add_edge(machine, view->node, gw_sim_history(machine, view->base), view->requires_grad);
    }
}

gw_sim_node *gw_sim_history(gw_machine *machine, gw_sim_tensor *tensor) {
    refresh(machine, tensor);
    if (!tensor->node) {
        tensor->node = GW_NEW(&machine->space.arena, gw_sim_node);
        tensor->node->leaf = tensor;
    }
    return tensor->node;
}

gw_guard gw_sim_requires_grad(gw_machine *machine, gw_value value) {
    gw_guards *guards = &machine->space.guards;
    gw_alternatives tensors;
    gw_sim_tensors_of(machine, value, &tensors);
    gw_guard result = GW_NEVER;
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *tensor = tensors.items[i].value.pointer;
        refresh(machine, tensor);
        result = gw_or(guards, result, gw_and(guards, tensors.items[i].guard, tensor->requires_grad));
    }
    return result;
}

void gw_sim_set_requires_grad(gw_machine *machine, gw_sim_tensor *tensor, gw_guard paths, gw_guard on) {
    refresh(machine, tensor);
    if (tensor->requires_grad == GW_NEVER) {
        tensor->base = NULL;
        tensor->node = tensor->node && tensor->node->leaf ? tensor->node : NULL;
    }
    tensor->requires_grad = gw_guard_select(&machine->space.guards, paths, on, tensor->requires_grad);
}

void gw_sim_add_input(gw_machine *machine, gw_sim_node *node, gw_value input, gw_guard paths) {
    gw_guards *guards = &machine->space.guards;
    paths = gw_and(guards, paths, machine->grad_enabled);
    gw_alternatives tensors;
    gw_sim_tensors_of(machine, input, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *tensor = tensors.items[i].value.pointer;
        refresh(machine, tensor);
        node->newest_forward = MAX(node->newest_forward, tensor->newest_forward);
        gw_guard flows = gw_and(guards, gw_and(guards, tensors.items[i].guard, paths), tensor->requires_grad);
        if (flows != GW_NEVER) {
            gw_sim_add_edge(machine, node, gw_sim_history(machine, tensor), flows);
        }
    }
}

void gw_sim_add_save(gw_machine *machine, gw_sim_node *node, gw_value tensor, gw_guard paths, gw_guard read) {
    gw_guards *guards = &machine->space.guards;
    paths = gw_and(guards, paths, node->records);
    gw_alternatives tensors;
    gw_sim_tensors_of(machine, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_save save = {((gw_sim_tensor *)tensors.items[i].value.pointer)->storage,
                            gw_and(guards, tensors.items[i].guard, paths), read, machine->space.serial};
        if (save.paths != GW_NEVER) {
            GW_APPEND(&machine->space.arena, node->saves, node->save_count, save);
            node->holds = gw_or(guards, node->holds, save.paths);
        }
    }
}

gw_value gw_sim_output(gw_machine *machine, gw_sim_node *node) {
    gw_sim_tensor *tensor = gw_sim_tensor_new(machine);
    tensor->node = node->records == GW_NEVER ? NULL : node;
    tensor->requires_grad = node->records;
    tensor->newest_forward = node->newest_forward;
    return gw_reference(GW_VALUE_TENSOR, tensor);
}

void gw_sim_write_storage(gw_machine *machine, gw_sim_storage *storage, gw_guard paths, gw_rule rule) {
    if (paths != GW_NEVER) {
        gw_sim_write *write = GW_NEW(&machine->space.arena, gw_sim_write);
        *write = (gw_sim_write){paths, ++machine->space.serial, rule, machine->trail, storage->writes};
        storage->writes = write;
        machine->space.cost++;
    }
}

void gw_sim_write_tensor(gw_machine *machine, gw_value tensor, gw_rule rule) {
    gw_alternatives tensors;
    gw_sim_tensors_of(machine, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        const gw_sim_tensor *one = tensors.items[i].value.pointer;
        gw_sim_write_storage(machine, one->storage, tensors.items[i].guard, rule);
    }
}

/* Where `paths` do not cover the tensor, and for a view's base, the old history goes on beside the new. */
static void rewrite_history(gw_machine *machine, gw_sim_tensor *target, gw_sim_node *node, gw_guard paths) {
    gw_guards *guards = &machine->space.guards;
    gw_sim_tensor *whole = target->base ? target->base : target;
    gw_guard old_paths = gw_and(guards, whole->requires_grad, whole->alive);
    old_paths = target->base ? old_paths : gw_without(guards, old_paths, paths);
    if (old_paths != GW_NEVER) {
        gw_sim_node *junction = new_junction(machine);
        gw_sim_add_edge(machine, junction, gw_sim_history(machine, whole), old_paths);
        gw_sim_add_edge(machine, junction, node, paths);
        node = junction;
    }
    whole->node = node;
    whole->requires_grad = gw_or(guards, whole->requires_grad, paths);
    whole->rewrites++;
}

void gw_sim_overwrite(gw_machine *machine, gw_sim_node *node, gw_value target) {
    if (!machine->copies_on_write) {
        gw_sim_write_tensor(machine, target, GW_RULE_INPLACE_WRITE);
    }
    gw_alternatives tensors;
    gw_sim_tensors_of(machine, target, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *tensor = tensors.items[i].value.pointer;
        tensor->newest_forward = MAX(tensor->newest_forward, node->newest_forward);
        gw_guard recorded = gw_and(&machine->space.guards, tensors.items[i].guard, node->records);
        if (recorded != GW_NEVER) {
            rewrite_history(machine, tensor, node, recorded);
        }
    }
}

gw_value gw_sim_clone(gw_machine *machine, gw_value tensor) {
    gw_sim_node *node = new_junction(machine);
    gw_sim_add_input(machine, node, tensor, GW_ALWAYS);
    return gw_sim_output(machine, node);
}

static gw_value view_of(gw_machine *machine, gw_sim_tensor *source, gw_view_kind kind) {
    gw_sim_node *node = new_junction(machine);
    gw_sim_add_input(machine, node, gw_reference(GW_VALUE_TENSOR, source), kind.detach ? GW_NEVER : GW_ALWAYS);
    gw_value result = gw_sim_output(machine, node);
    if (kind.may_copy && source->strided) {
        return result;
    }
    gw_sim_tensor *view = result.pointer;
    view->storage = source->storage;
    view->strided = kind.strided || source->strided;
    if (!kind.detach && gw_on_path(&machine->space, machine->grad_enabled) != GW_NEVER) {
        view->base = source->base ? source->base : source;
        view->rewrites = view->base->rewrites;
    }
    return result;
}

typedef struct {
    gw_machine *machine;
    gw_view_kind kind;
} view_request;

static gw_value view_one(void *context, gw_value value) {
    const view_request *request = context;
    gw_sim_tensor *source = gw_sim_tensor_of(request->machine, value);
    return source ? view_of(request->machine, source, request->kind) : gw_int(0);
}

gw_value gw_sim_view(gw_machine *machine, gw_value tensor, gw_view_kind kind) {
    view_request request = {machine, kind};
    return gw_for_each(&machine->space, tensor, view_one, &request);
}

void gw_sim_guess_result(gw_machine *machine, gw_term *result, const gw_value *inputs, size_t count) {
    gw_sim_node *node = gw_sim_node_new(machine, machine->trail->callee);
    for (size_t i = 0; i < count; i++) {
        gw_sim_add_input(machine, node, inputs[i], machine->guess);
    }
    result->stand_ins[GW_STAND_IN_TENSOR] = gw_sim_output(machine, node).pointer;
}

gw_guard gw_sim_trusted(gw_machine *machine, const gw_sim_storage *storage, gw_guard paths) {
    gw_guards *guards = &machine->space.guards;
    return gw_without(guards, paths, gw_without(guards, storage->lost, machine->guess));
}
