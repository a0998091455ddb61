/* Calls of functions whose source and effects are both unknown. training/unseen.h says what they may do to what they
 * reach, which in C is whatever their arguments lead to.
 *
 * A function that is given no data, only a flag or a handle or nothing, is there for some other purpose. It also
 * reaches the globals that are not static, and two such calls may be a pair that switches grad mode off and on again:
 *
 *     lib_no_grad(); target = gw_forward(teacher, x); lib_grad();
 *
 * One call alone is taken to switch nothing off, since no later backward would work. */
#include "analyzer/c/control/call.h"
#include "analyzer/c/effects/scopes.h"
#include "analyzer/training/collective.h"
#include "analyzer/training/unseen.h"

enum { MAX_SCALAR = 8, MAX_FEEDS = 16, LARGEST_HANDLE = 8 };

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

/* What a function can reach. */
typedef struct {
    gw_machine *machine;
    uint32_t mark;
    GPtrArray *objects;
    gw_value feeds[MAX_FEEDS]; /* tensors, which its result may be computed from */
    size_t feed_count;
    unsigned escaped;
    bool has_tensor;
} escape;

static gw_value reach(void *context, gw_value value) {
    escape *e = context;
    gw_machine *machine = e->machine;
    if (value.kind == GW_VALUE_FUNCTION) {
        note_callback(machine, value.pointer);
    } else if (value.kind == GW_VALUE_ADDRESS || value.kind == GW_VALUE_INSIDE) {
        if (value.object->mark != e->mark) {
            value.object->mark = e->mark;
            g_ptr_array_add(e->objects, value.object);
        }
    } else if (gw_sim_is_tensor(value)) {
        e->has_tensor = true;
        gw_keep_alive(machine, value);
        if (e->feed_count < MAX_FEEDS) {
            e->feeds[e->feed_count++] = gw_choose(&machine->sim.space, machine->sim.space.path, value, gw_int(0));
        }
    }
    e->escaped |= gw_sim_escape(&machine->sim, value, false);
    return gw_int(0);
}

static bool is_given_as_constant(const gw_invocation *call, const gw_object *object) {
    bool is_constant = false;
    for (size_t i = 0; i < call->count; i++) {
        if (call->arguments[i].kind == GW_VALUE_ADDRESS && call->arguments[i].object == object) {
            if (is_writable(call, i)) {
                return false;
            }
            is_constant = true;
        }
    }
    return is_constant || object->constant;
}

static void reach_objects(escape *e, const gw_invocation *call) {
    gw_sim *sim = &e->machine->sim;
    for (size_t i = 0; i < e->objects->len; i++) {
        gw_object *object = e->objects->pdata[i];
        bool is_constant = is_given_as_constant(call, object);
        for (uint32_t j = 0; j < object->cell_count; j++) {
            gw_cell cell = object->cells[j];
            e->has_tensor = false;
            gw_for_each(&sim->space, cell.value, reach, e);
            if (e->has_tensor && !is_constant) {
                gw_object_write(&sim->space, object, cell.offset, cell.access, gw_sim_maybe_replaced(sim, cell.value));
            }
        }
        sim->space.cost += object->cell_count;
    }
}

static bool takes_no_data(const gw_invocation *call) {
    bool takes_none = call->count <= 1;
    for (size_t i = 0; takes_none && i < call->count; i++) {
        gw_value argument = call->arguments[i];
        bool is_handle =
            argument.kind == GW_VALUE_ADDRESS && argument.object->size > 0 && argument.object->size <= LARGEST_HANDLE;
        takes_none = is_handle || argument.kind == GW_VALUE_INT || argument.kind == GW_VALUE_CHOICE ||
                     (argument.kind == GW_VALUE_UNKNOWN && !gw_sim_is_tensor(argument) && !argument.term->by_rank);
    }
    return takes_none;
}

static bool are_a_pair(const gw_switch *off, const gw_switch *on) {
    bool is_same_function = off->call->function == on->call->function;
    if (on->argument.kind == GW_VALUE_UNKNOWN && on->argument.term->source == off->call) {
        return on->is_void || is_same_function;
    }
    if (is_same_function) {
        return off->call->site != on->call->site && !gw_same_value(off->argument, on->argument) && !on->argument.trend;
    }
    return off->is_void && on->is_void;
}

static void end_switch(gw_machine *machine) {
    const gw_switch *off = &machine->last_switch;
    if (gw_sim_doubt_since(&machine->sim, off->serial)) {
        gw_sim_add_note(&machine->sim, off->call, "grad mode may be switched off here by %s, %s", off->call->callee,
                        gw_why_absent(&machine->sim, off->call));
    }
}

void gw_end_unseen_switch(gw_machine *machine) {
    gw_sim *sim = &machine->sim;
    bool changes_nothing = gw_on_path(&sim->space, sim->grad_enabled) == sim->space.path;
    if (machine->last_switch.call && machine->last_switch.is_void && changes_nothing) {
        end_switch(machine);
    }
    machine->last_switch.call = NULL;
}

static void consider_as_switch(gw_machine *machine, const gw_invocation *call) {
    gw_sim *sim = &machine->sim;
    gw_switch now = {sim->trail, sim->space.serial, call->is_void, call->count ? call->arguments[0] : gw_none()};
    gw_guard is_off = gw_without(&sim->space.guards, sim->space.path, sim->grad_enabled);
    if (is_off != GW_NEVER && (call->is_void || call->count > 0)) {
        sim->grad_enabled =
            gw_or(&sim->space.guards, sim->grad_enabled, gw_without(&sim->space.guards, is_off, sim->guess));
        gw_sim_leave_out(sim);
    }
    bool is_pair = machine->last_switch.call && are_a_pair(&machine->last_switch, &now);
    if (is_pair) {
        end_switch(machine);
    }
    if (is_pair || !machine->last_switch.call || !machine->last_switch.is_void) {
        machine->last_switch = now;
    }
}

static void note_escape(gw_sim *sim, const gw_invocation *call, unsigned escaped) {
    const char *what = escaped & GW_ESCAPED_MODEL ? "lost track of a model: it is within reach of"
                       : escaped & GW_ESCAPED_GRAPH
                           ? "a backward that is not checked may run here: a tensor with a graph goes to"
                       : escaped & GW_ESCAPED_GRADIENT     ? "a gradient may be averaged or changed here: it goes to"
                       : call->is_void && call->count == 0 ? "nothing is known of the call of"
                                                           : NULL;
    if (what) {
        gw_sim_add_note(sim, sim->trail, "%s %s, %s", what, sim->trail->callee, gw_why_absent(sim, sim->trail));
    }
}

static bool takes_the_rank(gw_sim *sim, const gw_invocation *call) {
    bool takes = false;
    for (size_t i = 0; !takes && i < call->count; i++) {
        takes = call->arguments[i].kind == GW_VALUE_CHOICE &&
                gw_compare(&sim->space, GW_OP_EQUAL, GW_TYPE_I64, call->arguments[i], sim->rank) == sim->space.path;
    }
    return takes;
}

gw_value gw_call_absent(gw_machine *machine, const gw_invocation *call) {
    gw_sim *sim = &machine->sim;
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    escape e = {.machine = machine, .mark = ++sim->marks, .objects = objects};
    gw_guard is_shard =
        call->returns_address ? gw_arguments_hold_shard(&sim->space, call->arguments, call->count, true) : GW_NEVER;
    for (size_t i = 0; i < call->count; i++) {
        gw_for_each(&sim->space, call->arguments[i], reach, &e);
    }
    bool is_switch = e.feed_count == 0 && !e.escaped && takes_no_data(call);
    for (uint32_t i = 0; is_switch && i < machine->exported_count; i++) {
        reach(&e, gw_reference(GW_VALUE_ADDRESS, machine->exported[i]));
    }
    reach_objects(&e, call);
    if (is_switch) {
        consider_as_switch(machine, call);
        if (call->is_void) {
            gw_sim_doubt_collectives(sim);
        }
    }
    note_escape(sim, call, e.escaped);
    gw_value result = gw_call_harmless(machine, call);
    if (result.kind == GW_VALUE_CHOICE &&
        !takes_the_rank(sim, call)) { /* it may make the ranks agree on its argument */
        result = gw_choose(&sim->space, sim->guess, result, gw_unknown(&sim->space));
    }
    if (call->returns_address && e.feed_count > 0) {
        gw_sim_guess_result(sim, result.term, e.feeds, e.feed_count);
    } else if (is_shard != GW_NEVER) {
        result.term->holds_data = true;
    }
    return result;
}
