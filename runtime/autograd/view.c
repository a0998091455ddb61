/* A write through a view changes its base, and every other view of that base. Their histories follow lazily:
 *
 *     row = gw_select(x, 0, 1);
 *     column = gw_select(x, 1, 0);
 *     gw_mul_(row, w);          x gets a new node, "x as it was, but with this row", and its `history` goes up by one
 *     gw_sum(column);           column's count is behind its base's, so it is made anew as a view of that node
 *
 * Every view is a pair of layouts over one storage, so one derivative, `relayout`, serves them all. */
#include "runtime/autograd/view.h"

#include "gradwatch/ops.h"
#include "runtime/autograd/sum_to.h"
#include "runtime/tensor/compute.h"

/* Two layouts of one storage: an op's input and its output. */
typedef struct {
    gw_layout from, to;
} layout_pair;

static void relayout_backward(const gw_backward_call *call);
static const gw_op relayout_op = {.name = "view", .backward = relayout_backward, .params_size = sizeof(layout_pair)};

/* Stores `x` in zeroed memory under one layout, adding up what lands on one element, and reads it under the other.
 * This is linear, and its transpose swaps the layouts, so it serves every view and every order of derivative. */
static gw_tensor *store_and_read(gw_tensor *x, gw_layout from, gw_layout to) {
    int64_t start = from.offset < to.offset ? from.offset : to.offset;
    from.offset -= start;
    to.offset -= start;
    int64_t end = gw_layout_end(&from) > gw_layout_end(&to) ? gw_layout_end(&from) : gw_layout_end(&to);
    for (int d = 0; d < from.shape.ndim; d++) {
        if (from.strides[d] == 0 && from.shape.dims[d] > 1) {
            from.shape.dims[d] = 1;
        }
    }
    gw_tensor *memory = gw_zeros(GW_SHAPE(end));
    if (!memory || !gw_copy_into(gw_tensor_alias(memory->storage, &from, GW_FLOAT32), gw_sum_to(x, &from.shape))) {
        return NULL;
    }
    return gw_dense(gw_tensor_alias(memory->storage, &to, GW_FLOAT32));
}

static gw_tensor *relayout(gw_tensor *x, const gw_layout *from, const gw_layout *to) {
    gw_scope *scope = gw_scope_begin();
    bool grad_enabled = gw_set_grad_enabled(false);
    gw_tensor *y = gw_scope_end_keeping(scope, store_and_read(x, *from, *to));
    gw_set_grad_enabled(grad_enabled);
    gw_record(&relayout_op, y, GW_TENSORS(x), &(layout_pair){*from, *to});
    return y;
}

static void relayout_backward(const gw_backward_call *call) {
    const layout_pair *layouts = call->params;
    call->grads[0] = relayout(call->grad, &layouts->to, &layouts->from);
}

/* Inputs: the base as it was, and the view as it is now. */
static void view_write_backward(const gw_backward_call *call) {
    const layout_pair *layouts = call->params;
    if (call->needed[0]) {
        gw_tensor *written = relayout(gw_ones(layouts->to.shape), &layouts->to, &layouts->from);
        call->grads[0] = gw_masked_fill(call->grad, written, 0);
    }
    if (call->needed[1]) {
        call->grads[1] = relayout(call->grad, &layouts->from, &layouts->to);
    }
}

static const gw_op view_write_op = {
    .name = "write through a view", .backward = view_write_backward, .params_size = sizeof(layout_pair)};

gw_tensor *gw_view_new(gw_tensor *x, const gw_layout *layout) {
    gw_tensor *view = gw_tensor_alias(x->storage, layout, x->dtype);
    if (!view) {
        return NULL;
    }
    gw_tensor *base = x->base ? x->base : x;
    view->viewed_without_grad = x->viewed_without_grad || !gw_is_grad_enabled();
    if (!view->viewed_without_grad || base->requires_grad) {
        view->base = gw_ref(base);
        view->history = base->history;
    }
    return view;
}

void gw_view_mark_opaque(gw_tensor *output, gw_tensor *x) {
    output->base = gw_ref(x->base ? x->base : x);
    output->history = output->base->history;
    output->viewed_without_grad = true;
}

void gw_view_record_part(gw_tensor *view, gw_tensor *x, const gw_layout *part) {
    gw_record(&relayout_op, view, GW_TENSORS(x), &(layout_pair){gw_layout_dense(&x->layout.shape), *part});
}

void gw_view_catch_up(gw_tensor *view) {
    gw_tensor *base = view->base;
    if (view->history == base->history) {
        return;
    }
    if (view->viewed_without_grad) {
        if (view->requires_grad) {
            gw_fail(GW_ERR_STATE,
                    "this tensor came from a user-defined function that returned its input, which has since "
                    "been modified in place, so its gradient would be wrong: return a gw_clone from the forward");
        }
        return;
    }
    gw_node *node = gw_node_new(&relayout_op, &view->layout.shape, (gw_node_size){.inputs = 1},
                                &(layout_pair){base->layout, view->layout});
    if (node) {
        node->inputs[0] = gw_ref(base->node);
        gw_tensor_set_node(view, node);
        view->history = base->history;
    }
}

void gw_view_rebase(gw_tensor *view) {
    gw_tensor *base = view->base;
    gw_node *node = gw_node_new(&view_write_op, &base->layout.shape, (gw_node_size){.inputs = 2},
                                &(layout_pair){base->layout, view->layout});
    if (node) {
        gw_node_connect(node, (gw_tensor *[]){base, view});
        gw_tensor_set_node(base, node);
        view->history = ++base->history;
    }
}
