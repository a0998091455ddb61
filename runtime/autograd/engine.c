/* Backward. It plans the order of the nodes, checks all their saves, and only then runs them, so a conflict changes no
 * gradient. Each entry of the plan collects the gradient of its node's output. For loss = sum(a * b + a):
 *
 *     sum    gets 1, and sends ones to add
 *     add    sends those to mul, and to a
 *     mul    sends b to a, where it is added to the ones, and sends a to b
 *     a, b   are leaves: each adds what it has collected to its gradient, and tells its hooks */
#include "runtime/autograd/engine.h"

#include <stdlib.h>
#include <string.h>

#include "gradwatch/ops.h"
#include "runtime/autograd/conflicts.h"
#include "runtime/autograd/leaf.h"
#include "runtime/autograd/saved.h"
#include "runtime/autograd/sum_to.h"
#include "runtime/core/site.h"
#include "runtime/core/trace.h"
#include "runtime/tensor/compute.h"
#include "support/array.h"

typedef struct {
    void (*finish)(void *user);
    void *user;
} callback;

/* A user-defined function may start a backward inside another. */
static _Thread_local struct {
    size_t depth;
    callback *callbacks;
    size_t count, capacity;
} running;

bool gw_after_backward(void (*finish)(void *user), void *user) {
    if (!GW_RESERVE(running.callbacks, running.capacity, running.count + 1)) {
        return gw_fail_memory();
    }
    running.callbacks[running.count++] = (callback){finish, user};
    return true;
}

static void run_callbacks(void) {
    gw_scope *scope = gw_scope_begin();
    gw_set_grad_enabled(false);
    for (size_t i = 0; i < running.count; i++) {
        running.callbacks[i].finish(running.callbacks[i].user);
    }
    gw_scope_end(scope);
    free(running.callbacks);
    running.callbacks = NULL;
    running.count = running.capacity = 0;
}

static void send_gradient(gw_plan_entry *target, gw_tensor *grad) {
    grad = grad ? gw_sum_to(grad, &target->node->shape) : gw_zeros(target->node->shape);
    gw_tensor *earlier = target->grad;
    if (!grad) {
        return;
    }
    if (earlier && !gw_is_grad_enabled() && gw_tensor_is_private(earlier)) {
        gw_map_into(earlier, GW_MAP_ADD, (gw_map_args){.a = earlier, .b = grad, .alpha = 1});
        return;
    }
    target->grad = gw_ref(earlier ? gw_add(earlier, grad) : grad);
    gw_unref(earlier);
}

static void run_node(gw_plan *plan, const gw_plan_entry *entry, gw_tensor **grads) {
    gw_node *node = entry->node;
    const bool *needed = &plan->edge_needed[entry->first_edge];
    memset(grads, 0, node->input_count * sizeof *grads);
    node->op->backward(&(gw_backward_call){node, node->params, entry->grad, needed, grads});
    for (size_t i = 0; i < node->input_count && !gw_failed(); i++) {
        if (needed[i]) {
            send_gradient(&plan->entries[plan->edge_targets[entry->first_edge + i]], grads[i]);
        }
    }
    node->has_run = true;
}

/* Each node gets a scope of its own, and loses its gradient and saves at once, so memory falls as backward goes on. */
static void run_entry(gw_plan *plan, gw_plan_entry *entry, gw_tensor **grads, bool retain) {
    gw_scope *scope = gw_scope_begin();
    if (gw_node_is_leaf(entry->node)) {
        gw_leaf_accumulate(entry->node, entry->grad);
    } else {
        run_node(plan, entry, grads);
    }
    gw_scope_end(scope);
    gw_unref(entry->grad);
    entry->grad = NULL;
    if (!retain && gw_node_drop_saves(entry->node)) {
        entry->node->freed = true;
        entry->node->freed_at = gw_current_site();
    }
}

static void run_plan(gw_plan *plan, bool retain) {
    uint64_t checked_until = gw_latest_overwrite();
    if (!gw_check_saves(plan, 0, plan->count, 0)) {
        return;
    }
    gw_tensor **grads = gw_calloc(plan->most_inputs, sizeof *grads);
    plan->entries[0].grad = gw_ref(gw_ones(plan->entries[0].node->shape));
    for (size_t position = 0; grads && position < plan->count && !gw_failed(); position++) {
        gw_plan_entry *entry = &plan->entries[plan->order[position]];
        /* A user-defined backward can spoil or free the saves of a node that is still to come. */
        bool check_again = entry->node->freed || gw_latest_overwrite() != checked_until;
        if (entry->runs && (!check_again || gw_check_saves(plan, position, position + 1, checked_until))) {
            run_entry(plan, entry, grads, retain);
        }
    }
    free(grads);
}

static bool check_arguments(gw_tensor *loss, unsigned flags) {
    if (gw_failed() || !gw_tensor_arg(loss, "loss")) {
        return false;
    }
    if (flags & ~(unsigned)(GW_RETAIN_GRAPH | GW_CREATE_GRAPH)) {
        return gw_fail(GW_ERR_ARGUMENT, "`flags` is %u, not 0 or a union of GW_RETAIN_GRAPH and GW_CREATE_GRAPH",
                       flags);
    }
    if (gw_numel(loss) != 1) {
        return gw_fail(GW_ERR_SHAPE, "`loss` must have one element, not shape %s: reduce it with gw_sum or gw_mean",
                       gw_shape_text(&loss->layout.shape).text);
    }
    if (!gw_tensor_node(loss)) {
        gw_fail(GW_ERR_STATE, "`loss` does not require grad: none of its inputs does, or it was detached or computed "
                              "with grad disabled");
    }
    return !gw_failed();
}

/* Returns the gradient of `wanted`, if one is given. */
static gw_tensor *differentiate(gw_tensor *loss, gw_node *wanted, unsigned flags) {
    gw_node *root = gw_ref(gw_tensor_node(loss));
    gw_scope *scope = gw_scope_begin();
    bool grad_enabled = gw_set_grad_enabled(flags & GW_CREATE_GRAPH);
    gw_trace_event(GW_EVENT_BACKWARD, NULL, NULL, 0);

    gw_plan plan;
    if (gw_plan_make(&plan, root, wanted) &&
        (!wanted || plan.wanted || gw_fail(GW_ERR_STATE, "`input` was not used to compute `loss`"))) {
        running.depth++;
        run_plan(&plan, flags != 0);
        if (--running.depth == 0) {
            run_callbacks();
        }
    }

    gw_set_grad_enabled(flags & GW_CREATE_GRAPH);
    gw_tensor *result = plan.wanted && !gw_failed() ? gw_contiguous(plan.wanted->grad) : NULL;
    result = gw_scope_end_keeping(scope, result);
    gw_set_grad_enabled(grad_enabled);
    gw_plan_free(&plan);
    gw_unref(root);
    return result;
}

gw_status gw_backward(gw_tensor *loss, unsigned flags) {
    if (check_arguments(loss, flags)) {
        differentiate(loss, NULL, flags);
    }
    return gw_check();
}

gw_tensor *gw_grad(gw_tensor *loss, gw_tensor *input, unsigned flags) {
    if (!check_arguments(loss, flags) || !gw_tensor_arg(input, "input")) {
        return NULL;
    }
    gw_node *wanted = gw_tensor_node(input);
    if (!wanted) {
        gw_fail(GW_ERR_STATE, "`input` does not require grad: call gw_set_requires_grad before the forward");
        return NULL;
    }
    gw_tensor *grad = differentiate(loss, wanted, flags);
    if (grad && !grad->base) {
        grad->viewed_without_grad = false;
    }
    return grad;
}
