/* The ops of gradwatch/ops.h, as op_cases.py calls them in PyTorch. */
#include "tests/parity/op_cases.h"

static gw_tensor *add_scalar_case(gw_tensor *const *x) {
    return gw_add_scalar(x[0], 1.5);
}

static gw_tensor *mul_scalar_case(gw_tensor *const *x) {
    return gw_mul_scalar(x[0], -1.5);
}

static gw_tensor *pow_scalar_case(gw_tensor *const *x) {
    return gw_pow_scalar(x[0], 1.7);
}

static gw_tensor *square_case(gw_tensor *const *x) {
    return gw_pow_scalar(x[0], 2);
}

static gw_tensor *log_softmax_extremes_case(gw_tensor *const *x) {
    return gw_log_softmax(x[0], 0);
}

static gw_tensor *clamp_case(gw_tensor *const *x) {
    return gw_clamp(x[0], -0.5, 0.7);
}

static gw_tensor *leaky_relu_case(gw_tensor *const *x) {
    return gw_leaky_relu(x[0], 0.2);
}

static gw_tensor *elu_case(gw_tensor *const *x) {
    return gw_elu(x[0], 0.7);
}

static gw_tensor *add_in_place_case(gw_tensor *const *x) {
    return gw_add_(gw_clone(x[0]), x[1]);
}

static gw_tensor *sub_in_place_case(gw_tensor *const *x) {
    return gw_sub_(gw_clone(x[0]), x[1]);
}

static gw_tensor *mul_in_place_case(gw_tensor *const *x) {
    return gw_mul_(gw_clone(x[0]), x[1]);
}

static gw_tensor *div_in_place_case(gw_tensor *const *x) {
    return gw_div_(gw_clone(x[0]), x[1]);
}

static gw_tensor *copy_in_place_case(gw_tensor *const *x) {
    return gw_copy_(gw_clone(x[0]), x[1]);
}

static gw_tensor *add_scalar_in_place_case(gw_tensor *const *x) {
    return gw_add_scalar_(gw_clone(x[0]), 2);
}

static gw_tensor *mul_scalar_in_place_case(gw_tensor *const *x) {
    return gw_mul_scalar_(gw_clone(x[0]), 2);
}

static gw_tensor *clamp_in_place_case(gw_tensor *const *x) {
    return gw_clamp_(gw_clone(x[0]), -0.5, 0.7);
}

static gw_tensor *fill_in_place_case(gw_tensor *const *x) {
    return gw_fill_(gw_clone(x[0]), 3);
}

static gw_tensor *zero_in_place_case(gw_tensor *const *x) {
    return gw_zero_(gw_clone(x[0]));
}

static gw_tensor *relu_in_place_case(gw_tensor *const *x) {
    return gw_relu_(gw_clone(x[0]));
}

static gw_tensor *sigmoid_in_place_case(gw_tensor *const *x) {
    return gw_sigmoid_(gw_clone(x[0]));
}

static gw_tensor *tanh_in_place_case(gw_tensor *const *x) {
    return gw_tanh_(gw_clone(x[0]));
}

static gw_tensor *leaky_relu_in_place_case(gw_tensor *const *x) {
    return gw_leaky_relu_(gw_clone(x[0]), 0.2);
}

static gw_tensor *elu_in_place_case(gw_tensor *const *x) {
    return gw_elu_(gw_clone(x[0]), 0.7);
}

static gw_tensor *silu_in_place_case(gw_tensor *const *x) {
    return gw_silu_(gw_clone(x[0]));
}

static gw_tensor *write_through_view_case(gw_tensor *const *x) {
    gw_tensor *base = gw_clone(x[0]);
    gw_mul_(gw_slice(base, 1, 1, 4, 2), x[1]);
    return base;
}

static gw_tensor *softmax_case(gw_tensor *const *x) {
    return gw_softmax(x[0], 1);
}

static gw_tensor *log_softmax_case(gw_tensor *const *x) {
    return gw_log_softmax(x[0], -1);
}

static gw_tensor *where_case(gw_tensor *const *x) {
    return gw_where(gw_clone(x[0]), x[1], x[2]);
}

static gw_tensor *masked_fill_case(gw_tensor *const *x) {
    return gw_masked_fill(x[0], gw_clone(x[1]), 2);
}

static gw_tensor *sum_dims_case(gw_tensor *const *x) {
    return gw_sum_dims(x[0], GW_DIMS(0, 2), false);
}

static gw_tensor *mean_dims_case(gw_tensor *const *x) {
    return gw_mean_dims(x[0], GW_DIMS(1, -1), true);
}

static gw_tensor *var_dims_case(gw_tensor *const *x) {
    return gw_var_dims(x[0], GW_DIMS(0, 2), true, false);
}

static gw_tensor *var_biased_case(gw_tensor *const *x) {
    return gw_var_dims(x[0], GW_DIMS(1), false, true);
}

static gw_tensor *norm_dims_case(gw_tensor *const *x) {
    return gw_norm_dims(x[0], GW_DIMS(1), false);
}

static gw_tensor *logsumexp_case(gw_tensor *const *x) {
    return gw_logsumexp(x[0], 1, false);
}

static gw_tensor *max_dim_case(gw_tensor *const *x) {
    return gw_max_dim(x[0], 1, false);
}

static gw_tensor *argmax_case(gw_tensor *const *x) {
    return gw_argmax(x[0], 1, true);
}

static gw_tensor *min_dim_case(gw_tensor *const *x) {
    return gw_min_dim(x[0], 1, false);
}

static gw_tensor *argmin_case(gw_tensor *const *x) {
    return gw_argmin(x[0], 1, true);
}

static gw_tensor *matmul_broadcast_case(gw_tensor *const *x) {
    return gw_matmul(gw_clone(x[0]), gw_clone(x[1]));
}

static gw_tensor *reshape_case(gw_tensor *const *x) {
    return gw_reshape(x[0], GW_SHAPE(4, -1));
}

static gw_tensor *reshape_copy_case(gw_tensor *const *x) {
    return gw_reshape(gw_transpose(x[0], 0, 1), GW_SHAPE(-1));
}

static gw_tensor *flatten_case(gw_tensor *const *x) {
    return gw_flatten(x[0], 1, -1);
}

static gw_tensor *squeeze_case(gw_tensor *const *x) {
    return gw_squeeze(x[0], 1);
}

static gw_tensor *unsqueeze_case(gw_tensor *const *x) {
    return gw_unsqueeze(x[0], -1);
}

static gw_tensor *permute_case(gw_tensor *const *x) {
    return gw_permute(x[0], GW_DIMS(1, 2, 0));
}

static gw_tensor *transpose_case(gw_tensor *const *x) {
    return gw_transpose(x[0], 0, 1);
}

static gw_tensor *expand_case(gw_tensor *const *x) {
    return gw_clone(gw_expand(x[0], GW_SHAPE(2, -1, 3)));
}

static gw_tensor *slice_case(gw_tensor *const *x) {
    return gw_slice(x[0], 1, -4, 9, 2);
}

static gw_tensor *select_case(gw_tensor *const *x) {
    return gw_select(x[0], 1, -1);
}

static gw_tensor *contiguous_case(gw_tensor *const *x) {
    return gw_contiguous(gw_transpose(x[0], 0, 1));
}

static gw_tensor *to_int64_case(gw_tensor *const *x) {
    return gw_to_dtype(x[0], GW_INT64);
}

static gw_tensor *flip_case(gw_tensor *const *x) {
    return gw_flip(x[0], 1);
}

static gw_tensor *cat_case(gw_tensor *const *x) {
    return gw_cat(x, 2, 1);
}

static gw_tensor *stack_case(gw_tensor *const *x) {
    return gw_stack(x, 2, 1);
}

static gw_tensor *gather_case(gw_tensor *const *x) {
    return gw_gather(x[0], 1, x[1]);
}

static gw_tensor *index_select_case(gw_tensor *const *x) {
    return gw_index_select(x[0], 1, x[1]);
}

static gw_tensor *scatter_add_case(gw_tensor *const *x) {
    return gw_scatter_add(x[0], 1, x[1], x[2]);
}

const op_case tensor_ops[] = {
    {"add", .binary = gw_add},
    {"sub", .binary = gw_sub},
    {"mul", .binary = gw_mul},
    {"maximum", .binary = gw_maximum},
    {"minimum", .binary = gw_minimum},
    {"div", .binary = gw_div},
    {"maximum_ties", .binary = gw_maximum},
    {"add_scalar", .general = add_scalar_case},
    {"mul_scalar", .general = mul_scalar_case},
    {"pow_scalar", .general = pow_scalar_case},
    {"square", .general = square_case},
    {"neg", .unary = gw_neg},
    {"abs", .unary = gw_abs},
    {"sign", .unary = gw_sign},
    {"exp", .unary = gw_exp},
    {"sin", .unary = gw_sin},
    {"cos", .unary = gw_cos},
    {"relu", .unary = gw_relu},
    {"sigmoid", .unary = gw_sigmoid},
    {"tanh", .unary = gw_tanh},
    {"log", .unary = gw_log},
    {"sqrt", .unary = gw_sqrt},
    {"rsqrt", .unary = gw_rsqrt},
    {"silu", .unary = gw_silu},
    {"gelu", .unary = gw_gelu},
    {"softplus", .unary = gw_softplus},
    {"relu_extremes", .unary = gw_relu},
    {"sigmoid_extremes", .unary = gw_sigmoid},
    {"tanh_extremes", .unary = gw_tanh},
    {"abs_extremes", .unary = gw_abs},
    {"silu_extremes", .unary = gw_silu},
    {"gelu_tanh", .unary = gw_gelu_tanh},
    {"gelu_extremes", .unary = gw_gelu},
    {"softplus_extremes", .unary = gw_softplus},
    {"log_softmax_extremes", .general = log_softmax_extremes_case},
    {"clamp", .general = clamp_case},
    {"leaky_relu", .general = leaky_relu_case},
    {"elu", .general = elu_case},
    {"add_", .general = add_in_place_case},
    {"sub_", .general = sub_in_place_case},
    {"mul_", .general = mul_in_place_case},
    {"div_", .general = div_in_place_case},
    {"copy_", .general = copy_in_place_case},
    {"add_scalar_", .general = add_scalar_in_place_case},
    {"mul_scalar_", .general = mul_scalar_in_place_case},
    {"clamp_", .general = clamp_in_place_case},
    {"fill_", .general = fill_in_place_case},
    {"zero_", .general = zero_in_place_case},
    {"relu_", .general = relu_in_place_case},
    {"sigmoid_", .general = sigmoid_in_place_case},
    {"tanh_", .general = tanh_in_place_case},
    {"leaky_relu_", .general = leaky_relu_in_place_case},
    {"elu_", .general = elu_in_place_case},
    {"silu_", .general = silu_in_place_case},
    {"write_through_view", .general = write_through_view_case},
    {"softmax", .general = softmax_case},
    {"log_softmax", .general = log_softmax_case},
    {"eq", .binary = gw_eq},
    {"ne", .binary = gw_ne},
    {"lt", .binary = gw_lt},
    {"le", .binary = gw_le},
    {"gt", .binary = gw_gt},
    {"ge", .binary = gw_ge},
    {"where", .general = where_case},
    {"masked_fill", .general = masked_fill_case},
    {"sum", .unary = gw_sum},
    {"mean", .unary = gw_mean},
    {"sum_dims", .general = sum_dims_case},
    {"mean_dims", .general = mean_dims_case},
    {"var_dims", .general = var_dims_case},
    {"var_biased", .general = var_biased_case},
    {"norm_dims", .general = norm_dims_case},
    {"norm_of_zero", .general = norm_dims_case},
    {"logsumexp", .general = logsumexp_case},
    {"max_dim", .general = max_dim_case},
    {"argmax", .general = argmax_case},
    {"min_dim", .general = min_dim_case},
    {"argmin", .general = argmin_case},
    {"matmul_matrices", .binary = gw_matmul},
    {"matmul_vectors", .binary = gw_matmul},
    {"matmul_matrix_vector", .binary = gw_matmul},
    {"matmul_vector_matrix", .binary = gw_matmul},
    {"matmul_batches", .binary = gw_matmul},
    {"matmul_batch_matrix", .binary = gw_matmul},
    {"matmul_broadcast", .general = matmul_broadcast_case},
    {"reshape", .general = reshape_case},
    {"reshape_copy", .general = reshape_copy_case},
    {"flatten", .general = flatten_case},
    {"squeeze", .general = squeeze_case},
    {"unsqueeze", .general = unsqueeze_case},
    {"permute", .general = permute_case},
    {"transpose", .general = transpose_case},
    {"expand", .general = expand_case},
    {"slice", .general = slice_case},
    {"select", .general = select_case},
    {"contiguous", .general = contiguous_case},
    {"to_int64", .general = to_int64_case},
    {"flip", .general = flip_case},
    {"cat", .general = cat_case},
    {"stack", .general = stack_case},
    {"gather", .general = gather_case},
    {"gather_int64", .general = gather_case},
    {"index_select_int64", .general = index_select_case},
    {"scatter_add_int64", .general = scatter_add_case},
    {"where_int64", .general = where_case},
    {"masked_fill_int64", .general = masked_fill_case},
    {"index_select", .general = index_select_case},
    {"scatter_add", .general = scatter_add_case},
    {0},
};
