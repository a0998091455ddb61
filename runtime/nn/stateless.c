/* Modules that hold no tensors and only call an op: activations and changes of shape. */
#include "runtime/nn/layer.h"
#include "runtime/nn/tree.h"

/* Exactly one of the functions is set. */
typedef struct {
    gw_tensor *(*plain)(gw_tensor *x);
    gw_tensor *(*with_factor)(gw_tensor *x, double factor);
    gw_tensor *(*along_dim)(gw_tensor *x, int dim);
    double factor;
    int dim;
} op_layer;

static gw_tensor *op_forward(gw_module *self, gw_tensor *x, void *state) {
    (void)self;
    const op_layer *layer = state;
    if (layer->plain) {
        return layer->plain(x);
    }
    return layer->with_factor ? layer->with_factor(x, layer->factor) : layer->along_dim(x, layer->dim);
}

static gw_module *new_op_layer(const char *type_name, op_layer state) {
    static const gw_module_class kind = GW_LAYER_CLASS(NULL, op_forward);
    gw_module *layer = gw_module_create_named(&kind, type_name, sizeof state);
    if (layer) {
        *(op_layer *)gw_module_state(layer, &kind) = state;
    }
    return layer;
}

gw_module *gw_nn_relu(void) {
    return new_op_layer("ReLU", (op_layer){.plain = gw_relu});
}

gw_module *gw_nn_relu_inplace(void) {
    return new_op_layer("ReLU", (op_layer){.plain = gw_relu_});
}

gw_module *gw_nn_leaky_relu(double negative_slope) {
    return new_op_layer("LeakyReLU", (op_layer){.with_factor = gw_leaky_relu, .factor = negative_slope});
}

gw_module *gw_nn_leaky_relu_inplace(double negative_slope) {
    return new_op_layer("LeakyReLU", (op_layer){.with_factor = gw_leaky_relu_, .factor = negative_slope});
}

gw_module *gw_nn_elu(double alpha) {
    return new_op_layer("ELU", (op_layer){.with_factor = gw_elu, .factor = alpha});
}

gw_module *gw_nn_elu_inplace(double alpha) {
    return new_op_layer("ELU", (op_layer){.with_factor = gw_elu_, .factor = alpha});
}

gw_module *gw_nn_silu(void) {
    return new_op_layer("SiLU", (op_layer){.plain = gw_silu});
}

gw_module *gw_nn_silu_inplace(void) {
    return new_op_layer("SiLU", (op_layer){.plain = gw_silu_});
}

gw_module *gw_nn_gelu(void) {
    return new_op_layer("GELU", (op_layer){.plain = gw_gelu});
}

gw_module *gw_nn_gelu_tanh(void) {
    return new_op_layer("GELU", (op_layer){.plain = gw_gelu_tanh});
}

gw_module *gw_nn_sigmoid(void) {
    return new_op_layer("Sigmoid", (op_layer){.plain = gw_sigmoid});
}

gw_module *gw_nn_tanh(void) {
    return new_op_layer("Tanh", (op_layer){.plain = gw_tanh});
}

gw_module *gw_nn_softplus(void) {
    return new_op_layer("Softplus", (op_layer){.plain = gw_softplus});
}

gw_module *gw_nn_softmax(int dim) {
    return new_op_layer("Softmax", (op_layer){.along_dim = gw_softmax, .dim = dim});
}

gw_module *gw_nn_log_softmax(int dim) {
    return new_op_layer("LogSoftmax", (op_layer){.along_dim = gw_log_softmax, .dim = dim});
}

static gw_tensor *identity(gw_tensor *x) {
    return x;
}

gw_module *gw_nn_identity(void) {
    return new_op_layer("Identity", (op_layer){.plain = identity});
}

static gw_tensor *flatten_samples(gw_tensor *x) {
    return gw_flatten(x, 1, -1);
}

gw_module *gw_nn_flatten(void) {
    return new_op_layer("Flatten", (op_layer){.plain = flatten_samples});
}

typedef struct {
    int dim;
    gw_shape sizes;
} unflatten_layer;

static gw_tensor *unflatten_forward(gw_module *self, gw_tensor *x, void *state) {
    (void)self;
    const unflatten_layer *layer = state;
    const gw_shape *from = &x->layout.shape;
    int split = layer->dim;
    if (!gw_shape_wrap_dim(from, &split)) {
        return NULL;
    }
    gw_shape to = {.ndim = from->ndim - 1 + layer->sizes.ndim};
    if (from->ndim == 0 || to.ndim > GW_MAX_DIMS) {
        gw_fail(GW_ERR_SHAPE, "cannot unflatten a dimension of %s into %s", gw_shape_text(from).text,
                gw_shape_text(&layer->sizes).text);
        return NULL;
    }
    for (int dim = 0; dim < from->ndim; dim++) {
        to.dims[dim < split ? dim : dim - 1 + layer->sizes.ndim] = from->dims[dim];
    }
    for (int dim = 0; dim < layer->sizes.ndim; dim++) {
        to.dims[split + dim] = layer->sizes.dims[dim];
    }
    return gw_reshape(x, to);
}

gw_module *gw_nn_unflatten(int dim, gw_shape sizes) {
    static const gw_module_class kind = GW_LAYER_CLASS("Unflatten", unflatten_forward);
    if (!gw_within(sizes.ndim, 1, GW_MAX_DIMS, "the number of sizes")) {
        return NULL;
    }
    unflatten_layer state = {.dim = dim, .sizes = sizes};
    return gw_layer_new(&kind, &state, sizeof state);
}
