#include "analyzer/c/control/call.h"

#include "analyzer/c/control/detours.h"
#include "analyzer/c/control/summary.h"
#include "analyzer/c/effects/scopes.h"

#include <string.h>

enum {
    COSTLY = 50000, /* a function that never touches a tensor is followed twice at this price, and not again */
    MAX_RECURSION = 256,
    FEW_NARROWINGS = 3, /* recursion under unknown conditions goes this deep, */
    MAX_NARROWINGS = 16 /* or this deep while it is cheap */
};

/* Returns false, with what stands for the call's result, if the recursion has gone far enough. */
static bool may_recurse(gw_machine *machine, const gw_invocation *call, gw_value *result) {
    gw_symbol *callee = call->callee;
    bool costly = gw_total_cost(&machine->sim.space) - callee->state.cost_before > COSTLY;
    bool unbounded = callee->state.narrowings > (costly ? FEW_NARROWINGS : MAX_NARROWINGS);
    bool too_deep = callee->state.active > MAX_RECURSION;
    if (!costly && !unbounded && !too_deep) {
        return true;
    }
    gw_footprint footprint = gw_footprint_of_call(call);
    if (!gw_symbol_names_training(machine->linker, callee) && !gw_footprint_trains(machine, &footprint)) {
        *result = gw_footprint_call(machine, &footprint);
    } else if (!gw_symbol_trains(machine->linker, callee)) {
        *result = gw_call_harmless(machine, call);
    } else if (unbounded) {
        gw_sim_abandon(&machine->sim, machine->sim.space.path);
    } else if (too_deep) {
        gw_sim_add_note(&machine->sim, machine->sim.trail, "the recursion of %s is followed only %d calls deep",
                        callee->name, MAX_RECURSION);
        gw_sim_abandon(&machine->sim, machine->sim.space.path);
    } else {
        return true;
    }
    return false;
}

static gw_value follow(gw_machine *machine, const gw_invocation *call) {
    gw_symbol *callee = call->callee;
    gw_value result = gw_int(0);
    if (callee->state.summary) {
        return gw_call_summary(machine, call);
    }
    bool summarizes = callee->state.too_costly && callee->state.active == 0;
    if (callee->state.active == 0) {
        callee->state.cost_before = gw_total_cost(&machine->sim.space);
    } else if (!may_recurse(machine, call, &result)) {
        return result;
    }
    gw_guard outer_path = callee->state.path;
    bool narrows = callee->state.active > 0 && outer_path != machine->sim.space.path;
    callee->state.path = machine->sim.space.path;
    callee->state.narrowings += narrows;
    callee->state.active++;
    result = summarizes ? gw_call_and_summarize(machine, call) : gw_call_defined(machine, call);
    callee->state.active--;
    callee->state.narrowings -= narrows;
    callee->state.path = outer_path;
    callee->state.too_costly = callee->state.active == 0 &&
                               gw_total_cost(&machine->sim.space) - callee->state.cost_before > COSTLY &&
                               !gw_symbol_trains(machine->linker, callee);
    return result;
}

/* The prologue is still run, since that is where a function sets its defaults. */
static gw_value call_opaque(gw_machine *machine, gw_footprint *footprint) {
    gw_symbol *callee = footprint->call->callee;
    if (callee->state.active == 0) {
        callee->state.active++;
        gw_call_prologue(machine, footprint->call);
        callee->state.active--;
        footprint->passage.first = callee->code->prologue;
    }
    return gw_footprint_call(machine, footprint);
}

static gw_value follow_unless_opaque(gw_machine *machine, const gw_invocation *call) {
    gw_detour detour;
    gw_detour_kind kind = gw_detour_of_call(machine, call, &detour);
    gw_value result = kind == GW_DETOUR_OPAQUE ? call_opaque(machine, &detour.footprint) : follow(machine, call);
    if (kind == GW_DETOUR_BEGUN) {
        gw_detour_end(machine, &detour);
    }
    return result;
}

gw_value gw_call(gw_machine *machine, const gw_invocation *call) {
    gw_symbol *callee = call->callee;
    if (!callee) {
        return gw_call_absent(machine, call);
    }
    if (callee->declaration) {
        return gw_call_declared(machine, call);
    }
    bool is_system = callee->form->flags & GW_IR_SYMBOL_SYSTEM;
    if (gw_symbol_code(machine->linker, callee) && !(is_system && callee->library_function)) {
        return follow_unless_opaque(machine, call);
    }
    if (callee->library_function) {
        return gw_call_library(machine, call);
    }
    return is_system || g_str_has_prefix(callee->name, "__builtin_") ? gw_call_harmless(machine, call)
                                                                     : gw_call_absent(machine, call);
}

typedef struct {
    gw_machine *machine;
    const gw_symbol *caller;
    const gw_ir_call *form; /* NULL for a call back */
    const gw_invocation *call;
} dispatch;

static const gw_value *kept_arguments(gw_space *space, const gw_invocation *call) {
    bool keep = false;
    for (size_t i = 0; i < call->count; i++) {
        keep |= call->arguments[i].kind >= GW_VALUE_TENSOR;
    }
    size_t size = call->count * sizeof *call->arguments;
    return keep ? memcpy(gw_arena_allocate(&space->arena, size), call->arguments, size) : NULL;
}

typedef struct {
    gw_trial_call shared;
    gw_invocation call;
} trial_call;

static gw_value make_trial_call(gw_sim *sim, gw_trial_call *shared) {
    gw_invocation call = ((trial_call *)shared)->call;
    call.arguments = shared->arguments;
    return gw_call(gw_machine_of(sim), &call);
}

static gw_value call_in_trial(gw_machine *machine, const gw_invocation *call) {
    trial_call made = {{make_trial_call, sizeof made, call->arguments, call->count, call->returns_address}, *call};
    gw_value result = gw_trial_make_call(machine->trial, &machine->sim, &made.shared);
    const gw_patch *patch = gw_trial_patch(machine->trial, machine->sim.trail);
    if (patch && patch->remedy == GW_REMEDY_RETAIN_TENSOR) {
        gw_keep_alive(machine, result);
    }
    return result;
}

static gw_value call_one(void *context, gw_value callee) {
    const dispatch *d = context;
    gw_machine *machine = d->machine;
    if (callee.kind != GW_VALUE_FUNCTION && callee.kind != GW_VALUE_UNKNOWN) {
        gw_sim_abandon(&machine->sim, machine->sim.space.path);
        return gw_int(0);
    }
    gw_invocation call = *d->call;
    call.callee = callee.kind == GW_VALUE_FUNCTION ? callee.pointer : NULL;
    if (!d->form) {
        return gw_call(machine, &call);
    }
    const gw_trail *trail =
        gw_sim_enter_call(&machine->sim, (gw_trail){.site = gw_site_of_call(machine->linker, d->caller, d->form),
                                                    .caller = d->caller->name,
                                                    .callee = call.callee ? call.callee->name : "an unknown function",
                                                    .function = call.callee,
                                                    .arguments = kept_arguments(&machine->sim.space, &call),
                                                    .argument_count = (uint32_t)call.count});
    gw_value result = machine->trial ? call_in_trial(machine, &call) : gw_call(machine, &call);
    machine->sim.trail = trail->outer;
    return result;
}

gw_value gw_call_from(gw_machine *machine, const gw_symbol *caller, const gw_ir_call *form, gw_value callee,
                      const gw_invocation *call) {
    dispatch d = {machine, caller, form, call};
    return gw_for_each(&machine->sim.space, callee, call_one, &d);
}

gw_value gw_call_back(gw_machine *machine, gw_value callee, gw_value *arguments, size_t count) {
    gw_invocation call = {.arguments = arguments, .count = count, .returns_address = true};
    return gw_call_from(machine, NULL, NULL, callee, &call);
}
