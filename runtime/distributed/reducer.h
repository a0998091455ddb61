/* Averages a DDP model's gradients over the ranks, a bucket at a time, while backward goes on.
 *
 * A forward with grad and sync arms it. While it is armed, each parameter reports when its gradient is complete, and a
 * bucket is sent once it and all earlier buckets are full. The backward that sends the last bucket stores the averages
 * and disarms it. A backward that leaves some parameter out stores nothing, and the next forward fails. */
#ifndef GRADWATCH_RUNTIME_DISTRIBUTED_REDUCER_H
#define GRADWATCH_RUNTIME_DISTRIBUTED_REDUCER_H

#include "gradwatch/distributed.h"

typedef struct gw_reducer gw_reducer;

/* A counted object, whose reference is the caller's. It reduces the parameters that require grad now. */
gw_reducer *gw_reducer_new(gw_module *module, const gw_ddp_options *options, int number);

/* These go before and after each forward of the wrapper that has grad enabled. `output` is NULL if that failed. */
bool gw_reducer_check_finished(const gw_reducer *reducer);
bool gw_reducer_after_forward(gw_reducer *reducer, gw_tensor *output, bool grad_sync);

/* The order of the parameters in the buckets, once a backward has settled it; until then NULL. It decides in which
 * order many ranks' gradients are added, and so their last bits. */
const int64_t *gw_reducer_order(const gw_reducer *reducer, size_t *count);
/* Every rank must be given the same. An order that does not fit these parameters is passed over. */
bool gw_reducer_set_order(gw_reducer *reducer, const int64_t *order, size_t count);

#endif
