/* Steps, and dropping gradients. */
#include "analyzer/training/gradients.h"

typedef struct {
    gw_sim *sim;
    GArray *parts;
} gathering;

static gw_value gather(void *context, gw_value owner) {
    const gathering *g = context;
    gw_space *space = &g->sim->space;
    bool is_module = owner.kind == GW_VALUE_UNKNOWN ? owner.term->stand_ins[GW_STAND_IN_MODULE] != NULL
                                                    : owner.kind == GW_VALUE_MODULE;
    if (is_module) {
        g_autoptr(GArray) parameters = gw_sim_tensors_under(g->sim, owner, GW_MEMBER_PARAMETER);
        g_array_append_vals(g->parts, parameters->data, parameters->len);
    } else if (owner.kind == GW_VALUE_OPTIMIZER) {
        const GArray *parameters = ((const gw_sim_optimizer *)owner.pointer)->parameters;
        for (guint i = 0; i < parameters->len; i++) {
            gw_sim_part part = g_array_index(parameters, gw_sim_part, i);
            part.paths = gw_on_path(space, part.paths);
            g_array_append_val(g->parts, part);
        }
    } else if (gw_sim_is_tensor(owner)) {
        gw_sim_part part = {owner.kind == GW_VALUE_TENSOR ? owner.pointer : owner.term->stand_ins[GW_STAND_IN_TENSOR],
                            space->path};
        g_array_append_val(g->parts, part);
    }
    return owner;
}

void gw_sim_add_parameters(gw_sim *sim, GArray *parts, gw_value owner) {
    gathering g = {sim, parts};
    gw_for_each(&sim->space, owner, gather, &g);
    sim->space.cost += parts->len;
}

static GArray *parameters_of(gw_sim *sim, gw_value owner) {
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
    gw_sim_add_parameters(sim, parts, owner);
    return parts;
}

void gw_sim_step(gw_sim *sim, gw_value optimizer) {
    g_autoptr(GArray) parts = parameters_of(sim, optimizer);
    if (gw_narrow(&sim->space, optimizer).kind == GW_VALUE_UNKNOWN) {
        gw_sim_add_note(sim, sim->trail, "lost track of this optimizer, so this step is not checked");
    }
    gw_sim_step_parts(sim, parts, true);
}

void gw_sim_step_parts(gw_sim *sim, const GArray *parameters, bool bumps) {
    gw_guards *guards = &sim->space.guards;
    gw_sim_did(sim, GW_DID_USE_GRADIENTS);
    uint32_t serial = ++sim->space.serial;
    for (guint i = 0; i < parameters->len; i++) {
        const gw_sim_part *part = &g_array_index(parameters, gw_sim_part, i);
        const gw_sim_tensor *parameter = part->pointer;
        gw_sim_storage *storage = parameter->storage;
        gw_guard updated = gw_and(guards, gw_on_path(&sim->space, part->paths), parameter->has_gradient);
        if (gw_report_unreduced(sim, parameter, gw_and(guards, updated, parameter->unreduced), serial)) {
            storage->stepped_alone_at = serial;
        }
        if (updated != GW_NEVER) {
            gw_parameter_restored(storage);
        }
        gw_sim_write_storage(sim, storage, updated, GW_RULE_STEP_BEFORE_BACKWARD, bumps);
    }
}

void gw_sim_zero_parts(gw_sim *sim, const GArray *parameters, gw_guard to_none) {
    gw_sim_did(sim, GW_DID_USE_GRADIENTS);
    gw_guards *guards = &sim->space.guards;
    for (guint i = 0; i < parameters->len; i++) {
        const gw_sim_part *part = &g_array_index(parameters, gw_sim_part, i);
        gw_sim_tensor *parameter = part->pointer;
        gw_guard paths = gw_on_path(&sim->space, part->paths);
        parameter->has_gradient = gw_without(guards, parameter->has_gradient, gw_and(guards, paths, to_none));
        parameter->unreduced = gw_without(guards, parameter->unreduced, paths);
        parameter->gradient = to_none == GW_NEVER ? parameter->gradient : NULL;
    }
}

void gw_sim_zero_grad(gw_sim *sim, gw_value owner) {
    g_autoptr(GArray) parts = parameters_of(sim, owner);
    gw_sim_zero_parts(sim, parts, GW_ALWAYS);
}
