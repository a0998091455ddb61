#include "analyzer/training/gradients.h"

gw_sim_tensor *gw_sim_tensor_new(gw_sim *sim) {
    gw_sim_tensor *tensor = GW_NEW(&sim->space.arena, gw_sim_tensor);
    tensor->storage = GW_NEW(&sim->space.arena, gw_sim_storage);
    tensor->alive = sim->space.path;
    tensor->serial = sim->space.serial;
    return tensor;
}

bool gw_sim_is_tensor(gw_value value) {
    return value.kind == GW_VALUE_TENSOR ||
           (value.kind == GW_VALUE_UNKNOWN && value.term->stand_ins[GW_STAND_IN_TENSOR]);
}

gw_sim_tensor *gw_sim_tensor_of(gw_sim *sim, gw_value value) {
    if (value.kind != GW_VALUE_UNKNOWN) {
        return value.kind == GW_VALUE_TENSOR ? value.pointer : NULL;
    }
    void **stand_in = &value.term->stand_ins[GW_STAND_IN_TENSOR];
    if (!*stand_in) {
        gw_sim_tensor *tensor = *stand_in = gw_sim_tensor_new(sim);
        tensor->alive = GW_ALWAYS;
        tensor->is_stand_in = true;
        tensor->storage->origin.by_rank = value.term->by_rank || value.term->holds_data ? GW_ALWAYS : GW_NEVER;
    }
    return *stand_in;
}

void gw_sim_tensors_of(gw_sim *sim, gw_value value, gw_alternatives *tensors) {
    gw_alternatives_of(&sim->space, value, tensors);
    size_t kept = 0;
    for (size_t i = 0; i < tensors->count; i++) {
        gw_sim_tensor *tensor = gw_sim_tensor_of(sim, tensors->items[i].value);
        if (tensor) {
            tensors->items[kept++] = (gw_alternative){tensors->items[i].guard, gw_reference(GW_VALUE_TENSOR, tensor)};
        }
    }
    tensors->count = kept;
}

gw_sim_node *gw_sim_node_new(gw_sim *sim, const char *what) {
    gw_sim_node *node = GW_NEW(&sim->space.arena, gw_sim_node);
    *node = (gw_sim_node){.serial = ++sim->space.serial,
                          .what = what,
                          .older = sim->newest_node,
                          .checkpoint = sim->checkpoint,
                          .trail = sim->trail,
                          .forward = sim->forward,
                          .newest_forward = sim->forward ? sim->forward_serial : 0};
    sim->newest_node = node;
    sim->space.cost += 4;
    return node;
}

void gw_sim_add_edge(gw_sim *sim, gw_sim_node *node, gw_sim_node *input, gw_guard paths) {
    if (paths != GW_NEVER) {
        GW_APPEND(&sim->space.arena, node->edges, node->edge_count, (gw_sim_edge){paths, input});
        node->records = gw_or(&sim->space.guards, node->records, paths);
        node->serial = MAX(node->serial, input->serial + 1);
        sim->space.serial = MAX(sim->space.serial, node->serial);
    }
}

static gw_sim_node *new_junction(gw_sim *sim) {
    gw_sim_node *node = gw_sim_node_new(sim, NULL);
    node->additive = true;
    return node;
}

/* A view whose base was overwritten gets its history from the base again. */
static void refresh(gw_sim *sim, gw_sim_tensor *view) {
    if (view->base && view->rewrites != view->base->rewrites) {
        view->rewrites = view->base->rewrites;
        view->requires_grad = view->base->requires_grad;
        view->newest_forward = view->base->newest_forward;
        view->node = new_junction(sim);
        gw_sim_add_edge(sim, view->node, gw_sim_history(sim, view->base), view->requires_grad);
    }
}

gw_sim_node *gw_sim_history(gw_sim *sim, gw_sim_tensor *tensor) {
    refresh(sim, tensor);
    if (!tensor->node) {
        tensor->node = GW_NEW(&sim->space.arena, gw_sim_node);
        tensor->node->leaf = tensor;
    }
    return tensor->node;
}

gw_guard gw_sim_requires_grad(gw_sim *sim, gw_value value) {
    gw_guards *guards = &sim->space.guards;
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, value, &tensors);
    gw_guard result = GW_NEVER;
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *tensor = tensors.items[i].value.pointer;
        refresh(sim, tensor);
        result = gw_or(guards, result, gw_and(guards, tensors.items[i].guard, tensor->requires_grad));
    }
    return result;
}

void gw_sim_set_requires_grad(gw_sim *sim, gw_sim_tensor *tensor, gw_guard paths, gw_guard on) {
    refresh(sim, tensor);
    if (tensor->requires_grad == GW_NEVER) {
        tensor->base = NULL;
        tensor->node = tensor->node && tensor->node->leaf ? tensor->node : NULL;
    }
    tensor->requires_grad = gw_guard_select(&sim->space.guards, paths, on, tensor->requires_grad);
}

void gw_sim_add_input(gw_sim *sim, gw_sim_node *node, gw_value input, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    paths = gw_and(guards, paths, sim->grad_enabled);
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, input, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *tensor = tensors.items[i].value.pointer;
        refresh(sim, tensor);
        node->newest_forward = MAX(node->newest_forward, tensor->newest_forward);
        gw_origin_add(sim, &node->origin, gw_origin_of(sim, tensor),
                      tensors.items[i].guard == sim->space.path ? GW_ALWAYS : tensors.items[i].guard);
        tensor->used_at = node->serial;
        gw_guard flows = gw_and(guards, gw_and(guards, tensors.items[i].guard, paths), tensor->requires_grad);
        if (flows != GW_NEVER) {
            gw_sim_add_edge(sim, node, gw_sim_history(sim, tensor), flows);
        }
    }
}

void gw_sim_add_save(gw_sim *sim, gw_sim_node *node, gw_value tensor, gw_guard paths, gw_guard read) {
    gw_guards *guards = &sim->space.guards;
    paths = gw_and(guards, paths, node->records);
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        const gw_sim_tensor *one = tensors.items[i].value.pointer;
        const gw_sim_module *holder = one->storage->holder;
        /* For a trial: SyncBatchNorm saves no statistics in train mode, where batch norm only checks their versions. */
        if (read == GW_NEVER && holder && holder->kind == GW_MODULE_LAYER && holder->synchronized != GW_NEVER &&
            one->requires_grad == GW_NEVER) {
            tensors.items[i].guard = gw_without(guards, tensors.items[i].guard, holder->synchronized);
        }
        gw_sim_save save = {one->storage, gw_and(guards, tensors.items[i].guard, paths), read, sim->space.serial,
                            one->counter};
        if (save.paths != GW_NEVER) {
            GW_APPEND(&sim->space.arena, node->saves, node->save_count, save);
            node->holds = gw_or(guards, node->holds, save.paths);
        }
    }
}

gw_value gw_sim_output(gw_sim *sim, gw_sim_node *node) {
    gw_sim_tensor *tensor = gw_sim_tensor_new(sim);
    tensor->node = node->records == GW_NEVER ? NULL : node;
    tensor->requires_grad = node->records;
    tensor->storage->origin = node->origin;
    tensor->newest_forward = node->newest_forward;
    return gw_reference(GW_VALUE_TENSOR, tensor);
}

static void add_write(gw_sim *sim, gw_sim_storage *storage, gw_sim_write write) {
    if (write.paths == GW_NEVER) {
        return;
    }
    write.syncs = write.rule == GW_RULE_BUFFER_BROADCAST;
    if (storage->number && !write.syncs) {
        *storage->number = gw_choose(&sim->space, write.paths, gw_none(), *storage->number);
    }
    write.serial = ++sim->space.serial;
    write.trail = sim->trail;
    write.older = storage->writes;
    gw_sim_write *kept = GW_NEW(&sim->space.arena, gw_sim_write);
    *kept = write;
    storage->writes = kept;
    sim->space.cost++;
}

void gw_sim_write_storage(gw_sim *sim, gw_sim_storage *storage, gw_guard paths, gw_rule rule, bool bumps) {
    add_write(sim, storage, (gw_sim_write){.paths = paths, .rule = rule, .bumps = bumps});
}

void gw_sim_write_tensor(gw_sim *sim, gw_value tensor, gw_rule rule, bool bumps) {
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        const gw_sim_tensor *one = tensors.items[i].value.pointer;
        add_write(
            sim, one->storage,
            (gw_sim_write){.paths = tensors.items[i].guard, .rule = rule, .bumps = bumps, .counter = one->counter});
    }
}

/* Where `paths` do not cover the tensor, and for a view's base, the old history goes on beside the new. */
static void rewrite_history(gw_sim *sim, gw_sim_tensor *target, gw_sim_node *node, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    gw_sim_tensor *whole = target->base ? target->base : target;
    gw_guard old_paths = gw_and(guards, whole->requires_grad, whole->alive);
    old_paths = target->base ? old_paths : gw_without(guards, old_paths, paths);
    if (old_paths != GW_NEVER) {
        gw_sim_node *junction = new_junction(sim);
        gw_sim_add_edge(sim, junction, gw_sim_history(sim, whole), old_paths);
        gw_sim_add_edge(sim, junction, node, paths);
        node = junction;
    }
    whole->node = node;
    whole->requires_grad = gw_or(guards, whole->requires_grad, paths);
    whole->rewrites++;
}

void gw_sim_overwrite(gw_sim *sim, gw_sim_node *node, gw_value target) {
    gw_sim_did(sim, GW_DID_OVERWRITE);
    if (!sim->copies_on_write) {
        gw_sim_write_tensor(sim, target, GW_RULE_INPLACE_WRITE, true);
    }
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, target, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *tensor = tensors.items[i].value.pointer;
        tensor->newest_forward = MAX(tensor->newest_forward, node->newest_forward);
        gw_origin_written(sim, tensor, node->origin, tensors.items[i].guard);
        gw_guard recorded = gw_and(&sim->space.guards, tensors.items[i].guard, node->records);
        if (recorded != GW_NEVER) {
            rewrite_history(sim, tensor, node, recorded);
        }
    }
}

gw_value gw_sim_clone(gw_sim *sim, gw_value tensor) {
    gw_sim_node *node = new_junction(sim);
    gw_sim_add_input(sim, node, tensor, GW_ALWAYS);
    return gw_sim_output(sim, node);
}

static gw_value view_of(gw_sim *sim, gw_sim_tensor *source, gw_view_kind kind) {
    gw_sim_node *node = new_junction(sim);
    gw_sim_add_input(sim, node, gw_reference(GW_VALUE_TENSOR, source), kind.detach ? GW_NEVER : GW_ALWAYS);
    gw_value result = gw_sim_output(sim, node);
    gw_sim_tensor *view = result.pointer;
    view->is_shard = gw_or(&sim->space.guards, source->is_shard, kind.is_shard);
    if (kind.may_copy && source->strided) {
        view->storage->may_be = source->storage;
        return result;
    }
    view->storage = source->storage;
    view->extent = MAX(kind.extent, source->extent);
    view->counter = kind.own_counter ? ++sim->space.serial : source->counter;
    view->strided = kind.strided || source->strided;
    if (!kind.detach && gw_on_path(&sim->space, sim->grad_enabled) != GW_NEVER) {
        view->base = source->base ? source->base : source;
        view->rewrites = view->base->rewrites;
    }
    return result;
}

typedef struct {
    gw_sim *sim;
    gw_view_kind kind;
} view_request;

static gw_value view_one(void *context, gw_value value) {
    const view_request *request = context;
    gw_sim_tensor *source = gw_sim_tensor_of(request->sim, value);
    return source ? view_of(request->sim, source, request->kind) : gw_int(0);
}

gw_value gw_sim_view(gw_sim *sim, gw_value tensor, gw_view_kind kind) {
    view_request request = {sim, kind};
    return gw_for_each(&sim->space, tensor, view_one, &request);
}

gw_guard gw_sim_trusted(gw_sim *sim, const gw_sim_storage *storage, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    return gw_without(guards, paths, gw_without(guards, storage->lost, sim->guess));
}
