#include "runtime/ops/derivatives.h"

#include <math.h>

#include "gradwatch/autograd.h"
#include "gradwatch/ops.h"
#include "runtime/tensor/compute.h"

/* All share one signature, and few need all of it. */
#define DERIVATIVE(name, saved_name)                                                                                   \
    gw_tensor *name(gw_tensor *grad, __attribute__((unused)) gw_tensor *(saved_name),                                  \
                    __attribute__((unused)) const gw_scalars *scalars)

static gw_tensor *is_positive(gw_tensor *x) {
    return gw_gt(x, gw_zeros(GW_SCALAR_SHAPE));
}

static gw_tensor *one_minus(gw_tensor *x) {
    return gw_affine(x, -1, 1);
}

DERIVATIVE(gw_zero_derivative, nothing) {
    return gw_zeros_like(grad);
}

DERIVATIVE(gw_affine_derivative, nothing) {
    return scalars->alpha == 1 ? grad : gw_mul_scalar(grad, scalars->alpha);
}

DERIVATIVE(gw_pow_derivative, x) {
    if (scalars->alpha == 0) {
        return gw_zeros_like(grad);
    }
    return gw_mul(grad, gw_mul_scalar(gw_pow_scalar(x, scalars->alpha - 1), scalars->alpha));
}

DERIVATIVE(gw_abs_derivative, x) {
    return gw_mul(grad, gw_sign(x));
}

DERIVATIVE(gw_exp_derivative, y) {
    return gw_mul(grad, y);
}

DERIVATIVE(gw_log_derivative, x) {
    return gw_div(grad, x);
}

DERIVATIVE(gw_sqrt_derivative, y) {
    return gw_div(grad, gw_mul_scalar(y, 2));
}

DERIVATIVE(gw_rsqrt_derivative, y) {
    return gw_mul(grad, gw_mul_scalar(gw_pow_scalar(y, 3), -0.5));
}

DERIVATIVE(gw_sin_derivative, x) {
    return gw_mul(grad, gw_cos(x));
}

DERIVATIVE(gw_cos_derivative, x) {
    return gw_mul(grad, gw_neg(gw_sin(x)));
}

DERIVATIVE(gw_erf_derivative, x) {
    return gw_mul(grad, gw_mul_scalar(gw_exp(gw_neg(gw_mul(x, x))), M_2_SQRTPI));
}

DERIVATIVE(gw_clamp_derivative, x) {
    gw_tensor *inside = gw_map(GW_MAP_BETWEEN, (gw_map_args){.a = x, .alpha = scalars->alpha, .beta = scalars->beta});
    return gw_where(inside, grad, gw_zeros(GW_SCALAR_SHAPE));
}

/* ReLU is the rectifier with slope 0. Its input and output have the same sign, so either serves. */
DERIVATIVE(gw_rectifier_derivative, x_or_y) {
    if (!gw_is_grad_enabled()) {
        return gw_map(GW_MAP_RELU_GRAD, (gw_map_args){.a = grad, .b = x_or_y, .alpha = scalars->alpha});
    }
    if (scalars->alpha == 0) { /* as in PyTorch, ReLU passes the gradient at a NaN */
        return gw_masked_fill(grad, gw_le(x_or_y, gw_zeros(GW_SCALAR_SHAPE)), 0);
    }
    return gw_where(is_positive(x_or_y), grad, gw_mul_scalar(grad, scalars->alpha));
}

DERIVATIVE(gw_elu_derivative, x) {
    gw_tensor *slope_below = gw_mul_scalar(gw_exp(gw_clamp(x, -INFINITY, 0)), scalars->alpha);
    return gw_where(is_positive(x), grad, gw_mul(grad, slope_below));
}

DERIVATIVE(gw_elu_derivative_from_output, y) {
    return gw_where(is_positive(y), grad, gw_mul(grad, gw_add_scalar(y, scalars->alpha)));
}

DERIVATIVE(gw_sigmoid_derivative, y) {
    if (!gw_is_grad_enabled()) {
        return gw_map(GW_MAP_SIGMOID_GRAD, (gw_map_args){.a = grad, .b = y});
    }
    return gw_mul(grad, gw_mul(y, one_minus(y)));
}

DERIVATIVE(gw_tanh_derivative, y) {
    if (!gw_is_grad_enabled()) {
        return gw_map(GW_MAP_TANH_GRAD, (gw_map_args){.a = grad, .b = y});
    }
    return gw_mul(grad, one_minus(gw_mul(y, y)));
}

DERIVATIVE(gw_silu_derivative, x) {
    gw_tensor *gate = gw_sigmoid(x);
    return gw_mul(grad, gw_mul(gate, gw_add_scalar(gw_mul(x, one_minus(gate)), 1)));
}

/* With the normal distribution's P and p, gelu(x) = x P(x), so its slope is P(x) + x p(x). */
DERIVATIVE(gw_gelu_derivative, x) {
    gw_tensor *cumulative = gw_affine(gw_erf(gw_mul_scalar(x, M_SQRT1_2)), 0.5, 0.5);
    gw_tensor *density = gw_mul_scalar(gw_exp(gw_mul_scalar(gw_mul(x, x), -0.5)), M_2_SQRTPI * M_SQRT1_2 / 2);
    return gw_mul(grad, gw_add(cumulative, gw_mul(x, density)));
}

/* With u = k (x + c x^3) and t = tanh u, this form is x (1 + t) / 2, so its slope is (1 + t + x (1 - t^2) u') / 2. */
DERIVATIVE(gw_gelu_tanh_derivative, x) {
    const double k = M_2_SQRTPI * M_SQRT1_2, c = 0.044715;
    gw_tensor *square = gw_mul(x, x);
    gw_tensor *t = gw_tanh(gw_mul(x, gw_affine(square, k * c, k)));
    gw_tensor *bend = gw_mul(gw_mul(x, one_minus(gw_mul(t, t))), gw_affine(square, 3 * k * c, k));
    return gw_mul(grad, gw_affine(gw_add(t, bend), 0.5, 0.5));
}

DERIVATIVE(gw_softplus_derivative, x) {
    return gw_mul(grad, gw_sigmoid(x));
}
