/* The effects "get" and "set". */
#include "analyzer/training/effect.h"

typedef struct {
    gw_machine *machine;
    gw_property property;
    gw_guard on;
} property_access;

/* NULL for another module, which the runtime would refuse unless it is a wrapper that the analysis did not see. */
static gw_sim_module *as_wrapper(gw_machine *machine, gw_sim_module *module) {
    machine->misuses += module->kind != GW_MODULE_WRAPPER && module->kind != GW_MODULE_OPAQUE;
    return module->kind == GW_MODULE_WRAPPER ? module : NULL;
}

static gw_value get_of_module(void *context, gw_value value) {
    const property_access *a = context;
    gw_space *space = &a->machine->space;
    gw_sim_module *module = gw_sim_module_of(a->machine, value);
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
        return as_wrapper(a->machine, module) ? module->members[0].value : value;
    case GW_PROPERTY_USER:
        return module->user;
    case GW_PROPERTY_TYPE:
        return module->type;
    default:
        return gw_unknown(space);
    }
}

gw_value gw_do_get(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_value subject = gw_role_value(frame, effect, GW_ROLE_OF);
    property_access access = {machine, effect->property, GW_NEVER};
    switch (effect->property) {
    case GW_PROPERTY_GRAD_ENABLED:
        return gw_flag_value(&machine->space, machine->grad_enabled);
    case GW_PROPERTY_REQUIRES_GRAD:
        return gw_flag_value(&machine->space, gw_sim_requires_grad(machine, subject));
    case GW_PROPERTY_GRADIENT:
        return gw_sim_gradient(machine, subject);
    case GW_PROPERTY_RANK:
        return machine->rank;
    case GW_PROPERTY_WORLD_SIZE:
        machine->reads_world_size = true;
        return machine->world_size;
    default:
        return gw_for_each(&machine->space, subject, get_of_module, &access);
    }
}

static gw_value set_grad_sync(void *context, gw_value value) {
    const property_access *a = context;
    gw_sim_module *module = gw_sim_module_of(a->machine, value);
    if (module && as_wrapper(a->machine, module)) {
        gw_set_flag(&a->machine->space, &module->ddp.grad_sync, a->on);
    }
    return value;
}

void gw_sim_set_grad_sync(gw_machine *machine, gw_value wrapper, gw_guard on) {
    property_access access = {machine, GW_PROPERTY_GRAD_SYNC, on};
    gw_for_each(&machine->space, wrapper, set_grad_sync, &access);
}

static void set_requires_grad(const property_access *a, gw_value tensor) {
    gw_alternatives tensors;
    gw_sim_tensors_of(a->machine, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_set_requires_grad(a->machine, tensors.items[i].value.pointer, tensors.items[i].guard, a->on);
    }
}

static void set_trainable(const property_access *a, gw_value module) {
    g_autoptr(GArray) parts = gw_sim_tensors_under(a->machine, module, GW_MEMBER_PARAMETER);
    for (guint i = 0; i < parts->len; i++) {
        const gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
        gw_sim_set_requires_grad(a->machine, part->pointer, part->paths, a->on);
    }
}

void gw_sim_set_mode(gw_machine *machine, gw_value module, gw_property property, gw_guard on) {
    g_autoptr(GArray) modules = gw_sim_modules_under(machine, module);
    for (guint i = 0; i < modules->len; i++) {
        const gw_sim_part *part = &g_array_index(modules, gw_sim_part, i);
        gw_sim_module *one = part->pointer;
        gw_guard *flag = property == GW_PROPERTY_TRAINING ? &one->training : &one->synchronized;
        *flag = gw_guard_select(&machine->space.guards, part->paths, on, *flag);
    }
}

/* Setting the grad mode gives the previous one. */
gw_value gw_do_set(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_value subject = gw_role_value(frame, effect, GW_ROLE_OF);
    property_access access = {machine, effect->property, gw_role_truth(frame, effect, GW_ROLE_VALUE)};
    switch (effect->property) {
    case GW_PROPERTY_GRAD_ENABLED:
        subject = gw_flag_value(&machine->space, machine->grad_enabled);
        gw_set_flag(&machine->space, &machine->grad_enabled, access.on);
        break;
    case GW_PROPERTY_GRAD_SYNC:
        gw_sim_set_grad_sync(machine, subject, access.on);
        break;
    case GW_PROPERTY_REQUIRES_GRAD:
        set_requires_grad(&access, subject);
        break;
    case GW_PROPERTY_TRAINABLE:
        set_trainable(&access, subject);
        break;
    default:
        gw_sim_set_mode(machine, subject, effect->property, access.on);
    }
    return subject;
}
