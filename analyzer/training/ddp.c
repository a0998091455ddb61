/* The DDP wrapper, which broadcasts and arms its reducer as PyTorch does. */
#include "analyzer/training/collective.h"
#include "analyzer/training/module.h"

/* On some version in use. */
static bool broadcast_bumps(const gw_sim *sim) {
    return sim->setup.torch.oldest < GW_TORCH_SILENT_BROADCAST;
}

static void add_collective(gw_sim *sim, const gw_sim_module *wrapper, const char *what, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    bool is_shared = gw_rank_divergence(sim, wrapper->alive) == GW_NEVER;
    paths = gw_without(guards, paths, gw_without(guards, wrapper->ddp.lost, sim->guess));
    gw_sim_collective(sim, what, is_shared ? wrapper->serial : 0, paths);
}

static void broadcast_first(gw_sim *sim, gw_value wrapper, const GArray *parts) {
    for (guint i = 0; i < parts->len; i++) {
        const gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
        gw_sim_storage *storage = ((gw_sim_tensor *)part->pointer)->storage;
        storage->wrapper = gw_choose(&sim->space, part->paths, wrapper, storage->wrapper);
        gw_sim_write_storage(sim, storage, part->paths, GW_RULE_INPLACE_WRITE, broadcast_bumps(sim));
        storage->synced = gw_or(&sim->space.guards, storage->synced, part->paths);
    }
}

gw_value gw_sim_wrap_parts(gw_sim *sim, gw_value module, const GArray *parameters, const GArray *buffers,
                           gw_guard broadcasts) {
    gw_sim_module *wrapper = gw_sim_module_new(sim, GW_MODULE_WRAPPER);
    wrapper->type = gw_reference(GW_VALUE_TEXT, "DistributedDataParallel");
    gw_value result = gw_reference(GW_VALUE_MODULE, wrapper);
    gw_sim_did(sim, GW_DID_WRAP);
    wrapper->ddp.broadcasts = broadcasts;
    wrapper->ddp.grad_sync = wrapper->ddp.broadcast_due = GW_ALWAYS;
    gw_sim_add_member(sim, wrapper, GW_MEMBER_CHILD, "module", module);
    broadcast_first(sim, result, parameters);
    broadcast_first(sim, result, buffers);
    wrapper->ddp.parameters = gw_sim_keep(sim, g_array_copy((GArray *)parameters));
    for (guint i = 0; i < parameters->len; i++) {
        gw_sim_part *part = &g_array_index(wrapper->ddp.parameters, gw_sim_part, i);
        part->paths = gw_and(&sim->space.guards, part->paths, ((gw_sim_tensor *)part->pointer)->requires_grad);
    }
    gw_sim_collective(sim, "DDP's first broadcast", 0, sim->space.path);
    return result;
}

gw_value gw_sim_wrap(gw_sim *sim, gw_value module, gw_guard broadcasts) {
    g_autoptr(GArray) parameters = gw_sim_tensors_under(sim, module, GW_MEMBER_PARAMETER);
    g_autoptr(GArray) buffers = gw_sim_tensors_under(sim, module, GW_MEMBER_BUFFER);
    return gw_sim_wrap_parts(sim, module, parameters, buffers, broadcasts);
}

gw_sim_module *gw_sim_wrapper_of(gw_sim *sim, const gw_sim_storage *storage, gw_guard paths) {
    gw_alternatives wrappers;
    wrappers.count = 0;
    gw_alternatives_add(&sim->space, &wrappers, paths, storage->wrapper);
    for (size_t i = 0; i < wrappers.count; i++) {
        if (wrappers.items[i].value.pointer) {
            return wrappers.items[i].value.pointer;
        }
    }
    return NULL;
}

static gw_guard broadcast_buffers(gw_sim *sim, const gw_sim_module *wrapper) {
    gw_guards *guards = &sim->space.guards;
    gw_guard due = gw_on_path(&sim->space, gw_and(guards, wrapper->ddp.broadcasts, wrapper->ddp.broadcast_due));
    if (due == GW_NEVER) {
        return GW_NEVER;
    }
    g_autoptr(GArray) buffers = gw_sim_tensors_under(sim, wrapper->members[0].value, GW_MEMBER_BUFFER);
    gw_guard sent = GW_NEVER;
    for (guint i = 0; i < buffers->len; i++) {
        const gw_sim_part *part = &g_array_index(buffers, gw_sim_part, i);
        gw_guard paths = gw_and(guards, due, part->paths);
        gw_sim_storage *storage = ((gw_sim_tensor *)part->pointer)->storage;
        if (storage->wrapper.kind == GW_VALUE_INT) { /* the buffer was replaced since the wrapping */
            storage->wrapper = gw_reference(GW_VALUE_MODULE, wrapper);
        }
        gw_sim_write_storage(sim, storage, paths, GW_RULE_BUFFER_BROADCAST, broadcast_bumps(sim));
        sent = gw_or(guards, sent, paths);
    }
    return sent;
}

void gw_sim_before_forward(gw_sim *sim, gw_sim_module *wrapper) {
    add_collective(sim, wrapper, "DDP's buffer broadcast", broadcast_buffers(sim, wrapper));
}

void gw_sim_after_forward(gw_sim *sim, gw_sim_module *wrapper) {
    gw_space *space = &sim->space;
    gw_guard synced = gw_and(&space->guards, sim->grad_enabled, wrapper->ddp.grad_sync);
    gw_set_flag(space, &wrapper->ddp.broadcast_due, synced);
    wrapper->ddp.armed = gw_or(&space->guards, wrapper->ddp.armed, gw_on_path(space, synced));
}

void gw_sim_reduce(gw_sim *sim, gw_sim_module *wrapper) {
    gw_guards *guards = &sim->space.guards;
    gw_guard reduces = gw_and(guards, wrapper->ddp.reached, wrapper->ddp.armed);
    wrapper->ddp.reached = GW_NEVER;
    add_collective(sim, wrapper, "DDP's all-reduce of the gradients", reduces);
    if (reduces == GW_NEVER) {
        return;
    }
    wrapper->ddp.armed = gw_without(guards, wrapper->ddp.armed, reduces);
    sim->reducers += wrapper->ddp.reduced_by == NULL;
    wrapper->ddp.reduced_by = sim->trail;
    for (guint i = 0; i < wrapper->ddp.parameters->len; i++) {
        const gw_sim_part *part = &g_array_index(wrapper->ddp.parameters, gw_sim_part, i);
        gw_sim_tensor *parameter = part->pointer;
        parameter->unreduced = gw_without(guards, parameter->unreduced, gw_and(guards, reduces, part->paths));
    }
    sim->space.cost += wrapper->ddp.parameters->len;
}

gw_sim_module *gw_sim_as_wrapper(gw_sim *sim, gw_sim_module *module) {
    sim->misuses += module->kind != GW_MODULE_WRAPPER && module->kind != GW_MODULE_OPAQUE;
    return module->kind == GW_MODULE_WRAPPER ? module : NULL;
}

void gw_sim_set_grad_sync(gw_sim *sim, gw_value wrapper, gw_guard on) {
    gw_alternatives modules;
    gw_alternatives_of(&sim->space, wrapper, &modules);
    for (size_t i = 0; i < modules.count; i++) {
        gw_sim_module *module = gw_sim_module_of(sim, modules.items[i].value);
        if (module && gw_sim_as_wrapper(sim, module)) {
            module->ddp.grad_sync =
                gw_guard_select(&sim->space.guards, modules.items[i].guard, on, module->ddp.grad_sync);
        }
    }
}
