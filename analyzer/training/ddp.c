/* The DDP wrapper, as PyTorch has it. A forward with grad mode and gradient sync on does two things: it arms the
 * reducer, and it makes a broadcast of the buffers due before the next forward. So in
 *
 *     a = model(x); b = model(y); backward(a + b)
 *
 * the second forward overwrites the buffers that the first one saved. An armed reducer averages the gradients once
 * every parameter has had one, which may take several backwards. Until then it is unfinished, and the next forward
 * fails. */
#include "analyzer/training/collective.h"
#include "analyzer/training/gradients.h"

enum { NAMES_IN_A_MESSAGE = 4 };

/* On some version in use. */
static bool broadcast_bumps(const gw_sim *sim) {
    return sim->setup.torch.oldest < GW_TORCH_SILENT_BROADCAST;
}

static void add_collective(gw_sim *sim, const gw_sim_module *wrapper, const char *what, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    bool is_shared = gw_rank_divergence(sim, wrapper->alive) == GW_NEVER;
    paths = wrapper->ddp.is_joined ? GW_NEVER
                                   : gw_without(guards, paths, gw_without(guards, wrapper->ddp.lost, sim->guess));
    gw_sim_collective(sim, what, is_shared ? wrapper->serial : 0, paths);
}

static void broadcast_first(gw_sim *sim, gw_value wrapper, const GArray *parts) {
    for (guint i = 0; i < parts->len; i++) {
        const gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
        gw_sim_storage *storage = ((gw_sim_tensor *)part->pointer)->storage;
        storage->wrapper = gw_choose(&sim->space, part->paths, wrapper, storage->wrapper);
        gw_sim_write_storage(sim, storage, part->paths, GW_RULE_INPLACE_WRITE, broadcast_bumps(sim));
        storage->origin = (gw_sim_origin){0};
        gw_write_synced(sim, storage);
    }
}

gw_value gw_sim_wrap_parts(gw_sim *sim, gw_value module, const GArray *parameters, const GArray *buffers,
                           gw_guard broadcasts) {
    gw_sim_module *wrapper = gw_sim_module_new(sim, GW_MODULE_WRAPPER);
    wrapper->type = gw_reference(GW_VALUE_TEXT, "DistributedDataParallel");
    gw_value result = gw_reference(GW_VALUE_MODULE, wrapper);
    gw_sim_did(sim, GW_DID_WRAP);
    g_ptr_array_add(sim->wrappers, wrapper);
    wrapper->ddp.broadcasts = broadcasts;
    wrapper->ddp.grad_sync = wrapper->ddp.broadcast_due = GW_ALWAYS;
    gw_sim_add_member(sim, wrapper, GW_MEMBER_CHILD, "module", module);
    broadcast_first(sim, result, parameters);
    broadcast_first(sim, result, buffers);
    wrapper->ddp.parameters = gw_sim_keep(sim, g_array_copy((GArray *)parameters));
    for (guint i = 0; i < parameters->len; i++) {
        gw_sim_part *part = &g_array_index(wrapper->ddp.parameters, gw_sim_part, i);
        gw_sim_tensor *parameter = part->pointer;
        part->paths = gw_and(&sim->space.guards, part->paths, parameter->requires_grad);
        parameter->is_reduced = gw_or(&sim->space.guards, parameter->is_reduced, part->paths);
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

static void start_over(gw_sim *sim, gw_sim_module *wrapper, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    for (guint i = 0; i < wrapper->ddp.parameters->len; i++) {
        gw_sim_tensor *parameter = g_array_index(wrapper->ddp.parameters, gw_sim_part, i).pointer;
        parameter->is_ready = gw_without(guards, parameter->is_ready, paths);
    }
    wrapper->ddp.armed = gw_without(guards, wrapper->ddp.armed, paths);
    wrapper->ddp.unfinished = gw_without(guards, wrapper->ddp.unfinished, paths);
    wrapper->ddp.was_reported = gw_without(guards, wrapper->ddp.was_reported, paths);
}

static void check_finished(gw_sim *sim, gw_sim_module *wrapper) {
    gw_guards *guards = &sim->space.guards;
    gw_guard fails = gw_on_path(&sim->space, gw_and(guards, wrapper->ddp.unfinished, sim->grad_enabled));
    if (fails == GW_NEVER) {
        return;
    }
    gw_sim_finding *finding = gw_report_unreduced(
        sim, wrapper->ddp.first_ready, gw_without(guards, fails, wrapper->ddp.was_reported), ++sim->space.serial);
    if (finding) {
        finding->facts |= GW_FACT_AT_NEXT_FORWARD;
        wrapper->ddp.failed = gw_or(guards, wrapper->ddp.failed, finding->paths);
    }
    start_over(sim, wrapper, fails);
}

void gw_sim_before_forward(gw_sim *sim, gw_sim_module *wrapper) {
    check_finished(sim, wrapper);
    wrapper->ddp.forward_serial = ++sim->space.serial;
    add_collective(sim, wrapper, "DDP's buffer broadcast", broadcast_buffers(sim, wrapper));
}

void gw_sim_after_forward(gw_sim *sim, gw_sim_module *wrapper) {
    gw_space *space = &sim->space;
    gw_guard synced = gw_and(&space->guards, sim->grad_enabled, wrapper->ddp.grad_sync);
    gw_set_flag(space, &wrapper->ddp.broadcast_due, synced);
    if (gw_on_path(space, gw_without(&space->guards, wrapper->ddp.armed, wrapper->ddp.lost)) == GW_NEVER) {
        wrapper->ddp.armed_at = wrapper->ddp.forward_serial;
    }
    wrapper->ddp.armed = gw_or(&space->guards, wrapper->ddp.armed, gw_on_path(space, synced));
}

/* The part of `paths` on which the reducer still waits for this parameter. */
static gw_guard waits_for(gw_sim *sim, const gw_sim_part *part, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    const gw_sim_tensor *parameter = part->pointer;
    gw_guard expected = gw_and(guards, paths, part->paths);
    gw_guard waits = gw_without(guards, expected, gw_or(guards, parameter->is_ready, parameter->storage->lost));
    return sim->setup.trusts_conditions || waits == expected ? waits : GW_NEVER;
}

/* The part of `paths` on which some parameter has had no gradient. Leaves their names in the wrapper. */
static gw_guard find_unused(gw_sim *sim, gw_sim_module *wrapper, gw_guard paths) {
    gw_guard unfinished = GW_NEVER;
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned count = 0;
    unsigned facts = GW_FACT_UNUSED_PARAMETER;
    const gw_sim_tensor *ready = NULL;
    for (guint i = 0; paths != GW_NEVER && i < wrapper->ddp.parameters->len; i++) {
        const gw_sim_part *part = &g_array_index(wrapper->ddp.parameters, gw_sim_part, i);
        gw_sim_tensor *parameter = part->pointer;
        ready = ready || parameter->backward != sim->trail ? ready : parameter;
        gw_guard waits = waits_for(sim, part, paths);
        if (waits == GW_NEVER) {
            continue;
        }
        unfinished = gw_or(&sim->space.guards, unfinished, waits);
        parameter->was_waited_for = true;
        /* A forward of the C runtime has one output, so DDP's search from it finds whatever the loss leaves out. */
        facts |= sim->setup.is_pytorch && parameter->used_at > wrapper->ddp.armed_at ? GW_FACT_OUTPUT_NOT_IN_LOSS : 0;
        const gw_sim_storage *storage = parameter->storage;
        g_autofree char *name = storage->holder ? gw_sim_qualified_name(storage->holder, storage->name, wrapper) : NULL;
        /* Other paths may have built the same part by themselves. */
        bool is_new = !name || g_hash_table_add(named, g_strdup(name));
        if (is_new && count++ < NAMES_IN_A_MESSAGE) {
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", name ? name : "a parameter");
        }
    }
    if (count == 0 || !ready) {
        return GW_NEVER;
    }
    if (count > NAMES_IN_A_MESSAGE) {
        g_string_append_printf(names, " and %u more", count - NAMES_IN_A_MESSAGE);
    }
    wrapper->ddp.unused = gw_arena_copy_text(&sim->space.arena, names->str);
    wrapper->ddp.unused_facts = facts;
    wrapper->ddp.first_ready = ready;
    return unfinished;
}

void gw_sim_reduce(gw_sim *sim, gw_sim_module *wrapper, bool is_whole) {
    gw_guards *guards = &sim->space.guards;
    gw_guard fires = gw_and(guards, wrapper->ddp.reached, wrapper->ddp.armed);
    wrapper->ddp.reached = GW_NEVER;
    is_whole &= sim->left_out_at < wrapper->ddp.armed_at;
    gw_guard unfinished =
        is_whole ? find_unused(sim, wrapper, gw_without(guards, fires, wrapper->ddp.finds_unused)) : GW_NEVER;
    add_collective(sim, wrapper, "DDP's all-reduce of the gradients",
                   gw_without(guards, fires, wrapper->ddp.unfinished));
    wrapper->ddp.unfinished = gw_or(guards, wrapper->ddp.unfinished, unfinished);
    gw_guard reduces = gw_without(guards, fires, unfinished);
    if (reduces == GW_NEVER) {
        return;
    }
    start_over(sim, wrapper, reduces);
    sim->reducers += wrapper->ddp.reduced_by == NULL;
    wrapper->ddp.reduced_by = sim->trail;
    wrapper->ddp.reduced_at = sim->space.serial;
    g_autoptr(GArray) parameters = wrapper->ddp.reduces_all
                                       ? gw_sim_tensors_under(sim, wrapper->members[0].value, GW_MEMBER_PARAMETER)
                                       : g_array_ref(wrapper->ddp.parameters);
    for (guint i = 0; i < parameters->len; i++) {
        const gw_sim_part *part = &g_array_index(parameters, gw_sim_part, i);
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
