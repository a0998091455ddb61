/* The derivatives of the elementwise functions of one tensor. Each can itself be differentiated. */
#ifndef GRADWATCH_RUNTIME_OPS_DERIVATIVES_H
#define GRADWATCH_RUNTIME_OPS_DERIVATIVES_H

#include "gradwatch/tensor.h"

/* The constants of a map kernel. */
typedef struct {
    double alpha, beta;
} gw_scalars;

/* Gives the input's gradient. `saved` is the input or the output, as the op's record says. */
typedef gw_tensor *gw_derivative(gw_tensor *grad, gw_tensor *saved, const gw_scalars *scalars);

gw_derivative gw_zero_derivative, gw_affine_derivative, gw_pow_derivative, gw_abs_derivative, gw_exp_derivative,
    gw_log_derivative, gw_sqrt_derivative, gw_rsqrt_derivative, gw_sin_derivative, gw_cos_derivative, gw_erf_derivative,
    gw_clamp_derivative, gw_rectifier_derivative, gw_elu_derivative, gw_elu_derivative_from_output,
    gw_sigmoid_derivative, gw_tanh_derivative, gw_silu_derivative, gw_gelu_derivative, gw_gelu_tanh_derivative,
    gw_softplus_derivative;

/* Ops that only derivatives need. */
gw_tensor *gw_affine(gw_tensor *x, double scale, double shift);
gw_tensor *gw_erf(gw_tensor *x);

#endif
