/* Elementwise functions of one tensor. Each saves what PyTorch's saves. */
#include "gradwatch/ops.h"
#include "runtime/autograd/in_place.h"
#include "runtime/ops/derivatives.h"
#include "runtime/tensor/compute.h"

typedef enum { SAVES_NOTHING, SAVES_INPUT, SAVES_OUTPUT } saving;

typedef struct {
    gw_op op;
    gw_map_op kernel;
    saving saves;
    gw_derivative *derivative;
} unary_op;

static void unary_backward(const gw_backward_call *call) {
    const unary_op *unary = (const unary_op *)call->node->op;
    gw_tensor *saved = unary->saves == SAVES_NOTHING ? NULL : gw_saved_value(call, 0);
    call->grads[0] = unary->derivative(call->grad, saved, call->params);
}

#define UNARY_OP(name, kernel, saves, derivative)                                                                      \
    {{name, unary_backward, (saves) != SAVES_NOTHING, sizeof(gw_scalars), false}, kernel, saves, derivative}

static const unary_op affine_op = UNARY_OP("mul", GW_MAP_AFFINE, SAVES_NOTHING, gw_affine_derivative);
static const unary_op pow_op = UNARY_OP("pow", GW_MAP_POW, SAVES_INPUT, gw_pow_derivative);
static const unary_op abs_op = UNARY_OP("abs", GW_MAP_ABS, SAVES_INPUT, gw_abs_derivative);
static const unary_op sign_op = UNARY_OP("sign", GW_MAP_SIGN, SAVES_NOTHING, gw_zero_derivative);
static const unary_op exp_op = UNARY_OP("exp", GW_MAP_EXP, SAVES_OUTPUT, gw_exp_derivative);
static const unary_op log_op = UNARY_OP("log", GW_MAP_LOG, SAVES_INPUT, gw_log_derivative);
static const unary_op sqrt_op = UNARY_OP("sqrt", GW_MAP_SQRT, SAVES_OUTPUT, gw_sqrt_derivative);
static const unary_op rsqrt_op = UNARY_OP("rsqrt", GW_MAP_RSQRT, SAVES_OUTPUT, gw_rsqrt_derivative);
static const unary_op sin_op = UNARY_OP("sin", GW_MAP_SIN, SAVES_INPUT, gw_sin_derivative);
static const unary_op cos_op = UNARY_OP("cos", GW_MAP_COS, SAVES_INPUT, gw_cos_derivative);
static const unary_op erf_op = UNARY_OP("erf", GW_MAP_ERF, SAVES_INPUT, gw_erf_derivative);
static const unary_op clamp_op = UNARY_OP("clamp", GW_MAP_CLAMP, SAVES_INPUT, gw_clamp_derivative);
static const unary_op relu_op = UNARY_OP("relu", GW_MAP_RELU, SAVES_OUTPUT, gw_rectifier_derivative);
static const unary_op leaky_relu_op = UNARY_OP("leaky_relu", GW_MAP_LEAKY_RELU, SAVES_INPUT, gw_rectifier_derivative);
static const unary_op leaky_relu_in_place_op =
    UNARY_OP("leaky_relu_", GW_MAP_LEAKY_RELU, SAVES_OUTPUT, gw_rectifier_derivative);
static const unary_op elu_op = UNARY_OP("elu", GW_MAP_ELU, SAVES_INPUT, gw_elu_derivative);
static const unary_op elu_in_place_op = UNARY_OP("elu_", GW_MAP_ELU, SAVES_OUTPUT, gw_elu_derivative_from_output);
static const unary_op sigmoid_op = UNARY_OP("sigmoid", GW_MAP_SIGMOID, SAVES_OUTPUT, gw_sigmoid_derivative);
static const unary_op tanh_op = UNARY_OP("tanh", GW_MAP_TANH, SAVES_OUTPUT, gw_tanh_derivative);
static const unary_op silu_op = UNARY_OP("silu", GW_MAP_SILU, SAVES_INPUT, gw_silu_derivative);
static const unary_op gelu_op = UNARY_OP("gelu", GW_MAP_GELU, SAVES_INPUT, gw_gelu_derivative);
static const unary_op gelu_tanh_op = UNARY_OP("gelu", GW_MAP_GELU_TANH, SAVES_INPUT, gw_gelu_tanh_derivative);
static const unary_op softplus_op = UNARY_OP("softplus", GW_MAP_SOFTPLUS, SAVES_INPUT, gw_softplus_derivative);

static gw_tensor *apply(const unary_op *unary, gw_tensor *x, double alpha, double beta) {
    if (!gw_float_arg(x, "x")) {
        return NULL;
    }
    gw_tensor *y = gw_map(unary->kernel, (gw_map_args){.a = x, .alpha = alpha, .beta = beta});
    gw_node *node = gw_record(&unary->op, y, GW_TENSORS(x), &(gw_scalars){alpha, beta});
    if (unary->saves != SAVES_NOTHING) {
        gw_save(node, 0, unary->saves == SAVES_INPUT ? x : y, GW_READ_BY_ALL);
    }
    return y;
}

static gw_tensor *apply_in_place(const unary_op *unary, gw_tensor *x, double alpha, double beta) {
    if (!gw_float_arg(x, "x") || !gw_in_place_begin(x, GW_TENSORS(x))) {
        return NULL;
    }
    gw_tensor *original = unary->saves == SAVES_INPUT && gw_would_record(GW_TENSORS(x)) ? gw_clone(x) : NULL;
    if (!gw_map_into(x, unary->kernel, (gw_map_args){.a = x, .alpha = alpha, .beta = beta})) {
        return NULL;
    }
    gw_node *node = gw_record_in_place(&unary->op, GW_TENSORS(x), &(gw_scalars){alpha, beta});
    if (unary->saves != SAVES_NOTHING) {
        gw_save(node, 0, unary->saves == SAVES_INPUT ? original : x, GW_READ_BY_ALL);
    }
    return x;
}

static bool is_int64(const gw_tensor *x) {
    return x && x->dtype == GW_INT64;
}

static gw_tensor *add_integer(gw_tensor *x, double value, bool in_place) {
    if (!gw_tensor_arg(x, "x") || !gw_value_fits(x, value)) {
        return NULL;
    }
    if (in_place && !gw_in_place_begin(x, GW_TENSORS(x))) {
        return NULL;
    }
    gw_tensor *y = in_place ? x : gw_tensor_new(&x->layout.shape, GW_INT64);
    return gw_map_int_into(y, GW_INT_ADD, x, NULL, (int64_t)value) ? y : NULL;
}

gw_tensor *gw_affine(gw_tensor *x, double scale, double shift) {
    return apply(&affine_op, x, scale, shift);
}

gw_tensor *gw_add_scalar(gw_tensor *x, double value) {
    return is_int64(x) ? add_integer(x, value, false) : gw_affine(x, 1, value);
}

gw_tensor *gw_add_scalar_(gw_tensor *x, double value) {
    return is_int64(x) ? add_integer(x, value, true) : apply_in_place(&affine_op, x, 1, value);
}

/* Adding -0.0 keeps the sign of a zero. */
gw_tensor *gw_mul_scalar(gw_tensor *x, double value) {
    return gw_affine(x, value, -0.0);
}

gw_tensor *gw_mul_scalar_(gw_tensor *x, double value) {
    return apply_in_place(&affine_op, x, value, -0.0);
}

gw_tensor *gw_neg(gw_tensor *x) {
    return gw_mul_scalar(x, -1);
}

gw_tensor *gw_pow_scalar(gw_tensor *x, double exponent) {
    return apply(&pow_op, x, exponent, 0);
}

gw_tensor *gw_clamp(gw_tensor *x, double min, double max) {
    return apply(&clamp_op, x, min, max);
}

gw_tensor *gw_clamp_(gw_tensor *x, double min, double max) {
    return apply_in_place(&clamp_op, x, min, max);
}

gw_tensor *gw_leaky_relu(gw_tensor *x, double negative_slope) {
    return apply(&leaky_relu_op, x, negative_slope, 0);
}

gw_tensor *gw_elu(gw_tensor *x, double alpha) {
    return apply(&elu_op, x, alpha, 0);
}

/* The in-place forms tell the input's sign from the output's, which a negative factor would hide. */
static bool keeps_sign(gw_tensor *x, double factor, const char *name) {
    return factor >= 0 || !gw_would_record(GW_TENSORS(x)) ||
           gw_fail(GW_ERR_ARGUMENT, "a negative `%s` has no gradient in place: use the out-of-place form", name);
}

gw_tensor *gw_leaky_relu_(gw_tensor *x, double negative_slope) {
    return keeps_sign(x, negative_slope, "negative_slope")
               ? apply_in_place(&leaky_relu_in_place_op, x, negative_slope, 0)
               : NULL;
}

gw_tensor *gw_elu_(gw_tensor *x, double alpha) {
    return keeps_sign(x, alpha, "alpha") ? apply_in_place(&elu_in_place_op, x, alpha, 0) : NULL;
}

#define DEFINE_FUNCTION(function, applier, op)                                                                         \
    gw_tensor *function(gw_tensor *x) {                                                                                \
        return applier(&(op), x, 0, 0);                                                                                \
    }

DEFINE_FUNCTION(gw_abs, apply, abs_op)
DEFINE_FUNCTION(gw_sign, apply, sign_op)
DEFINE_FUNCTION(gw_exp, apply, exp_op)
DEFINE_FUNCTION(gw_log, apply, log_op)
DEFINE_FUNCTION(gw_sqrt, apply, sqrt_op)
DEFINE_FUNCTION(gw_rsqrt, apply, rsqrt_op)
DEFINE_FUNCTION(gw_sin, apply, sin_op)
DEFINE_FUNCTION(gw_cos, apply, cos_op)
DEFINE_FUNCTION(gw_erf, apply, erf_op)
DEFINE_FUNCTION(gw_relu, apply, relu_op)
DEFINE_FUNCTION(gw_sigmoid, apply, sigmoid_op)
DEFINE_FUNCTION(gw_tanh, apply, tanh_op)
DEFINE_FUNCTION(gw_silu, apply, silu_op)
DEFINE_FUNCTION(gw_gelu, apply, gelu_op)
DEFINE_FUNCTION(gw_gelu_tanh, apply, gelu_tanh_op)
DEFINE_FUNCTION(gw_softplus, apply, softplus_op)
DEFINE_FUNCTION(gw_relu_, apply_in_place, relu_op)
DEFINE_FUNCTION(gw_sigmoid_, apply_in_place, sigmoid_op)
DEFINE_FUNCTION(gw_tanh_, apply_in_place, tanh_op)
DEFINE_FUNCTION(gw_silu_, apply_in_place, silu_op)
