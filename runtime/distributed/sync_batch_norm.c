/* Batch norm over the batches of all ranks, which may differ in size and may be empty.
 *
 * The forward gathers each rank's count, means and variances, and merges them: with 6 values of mean 1 on one rank and
 * 2 of mean 5 on another, the mean is 6/8 * 1 + 2/8 * 5 = 2, and the variance is the same blend of each rank's variance
 * plus its squared distance from 2. Backward needs two sums for each channel, which it all-reduces.
 *
 * The running statistics are updated without a bump, and are not saved for backward. */
#include <inttypes.h>

#include "gradwatch/nn.h"
#include "gradwatch/ops.h"
#include "runtime/autograd/node.h"
#include "runtime/autograd/write.h"
#include "runtime/distributed/collective.h"
#include "runtime/nn/batch_norm.h"
#include "runtime/tensor/compute.h"

enum { INPUT, WEIGHT, BIAS };
enum { SAVED_INPUT, SAVED_WEIGHT, SAVED_MEAN, SAVED_INVSTD, SAVE_COUNT };

typedef struct {
    int64_t total; /* values in each channel, on all ranks together */
    double eps;
} norm_params;

typedef struct {
    gw_tensor *mean, *variance; /* biased */
    int64_t total;
} moments;

static float *floats(const gw_tensor *x) {
    return gw_data(x);
}

static gw_tensor *dense_or_null(gw_tensor *x) {
    return x ? gw_dense(x) : NULL;
}

/* Sums over the ranks. Every rank's loss depends on the sum, so its gradient is such a sum too. */
static gw_tensor *sum_over_ranks(gw_tensor *x);

static void sum_over_ranks_backward(const gw_backward_call *call) {
    call->grads[0] = sum_over_ranks(call->grad);
}

static gw_tensor *sum_over_ranks(gw_tensor *x) {
    static const gw_op op = {.name = "all_reduce", .backward = sum_over_ranks_backward};
    gw_tensor *sum = gw_dense_copy(x);
    if (!sum) {
        return NULL;
    }
    const gw_signature signature = gw_signature_of(GW_FOR_BATCH_NORM_BACKWARD, GW_MOVE_ALL_REDUCE, sum);
    if (!gw_collective_run(&signature, sum)) {
        return NULL;
    }
    gw_record(&op, sum, GW_TENSORS(x), NULL);
    return sum;
}

static void fused_backward(const gw_backward_call *call, gw_tensor *x, gw_tensor *dy) {
    const norm_params *params = call->params;
    const gw_axis axis = gw_shape_axis(&x->layout.shape, 1);
    gw_tensor *mean = gw_saved_value(call, SAVED_MEAN), *invstd = gw_saved_value(call, SAVED_INVSTD);
    gw_tensor *weight = dense_or_null(gw_saved_value(call, SAVED_WEIGHT));
    gw_tensor *sums = gw_tensor_new(&GW_SHAPE(2, axis.size), GW_FLOAT32);
    if (gw_failed() || !GW_KERNEL(channel_grad_sums, axis, floats(sums), floats(sums) + axis.size, floats(dy),
                                  floats(x), floats(mean))) {
        return;
    }
    /* These two stay local, for DDP to average. */
    if (call->needed[WEIGHT]) {
        call->grads[WEIGHT] = gw_mul(gw_select(sums, 0, 1), invstd);
    }
    if (call->needed[BIAS]) {
        call->grads[BIAS] = gw_clone(gw_select(sums, 0, 0));
    }
    if (call->needed[INPUT]) {
        gw_tensor *means = sum_over_ranks(gw_mul_scalar(sums, 1.0 / (double)params->total));
        gw_tensor *dx = means ? gw_tensor_new(&x->layout.shape, GW_FLOAT32) : NULL;
        const gw_batch_norm_args args = {
            .axis = axis, .training = true, .weight = floats(weight), .mean = floats(mean), .invstd = floats(invstd)};
        if (dx && GW_KERNEL(channel_grad_input, &args, floats(dx), floats(dy), floats(x), floats(means),
                            floats(means) + axis.size)) {
            call->grads[INPUT] = dx;
        }
    }
}

/* On [N, C, L]: the mean of each channel over all ranks, as [1, C, 1]. */
static gw_tensor *global_mean(gw_tensor *x, const norm_params *params) {
    return sum_over_ranks(gw_mul_scalar(gw_sum_dims(x, GW_DIMS(0, 2), true), 1.0 / (double)params->total));
}

/* For second derivatives. The statistics are made again, this time as functions of the input. */
static void differentiable_backward(const gw_backward_call *call, gw_tensor *input) {
    const norm_params *params = call->params;
    const gw_axis axis = gw_shape_axis(&input->layout.shape, 1);
    const gw_shape flat = GW_SHAPE(axis.outer, axis.size, axis.inner);
    gw_tensor *x = gw_reshape(input, flat), *dy = gw_reshape(call->grad, flat);
    gw_tensor *centered = gw_sub(x, global_mean(x, params));
    gw_tensor *invstd = gw_rsqrt(gw_add_scalar(global_mean(gw_mul(centered, centered), params), params->eps));
    gw_tensor *normalized = gw_mul(centered, invstd);
    gw_tensor *product = gw_mul(dy, normalized);
    if (call->needed[WEIGHT]) {
        call->grads[WEIGHT] = gw_sum_dims(product, GW_DIMS(0, 2), false);
    }
    if (call->needed[BIAS]) {
        call->grads[BIAS] = gw_sum_dims(dy, GW_DIMS(0, 2), false);
    }
    if (call->needed[INPUT]) {
        gw_tensor *weight = gw_saved_value(call, SAVED_WEIGHT);
        gw_tensor *scale = weight ? gw_mul(invstd, gw_reshape(weight, GW_SHAPE(1, axis.size, 1))) : invstd;
        gw_tensor *dy_centered = gw_sub(dy, global_mean(dy, params));
        gw_tensor *dx = gw_mul(gw_sub(dy_centered, gw_mul(normalized, global_mean(product, params))), scale);
        call->grads[INPUT] = gw_reshape(dx, input->layout.shape);
    }
}

static void sync_batch_norm_backward(const gw_backward_call *call) {
    gw_tensor *x = gw_saved_value(call, SAVED_INPUT);
    if (!x) {
        return;
    }
    if (gw_is_grad_enabled()) {
        differentiable_backward(call, x);
    } else {
        fused_backward(call, gw_dense(x), gw_dense(call->grad));
    }
}

/* Each rank sends its means, its variances and its count. They are merged on the device, so nothing waits for it. */
static bool global_moments(gw_tensor *x, moments *result) {
    const gw_axis axis = gw_shape_axis(&x->layout.shape, 1);
    const int64_t channels = axis.size, count = axis.outer * axis.inner;
    gw_tensor *mine = gw_full(GW_SHAPE(2 * channels + 1), (double)count);
    if (!mine || !GW_KERNEL(channel_moments, axis, floats(mine), floats(mine) + channels, floats(x))) {
        return false;
    }
    result->total = count;
    gw_tensor *all = gw_collective_gather(GW_FOR_BATCH_NORM, mine, &result->total);
    if (!all) {
        return false;
    }
    if (result->total == 1) {
        return gw_fail(GW_ERR_SHAPE, "Expected more than 1 value per channel when training, but all the ranks together "
                                     "have 1");
    }
    gw_tensor *means = gw_slice(all, 1, 0, channels, 1), *variances = gw_slice(all, 1, channels, 2 * channels, 1);
    gw_tensor *counts = gw_slice(all, 1, 2 * channels, 2 * channels + 1, 1);
    gw_tensor *shares = gw_mul_scalar(counts, result->total > 0 ? 1.0 / (double)result->total : 0);
    result->mean = gw_sum_dims(gw_mul(shares, means), GW_DIMS(0), false);
    gw_tensor *offsets = gw_sub(means, result->mean);
    result->variance = gw_sum_dims(gw_mul(shares, gw_add(variances, gw_mul(offsets, offsets))), GW_DIMS(0), false);
    return result->variance != NULL;
}

static bool update_running(gw_tensor *running, gw_tensor *batch_value, double momentum, double correction) {
    if (!running) {
        return true;
    }
    const gw_map_args blend = {
        .a = gw_mul_scalar(running, 1 - momentum), .b = batch_value, .alpha = momentum * correction};
    return blend.a && gw_write(running, GW_CAUSE_RUNNING_STATS_UPDATE) && gw_map_into(running, GW_MAP_ADD, blend);
}

static gw_tensor *normalize(gw_tensor *x, const moments *batch, gw_tensor *weight, gw_tensor *bias, double eps) {
    const gw_batch_norm_args args = {.axis = gw_shape_axis(&x->layout.shape, 1),
                                     .eps = eps,
                                     .weight = floats(dense_or_null(weight)),
                                     .bias = floats(dense_or_null(bias)),
                                     .running_mean = floats(batch->mean),
                                     .running_var = floats(batch->variance)};
    gw_tensor *y = gw_tensor_new(&x->layout.shape, GW_FLOAT32);
    const bool is_complete = y && (args.weight || !weight) && (args.bias || !bias);
    return is_complete && GW_KERNEL(batch_norm_forward, &args, floats(y), floats(x)) ? y : NULL;
}

static bool check_per_channel(const gw_tensor *values, const char *name, const gw_tensor *x) {
    if (!values) {
        return true;
    }
    return gw_float_arg(values, name) && (gw_shape_equal(&values->layout.shape, &GW_SHAPE(x->layout.shape.dims[1])) ||
                                          gw_fail(GW_ERR_SHAPE, "%s is %s, but the input %s has %" PRId64 " channels",
                                                  name, gw_shape_text(&values->layout.shape).text,
                                                  gw_shape_text(&x->layout.shape).text, x->layout.shape.dims[1]));
}

static gw_tensor *sync_batch_norm(gw_tensor *x, gw_tensor *running_mean, gw_tensor *running_var, gw_tensor *weight,
                                  gw_tensor *bias, double momentum, double eps) {
    static const gw_op op = {.name = "sync_batch_norm",
                             .backward = sync_batch_norm_backward,
                             .save_count = SAVE_COUNT,
                             .params_size = sizeof(norm_params)};
    if (!gw_float_arg(x, "x") ||
        !(x->layout.shape.ndim >= 2 || gw_fail(GW_ERR_SHAPE, "batch norm needs an input of [N, C, ...], but got %s",
                                               gw_shape_text(&x->layout.shape).text)) ||
        !check_per_channel(running_mean, "running_mean", x) || !check_per_channel(running_var, "running_var", x) ||
        !check_per_channel(weight, "weight", x) || !check_per_channel(bias, "bias", x)) {
        return NULL;
    }
    gw_scope *scope = gw_scope_begin();
    const bool grad_was_enabled = gw_set_grad_enabled(false);
    gw_tensor *dense = gw_dense(x), *y = NULL, *invstd = NULL;
    moments batch = {0};
    if (dense && global_moments(dense, &batch)) {
        const double unbiasing = (double)batch.total / (double)(batch.total - 1);
        invstd = gw_rsqrt(gw_add_scalar(batch.variance, eps));
        if (invstd && (batch.total == 0 || (update_running(running_mean, batch.mean, momentum, 1) &&
                                            update_running(running_var, batch.variance, momentum, unbiasing)))) {
            y = normalize(dense, &batch, weight, bias, eps);
        }
    }
    gw_set_grad_enabled(grad_was_enabled);

    const norm_params params = {batch.total > 0 ? batch.total : 1, eps};
    gw_node *node = gw_record(&op, y, GW_TENSORS(x, weight, bias), &params);
    gw_save(node, SAVED_INPUT, x, GW_READ_BY(INPUT) | GW_READ_BY(WEIGHT));
    gw_save(node, SAVED_WEIGHT, weight, GW_READ_BY(INPUT));
    gw_save(node, SAVED_MEAN, batch.mean, GW_READ_BY_ALL);
    gw_save(node, SAVED_INVSTD, invstd, GW_READ_BY_ALL);
    return gw_scope_end_keeping(scope, y);
}

gw_module *gw_convert_sync_batch_norm(gw_module *module) {
    if (!gw_given(module, "module")) {
        return NULL;
    }
    gw_share_batch_norms(module, sync_batch_norm);
    return module;
}
