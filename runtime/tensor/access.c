/* Queries, and copying a tensor's data to the host. */
#include <inttypes.h>
#include <math.h>

#include "runtime/tensor/compute.h"

gw_shape gw_tensor_shape(gw_tensor *x) {
    return gw_given(x, "x") ? x->layout.shape : GW_SCALAR_SHAPE;
}

int64_t gw_size(gw_tensor *x, int dim) {
    if (!gw_given(x, "x") || !gw_shape_wrap_dim(&x->layout.shape, &dim)) {
        return 0;
    }
    return gw_shape_axis(&x->layout.shape, dim).size;
}

int64_t gw_numel(gw_tensor *x) {
    return gw_given(x, "x") ? gw_shape_count(&x->layout.shape) : 0;
}

gw_dtype gw_tensor_dtype(gw_tensor *x) {
    return gw_given(x, "x") ? x->dtype : GW_FLOAT32;
}

int64_t gw_tensor_version(gw_tensor *x) {
    return gw_given(x, "x") ? x->storage->version : 0;
}

bool gw_is_contiguous(gw_tensor *x) {
    return gw_given(x, "x") && gw_layout_is_dense(&x->layout);
}

static gw_status copy_out(gw_tensor *x, gw_dtype dtype, void *values, int64_t count) {
    if (gw_failed() || !gw_tensor_arg(x, "x")) {
        return gw_check();
    }
    if (count != gw_numel(x)) {
        gw_fail(GW_ERR_SHAPE, "shape %s has %" PRId64 " elements, not %" PRId64, gw_shape_text(&x->layout.shape).text,
                gw_numel(x), count);
    } else if (count > 0 && gw_given(values, "values")) {
        gw_download(x, dtype, values);
    }
    return gw_check();
}

gw_status gw_to_floats(gw_tensor *x, float *values, int64_t count) {
    return copy_out(x, GW_FLOAT32, values, count);
}

gw_status gw_to_int64s(gw_tensor *x, int64_t *values, int64_t count) {
    return copy_out(x, GW_INT64, values, count);
}

double gw_item(gw_tensor *x) {
    if (!gw_tensor_arg(x, "x")) {
        return NAN;
    }
    if (gw_numel(x) != 1) {
        gw_fail(GW_ERR_SHAPE, "`x` must have one element, not shape %s", gw_shape_text(&x->layout.shape).text);
        return NAN;
    }
    union {
        float real;
        int64_t integer;
    } value = {0};
    if (!gw_download(x, x->dtype, &value)) {
        return NAN;
    }
    return x->dtype == GW_INT64 ? (double)value.integer : value.real;
}
