/* The functions of the C library that move pointers or end paths. Allocation never fails. */
#include "analyzer/c/control/library.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const gw_access pointer_access = {.type = GW_TYPE_ADDRESS};

/* The largest that it may be. */
static int64_t size_of(gw_space *space, gw_value size) {
    gw_alternatives sizes;
    gw_alternatives_of(space, size, &sizes);
    int64_t largest = 0;
    for (size_t i = 0; i < sizes.count; i++) {
        gw_value one = sizes.items[i].value;
        largest = MAX(largest, one.kind == GW_VALUE_INT && one.number >= 0 ? one.number : GW_WHOLE_OBJECT);
    }
    return MIN(largest, GW_WHOLE_OBJECT);
}

static gw_value allocate_bytes(gw_space *space, gw_value size) {
    int64_t bytes = size_of(space, size);
    return gw_reference(GW_VALUE_ADDRESS, gw_object_new(space, bytes == GW_WHOLE_OBJECT ? 0 : bytes));
}

static gw_value allocate(gw_machine *machine, const gw_invocation *call) {
    return allocate_bytes(&machine->sim.space, call->arguments[call->count - 1]);
}

static gw_value allocate_zeros(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    gw_value block =
        allocate_bytes(space, gw_binary(space, GW_OP_MULTIPLY, GW_TYPE_I64, call->arguments[0], call->arguments[1]));
    gw_zero(space, block, GW_WHOLE_OBJECT);
    return block;
}

static gw_value allocate_into(gw_machine *machine, const gw_invocation *call) {
    gw_store(&machine->sim.space, call->arguments[0], pointer_access, allocate(machine, call));
    return gw_int(0);
}

static gw_value grow_block(void *context, gw_value block) {
    if (block.kind == GW_VALUE_INT) {
        return gw_reference(GW_VALUE_ADDRESS, gw_object_new(context, 0));
    }
    if (block.kind == GW_VALUE_ADDRESS) {
        block.object->size = 0;
    }
    return block;
}

static gw_value reallocate(gw_machine *machine, const gw_invocation *call) {
    return gw_for_each(&machine->sim.space, call->arguments[0], grow_block, &machine->sim.space);
}

static gw_value copy_bytes(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    gw_copy(space, call->arguments[0], call->arguments[1], size_of(space, call->arguments[2]));
    return call->arguments[0];
}

static gw_value set_bytes(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    int64_t size = size_of(space, call->arguments[2]);
    if (gw_same_value(call->arguments[1], gw_int(0))) {
        gw_zero(space, call->arguments[0], size);
    } else {
        gw_forget(space, call->arguments[0], size);
    }
    return call->arguments[0];
}

static gw_value succeed(gw_machine *machine, const gw_invocation *call) {
    (void)machine;
    (void)call;
    return gw_int(0);
}

static gw_value first_argument(gw_machine *machine, const gw_invocation *call) {
    (void)machine;
    return call->arguments[0];
}

static gw_value leave_process(gw_machine *machine, const gw_invocation *call) {
    gw_sim_abandon(&machine->sim, gw_truth(&machine->sim.space, call->arguments[0]));
    machine->sim.space.path = GW_NEVER;
    return gw_int(0);
}

/* The thread runs at once, with a grad mode of its own. */
static gw_value run_thread(gw_machine *machine, gw_value function, gw_value argument) {
    gw_guard grad_enabled = machine->sim.grad_enabled;
    machine->sim.grad_enabled = GW_ALWAYS;
    gw_value scope = machine->scope;
    machine->scope = gw_int(0);
    gw_call_back(machine, function, &argument, 1);
    machine->scope = scope;
    machine->sim.grad_enabled = grad_enabled;
    return gw_int(0);
}

static gw_value start_posix_thread(gw_machine *machine, const gw_invocation *call) {
    return run_thread(machine, call->arguments[2], call->arguments[3]);
}

static gw_value start_thread(gw_machine *machine, const gw_invocation *call) {
    return run_thread(machine, call->arguments[1], call->arguments[2]);
}

/* An option may set a flag through the pointer in its entry. */
static gw_value parse_long_options(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    for (gw_value entry = call->arguments[3]; entry.kind == GW_VALUE_ADDRESS;
         entry = gw_offset(space, entry, sizeof(struct option))) {
        if (gw_load(space, entry, pointer_access).kind != GW_VALUE_TEXT) {
            break;
        }
        gw_value flag = gw_load(space, gw_offset(space, entry, offsetof(struct option, flag)), pointer_access);
        gw_forget_numbers(space, flag, sizeof(int));
    }
    return gw_call_harmless(machine, call);
}

static const gw_library_function functions[] = {
    {"_Exit", leave_process, 1},
    {"__sigsetjmp", succeed, 0},
    {"_exit", leave_process, 1},
    {"_setjmp", succeed, 0},
    {"aligned_alloc", allocate, 2},
    {"alloca", allocate, 1},
    {"calloc", allocate_zeros, 2},
    {"exit", leave_process, 1},
    {"expect", first_argument, 1},
    {"fflush", succeed, 0},
    {"fprintf", succeed, 0},
    {"fputs", succeed, 0},
    {"free", succeed, 0},
    {"getopt_long", parse_long_options, 4},
    {"getopt_long_only", parse_long_options, 4},
    {"malloc", allocate, 1},
    {"memcpy", copy_bytes, 3},
    {"memmove", copy_bytes, 3},
    {"memset", set_bytes, 3},
    {"posix_memalign", allocate_into, 3},
    {"printf", succeed, 0},
    {"pthread_create", start_posix_thread, 4},
    {"pthread_join", succeed, 0},
    {"puts", succeed, 0},
    {"realloc", reallocate, 2},
    {"reallocarray", reallocate, 3},
    {"setjmp", succeed, 0},
    {"thrd_create", start_thread, 3},
    {"va_end", succeed, 0},
    {"va_start", succeed, 0},
};

static const gw_library_part core = {functions, G_N_ELEMENTS(functions)};

static int compare_names(const void *name, const void *function) {
    return strcmp(name, ((const gw_library_function *)function)->name);
}

const gw_library_function *gw_library_find(const char *name) {
    static const char builtin[] = "__builtin_";
    name += g_str_has_prefix(name, builtin) ? sizeof builtin - 1 : 0;
    const gw_library_part *parts[] = {&core, &gw_library_texts, &gw_library_numbers, &gw_library_random,
                                      &gw_library_inputs};
    const gw_library_function *found = NULL;
    for (size_t i = 0; !found && i < G_N_ELEMENTS(parts); i++) {
        found = bsearch(name, parts[i]->functions, parts[i]->count, sizeof *found, compare_names);
    }
    return found;
}

gw_value gw_call_library(gw_machine *machine, const gw_invocation *call) {
    const gw_library_function *function = call->callee->library_function;
    return call->count >= function->arguments ? function->model(machine, call) : gw_call_harmless(machine, call);
}
