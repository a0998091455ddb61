/* Building modules, and walking them. */
#include "analyzer/training/module.h"

#include "analyzer/c/control/call.h"
#include "analyzer/values/watch.h"

#include <string.h>

gw_sim_module *gw_sim_module_new(gw_machine *machine, gw_module_kind kind) {
    gw_sim_module *module = GW_NEW(&machine->space.arena, gw_sim_module);
    *module = (gw_sim_module){.kind = kind,
                              .serial = ++machine->space.serial,
                              .made = machine->trail,
                              .alive = machine->space.path,
                              .training = GW_ALWAYS,
                              .type = gw_unknown(&machine->space)};
    return module;
}

GArray *gw_sim_keep(gw_machine *machine, GArray *array) {
    g_ptr_array_add(machine->arrays, array);
    return array;
}

static void note_opaque(gw_machine *machine, const gw_trail *source) {
    if (source) {
        gw_machine_note(machine, source, "lost track of a model: it comes from %s, %s", source->callee,
                        gw_why_absent(source->function));
    } else {
        gw_machine_note(machine, machine->trail,
                        "lost track of a model: the analysis from %s did not see this one being made",
                        machine->entry->name);
    }
}

gw_sim_module *gw_sim_opaque_module(gw_machine *machine) {
    gw_space *space = &machine->space;
    gw_guard path = space->path;
    space->path = GW_ALWAYS;
    gw_sim_module *module = gw_sim_module_new(machine, GW_MODULE_OPAQUE);
    module->user = gw_unknown(space);
    gw_value buffer = gw_reference(GW_VALUE_TENSOR, gw_sim_tensor_new(machine));
    gw_sim_add_member(machine, module, GW_MEMBER_PARAMETER, NULL,
                      gw_reference(GW_VALUE_TENSOR, gw_sim_tensor_new(machine)));
    gw_sim_add_member(machine, module, GW_MEMBER_BUFFER, NULL, gw_choose(space, machine->guess, buffer, gw_int(0)));
    space->path = path;
    return module;
}

gw_sim_module *gw_sim_module_of(gw_machine *machine, gw_value value) {
    if (value.kind != GW_VALUE_UNKNOWN) {
        return value.kind == GW_VALUE_MODULE ? value.pointer : NULL;
    }
    if (!value.term->stand_ins[GW_STAND_IN_MODULE]) {
        value.term->stand_ins[GW_STAND_IN_MODULE] = gw_sim_opaque_module(machine);
        note_opaque(machine, value.term->source);
    }
    return value.term->stand_ins[GW_STAND_IN_MODULE];
}

typedef struct {
    gw_machine *machine;
    gw_sim_module *holder;
    gw_sim_member member;
} adoption;

static gw_value adopt(void *context, gw_value value) {
    const adoption *a = context;
    if (a->member.kind == GW_MEMBER_CHILD) {
        gw_sim_module *child = gw_sim_module_of(a->machine, value);
        if (child && !child->parent) {
            child->parent = a->holder;
            child->name = a->member.name;
        }
        return child ? gw_reference(GW_VALUE_MODULE, child) : gw_int(0);
    }
    gw_sim_tensor *tensor = gw_sim_tensor_of(a->machine, value);
    if (tensor && !tensor->storage->holder) {
        tensor->storage->holder = a->holder;
        tensor->storage->name = a->member.name;
        if (a->member.kind == GW_MEMBER_PARAMETER) {
            gw_sim_set_requires_grad(a->machine, tensor, tensor->alive, GW_ALWAYS);
        }
    }
    return tensor ? gw_reference(GW_VALUE_TENSOR, tensor) : gw_int(0);
}

void gw_sim_add_member(gw_machine *machine, gw_sim_module *module, gw_member_kind kind, const char *name,
                       gw_value value) {
    gw_space *space = &machine->space;
    adoption a = {machine, module, {kind, name, gw_int(0)}};
    value = gw_for_each(space, value, adopt, &a);
    uint32_t at = 0;
    while (at < module->member_count &&
           !(name && module->members[at].kind == kind && g_strcmp0(module->members[at].name, name) == 0)) {
        at++;
    }
    space->cost += at / 8;
    if (at == module->member_count) {
        GW_APPEND(&space->arena, module->members, module->member_count, a.member);
        gw_watch_building(space, module->serial);
    }
    gw_value *held = &module->members[at].value;
    *held = space->path == module->alive ? value : gw_choose(space, space->path, value, *held);
    machine->listing.module = NULL;
}

static void add_modules(gw_machine *machine, GArray *parts, gw_value value, gw_guard paths) {
    gw_guards *guards = &machine->space.guards;
    for (; value.kind == GW_VALUE_CHOICE && paths != GW_NEVER; value = value.choice->otherwise) {
        add_modules(machine, parts, value.choice->then, gw_and(guards, paths, value.choice->guard));
        paths = gw_without(guards, paths, value.choice->guard);
    }
    gw_sim_module *module = paths == GW_NEVER ? NULL : gw_sim_module_of(machine, value);
    if (!module || module->is_busy || ++machine->space.cost > GW_MAX_COST) {
        return;
    }
    gw_sim_part part = {module, paths};
    g_array_append_val(parts, part);
    module->is_busy = true;
    for (uint32_t i = 0; i < module->member_count; i++) {
        if (module->members[i].kind == GW_MEMBER_CHILD) {
            add_modules(machine, parts, module->members[i].value, paths);
        }
    }
    module->is_busy = false;
}

GArray *gw_sim_modules_under(gw_machine *machine, gw_value module) {
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
    add_modules(machine, parts, module, machine->space.path);
    return parts;
}

GArray *gw_sim_tensors_under(gw_machine *machine, gw_value module, gw_member_kind kind) {
    g_autoptr(GArray) modules = gw_sim_modules_under(machine, module);
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
    for (guint i = 0; i < modules->len; i++) {
        const gw_sim_part *holder = &g_array_index(modules, gw_sim_part, i);
        const gw_sim_module *one = holder->pointer;
        for (uint32_t j = 0; j < one->member_count; j++) {
            gw_alternatives tensors;
            tensors.count = 0;
            gw_alternatives_add(&machine->space, &tensors, one->members[j].kind == kind ? holder->paths : GW_NEVER,
                                one->members[j].value);
            for (size_t k = 0; k < tensors.count; k++) {
                gw_sim_part part = {tensors.items[k].value.pointer, tensors.items[k].guard};
                g_array_append_vals(parts, &part, part.pointer != NULL);
            }
        }
    }
    return parts;
}

void gw_sim_write_members(gw_machine *machine, gw_value module, gw_member_kind kind, gw_rule rule) {
    g_autoptr(GArray) parts = gw_sim_tensors_under(machine, module, kind);
    for (guint i = 0; i < parts->len; i++) {
        const gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
        gw_sim_write_storage(machine, ((gw_sim_tensor *)part->pointer)->storage, part->paths, rule);
    }
}

char *gw_sim_qualified_name(const gw_sim_module *holder, const char *name, const gw_sim_module *root) {
    GString *text = g_string_new(name);
    bool known = name != NULL;
    for (int depth = 0; known && holder != root && holder->parent; holder = holder->parent) {
        known = holder->name && ++depth < GW_MAX_DEPTH;
        if (known && holder->parent->kind != GW_MODULE_WRAPPER) {
            g_string_prepend(g_string_prepend_c(text, '.'), holder->name);
        }
    }
    return g_string_free(text, !known);
}

static void lose_tensors(gw_machine *machine, const GArray *parts) {
    gw_guards *guards = &machine->space.guards;
    for (guint i = 0; i < parts->len; i++) {
        const gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
        gw_sim_storage *storage = ((gw_sim_tensor *)part->pointer)->storage;
        storage->lost = gw_or(guards, storage->lost, part->paths);
        gw_sim_module *wrapper = gw_sim_wrapper_of(machine, storage, part->paths);
        if (wrapper) {
            wrapper->ddp.lost = gw_or(guards, wrapper->ddp.lost, part->paths);
        }
    }
}

void gw_sim_lose_track(gw_machine *machine, gw_value value) {
    g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
    g_autoptr(GArray) buffers = gw_sim_tensors_under(machine, value, GW_MEMBER_BUFFER);
    gw_sim_add_parameters(machine, parameters, value);
    lose_tensors(machine, parameters);
    lose_tensors(machine, buffers);
}
