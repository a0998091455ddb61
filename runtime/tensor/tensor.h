/* Tensors and their storage. A function that returns a tensor puts it in the innermost scope, or fails with NULL. */
#ifndef GRADWATCH_RUNTIME_TENSOR_TENSOR_H
#define GRADWATCH_RUNTIME_TENSOR_TENSOR_H

#include <sys/queue.h>

#include "runtime/core/handle.h"
#include "runtime/core/process.h"
#include "runtime/tensor/layout.h"

typedef struct gw_node gw_node;

typedef enum {
    GW_ROLE_ACTIVATION,
    GW_ROLE_PARAMETER,
    GW_ROLE_BUFFER,
    GW_ROLE_BOOKKEEPING /* a gradient or optimizer state: its writes are recorded only if a graph saved it */
} gw_role;

/* Memory with one version counter and one identity in the trace, shared by a tensor, its views and its aliases. */
typedef struct {
    gw_object object;
    const gw_backend *device;
    void *data;
    size_t bytes;
    int64_t version;
    gw_shape shape; /* of the tensor that it was made for */
    gw_role role;
    char *model, *name;
    bool model_frozen;    /* DDP's note on a buffer, at each broadcast: no parameter of its model requires grad */
    int64_t trace_id;     /* 0 until the trace first hears of it */
    uint32_t trace_label; /* its names and shape, valid in the trace with this number */
    uint32_t label_trace;
    bool was_saved;
    int64_t replaced_elements;   /* that copies and fills gave new values; GW005 resets and reads it in a gradient */
    void *mapping;               /* the host copy between gw_tensor_map and gw_tensor_unmap */
    const gw_tensor *mapped;     /* the tensor that was mapped */
    LIST_HEAD(, gw_saved) saves; /* of pending backwards, newest first */
} gw_storage;

struct gw_tensor {
    gw_handle handle;
    gw_storage *storage;
    gw_layout layout;
    gw_dtype dtype;

    /* Ask gw_requires_grad and gw_tensor_node, which bring a view up to date with its base. */
    bool requires_grad;
    gw_node *node;    /* the op that made it, or a leaf's accumulator */
    uint64_t history; /* counts in-place changes of `node`; a view holds the count of its base that it last saw */
    gw_tensor *base;  /* what it is a view of; never a view itself */
    bool viewed_without_grad;              /* autograd cannot follow a write through this view */
    void (*leave_graphs)(gw_tensor *leaf); /* tells the graphs that outlive a leaf that it has died; may be NULL */

    bool is_parameter;     /* a module has taken this very tensor as one, and not just its storage */
    gw_tensor *grad;       /* of a leaf: dense and of its shape, or NULL */
    bool grad_unreduced;   /* the reducer's mark; cleared when the gradient is dropped */
    bool is_in_step;       /* scratch space of the check of that mark */
    bool grad_was_applied; /* by an optimizer step */
    bool grad_was_wasted;  /* the latest gradient was dropped before any step applied it */
};

gw_tensor *gw_tensor_new(const gw_shape *shape, gw_dtype dtype);                          /* dense and uninitialised */
gw_tensor *gw_tensor_alias(gw_storage *storage, const gw_layout *layout, gw_dtype dtype); /* has no graph */

/* Gives a new tensor that nobody else has seen another shape of as many elements. Accepts NULL. */
gw_tensor *gw_reshape_fresh(gw_tensor *fresh, const gw_shape *shape);

void gw_storage_end_mapping(gw_storage *storage);

/* Gives a parameter or buffer its names in messages and in the trace. Both are copied, and may change later. */
bool gw_tensor_set_name(gw_tensor *x, gw_role role, const char *model, const char *name);

/* Check an argument of a public function, and fail with its name. */
bool gw_tensor_args(gw_tensor *const *tensors, size_t count, const char *name);
bool gw_tensor_usable(const gw_tensor *x, const char *name);
bool gw_value_fits(const gw_tensor *x, double value); /* an int64 tensor takes only whole numbers */
bool gw_tensor_has_dtype(const gw_tensor *x, gw_dtype dtype, const char *name);

static inline bool gw_tensor_arg(const gw_tensor *x, const char *name) {
    return gw_given(x, name) && gw_tensor_usable(x, name);
}

static inline bool gw_float_arg(const gw_tensor *x, const char *name) {
    return gw_tensor_arg(x, name) && gw_tensor_has_dtype(x, GW_FLOAT32, name);
}

static inline bool gw_index_arg(const gw_tensor *x, const char *name) {
    return gw_tensor_arg(x, name) && gw_tensor_has_dtype(x, GW_INT64, name);
}

/* Whether nothing but the caller's one reference can reach this dense tensor's memory. */
bool gw_tensor_is_private(const gw_tensor *x);

const char *gw_torch_type_name(gw_dtype dtype); /* "torch.cuda.FloatTensor" */

static inline size_t gw_dtype_size(gw_dtype dtype) {
    return dtype == GW_INT64 ? sizeof(int64_t) : sizeof(float);
}

static inline size_t gw_tensor_bytes(const gw_tensor *x) {
    return (size_t)gw_shape_count(&x->layout.shape) * gw_dtype_size(x->dtype);
}

/* The device address of the first element, or NULL for no tensor. */
static inline void *gw_data(const gw_tensor *x) {
    return x ? (char *)x->storage->data + (size_t)x->layout.offset * gw_dtype_size(x->dtype) : NULL;
}

#endif
