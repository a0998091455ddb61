/* Finding a module's members by name and by position. */
#include "analyzer/training/module.h"

#include "analyzer/training/unseen.h"
#include "analyzer/values/watch.h"

#include <string.h>

typedef struct {
    gw_sim *sim;
    gw_member_kind kind;
    const char *name;
} search;

static gw_value find_in(void *context, gw_value value) {
    const search *s = context;
    gw_sim_module *module = gw_sim_module_of(s->sim, value);
    return module ? gw_sim_find_member(s->sim, module, s->kind, s->name) : gw_int(0);
}

/* It may be any of the module's members, so what happens to it can no longer be told. */
static gw_value unknown_member(gw_sim *sim, gw_sim_module *module, gw_member_kind kind, const char *name) {
    gw_value member =
        kind == GW_MEMBER_CHILD ? gw_reference(GW_VALUE_MODULE, gw_sim_opaque_module(sim)) : gw_unknown(&sim->space);
    if (module->kind == GW_MODULE_OPAQUE) {
        gw_sim_add_member(sim, module, kind, name, member);
    } else {
        gw_sim_add_note(sim, sim->trail, "lost track of a model: the analysis cannot tell which of its parts this is");
        gw_sim_lose_track(sim, gw_reference(GW_VALUE_MODULE, module));
    }
    return member;
}

gw_value gw_sim_find_member(gw_sim *sim, gw_sim_module *module, gw_member_kind kind, const char *name) {
    size_t length = name ? strcspn(name, ".") : 0;
    bool is_last = name && !name[length];
    bool all_named = true;
    for (uint32_t i = 0; name && i < module->member_count; i++) {
        const gw_sim_member *member = &module->members[i];
        all_named &= member->name != NULL;
        if (member->name && member->kind == (is_last ? kind : GW_MEMBER_CHILD) &&
            strncmp(member->name, name, length) == 0 && !member->name[length]) {
            search rest = {sim, kind, name + length + !is_last};
            return is_last ? member->value : gw_for_each(&sim->space, member->value, find_in, &rest);
        }
    }
    if (module->kind == GW_MODULE_WRAPPER) {
        search inside = {sim, kind, name};
        return gw_for_each(&sim->space, module->members[0].value, find_in, &inside);
    }
    if (name && all_named) {
        sim->misuses++;
        return gw_int(0);
    }
    return unknown_member(sim, module, kind, name);
}

static GArray *children_of(gw_sim *sim, const gw_sim_module *module) {
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
    for (uint32_t i = 0; i < module->member_count; i++) {
        gw_alternatives children;
        children.count = 0;
        if (module->members[i].kind == GW_MEMBER_CHILD) {
            gw_alternatives_of(&sim->space, module->members[i].value, &children);
        }
        for (size_t j = 0; j < children.count; j++) {
            gw_sim_part part = {children.items[j].value.pointer, children.items[j].guard};
            g_array_append_vals(parts, &part, part.pointer != NULL);
        }
    }
    return parts;
}

/* Kept for the next call, since loops ask for one member after another. */
static const GArray *listing(gw_sim *sim, gw_sim_module *module, gw_member_kind kind) {
    gw_guard path = sim->space.path;
    if (sim->listing.module != module || sim->listing.kind != kind ||
        gw_on_path(&sim->space, sim->listing.paths) != path) {
        g_clear_pointer(&sim->listing.parts, g_array_unref);
        GArray *parts = kind == GW_MEMBER_CHILD
                            ? children_of(sim, module)
                            : gw_sim_tensors_under(sim, gw_reference(GW_VALUE_MODULE, module), kind);
        sim->listing = (gw_listing){module, kind, path, parts};
    }
    sim->space.cost += sim->listing.parts->len / 16;
    return sim->listing.parts;
}

/* Counts a part on the paths that have it. */
static gw_value counted(gw_space *space, gw_value count, const gw_sim_part *part) {
    if (count.kind == GW_VALUE_INT && gw_on_path(space, part->paths) == space->path) {
        return gw_int(count.number + 1);
    }
    return gw_binary(space, GW_OP_ADD, GW_TYPE_I64, count, gw_flag_value(space, part->paths));
}

gw_value gw_sim_count_members(gw_sim *sim, gw_sim_module *module, gw_member_kind kind) {
    const GArray *parts = listing(sim, module, kind);
    gw_value count = gw_int(0);
    for (guint i = 0; i < parts->len; i++) {
        count = counted(&sim->space, count, &g_array_index(parts, gw_sim_part, i));
    }
    return count;
}

static gw_value name_of(gw_sim *sim, const gw_sim_module *root, gw_member_kind kind, const void *part) {
    const gw_sim_module *child = part;
    const gw_sim_tensor *tensor = part;
    g_autofree char *name = kind == GW_MEMBER_CHILD
                                ? g_strdup(child->name)
                                : gw_sim_qualified_name(tensor->storage->holder, tensor->storage->name, root);
    return name ? gw_reference(GW_VALUE_TEXT, gw_arena_copy_text(&sim->space.arena, name)) : gw_unknown(&sim->space);
}

gw_value gw_sim_member_at(gw_sim *sim, gw_sim_module *module, gw_member_kind kind, gw_value index, bool named) {
    gw_space *space = &sim->space;
    gw_watch_decision(space, index.trend, true);
    index.trend = NULL;
    const GArray *parts = listing(sim, module, kind);
    gw_value found = gw_int(0);
    gw_value position = gw_int(0);
    for (guint i = 0; i < parts->len; i++) {
        const gw_sim_part *part = &g_array_index(parts, gw_sim_part, i);
        gw_guard here =
            gw_and(&space->guards, gw_compare(space, GW_OP_EQUAL, GW_TYPE_I64, index, position), part->paths);
        if (here != GW_NEVER) {
            gw_value_kind value_kind = kind == GW_MEMBER_CHILD ? GW_VALUE_MODULE : GW_VALUE_TENSOR;
            gw_value value =
                named ? name_of(sim, module, kind, part->pointer) : gw_reference(value_kind, part->pointer);
            found = gw_choose(space, here, value, found);
        }
        if (here == space->path) {
            break;
        }
        position = counted(space, position, part);
    }
    return gw_simplify(space, found);
}
