/* Lets the layers' batch norm be exchanged for one that this folder need not know: SyncBatchNorm. */
#ifndef GRADWATCH_RUNTIME_NN_BATCH_NORM_H
#define GRADWATCH_RUNTIME_NN_BATCH_NORM_H

#include "gradwatch/tensor.h"

/* As gw_batch_norm in train mode. */
typedef gw_tensor *gw_shared_norm_fn(gw_tensor *x, gw_tensor *running_mean, gw_tensor *running_var, gw_tensor *weight,
                                     gw_tensor *bias, double momentum, double eps);

/* Makes each batch norm in `module` a SyncBatchNorm, which calls `shared` in train mode on two or more ranks. */
void gw_share_batch_norms(gw_module *module, gw_shared_norm_fn *shared);

#endif
