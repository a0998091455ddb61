#include "runtime/autograd/leaf.h"

#include "gradwatch/ops.h"
#include "runtime/autograd/write.h"
#include "runtime/tensor/compute.h"

/* The leaf owns its accumulator and not the reverse, so a gradient with a graph of its own makes no cycle. */
typedef struct {
    gw_tensor *leaf; /* NULL once it has died */
    LIST_HEAD(, gw_grad_hook) hooks;
} accumulator_state;

static const gw_op accumulate_op = {.name = "accumulate_grad", .params_size = sizeof(accumulator_state)};

bool gw_node_is_leaf(const gw_node *node) {
    return node->op == &accumulate_op;
}

bool gw_tensor_is_leaf(gw_tensor *x) {
    gw_node *node = gw_tensor_node(x);
    return !node || gw_node_is_leaf(node);
}

static accumulator_state *own_accumulator(const gw_tensor *x) {
    accumulator_state *state = x->node && gw_node_is_leaf(x->node) ? x->node->params : NULL;
    return state && state->leaf == x ? state : NULL;
}

static void leave_accumulator(gw_tensor *leaf) {
    accumulator_state *state = own_accumulator(leaf);
    if (state) {
        gw_graph_lock();
        state->leaf = NULL;
        gw_graph_unlock();
    }
}

void gw_tensor_set_node(gw_tensor *x, gw_node *node) {
    leave_accumulator(x);
    gw_unref(x->node);
    x->node = node;
    x->requires_grad = node != NULL;
}

static bool give_accumulator(gw_tensor *x) {
    if (x->node) {
        return true;
    }
    x->node = gw_node_new(&accumulate_op, &x->layout.shape, (gw_node_size){0}, &(accumulator_state){.leaf = x});
    if (!x->node) {
        return false;
    }
    /* It runs as soon as its gradient is complete, so that reduction overlaps with the rest of backward. */
    x->node->sequence = UINT64_MAX;
    x->leave_graphs = leave_accumulator;
    gw_unref(x->base);
    x->base = NULL;
    x->viewed_without_grad = false;
    return true;
}

gw_tensor *gw_set_requires_grad(gw_tensor *x, bool on) {
    if (!gw_tensor_arg(x, "x")) {
        return NULL;
    }
    if (!gw_tensor_is_leaf(x)) {
        if (!on) {
            gw_fail(GW_ERR_STATE, "only a leaf can stop requiring grad: use gw_detach on the result of an op");
        }
        return on ? x : NULL;
    }
    if (on && (!gw_float_arg(x, "x") || !give_accumulator(x))) {
        return NULL;
    }
    x->requires_grad = on;
    return x;
}

bool gw_grad_hook_add(gw_tensor *leaf, gw_grad_hook *hook) {
    if (!gw_tensor_is_leaf(leaf)) {
        return gw_fail(GW_ERR_STATE, "a parameter must be a leaf, not the result of an op");
    }
    if (!give_accumulator(leaf)) {
        return false;
    }
    hook->accumulator = gw_ref(leaf->node);
    accumulator_state *state = leaf->node->params;
    LIST_INSERT_HEAD(&state->hooks, hook, link);
    return true;
}

void gw_grad_hook_remove(gw_grad_hook *hook) {
    LIST_REMOVE(hook, link);
    gw_unref(hook->accumulator);
}

void gw_leaf_set_grad(gw_tensor *leaf, gw_tensor *grad) {
    gw_tensor *previous = leaf->grad;
    leaf->grad_was_wasted = !grad && (previous ? !leaf->grad_was_applied : leaf->grad_was_wasted);
    leaf->grad_was_applied = false;
    leaf->grad = gw_ref(grad);
    gw_unref(previous);
    if (!grad) {
        leaf->grad_unreduced = false;
    } else if (grad->storage->role == GW_ROLE_ACTIVATION) {
        grad->storage->role = GW_ROLE_BOOKKEEPING;
    }
}

static bool add_to_gradient(gw_tensor *leaf, gw_tensor *grad) {
    gw_tensor *total;
    if (!leaf->grad && gw_tensor_is_private(grad)) {
        total = grad;
        total->viewed_without_grad = false;
        total->storage->shape = total->layout.shape;
    } else if (!leaf->grad) {
        total = gw_clone(grad);
    } else if (gw_is_grad_enabled()) {
        total = gw_add(leaf->grad, grad);
    } else {
        return gw_write(leaf->grad, GW_CAUSE_INPLACE_OP) &&
               gw_map_into(leaf->grad, GW_MAP_ADD, (gw_map_args){.a = leaf->grad, .b = grad, .alpha = 1});
    }
    if (total) {
        gw_leaf_set_grad(leaf, total);
    }
    return total != NULL;
}

void gw_leaf_accumulate(gw_node *accumulator, gw_tensor *grad) {
    accumulator_state *state = accumulator->params;
    gw_graph_lock();
    gw_tensor *leaf = state->leaf;
    bool added = leaf && leaf->requires_grad && add_to_gradient(leaf, grad);
    gw_graph_unlock();
    if (added) {
        for (gw_grad_hook *hook = LIST_FIRST(&state->hooks); hook; hook = LIST_NEXT(hook, link)) {
            hook->ready(hook, leaf);
        }
    }
}

gw_tensor *gw_tensor_grad(gw_tensor *leaf) {
    return gw_given(leaf, "leaf") ? gw_scope_adopt(gw_ref(leaf->grad)) : NULL;
}

static bool can_be_gradient(gw_tensor *leaf, gw_tensor *grad) {
    if (!gw_float_arg(leaf, "leaf") || !gw_float_arg(grad, "grad")) {
        return false;
    }
    if (!gw_tensor_is_leaf(leaf)) {
        return gw_fail(GW_ERR_STATE, "only a leaf has a gradient, not the result of an op");
    }
    if (!gw_shape_equal(&grad->layout.shape, &leaf->layout.shape)) {
        return gw_fail(GW_ERR_SHAPE, "a gradient of shape %s does not fit a tensor of shape %s",
                       gw_shape_text(&grad->layout.shape).text, gw_shape_text(&leaf->layout.shape).text);
    }
    return grad->storage != leaf->storage ||
           gw_fail(GW_ERR_ARGUMENT, "a gradient cannot share its tensor's memory: gw_clone it first");
}

void gw_tensor_set_grad(gw_tensor *leaf, gw_tensor *grad) {
    if (!can_be_gradient(leaf, grad)) {
        return;
    }
    gw_scope *scope = gw_scope_begin();
    /* An alias, so that two tensors which are each other's gradients do not keep each other alive. */
    gw_tensor *dense = gw_dense(gw_detach(grad));
    if (dense) {
        dense->storage->replaced_elements += gw_numel(dense);
        gw_graph_lock();
        gw_leaf_set_grad(leaf, dense);
        gw_graph_unlock();
    }
    gw_scope_end(scope);
}

void gw_tensor_zero_grad(gw_tensor *leaf) {
    if (gw_given(leaf, "leaf")) {
        gw_leaf_set_grad(leaf, NULL);
    }
}
