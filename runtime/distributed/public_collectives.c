/* The collectives that the program calls itself. */
#include "gradwatch/distributed.h"
#include "runtime/autograd/in_place.h"
#include "runtime/autograd/leaf.h"
#include "runtime/core/warning.h"
#include "runtime/distributed/collective.h"
#include "runtime/distributed/unreduced.h"
#include "runtime/tensor/compute.h"

static void collective_backward(const gw_backward_call *call) {
    const gw_node *node = call->node;
    gw_warn_once(node->site,
                 "backward went through the result of this %s, which is not differentiated: the gradient is that of "
                 "this rank's value before the call. If that is meant, make the call on gw_detach of the tensor",
                 *(const char *const *)call->params);
    call->grads[0] = call->grad;
}

/* Warns only if a backward comes by, since a loss is often reduced just to be logged. The average of one number is left
 * alone: DDP averages the gradients, which makes them right. */
static void mark_in_graph(gw_tensor *x, const gw_transfer *transfer) {
    static const gw_op op = {.name = "collective", .backward = collective_backward, .params_size = sizeof(char *)};
    gw_tensor *base = x->base ? x->base : x;
    const bool is_mean_loss = transfer->op == GW_REDUCE_AVG && transfer->count == 1;
    if (!is_mean_loss && gw_would_record(&x, 1) && !x->viewed_without_grad && !gw_tensor_is_leaf(base) &&
        !gw_layout_repeats(&base->layout)) {
        const char *name = transfer->move == GW_MOVE_BROADCAST ? "broadcast" : "all-reduce";
        gw_record_in_place(&op, GW_TENSORS(x), &name);
    }
}

/* Overwrites `x` with the result of a collective. A failed one leaves `x` and its version as they were. */
static gw_tensor *exchange_in_place(gw_tensor *x, const gw_signature *signature) {
    gw_scope *scope = gw_scope_begin();
    const bool grad_was_enabled = gw_set_grad_enabled(false);
    const double divisor = signature->transfer.op == GW_REDUCE_AVG ? gw_group()->world_size : 1;
    gw_tensor *copy =
        divisor > 1 ? gw_map(GW_MAP_AFFINE, (gw_map_args){.a = x, .alpha = 1 / divisor}) : gw_dense_copy(x);
    const bool done =
        copy && gw_collective_run(signature, copy) && gw_in_place_begin(x, GW_TENSORS(x)) && gw_copy_into(x, copy);
    gw_set_grad_enabled(grad_was_enabled);
    gw_scope_end(scope);
    if (done) {
        mark_in_graph(x, &signature->transfer);
    }
    return done ? x : NULL;
}

gw_tensor *gw_all_reduce_(gw_tensor *x, gw_reduce_op op) {
    if (!gw_running() || !(op == GW_REDUCE_AVG ? gw_float_arg(x, "x") : gw_tensor_arg(x, "x"))) {
        return NULL;
    }
    if ((unsigned)op > GW_REDUCE_MAX) {
        gw_fail(GW_ERR_ARGUMENT, "%d is not a gw_reduce_op", (int)op);
        return NULL;
    }
    gw_signature signature = gw_signature_of(GW_FOR_USER, GW_MOVE_ALL_REDUCE, x);
    signature.transfer.op = op;
    if (!exchange_in_place(x, &signature)) {
        return NULL;
    }
    gw_note_combined(x, true);
    return x;
}

gw_tensor *gw_broadcast_(gw_tensor *x, int source_rank) {
    if (!gw_running() || !gw_tensor_arg(x, "x")) {
        return NULL;
    }
    if (source_rank < 0 || source_rank >= gw_group()->world_size) {
        gw_fail(GW_ERR_ARGUMENT, "source_rank is %d, but the ranks are 0 to %d", source_rank,
                gw_group()->world_size - 1);
        return NULL;
    }
    gw_signature signature = gw_signature_of(GW_FOR_USER, GW_MOVE_BROADCAST, x);
    signature.transfer.root = source_rank;
    return exchange_in_place(x, &signature);
}

gw_tensor *gw_all_gather(gw_tensor *x) {
    if (!gw_running() || !gw_tensor_arg(x, "x")) {
        return NULL;
    }
    gw_shape joined = x->layout.shape.ndim > 0 ? x->layout.shape : GW_SHAPE(1);
    joined.dims[0] *= gw_group()->world_size;
    const gw_layout layout = gw_layout_dense(&joined);

    gw_scope *scope = gw_scope_begin();
    gw_tensor *rows = gw_collective_gather(GW_FOR_USER, x, NULL);
    gw_tensor *result = NULL;
    if (rows) {
        gw_note_combined(x, false);
        rows->storage->shape = joined;
        result = gw_tensor_alias(rows->storage, &layout, x->dtype);
    }
    return gw_scope_end_keeping(scope, result);
}

gw_status gw_barrier(void) {
    if (!gw_failed() && gw_running()) {
        gw_collective_run_on_host(&(gw_signature){.purpose = GW_FOR_BARRIER}, NULL);
    }
    return gw_check();
}
