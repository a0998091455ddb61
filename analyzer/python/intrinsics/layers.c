/* Modules' members and forwards, DDP, and collectives. */
#include "analyzer/python/intrinsics/intrinsics.h"

#include "analyzer/training/collective.h"

#include <string.h>

static gw_py_object *layer_in(gw_value value) {
    gw_py_object *instance = gw_py_as(value, GW_PY_IS_INSTANCE);
    return instance && instance->layer ? instance : NULL;
}

static gw_member_kind kind_in(gw_value name) {
    return name.text[0] == 'p' ? GW_MEMBER_PARAMETER : name.text[0] == 'b' ? GW_MEMBER_BUFFER : GW_MEMBER_CHILD;
}

GW_PY_INTRINSIC(register_buffer) {
    gw_py_object *layer = layer_in(in[0]);
    if (!layer) {
        return GW_PY_NONE;
    }
    const char *name =
        gw_py_text_in(in[1]) ? in[1].text : gw_py_intern_format("<buffer %u>", layer->layer->member_count);
    gw_sim_add_member(&run->sim, layer->layer, GW_MEMBER_BUFFER, name, GW_PY_NONE);
    bool is_parameter = in[2].kind == GW_VALUE_TENSOR && gw_py_type_of(run, in[2]) == run->types[GW_PY_TYPE_PARAMETER];
    gw_py_store_attribute(run, in[0], name,
                          is_parameter ? gw_py_new_tensor(run) : in[2]); /* it is a buffer all the same */
    if (gw_py_scalar(run, in[2]).kind != GW_VALUE_NONE) {
        gw_py_set_scalar(run, in[2], GW_PY_NONE);
    }
    /* Some fixes are only for the statistics of PyTorch's own normalisation layers. */
    bool is_from_model =
        !strstr(run->frame->name, "register_buffer") || (run->frame->outer && run->frame->outer->file->is_model);
    if (strcmp(name, "running_mean") == 0 && is_from_model) {
        layer->layer->kind = GW_MODULE_LAYER;
        gw_sim_did(&run->sim, GW_DID_MAKE_LAYER);
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(members) {
    const gw_py_object *layer = layer_in(in[0]);
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    for (uint32_t i = 0; layer && i < layer->layer->member_count; i++) {
        gw_sim_member member = layer->layer->members[i];
        const gw_value *value =
            member.kind == kind_in(in[1]) ? gw_py_find(&layer->attributes, gw_py_text(member.name)) : NULL;
        gw_guard absent = gw_or(GW_PY_GUARDS(run), gw_py_where(run, member.value, gw_int(0)),
                                gw_py_where(run, member.value, GW_PY_NONE));
        if (value && absent != GW_PY_PATH(run)) {
            gw_py_items_add(run, &list->list.items, gw_not(GW_PY_GUARDS(run), absent),
                            GW_PY_TUPLE_OF(run, gw_py_text(member.name), *value));
        }
    }
    return gw_py_value(list);
}

GW_PY_INTRINSIC(members_under) {
    gw_member_kind kind = kind_in(in[1]);
    gw_value modules = gw_py_sim_modules(run, in[0]);
    g_autoptr(GArray) parts = kind == GW_MEMBER_CHILD ? gw_sim_modules_under(&run->sim, modules)
                                                      : gw_sim_tensors_under(&run->sim, modules, kind);
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    gw_py_items *items = &list->list.items;
    for (guint i = 0; i < parts->len; i++) {
        gw_sim_part part = g_array_index(parts, gw_sim_part, i);
        guint known = GPOINTER_TO_UINT(g_hash_table_lookup(positions, part.pointer));
        if (known) {
            items->items[known - 1].guard = gw_or(GW_PY_GUARDS(run), items->items[known - 1].guard, part.paths);
        } else if (part.paths != GW_NEVER) {
            gw_py_items_add(run, items, part.paths == GW_PY_PATH(run) ? GW_ALWAYS : part.paths,
                            kind == GW_MEMBER_CHILD ? gw_py_layer_of(part.pointer)
                                                    : gw_reference(GW_VALUE_TENSOR, part.pointer));
            g_hash_table_insert(positions, part.pointer, GUINT_TO_POINTER(items->count));
        }
    }
    return gw_py_value(list);
}

GW_PY_INTRINSIC(forward) {
    run->forwards += !run->sim.forward;
    const gw_trail *outer = gw_sim_begin_forward(&run->sim);
    gw_value result = gw_py_apply(run, in[0], in[1], in[2]);
    gw_sim_end_forward(&run->sim, outer);
    return result;
}

GW_PY_INTRINSIC(wrap) {
    gw_py_object *wrapper = layer_in(in[0]);
    if (!wrapper || !run->sim.trail) {
        return GW_PY_NONE;
    }
    gw_guard broadcasts = gw_py_truth(run, in[2]);
    if (wrapper->layer->kind != GW_MODULE_WRAPPER) {
        gw_py_mark_spine(run);
        wrapper->layer = gw_sim_wrap(&run->sim, gw_py_sim_modules(run, in[1]), broadcasts).pointer;
        wrapper->layer->own = wrapper;
        wrapper->layer->members[0].name = gw_py_intern("module");
        *gw_py_slot(run, &wrapper->attributes, gw_py_new_text("module")) = in[1];
    }
    gw_set_flag(GW_PY_SPACE(run), &wrapper->layer->ddp.broadcasts, broadcasts);
    gw_set_flag(GW_PY_SPACE(run), &wrapper->layer->ddp.static_graph, gw_py_truth(run, in[4]));
    gw_set_flag(GW_PY_SPACE(run), &wrapper->layer->ddp.finds_unused,
                gw_or(GW_PY_GUARDS(run), gw_py_truth(run, in[3]), wrapper->layer->ddp.static_graph));
    return GW_PY_NONE;
}

/* A trial turns the synchronisation off in the training model, and the program in its own attribute. */
GW_PY_INTRINSIC(wrapper_forward) {
    gw_sim_module *wrapper = layer_in(in[0]) ? layer_in(in[0])->layer : NULL;
    gw_value inner = gw_py_attribute(run, in[0], gw_py_intern("module"));
    if (!wrapper || wrapper->kind != GW_MODULE_WRAPPER || !run->sim.trail) {
        return gw_py_apply(run, inner, in[2], in[3]);
    }
    gw_guard allowed = wrapper->ddp.grad_sync;
    const gw_patch *patch = NULL;
    for (const gw_trail *call = run->sim.trail; run->setup.trial && call && !patch; call = call->outer) {
        patch = gw_trial_patch(run->setup.trial, call);
    }
    gw_guard syncs = patch && patch->remedy == GW_REMEDY_SYNC_LAST ? GW_ALWAYS : gw_py_truth(run, in[1]);
    const gw_trail *outer = gw_sim_begin_forward(&run->sim);
    wrapper->ddp.grad_sync = gw_and(GW_PY_GUARDS(run), allowed, syncs);
    gw_sim_before_forward(&run->sim, wrapper);
    gw_value result = gw_py_apply(run, inner, in[2], in[3]);
    gw_sim_after_forward(&run->sim, wrapper);
    wrapper->ddp.grad_sync = allowed;
    gw_sim_end_forward(&run->sim, outer);
    return result;
}

GW_PY_INTRINSIC(join) {
    g_autoptr(GArray) modules = gw_sim_modules_under(&run->sim, gw_py_sim_modules(run, in[0]));
    for (guint i = 0; i < modules->len; i++) {
        ((gw_sim_module *)g_array_index(modules, gw_sim_part, i).pointer)->ddp.is_joined = true;
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(leave_out) {
    gw_sim_leave_out(&run->sim);
    return GW_PY_NONE;
}

static void for_each_tensor(gw_py_run *run, gw_value tensors, void (*tell)(gw_sim *sim, gw_value tensor)) {
    g_autoptr(GArray) parts = gw_py_parts_in(run, tensors);
    for (guint i = 0; i < parts->len; i++) {
        gw_sim_part part = g_array_index(parts, gw_sim_part, i);
        tell(&run->sim,
             gw_choose(GW_PY_SPACE(run), part.paths, gw_reference(GW_VALUE_TENSOR, part.pointer), GW_PY_NONE));
    }
}

static void forget_rank(gw_sim *sim, gw_value tensor) {
    gw_alternatives all;
    gw_sim_tensors_of(sim, tensor, &all);
    for (size_t i = 0; i < all.count; i++) {
        for (gw_sim_storage *at = ((gw_sim_tensor *)all.items[i].value.pointer)->storage; at;
             at = at->cast_from ? at->cast_from : at->may_be) {
            at->origin.by_rank = gw_without(&sim->space.guards, at->origin.by_rank, all.items[i].guard);
        }
    }
}

GW_PY_INTRINSIC(agree) {
    for_each_tensor(run, in[0], forget_rank);
    return in[0];
}

GW_PY_INTRINSIC(collective) {
    if (!run->sim.trail) {
        return GW_PY_NONE;
    }
    gw_py_mark_spine(run);
    gw_sim_collective(&run->sim, gw_py_text_in(in[0]) ? in[0].text : "a collective", 0, GW_PY_PATH(run));
    for_each_tensor(run, in[1], gw_sim_reduced_by_hand);
    for_each_tensor(run, in[2], gw_sim_gathered);
    for_each_tensor(run, in[3], gw_sim_made_equal);
    return GW_PY_NONE;
}

const gw_py_native gw_py_layer_intrinsics[] = {
    {"register_buffer", "module name tensor", register_buffer, 3, false},
    {"members", "module kind", members, 3, false},
    {"members_under", "module kind", members_under, 2, false},
    {"forward", "function arguments keywords", forward, 0, false},
    {"wrap", "wrapper module broadcasts finds_unused static_graph", wrap, 1, false},
    {"wrapper_forward", "wrapper syncs arguments keywords", wrapper_forward, 1, false},
    {"join", "wrapper", join, 0, false},
    {"leave_out", "", leave_out, 0, false},
    {"agree", "tensors", agree, 0, false},
    {"collective", "what averages gathers equalizes", collective, 1, false},
    {0},
};
