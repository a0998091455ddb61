/* The effects on modules, wrappers and optimizers. */
#include "analyzer/c/effects/effect.h"
#include "analyzer/c/effects/scopes.h"
#include "analyzer/training/collective.h"

#include <string.h>

static gw_sim_module *new_typed_module(gw_effect_frame *frame, const gw_effect *effect, gw_module_kind kind) {
    gw_sim_module *module = gw_sim_module_new(&frame->machine->sim, kind);
    module->own = GW_NEW(&frame->machine->sim.space.arena, gw_module_form);
    gw_value type = gw_role_value(frame, effect, GW_ROLE_TYPE);
    module->type = type.kind == GW_VALUE_TEXT ? type : module->type;
    return module;
}

/* A tensor that becomes a parameter for the first time requires grad. */
static void add_member(gw_sim *sim, gw_sim_module *module, gw_member_kind kind, const char *name, gw_value value) {
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, kind == GW_MEMBER_PARAMETER ? value : gw_int(0), &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *tensor = tensors.items[i].value.pointer;
        if (!tensor->storage->holder) {
            gw_sim_set_requires_grad(sim, tensor, tensor->alive, GW_ALWAYS);
        }
    }
    gw_keep_alive(gw_machine_of(sim), value);
    gw_sim_add_member(sim, module, kind, name, value);
}

gw_value gw_do_module(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    bool is_custom = effect->roles[GW_ROLE_CALLBACK].count > 0;
    gw_sim_module *module = new_typed_module(frame, effect, is_custom ? GW_MODULE_CUSTOM : GW_MODULE_SEQUENTIAL);
    gw_module_form *form = module->own;
    form->callback = gw_role_value(frame, effect, GW_ROLE_CALLBACK);
    module->user = gw_role_value(frame, effect, GW_ROLE_USER);
    form->takes_many = gw_role_truth(frame, effect, GW_ROLE_MANY) != GW_NEVER;
    gw_values children = gw_operands_values(frame, effect->roles[GW_ROLE_CHILDREN]);
    for (size_t i = 0; i < children.count; i++) {
        g_autofree char *name = g_strdup_printf("%zu", i);
        gw_sim_add_member(&machine->sim, module, GW_MEMBER_CHILD, gw_arena_copy_text(&machine->sim.space.arena, name),
                          children.items[i]);
    }
    return gw_reference(GW_VALUE_MODULE, module);
}

gw_value gw_do_layer(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_space *space = &machine->sim.space;
    gw_sim_module *module = new_typed_module(frame, effect, GW_MODULE_LAYER);
    gw_module_form *form = module->own;
    size_t size = (size_t)frame->slot_count * sizeof *frame->slots;
    form->layer = effect->layer;
    form->slots = memcpy(gw_arena_allocate(&space->arena, size), frame->slots, size);
    form->slot_count = frame->slot_count;
    for (size_t i = 0; i < effect->layer->tensor_count; i++) {
        const gw_layer_tensor *member = &effect->layer->tensors[i];
        gw_guard present = gw_truth(space, gw_operand_value(frame, &member->present));
        gw_value tensor = gw_reference(GW_VALUE_TENSOR, gw_sim_tensor_new(&machine->sim));
        add_member(&machine->sim, module, member->kind, member->name, gw_choose(space, present, tensor, gw_int(0)));
    }
    return gw_reference(GW_VALUE_MODULE, module);
}

typedef struct {
    gw_effect_frame *frame;
    const gw_effect *effect;
    gw_sim_module *module;
} member_call;

static gw_value use_name(void *context, gw_value text) {
    const member_call *call = context;
    gw_machine *machine = call->frame->machine;
    const gw_effect *effect = call->effect;
    const char *name = gw_read_text(&machine->sim.space, text);
    if (effect->kind == GW_EFFECT_FIND) {
        return gw_sim_find_member(&machine->sim, call->module, effect->member, name);
    }
    add_member(&machine->sim, call->module, effect->member, name, gw_role_value(call->frame, effect, GW_ROLE_VALUE));
    return text;
}

static gw_value use_module(void *context, gw_value value) {
    member_call call = *(const member_call *)context;
    gw_machine *machine = call.frame->machine;
    const gw_effect *effect = call.effect;
    call.module = gw_sim_module_of(&machine->sim, value);
    if (!call.module) {
        return gw_int(0);
    }
    if (effect->kind == GW_EFFECT_COUNT) {
        return gw_sim_count_members(&machine->sim, call.module, effect->member);
    }
    if (effect->roles[GW_ROLE_INDEX].count) {
        return gw_sim_member_at(&machine->sim, call.module, effect->member,
                                gw_role_value(call.frame, effect, GW_ROLE_INDEX), effect->kind == GW_EFFECT_NAME);
    }
    return gw_for_each(&machine->sim.space, gw_role_value(call.frame, effect, GW_ROLE_NAME), use_name, &call);
}

gw_value gw_do_member(gw_effect_frame *frame, const gw_effect *effect) {
    member_call call = {frame, effect, NULL};
    return gw_for_each(&frame->machine->sim.space, gw_role_value(frame, effect, GW_ROLE_OF), use_module, &call);
}

gw_value gw_do_forward(gw_effect_frame *frame, const gw_effect *effect) {
    gw_values inputs = gw_operands_values(frame, effect->roles[GW_ROLE_INPUTS]);
    gw_machine *machine = frame->machine;
    gw_value module = gw_role_value(frame, effect, GW_ROLE_OF);
    if (module.kind == GW_VALUE_INT && machine->linker->program->main.unit == GW_IR_NONE) {
        gw_sim_add_note(&machine->sim, machine->sim.trail,
                        "lost track of a model: the analysis from %s did not see this one being set",
                        machine->entry->name);
    }
    return gw_sim_forward(&machine->sim, module, inputs.items, inputs.count);
}

gw_value gw_do_load_state(gw_effect_frame *frame, const gw_effect *effect) {
    gw_value module = gw_role_value(frame, effect, GW_ROLE_OF);
    gw_sim_write_members(&frame->machine->sim, module, GW_MEMBER_PARAMETER, GW_RULE_INPLACE_WRITE);
    gw_sim_write_members(&frame->machine->sim, module, GW_MEMBER_BUFFER, GW_RULE_INPLACE_WRITE);
    return module;
}

gw_value gw_do_wrap(gw_effect_frame *frame, const gw_effect *effect) {
    gw_guard broadcasts = gw_operands_truth(frame, effect->roles[GW_ROLE_BROADCAST_BUFFERS]);
    gw_value wrapper = gw_sim_wrap(&frame->machine->sim, gw_role_value(frame, effect, GW_ROLE_OF), broadcasts);
    /* A declaration that does not mention the option may be of a framework that has no such fault. */
    ((gw_sim_module *)wrapper.pointer)->ddp.finds_unused = gw_operands_truth(frame, effect->roles[GW_ROLE_FIND_UNUSED]);
    return wrapper;
}

gw_value gw_do_collective(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    const char *kind = gw_read_text(&machine->sim.space, gw_role_value(frame, effect, GW_ROLE_KIND));
    gw_sim_collective(&machine->sim, kind ? kind : frame->what, 0, machine->sim.space.path);
    gw_sim_reduced_by_hand(&machine->sim, gw_role_value(frame, effect, GW_ROLE_REDUCES));
    gw_sim_gathered(&machine->sim, gw_role_value(frame, effect, GW_ROLE_GATHERS));
    gw_sim_made_equal(&machine->sim, gw_role_value(frame, effect, GW_ROLE_EQUALIZES));
    return gw_int(0);
}

static gw_value as_module(void *sim, gw_value value) {
    gw_sim_module *module = gw_sim_is_tensor(value) ? NULL : gw_sim_module_of(sim, value);
    return module ? gw_reference(GW_VALUE_MODULE, module) : value;
}

/* An unknown that stands alone is a module, and one in a list is a tensor. */
gw_value gw_do_optimizer(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_sim_optimizer *optimizer = GW_NEW(&machine->sim.space.arena, gw_sim_optimizer);
    optimizer->parameters = gw_sim_keep(&machine->sim, g_array_new(FALSE, FALSE, sizeof(gw_sim_part)));
    gw_values owners = gw_operands_values(frame, effect->roles[GW_ROLE_OF]);
    bool is_list = effect->roles[GW_ROLE_OF].items->length_slot != GW_EFFECT_NO_SLOT;
    for (size_t i = 0; i < owners.count; i++) {
        gw_value owner =
            is_list ? owners.items[i] : gw_for_each(&machine->sim.space, owners.items[i], as_module, &machine->sim);
        gw_keep_alive(machine, owner);
        gw_sim_add_parameters(&machine->sim, optimizer->parameters, owner);
    }
    return gw_reference(GW_VALUE_OPTIMIZER, optimizer);
}

gw_value gw_do_step(gw_effect_frame *frame, const gw_effect *effect) {
    gw_sim_step(&frame->machine->sim, gw_role_value(frame, effect, GW_ROLE_OF));
    return gw_int(0);
}

gw_value gw_do_zero_grad(gw_effect_frame *frame, const gw_effect *effect) {
    gw_sim_zero_grad(&frame->machine->sim, gw_role_value(frame, effect, GW_ROLE_OF));
    return gw_int(0);
}
