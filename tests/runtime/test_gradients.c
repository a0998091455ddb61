/* The first and second derivatives of every tensor op, against finite differences. */
#include <math.h>

#include "support/array.h"
#include "tests/runtime/checks.h"

/* Distinct values in (-1, 1], all clear of 0 and of each other, so that no kink or tie is near. */
static gw_tensor *spread(gw_shape shape) {
    int64_t count = gw_numel(gw_zeros(shape));
    int64_t half = count / 2;
    gw_tensor *steps = gw_add_scalar(gw_to_dtype(gw_randperm(count), GW_FLOAT32), 0.5 - (double)half);
    return gw_detach(gw_reshape(gw_mul_scalar(steps, 2.0 / (double)(count + 1)), shape));
}

static gw_tensor *leaf(gw_shape shape) {
    return gw_set_requires_grad(spread(shape), true);
}

static gw_tensor *positive_leaf(gw_shape shape) {
    return gw_set_requires_grad(gw_add_scalar(gw_rand(shape), 0.8), true);
}

typedef struct {
    const char *name;
    gw_tensor *(*function)(gw_tensor *x);
    bool needs_positive;
} unary_case;

#define UNARY(function) {#function, (function), false}
#define OF_POSITIVE(function) {#function, (function), true}

static gw_tensor *call_on_clone(gw_tensor *const *inputs, const void *user) {
    return ((const unary_case *)user)->function(gw_clone(inputs[0]));
}

static void check_unary(const unary_case *cases, size_t count, gw_shape shape) {
    for (size_t i = 0; i < count; i++) {
        gw_tensor *x = cases[i].needs_positive ? positive_leaf(shape) : leaf(shape);
        check_gradients(cases[i].name, call_on_clone, GW_TENSORS(x), &cases[i]);
    }
}

#define OF_X(name, expression)                                                                                         \
    static gw_tensor *name(gw_tensor *x) {                                                                             \
        return expression;                                                                                             \
    }

OF_X(scalars, gw_add_scalar(gw_mul_scalar(x, -1.5), 0.25))
OF_X(scalars_in_place, gw_add_scalar_(gw_mul_scalar_(x, -1.5), 0.25))
OF_X(cube, gw_pow_scalar(x, 3))
OF_X(power_zero, gw_pow_scalar(x, 0))
OF_X(fractional_power, gw_pow_scalar(x, -0.7))
OF_X(clamp, gw_clamp(x, -0.3, 0.6))
OF_X(clamp_in_place, gw_clamp_(x, -INFINITY, 0.3))
OF_X(leaky_relu, gw_leaky_relu(x, -0.2))
OF_X(leaky_relu_in_place, gw_leaky_relu_(x, 0.2))
OF_X(elu, gw_elu(x, 1.3))
OF_X(elu_in_place, gw_elu_(x, 1.3))
OF_X(fill, gw_fill_(x, 2))
OF_X(masked_fill, gw_masked_fill(x, gw_gt(x, gw_zeros_like(x)), 3))

static void elementwise_functions_have_right_derivatives(void **state) {
    (void)state;
    const unary_case cases[] = {UNARY(gw_neg),
                                UNARY(gw_abs),
                                UNARY(gw_sign),
                                UNARY(gw_exp),
                                OF_POSITIVE(gw_log),
                                OF_POSITIVE(gw_sqrt),
                                OF_POSITIVE(gw_rsqrt),
                                UNARY(gw_sin),
                                UNARY(gw_cos),
                                UNARY(gw_relu),
                                UNARY(gw_sigmoid),
                                UNARY(gw_tanh),
                                UNARY(gw_silu),
                                UNARY(gw_gelu),
                                UNARY(gw_gelu_tanh),
                                UNARY(gw_softplus),
                                UNARY(gw_relu_),
                                UNARY(gw_sigmoid_),
                                UNARY(gw_tanh_),
                                UNARY(gw_silu_),
                                UNARY(gw_zero_),
                                UNARY(scalars),
                                UNARY(scalars_in_place),
                                UNARY(cube),
                                UNARY(power_zero),
                                OF_POSITIVE(fractional_power),
                                UNARY(clamp),
                                UNARY(clamp_in_place),
                                UNARY(leaky_relu),
                                UNARY(leaky_relu_in_place),
                                UNARY(elu),
                                UNARY(elu_in_place),
                                UNARY(fill),
                                UNARY(masked_fill)};
    check_unary(cases, GW_COUNT_OF(cases), GW_SHAPE(2, 3));
}

OF_X(sum_apart, gw_sum_dims(x, GW_DIMS(0, -1), false))
OF_X(sum_kept, gw_sum_dims(x, GW_DIMS(1), true))
OF_X(mean_together, gw_mean_dims(x, GW_DIMS(1, 2), false))
OF_X(variance, gw_var_dims(x, GW_DIMS(0, 2), true, false))
OF_X(biased_variance, gw_var_dims(x, GW_DIMS(1), false, true))
OF_X(norm, gw_norm_dims(x, GW_DIMS(1), false))
OF_X(logsumexp, gw_logsumexp(x, 1, false))
OF_X(largest, gw_max_dim(x, 1, false))
OF_X(smallest, gw_min_dim(x, -1, true))
OF_X(softmax, gw_softmax(x, 1))
OF_X(log_softmax, gw_log_softmax(gw_transpose(x, 0, 2), -1))

static void reductions_have_right_derivatives(void **state) {
    (void)state;
    const unary_case cases[] = {UNARY(gw_sum),        UNARY(gw_mean),  UNARY(sum_apart),       UNARY(sum_kept),
                                UNARY(mean_together), UNARY(variance), UNARY(biased_variance), UNARY(norm),
                                UNARY(logsumexp),     UNARY(largest),  UNARY(smallest),        UNARY(softmax),
                                UNARY(log_softmax)};
    check_unary(cases, GW_COUNT_OF(cases), GW_SHAPE(2, 3, 2));
}

OF_X(reshape, gw_reshape(x, GW_SHAPE(-1, 4)))
OF_X(reshape_by_copy, gw_flatten(gw_transpose(x, 0, 1), 0, 1))
OF_X(permute, gw_contiguous(gw_permute(x, GW_DIMS(2, 0, 1))))
OF_X(expand, gw_expand(gw_unsqueeze(x, 1), GW_SHAPE(2, -1, 2, -1, -1)))
OF_X(slice, gw_slice(gw_transpose(x, 0, 1), 0, 0, INT64_MAX, 2))
OF_X(select_one, gw_squeeze(gw_slice(gw_select(x, 1, -1), 0, 1, 2, 1), 0))
OF_X(slice_of_expand, gw_slice(gw_expand(x, GW_SHAPE(3, 2, 3, 2)), 0, 1, 3, 1))
OF_X(flip, gw_flip(x, 1))
OF_X(gather, gw_gather(x, 1, INTEGERS(GW_SHAPE(1, 4, 2), 0, 2, 2, 2, 1, 0, 0, 0)))
OF_X(index_select, gw_index_select(x, 1, INTEGERS(GW_SHAPE(4), 2, 0, 2, 2)))

static void views_and_indexing_have_right_derivatives(void **state) {
    (void)state;
    const unary_case cases[] = {UNARY(reshape), UNARY(reshape_by_copy), UNARY(permute),         UNARY(expand),
                                UNARY(slice),   UNARY(select_one),      UNARY(slice_of_expand), UNARY(flip),
                                UNARY(gather),  UNARY(index_select)};
    check_unary(cases, GW_COUNT_OF(cases), GW_SHAPE(2, 3, 2));
}

typedef struct {
    const char *name;
    gw_tensor *(*function)(gw_tensor *a, gw_tensor *b);
    gw_shape a, b;
} binary_case;

#define BINARY(function, a, b) {#function, (function), a, b}

static gw_tensor *call_binary(gw_tensor *const *inputs, const void *user) {
    return ((const binary_case *)user)->function(gw_clone(inputs[0]), inputs[1]);
}

/* Which operands require grad decides what is saved, so each combination is tried. */
static void check_binary(const binary_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (int wanted = 1; wanted <= 3; wanted++) {
            gw_tensor *a = gw_set_requires_grad(spread(cases[i].a), wanted & 1);
            gw_tensor *b = gw_set_requires_grad(positive_leaf(cases[i].b), wanted & 2);
            check_gradients(cases[i].name, call_binary, GW_TENSORS(a, b), &cases[i]);
        }
    }
}

#define OF_A_AND_B(name, expression)                                                                                   \
    static gw_tensor *name(gw_tensor *a, gw_tensor *b) {                                                               \
        return expression;                                                                                             \
    }

OF_A_AND_B(maximum, gw_maximum(gw_mul_scalar(a, 3), gw_mul_scalar(b, 0.1)))
OF_A_AND_B(minimum, gw_minimum(gw_mul_scalar(a, 3), gw_mul_scalar(b, 0.1)))
OF_A_AND_B(where, gw_where(FLOATS(GW_SHAPE(2, 3), 1, 0, 1, 0, 0, 1), a, b))
OF_A_AND_B(cat, gw_cat(GW_TENSORS(a, gw_ones(GW_SHAPE(2, 1)), b, a), -1))
OF_A_AND_B(stack, gw_stack(GW_TENSORS(a, b), 1))
OF_A_AND_B(scatter_add, gw_scatter_add(a, 1, INTEGERS(GW_SHAPE(1, 3), 2, 0, 2), b))
OF_A_AND_B(transposed_product, gw_matmul(gw_transpose(a, 0, 1), gw_transpose(b, 0, 1)))
OF_A_AND_B(strided_product, gw_matmul(gw_slice(a, 1, 0, 4, 2), gw_slice(b, 1, 1, 3, 1)))

static void ops_on_two_tensors_have_right_derivatives(void **state) {
    (void)state;
    const gw_shape matrix = GW_SHAPE(2, 3);
    const gw_shape row = GW_SHAPE(3);
    const gw_shape column = GW_SHAPE(2, 1);
    const binary_case cases[] = {BINARY(gw_add, column, row),
                                 BINARY(gw_sub, row, matrix),
                                 BINARY(gw_mul, column, row),
                                 BINARY(gw_div, matrix, GW_SCALAR_SHAPE),
                                 BINARY(maximum, matrix, row),
                                 BINARY(minimum, matrix, column),
                                 BINARY(gw_add_, matrix, row),
                                 BINARY(gw_sub_, matrix, column),
                                 BINARY(gw_mul_, matrix, row),
                                 BINARY(gw_div_, matrix, matrix),
                                 BINARY(gw_copy_, matrix, row),
                                 BINARY(where, column, row),
                                 BINARY(cat, matrix, column),
                                 BINARY(stack, matrix, matrix),
                                 BINARY(scatter_add, matrix, GW_SHAPE(2, 4))};
    check_binary(cases, GW_COUNT_OF(cases));
}

static void matrix_products_have_right_derivatives(void **state) {
    (void)state;
    const gw_shape vector = GW_SHAPE(2);
    const gw_shape batch = GW_SHAPE(2, 2, 2);
    const binary_case cases[] = {BINARY(gw_matmul, vector, vector),
                                 BINARY(gw_matmul, GW_SHAPE(3, 2), vector),
                                 BINARY(gw_matmul, vector, batch),
                                 BINARY(gw_matmul, batch, GW_SHAPE(2, 3)),
                                 BINARY(gw_matmul, GW_SHAPE(2, 1, 1, 2), batch),
                                 BINARY(transposed_product, GW_SHAPE(2, 3), GW_SHAPE(4, 2)),
                                 BINARY(strided_product, GW_SHAPE(3, 4), GW_SHAPE(2, 4))};
    check_binary(cases, GW_COUNT_OF(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(elementwise_functions_have_right_derivatives), RUNTIME_TEST(reductions_have_right_derivatives),
        RUNTIME_TEST(views_and_indexing_have_right_derivatives),
        RUNTIME_TEST(ops_on_two_tensors_have_right_derivatives), RUNTIME_TEST(matrix_products_have_right_derivatives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
