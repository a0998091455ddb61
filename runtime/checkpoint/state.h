/* The state of modules and optimizers, on its way into a file or out of one. A load first *stages* every value, in the
 * innermost scope, which does all that can go wrong with the file. Only then does it *commit* them. */
#ifndef GRADWATCH_RUNTIME_CHECKPOINT_STATE_H
#define GRADWATCH_RUNTIME_CHECKPOINT_STATE_H

#include "runtime/checkpoint/safetensors.h"
#include "runtime/optim/optimizer.h"

/* `prefix` goes before each name. */
bool gw_module_contents(gw_contents *contents, const char *prefix, gw_module *module);
bool gw_optim_contents(gw_contents *contents, const char *prefix, const gw_optimizer *optimizer);

/* It starts as zero. Free `items` in any case. */
typedef struct {
    struct gw_staged_write {
        gw_tensor *target, *value;
    } *items;
    size_t count, capacity;
} gw_staged_writes;

bool gw_stage_write(gw_staged_writes *writes, const char *name, gw_tensor *target, gw_tensor *value);
bool gw_stage_module(gw_staged_writes *writes, gw_module *module, const gw_safetensors *file); /* strictly */
bool gw_commit_writes(const gw_staged_writes *writes);

/* It starts as zero. Free both arrays in any case. */
typedef struct {
    double *rates;          /* of each group */
    gw_optim_state *states; /* of each parameter */
} gw_staged_optimizer;

bool gw_stage_optimizer(gw_staged_optimizer *staged, const gw_optimizer *optimizer, const gw_safetensors *file);
void gw_commit_optimizer(const gw_staged_optimizer *staged, gw_optimizer *optimizer);

#endif
