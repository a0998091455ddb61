/* The formulas of the elementwise kernels. */
#ifndef GRADWATCH_KERNELS_SCALAR_MAP_H
#define GRADWATCH_KERNELS_SCALAR_MAP_H

#include <math.h>

#include "kernels/backend.h"
#include "kernels/scalar/inline.h"

/* Applies X to every gw_map_op, for making one specialised loop of each. */
/* clang-format off */
#define GW_FOR_EACH_MAP_OP(X)                                                                                          \
    X(GW_MAP_AFFINE) X(GW_MAP_POW) X(GW_MAP_ABS) X(GW_MAP_SIGN) X(GW_MAP_EXP) X(GW_MAP_LOG) X(GW_MAP_SQRT)             \
    X(GW_MAP_RSQRT) X(GW_MAP_SIN) X(GW_MAP_COS) X(GW_MAP_ERF) X(GW_MAP_RELU) X(GW_MAP_SIGMOID) X(GW_MAP_TANH)          \
    X(GW_MAP_SILU) X(GW_MAP_GELU) X(GW_MAP_GELU_TANH) X(GW_MAP_SOFTPLUS) X(GW_MAP_LEAKY_RELU) X(GW_MAP_ELU)            \
    X(GW_MAP_CLAMP) X(GW_MAP_BETWEEN) X(GW_MAP_ADD) X(GW_MAP_MUL) X(GW_MAP_DIV) X(GW_MAP_MAXIMUM) X(GW_MAP_MINIMUM)    \
    X(GW_MAP_EQ) X(GW_MAP_LT) X(GW_MAP_LE) X(GW_MAP_RELU_GRAD) X(GW_MAP_SIGMOID_GRAD) X(GW_MAP_TANH_GRAD)              \
    X(GW_MAP_WHERE)
/* clang-format on */

/* How many of a, b and c the operation reads. */
GW_SCALAR int gw_map_arity(gw_map_op op) {
    if (op == GW_MAP_WHERE) {
        return 3;
    }
    return op >= GW_MAP_ADD ? 2 : 1;
}

/* Unlike fmaxf and fminf, these pass a NaN on. */
GW_SCALAR float gw_scalar_maximum(float a, float b) {
    const float larger = a > b ? a : b;
    return isnan(a) ? a : larger;
}

GW_SCALAR float gw_scalar_minimum(float a, float b) {
    const float smaller = a < b ? a : b;
    return isnan(a) ? a : smaller;
}

/* Whether `value` replaces `best` in a search for the first extreme or the first NaN. */
GW_SCALAR bool gw_scalar_beats(bool largest, float value, float best) {
    const bool no_better = largest ? value <= best : value >= best; /* false if either is NaN */
    return !no_better && !isnan(best);
}

/* PyTorch takes roots for the exponents 1/2 and -1/2, which differ from powf at -0 and at minus infinity. */
GW_SCALAR float gw_scalar_pow(float base, float exponent) {
    if (exponent == 2.0F) {
        return base * base;
    }
    if (fabsf(exponent) == 0.5F) {
        return exponent > 0.0F ? sqrtf(base) : 1.0F / sqrtf(base);
    }
    return powf(base, exponent);
}

GW_SCALAR float gw_scalar_truth(bool condition) {
    return condition ? 1.0F : 0.0F;
}

GW_SCALAR float gw_scalar_map(gw_map_op op, float a, float b, float c, float alpha, float beta) {
    switch (op) {
    case GW_MAP_AFFINE:
        return alpha * a + beta;
    case GW_MAP_POW:
        return gw_scalar_pow(a, alpha);
    case GW_MAP_ABS:
        return fabsf(a);
    case GW_MAP_SIGN:
        return gw_scalar_truth(a > 0.0F) - gw_scalar_truth(a < 0.0F);
    case GW_MAP_EXP:
        return expf(a);
    case GW_MAP_LOG:
        return logf(a);
    case GW_MAP_SQRT:
        return sqrtf(a);
    case GW_MAP_RSQRT:
        return 1.0F / sqrtf(a);
    case GW_MAP_SIN:
        return sinf(a);
    case GW_MAP_COS:
        return cosf(a);
    case GW_MAP_ERF:
        return erff(a);
    case GW_MAP_RELU:
        return a < 0.0F ? 0.0F : a;
    case GW_MAP_SIGMOID:
        return 1.0F / (1.0F + expf(-a));
    case GW_MAP_TANH:
        return tanhf(a);
    case GW_MAP_SILU:
        return a / (1.0F + expf(-a));
    case GW_MAP_GELU:
        return 0.5F * a * (1.0F + erff(a * 0.70710678F));
    case GW_MAP_GELU_TANH:
        return 0.5F * a * (1.0F + tanhf(0.79788456F * (a + 0.044715F * a * a * a)));
    case GW_MAP_SOFTPLUS:
        return a > 20.0F ? a : log1pf(expf(a));
    case GW_MAP_LEAKY_RELU:
        return a > 0.0F ? a : alpha * a;
    case GW_MAP_ELU:
        return a > 0.0F ? a : alpha * expm1f(a);
    case GW_MAP_CLAMP:
        return gw_scalar_minimum(gw_scalar_maximum(a, alpha), beta);
    case GW_MAP_BETWEEN:
        return gw_scalar_truth(alpha <= a && a <= beta);
    case GW_MAP_ADD:
        return a + alpha * b;
    case GW_MAP_MUL:
        return a * b;
    case GW_MAP_DIV:
        return a / b;
    case GW_MAP_MAXIMUM:
        return gw_scalar_maximum(a, b);
    case GW_MAP_MINIMUM:
        return gw_scalar_minimum(a, b);
    case GW_MAP_EQ:
        return gw_scalar_truth(a == b);
    case GW_MAP_LT:
        return gw_scalar_truth(a < b);
    case GW_MAP_LE:
        return gw_scalar_truth(a <= b);
    case GW_MAP_RELU_GRAD:
        return alpha == 0.0F ? (b <= 0.0F ? 0.0F : a) : (b > 0.0F ? a : alpha * a);
    case GW_MAP_SIGMOID_GRAD:
        return a * (1.0F - b) * b;
    case GW_MAP_TANH_GRAD:
        return a * (1.0F - b * b);
    case GW_MAP_WHERE:
        return a != 0.0F ? b : c;
    case GW_MAP_OP_COUNT:
        break;
    }
    return NAN;
}

/* Wraps around on overflow, as PyTorch does. */
GW_SCALAR int64_t gw_scalar_int_add(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* Every gw_int_op but GW_INT_ADD. */
GW_SCALAR float gw_scalar_int_compare(gw_int_op op, int64_t a, int64_t b) {
    if (op == GW_INT_EQ) {
        return gw_scalar_truth(a == b);
    }
    return gw_scalar_truth(op == GW_INT_LT ? a < b : a <= b);
}

/* Rounds towards zero. What does not fit, NaN included, becomes INT64_MIN, as in PyTorch on x86. */
GW_SCALAR int64_t gw_scalar_to_int(double value) {
    return fabs(value) < 9223372036854775808.0 ? (int64_t)value : INT64_MIN;
}

#endif
