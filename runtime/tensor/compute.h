/* Kernels applied to tensors, below autograd: they build no graph, bump no version and record nothing.
 * Inputs broadcast. An input that is NULL because of an earlier failure gives NULL or false. */
#ifndef GRADWATCH_RUNTIME_TENSOR_COMPUTE_H
#define GRADWATCH_RUNTIME_TENSOR_COMPUTE_H

#include "runtime/tensor/tensor.h"

/* The arguments of a map kernel: gw_map(GW_MAP_ADD, (gw_map_args){.a = x, .b = y, .alpha = 1}). */
typedef struct {
    const gw_tensor *a, *b, *c;
    double alpha, beta;
} gw_map_args;

gw_tensor *gw_map(gw_map_op op, gw_map_args args);
gw_tensor *gw_dense(gw_tensor *x); /* x itself, or a dense copy */
gw_tensor *gw_dense_copy(const gw_tensor *x);

/* `out` is new, or was announced with gw_write. Inputs may overlap it. */
bool gw_map_into(gw_tensor *out, gw_map_op op, gw_map_args args);
bool gw_map_int_into(gw_tensor *out, gw_int_op op, const gw_tensor *a, const gw_tensor *b, int64_t value);
bool gw_copy_into(gw_tensor *out, const gw_tensor *in);
bool gw_fill_into(gw_tensor *out, double value);

gw_tensor *gw_reversed(const gw_tensor *x, int dim);

/* All elements, in row-major order. A download converts them to `dtype`, and waits for the device. */
bool gw_download(gw_tensor *x, gw_dtype dtype, void *host);
bool gw_upload(gw_tensor *x, const void *host);

/* For tensors of one shape and type. Waits for the device. */
bool gw_same_bytes(gw_tensor *a, gw_tensor *b, bool *same);

/* Fails unless every index is in [0, size). Waits for the device. */
bool gw_indices_in_range(gw_tensor *dense_index, int64_t size);

#endif
