#include "analyzer/c/effects/effect.h"

#include "analyzer/c/control/call.h"
#include "analyzer/c/effects/scopes.h"
#include "analyzer/c/memory/stores.h"

enum { MAX_LIST = 4096 };
static const gw_access pointer_access = {.type = GW_TYPE_ADDRESS};

gw_value gw_operand_value(gw_effect_frame *frame, const gw_operand *operand) {
    gw_space *space = &frame->machine->sim.space;
    if (operand->kind != GW_OPERAND_SLOT) {
        return operand->kind == GW_OPERAND_TEXT ? gw_reference(GW_VALUE_TEXT, operand->text) : gw_int(operand->number);
    }
    gw_value value = gw_narrow(space, frame->slots[operand->slot]);
    if (operand->number) {
        value = gw_binary(space, GW_OP_AND, GW_TYPE_I64, value, gw_int(operand->number));
    }
    return operand->negated ? gw_unary(space, GW_OP_NOT, GW_TYPE_I32, value) : value;
}

gw_value gw_role_value(gw_effect_frame *frame, const gw_effect *effect, gw_effect_role role) {
    return effect->roles[role].count ? gw_operand_value(frame, effect->roles[role].items) : gw_int(0);
}

gw_guard gw_operands_truth(gw_effect_frame *frame, gw_operands operands) {
    gw_space *space = &frame->machine->sim.space;
    gw_guard all = space->path;
    for (size_t i = 0; i < operands.count; i++) {
        all = gw_and(&space->guards, all, gw_truth(space, gw_operand_value(frame, &operands.items[i])));
    }
    return all;
}

gw_guard gw_role_truth(gw_effect_frame *frame, const gw_effect *effect, gw_effect_role role) {
    return effect->roles[role].count ? gw_operands_truth(frame, effect->roles[role]) : GW_NEVER;
}

static void spread(gw_effect_frame *frame, const gw_operand *operand, gw_values *values) {
    gw_space *space = &frame->machine->sim.space;
    gw_value length = gw_narrow(space, frame->slots[operand->length_slot]);
    gw_watch_decision(space, length.trend, true);
    length.trend = NULL;
    for (int64_t i = 0; i < MAX_LIST; i++) {
        gw_guard present = gw_compare(space, GW_OP_LESS, GW_TYPE_I64, gw_int(i), length);
        if (present == GW_NEVER) {
            return;
        }
        gw_value address = gw_index(space, frame->slots[operand->slot], gw_int(i), gw_access_size(pointer_access), 0);
        gw_value item = gw_load(space, address, pointer_access);
        GW_APPEND(&space->arena, values->items, values->count,
                  gw_simplify(space, gw_choose(space, present, item, gw_int(0))));
        gw_check_alive(frame->machine, values->items[values->count - 1]);
        if (item.kind == GW_VALUE_UNKNOWN && length.kind == GW_VALUE_UNKNOWN) {
            return;
        }
    }
}

gw_values gw_operands_values(gw_effect_frame *frame, gw_operands operands) {
    gw_values values = {NULL, 0};
    for (size_t i = 0; i < operands.count; i++) {
        if (operands.items[i].length_slot != GW_EFFECT_NO_SLOT) {
            spread(frame, &operands.items[i], &values);
        } else {
            GW_APPEND(&frame->machine->sim.space.arena, values.items, values.count,
                      gw_operand_value(frame, &operands.items[i]));
        }
    }
    return values;
}

static gw_value do_store(gw_effect_frame *frame, const gw_effect *effect) {
    gw_space *space = &frame->machine->sim.space;
    gw_value address = gw_role_value(frame, effect, GW_ROLE_INTO);
    if (effect->roles[GW_ROLE_VALUE].count) {
        gw_store(space, address, pointer_access, gw_role_value(frame, effect, GW_ROLE_VALUE));
    } else {
        gw_term *content = gw_term_fresh(space);
        content->by_rank =
            gw_sim_by_rank(&frame->machine->sim, gw_role_value(frame, effect, GW_ROLE_OF)) == space->path;
        gw_fill_numbers(space, address, gw_writable_size(address), content);
    }
    return address;
}

typedef struct {
    gw_space *space;
    const gw_ir_field *layout;
    int64_t if_null;
} field_request;

static gw_value read_field(void *context, gw_value record) {
    const field_request *r = context;
    if (!r->layout || record.kind == GW_VALUE_INT) {
        return gw_int(r->if_null);
    }
    return gw_load(r->space, gw_offset(r->space, record, r->layout->offset),
                   (gw_access){.type = (uint8_t)r->layout->type});
}

/* Under a "call" effect the arguments have moved, so any field of that name will do as a second choice. */
static const gw_ir_field *find_layout(const gw_symbol *function, const gw_effect_field *field) {
    const gw_ir_field *found = NULL;
    for (uint32_t i = 0; function && i < function->form->field_count; i++) {
        const gw_ir_field *layout = &function->unit->fields[function->form->first_field + i];
        if (g_str_equal(function->unit->strings + layout->name, field->name) &&
            (!found || layout->parameter == (uint32_t)field->argument)) {
            found = layout;
        }
    }
    return found;
}

/* A query of a tensor gives the same answer until the tensor is written. */
static gw_value unknown_answer(gw_space *space, const gw_declaration *declaration, const gw_value *arguments,
                               size_t count) {
    if (count == 0 || arguments[0].kind != GW_VALUE_TENSOR) {
        return gw_unknown(space);
    }
    const gw_sim_tensor *tensor = arguments[0].pointer;
    gw_value answer = gw_opaque_result(space, GW_TERM_FUNCTION, gw_reference(GW_VALUE_FUNCTION, declaration),
                                       gw_reference(GW_VALUE_FUNCTION, tensor->storage->writes));
    for (size_t i = 0; i < count; i++) {
        answer = gw_opaque_result(space, GW_TERM_FUNCTION, answer, arguments[i]);
    }
    return answer;
}

static bool has_result(const gw_declaration *declaration);

static gw_value run_declaration(gw_machine *machine, const gw_invocation *call, const gw_declaration *declaration,
                                const gw_value *arguments, size_t count) {
    gw_space *space = &machine->sim.space;
    gw_effect_frame frame;
    frame.machine = machine;
    const gw_symbol *function = call ? call->callee : NULL;
    frame.call = call;
    frame.what = declaration->name;
    frame.slot_count = declaration->slot_count;
    for (int slot = 0; slot < frame.slot_count; slot++) {
        frame.slots[slot] = slot < declaration->argument_count && (size_t)slot < count ? arguments[slot] : gw_int(0);
    }
    for (size_t i = 0; i < declaration->field_count; i++) {
        const gw_effect_field *field = &declaration->fields[i];
        field_request request = {space, find_layout(function, field), field->if_null};
        frame.slots[field->slot] = gw_for_each(space, frame.slots[field->argument], read_field, &request);
    }
    gw_run_effects(&frame, declaration->effects);
    if (declaration->returns.count) {
        return gw_operand_value(&frame, declaration->returns.items);
    }
    return has_result(declaration) ? gw_narrow(space, frame.slots[declaration->result_slot])
                                   : unknown_answer(space, declaration, arguments, count);
}

static gw_value do_call(gw_effect_frame *frame, const gw_effect *effect) {
    gw_operands with = effect->roles[GW_ROLE_WITH];
    gw_value arguments[GW_EFFECT_MAX_SLOTS];
    for (size_t i = 0; i < with.count; i++) {
        arguments[i] = gw_operand_value(frame, &with.items[i]);
    }
    return run_declaration(frame->machine, frame->call, effect->callee, arguments, with.count);
}

static const struct {
    gw_effect_fn *run;
    bool has_result;
} kinds[GW_EFFECT_KIND_COUNT] = {
    [GW_EFFECT_COMPUTE] = {gw_do_compute, true},
    [GW_EFFECT_VIEW] = {gw_do_view, true},
    [GW_EFFECT_WRITE] = {gw_do_write, false},
    [GW_EFFECT_BACKWARD] = {gw_do_backward, true},
    [GW_EFFECT_FUNCTION] = {gw_do_function, true},
    [GW_EFFECT_SAVE] = {gw_do_save, false},
    [GW_EFFECT_MODULE] = {gw_do_module, true},
    [GW_EFFECT_LAYER] = {gw_do_layer, true},
    [GW_EFFECT_ADD] = {gw_do_member, false},
    [GW_EFFECT_FIND] = {gw_do_member, true},
    [GW_EFFECT_NAME] = {gw_do_member, true},
    [GW_EFFECT_COUNT] = {gw_do_member, true},
    [GW_EFFECT_FORWARD] = {gw_do_forward, true},
    [GW_EFFECT_LOAD_STATE] = {gw_do_load_state, false},
    [GW_EFFECT_WRAP] = {gw_do_wrap, true},
    [GW_EFFECT_COLLECTIVE] = {gw_do_collective, false},
    [GW_EFFECT_OPTIMIZER] = {gw_do_optimizer, true},
    [GW_EFFECT_STEP] = {gw_do_step, false},
    [GW_EFFECT_ZERO_GRAD] = {gw_do_zero_grad, false},
    [GW_EFFECT_GET] = {gw_do_get, true},
    [GW_EFFECT_SET] = {gw_do_set, true},
    [GW_EFFECT_STORE] = {do_store, false},
    [GW_EFFECT_CALL] = {do_call, true},
    [GW_EFFECT_BEGIN_SCOPE] = {gw_do_begin_scope, true},
    [GW_EFFECT_END_SCOPE] = {gw_do_end_scope, false},
    [GW_EFFECT_RETAIN] = {gw_do_retain, false},
};

static bool has_result(const gw_declaration *declaration) {
    bool found = false;
    for (size_t i = 0; i < declaration->effects.count; i++) {
        const gw_effect *effect = &declaration->effects.items[i];
        found |= kinds[effect->kind].has_result && effect->result_slot == declaration->result_slot;
    }
    return found;
}

static void count_effect(gw_machine *machine, const gw_effect *effect) {
    machine->effects += gw_effect_trains(effect);
    if (gw_effect_trains(effect) && !machine->sim.ran_backward) {
        machine->began_training = gw_or(&machine->sim.space.guards, machine->began_training, machine->sim.space.path);
    }
}

void gw_run_effects(gw_effect_frame *frame, gw_effect_list effects) {
    gw_space *space = &frame->machine->sim.space;
    for (const gw_effect *effect = effects.items; effect < effects.items + effects.count; effect++) {
        gw_guard applies = gw_operands_truth(frame, effect->roles[GW_ROLE_WHEN]);
        applies = gw_without(&space->guards, applies, gw_role_truth(frame, effect, GW_ROLE_UNLESS));
        if (applies == GW_NEVER) {
            continue;
        }
        gw_guard others = gw_without(&space->guards, space->path, applies);
        gw_value before = frame->slots[effect->result_slot];
        space->path = applies;
        space->cost += 4;
        count_effect(frame->machine, effect);
        gw_value result = kinds[effect->kind].run(frame, effect);
        if (kinds[effect->kind].has_result) {
            frame->slots[effect->result_slot] = others == GW_NEVER ? result : gw_choose(space, applies, result, before);
        }
        space->path = gw_or(&space->guards, space->path, others);
    }
}

gw_value gw_call_declared(gw_machine *machine, const gw_invocation *call) {
    gw_sim *sim = &machine->sim;
    const gw_declaration *declaration = call->callee->declaration;
    g_autofree char *misfit = declaration->built_in ? NULL : gw_misfit_of(declaration, call);
    if (misfit) {
        gw_sim_note note = {GW_NOTE_LIMIT, sim->trail, gw_arena_copy_text(&sim->space.arena, misfit)};
        g_array_append_val(sim->notes, note);
        sim->stopped = true;
        gw_sim_may_go_on(sim);
        return gw_int(0);
    }
    if (call->result_size) {
        gw_forget(&sim->space, call->result_address, call->result_size);
    }
    for (size_t i = 0; i < call->count; i++) {
        gw_check_alive(machine, call->arguments[i]);
        if (!declaration->built_in) {
            gw_keep_alive(machine, call->arguments[i]);
        }
    }
    uint32_t serial = sim->space.serial;
    gw_value result = run_declaration(machine, call, declaration, call->arguments, call->count);
    if (declaration->built_in) {
        gw_enter_scope(machine, result, serial);
    }
    return result;
}
