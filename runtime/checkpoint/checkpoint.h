/* A whole job's checkpoint. With "model", "optimizer" and "step" added, on two ranks, the file has:
 *
 *     model.0.weight                   rank 0's state_dict()
 *     optimizer.state.0.exp_avg        its optimizer, as optimizer_state.c describes
 *     step                             its variables and tensors
 *     @generator                       its generator's seed and position
 *     @ddp.model                       what the wrapper around "model" remembers
 *     @rank.1.@generator               each of the above that is different on rank 1
 *     @rank.1.model.1.running_mean
 *
 * The metadata has "@checkpoint", the number of this format, and "@ranks". */
#ifndef GRADWATCH_RUNTIME_CHECKPOINT_CHECKPOINT_H
#define GRADWATCH_RUNTIME_CHECKPOINT_CHECKPOINT_H

#include "gradwatch/checkpoint.h"
#include "runtime/core/handle.h"

#define GW_CHECKPOINT_FORMAT_KEY "@checkpoint"
#define GW_CHECKPOINT_FORMAT "1"
#define GW_CHECKPOINT_RANKS_KEY "@ranks"
#define GW_CHECKPOINT_GENERATOR "@generator"
#define GW_CHECKPOINT_DDP_PREFIX "@ddp."
#define GW_CHECKPOINT_RANK_PREFIX "@rank.%d."

typedef enum { GW_PART_MODULE, GW_PART_OPTIMIZER, GW_PART_TENSOR, GW_PART_INT64, GW_PART_DOUBLE } gw_part_kind;

typedef struct {
    gw_part_kind kind;
    char *name;
    char *prefix; /* the name and a dot */
    void *target; /* a reference to the object, or the address of the variable */
} gw_checkpoint_part;

struct gw_checkpoint {
    gw_handle handle;
    gw_checkpoint_part *parts;
    size_t count, capacity;
};

#endif
