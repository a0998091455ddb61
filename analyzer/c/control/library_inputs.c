/* The functions of the C library through which ranks come to differ: clocks, and files whose name or position comes
 * from the rank. A file that is open is an unknown, and its stand-in object says whether it is such a one. */
#include "analyzer/c/control/library.h"

const gw_term *gw_shard_content(gw_space *space) {
    gw_term *content = gw_term_fresh(space);
    content->holds_data = true;
    return content;
}

gw_guard gw_arguments_hold_shard(gw_space *space, const gw_value *arguments, size_t count, bool follows_pointers) {
    gw_guard differs = GW_NEVER;
    for (size_t i = 0; i < count; i++) {
        differs = gw_or(&space->guards, differs, gw_differs_by_rank(space, arguments[i]));
        gw_alternatives addresses;
        addresses.count = 0;
        gw_alternatives_add(space, &addresses, follows_pointers ? space->path : GW_NEVER, arguments[i]);
        for (size_t j = 0; j < addresses.count; j++) {
            bool is_shard = gw_points_to_shard(space, addresses.items[j].value);
            differs = gw_or(&space->guards, differs, is_shard ? addresses.items[j].guard : GW_NEVER);
        }
    }
    return differs;
}

static gw_value read_clock(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    for (size_t i = 0; i < call->count; i++) {
        if (call->arguments[i].kind == GW_VALUE_ADDRESS) {
            gw_fill_numbers(space, call->arguments[i], gw_writable_size(call->arguments[i]),
                            gw_unknown_by_rank(space).term);
        }
    }
    return gw_unknown_by_rank(space);
}

static gw_value fill_from_clock(gw_machine *machine, const gw_invocation *call) {
    read_clock(machine, call);
    return gw_int(g_str_equal(call->callee->name, "timespec_get"));
}

static gw_value mark_as_shard(void *space, gw_value file) {
    gw_object *object = file.kind == GW_VALUE_UNKNOWN ? gw_object_at(space, file) : NULL;
    if (object) {
        object->holds_shard = true;
        object->content = gw_shard_content(space);
    }
    return file;
}

static bool holds_shard(gw_machine *machine, const gw_value *arguments, size_t count) {
    return gw_arguments_hold_shard(&machine->sim.space, arguments, count, true) != GW_NEVER;
}

static gw_value open_file(gw_machine *machine, const gw_invocation *call) {
    bool is_shard = holds_shard(machine, call->arguments, call->count);
    gw_value file = gw_call_harmless(machine, call);
    return is_shard ? gw_for_each(&machine->sim.space, file, mark_as_shard, &machine->sim.space) : file;
}

static gw_value seek_file(gw_machine *machine, const gw_invocation *call) {
    if (holds_shard(machine, call->arguments + 1, 1)) {
        gw_for_each(&machine->sim.space, call->arguments[0], mark_as_shard, &machine->sim.space);
    }
    return gw_call_harmless(machine, call);
}

/* The arguments from `first` up to `end` are filled, and the others say from where. */
static gw_value read_into(gw_machine *machine, const gw_invocation *call, size_t first, size_t end) {
    gw_space *space = &machine->sim.space;
    bool is_shard =
        holds_shard(machine, call->arguments, first) || holds_shard(machine, call->arguments + end, call->count - end);
    gw_value result = gw_call_harmless(machine, call);
    for (size_t i = first; is_shard && i < end; i++) {
        gw_fill_numbers(space, call->arguments[i], gw_writable_size(call->arguments[i]), gw_shard_content(space));
    }
    return result;
}

static gw_value read_stream(gw_machine *machine, const gw_invocation *call) {
    return read_into(machine, call, 0, 1);
}

static gw_value read_descriptor(gw_machine *machine, const gw_invocation *call) {
    return read_into(machine, call, 1, 2);
}

static gw_value scan(gw_machine *machine, const gw_invocation *call) {
    return read_into(machine, call, 2, call->count);
}

static const gw_library_function functions[] = {
    {"MPI_Wtime", read_clock, 0},
    {"clock", read_clock, 0},
    {"clock_gettime", fill_from_clock, 2},
    {"difftime", gw_library_pure, 2},
    {"fgets", read_stream, 3},
    {"fopen", open_file, 2},
    {"fread", read_stream, 4},
    {"fscanf", scan, 2},
    {"fseek", seek_file, 3},
    {"fseeko", seek_file, 3},
    {"gettimeofday", fill_from_clock, 1},
    {"lseek", seek_file, 3},
    {"mmap", open_file, 6},
    {"omp_get_wtime", read_clock, 0},
    {"open", open_file, 2},
    {"pread", read_descriptor, 4},
    {"read", read_descriptor, 3},
    {"sscanf", scan, 2},
    {"time", read_clock, 1},
    {"timespec_get", fill_from_clock, 2},
};

const gw_library_part gw_library_inputs = {functions, G_N_ELEMENTS(functions)};
