#include "analyzer/c/control/footprint.h"

#include "analyzer/c/control/call.h"

typedef enum {
    REACHABLE,    /* all that the call can read */
    NEAR_WRITTEN, /* what it may write, and what overwritten pointers led to */
    WRITTEN,
} breadth;

/* The walk ignores guards, since it runs when those have grown too large. */
typedef struct {
    gw_machine *machine;
    breadth breadth;
    bool met_training_function, met_model;
    GHashTable *seen;   /* choices, objects and functions */
    GArray *values;     /* still to visit */
    GPtrArray *objects; /* that are written as a whole */
    GArray *ranges;     /* that are written */
} walk;

typedef struct {
    gw_value address;
    int64_t size;
    bool is_one_pointer; /* or a number of that size */
} written_range;

static walk begin_walk(gw_machine *machine, breadth how_broad) {
    return (walk){.machine = machine,
                  .breadth = how_broad,
                  .seen = g_hash_table_new(NULL, NULL),
                  .values = g_array_new(FALSE, FALSE, sizeof(gw_value)),
                  .objects = g_ptr_array_new(),
                  .ranges = g_array_new(FALSE, FALSE, sizeof(written_range))};
}

static void end_walk(walk *w) {
    g_hash_table_unref(w->seen);
    g_array_unref(w->values);
    g_ptr_array_unref(w->objects);
    g_array_unref(w->ranges);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(walk, end_walk)

static void add_value(walk *w, gw_value value) {
    g_array_append_val(w->values, value);
}

static void add_content(walk *w, const gw_object *object, gw_extent extent) {
    for (uint32_t i = gw_first_cell_from(object, extent.begin);
         i < object->cell_count && object->cells[i].offset < extent.end; i++) {
        add_value(w, object->cells[i].value);
        w->machine->sim.space.cost++;
    }
}

/* A variable that is reached only through a stored pointer, as settings often are, is taken to be only read. */
static void add_object(walk *w, gw_object *object) {
    if (object && (w->breadth == REACHABLE || !object->is_variable) && g_hash_table_add(w->seen, object)) {
        g_ptr_array_add(w->objects, object);
        add_content(w, object, (gw_extent){0, GW_WHOLE_OBJECT});
    }
}

static void add_target(walk *w, gw_value root, const gw_target *target) {
    gw_value address = gw_offset(&w->machine->sim.space, root, target->begin);
    int64_t size = target->end == GW_WHOLE_OBJECT ? GW_WHOLE_OBJECT : target->end - target->begin;
    written_range range = {address, size, size == sizeof(void *) && !target->is_kept};
    if (target->itself) {
        g_array_append_val(w->ranges, range);
    }
    bool goes_beyond = target->beyond || w->breadth == NEAR_WRITTEN;
    if (goes_beyond && address.kind == GW_VALUE_ADDRESS) {
        int64_t end = range.size == GW_WHOLE_OBJECT ? gw_extent_of(address).end : address.number + range.size;
        add_content(w, address.object, (gw_extent){address.number, end});
    } else if (goes_beyond) {
        add_value(w, address);
    }
}

/* Where the target's range starts from; a number if nowhere. */
static gw_value root_of(gw_machine *machine, const gw_target *target, const gw_footprint *footprint) {
    if (target->global) {
        return gw_reference(GW_VALUE_ADDRESS,
                            gw_global_object(machine, gw_linker_enter(machine->linker, target->global)));
    }
    if (footprint && !footprint->call) {
        gw_value local = gw_frame_local(footprint->frame, target->local);
        if (!target->in_pointee) {
            return local;
        }
        bool may_point = local.object->size == sizeof(void *);
        return may_point ? gw_load(&machine->sim.space, local, (gw_access){.type = GW_TYPE_ADDRESS}) : gw_int(0);
    }
    return footprint && target->local < footprint->call->count ? footprint->call->arguments[target->local] : gw_int(0);
}

/* Without a footprint, only those in globals. */
static void add_targets(walk *w, const gw_targets *targets, const gw_footprint *footprint) {
    for (uint32_t i = 0; i < targets->count; i++) {
        const gw_target *target = &targets->items[i];
        bool is_done = footprint && ((footprint->passage.first > 0 && target->in_prologue) ||
                                     (footprint->keeps_constants && target->gets_constant));
        gw_value root = is_done ? gw_int(0) : root_of(w->machine, target, footprint);
        if (root.kind != GW_VALUE_INT && root.kind != GW_VALUE_REAL) {
            add_target(w, root, target);
        }
    }
}

/* What the code that a passage leads to does with globals. */
static void add_named(walk *w, gw_passage passage) {
    g_autoptr(GPtrArray) named = gw_symbols_named(w->machine->linker, passage);
    for (guint i = 0; i < named->len; i++) {
        gw_symbol *symbol = gw_linker_enter(w->machine->linker, named->pdata[i]);
        bool is_function = symbol->form->flags & GW_IR_SYMBOL_FUNCTION;
        if (!is_function && w->breadth == REACHABLE) {
            add_object(w, symbol->state.object);
        } else if (is_function && g_hash_table_add(w->seen, symbol) && w->breadth != REACHABLE) {
            add_targets(w, gw_symbol_targets(w->machine->linker, symbol), NULL);
        }
    }
    w->machine->sim.space.cost += named->len;
}

static void visit(walk *w, gw_value value) {
    if (value.kind == GW_VALUE_CHOICE) {
        if (g_hash_table_add(w->seen, value.pointer)) {
            add_value(w, value.choice->then);
            add_value(w, value.choice->otherwise);
        }
    } else if (value.kind == GW_VALUE_FUNCTION) {
        if (gw_symbol_names_training(w->machine->linker, value.pointer)) {
            w->met_training_function = true;
        } else if (g_hash_table_add(w->seen, value.pointer)) {
            if (w->breadth != REACHABLE) {
                add_targets(w, gw_symbol_targets(w->machine->linker, value.pointer), NULL);
            }
            add_named(w, gw_whole_function(value.pointer));
        }
    } else if (value.kind == GW_VALUE_ADDRESS || value.kind == GW_VALUE_INSIDE) {
        add_object(w, value.object);
    } else if (value.kind == GW_VALUE_UNKNOWN) {
        add_object(w, value.term->stand_ins[GW_STAND_IN_OBJECT]);
    } else {
        w->met_model |= value.kind >= GW_VALUE_TENSOR;
    }
}

static void add_inputs(walk *w, const gw_footprint *footprint) {
    for (size_t i = 0; footprint->call && i < footprint->call->count; i++) {
        gw_value argument = footprint->call->arguments[i];
        if (w->breadth == REACHABLE && argument.kind == GW_VALUE_ADDRESS) {
            add_content(w, argument.object, gw_extent_of(argument));
        } else if (w->breadth == REACHABLE || argument.kind == GW_VALUE_FUNCTION) {
            add_value(w, argument);
        }
    }
    const gw_frame *frame = w->breadth == REACHABLE ? footprint->frame : NULL;
    for (uint32_t i = 0; frame && i < frame->code->function->local_count; i++) {
        add_object(w, frame->locals[i]);
    }
}

static void walk_over(walk *w, const gw_footprint *footprint) {
    gw_linker *linker = w->machine->linker;
    if (w->breadth != REACHABLE) {
        add_targets(w, footprint->call ? gw_symbol_targets(linker, footprint->call->callee) : footprint->targets,
                    footprint);
    }
    add_named(w, footprint->passage);
    add_inputs(w, footprint);
    while (w->values->len > 0) {
        gw_value value = g_array_index(w->values, gw_value, w->values->len - 1);
        g_array_set_size(w->values, w->values->len - 1);
        visit(w, value);
    }
}

gw_footprint gw_footprint_of_call(const gw_invocation *call) {
    return (gw_footprint){.passage = gw_whole_function(call->callee), .call = call};
}

bool gw_footprint_trains(gw_machine *machine, const gw_footprint *footprint) {
    g_auto(walk) reachable = begin_walk(machine, REACHABLE);
    g_auto(walk) written = begin_walk(machine, NEAR_WRITTEN);
    if (gw_passage_trains(machine->linker, footprint->passage)) {
        walk_over(&reachable, footprint);
    }
    walk_over(&written, footprint);
    return reachable.met_training_function || written.met_model;
}

void gw_footprint_forget(gw_machine *machine, const gw_footprint *footprint) {
    if (machine->sim.space.path == GW_NEVER) {
        return;
    }
    g_auto(walk) w = begin_walk(machine, WRITTEN);
    walk_over(&w, footprint);
    for (guint i = 0; i < w.ranges->len; i++) {
        written_range range = g_array_index(w.ranges, written_range, i);
        (range.is_one_pointer ? gw_forget : gw_forget_numbers)(&machine->sim.space, range.address, range.size);
    }
    for (guint i = 0; i < w.objects->len; i++) {
        gw_object_forget_numbers(&machine->sim.space, w.objects->pdata[i], 0, GW_WHOLE_OBJECT);
    }
}

gw_value gw_footprint_call(gw_machine *machine, const gw_footprint *footprint) {
    const gw_invocation *call = footprint->call;
    bool differs_by_rank = gw_arguments_depend_on_rank(machine, call);
    gw_footprint_forget(machine, footprint);
    return gw_unknown_result(machine, call, differs_by_rank);
}
