#ifndef GRADWATCH_RUNTIME_AUTOGRAD_SUM_TO_H
#define GRADWATCH_RUNTIME_AUTOGRAD_SUM_TO_H

#include "gradwatch/tensor.h"

/* Undoes broadcasting: sums `x` down to `shape`, differentiably. Returns `x` itself if it has that shape. */
gw_tensor *gw_sum_to(gw_tensor *x, const gw_shape *shape);

#endif
