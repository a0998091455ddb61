#include "runtime/autograd/sum_to.h"

#include "gradwatch/ops.h"
#include "runtime/tensor/tensor.h"

gw_tensor *gw_sum_to(gw_tensor *x, const gw_shape *shape) {
    if (!x || gw_shape_equal(&x->layout.shape, shape)) {
        return x;
    }
    const gw_shape *full = &x->layout.shape;
    if (!gw_shape_fits(shape, full)) {
        return NULL;
    }
    gw_shape broadcast_dims = {0};
    for (int d = 0, added = full->ndim - shape->ndim; d < full->ndim; d++) {
        if (d < added || shape->dims[d - added] == 1) {
            broadcast_dims.dims[broadcast_dims.ndim++] = d;
        }
    }
    gw_tensor *total = gw_sum_dims(x, broadcast_dims, true);
    /* Unlike a view, a fresh tensor can become a leaf's gradient without a copy. */
    return total && total->node ? gw_reshape(total, *shape) : gw_reshape_fresh(total, shape);
}
