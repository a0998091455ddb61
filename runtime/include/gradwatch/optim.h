/* Optimizers and gradient clipping, as in torch.optim. Include <gradwatch.h>, not this file.
 *
 * An optimizer takes the parameters that a module has at that moment, or a list of leaves: GW_TENSORS(a, b). */
#ifndef GRADWATCH_OPTIM_H
#define GRADWATCH_OPTIM_H

#include "tensor.h"

typedef struct {
    size_t size;
    double momentum, dampening, weight_decay;
    bool nesterov;
} gw_sgd_options;

static inline gw_sgd_options gw_sgd_defaults(void) {
    gw_sgd_options options = {sizeof options, 0.0, 0.0, 0.0, false};
    return options;
}

GW_API gw_optimizer *gw_optim_sgd(gw_module *module, double lr, const gw_sgd_options *options);
GW_API gw_optimizer *gw_optim_sgd_tensors(gw_tensor *const *parameters, size_t count, double lr,
                                          const gw_sgd_options *options);

typedef struct {
    size_t size;
    double beta1, beta2, eps, weight_decay;
} gw_adam_options;

static inline gw_adam_options gw_adam_defaults(void) {
    gw_adam_options options = {sizeof options, 0.9, 0.999, 1e-8, 0.0};
    return options;
}

GW_API gw_optimizer *gw_optim_adam(gw_module *module, double lr, const gw_adam_options *options);
GW_API gw_optimizer *gw_optim_adam_tensors(gw_tensor *const *parameters, size_t count, double lr,
                                           const gw_adam_options *options);

typedef struct {
    size_t size;
    double beta1, beta2, eps, weight_decay;
} gw_adamw_options;

static inline gw_adamw_options gw_adamw_defaults(void) {
    gw_adamw_options options = {sizeof options, 0.9, 0.999, 1e-8, 1e-2};
    return options;
}

GW_API gw_optimizer *gw_optim_adamw(gw_module *module, double lr, const gw_adamw_options *options);
GW_API gw_optimizer *gw_optim_adamw_tensors(gw_tensor *const *parameters, size_t count, double lr,
                                            const gw_adamw_options *options);

/* Parameter groups: one optimizer made of several, each with its own parameters, rate and options. It keeps them alive.
 * gw_optim_set_lr on it sets the rate of them all, and on one of them that group's. */
GW_API gw_optimizer *gw_optim_groups(gw_optimizer *const *groups, size_t count);
#define GW_OPTIM_GROUPS(...) gw_optim_groups(GW_LIST(gw_optimizer *, __VA_ARGS__))

/* Updates each parameter that has a gradient, in place. If an earlier failure is pending, reports it and changes
 * nothing. */
GW_API gw_status gw_optim_step(gw_optimizer *optimizer);
GW_API void gw_optim_zero_grad(gw_optimizer *optimizer); /* drops the gradients */
GW_API void gw_optim_set_lr(gw_optimizer *optimizer, double lr);
GW_API double gw_optim_lr(gw_optimizer *optimizer); /* of the first group; NaN on failure */
/* Returns `optimizer`, which then outlives its scope until gw_optim_release. Both accept NULL. */
GW_API gw_optimizer *gw_optim_retain(gw_optimizer *optimizer);
GW_API void gw_optim_release(gw_optimizer *optimizer);

/* Scales the gradients so that their joint Euclidean norm is at most `max_norm`, and returns the norm that they had. */
GW_API gw_tensor *gw_clip_grad_norm_(gw_module *module, double max_norm);
GW_API gw_tensor *gw_clip_grad_norm_tensors_(gw_tensor *const *parameters, size_t count, double max_norm);
/* Clamps each element of the gradients to [-clip_value, clip_value]. */
GW_API void gw_clip_grad_value_(gw_module *module, double clip_value);
GW_API void gw_clip_grad_value_tensors_(gw_tensor *const *parameters, size_t count, double clip_value);

#endif
