#include "analyzer/c/control/call.h"
#include "analyzer/training/effect.h"

#include <string.h>

typedef struct {
    gw_machine *machine;
    const gw_value *inputs;
    size_t count;
} forward_call;

gw_value gw_sim_array_of(gw_machine *machine, const gw_value *values, size_t count) {
    gw_space *space = &machine->space;
    gw_access access = {.type = GW_IR_ADDRESS};
    int64_t stride = gw_access_size(access);
    gw_object *array = gw_object_new(space, (int64_t)count * stride);
    for (size_t i = 0; i < count; i++) {
        gw_object_write(space, array, (int64_t)i * stride, access, values[i]);
    }
    return gw_reference(GW_VALUE_ADDRESS, array);
}

static gw_value forward_layer(const forward_call *f, gw_sim_module *module) {
    gw_space *space = &f->machine->space;
    const gw_layer *layer = module->layer;
    gw_effect_frame frame = {.machine = f->machine, .slot_count = module->slot_count};
    frame.what = module->type.kind == GW_VALUE_TEXT ? module->type.text : module->made->callee;
    memcpy(frame.slots, module->slots, (size_t)module->slot_count * sizeof *frame.slots);
    /* The constructor added them in this order, and a name that is added again keeps its place. */
    for (size_t i = 0; i < layer->tensor_count; i++) {
        frame.slots[layer->tensors[i].slot] = module->members[i].value;
    }
    frame.slots[layer->input_slot] = f->inputs[0];
    frame.slots[layer->training_slot] = gw_flag_value(space, module->training);
    frame.slots[layer->synchronized_slot] = gw_flag_value(space, module->synchronized);
    frame.slots[layer->result_slot] = f->inputs[0];
    gw_run_effects(&frame, layer->forward);
    return frame.slots[layer->result_slot];
}

static gw_value forward_custom(const forward_call *f, gw_sim_module *module) {
    gw_value self = gw_reference(GW_VALUE_MODULE, module);
    if (!module->takes_many) {
        return gw_call_back(f->machine, module->callback, (gw_value[]){self, f->inputs[0], module->user}, 3);
    }
    gw_value count = gw_int(0);
    for (size_t i = 0; i < f->count; i++) {
        gw_value present = gw_convert(&f->machine->space, GW_IR_BOOL, f->inputs[i]);
        count = gw_binary(&f->machine->space, GW_IR_ADD, GW_IR_I64, count,
                          f->inputs[i].kind == GW_VALUE_CHOICE ? present : gw_int(1));
    }
    gw_value inputs = gw_sim_array_of(f->machine, f->inputs, f->count);
    return gw_call_back(f->machine, module->callback, (gw_value[]){self, inputs, count, module->user}, 4);
}

static gw_value forward_one(void *context, gw_value value);

static gw_value forward_children(const forward_call *f, gw_sim_module *module) {
    gw_value x = f->inputs[0];
    forward_call next = *f;
    for (uint32_t i = 0; i < module->member_count; i++) {
        if (module->members[i].kind == GW_MEMBER_CHILD) {
            x = gw_for_each(&f->machine->space, module->members[i].value, forward_one, &next);
            next = (forward_call){f->machine, &x, 1};
        }
    }
    return x;
}

static gw_value forward_opaque(const forward_call *f, gw_sim_module *module) {
    gw_machine *machine = f->machine;
    gw_sim_node *node = gw_sim_node_new(machine, "a layer that the analysis did not see");
    for (size_t i = 0; i < f->count; i++) {
        gw_sim_add_input(machine, node, f->inputs[i], machine->guess);
    }
    gw_value parameter = module->members[0].value;
    gw_sim_add_input(machine, node, parameter, GW_ALWAYS);
    gw_sim_add_save(machine, node, parameter, machine->guess, GW_ALWAYS);
    gw_sim_add_save(machine, node, module->members[1].value, machine->guess, GW_NEVER);
    return gw_sim_output(machine, node);
}

static gw_value forward_one(void *context, gw_value value) {
    const forward_call *f = context;
    gw_sim_module *module = gw_sim_module_of(f->machine, value);
    if (!module || !gw_machine_may_go_on(f->machine)) {
        return f->inputs[0];
    }
    f->machine->depth++;
    gw_value result;
    switch (module->kind) {
    case GW_MODULE_LAYER:
        result = forward_layer(f, module);
        break;
    case GW_MODULE_CUSTOM:
        result = forward_custom(f, module);
        break;
    case GW_MODULE_SEQUENTIAL:
        result = forward_children(f, module);
        break;
    case GW_MODULE_WRAPPER:
        result = gw_sim_wrapper_forward(f->machine, module, f->inputs, f->count);
        break;
    default:
        result = forward_opaque(f, module);
    }
    f->machine->depth--;
    return result;
}

gw_value gw_sim_forward(gw_machine *machine, gw_value module, const gw_value *inputs, size_t count) {
    const gw_value none = gw_int(0);
    forward_call f = {machine, count ? inputs : &none, count};
    const gw_trail *outer = machine->forward;
    if (!outer) {
        machine->forward = machine->trail;
        machine->forward_serial = ++machine->space.serial;
    }
    gw_value result = gw_for_each(&machine->space, module, forward_one, &f);
    machine->forward = outer;
    return result;
}
