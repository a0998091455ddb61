/* Calls of functions whose source and effects are both unknown. */
#include "analyzer/c/control/call.h"
#include "analyzer/training/collective.h"
#include "analyzer/training/module.h"

enum { MAX_SCALAR = 8, MAX_FEEDS = 16 };

int64_t gw_writable_size(gw_value address) {
    if (address.kind != GW_VALUE_ADDRESS || address.number == gw_extent_of(address).begin) {
        return GW_WHOLE_OBJECT;
    }
    const gw_object *object = address.object;
    uint32_t at = gw_first_cell_from(object, address.number);
    bool is_cell = at < object->cell_count && object->cells[at].offset == address.number;
    return is_cell ? gw_access_size(object->cells[at].access) : MAX_SCALAR;
}

/* A parameter that points to a struct says how large it is. */
static int64_t writable_size(const gw_invocation *call, size_t argument) {
    int64_t size = 0;
    const gw_symbol *callee = call->callee;
    for (uint32_t i = 0; callee && i < callee->form->field_count; i++) {
        const gw_ir_field *field = &callee->unit->fields[callee->form->first_field + i];
        if (field->parameter == argument) {
            size = MAX(size, field->offset + gw_access_size((gw_access){.type = (uint8_t)field->type}));
        }
    }
    gw_value address = call->arguments[argument];
    return size && address.number != 0 ? size : gw_writable_size(address);
}

static bool is_writable(const gw_invocation *call, size_t argument) {
    return !call->forms ||
           (!(call->forms[argument].flags & GW_IR_ARGUMENT_READ_ONLY) && call->forms[argument].size == 0);
}

gw_value gw_unknown_result(gw_machine *machine, const gw_invocation *call, bool differs_by_rank) {
    gw_space *space = &machine->sim.space;
    if (call->result_size) {
        gw_forget(space, call->result_address, call->result_size);
    }
    if (differs_by_rank && !call->returns_address) {
        return gw_unknown_for_each_rank(&machine->sim);
    }
    gw_value result = gw_unknown(space);
    result.term->source = machine->sim.trail;
    return result;
}

static void note_callback(gw_machine *machine, gw_symbol *function) {
    if (gw_symbol_names_training(machine->linker, function)) {
        gw_sim_add_note(&machine->sim, machine->sim.trail,
                        "%s is passed to %s, and what happens when it is called is not analysed", function->name,
                        machine->sim.trail->callee);
    }
}

bool gw_arguments_depend_on_rank(gw_machine *machine, const gw_invocation *call) {
    bool depend = false;
    for (size_t i = 0; !depend && i < call->count; i++) {
        depend = gw_depends_on_rank(&machine->sim, call->arguments[i]);
    }
    return depend;
}

gw_value gw_call_harmless(gw_machine *machine, const gw_invocation *call) {
    bool differs_by_rank = gw_arguments_depend_on_rank(machine, call);
    for (size_t i = 0; i < call->count; i++) {
        gw_value argument = call->arguments[i];
        if (argument.kind == GW_VALUE_FUNCTION) {
            note_callback(machine, argument.pointer);
        } else if (!gw_is_number(argument) && is_writable(call, i)) {
            gw_forget_numbers(&machine->sim.space, argument, writable_size(call, i));
        }
    }
    return gw_unknown_result(machine, call, differs_by_rank);
}

/* What a function can reach from its arguments. */
typedef struct {
    gw_machine *machine;
    uint32_t mark;
    GPtrArray *objects;
    gw_value feeds[MAX_FEEDS]; /* tensors, which its result may be computed from */
    size_t feed_count;
    bool has_model;
} escape;

static gw_value reach(void *context, gw_value value) {
    escape *e = context;
    gw_machine *machine = e->machine;
    if (value.kind == GW_VALUE_UNKNOWN && value.term->stand_ins[GW_STAND_IN_MODULE]) {
        value = gw_reference(GW_VALUE_MODULE, value.term->stand_ins[GW_STAND_IN_MODULE]);
    }
    if (value.kind == GW_VALUE_MODULE || value.kind == GW_VALUE_OPTIMIZER) {
        gw_sim_lose_track(&machine->sim, value);
        e->has_model = true;
    } else if (value.kind == GW_VALUE_FUNCTION) {
        note_callback(machine, value.pointer);
    } else if (value.kind == GW_VALUE_ADDRESS || value.kind == GW_VALUE_INSIDE) {
        if (value.object->mark != e->mark) {
            value.object->mark = e->mark;
            g_ptr_array_add(e->objects, value.object);
        }
    } else if (gw_sim_is_tensor(value) && e->feed_count < MAX_FEEDS) {
        e->feeds[e->feed_count++] = gw_choose(&machine->sim.space, machine->sim.space.path, value, gw_int(0));
    }
    return value;
}

gw_value gw_call_absent(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    escape e = {.machine = machine, .mark = ++machine->sim.marks, .objects = objects};
    for (size_t i = 0; i < call->count; i++) {
        gw_for_each(space, call->arguments[i], reach, &e);
    }
    for (size_t i = 0; i < objects->len; i++) {
        const gw_object *object = objects->pdata[i];
        for (uint32_t j = 0; j < object->cell_count; j++) {
            gw_for_each(space, object->cells[j].value, reach, &e);
        }
        space->cost += object->cell_count;
    }
    if (e.has_model) {
        gw_sim_add_note(&machine->sim, machine->sim.trail, "lost track of a model: it is passed to %s, %s",
                        machine->sim.trail->callee, gw_why_absent(call->callee));
    }
    gw_value result = gw_call_harmless(machine, call);
    if (call->returns_address && e.feed_count > 0) {
        gw_sim_guess_result(&machine->sim, result.term, e.feeds, e.feed_count);
    }
    return result;
}

const char *gw_why_absent(const gw_symbol *function) {
    if (!function) {
        return "called through a pointer that the analysis could not follow";
    }
    return function->resolution == GW_AMBIGUOUS
               ? "which several files define. Check this program with its own files only"
               : "whose source was not given. Add its file to the check, or declare its effects";
}
