/* Making tensors, computing with them, and writing to them. */
#include "analyzer/python/intrinsics/intrinsics.h"

#include <string.h>

enum { DEEPEST_NESTING = 4 };

GW_PY_INTRINSIC(declare_tensor_classes) {
    run->types[GW_PY_TYPE_TENSOR] = gw_py_as(in[0], GW_PY_IS_CLASS);
    run->types[GW_PY_TYPE_PARAMETER] = gw_py_as(in[1], GW_PY_IS_CLASS);
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(op) {
    return gw_py_or_else(run, gw_py_text_in(in[0]) ? gw_py_find_op(run, in[0].text) : GW_PY_ABSENT, GW_PY_NONE);
}

GW_PY_INTRINSIC(tensor) {
    return gw_py_new_tensor(run);
}

/* The `x` of `x`, `[x]` or `((x,),)`. It is `empty` for an empty list, and None for a longer one. */
static gw_value only_element(gw_value value, gw_value empty) {
    for (int depth = 0; gw_py_as_sequence(value); depth++) {
        const gw_py_object *sequence = value.pointer;
        if (sequence->list.filler || sequence->list.items.count > 1 || depth == DEEPEST_NESTING) {
            return GW_PY_NONE;
        }
        value = sequence->list.items.count ? sequence->list.items.items[0].value : empty;
    }
    return value;
}

GW_PY_INTRINSIC(tensor_of) {
    gw_value made = gw_py_new_tensor(run);
    gw_value number = gw_py_scalar(run, only_element(in[0], GW_PY_NONE));
    if (number.kind != GW_VALUE_NONE &&
        (gw_py_is_absent(in[1]) || gw_same_value(only_element(in[1], gw_int(1)), gw_int(1)))) {
        gw_py_set_scalar(run, made, number);
    }
    return made;
}

GW_PY_INTRINSIC(cast) {
    gw_value copy = GW_PY_CALL(run, gw_py_find_tensor_op(run, gw_py_intern("clone")), in[0]);
    if (copy.kind == GW_VALUE_TENSOR && gw_sim_is_tensor(in[0])) {
        ((gw_sim_tensor *)copy.pointer)->storage->cast_from = gw_sim_tensor_of(&run->sim, in[0])->storage;
    }
    return copy;
}

GW_PY_INTRINSIC(content) {
    return gw_py_content(run, in[0]);
}

GW_PY_INTRINSIC(as_tensor) {
    gw_value found = gw_py_tensors(run, in[0], true);
    return found.kind == GW_VALUE_TENSOR ? found : gw_py_new_tensor(run);
}

GW_PY_INTRINSIC(parameter) {
    gw_value made = gw_py_new_tensor(run);
    gw_py_tensor_object(run, made.pointer)->type = run->types[GW_PY_TYPE_PARAMETER];
    gw_guard on = gw_py_truth(run, in[1]);
    gw_sim_set_requires_grad(&run->sim, made.pointer, GW_ALWAYS, on == GW_PY_PATH(run) ? GW_ALWAYS : on);
    return made;
}

GW_PY_INTRINSIC(tensors_in) {
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    gw_py_gather_tensors(run, &list->list.items, in[0], false);
    return gw_py_value(list);
}

static void save_all(gw_py_run *run, gw_sim_node *node, gw_value saved, bool is_read) {
    gw_py_items tensors = {0};
    gw_py_gather_tensors(run, &tensors, saved, false);
    for (uint32_t i = 0; i < tensors.count; i++) {
        gw_py_save(run, node, tensors.items[i].value, tensors.items[i].guard, is_read);
    }
}

static gw_sim_node *record(gw_py_run *run, gw_value what, gw_value inputs) {
    gw_sim_node *node = gw_sim_node_new(&run->sim, gw_py_text_in(what) ? what.text : "a function");
    gw_py_items tensors = {0};
    gw_py_gather_tensors(run, &tensors, inputs, false);
    for (uint32_t i = 0; run->sim.trail && i < tensors.count; i++) {
        gw_sim_add_input(&run->sim, node, tensors.items[i].value, tensors.items[i].guard);
    }
    return node;
}

GW_PY_INTRINSIC(compute) {
    gw_sim_node *node = record(run, in[0], in[1]);
    save_all(run, node, in[2], true);
    save_all(run, node, in[3], false);
    gw_value result = gw_sim_output(&run->sim, node);
    gw_guard reads_result = gw_py_is_on(run, in[4], false);
    if (reads_result != GW_NEVER) {
        gw_py_save(run, node, result, reads_result, true);
    }
    node->additive = node->holds == GW_NEVER;
    return result;
}

static gw_value attach_to(gw_py_run *run, const gw_value *output, const void *node) {
    const gw_py_object *several = gw_py_as_sequence(*output);
    if (several) {
        gw_py_object *attached = gw_py_new(run, several->kind);
        for (uint32_t i = 0; i < several->list.items.count; i++) {
            gw_alternative item = several->list.items.items[i];
            gw_py_items_add(run, &attached->list.items, item.guard, gw_py_each(run, item.value, attach_to, node));
        }
        if (several->list.filler) {
            gw_py_leave_open(run, attached, gw_py_each(run, *several->list.filler, attach_to, node));
        }
        return gw_py_value(attached);
    }
    gw_value old = gw_py_tensors(run, *output, true);
    if (old.kind != GW_VALUE_TENSOR) {
        return *output;
    }
    gw_value attached = gw_sim_output(&run->sim, (gw_sim_node *)node);
    ((gw_sim_tensor *)attached.pointer)->storage = ((gw_sim_tensor *)old.pointer)->storage;
    return attached;
}

GW_PY_INTRINSIC(attach) {
    gw_sim_node *node = record(run, in[0], in[2]);
    save_all(run, node, in[3], true);
    return gw_py_each(run, in[1], attach_to, node);
}

GW_PY_INTRINSIC(view) {
    gw_view_kind kind = {.detach = gw_py_is_on(run, in[1], false) != GW_NEVER,
                         .own_counter = gw_py_is_on(run, in[2], true) == GW_NEVER};
    return gw_sim_view(&run->sim, as_tensor(run, in, context), kind);
}

/* What was saved keeps the old memory or follows the new, and PyTorch raises for neither. */
GW_PY_INTRINSIC(rebind) {
    gw_sim_rebound(&run->sim, in[0]);
    if (in[0].kind == GW_VALUE_TENSOR) {
        gw_sim_set_by_rank(&run->sim, in[0], GW_NEVER);
    }
    if (gw_py_is_scalar(run, in[0])) {
        gw_py_set_scalar(run, in[0], gw_py_scalar(run, in[1]));
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(overwrite) {
    bool is_statistic = g_strcmp0(gw_py_text_in(in[1]), "running_stats") == 0;
    bool bumps = gw_py_is_on(run, in[2], true) != GW_NEVER;
    /* The mistake is the train-mode forward as a whole, and not each of its layers. */
    const gw_trail *inner = run->sim.trail;
    run->sim.trail = is_statistic && !bumps && run->sim.forward ? run->sim.forward : inner;
    g_autoptr(GArray) parts = gw_py_parts_in(run, in[0]);
    for (guint i = 0; inner && i < parts->len; i++) {
        gw_sim_part part = g_array_index(parts, gw_sim_part, i);
        gw_guard others = gw_py_restrict(run, part.paths);
        gw_sim_write_tensor(&run->sim, gw_reference(GW_VALUE_TENSOR, part.pointer),
                            is_statistic ? GW_RULE_RUNNING_STATS_UPDATE : GW_RULE_INPLACE_WRITE, bumps);
        gw_py_rejoin(run, others);
    }
    run->sim.trail = inner;
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(requires_grad) {
    return gw_py_flag(run, gw_sim_requires_grad(&run->sim, gw_py_tensors(run, in[0], false)));
}

GW_PY_INTRINSIC(set_requires_grad) {
    gw_guard on = gw_py_truth(run, in[1]);
    g_autoptr(GArray) parts = gw_py_parts_in(run, in[0]);
    for (guint i = 0; i < parts->len; i++) {
        gw_sim_part part = g_array_index(parts, gw_sim_part, i);
        gw_sim_tensor *one = part.pointer;
        gw_guard others = gw_py_restrict(run, part.paths);
        gw_sim_set_requires_grad(&run->sim, one, gw_py_paths_within(run, one->alive),
                                 gw_on_path(GW_PY_SPACE(run), on) == GW_PY_PATH(run) ? GW_ALWAYS : on);
        gw_py_rejoin(run, others);
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(is_leaf) {
    const gw_sim_tensor *one = in[0].kind == GW_VALUE_TENSOR ? in[0].pointer : NULL;
    return one && one->node && !one->node->leaf ? gw_py_flag(run, gw_not(GW_PY_GUARDS(run), one->requires_grad))
                                                : GW_PY_TRUE;
}

GW_PY_INTRINSIC(detach_in_place) {
    gw_sim_tensor *one = in[0].kind == GW_VALUE_TENSOR ? in[0].pointer : NULL;
    if (one) {
        gw_sim_set_requires_grad(&run->sim, one, gw_py_paths_within(run, one->alive), GW_NEVER);
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(is_member) {
    return gw_py_bool(in[0].kind == GW_VALUE_TENSOR && ((const gw_sim_tensor *)in[0].pointer)->storage->holder);
}

GW_PY_INTRINSIC(grad_enabled) {
    return gw_py_flag(run, run->sim.grad_enabled);
}

/* Returns the old value. */
static gw_value set_mode(gw_py_run *run, gw_guard *mode, gw_value on) {
    gw_value old = gw_py_flag(run, *mode);
    gw_guard truth = gw_py_truth(run, on);
    truth = truth == GW_PY_PATH(run) ? GW_ALWAYS : truth;
    *mode = gw_guard_select(GW_PY_GUARDS(run), gw_py_paths_within(run, GW_ALWAYS), truth, *mode);
    return old;
}

GW_PY_INTRINSIC(set_grad_enabled) {
    set_mode(run, &run->sim.grad_enabled, in[0]);
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(set_saving) {
    return set_mode(run, &run->checks_saves, in[0]);
}

const gw_py_native gw_py_tensor_intrinsics[] = {
    {"declare_tensor_classes", "tensor parameter", declare_tensor_classes, 3, false},
    {"op", "name", op, 1, false},
    {"tensor", "", tensor, 0, false},
    {"tensor_of", "data size", tensor_of, 0, false},
    {"cast", "tensor", cast, 0, false},
    {"content", "tensor", content, 1, false},
    {"as_tensor", "value", as_tensor, 1, false},
    {"parameter", "data requires_grad", parameter, 0, false},
    {"tensors_in", "value", tensors_in, 0, false},
    {"compute", "what inputs reads checks reads_result", compute, 0, false},
    {"attach", "what outputs inputs reads", attach, 0, false},
    {"view", "tensor detach bumps", view, 7, false},
    {"rebind", "tensor data", rebind, 1, false},
    {"write", "tensors cause bumps", overwrite, 6, false},
    {"requires_grad", "tensor", requires_grad, 0, false},
    {"set_requires_grad", "tensors on", set_requires_grad, 0, false},
    {"is_leaf", "tensor", is_leaf, 1, false},
    {"detach_in_place", "tensor", detach_in_place, 1, false},
    {"is_member", "tensor", is_member, 1, false},
    {"grad_enabled", "", grad_enabled, 0, false},
    {"set_grad_enabled", "on", set_grad_enabled, 0, false},
    {"set_saving", "on", set_saving, 0, false},
    {0},
};
