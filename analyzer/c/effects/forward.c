/* The forwards of declared layers, and of modules with a callback. */
#include "analyzer/c/control/call.h"
#include "analyzer/c/effects/effect.h"

#include <string.h>

typedef struct {
    gw_machine *machine;
    const gw_value *inputs;
    size_t count;
} forward_call;

gw_value gw_array_of(gw_machine *machine, const gw_value *values, size_t count) {
    gw_space *space = &machine->sim.space;
    gw_access access = {.type = GW_TYPE_ADDRESS};
    int64_t stride = gw_access_size(access);
    gw_object *array = gw_object_new(space, (int64_t)count * stride);
    for (size_t i = 0; i < count; i++) {
        gw_object_write(space, array, (int64_t)i * stride, access, values[i]);
    }
    return gw_reference(GW_VALUE_ADDRESS, array);
}

static gw_value forward_layer(const forward_call *f, gw_sim_module *module) {
    const gw_module_form *form = module->own;
    gw_space *space = &f->machine->sim.space;
    const gw_layer *layer = form->layer;
    gw_effect_frame frame = {.machine = f->machine, .slot_count = form->slot_count};
    frame.what = module->type.kind == GW_VALUE_TEXT ? module->type.text : module->made->callee;
    memcpy(frame.slots, form->slots, (size_t)form->slot_count * sizeof *frame.slots);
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
    const gw_module_form *form = module->own;
    gw_value self = gw_reference(GW_VALUE_MODULE, module);
    if (!form->takes_many) {
        return gw_call_back(f->machine, form->callback, (gw_value[]){self, f->inputs[0], module->user}, 3);
    }
    gw_value count = gw_int(0);
    for (size_t i = 0; i < f->count; i++) {
        gw_value present = gw_convert(&f->machine->sim.space, GW_TYPE_BOOL, f->inputs[i]);
        count = gw_binary(&f->machine->sim.space, GW_OP_ADD, GW_TYPE_I64, count,
                          f->inputs[i].kind == GW_VALUE_CHOICE ? present : gw_int(1));
    }
    gw_value inputs = gw_array_of(f->machine, f->inputs, f->count);
    return gw_call_back(f->machine, form->callback, (gw_value[]){self, inputs, count, module->user}, 4);
}

gw_value gw_run_module(gw_sim *sim, gw_sim_module *module, const gw_value *inputs, size_t count) {
    forward_call f = {gw_machine_of(sim), inputs, count};
    return module->kind == GW_MODULE_LAYER ? forward_layer(&f, module) : forward_custom(&f, module);
}
