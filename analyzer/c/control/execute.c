/* The instructions. */
#include "analyzer/c/control/call.h"
#include "analyzer/c/control/idioms.h"

enum { FEW_ARGUMENTS = 8 };

static gw_value read_register(gw_frame *frame, uint32_t number) {
    gw_value value = frame->registers[number];
    return value.kind == GW_VALUE_CHOICE ? gw_narrow(&frame->machine->sim.space, value) : value;
}

/* Paths that wait elsewhere may still need the old value. */
static void write_register(gw_frame *frame, uint32_t number, gw_value value) {
    gw_space *space = &frame->machine->sim.space;
    if (frame->code->outlives_block[number] && frame->waiting && frame->waiting->len > 0) {
        value = gw_choose(space, space->path, value, frame->registers[number]);
    }
    frame->registers[number] = value;
}

/* An initializer holds on every path, whichever needs it first. */
static void initialize_global(gw_machine *machine, gw_symbol *global) {
    gw_space *space = &machine->sim.space;
    gw_guard path = space->path;
    gw_loop_watch *watch = space->watch;
    space->path = GW_ALWAYS;
    space->watch = NULL;
    gw_object *object = global->state.object = gw_object_new(space, 0);
    object->serial = 0;
    object->is_variable = true;
    if (global->resolution == GW_RESOLVED) {
        gw_zero(space, gw_reference(GW_VALUE_ADDRESS, object), GW_WHOLE_OBJECT);
    }
    if (gw_symbol_code(machine->linker, global)) {
        gw_call_defined(machine, &(gw_invocation){.callee = global});
    }
    object->constant = global->form->flags & GW_IR_SYMBOL_CONSTANT;
    if (!(global->form->flags & GW_IR_SYMBOL_PRIVATE)) {
        GW_APPEND(&space->arena, machine->exported, machine->exported_count, object);
    }
    space->path = machine->sim.stopped ? GW_NEVER : path;
    space->watch = watch;
}

gw_object *gw_global_object(gw_machine *machine, gw_symbol *global) {
    if (!global->state.object) {
        initialize_global(machine, global);
    }
    return global->state.object;
}

static gw_value address_of_symbol(gw_frame *frame, uint32_t index) {
    gw_symbol *symbol = gw_linker_resolve(frame->machine->linker, frame->function->definition.unit, index);
    if (symbol->form->flags & GW_IR_SYMBOL_FUNCTION) {
        return gw_reference(GW_VALUE_FUNCTION, symbol);
    }
    return gw_reference(GW_VALUE_ADDRESS, gw_global_object(frame->machine, symbol));
}

static gw_value make_call(gw_frame *frame, const gw_ir_call *form, bool is_void) {
    gw_value few[FEW_ARGUMENTS];
    g_autofree gw_value *many = form->argument_count > FEW_ARGUMENTS ? g_new(gw_value, form->argument_count) : NULL;
    gw_invocation call = {.arguments = many ? many : few,
                          .count = form->argument_count,
                          .forms = frame->function->unit->arguments + (form->argument_count ? form->first_argument : 0),
                          .is_void = is_void && !form->result_size,
                          .returns_address = form->flags & GW_IR_CALL_RETURNS_ADDRESS};
    for (size_t i = 0; i < call.count; i++) {
        call.arguments[i] = read_register(frame, call.forms[i].value);
    }
    if (form->result_address != GW_IR_NONE) {
        call.result_address = read_register(frame, form->result_address);
        call.result_size = form->result_size;
    }
    return gw_call_from(frame->machine, frame->function, form, read_register(frame, form->callee), &call);
}

static gw_value evaluate(gw_frame *frame, const gw_ir_instruction *at) {
    gw_space *space = &frame->machine->sim.space;
    switch (at->opcode) {
    case GW_IR_INT:
        return gw_int(at->imm);
    case GW_IR_FLOAT:
        return (gw_value){.kind = GW_VALUE_REAL, .number = at->imm};
    case GW_IR_STRING:
        return gw_reference(GW_VALUE_TEXT, frame->function->unit->strings + at->imm);
    case GW_IR_LOCAL:
        return gw_frame_local(frame, (uint32_t)at->imm);
    case GW_IR_SYMBOL:
        return address_of_symbol(frame, (uint32_t)at->imm);
    case GW_IR_MOVE:
        return read_register(frame, at->a);
    case GW_IR_CONVERT:
        return gw_convert(space, at->type, read_register(frame, at->a));
    case GW_IR_UNARY:
        return gw_unary(space, at->operation, at->type, read_register(frame, at->a));
    case GW_IR_BINARY:
        return gw_binary(space, at->operation, at->type, read_register(frame, at->a), read_register(frame, at->b));
    case GW_IR_OFFSET:
        return gw_offset(space, read_register(frame, at->a), at->imm);
    case GW_IR_INDEX:
        return gw_index(space, read_register(frame, at->a), read_register(frame, at->b), at->imm,
                        gw_is_real_type(at->type) ? GW_WHOLE_OBJECT : at->c);
    case GW_IR_MEMBER:
        return gw_member_address(space, read_register(frame, at->a), at->imm);
    case GW_IR_LOAD:
        return gw_load(space, read_register(frame, at->a), (gw_access){at->type, at->bit});
    case GW_IR_CALL:
        return make_call(frame, &frame->function->unit->calls[at->imm], at->dst == GW_IR_NONE);
    case GW_IR_VARIADIC:
        return frame->next_variadic < frame->call->count ? frame->call->arguments[frame->next_variadic++]
                                                         : gw_unknown(space);
    default:
        return gw_unknown(space);
    }
}

static bool is_inside(const gw_loop *loop, uint32_t target) {
    return target >= loop->head && target <= loop->last;
}

/* With an unknown bound, the paths that would have ended among skipped iterations fail the test just after the skip.
 * They never ran their last iteration, so they are not followed. */
static void drop_overtaken_paths(gw_frame *frame, const gw_ir_instruction *at, gw_guard *taken, gw_guard *other) {
    const gw_guards *guards = &frame->machine->sim.space.guards;
    bool stays = is_inside(frame->resumed, at->b);
    if (*taken != GW_NEVER && *other != GW_NEVER && stays != is_inside(frame->resumed, at->c) &&
        guards->nodes[*taken].variable > frame->variables_at_resume) {
        gw_guard *leaving = stays ? other : taken;
        gw_sim_cut_off(&frame->machine->sim, *leaving);
        *leaving = GW_NEVER;
        frame->resumed = NULL;
    }
}

static void branch(gw_frame *frame, const gw_ir_instruction *at) {
    gw_space *space = &frame->machine->sim.space;
    gw_guard taken = gw_truth(space, read_register(frame, at->a));
    gw_guard other = gw_without(&space->guards, space->path, taken);
    if (frame->resumed) {
        drop_overtaken_paths(frame, at, &taken, &other);
    }
    gw_frame_wait(frame, at->b, taken);
    gw_frame_wait(frame, at->c, other);
}

static void leave(gw_frame *frame, const gw_ir_instruction *at) {
    gw_space *space = &frame->machine->sim.space;
    gw_value value = at->a == GW_IR_NONE ? gw_int(0) : read_register(frame, at->a);
    if (at->imm != 0) {
        gw_copy(space, frame->call->result_address, value, at->imm);
    } else {
        frame->result = frame->returned == GW_NEVER ? value : gw_choose(space, space->path, value, frame->result);
    }
    frame->returned = gw_or(&space->guards, frame->returned, space->path);
}

/* Returns false where the block ends. */
static bool execute(gw_frame *frame, const gw_ir_instruction *at) {
    gw_space *space = &frame->machine->sim.space;
    switch (at->opcode) {
    case GW_IR_STORE:
        space->is_adding = space->watch && gw_store_adds(frame, at);
        gw_store(space, read_register(frame, at->a), (gw_access){at->type, at->bit}, read_register(frame, at->b));
        space->is_adding = false;
        return true;
    case GW_IR_COPY:
        gw_copy(space, read_register(frame, at->a), read_register(frame, at->b), at->imm);
        return true;
    case GW_IR_ZERO:
        gw_zero(space, read_register(frame, at->a), at->imm);
        return true;
    case GW_IR_FORGET:
        gw_forget(space, read_register(frame, at->a), at->imm);
        return true;
    case GW_IR_JUMP:
        gw_frame_wait(frame, at->b, space->path);
        return false;
    case GW_IR_BRANCH:
        branch(frame, at);
        return false;
    case GW_IR_RETURN:
        leave(frame, at);
        return false;
    case GW_IR_HALT:
        gw_sim_abandon(&frame->machine->sim, space->path);
        return false;
    default:
        break;
    }
    gw_value value = evaluate(frame, at);
    if (at->dst != GW_IR_NONE) {
        write_register(frame, at->dst, value);
    }
    return space->path != GW_NEVER;
}

void gw_run_block(gw_frame *frame, uint32_t start) {
    gw_space *space = &frame->machine->sim.space;
    for (uint32_t at = start;; at++) {
        if (at != start && frame->code->is_target[at]) {
            gw_frame_wait(frame, at, space->path);
            return;
        }
        space->cost++;
        space->place = &frame->code->instructions[at];
        if (!execute(frame, &frame->code->instructions[at])) {
            return;
        }
    }
}
