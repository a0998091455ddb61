#include "analyzer/c/control/frame.h"

#include "analyzer/c/control/call.h"
#include "analyzer/c/control/detours.h"

/* The index of the entry for `target`, or where it would go. */
static guint waiting_index(const gw_frame *frame, uint32_t target) {
    guint at = frame->waiting ? frame->waiting->len : 0;
    while (at > 0 && g_array_index(frame->waiting, gw_waiting, at - 1).target <= target) {
        at--;
    }
    return at;
}

static gw_waiting *find_waiting(const gw_frame *frame, uint32_t target) {
    guint at = waiting_index(frame, target);
    gw_waiting *entry =
        frame->waiting && at < frame->waiting->len ? &g_array_index(frame->waiting, gw_waiting, at) : NULL;
    return entry && entry->target == target ? entry : NULL;
}

void gw_frame_wait(gw_frame *frame, uint32_t target, gw_guard paths) {
    if (paths == GW_NEVER) {
        return;
    }
    gw_waiting *entry = find_waiting(frame, target);
    if (entry) {
        entry->paths = gw_or(&frame->machine->sim.space.guards, entry->paths, paths);
        return;
    }
    if (!frame->waiting) {
        frame->waiting = g_array_sized_new(FALSE, FALSE, sizeof(gw_waiting), 4);
    }
    gw_waiting added = {target, paths};
    g_array_insert_val(frame->waiting, waiting_index(frame, target), added);
}

gw_guard gw_frame_waiting_at(const gw_frame *frame, uint32_t target) {
    const gw_waiting *entry = find_waiting(frame, target);
    return entry ? entry->paths : GW_NEVER;
}

gw_guard gw_frame_take(gw_frame *frame, uint32_t target) {
    gw_guard paths = gw_frame_waiting_at(frame, target);
    if (paths != GW_NEVER) {
        g_array_remove_index(frame->waiting, waiting_index(frame, target));
    }
    return paths;
}

/* The earliest target with waiting paths in the part that gw_run_waiting covers, or GW_IR_NONE. */
static uint32_t next_target(const gw_frame *frame, const gw_loop *loop) {
    guint at = loop ? waiting_index(frame, loop->head) : frame->waiting ? frame->waiting->len : 0;
    uint32_t target = at > 0 ? g_array_index(frame->waiting, gw_waiting, at - 1).target : GW_IR_NONE;
    return loop && target > loop->last ? GW_IR_NONE : target;
}

/* Takes the paths that gw_run_waiting would run. */
static gw_guard take_all(gw_frame *frame, const gw_loop *loop) {
    gw_guard paths = GW_NEVER;
    for (uint32_t target; (target = next_target(frame, loop)) != GW_IR_NONE;) {
        paths = gw_or(&frame->machine->sim.space.guards, paths, gw_frame_take(frame, target));
    }
    return paths;
}

static gw_guard waiting_in(const gw_frame *frame, const gw_loop *loop) {
    gw_guard paths = GW_NEVER;
    for (guint i = 0; i < frame->waiting->len; i++) {
        gw_waiting entry = g_array_index(frame->waiting, gw_waiting, i);
        bool is_inside = entry.target >= loop->head && entry.target <= loop->last;
        paths = is_inside ? gw_or(&frame->machine->sim.space.guards, paths, entry.paths) : paths;
    }
    return paths;
}

/* An opaque loop ends as usual on all paths. Its other ways out, which mostly handle errors, are not followed. */
static void run_unless_opaque(gw_frame *frame, const gw_loop *loop) {
    gw_detour detour;
    frame->machine->sim.space.path = waiting_in(frame, loop);
    gw_detour_kind kind = gw_detour_of_loop(frame, loop, &detour);
    if (kind == GW_DETOUR_OPAQUE) {
        gw_footprint_forget(frame->machine, &detour.footprint);
        gw_guard paths = gw_frame_take(frame, loop->head);
        gw_frame_wait(frame, loop->last + 1, gw_or(&frame->machine->sim.space.guards, paths, take_all(frame, loop)));
        return;
    }
    gw_run_loop(frame, loop, kind == GW_DETOUR_BRIEF);
    if (kind == GW_DETOUR_BRIEF) {
        frame->machine->sim.space.path = gw_frame_waiting_at(frame, loop->last + 1);
        detour.footprint.keeps_constants = true;
        gw_footprint_forget(frame->machine, &detour.footprint);
    }
    if (kind != GW_NO_DETOUR) {
        gw_detour_end(frame->machine, &detour);
    }
}

void gw_run_waiting(gw_frame *frame, const gw_loop *loop) {
    uint32_t target;
    while ((target = next_target(frame, loop)) != GW_IR_NONE && gw_machine_may_go_on(frame->machine)) {
        const gw_loop *inner = frame->code->loops ? frame->code->loops[target] : NULL;
        if (inner == loop) {
            frame->machine->sim.space.path = gw_frame_take(frame, target);
            gw_run_block(frame, target);
            continue;
        }
        while (inner->outer != loop) {
            inner = inner->outer;
        }
        run_unless_opaque(frame, inner);
    }
}

static const gw_ir_local *local_form(const gw_frame *frame, uint32_t index) {
    return &frame->function->unit->locals[frame->code->function->first_local + index];
}

gw_value gw_frame_local(gw_frame *frame, uint32_t index) {
    gw_machine *machine = frame->machine;
    gw_object *object = frame->locals[index];
    if (!object) {
        object = machine->free_objects ? machine->free_objects : GW_NEW(&machine->sim.space.arena, gw_object);
        machine->free_objects = object->next_free;
        *object = (gw_object){.cells = object->cells,
                              .cell_capacity = object->cell_capacity,
                              .size = local_form(frame, index)->size,
                              .alive = frame->entered,
                              .serial = frame->serial,
                              .is_variable = true};
        frame->locals[index] = object;
    }
    return gw_reference(GW_VALUE_ADDRESS, object);
}

static void release_locals(gw_frame *frame) {
    for (uint32_t i = 0; i < frame->code->function->local_count; i++) {
        if (frame->locals[i]) {
            frame->locals[i]->next_free = frame->machine->free_objects;
            frame->machine->free_objects = frame->locals[i];
        }
    }
}

/* A scalar's type is not given, and matters only for its size. */
static gw_access access_of_size(uint32_t size) {
    return (gw_access){.type = size == 1   ? GW_TYPE_I8
                               : size == 2 ? GW_TYPE_I16
                               : size == 4 ? GW_TYPE_I32
                                           : GW_TYPE_I64};
}

static void bind_parameters(gw_frame *frame) {
    gw_space *space = &frame->machine->sim.space;
    frame->next_variadic = frame->code->function->parameter_count;
    for (uint32_t i = 0; i < MIN(frame->next_variadic, frame->call->count); i++) {
        const gw_ir_local *form = local_form(frame, i);
        gw_value local = gw_frame_local(frame, i);
        if (form->aggregate) {
            gw_copy(space, local, frame->call->arguments[i], form->size);
        } else {
            gw_object_write(space, local.object, 0, access_of_size(form->size), frame->call->arguments[i]);
        }
    }
}

static gw_value run_function(gw_machine *machine, const gw_invocation *call, bool only_prologue) {
    gw_space *space = &machine->sim.space;
    const gw_code *code = gw_symbol_code(machine->linker, call->callee);
    const gw_ir_function *function = code->function;
    g_autofree gw_value *memory =
        g_malloc0((function->register_count + 1) * sizeof(gw_value) + function->local_count * sizeof(gw_object *));
    gw_frame frame = {.machine = machine,
                      .function = call->callee,
                      .code = code,
                      .call = call,
                      .entered = space->path,
                      .serial = ++space->serial,
                      .registers = memory,
                      .locals = (gw_object **)(memory + function->register_count)};
    machine->sim.depth++;
    space->cost += (function->register_count + function->local_count) / 16;
    bind_parameters(&frame);
    if (code->is_target[0]) {
        gw_frame_wait(&frame, 0, space->path);
    } else if (gw_machine_may_go_on(machine)) {
        gw_run_block(&frame, 0);
    }
    if (only_prologue) {
        frame.returned = gw_or(&space->guards, frame.returned, take_all(&frame, NULL));
    }
    gw_run_waiting(&frame, NULL);
    machine->sim.depth--;
    release_locals(&frame);
    if (frame.waiting) {
        g_array_unref(frame.waiting);
    }
    space->path = machine->sim.stopped ? GW_NEVER : frame.returned;
    return gw_simplify(space, frame.result);
}

gw_value gw_call_defined(gw_machine *machine, const gw_invocation *call) {
    return run_function(machine, call, false);
}

void gw_call_prologue(gw_machine *machine, const gw_invocation *call) {
    run_function(machine, call, true);
}
