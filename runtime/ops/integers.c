#include "runtime/ops/integers.h"

#include <stdlib.h>

#include "gradwatch/ops.h"
#include "runtime/tensor/compute.h"

/* The caller frees it. Accepts NULL. */
static int64_t *host_copy(gw_tensor *x) {
    int64_t *values = x ? gw_calloc((size_t)gw_numel(x), sizeof *values) : NULL;
    if (values && !gw_download(x, GW_INT64, values)) {
        free(values);
        return NULL;
    }
    return values;
}

static bool move(gw_tensor *table, gw_tensor *rows, gw_tensor *index, int dim, bool shared_index, bool scatters) {
    const gw_axis axis = gw_shape_axis(&table->layout.shape, dim);
    const int64_t count = gw_size(rows, dim), items = gw_numel(rows);
    int64_t *table_values = host_copy(table), *places = host_copy(index);
    int64_t *row_values = scatters ? host_copy(rows) : gw_calloc((size_t)items, sizeof *row_values);
    bool ok = table_values && places && row_values;
    for (int64_t item = 0; ok && item < items; item++) {
        const int64_t row = item / axis.inner;
        const int64_t place = places[shared_index ? row % count : item];
        int64_t *in_table = &table_values[(row / count * axis.size + place) * axis.inner + item % axis.inner];
        if (scatters) {
            *in_table = (int64_t)((uint64_t)*in_table + (uint64_t)row_values[item]); /* wraps, as PyTorch does */
        } else {
            row_values[item] = *in_table;
        }
    }
    ok = ok && (scatters ? gw_upload(table, table_values) : gw_upload(rows, row_values));
    free(table_values);
    free(places);
    free(row_values);
    return ok;
}

bool gw_gather_integers(gw_tensor *rows, gw_tensor *table, gw_tensor *index, int dim, bool shared_index) {
    return move(table, rows, index, dim, shared_index, false);
}

bool gw_scatter_add_integers(gw_tensor *table, gw_tensor *rows, gw_tensor *index, int dim) {
    return move(table, rows, index, dim, false, true);
}

gw_tensor *gw_choose_integers(gw_tensor *mask, gw_tensor *a, gw_tensor *b) {
    gw_shape shape;
    if (!gw_shape_broadcast(&mask->layout.shape, &a->layout.shape, &shape) ||
        !gw_shape_broadcast(&shape, &b->layout.shape, &shape)) {
        return NULL;
    }
    gw_scope *scope = gw_scope_begin();
    int64_t *takes_a = host_copy(gw_expand(gw_ne(mask, gw_zeros(GW_SCALAR_SHAPE)), shape));
    int64_t *from_a = host_copy(gw_expand(a, shape)), *chosen = host_copy(gw_expand(b, shape));
    gw_tensor *y = NULL;
    if (takes_a && from_a && chosen) {
        for (int64_t i = gw_shape_count(&shape); i-- > 0;) {
            chosen[i] = takes_a[i] ? from_a[i] : chosen[i];
        }
        y = gw_from_int64s(chosen, shape);
    }
    free(takes_a);
    free(from_a);
    free(chosen);
    return gw_scope_end_keeping(scope, y);
}
