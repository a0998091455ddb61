/* Comparisons, and choosing by their masks. */
#include "gradwatch/ops.h"
#include "runtime/autograd/node.h"
#include "runtime/ops/integers.h"
#include "runtime/tensor/compute.h"

typedef struct {
    gw_map_op for_floats;
    gw_int_op for_integers;
} comparison;

static const comparison EQUAL = {GW_MAP_EQ, GW_INT_EQ};
static const comparison LESS = {GW_MAP_LT, GW_INT_LT};
static const comparison LESS_OR_EQUAL = {GW_MAP_LE, GW_INT_LE};

static gw_tensor *compare(comparison kernels, gw_tensor *a, gw_tensor *b, bool swapped) {
    gw_shape shape;
    if (!gw_tensor_arg(a, "a") || !gw_tensor_arg(b, "b") ||
        !gw_shape_broadcast(&a->layout.shape, &b->layout.shape, &shape)) {
        return NULL;
    }
    gw_tensor *left = swapped ? b : a;
    gw_tensor *right = swapped ? a : b;
    if (a->dtype == GW_INT64 && b->dtype == GW_INT64) {
        gw_tensor *mask = gw_tensor_new(&shape, GW_FLOAT32);
        return gw_map_int_into(mask, kernels.for_integers, left, right, 0) ? mask : NULL;
    }
    return gw_map(kernels.for_floats,
                  (gw_map_args){.a = gw_to_dtype(left, GW_FLOAT32), .b = gw_to_dtype(right, GW_FLOAT32)});
}

gw_tensor *gw_eq(gw_tensor *a, gw_tensor *b) {
    return compare(EQUAL, a, b, false);
}

gw_tensor *gw_ne(gw_tensor *a, gw_tensor *b) {
    gw_tensor *mask = gw_eq(a, b);
    return gw_map_into(mask, GW_MAP_AFFINE, (gw_map_args){.a = mask, .alpha = -1, .beta = 1}) ? mask : NULL;
}

gw_tensor *gw_lt(gw_tensor *a, gw_tensor *b) {
    return compare(LESS, a, b, false);
}

gw_tensor *gw_le(gw_tensor *a, gw_tensor *b) {
    return compare(LESS_OR_EQUAL, a, b, false);
}

gw_tensor *gw_gt(gw_tensor *a, gw_tensor *b) {
    return compare(LESS, a, b, true);
}

gw_tensor *gw_ge(gw_tensor *a, gw_tensor *b) {
    return compare(LESS_OR_EQUAL, a, b, true);
}

bool gw_equal(gw_tensor *a, gw_tensor *b) {
    if (!gw_tensor_arg(a, "a") || !gw_tensor_arg(b, "b") || a->dtype != b->dtype ||
        !gw_shape_equal(&a->layout.shape, &b->layout.shape)) {
        return false;
    }
    gw_scope *scope = gw_scope_begin();
    bool equal = gw_item(gw_sum(gw_ne(a, b))) == 0;
    gw_scope_end(scope);
    return equal;
}

static void where_backward(const gw_backward_call *call) {
    gw_tensor *mask = gw_detach(gw_saved_value(call, 0));
    gw_tensor *zero = gw_zeros(GW_SCALAR_SHAPE);
    call->grads[0] = call->needed[0] ? gw_where(mask, call->grad, zero) : NULL;
    call->grads[1] = call->needed[1] ? gw_where(mask, zero, call->grad) : NULL;
}

static const gw_op where_op = {.name = "where", .backward = where_backward, .save_count = 1};

gw_tensor *gw_where(gw_tensor *mask, gw_tensor *a, gw_tensor *b) {
    if (!gw_float_arg(mask, "mask") || !gw_tensor_arg(a, "a") || !gw_tensor_arg(b, "b") ||
        !gw_tensor_has_dtype(b, a->dtype, "b")) {
        return NULL;
    }
    if (a->dtype == GW_INT64) {
        return gw_choose_integers(mask, a, b);
    }
    gw_tensor *y = gw_map(GW_MAP_WHERE, (gw_map_args){.a = mask, .b = a, .c = b});
    gw_save(gw_record(&where_op, y, GW_TENSORS(a, b), NULL), 0, mask, GW_READ_BY_ALL);
    return y;
}

gw_tensor *gw_masked_fill(gw_tensor *x, gw_tensor *mask, double value) {
    if (!gw_tensor_arg(x, "x") || !gw_value_fits(x, value)) {
        return NULL;
    }
    gw_tensor *filling = gw_tensor_new(&GW_SCALAR_SHAPE, x->dtype);
    return gw_fill_into(filling, value) ? gw_where(mask, filling, x) : NULL;
}
