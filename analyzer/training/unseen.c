#include "analyzer/training/unseen.h"

#include "analyzer/training/collective.h"

/* A fact that unseen code may have undone on these paths. */
static void doubt(gw_sim *sim, gw_guard *fact, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    *fact = *fact == GW_NEVER ? GW_NEVER : gw_without(guards, *fact, gw_without(guards, paths, sim->guess));
}

static void lose_wrapper(gw_sim *sim, const gw_sim_storage *storage, gw_guard paths) {
    gw_sim_module *wrapper = gw_sim_wrapper_of(sim, storage, paths);
    if (wrapper) {
        wrapper->ddp.lost = gw_or(&sim->space.guards, wrapper->ddp.lost, gw_for_some_rank(&sim->space, paths));
    }
}

void gw_sim_escape_parts(gw_sim *sim, const GArray *parameters) {
    for (guint i = 0; i < parameters->len; i++) {
        const gw_sim_part *part = &g_array_index(parameters, gw_sim_part, i);
        gw_sim_storage *storage = ((gw_sim_tensor *)part->pointer)->storage;
        storage->lost = gw_or(&sim->space.guards, storage->lost, part->paths);
        doubt(sim, &storage->origin.by_rank, part->paths);
        lose_wrapper(sim, storage, part->paths);
    }
}

void gw_sim_lose_track(gw_sim *sim, gw_value value) {
    g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
    g_autoptr(GArray) buffers = gw_sim_tensors_under(sim, value, GW_MEMBER_BUFFER);
    gw_sim_add_parameters(sim, parameters, value);
    gw_sim_escape_parts(sim, parameters);
    gw_sim_escape_parts(sim, buffers);
}

/* An unseen backward may have had the reducer average all that it reached. */
static void doubt_backward(gw_sim *sim, gw_value loss) {
    g_autoptr(GArray) roots = g_array_new(FALSE, FALSE, sizeof(gw_sim_edge));
    gw_sim_add_roots(sim, roots, loss);
    g_autoptr(GPtrArray) plan = gw_sim_plan_backward(sim, roots);
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        if (node->leaf) {
            doubt(sim, &node->leaf->unreduced, node->reached);
        }
    }
    for (guint i = 0; i < sim->wrappers->len; i++) {
        doubt(sim, &((gw_sim_module *)sim->wrappers->pdata[i])->ddp.unfinished, sim->space.path);
    }
    gw_sim_leave_out(sim);
}

static void doubt_node(gw_sim *sim, gw_sim_node *node) {
    gw_guards *guards = &sim->space.guards;
    node->cut = gw_or(guards, node->cut, gw_without(guards, sim->space.path, sim->guess));
    node->is_guessed = true;
}

void gw_sim_doubt_collectives(gw_sim *sim) {
    gw_guards *guards = &sim->space.guards;
    gw_guard on_some_ranks =
        gw_on_path(&sim->space, gw_rank_divergence(sim, gw_or(guards, sim->space.path, sim->abandoned)));
    sim->unseen_collectives = gw_or(guards, sim->unseen_collectives, gw_without(guards, on_some_ranks, sim->guess));
}

typedef struct {
    gw_sim *sim;
    bool may_detach;
    unsigned what;
} escape;

static unsigned escape_tensor(const escape *e, gw_value value) {
    gw_sim *sim = e->sim;
    gw_guard path = sim->space.path;
    gw_sim_tensor *tensor = gw_sim_tensor_of(sim, value);
    gw_sim_storage *storage = tensor->storage;
    bool carries_gradient = storage->gradient_of || storage->origin.unreduced != GW_NEVER;
    doubt(sim, &storage->origin.by_rank, path);
    doubt(sim, &tensor->is_shard, path);
    if (carries_gradient) {
        doubt(sim, storage->gradient_of ? &storage->gradient_of->unreduced : &storage->origin.unreduced, path);
        sim->space.path = gw_without(&sim->space.guards, path, sim->guess);
        gw_sim_gathered(sim, value);
        sim->space.path = path;
        return GW_ESCAPED_GRADIENT;
    }
    bool has_graph = gw_sim_requires_grad(sim, value) != GW_NEVER;
    if (has_graph && !gw_sim_history(sim, tensor)->leaf) {
        doubt_backward(sim, value);
        if (e->may_detach) {
            doubt_node(sim, tensor->node);
        }
        return GW_ESCAPED_GRAPH;
    }
    if (has_graph || storage->holder) {
        storage->lost = gw_or(&sim->space.guards, storage->lost, path);
        return GW_ESCAPED_MODEL;
    }
    return 0;
}

static gw_value escape_one(void *context, gw_value value) {
    escape *e = context;
    if (value.kind == GW_VALUE_UNKNOWN && value.term->stand_ins[GW_STAND_IN_MODULE]) {
        value = gw_reference(GW_VALUE_MODULE, value.term->stand_ins[GW_STAND_IN_MODULE]);
    }
    if (value.kind == GW_VALUE_MODULE || gw_sim_is_tensor(value)) {
        gw_sim_doubt_collectives(e->sim);
    }
    if (value.kind == GW_VALUE_MODULE || value.kind == GW_VALUE_OPTIMIZER) {
        gw_sim_lose_track(e->sim, value);
        e->what |= GW_ESCAPED_MODEL;
    } else if (gw_sim_is_tensor(value)) {
        e->what |= escape_tensor(e, value);
    }
    return gw_int(0);
}

unsigned gw_sim_escape(gw_sim *sim, gw_value value, bool may_detach) {
    escape e = {sim, may_detach, 0};
    gw_for_each(&sim->space, value, escape_one, &e);
    return e.what;
}

static gw_value replace_one(void *context, gw_value value) {
    gw_sim *sim = context;
    if (!gw_sim_is_tensor(value)) {
        return value;
    }
    gw_value other = gw_reference(GW_VALUE_TENSOR, gw_sim_tensor_of(sim, gw_unknown(&sim->space)));
    return gw_choose(&sim->space, sim->guess, value, other);
}

gw_value gw_sim_maybe_replaced(gw_sim *sim, gw_value tensor) {
    return gw_for_each(&sim->space, tensor, replace_one, sim);
}

void gw_sim_guess_result(gw_sim *sim, gw_term *result, const gw_value *inputs, size_t count) {
    gw_sim_node *node = gw_sim_node_new(sim, sim->trail->callee);
    node->is_guessed = true;
    for (size_t i = 0; i < count; i++) {
        gw_sim_add_input(sim, node, inputs[i], sim->guess);
    }
    doubt(sim, &node->origin.by_rank, GW_ALWAYS);
    doubt(sim, &node->origin.unreduced, GW_ALWAYS);
    result->stand_ins[GW_STAND_IN_TENSOR] = gw_sim_output(sim, node).pointer;
}

void gw_sim_doubt_grad_mode(gw_sim *sim) {
    gw_guards *guards = &sim->space.guards;
    gw_set_flag(&sim->space, &sim->grad_enabled,
                gw_guard_select(guards, sim->guess, sim->grad_enabled, gw_not(guards, sim->grad_enabled)));
    gw_sim_leave_out(sim);
}

bool gw_sim_doubt_since(gw_sim *sim, uint32_t serial) {
    bool touches = false;
    for (gw_sim_node *node = sim->newest_node; node && node->serial > serial; node = node->older) {
        if (node->records != GW_NEVER) {
            doubt_node(sim, node);
            touches = true;
        }
        sim->space.cost++;
    }
    for (guint i = 0; i < sim->wrappers->len; i++) {
        gw_sim_module *wrapper = sim->wrappers->pdata[i];
        doubt(sim, &wrapper->ddp.broadcast_due, wrapper->ddp.forward_serial > serial ? sim->space.path : GW_NEVER);
    }
    return touches;
}
