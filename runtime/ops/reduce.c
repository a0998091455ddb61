/* Reductions. Each saves what PyTorch's saves. */
#include <math.h>

#include "gradwatch/ops.h"
#include "runtime/autograd/node.h"
#include "runtime/tensor/compute.h"

static const unsigned ALL_DIMS = ~0U;

typedef struct {
    unsigned dims;  /* a bit for each that is reduced */
    gw_shape kept;  /* the result's shape with those at size 1 */
    gw_shape shape; /* the result's shape */
    double count;   /* of the elements behind each result */
    double divisor;
} reduction;

static reduction plan_reduction(const gw_shape *input, unsigned dims, bool keepdim) {
    reduction plan = {.dims = dims, .kept = *input, .count = 1, .divisor = 1};
    for (int d = 0; d < input->ndim; d++) {
        bool reduced = dims & 1U << d;
        if (reduced) {
            plan.count *= (double)input->dims[d];
            plan.kept.dims[d] = 1;
        }
        if (keepdim || !reduced) {
            plan.shape.dims[plan.shape.ndim++] = plan.kept.dims[d];
        }
    }
    return plan;
}

/* As in PyTorch, an empty list stands for all dimensions. */
static bool plan_for(gw_tensor *x, gw_shape dims, bool keepdim, reduction *plan) {
    unsigned chosen;
    if (!gw_float_arg(x, "x") || !gw_shape_wrap_dims(&x->layout.shape, &dims, &chosen)) {
        return false;
    }
    *plan = plan_reduction(&x->layout.shape, dims.ndim ? chosen : ALL_DIMS, keepdim);
    return true;
}

/* Sums each run of neighbouring dimensions in one pass, last run first. Builds no graph. */
static gw_tensor *sum_keeping_dims(gw_tensor *x, unsigned dims) {
    gw_tensor *total = gw_dense(x);
    bool summed = false;
    for (int last = total ? total->layout.shape.ndim - 1 : -1; total && last >= 0; last--) {
        gw_shape shape = total->layout.shape;
        if (!(dims & 1U << last) || shape.dims[last] == 1) {
            continue;
        }
        gw_axis axis = gw_shape_axis(&shape, last);
        shape.dims[last] = 1;
        while (last > 0 && (dims & 1U << (last - 1)) && shape.dims[last - 1] > 0) {
            last--;
            axis.outer /= shape.dims[last];
            axis.size *= shape.dims[last];
            shape.dims[last] = 1;
        }
        gw_tensor *partial = gw_tensor_new(&shape, GW_FLOAT32);
        total = partial && GW_KERNEL(sum, axis, gw_data(partial), gw_data(total)) ? partial : NULL;
        summed = true;
    }
    return summed ? total : gw_dense_copy(total);
}

static gw_tensor *divided(gw_tensor *fresh, double divisor) {
    if (divisor == 1) {
        return fresh;
    }
    gw_map_args args = {.a = fresh, .b = gw_full(GW_SCALAR_SHAPE, divisor)};
    return gw_map_into(fresh, GW_MAP_DIV, args) ? fresh : NULL;
}

static gw_tensor *with_kept_dims(const gw_backward_call *call, gw_tensor *result_shaped) {
    return gw_reshape(result_shaped, ((const reduction *)call->params)->kept);
}

static void sum_backward(const gw_backward_call *call) {
    const reduction *plan = call->params;
    gw_tensor *grad = plan->divisor == 1 ? call->grad : gw_mul_scalar(call->grad, 1 / plan->divisor);
    call->grads[0] = gw_expand(with_kept_dims(call, grad), *gw_input_shape(call, 0));
}

static const gw_op sum_op = {.name = "sum", .backward = sum_backward, .params_size = sizeof(reduction)};
static const gw_op mean_op = {
    .name = "mean", .backward = sum_backward, .save_count = 1, .params_size = sizeof(reduction)};

static gw_tensor *sum_and_divide(const gw_op *op, gw_tensor *x, const reduction *plan) {
    gw_scope *scope = gw_scope_begin();
    gw_tensor *y = gw_reshape_fresh(divided(sum_keeping_dims(x, plan->dims), plan->divisor), &plan->shape);
    gw_node *node = gw_record(op, y, GW_TENSORS(x), plan);
    if (op->save_count > 0) {
        gw_save(node, 0, x, GW_READ_BY_NONE);
    }
    return gw_scope_end_keeping(scope, y);
}

gw_tensor *gw_sum_dims(gw_tensor *x, gw_shape dims, bool keepdim) {
    reduction plan;
    return plan_for(x, dims, keepdim, &plan) ? sum_and_divide(&sum_op, x, &plan) : NULL;
}

gw_tensor *gw_sum(gw_tensor *x) {
    return gw_sum_dims(x, GW_SCALAR_SHAPE, false);
}

gw_tensor *gw_mean_dims(gw_tensor *x, gw_shape dims, bool keepdim) {
    reduction plan;
    if (!plan_for(x, dims, keepdim, &plan)) {
        return NULL;
    }
    plan.divisor = plan.count;
    /* PyTorch 1.13 saves the input of a mean along dimensions, though nothing reads it, and not that of a full mean. */
    return sum_and_divide(dims.ndim ? &mean_op : &sum_op, x, &plan);
}

gw_tensor *gw_mean(gw_tensor *x) {
    return gw_mean_dims(x, GW_SCALAR_SHAPE, false);
}

static gw_tensor *centered(gw_tensor *x, const reduction *plan) {
    reduction mean = *plan;
    mean.shape = mean.kept;
    mean.divisor = mean.count;
    return gw_sub(x, sum_and_divide(&sum_op, x, &mean));
}

static gw_tensor *sum_of_squares(gw_tensor *x, const reduction *plan) {
    return sum_keeping_dims(gw_mul(x, x), plan->dims);
}

static gw_tensor *variance(gw_tensor *x, const reduction *plan) {
    return divided(sum_of_squares(centered(x, plan), plan), plan->divisor);
}

static void variance_backward(const gw_backward_call *call) {
    const reduction *plan = call->params;
    gw_tensor *scale = gw_mul_scalar(with_kept_dims(call, call->grad), 2 / plan->divisor);
    call->grads[0] = gw_mul(scale, centered(gw_saved_value(call, 0), plan));
}

static gw_tensor *norm(gw_tensor *x, const reduction *plan) {
    return gw_sqrt(sum_of_squares(x, plan));
}

/* The gradient at zero is taken as zero. */
static void norm_backward(const gw_backward_call *call) {
    gw_tensor *y = with_kept_dims(call, gw_saved_value(call, 1));
    gw_tensor *is_zero = gw_eq(y, gw_zeros(GW_SCALAR_SHAPE));
    gw_tensor *scale = gw_div(with_kept_dims(call, call->grad), gw_masked_fill(y, is_zero, 1));
    call->grads[0] = gw_mul(gw_saved_value(call, 0), gw_masked_fill(scale, is_zero, 0));
}

static gw_tensor *log_sum_exp(gw_tensor *x, const reduction *plan) {
    gw_tensor *peak = gw_zeros(GW_SCALAR_SHAPE);
    if (plan->count > 0) {
        peak = gw_max_dim(x, __builtin_ctz(plan->dims), true);
        peak = gw_masked_fill(peak, gw_eq(gw_abs(peak), gw_full(GW_SCALAR_SHAPE, INFINITY)), 0);
    }
    return gw_add(gw_log(sum_keeping_dims(gw_exp(gw_sub(x, peak)), plan->dims)), peak);
}

static void log_sum_exp_backward(const gw_backward_call *call) {
    gw_tensor *weights = gw_exp(gw_sub(gw_saved_value(call, 0), with_kept_dims(call, gw_saved_value(call, 1))));
    call->grads[0] = gw_mul(with_kept_dims(call, call->grad), weights);
}

/* A reduction that is computed from other ops. It saves its input and, if it has a second slot, its output. */
typedef struct {
    gw_op op;
    gw_tensor *(*compute)(gw_tensor *x, const reduction *plan);
} composite_op;

static const composite_op variance_op = {{"var", variance_backward, 1, sizeof(reduction), false}, variance};
static const composite_op norm_op = {{"norm", norm_backward, 2, sizeof(reduction), false}, norm};
static const composite_op log_sum_exp_op = {{"logsumexp", log_sum_exp_backward, 2, sizeof(reduction), false},
                                            log_sum_exp};

static gw_tensor *apply(const composite_op *composite, gw_tensor *x, const reduction *plan) {
    gw_scope *scope = gw_scope_begin();
    gw_tensor *y = gw_reshape_fresh(composite->compute(gw_detach(x), plan), &plan->shape);
    gw_node *node = gw_record(&composite->op, y, GW_TENSORS(x), plan);
    gw_save(node, 0, x, GW_READ_BY_ALL);
    if (composite->op.save_count > 1) {
        gw_save(node, 1, y, GW_READ_BY_ALL);
    }
    return gw_scope_end_keeping(scope, y);
}

gw_tensor *gw_var_dims(gw_tensor *x, gw_shape dims, bool unbiased, bool keepdim) {
    reduction plan;
    if (!plan_for(x, dims, keepdim, &plan)) {
        return NULL;
    }
    plan.divisor = fmax(plan.count - unbiased, 0);
    return apply(&variance_op, x, &plan);
}

gw_tensor *gw_norm_dims(gw_tensor *x, gw_shape dims, bool keepdim) {
    reduction plan;
    return plan_for(x, dims, keepdim, &plan) ? apply(&norm_op, x, &plan) : NULL;
}

gw_tensor *gw_logsumexp(gw_tensor *x, int dim, bool keepdim) {
    reduction plan;
    return plan_for(x, GW_DIMS(dim), keepdim, &plan) ? apply(&log_sum_exp_op, x, &plan) : NULL;
}

static void extreme_backward(const gw_backward_call *call) {
    const gw_shape *shape = gw_input_shape(call, 0);
    int dim = __builtin_ctz(((const reduction *)call->params)->dims);
    gw_tensor *indices = with_kept_dims(call, gw_saved_value(call, 0));
    call->grads[0] = gw_scatter_add(gw_zeros(*shape), dim, indices, with_kept_dims(call, call->grad));
}

static const gw_op max_op = {"max", extreme_backward, 1, sizeof(reduction), false};
static const gw_op min_op = {"min", extreme_backward, 1, sizeof(reduction), false};

static gw_tensor *extreme(const gw_op *op, gw_tensor *x, int dim, bool keepdim, bool wants_indices) {
    reduction plan;
    if (!plan_for(x, GW_DIMS(dim), keepdim, &plan)) {
        return NULL;
    }
    if (plan.count == 0) {
        gw_fail(GW_ERR_SHAPE, "dimension %d of shape %s is empty", dim, gw_shape_text(&x->layout.shape).text);
        return NULL;
    }
    gw_axis axis = gw_shape_axis(&x->layout.shape, __builtin_ctz(plan.dims));
    gw_tensor *input = gw_dense(x);
    gw_tensor *values = gw_tensor_new(&plan.shape, GW_FLOAT32);
    gw_tensor *indices = gw_tensor_new(&plan.shape, GW_INT64);
    if (!input || !values || !indices ||
        !GW_KERNEL(extreme, axis, op == &max_op, gw_data(values), gw_data(indices), gw_data(input))) {
        return NULL;
    }
    if (wants_indices) {
        return indices;
    }
    gw_save(gw_record(op, values, GW_TENSORS(x), &plan), 0, indices, GW_READ_BY_ALL);
    return values;
}

gw_tensor *gw_max_dim(gw_tensor *x, int dim, bool keepdim) {
    return extreme(&max_op, x, dim, keepdim, false);
}

gw_tensor *gw_min_dim(gw_tensor *x, int dim, bool keepdim) {
    return extreme(&min_op, x, dim, keepdim, false);
}

gw_tensor *gw_argmax(gw_tensor *x, int dim, bool keepdim) {
    return extreme(&max_op, x, dim, keepdim, true);
}

gw_tensor *gw_argmin(gw_tensor *x, int dim, bool keepdim) {
    return extreme(&min_op, x, dim, keepdim, true);
}
