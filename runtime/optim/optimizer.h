/* The inside of an optimizer, for its algorithms and its checkpoints. */
#ifndef GRADWATCH_RUNTIME_OPTIM_OPTIMIZER_H
#define GRADWATCH_RUNTIME_OPTIM_OPTIMIZER_H

#include "gradwatch/optim.h"
#include "runtime/optim/idle_steps.h"
#include "runtime/tensor/tensor.h"

enum { GW_MAX_MOMENTS = 2 };

typedef union {
    gw_sgd_args sgd;
    gw_adam_args adam;
} gw_optim_args;

typedef struct {
    const char *name;
    const char *moment_names[GW_MAX_MOMENTS]; /* PyTorch's, for the state that each parameter has */
    size_t moment_count;
    int writes; /* how often PyTorch 1.13's step writes a parameter, and so bumps its version */
    bool (*update)(gw_optim_args args, double lr, const gw_update *updates, size_t count);
} gw_algorithm;

typedef struct {
    int64_t steps;                      /* that this parameter took part in */
    gw_tensor *moments[GW_MAX_MOMENTS]; /* made at its first step */
} gw_optim_state;

/* Either one group of parameters, which is then its own only group, or a list of such groups. */
struct gw_optimizer {
    gw_handle handle;
    const gw_algorithm *algorithm; /* of a list, its first group's */
    size_t count;
    gw_tensor **parameters; /* of all its groups */
    size_t group_count;
    gw_optimizer **groups;

    /* Of one group. */
    gw_optim_args args;
    double lr;
    gw_optim_state *states;
    gw_update *updates; /* room for one step */

    gw_idle_steps idle;
};

gw_optimizer *gw_optimizer_new(const gw_algorithm *algorithm, gw_optim_args args, double lr,
                               gw_tensor *const *parameters, size_t count);

/* Takes its own references to the moments, and drops the previous ones. */
void gw_optim_state_set(gw_optim_state *state, const gw_optim_state *value);

#endif
