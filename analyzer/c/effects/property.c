/* The effects "get" and "set". */
#include "analyzer/c/control/call.h"
#include "analyzer/c/effects/effect.h"
#include "analyzer/c/effects/scopes.h"

typedef struct {
    gw_machine *machine;
    gw_property property;
    gw_guard on;
} property_access;

static gw_value get_of_module(void *context, gw_value value) {
    const property_access *a = context;
    gw_space *space = &a->machine->sim.space;
    gw_sim_module *module = gw_sim_module_of(&a->machine->sim, value);
    if (!module) {
        return gw_int(0);
    }
    switch (a->property) {
    case GW_PROPERTY_TRAINING:
        return gw_flag_value(space, module->training);
    case GW_PROPERTY_SYNCHRONIZED:
        return gw_flag_value(space, module->synchronized);
    case GW_PROPERTY_GRAD_SYNC:
        return gw_flag_value(space, module->ddp.grad_sync);
    case GW_PROPERTY_WRAPPED:
        return gw_sim_as_wrapper(&a->machine->sim, module) ? module->members[0].value : value;
    case GW_PROPERTY_USER:
        return module->user;
    case GW_PROPERTY_TYPE:
        return module->type;
    default:
        return gw_unknown(space);
    }
}

static gw_value read_number(gw_effect_frame *frame, const gw_effect *effect) {
    gw_sim *sim = &frame->machine->sim;
    gw_values tensors = gw_operands_values(frame, effect->roles[GW_ROLE_OF]);
    gw_value number = gw_reference(GW_VALUE_OBJECT, effect);
    for (size_t i = 0; i < tensors.count; i++) {
        number = gw_sim_read_number(sim, tensors.items[i],
                                    number.kind == GW_VALUE_CHOICE ? gw_unknown(&sim->space) : number);
    }
    return tensors.count ? number : gw_unknown(&sim->space);
}

gw_value gw_do_get(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_value subject = gw_role_value(frame, effect, GW_ROLE_OF);
    property_access access = {machine, effect->property, GW_NEVER};
    switch (effect->property) {
    case GW_PROPERTY_GRAD_ENABLED:
        return gw_flag_value(&machine->sim.space, machine->sim.grad_enabled);
    case GW_PROPERTY_REQUIRES_GRAD:
        return gw_flag_value(&machine->sim.space, gw_sim_requires_grad(&machine->sim, subject));
    case GW_PROPERTY_GRADIENT:
        return gw_sim_gradient(&machine->sim, subject);
    case GW_PROPERTY_VALUE:
        return read_number(frame, effect);
    case GW_PROPERTY_RANK:
        return machine->sim.rank;
    case GW_PROPERTY_WORLD_SIZE:
        machine->sim.reads_world_size = true;
        return machine->sim.world_size;
    default:
        return gw_for_each(&machine->sim.space, subject, get_of_module, &access);
    }
}

static void set_requires_grad(const property_access *a, gw_value tensor) {
    gw_alternatives tensors;
    gw_sim_tensors_of(&a->machine->sim, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_set_requires_grad(&a->machine->sim, tensors.items[i].value.pointer, tensors.items[i].guard, a->on);
    }
}

static void set_trainable(const property_access *a, gw_value module) {
    g_autoptr(GArray) parts = gw_sim_tensors_under(&a->machine->sim, module, GW_MEMBER_PARAMETER);
    for (guint i = 0; i < parts->len; i++) {
        const gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
        gw_sim_set_requires_grad(&a->machine->sim, part->pointer, part->paths, a->on);
    }
}

/* Setting the grad mode gives the previous one. */
gw_value gw_do_set(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_value subject = gw_role_value(frame, effect, GW_ROLE_OF);
    gw_value value = gw_role_value(frame, effect, GW_ROLE_VALUE);
    if (effect->property == GW_PROPERTY_SEED) {
        gw_set_flag(&machine->sim.space, &machine->seed_differs_by_rank,
                    gw_differs_by_rank(&machine->sim.space, value));
        return value;
    }
    if (effect->property == GW_PROPERTY_GRADIENT) {
        gw_keep_alive(machine, value);
        gw_sim_set_gradient(&machine->sim, subject, value);
        return subject;
    }
    property_access access = {machine, effect->property, gw_role_truth(frame, effect, GW_ROLE_VALUE)};
    switch (effect->property) {
    case GW_PROPERTY_GRAD_ENABLED:
        if (access.on != GW_NEVER) {
            gw_end_unseen_switch(machine);
        }
        subject = gw_flag_value(&machine->sim.space, machine->sim.grad_enabled);
        gw_set_flag(&machine->sim.space, &machine->sim.grad_enabled, access.on);
        break;
    case GW_PROPERTY_GRAD_SYNC:
        gw_sim_set_grad_sync(&machine->sim, subject, access.on);
        break;
    case GW_PROPERTY_REQUIRES_GRAD:
        set_requires_grad(&access, subject);
        break;
    case GW_PROPERTY_TRAINABLE:
        set_trainable(&access, subject);
        break;
    default:
        gw_sim_set_mode(&machine->sim, subject,
                        effect->property == GW_PROPERTY_TRAINING ? GW_MODE_TRAINING : GW_MODE_SYNCHRONIZED, access.on);
    }
    return subject;
}
