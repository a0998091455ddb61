/* The table of kernels that a device provides. Kernels see pointers and shapes only: no tensors, autograd or trace.
 *
 *   - Data pointers are device memory from `allocate`, at any element offset, unless they are called `host`.
 *   - Arrays are float32, dense and row-major, unless they come with strides or another type.
 *   - Outputs are overwritten and overlap no input, unless an entry says otherwise.
 *   - Callers check shapes and indices. Any size may be 0.
 *   - An entry returns NULL, or a message that stays valid until this thread's next call.
 *   - Work runs in the order of the calls. Only entries marked "waits" may block on the device.
 *   - Any thread may call any entry. */
#ifndef GRADWATCH_KERNELS_BACKEND_H
#define GRADWATCH_KERNELS_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GW_KERNEL_MAX_DIMS = 8 };

typedef const char *gw_kernel_error;
typedef enum { GW_ELEMENT_F32, GW_ELEMENT_I64 } gw_element;

/* The index space of an elementwise kernel, with at least one dimension. Callers merge dimensions where all operands
 * allow it, so dense operands arrive with ndim 1 and stride 1. */
typedef struct {
    int ndim;
    int64_t dims[GW_KERNEL_MAX_DIMS];
} gw_extent;

/* Strides count elements. An input's may be 0, which broadcasts, or negative. */
typedef struct {
    void *data;
    int64_t strides[GW_KERNEL_MAX_DIMS];
} gw_strided;

/* out = f(a, b, c, alpha, beta), with PyTorch's treatment of NaN. Inputs that f does not name are NULL. */
typedef enum {
    GW_MAP_AFFINE, /* alpha * a + beta */
    GW_MAP_POW,    /* a ^ alpha */
    GW_MAP_ABS,    /* this one and the following: f(a) */
    GW_MAP_SIGN,   /* 0 for NaN */
    GW_MAP_EXP,
    GW_MAP_LOG,
    GW_MAP_SQRT,
    GW_MAP_RSQRT,
    GW_MAP_SIN,
    GW_MAP_COS,
    GW_MAP_ERF,
    GW_MAP_RELU,
    GW_MAP_SIGMOID,
    GW_MAP_TANH,
    GW_MAP_SILU,
    GW_MAP_GELU,       /* the exact form, with erf */
    GW_MAP_GELU_TANH,  /* the approximation with tanh */
    GW_MAP_SOFTPLUS,   /* a > 20 ? a : log1p(exp(a)) */
    GW_MAP_LEAKY_RELU, /* a > 0 ? a : alpha * a */
    GW_MAP_ELU,        /* a > 0 ? a : alpha * expm1(a) */
    GW_MAP_CLAMP,      /* min(max(a, alpha), beta) */
    GW_MAP_BETWEEN,    /* alpha <= a && a <= beta ? 1 : 0 */
    GW_MAP_ADD,        /* a + alpha * b */
    GW_MAP_MUL,        /* this one and the following: f(a, b) */
    GW_MAP_DIV,
    GW_MAP_MAXIMUM,
    GW_MAP_MINIMUM,
    GW_MAP_EQ, /* comparisons give 0 or 1 */
    GW_MAP_LT,
    GW_MAP_LE,
    GW_MAP_RELU_GRAD,    /* alpha == 0 ? (b <= 0 ? 0 : a) : (b > 0 ? a : alpha * a) */
    GW_MAP_SIGMOID_GRAD, /* a * b * (1 - b) */
    GW_MAP_TANH_GRAD,    /* a * (1 - b * b) */
    GW_MAP_WHERE,        /* a != 0 ? b : c */
    GW_MAP_OP_COUNT
} gw_map_op;

/* On int64 inputs. */
typedef enum {
    GW_INT_ADD, /* int64 out = a + value */
    GW_INT_EQ,  /* float32 out = a == b ? 1 : 0 */
    GW_INT_LT,
    GW_INT_LE
} gw_int_op;

/* An array seen as [outer, size, inner], for work along its middle dimension. */
typedef struct {
    int64_t outer, size, inner;
} gw_axis;

/* For each of `batch` items, c[m, n] = op(a)[m, k] * op(b)[k, n] + beta * c. With beta 0, c is not read. */
typedef struct {
    int64_t batch, m, n, k;
    bool transpose_a, transpose_b;
    int64_t lda, ldb;           /* elements between the stored rows; c is dense */
    int64_t stride_a, stride_b; /* elements between items; may be 0 */
    float beta;
} gw_gemm;

/* A window that slides over [batch, channels, height, width]. Index 0 is the height; a 1-D window has height 1. */
typedef struct {
    int64_t batch, channels;
    int64_t in[2], out[2], kernel[2], stride[2], padding[2], dilation[2];
} gw_window;

/* Weights are [out_channels, channels / groups, kernel[0], kernel[1]]. */
typedef struct {
    gw_window window;
    int64_t out_channels, groups;
} gw_conv;

/* Batch norm over [axis.outer, axis.size channels, axis.inner]. The pointers hold one value for each channel. */
typedef struct {
    gw_axis axis;
    bool training;
    double momentum, eps;
    const float *weight, *bias;        /* each may be NULL */
    float *running_mean, *running_var; /* training: updated by forward unless NULL. Eval: read, by backward too */
    float *mean, *invstd;              /* training only: the batch's, written by forward and read by backward */
} gw_batch_norm_args;

/* One parameter of an optimizer step. */
typedef struct {
    int64_t count;
    float *parameter;
    const float *grad;
    float *first_moment;  /* SGD's momentum buffer, NULL without momentum; Adam's exp_avg */
    float *second_moment; /* Adam's exp_avg_sq */
    int64_t step;         /* of this parameter, from 1. At step 1 the moments are not read */
} gw_update;

typedef struct {
    double lr, momentum, dampening, weight_decay;
    bool nesterov;
} gw_sgd_args;

typedef struct {
    double lr, beta1, beta2, eps, weight_decay;
    bool decoupled_decay; /* AdamW */
} gw_adam_args;

/* Collectives on device memory, for a back end that has its own. They are queued like any kernel. */
enum { GW_COMM_ID_BYTES = 128, GW_DEVICE_ID_BYTES = 32 };
typedef struct {
    gw_kernel_error (*device_id)(char host_id[GW_DEVICE_ID_BYTES]); /* equal for ranks that share a device */
    gw_kernel_error (*new_id)(char host_id[GW_COMM_ID_BYTES]);      /* on rank 0, which sends it to the others */
    gw_kernel_error (*join)(const char host_id[GW_COMM_ID_BYTES], int rank, int world_size, double timeout_seconds);
    gw_kernel_error (*broadcast)(void *data, size_t bytes, int root);
    gw_kernel_error (*all_reduce_sum)(float *data, int64_t count);
    /* Later kernels run beside a started all-reduce, so leave `data` alone until `finish_all_reduces`, which makes
     * them wait for every started one. */
    gw_kernel_error (*start_all_reduce_sum)(float *data, int64_t count);
    gw_kernel_error (*finish_all_reduces)(void);
    gw_kernel_error (*all_gather)(float *all, const float *mine, int64_t count_per_rank);
    gw_kernel_error (*poll)(bool *done); /* whether every queued collective has finished; never blocks */
    void (*leave)(bool abort);
} gw_device_collectives;

typedef struct {
    const char *name;
    bool host_memory;                         /* the host may read and write device pointers */
    const gw_device_collectives *collectives; /* NULL: stage through the host */
    void (*close)(void);

    /* Memory is aligned to 64 bytes. `release` gets the size that was asked for, and must also work after `close`. */
    gw_kernel_error (*allocate)(size_t bytes, void **data);
    void (*release)(void *data, size_t bytes);
    gw_kernel_error (*upload)(void *data, const void *host, size_t bytes);   /* `host` may be reused on return */
    gw_kernel_error (*download)(void *host, const void *data, size_t bytes); /* waits */
    gw_kernel_error (*synchronize)(void);                                    /* waits */
    gw_kernel_error (*same_bytes)(const void *a, const void *b, size_t bytes, bool *same); /* waits */

    /* Elementwise. `out` may be exactly one of the inputs. */
    gw_kernel_error (*fill)(const gw_extent *extent, const gw_strided *out, gw_element type, double value);
    gw_kernel_error (*copy)(const gw_extent *extent, const gw_strided *out, gw_element out_type, const gw_strided *in,
                            gw_element in_type);
    gw_kernel_error (*map)(gw_map_op op, const gw_extent *extent, const gw_strided *out, const gw_strided *a,
                           const gw_strided *b, const gw_strided *c, float alpha, float beta);
    gw_kernel_error (*map_int)(gw_int_op op, const gw_extent *extent, const gw_strided *out, const gw_strided *a,
                               const gw_strided *b, int64_t value);

    /* Element i depends only on `seed` and `offset + i`, in the same way on every back end. */
    gw_kernel_error (*random_uniform)(float *out, int64_t count, uint64_t seed, uint64_t offset); /* in [0, 1) */
    gw_kernel_error (*random_normal)(float *out, int64_t count, uint64_t seed, uint64_t offset);

    /* Reductions to [outer, inner]. The extreme is the first one, or the first NaN. */
    gw_kernel_error (*sum)(gw_axis axis, float *out, const float *in);
    gw_kernel_error (*extreme)(gw_axis axis, bool largest, float *values, int64_t *indices, const float *in);
    gw_kernel_error (*softmax)(gw_axis axis, bool logarithm, float *out, const float *in); /* keeps the shape */
    gw_kernel_error (*index_range)(const int64_t *indices, int64_t count, int64_t *lowest,
                                   int64_t *highest); /* waits */

    /* `table` is [outer, size, inner] and `rows` is [outer, count, inner]. `index` is shaped like `rows`, or is [count]
     * if `shared_index`. gather: rows[o, j, i] = table[o, index, i]. scatter_add: table[o, index, i] += rows[o, j, i].
     */
    gw_kernel_error (*gather)(gw_axis axis, int64_t count, float *rows, const float *table, const int64_t *index,
                              bool shared_index);
    gw_kernel_error (*scatter_add)(gw_axis axis, int64_t count, float *table, const float *rows, const int64_t *index,
                                   bool shared_index);

    gw_kernel_error (*gemm)(const gw_gemm *gemm, float *c, const float *a, const float *b);

    /* `bias` may be NULL. A transposed convolution is conv_backward_input. */
    gw_kernel_error (*conv_forward)(const gw_conv *conv, float *y, const float *x, const float *weight,
                                    const float *bias);
    gw_kernel_error (*conv_backward_input)(const gw_conv *conv, float *dx, const float *dy, const float *weight);
    gw_kernel_error (*conv_backward_weight)(const gw_conv *conv, float *dweight, const float *dy, const float *x);

    /* `indices` gives each maximum's place in its input plane, so max pooling's backward is scatter_add. */
    gw_kernel_error (*max_pool)(const gw_window *window, float *y, int64_t *indices, const float *x);
    /* Padding counts towards the divisor. If `adaptive`, only batch, channels, in and out of the window are read. */
    gw_kernel_error (*avg_pool)(const gw_window *window, bool adaptive, float *y, const float *x);
    gw_kernel_error (*avg_pool_backward)(const gw_window *window, bool adaptive, float *dx, const float *dy);

    /* Each of dx, dweight and dbias may be NULL. */
    gw_kernel_error (*batch_norm_forward)(const gw_batch_norm_args *norm, float *y, const float *x);
    gw_kernel_error (*batch_norm_backward)(const gw_batch_norm_args *norm, float *dx, float *dweight, float *dbias,
                                           const float *dy, const float *x);

    /* The steps of SyncBatchNorm between its collectives. It normalises with an eval-mode batch_norm_forward. */
    gw_kernel_error (*channel_moments)(gw_axis axis, float *mean, float *biased_var, const float *x); /* 0 if empty */
    gw_kernel_error (*channel_grad_sums)(gw_axis axis, float *sum_dy, float *sum_dy_centered, const float *dy,
                                         const float *x, const float *mean); /* sum(dy), sum(dy * (x - mean)) */
    /* dx = (dy - mean_dy - (x - mean) * invstd^2 * mean_dy_centered) * invstd * weight */
    gw_kernel_error (*channel_grad_input)(const gw_batch_norm_args *norm, float *dx, const float *dy, const float *x,
                                          const float *mean_dy, const float *mean_dy_centered);

    /* One fused step over all parameters. `updates` is host memory. */
    gw_kernel_error (*sgd_step)(const gw_sgd_args *args, const gw_update *updates, size_t count);
    gw_kernel_error (*adam_step)(const gw_adam_args *args, const gw_update *updates, size_t count);
} gw_backend;

/* Opens "cpu" or "cuda" for the process that is number `local_rank` of the `local_size` ranks on this host. */
gw_kernel_error gw_backend_open(const char *device, int local_rank, int local_size, const gw_backend **backend);

/* The one symbol that a back-end module exports. */
typedef gw_kernel_error gw_backend_module_fn(int local_rank, int local_size, const gw_backend **backend);
#define GW_BACKEND_MODULE_ENTRY "gw_backend_module_open"

#endif
