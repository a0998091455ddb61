/* Differentiable operations on tensors. Include <gradwatch.h>, not this file.
 *
 * Operands broadcast, and a negative dimension counts from the end. A trailing underscore writes in place and returns
 * its first argument. Arithmetic takes float32; int64 tensors are for indices and counts, and support views, copies,
 * gw_cat, gw_stack, comparisons, gw_where, gw_masked_fill, indexing, gw_add_scalar and gw_to_dtype. */
#ifndef GRADWATCH_OPS_H
#define GRADWATCH_OPS_H

#include "tensor.h"

GW_API gw_tensor *gw_add(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_sub(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_mul(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_div(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_maximum(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_minimum(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_add_scalar(gw_tensor *x, double value);
GW_API gw_tensor *gw_mul_scalar(gw_tensor *x, double value);
GW_API gw_tensor *gw_pow_scalar(gw_tensor *x, double exponent);
GW_API gw_tensor *gw_neg(gw_tensor *x);
GW_API gw_tensor *gw_abs(gw_tensor *x);
GW_API gw_tensor *gw_sign(gw_tensor *x);
GW_API gw_tensor *gw_exp(gw_tensor *x);
GW_API gw_tensor *gw_log(gw_tensor *x);
GW_API gw_tensor *gw_sqrt(gw_tensor *x);
GW_API gw_tensor *gw_rsqrt(gw_tensor *x);
GW_API gw_tensor *gw_sin(gw_tensor *x);
GW_API gw_tensor *gw_cos(gw_tensor *x);
GW_API gw_tensor *gw_clamp(gw_tensor *x, double min, double max); /* an infinite bound is no bound */

GW_API gw_tensor *gw_add_(gw_tensor *x, gw_tensor *other);
GW_API gw_tensor *gw_sub_(gw_tensor *x, gw_tensor *other);
GW_API gw_tensor *gw_mul_(gw_tensor *x, gw_tensor *other);
GW_API gw_tensor *gw_div_(gw_tensor *x, gw_tensor *other);
GW_API gw_tensor *gw_add_scalar_(gw_tensor *x, double value);
GW_API gw_tensor *gw_mul_scalar_(gw_tensor *x, double value);
GW_API gw_tensor *gw_clamp_(gw_tensor *x, double min, double max);
GW_API gw_tensor *gw_copy_(gw_tensor *x, gw_tensor *source);
GW_API gw_tensor *gw_fill_(gw_tensor *x, double value);
GW_API gw_tensor *gw_zero_(gw_tensor *x);
GW_API gw_tensor *gw_uniform_(gw_tensor *x, double low, double high);
GW_API gw_tensor *gw_normal_(gw_tensor *x, double mean, double std);

/* Activations. */
GW_API gw_tensor *gw_relu(gw_tensor *x);
GW_API gw_tensor *gw_leaky_relu(gw_tensor *x, double negative_slope);
GW_API gw_tensor *gw_elu(gw_tensor *x, double alpha);
GW_API gw_tensor *gw_sigmoid(gw_tensor *x);
GW_API gw_tensor *gw_tanh(gw_tensor *x);
GW_API gw_tensor *gw_silu(gw_tensor *x);
GW_API gw_tensor *gw_gelu(gw_tensor *x);
GW_API gw_tensor *gw_gelu_tanh(gw_tensor *x); /* approximate="tanh", as in GPT-2 */
GW_API gw_tensor *gw_softplus(gw_tensor *x);
GW_API gw_tensor *gw_relu_(gw_tensor *x);
GW_API gw_tensor *gw_leaky_relu_(gw_tensor *x, double negative_slope);
GW_API gw_tensor *gw_elu_(gw_tensor *x, double alpha);
GW_API gw_tensor *gw_sigmoid_(gw_tensor *x);
GW_API gw_tensor *gw_tanh_(gw_tensor *x);
GW_API gw_tensor *gw_silu_(gw_tensor *x);
GW_API gw_tensor *gw_softmax(gw_tensor *x, int dim);
GW_API gw_tensor *gw_log_softmax(gw_tensor *x, int dim);

/* Comparisons give float32 masks of 0 and 1, with no gradient. Any nonzero element of a mask is true. */
GW_API gw_tensor *gw_eq(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_ne(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_lt(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_le(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_gt(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_ge(gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_where(gw_tensor *mask, gw_tensor *a, gw_tensor *b);
GW_API gw_tensor *gw_masked_fill(gw_tensor *x, gw_tensor *mask, double value);

/* Reductions: of all elements, or along GW_DIMS(...), or along one dimension. */
GW_API gw_tensor *gw_sum(gw_tensor *x);
GW_API gw_tensor *gw_mean(gw_tensor *x);
GW_API gw_tensor *gw_sum_dims(gw_tensor *x, gw_shape dims, bool keepdim);
GW_API gw_tensor *gw_mean_dims(gw_tensor *x, gw_shape dims, bool keepdim);
GW_API gw_tensor *gw_var_dims(gw_tensor *x, gw_shape dims, bool unbiased, bool keepdim);
GW_API gw_tensor *gw_norm_dims(gw_tensor *x, gw_shape dims, bool keepdim); /* Euclidean */
GW_API gw_tensor *gw_logsumexp(gw_tensor *x, int dim, bool keepdim);
GW_API gw_tensor *gw_max_dim(gw_tensor *x, int dim, bool keepdim); /* torch.max(x, dim).values */
GW_API gw_tensor *gw_min_dim(gw_tensor *x, int dim, bool keepdim);
GW_API gw_tensor *gw_argmax(gw_tensor *x, int dim, bool keepdim);
GW_API gw_tensor *gw_argmin(gw_tensor *x, int dim, bool keepdim);

/* torch.matmul: vectors, matrices, and batches of matrices that broadcast. */
GW_API gw_tensor *gw_matmul(gw_tensor *a, gw_tensor *b);

/* Views share their base's memory and version. gw_reshape and gw_flatten copy where no view is possible. */
GW_API gw_tensor *gw_reshape(gw_tensor *x, gw_shape shape); /* one size may be -1 */
GW_API gw_tensor *gw_flatten(gw_tensor *x, int start_dim, int end_dim);
GW_API gw_tensor *gw_squeeze(gw_tensor *x, int dim);
GW_API gw_tensor *gw_unsqueeze(gw_tensor *x, int dim);
GW_API gw_tensor *gw_permute(gw_tensor *x, gw_shape dims);
GW_API gw_tensor *gw_transpose(gw_tensor *x, int dim0, int dim1);
GW_API gw_tensor *gw_expand(gw_tensor *x, gw_shape shape); /* -1 keeps a size */
/* Python's x[start:end:step] along `dim`: negative bounds count from the end, and bounds past the end are cut. */
GW_API gw_tensor *gw_slice(gw_tensor *x, int dim, int64_t start, int64_t end, int64_t step);
GW_API gw_tensor *gw_select(gw_tensor *x, int dim, int64_t index);

/* Copies. gw_contiguous and gw_to_dtype return `x` itself if it is already as asked. */
GW_API gw_tensor *gw_clone(gw_tensor *x);
GW_API gw_tensor *gw_contiguous(gw_tensor *x);
GW_API gw_tensor *gw_to_dtype(gw_tensor *x, gw_dtype dtype);
GW_API gw_tensor *gw_flip(gw_tensor *x, int dim);
GW_API gw_tensor *gw_cat(gw_tensor *const *tensors, size_t count, int dim); /* gw_cat(GW_TENSORS(a, b), 0) */
GW_API gw_tensor *gw_stack(gw_tensor *const *tensors, size_t count, int dim);

/* Indexing by int64 tensors. */
GW_API gw_tensor *gw_gather(gw_tensor *x, int dim, gw_tensor *index);
GW_API gw_tensor *gw_index_select(gw_tensor *x, int dim, gw_tensor *index);
GW_API gw_tensor *gw_scatter_add(gw_tensor *x, int dim, gw_tensor *index, gw_tensor *source);

#endif
