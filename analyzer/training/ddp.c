/* The DDP wrapper, which broadcasts and arms its reducer as in PyTorch 1.13. */
#include "analyzer/training/collective.h"
#include "analyzer/training/module.h"

static void add_collective(gw_machine *machine, const gw_sim_module *wrapper, const char *what, gw_guard paths) {
    gw_guards *guards = &machine->space.guards;
    bool is_shared = gw_rank_divergence(machine, wrapper->alive) == GW_NEVER;
    paths = gw_without(guards, paths, gw_without(guards, wrapper->ddp.lost, machine->guess));
    gw_sim_collective(machine, what, is_shared ? wrapper->serial : 0, paths);
}

gw_value gw_sim_wrap(gw_machine *machine, gw_value module, gw_guard broadcasts) {
    gw_sim_module *wrapper = gw_sim_module_new(machine, GW_MODULE_WRAPPER);
    wrapper->type = gw_reference(GW_VALUE_TEXT, "DistributedDataParallel");
    gw_value result = gw_reference(GW_VALUE_MODULE, wrapper);
    wrapper->ddp.broadcasts = broadcasts;
    wrapper->ddp.grad_sync = wrapper->ddp.broadcast_due = GW_ALWAYS;
    gw_sim_add_member(machine, wrapper, GW_MEMBER_CHILD, "module", module);
    for (gw_member_kind kind = GW_MEMBER_PARAMETER; kind <= GW_MEMBER_BUFFER; kind++) {
        GArray *parts = gw_sim_keep(machine, gw_sim_tensors_under(machine, module, kind));
        for (guint i = 0; i < parts->len; i++) {
            gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
            gw_sim_tensor *tensor = part->pointer;
            tensor->storage->wrapper = gw_choose(&machine->space, part->paths, result, tensor->storage->wrapper);
            gw_sim_write_storage(machine, tensor->storage, part->paths, GW_RULE_INPLACE_WRITE);
            part->paths = gw_and(&machine->space.guards, part->paths, tensor->requires_grad);
        }
        wrapper->ddp.parameters = kind == GW_MEMBER_PARAMETER ? parts : wrapper->ddp.parameters;
    }
    gw_sim_collective(machine, "DDP's first broadcast", 0, machine->space.path);
    return result;
}

gw_sim_module *gw_sim_wrapper_of(gw_machine *machine, const gw_sim_storage *storage, gw_guard paths) {
    gw_alternatives wrappers;
    wrappers.count = 0;
    gw_alternatives_add(&machine->space, &wrappers, paths, storage->wrapper);
    for (size_t i = 0; i < wrappers.count; i++) {
        if (wrappers.items[i].value.pointer) {
            return wrappers.items[i].value.pointer;
        }
    }
    return NULL;
}

static gw_guard broadcast_buffers(gw_machine *machine, const gw_sim_module *wrapper) {
    gw_guards *guards = &machine->space.guards;
    gw_guard due = gw_on_path(&machine->space, gw_and(guards, wrapper->ddp.broadcasts, wrapper->ddp.broadcast_due));
    if (due == GW_NEVER) {
        return GW_NEVER;
    }
    g_autoptr(GArray) buffers = gw_sim_tensors_under(machine, wrapper->members[0].value, GW_MEMBER_BUFFER);
    gw_guard sent = GW_NEVER;
    for (guint i = 0; i < buffers->len; i++) {
        const gw_sim_part *part = &g_array_index(buffers, gw_sim_part, i);
        gw_guard paths = gw_and(guards, due, part->paths);
        gw_sim_write_storage(machine, ((gw_sim_tensor *)part->pointer)->storage, paths, GW_RULE_BUFFER_BROADCAST);
        sent = gw_or(guards, sent, paths);
    }
    return sent;
}

gw_value gw_sim_wrapper_forward(gw_machine *machine, gw_sim_module *wrapper, const gw_value *inputs, size_t count) {
    gw_space *space = &machine->space;
    add_collective(machine, wrapper, "DDP's buffer broadcast", broadcast_buffers(machine, wrapper));
    gw_value output = gw_sim_forward(machine, wrapper->members[0].value, inputs, count);
    gw_guard synced = gw_and(&space->guards, machine->grad_enabled, wrapper->ddp.grad_sync);
    gw_set_flag(space, &wrapper->ddp.broadcast_due, synced);
    wrapper->ddp.armed = gw_or(&space->guards, wrapper->ddp.armed, gw_on_path(space, synced));
    return output;
}

void gw_sim_reduce(gw_machine *machine, gw_sim_module *wrapper) {
    gw_guards *guards = &machine->space.guards;
    gw_guard reduces = gw_and(guards, wrapper->ddp.reached, wrapper->ddp.armed);
    wrapper->ddp.reached = GW_NEVER;
    add_collective(machine, wrapper, "DDP's all-reduce of the gradients", reduces);
    if (reduces == GW_NEVER) {
        return;
    }
    wrapper->ddp.armed = gw_without(guards, wrapper->ddp.armed, reduces);
    machine->reducers += wrapper->ddp.reduced_by == NULL;
    wrapper->ddp.reduced_by = machine->trail;
    for (guint i = 0; i < wrapper->ddp.parameters->len; i++) {
        const gw_sim_part *part = &g_array_index(wrapper->ddp.parameters, gw_sim_part, i);
        gw_sim_tensor *parameter = part->pointer;
        parameter->unreduced = gw_without(guards, parameter->unreduced, gw_and(guards, reduces, part->paths));
    }
    machine->space.cost += wrapper->ddp.parameters->len;
}
