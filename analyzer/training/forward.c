/* Forwards: of containers, wrappers and unseen modules here, and of the rest by the evaluator. */
#include "analyzer/training/module.h"

typedef struct {
    gw_sim *sim;
    const gw_value *inputs;
    size_t count;
} forward_call;

static gw_value forward_one(void *context, gw_value value);

static gw_value forward_children(const forward_call *f, gw_sim_module *module) {
    gw_value x = f->inputs[0];
    forward_call next = *f;
    for (uint32_t i = 0; i < module->member_count; i++) {
        if (module->members[i].kind == GW_MEMBER_CHILD) {
            x = gw_for_each(&f->sim->space, module->members[i].value, forward_one, &next);
            next = (forward_call){f->sim, &x, 1};
        }
    }
    return x;
}

static gw_value forward_opaque(const forward_call *f, gw_sim_module *module) {
    gw_sim *sim = f->sim;
    gw_sim_node *node = gw_sim_node_new(sim, "a layer that the analysis did not see");
    node->is_guessed = true;
    for (size_t i = 0; i < f->count; i++) {
        gw_sim_add_input(sim, node, f->inputs[i], sim->guess);
    }
    gw_value parameter = module->members[0].value;
    gw_sim_add_input(sim, node, parameter, GW_ALWAYS);
    gw_sim_add_save(sim, node, parameter, sim->guess, GW_ALWAYS);
    gw_sim_add_save(sim, node, module->members[1].value, sim->guess, GW_NEVER);
    return gw_sim_output(sim, node);
}

static gw_value forward_one(void *context, gw_value value) {
    const forward_call *f = context;
    gw_sim_module *module = gw_sim_module_of(f->sim, value);
    if (!module || !gw_sim_may_go_on(f->sim)) {
        return f->inputs[0];
    }
    f->sim->depth++;
    gw_value result;
    switch (module->kind) {
    case GW_MODULE_LAYER:
    case GW_MODULE_CUSTOM:
        result = f->sim->setup.host->forward(f->sim, module, f->inputs, f->count);
        break;
    case GW_MODULE_SEQUENTIAL:
        result = forward_children(f, module);
        break;
    case GW_MODULE_WRAPPER:
        gw_sim_before_forward(f->sim, module);
        result = gw_sim_forward(f->sim, module->members[0].value, f->inputs, f->count);
        gw_sim_after_forward(f->sim, module);
        break;
    default:
        result = forward_opaque(f, module);
    }
    f->sim->depth--;
    return result;
}

const gw_trail *gw_sim_begin_forward(gw_sim *sim) {
    const gw_trail *outer = sim->forward;
    gw_sim_did(sim, GW_DID_FORWARD);
    sim->forwards_begun++;
    if (!outer) {
        sim->forward = sim->trail;
        sim->forward_serial = ++sim->space.serial;
    }
    return outer;
}

void gw_sim_end_forward(gw_sim *sim, const gw_trail *outer) {
    sim->forward = outer;
}

gw_value gw_sim_forward(gw_sim *sim, gw_value module, const gw_value *inputs, size_t count) {
    const gw_value none = gw_int(0);
    forward_call f = {sim, count ? inputs : &none, count};
    const gw_trail *outer = gw_sim_begin_forward(sim);
    gw_value result = gw_for_each(&sim->space, module, forward_one, &f);
    gw_sim_end_forward(sim, outer);
    return result;
}
