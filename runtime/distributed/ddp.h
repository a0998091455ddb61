/* What a DDP wrapper remembers between steps, for a checkpoint. */
#ifndef GRADWATCH_RUNTIME_DISTRIBUTED_DDP_H
#define GRADWATCH_RUNTIME_DISTRIBUTED_DDP_H

#include "gradwatch/core.h"

/* `module` if it is a wrapper, or the wrapper around it, or NULL. */
gw_module *gw_ddp_of(gw_module *module);

/* An int64 vector: whether the next forward broadcasts, and then the order of the buckets if that is settled. */
gw_tensor *gw_ddp_progress(gw_module *wrapper);
bool gw_ddp_resume(gw_module *wrapper, const int64_t *progress, size_t count);

#endif
