/* Reading and adding at the places that an int64 tensor names. Each of the two is the other's derivative. */
#include "gradwatch/ops.h"
#include "runtime/autograd/node.h"
#include "runtime/ops/integers.h"
#include "runtime/tensor/compute.h"

enum { TABLE, ROWS };
enum { SAVED_TABLE, SAVED_INDEX, SLOT_COUNT };

typedef struct {
    int dim;
    bool shared_index; /* one vector of indices for all the other dimensions */
} indexing;

static gw_tensor *read_rows(gw_tensor *table, gw_tensor *index, indexing how);
static gw_tensor *add_rows(gw_tensor *table, gw_tensor *index, gw_tensor *rows, indexing how);

static void read_backward(const gw_backward_call *call) {
    gw_tensor *zeros = gw_zeros(*gw_input_shape(call, TABLE));
    call->grads[TABLE] =
        add_rows(zeros, gw_saved_value(call, SAVED_INDEX), call->grad, *(const indexing *)call->params);
}

static void add_backward(const gw_backward_call *call) {
    call->grads[TABLE] = call->grad;
    if (call->needed[ROWS]) {
        call->grads[ROWS] = read_rows(call->grad, gw_saved_value(call, SAVED_INDEX), *(const indexing *)call->params);
    }
}

static const gw_op gather_op = {"gather", read_backward, SLOT_COUNT, sizeof(indexing), false};
static const gw_op index_select_op = {"index_select", read_backward, SLOT_COUNT, sizeof(indexing), false};
static const gw_op scatter_add_op = {"scatter_add", add_backward, SLOT_COUNT, sizeof(indexing), false};

static gw_tensor *checked_dense_index(gw_tensor *table, gw_tensor *index, int dim) {
    gw_tensor *dense = table ? gw_dense(index) : NULL;
    return dense && gw_indices_in_range(dense, gw_size(table, dim)) ? dense : NULL;
}

static gw_tensor *read_rows(gw_tensor *table, gw_tensor *index, indexing how) {
    gw_tensor *dense_index = checked_dense_index(table, index, how.dim);
    if (!dense_index) {
        return NULL;
    }
    gw_shape shape = how.shared_index ? table->layout.shape : index->layout.shape;
    if (how.shared_index) {
        shape.dims[how.dim] = gw_numel(index);
    }
    gw_tensor *rows = gw_tensor_new(&shape, table->dtype);
    if (table->dtype == GW_INT64) {
        return rows && gw_gather_integers(rows, table, index, how.dim, how.shared_index) ? rows : NULL;
    }
    gw_tensor *input = gw_dense(table);
    if (!input || !rows ||
        !GW_KERNEL(gather, gw_shape_axis(&table->layout.shape, how.dim), gw_size(rows, how.dim), gw_data(rows),
                   gw_data(input), gw_data(dense_index), how.shared_index)) {
        return NULL;
    }
    gw_node *node = gw_record(how.shared_index ? &index_select_op : &gather_op, rows, GW_TENSORS(table), &how);
    /* PyTorch's gather saves its input for the shape alone. */
    gw_save(node, SAVED_TABLE, how.shared_index ? NULL : table, GW_READ_BY_NONE);
    gw_save(node, SAVED_INDEX, index, GW_READ_BY_ALL);
    return rows;
}

static gw_tensor *add_rows(gw_tensor *table, gw_tensor *index, gw_tensor *rows, indexing how) {
    gw_tensor *dense_index = checked_dense_index(table, index, how.dim);
    gw_tensor *dense_rows = gw_dense(rows);
    gw_tensor *y = gw_dense_copy(table);
    if (!dense_index || !dense_rows || !y) {
        return NULL;
    }
    if (y->dtype == GW_INT64) {
        return gw_scatter_add_integers(y, rows, index, how.dim) ? y : NULL;
    }
    if (!GW_KERNEL(scatter_add, gw_shape_axis(&y->layout.shape, how.dim), gw_size(rows, how.dim), gw_data(y),
                   gw_data(dense_rows), gw_data(dense_index), how.shared_index)) {
        return NULL;
    }
    gw_node *node = gw_record(&scatter_add_op, y, GW_TENSORS(table, rows), &how);
    gw_save(node, SAVED_INDEX, gw_input_requires_grad(node, ROWS) ? index : NULL, GW_READ_BY(ROWS));
    return y;
}

static bool check_arguments(gw_tensor *x, int *dim, gw_tensor *index) {
    return gw_tensor_arg(x, "x") && gw_index_arg(index, "index") && gw_shape_wrap_dim(&x->layout.shape, dim);
}

/* The corner of `x` that `index` spans in all dimensions but `whole_dim`. */
static gw_tensor *corner_under(gw_tensor *x, const char *name, gw_tensor *index, int whole_dim) {
    const gw_shape shape = x->layout.shape;
    const gw_shape *spanned = &index->layout.shape;
    bool fits = spanned->ndim == shape.ndim;
    for (int d = 0; fits && d < shape.ndim; d++) {
        fits = d == whole_dim || spanned->dims[d] <= shape.dims[d];
        if (d != whole_dim && spanned->dims[d] < shape.dims[d]) {
            x = gw_slice(x, d, 0, spanned->dims[d], 1);
        }
    }
    if (!fits) {
        gw_fail(GW_ERR_SHAPE, "`index` of shape %s does not fit in `%s` of shape %s", gw_shape_text(spanned).text, name,
                gw_shape_text(&shape).text);
    }
    return fits ? x : NULL;
}

gw_tensor *gw_gather(gw_tensor *x, int dim, gw_tensor *index) {
    return check_arguments(x, &dim, index) ? read_rows(corner_under(x, "x", index, dim), index, (indexing){dim, false})
                                           : NULL;
}

gw_tensor *gw_index_select(gw_tensor *x, int dim, gw_tensor *index) {
    if (!check_arguments(x, &dim, index)) {
        return NULL;
    }
    if (x->layout.shape.ndim == 0 || index->layout.shape.ndim > 1) {
        gw_fail(GW_ERR_SHAPE, "`index` must be a vector and `x` no scalar, not shapes %s and %s",
                gw_shape_text(&index->layout.shape).text, gw_shape_text(&x->layout.shape).text);
        return NULL;
    }
    return read_rows(x, index, (indexing){dim, true});
}

/* Extends `corner` to the shape of `x` with the rest of the values of `x`. */
static gw_tensor *complete_from(gw_tensor *corner, gw_tensor *x) {
    for (int d = x->layout.shape.ndim; corner && d-- > 0;) {
        if (gw_size(corner, d) == gw_size(x, d)) {
            continue;
        }
        gw_tensor *rest = gw_slice(x, d, gw_size(corner, d), INT64_MAX, 1);
        for (int outer = 0; outer < d; outer++) {
            rest = gw_slice(rest, outer, 0, gw_size(corner, outer), 1);
        }
        corner = gw_cat(GW_TENSORS(corner, rest), d);
    }
    return corner;
}

gw_tensor *gw_scatter_add(gw_tensor *x, int dim, gw_tensor *index, gw_tensor *source) {
    if (!check_arguments(x, &dim, index) || !gw_tensor_arg(source, "source") ||
        !gw_tensor_has_dtype(source, x->dtype, "source")) {
        return NULL;
    }
    gw_scope *scope = gw_scope_begin();
    gw_tensor *table = corner_under(x, "x", index, dim);
    gw_tensor *rows = corner_under(source, "source", index, -1);
    return gw_scope_end_keeping(scope, complete_from(add_rows(table, index, rows, (indexing){dim, false}), x));
}
