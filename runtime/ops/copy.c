/* Ops that move values without arithmetic: copies, fills and concatenation. */
#include <stdlib.h>

#include "gradwatch/ops.h"
#include "runtime/autograd/in_place.h"
#include "runtime/tensor/compute.h"

static void clone_backward(const gw_backward_call *call) {
    call->grads[0] = call->grad;
}

static const gw_op clone_op = {.name = "clone", .backward = clone_backward};

gw_tensor *gw_clone(gw_tensor *x) {
    gw_tensor *y = gw_tensor_arg(x, "x") ? gw_dense_copy(x) : NULL;
    gw_record(&clone_op, y, GW_TENSORS(x), NULL);
    return y;
}

gw_tensor *gw_contiguous(gw_tensor *x) {
    if (!gw_tensor_arg(x, "x")) {
        return NULL;
    }
    return gw_layout_is_dense(&x->layout) ? x : gw_clone(x);
}

gw_tensor *gw_to_dtype(gw_tensor *x, gw_dtype dtype) {
    if (!gw_tensor_arg(x, "x")) {
        return NULL;
    }
    if (dtype != GW_FLOAT32 && dtype != GW_INT64) {
        gw_fail(GW_ERR_ARGUMENT, "`dtype` is %d, not GW_FLOAT32 or GW_INT64", (int)dtype);
        return NULL;
    }
    if (x->dtype == dtype) {
        return x;
    }
    gw_tensor *y = gw_tensor_new(&x->layout.shape, dtype);
    return gw_copy_into(y, x) ? y : NULL;
}

/* The overwritten values get a gradient of zero. */
static void overwrite_backward(const gw_backward_call *call) {
    if (call->node->input_count > 1) {
        call->grads[1] = call->grad;
    }
}

static const gw_op copy_op = {.name = "copy_", .backward = overwrite_backward};
static const gw_op fill_op = {.name = "fill_", .backward = overwrite_backward};

gw_tensor *gw_copy_(gw_tensor *x, gw_tensor *source) {
    if (!gw_tensor_arg(x, "x") || !gw_tensor_arg(source, "source") ||
        !gw_shape_fits(&source->layout.shape, &x->layout.shape)) {
        return NULL;
    }
    gw_tensor *inputs[] = {x, x->dtype == GW_FLOAT32 ? source : NULL};
    if (!gw_in_place_begin(x, inputs, 2) || !gw_copy_into(x, source)) {
        return NULL;
    }
    x->storage->replaced_elements += gw_numel(x);
    gw_record_in_place(&copy_op, inputs, 2, NULL);
    return x;
}

gw_tensor *gw_fill_(gw_tensor *x, double value) {
    if (!gw_tensor_arg(x, "x") || !gw_value_fits(x, value) || !gw_in_place_begin(x, GW_TENSORS(x)) ||
        !gw_fill_into(x, value)) {
        return NULL;
    }
    x->storage->replaced_elements += gw_numel(x);
    gw_record_in_place(&fill_op, GW_TENSORS(x), NULL);
    return x;
}

gw_tensor *gw_zero_(gw_tensor *x) {
    return gw_fill_(x, 0);
}

static gw_tensor *fill_randomly(gw_tensor *x, gw_tensor *(*draw)(gw_tensor *like), double scale, double shift) {
    if (!gw_float_arg(x, "x") || !gw_in_place_begin(x, GW_TENSORS(x))) {
        return NULL;
    }
    gw_scope *scope = gw_scope_begin();
    bool ok = gw_map_into(x, GW_MAP_AFFINE, (gw_map_args){.a = draw(x), .alpha = scale, .beta = shift});
    gw_scope_end(scope);
    gw_record_in_place(&fill_op, GW_TENSORS(x), NULL);
    return ok ? x : NULL;
}

gw_tensor *gw_uniform_(gw_tensor *x, double low, double high) {
    if (!(low <= high)) {
        gw_fail(GW_ERR_ARGUMENT, "`low` (%g) must not exceed `high` (%g)", low, high);
        return NULL;
    }
    return fill_randomly(x, gw_rand_like, high - low, low);
}

gw_tensor *gw_normal_(gw_tensor *x, double mean, double std) {
    if (!(std >= 0)) {
        gw_fail(GW_ERR_ARGUMENT, "`std` (%g) must not be negative", std);
        return NULL;
    }
    return fill_randomly(x, gw_randn_like, std, mean);
}

static void flip_backward(const gw_backward_call *call) {
    call->grads[0] = gw_flip(call->grad, *(const int *)call->params);
}

static const gw_op flip_op = {.name = "flip", .backward = flip_backward, .params_size = sizeof(int)};

gw_tensor *gw_flip(gw_tensor *x, int dim) {
    if (!gw_tensor_arg(x, "x") || !gw_shape_wrap_dim(&x->layout.shape, &dim)) {
        return NULL;
    }
    gw_tensor *y = gw_reversed(x, dim);
    gw_record(&flip_op, y, GW_TENSORS(x), &dim);
    return y;
}

typedef struct {
    int dim;
    int64_t sizes[]; /* of each input along `dim` */
} cat_params;

static void cat_backward(const gw_backward_call *call) {
    const cat_params *params = call->params;
    int64_t start = 0;
    for (size_t i = 0; i < call->node->input_count; i++) {
        int64_t end = start + params->sizes[i];
        call->grads[i] = call->needed[i] ? gw_slice(call->grad, params->dim, start, end, 1) : NULL;
        start = end;
    }
}

static const gw_op cat_op = {.name = "cat", .backward = cat_backward, .params_size = sizeof(cat_params)};

static void record_cat(gw_tensor *y, gw_tensor *const *tensors, size_t count, int dim) {
    gw_node_size size = {.inputs = count, .extra_params = count * sizeof(int64_t)};
    gw_node *node = gw_would_record(tensors, count) ? gw_node_new(&cat_op, &y->layout.shape, size, NULL) : NULL;
    if (!node) {
        return;
    }
    cat_params *params = node->params;
    params->dim = dim;
    for (size_t i = 0; i < count; i++) {
        params->sizes[i] = tensors[i]->layout.shape.dims[dim];
    }
    gw_node_connect(node, tensors);
    gw_tensor_set_node(y, node);
}

static bool check_list(gw_tensor *const *tensors, size_t count) {
    if (count == 0) {
        gw_fail(GW_ERR_ARGUMENT, "the list of tensors is empty");
        return false;
    }
    return gw_tensor_args(tensors, count, "tensors");
}

static bool joined_shape(gw_tensor *const *tensors, size_t count, int dim, gw_shape *joined) {
    *joined = tensors[0]->layout.shape;
    if (joined->ndim == 0) {
        return gw_fail(GW_ERR_SHAPE, "scalars cannot be concatenated: use gw_stack");
    }
    for (size_t i = 1; i < count; i++) {
        gw_shape shape = tensors[i]->layout.shape;
        int64_t size = shape.dims[dim];
        shape.dims[dim] = joined->dims[dim];
        if (!gw_shape_equal(&shape, joined)) {
            return gw_fail(GW_ERR_SHAPE, "shapes %s and %s (tensor %zu) must match in all but dimension %d",
                           gw_shape_text(&tensors[0]->layout.shape).text, gw_shape_text(&tensors[i]->layout.shape).text,
                           i, dim);
        }
        if (!gw_tensor_has_dtype(tensors[i], tensors[0]->dtype, "tensors[i]")) {
            return false;
        }
        joined->dims[dim] += size;
    }
    return true;
}

gw_tensor *gw_cat(gw_tensor *const *tensors, size_t count, int dim) {
    gw_shape shape;
    if (!check_list(tensors, count) || !gw_shape_wrap_dim(&tensors[0]->layout.shape, &dim) ||
        !joined_shape(tensors, count, dim, &shape)) {
        return NULL;
    }
    gw_tensor *y = gw_tensor_new(&shape, tensors[0]->dtype);
    if (!y) {
        return NULL;
    }
    gw_tensor part = {.storage = y->storage, .layout = y->layout, .dtype = y->dtype};
    for (size_t i = 0; i < count; i++) {
        part.layout.shape = tensors[i]->layout.shape;
        if (gw_numel(tensors[i]) > 0 && !gw_copy_into(&part, tensors[i])) {
            return NULL;
        }
        part.layout.offset += part.layout.shape.dims[dim] * part.layout.strides[dim];
    }
    record_cat(y, tensors, count, dim);
    return y;
}

gw_tensor *gw_stack(gw_tensor *const *tensors, size_t count, int dim) {
    gw_tensor **widened = check_list(tensors, count) ? gw_calloc(count, sizeof *widened) : NULL;
    if (!widened) {
        return NULL;
    }
    gw_scope *scope = gw_scope_begin();
    for (size_t i = 0; i < count; i++) {
        widened[i] = gw_unsqueeze(tensors[i], dim);
    }
    gw_tensor *y = gw_cat(widened, count, dim);
    free(widened);
    return gw_scope_end_keeping(scope, y);
}
