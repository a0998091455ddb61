/* Batch norm. It saves its running statistics in both modes, as PyTorch does, though only eval mode's backward reads
 * them: that is why a buffer broadcast between forward and backward is an error, and often a harmless one. */
#include "runtime/nn/batch_norm.h"

#include <math.h>

#include "runtime/autograd/write.h"
#include "runtime/nn/layer.h"
#include "runtime/nn/standardize.h"
#include "runtime/nn/tree.h"

enum { INPUT, WEIGHT, BIAS };
enum { SAVED_INPUT, SAVED_WEIGHT, SAVED_RUNNING_MEAN, SAVED_RUNNING_VAR, SAVED_MOMENTS, SAVE_COUNT };

typedef struct {
    gw_axis axis;
    bool training;
    double momentum, eps;
} norm_params;

typedef struct {
    gw_tensor *x, *weight, *bias, *running_mean, *running_var;
    gw_tensor *moments; /* in training, [2, C]: the batch's mean and inverse standard deviation */
} norm_tensors;

static bool make_all_dense(norm_tensors *tensors) {
    return gw_make_dense(&tensors->x) && gw_make_dense(&tensors->weight) && gw_make_dense(&tensors->bias) &&
           gw_make_dense(&tensors->running_mean) && gw_make_dense(&tensors->running_var);
}

static gw_batch_norm_args kernel_args(const norm_params *params, const norm_tensors *dense) {
    float *moments = gw_data(dense->moments);
    return (gw_batch_norm_args){.axis = params->axis,
                                .training = params->training,
                                .momentum = params->momentum,
                                .eps = params->eps,
                                .weight = gw_data(dense->weight),
                                .bias = gw_data(dense->bias),
                                .running_mean = gw_data(dense->running_mean),
                                .running_var = gw_data(dense->running_var),
                                .mean = moments,
                                .invstd = moments ? moments + params->axis.size : NULL};
}

static void fused_backward(const gw_backward_call *call, norm_tensors saved) {
    for (size_t input = INPUT; input <= BIAS; input++) {
        call->grads[input] = call->needed[input] ? gw_tensor_new(gw_input_shape(call, input), GW_FLOAT32) : NULL;
        if (call->needed[input] && !call->grads[input]) {
            return;
        }
    }
    gw_tensor *grad = gw_dense(call->grad);
    if (grad && saved.x && make_all_dense(&saved)) {
        gw_batch_norm_args args = kernel_args(call->params, &saved);
        GW_KERNEL(batch_norm_backward, &args, gw_data(call->grads[INPUT]), gw_data(call->grads[WEIGHT]),
                  gw_data(call->grads[BIAS]), gw_data(grad), gw_data(saved.x));
    }
}

static gw_tensor *as_column(gw_tensor *per_channel) {
    return gw_unsqueeze(per_channel, 1);
}

static gw_standardized standardize_by_running(const norm_params *params, const norm_tensors *saved) {
    gw_tensor *invstd = as_column(gw_rsqrt(gw_add_scalar(saved->running_var, params->eps)));
    gw_tensor *centered = gw_sub(gw_view_along(saved->x, params->axis), as_column(saved->running_mean));
    return (gw_standardized){.values = gw_mul(centered, invstd), .invstd = invstd};
}

static void differentiable_backward(const gw_backward_call *call, const norm_tensors *saved) {
    const norm_params *params = call->params;
    gw_tensor *grad = gw_view_along(call->grad, params->axis);
    gw_standardized standardized =
        params->training ? gw_standardize(saved->x, params->axis, params->eps) : standardize_by_running(params, saved);
    if (call->needed[INPUT]) {
        gw_tensor *scaled = saved->weight ? gw_mul(grad, as_column(saved->weight)) : grad;
        gw_tensor *dx =
            params->training ? gw_standardize_grad(standardized, scaled) : gw_mul(scaled, standardized.invstd);
        call->grads[INPUT] = gw_reshape(dx, *gw_input_shape(call, INPUT));
    }
    if (call->needed[WEIGHT]) {
        call->grads[WEIGHT] = gw_sum_per_channel(gw_mul(grad, standardized.values));
    }
    if (call->needed[BIAS]) {
        call->grads[BIAS] = gw_sum_per_channel(grad);
    }
}

static void batch_norm_backward(const gw_backward_call *call) {
    const norm_params *params = call->params;
    norm_tensors saved = {.x = gw_saved_value(call, SAVED_INPUT), .weight = gw_saved_value(call, SAVED_WEIGHT)};
    if (params->training) {
        saved.moments = gw_saved_value(call, SAVED_MOMENTS);
    } else {
        saved.running_mean = gw_saved_value(call, SAVED_RUNNING_MEAN);
        saved.running_var = gw_saved_value(call, SAVED_RUNNING_VAR);
    }
    if (gw_failed() || params->axis.outer * params->axis.inner == 0) {
        return;
    }
    if (gw_is_grad_enabled()) {
        differentiable_backward(call, &saved);
    } else {
        fused_backward(call, saved);
    }
}

static void record(const norm_params *params, const norm_tensors *tensors, gw_tensor *y) {
    static const gw_op op = {.name = "batch_norm",
                             .backward = batch_norm_backward,
                             .save_count = SAVE_COUNT,
                             .params_size = sizeof(norm_params)};
    const gw_readers both = GW_READ_BY(INPUT) | GW_READ_BY(WEIGHT);
    bool training = params->training;
    gw_node *node = gw_record(&op, y, GW_TENSORS(tensors->x, tensors->weight, tensors->bias), params);
    gw_save(node, SAVED_INPUT, tensors->x, training ? both : GW_READ_BY(WEIGHT));
    gw_save(node, SAVED_WEIGHT, tensors->weight, GW_READ_BY(INPUT));
    gw_save_statistic(node, SAVED_RUNNING_MEAN, tensors->running_mean, training ? GW_READ_BY_NONE : GW_READ_BY(WEIGHT));
    gw_save_statistic(node, SAVED_RUNNING_VAR, tensors->running_var, training ? GW_READ_BY_NONE : both);
    gw_save(node, SAVED_MOMENTS, tensors->moments, both);
}

static bool statistic_fits(gw_tensor *statistic, gw_shape channels, const char *name) {
    return gw_optional_arg(statistic, channels, name) &&
           (!statistic || !gw_would_record(&statistic, 1) ||
            gw_fail(GW_ERR_ARGUMENT, "batch_norm is not differentiable with respect to %s", name));
}

static bool tensors_fit(const norm_tensors *tensors, bool training) {
    if (!gw_float_arg(tensors->x, "x")) {
        return false;
    }
    const gw_shape *shape = &tensors->x->layout.shape;
    if (shape->ndim < 2) {
        return gw_fail(GW_ERR_SHAPE, "batch_norm: the input must be [N, C, ...], but is %s", gw_shape_text(shape).text);
    }
    if (!tensors->running_mean != !tensors->running_var || (!training && !tensors->running_mean)) {
        return gw_fail(GW_ERR_ARGUMENT, "batch_norm needs both running statistics, or in training neither");
    }
    gw_shape channels = GW_SHAPE(shape->dims[1]);
    return statistic_fits(tensors->running_mean, channels, "running_mean") &&
           statistic_fits(tensors->running_var, channels, "running_var") &&
           gw_optional_arg(tensors->weight, channels, "weight") && gw_optional_arg(tensors->bias, channels, "bias");
}

static bool factors_fit(double momentum, double eps) {
    return gw_within(momentum, 0, 1, "momentum") && gw_within(eps, 0, INFINITY, "eps");
}

static bool store_statistic(gw_tensor *statistic, const gw_tensor *dense) {
    return statistic == dense || gw_copy_into(statistic, dense);
}

static bool compute(const norm_params *params, const norm_tensors *tensors, gw_tensor *y) {
    bool updates = params->training && tensors->running_mean;
    norm_tensors dense = *tensors;
    if (!make_all_dense(&dense) || (updates && (!gw_write(tensors->running_mean, GW_CAUSE_RUNNING_STATS_UPDATE) ||
                                                !gw_write(tensors->running_var, GW_CAUSE_RUNNING_STATS_UPDATE)))) {
        return false;
    }
    gw_batch_norm_args args = kernel_args(params, &dense);
    return GW_KERNEL(batch_norm_forward, &args, gw_data(y), gw_data(dense.x)) &&
           (!updates || (store_statistic(tensors->running_mean, dense.running_mean) &&
                         store_statistic(tensors->running_var, dense.running_var)));
}

gw_tensor *gw_batch_norm(gw_tensor *x, gw_tensor *running_mean, gw_tensor *running_var, gw_tensor *weight,
                         gw_tensor *bias, bool training, double momentum, double eps) {
    norm_tensors tensors = {
        .x = x, .weight = weight, .bias = bias, .running_mean = running_mean, .running_var = running_var};
    if (!tensors_fit(&tensors, training) || !factors_fit(momentum, eps)) {
        return NULL;
    }
    const gw_shape *shape = &x->layout.shape;
    norm_params params = {.axis = gw_shape_axis(shape, 1), .training = training, .momentum = momentum, .eps = eps};
    int64_t per_channel = params.axis.outer * params.axis.inner;
    if (training && per_channel == 1) {
        gw_fail(GW_ERR_SHAPE, "batch_norm expected more than 1 value per channel when training, but the input is %s",
                gw_shape_text(shape).text);
        return NULL;
    }
    gw_tensor *y = gw_tensor_new(shape, GW_FLOAT32);
    tensors.moments = training ? gw_tensor_new(&GW_SHAPE(2, params.axis.size), GW_FLOAT32) : NULL;
    if (!y || (training && !tensors.moments) || (per_channel > 0 && !compute(&params, &tensors, y))) {
        return NULL;
    }
    record(&params, &tensors, y);
    return y;
}

typedef struct {
    int64_t features;
    double momentum, eps;
    gw_shared_norm_fn *shared; /* NULL but in a SyncBatchNorm */
} norm_layer;

static gw_tensor *batch_norm_forward(gw_module *self, gw_tensor *x, void *state) {
    const norm_layer *layer = state;
    gw_tensor *weight = gw_own_parameter(self, "weight");
    gw_tensor *bias = gw_own_parameter(self, "bias");
    gw_tensor *mean = gw_own_buffer(self, "running_mean");
    gw_tensor *var = gw_own_buffer(self, "running_var");
    const gw_shape *shape = &x->layout.shape;
    if (shape->ndim < 2 || shape->dims[1] != layer->features) {
        gw_fail(GW_ERR_SHAPE, "batch_norm: the input is %s, but %s needs [N, %" PRId64 ", ...]",
                gw_shape_text(shape).text, gw_label(weight ? weight : mean, "the layer"), layer->features);
        return NULL;
    }
    gw_tensor *y =
        layer->shared && self->training && gw_world_size() > 1
            ? layer->shared(x, mean, var, weight, bias, layer->momentum, layer->eps)
            : gw_batch_norm(x, mean, var, weight, bias, self->training || !mean, layer->momentum, layer->eps);
    gw_tensor *batches = y && self->training ? gw_own_buffer(self, "num_batches_tracked") : NULL;
    return !batches || gw_add_scalar_(batches, 1) ? y : NULL;
}

static const gw_module_class batch_norm_class = GW_LAYER_CLASS("BatchNorm", batch_norm_forward);

static bool add_statistics(gw_module *layer, int64_t features) {
    const int64_t none = 0;
    return gw_module_add_buffer(layer, "running_mean", gw_zeros(GW_SHAPE(features))) &&
           gw_module_add_buffer(layer, "running_var", gw_ones(GW_SHAPE(features))) &&
           gw_module_add_buffer(layer, "num_batches_tracked", gw_from_int64s(&none, GW_SCALAR_SHAPE));
}

gw_module *gw_nn_batch_norm(int64_t features, const gw_batch_norm_options *options) {
    gw_batch_norm_options chosen = gw_batch_norm_defaults();
    if (!gw_options_read(&chosen, options, "gw_batch_norm_defaults") || !gw_at_least(features, 1, "features") ||
        !factors_fit(chosen.momentum, chosen.eps)) {
        return NULL;
    }
    norm_layer state = {.features = features, .momentum = chosen.momentum, .eps = chosen.eps};
    gw_module *layer = gw_layer_new(&batch_norm_class, &state, sizeof state);
    bool ok = layer && (!chosen.affine || gw_layer_add_affine(layer, GW_SHAPE(features))) &&
              (!chosen.track_running_stats || add_statistics(layer, features));
    return ok ? layer : NULL;
}

void gw_share_batch_norms(gw_module *module, gw_shared_norm_fn *shared) {
    norm_layer *layer = gw_module_state(module, &batch_norm_class);
    if (layer) {
        layer->shared = shared;
        module->type_name = "SyncBatchNorm";
    }
    for (size_t i = 0; i < gw_child_count(module); i++) {
        gw_share_batch_norms(gw_child(module, i), shared);
    }
}
