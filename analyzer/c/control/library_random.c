/* The random numbers of the C library, which differ by rank if their seed does. */
#include "analyzer/c/control/library.h"
#include "analyzer/training/collective.h"

static bool *generator_of(gw_machine *machine, const gw_invocation *call) {
    return &machine->random_differs_by_rank[g_str_has_suffix(call->callee->library_function->name, "48")];
}

static gw_value seed(gw_machine *machine, const gw_invocation *call) {
    *generator_of(machine, call) = gw_differs_by_rank(&machine->sim.space, call->arguments[0]) != GW_NEVER;
    return gw_int(0);
}

static gw_value limit(void *space, gw_value number) {
    gw_term_limit(space, number.term, 0, INT32_MAX);
    return number;
}

static gw_value draw(gw_machine *machine, bool differs_by_rank) {
    return differs_by_rank ? gw_unknown_for_each_rank(&machine->sim) : gw_unknown(&machine->sim.space);
}

static gw_value any_number(gw_machine *machine, const gw_invocation *call) {
    return draw(machine, *generator_of(machine, call));
}

static gw_value natural_number(gw_machine *machine, const gw_invocation *call) {
    return gw_for_each(&machine->sim.space, any_number(machine, call), limit, &machine->sim.space);
}

static gw_value from_own_state(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    bool differs_by_rank = gw_arguments_hold_shard(space, call->arguments, 1, true) != GW_NEVER;
    gw_call_harmless(machine, call);
    if (differs_by_rank) {
        gw_fill_numbers(space, call->arguments[0], sizeof(unsigned), gw_unknown_by_rank(space).term);
    }
    return gw_for_each(space, draw(machine, differs_by_rank), limit, space);
}

/* A usual seed. */
static gw_value process_id(gw_machine *machine, const gw_invocation *call) {
    (void)call;
    if (machine->process_id.kind != GW_VALUE_UNKNOWN) {
        machine->process_id = limit(&machine->sim.space, gw_unknown_by_rank(&machine->sim.space));
    }
    return machine->process_id;
}

static const gw_library_function functions[] = {
    {"drand48", any_number, 0},    {"getpid", process_id, 0},   {"lrand48", natural_number, 0},
    {"mrand48", any_number, 0},    {"rand", natural_number, 0}, {"rand_r", from_own_state, 1},
    {"random", natural_number, 0}, {"srand", seed, 1},          {"srand48", seed, 1},
    {"srandom", seed, 1},
};

const gw_library_part gw_library_random = {functions, G_N_ELEMENTS(functions)};
