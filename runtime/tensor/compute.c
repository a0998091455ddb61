/* An elementwise kernel gets one index space for all its operands, with as few dimensions as they allow. For a dense
 * [8, 4, 5] plus a [5], that is [32, 5], with the strides (5, 1) and (0, 1). */
#include "runtime/tensor/compute.h"

#include <inttypes.h>

enum { MOST_OPERANDS = 4 };

/* The output, then the inputs, over one index space. */
typedef struct {
    gw_extent extent;
    gw_strided operands[MOST_OPERANDS];
    const gw_strided *given[MOST_OPERANDS]; /* NULL for an absent input */
} launch;

static gw_element element_of(const gw_tensor *x) {
    return x->dtype == GW_INT64 ? GW_ELEMENT_I64 : GW_ELEMENT_F32;
}

static int64_t broadcast_stride(const gw_tensor *x, int dim, int ndim) {
    if (!x) {
        return 0;
    }
    int own = dim - (ndim - x->layout.shape.ndim);
    return own < 0 || x->layout.shape.dims[own] == 1 ? 0 : x->layout.strides[own];
}

/* Drops dimensions of size 1, and merges neighbours that every operand steps through evenly. */
static void describe(launch *work, const gw_tensor *const tensors[MOST_OPERANDS]) {
    const gw_shape *shape = &tensors[0]->layout.shape;
    int last = -1;
    for (int d = 0; d < shape->ndim; d++) {
        if (shape->dims[d] == 1) {
            continue;
        }
        int64_t strides[MOST_OPERANDS];
        bool merges = last >= 0;
        for (int i = 0; i < MOST_OPERANDS; i++) {
            strides[i] = broadcast_stride(tensors[i], d, shape->ndim);
            merges = merges && work->operands[i].strides[last] == strides[i] * shape->dims[d];
        }
        if (merges) {
            work->extent.dims[last] *= shape->dims[d];
        } else {
            work->extent.dims[++last] = shape->dims[d];
        }
        for (int i = 0; i < MOST_OPERANDS; i++) {
            work->operands[i].strides[last] = strides[i];
        }
    }
    work->extent.ndim = last < 0 ? 1 : last + 1;
    for (int i = 0; i < MOST_OPERANDS; i++) {
        if (last < 0) {
            work->extent.dims[0] = work->operands[i].strides[0] = 1;
        }
        work->operands[i].data = gw_data(tensors[i]);
        work->given[i] = tensors[i] ? &work->operands[i] : NULL;
    }
}

static gw_tensor *copy_to_new(const gw_tensor *x) {
    gw_tensor *copy = gw_tensor_new(&x->layout.shape, x->dtype);
    if (!copy) {
        return NULL;
    }
    launch work;
    describe(&work, (const gw_tensor *[MOST_OPERANDS]){copy, x});
    return GW_KERNEL(copy, &work.extent, work.given[0], element_of(x), work.given[1], element_of(x)) ? copy : NULL;
}

/* A kernel may overwrite an input only element for element, so any other overlap reads from a copy. */
static bool overlaps_unevenly(const gw_tensor *out, const gw_tensor *in) {
    return in->storage == out->storage && !gw_layout_equal(&in->layout, &out->layout) &&
           in->layout.offset < gw_layout_end(&out->layout) && out->layout.offset < gw_layout_end(&in->layout);
}

static bool prepare(launch *work, const gw_tensor *out, const gw_tensor *a, const gw_tensor *b, const gw_tensor *c) {
    const gw_tensor *tensors[MOST_OPERANDS] = {out, a, b, c};
    for (int i = 1; i < MOST_OPERANDS; i++) {
        if (!tensors[i]) {
            continue;
        }
        if (!gw_shape_fits(&tensors[i]->layout.shape, &out->layout.shape)) {
            return false;
        }
        if (overlaps_unevenly(out, tensors[i])) {
            tensors[i] = copy_to_new(tensors[i]);
            if (!tensors[i]) {
                return false;
            }
        }
    }
    describe(work, tensors);
    return true;
}

static bool inputs_given(gw_map_op op, const gw_map_args *args) {
    return gw_given(args->a, "a") && (op < GW_MAP_ADD || gw_given(args->b, "b")) &&
           (op != GW_MAP_WHERE || gw_given(args->c, "c"));
}

bool gw_map_into(gw_tensor *out, gw_map_op op, gw_map_args args) {
    launch work;
    return gw_given(out, "out") && inputs_given(op, &args) && prepare(&work, out, args.a, args.b, args.c) &&
           GW_KERNEL(map, op, &work.extent, work.given[0], work.given[1], work.given[2], work.given[3],
                     (float)args.alpha, (float)args.beta);
}

gw_tensor *gw_map(gw_map_op op, gw_map_args args) {
    if (!inputs_given(op, &args)) {
        return NULL;
    }
    gw_shape shape = args.a->layout.shape;
    if ((args.b && !gw_shape_broadcast(&shape, &args.b->layout.shape, &shape)) ||
        (args.c && !gw_shape_broadcast(&shape, &args.c->layout.shape, &shape))) {
        return NULL;
    }
    gw_tensor *out = gw_tensor_new(&shape, GW_FLOAT32);
    return gw_map_into(out, op, args) ? out : NULL;
}

bool gw_map_int_into(gw_tensor *out, gw_int_op op, const gw_tensor *a, const gw_tensor *b, int64_t value) {
    launch work;
    return gw_given(out, "out") && gw_given(a, "a") && (op == GW_INT_ADD || gw_given(b, "b")) &&
           prepare(&work, out, a, b, NULL) &&
           GW_KERNEL(map_int, op, &work.extent, work.given[0], work.given[1], work.given[2], value);
}

bool gw_copy_into(gw_tensor *out, const gw_tensor *in) {
    launch work;
    return gw_given(out, "out") && gw_given(in, "in") && prepare(&work, out, in, NULL, NULL) &&
           GW_KERNEL(copy, &work.extent, work.given[0], element_of(out), work.given[1], element_of(in));
}

bool gw_fill_into(gw_tensor *out, double value) {
    launch work;
    return gw_given(out, "out") && prepare(&work, out, NULL, NULL, NULL) &&
           GW_KERNEL(fill, &work.extent, work.given[0], element_of(out), value);
}

gw_tensor *gw_dense_copy(const gw_tensor *x) {
    return gw_given(x, "x") ? copy_to_new(x) : NULL;
}

gw_tensor *gw_dense(gw_tensor *x) {
    return x && gw_layout_is_dense(&x->layout) ? x : gw_dense_copy(x);
}

gw_tensor *gw_reversed(const gw_tensor *x, int dim) {
    gw_tensor backwards = {.storage = x->storage, .layout = x->layout, .dtype = x->dtype};
    if (x->layout.shape.ndim > 0 && gw_shape_count(&x->layout.shape) > 0) {
        backwards.layout.offset += (x->layout.shape.dims[dim] - 1) * x->layout.strides[dim];
        backwards.layout.strides[dim] *= -1;
    }
    return copy_to_new(&backwards);
}

bool gw_same_bytes(gw_tensor *a, gw_tensor *b, bool *same) {
    gw_scope *scope = gw_scope_begin();
    a = gw_dense(a);
    b = gw_dense(b);
    bool ok = a && b && GW_KERNEL(same_bytes, gw_data(a), gw_data(b), gw_tensor_bytes(a), same);
    gw_scope_end(scope);
    return ok;
}

bool gw_indices_in_range(gw_tensor *dense_index, int64_t size) {
    if (!gw_given(dense_index, "index")) {
        return false;
    }
    int64_t count = gw_shape_count(&dense_index->layout.shape);
    int64_t lowest = 0;
    int64_t highest = -1;
    if (count > 0 && !GW_KERNEL(index_range, gw_data(dense_index), count, &lowest, &highest)) {
        return false;
    }
    return (lowest >= 0 && highest < size) ||
           gw_fail(GW_ERR_ARGUMENT, "index %" PRId64 " is out of range for a dimension of size %" PRId64,
                   lowest < 0 ? lowest : highest, size);
}

bool gw_download(gw_tensor *x, gw_dtype dtype, void *host) {
    gw_scope *scope = gw_scope_begin();
    gw_tensor *source = x;
    if (x->dtype != dtype || !gw_layout_is_dense(&x->layout)) {
        source = gw_tensor_new(&x->layout.shape, dtype);
        source = gw_copy_into(source, x) ? source : NULL;
    }
    bool ok = source && GW_KERNEL(download, host, gw_data(source), gw_tensor_bytes(source));
    gw_scope_end(scope);
    return ok;
}

bool gw_upload(gw_tensor *x, const void *host) {
    gw_scope *scope = gw_scope_begin();
    gw_tensor *target = gw_layout_is_dense(&x->layout) ? x : gw_tensor_new(&x->layout.shape, x->dtype);
    bool ok = target && GW_KERNEL(upload, gw_data(target), host, gw_tensor_bytes(x)) &&
              (target == x || gw_copy_into(x, target));
    gw_scope_end(scope);
    return ok;
}
