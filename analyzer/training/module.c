/* Building modules, and walking them. */
#include "analyzer/training/module.h"

#include "analyzer/values/watch.h"

#include <string.h>

gw_sim_module *gw_sim_module_new(gw_sim *sim, gw_module_kind kind) {
    gw_sim_module *module = GW_NEW(&sim->space.arena, gw_sim_module);
    gw_sim_did(sim, kind == GW_MODULE_LAYER ? GW_DID_MAKE_LAYER : 0);
    *module = (gw_sim_module){.kind = kind,
                              .serial = ++sim->space.serial,
                              .made = sim->trail,
                              .alive = sim->space.path,
                              .training = GW_ALWAYS,
                              .type = gw_unknown(&sim->space)};
    return module;
}

GArray *gw_sim_keep(gw_sim *sim, GArray *array) {
    g_ptr_array_add(sim->arrays, array);
    return array;
}

static void note_opaque(gw_sim *sim, const gw_trail *source) {
    if (source) {
        const gw_sim_host *host = sim->setup.host;
        gw_sim_add_note(sim, source, "lost track of a model: it comes from %s, %s", source->callee,
                        host && host->why_unseen ? host->why_unseen(sim, source) : "which was not followed");
    } else {
        gw_sim_add_note(sim, sim->trail, "lost track of a model: the analysis from %s did not see this one being made",
                        sim->setup.entry);
    }
}

gw_sim_module *gw_sim_opaque_module(gw_sim *sim) {
    gw_space *space = &sim->space;
    gw_guard path = space->path;
    space->path = GW_ALWAYS;
    gw_sim_module *module = gw_sim_module_new(sim, GW_MODULE_OPAQUE);
    module->user = gw_unknown(space);
    gw_value buffer = gw_reference(GW_VALUE_TENSOR, gw_sim_tensor_new(sim));
    gw_sim_tensor *parameter = gw_sim_tensor_new(sim);
    parameter->requires_grad = GW_ALWAYS;
    gw_sim_add_member(sim, module, GW_MEMBER_PARAMETER, NULL, gw_reference(GW_VALUE_TENSOR, parameter));
    gw_sim_add_member(sim, module, GW_MEMBER_BUFFER, NULL, gw_choose(space, sim->guess, buffer, gw_int(0)));
    space->path = path;
    return module;
}

gw_sim_module *gw_sim_module_of(gw_sim *sim, gw_value value) {
    if (value.kind != GW_VALUE_UNKNOWN) {
        return value.kind == GW_VALUE_MODULE ? value.pointer : NULL;
    }
    if (!value.term->stand_ins[GW_STAND_IN_MODULE]) {
        value.term->stand_ins[GW_STAND_IN_MODULE] = gw_sim_opaque_module(sim);
        note_opaque(sim, value.term->source);
    }
    return value.term->stand_ins[GW_STAND_IN_MODULE];
}

typedef struct {
    gw_sim *sim;
    gw_sim_module *holder;
    gw_sim_member member;
} adoption;

static const gw_sim_module *wrapper_around(const gw_sim_module *module) {
    for (int depth = 0; module && depth < GW_MAX_DEPTH; module = module->parent, depth++) {
        if (module->kind == GW_MODULE_WRAPPER) {
            return module;
        }
    }
    return NULL;
}

/* Parameters that come after the wrapping belong to the wrapper, but its reducer does not know them. */
static void add_late(gw_sim *sim, const gw_sim_module *wrapper, gw_value member) {
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
    gw_sim_add_parameters(sim, parts, member);
    for (guint i = 0; i < parts->len; i++) {
        const gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
        gw_sim_storage *storage = ((gw_sim_tensor *)part->pointer)->storage;
        if (storage->wrapper.kind == GW_VALUE_INT && storage->holder && storage->holder->kind != GW_MODULE_OPAQUE) {
            storage->wrapper = gw_choose(&sim->space, part->paths, gw_reference(GW_VALUE_MODULE, wrapper), gw_int(0));
            storage->came_late = true;
        }
    }
}

static gw_value adopt(void *context, gw_value value) {
    const adoption *a = context;
    if (a->member.kind == GW_MEMBER_CHILD) {
        gw_sim_module *child = gw_sim_module_of(a->sim, value);
        if (child && !child->parent) {
            child->parent = a->holder;
            child->name = a->member.name;
        }
        return child ? gw_reference(GW_VALUE_MODULE, child) : gw_int(0);
    }
    gw_sim_tensor *tensor = gw_sim_tensor_of(a->sim, value);
    if (tensor && !tensor->storage->holder) {
        tensor->storage->holder = a->holder;
        tensor->storage->name = a->member.name;
    }
    return tensor ? gw_reference(GW_VALUE_TENSOR, tensor) : gw_int(0);
}

void gw_sim_add_member(gw_sim *sim, gw_sim_module *module, gw_member_kind kind, const char *name, gw_value value) {
    gw_space *space = &sim->space;
    adoption a = {sim, module, {kind, name, gw_int(0)}};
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
    sim->listing.module = NULL;
    const gw_sim_module *wrapper = kind == GW_MEMBER_BUFFER ? NULL : wrapper_around(module);
    if (wrapper && wrapper->ddp.parameters) {
        add_late(sim, wrapper, value);
    }
}

static void add_modules(gw_sim *sim, GArray *parts, gw_value value, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    for (; value.kind == GW_VALUE_CHOICE && paths != GW_NEVER; value = value.choice->otherwise) {
        add_modules(sim, parts, value.choice->then, gw_and(guards, paths, value.choice->guard));
        paths = gw_without(guards, paths, value.choice->guard);
    }
    gw_sim_module *module = paths == GW_NEVER ? NULL : gw_sim_module_of(sim, value);
    if (!module || module->is_busy || ++sim->space.cost > GW_MAX_COST) {
        return;
    }
    gw_sim_part part = {module, paths};
    g_array_append_val(parts, part);
    module->is_busy = true;
    for (uint32_t i = 0; i < module->member_count; i++) {
        if (module->members[i].kind == GW_MEMBER_CHILD) {
            add_modules(sim, parts, module->members[i].value, paths);
        }
    }
    module->is_busy = false;
}

GArray *gw_sim_modules_under(gw_sim *sim, gw_value module) {
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
    add_modules(sim, parts, module, sim->space.path);
    return parts;
}

GArray *gw_sim_tensors_under(gw_sim *sim, gw_value module, gw_member_kind kind) {
    g_autoptr(GArray) modules = gw_sim_modules_under(sim, module);
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
    for (guint i = 0; i < modules->len; i++) {
        const gw_sim_part *holder = &g_array_index(modules, gw_sim_part, i);
        const gw_sim_module *one = holder->pointer;
        for (uint32_t j = 0; j < one->member_count; j++) {
            gw_alternatives tensors;
            tensors.count = 0;
            gw_alternatives_add(&sim->space, &tensors, one->members[j].kind == kind ? holder->paths : GW_NEVER,
                                one->members[j].value);
            for (size_t k = 0; k < tensors.count; k++) {
                gw_sim_part part = {tensors.items[k].value.pointer, tensors.items[k].guard};
                g_array_append_vals(parts, &part, part.pointer != NULL);
            }
        }
    }
    return parts;
}

void gw_sim_write_members(gw_sim *sim, gw_value module, gw_member_kind kind, gw_rule rule) {
    g_autoptr(GArray) parts = gw_sim_tensors_under(sim, module, kind);
    for (guint i = 0; i < parts->len; i++) {
        const gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
        gw_sim_storage *storage = ((gw_sim_tensor *)part->pointer)->storage;
        gw_sim_write_storage(sim, storage, part->paths, rule, true);
        storage->origin = (gw_sim_origin){0};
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

void gw_sim_set_mode(gw_sim *sim, gw_value module, gw_module_mode mode, gw_guard on) {
    g_autoptr(GArray) modules = gw_sim_modules_under(sim, module);
    for (guint i = 0; i < modules->len; i++) {
        const gw_sim_part *part = &g_array_index(modules, gw_sim_part, i);
        gw_sim_module *one = part->pointer;
        gw_guard *flag = mode == GW_MODE_TRAINING ? &one->training : &one->synchronized;
        *flag = gw_guard_select(&sim->space.guards, part->paths, on, *flag);
    }
}
