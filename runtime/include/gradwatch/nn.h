/* Modules and layers, as in torch.nn. Include <gradwatch.h>, not this file.
 *
 * A module keeps its children, parameters and buffers alive, and starts in train mode. Tensors get PyTorch's qualified
 * names, such as "layer1.0.bn2.running_var"; a DDP wrapper adds no "module." to them. */
#ifndef GRADWATCH_NN_H
#define GRADWATCH_NN_H

#include "functional.h"

GW_API gw_tensor *gw_forward(gw_module *module, gw_tensor *x);
/* For a module with several inputs: gw_forward_many(model, GW_TENSORS(a, b)). */
GW_API gw_tensor *gw_forward_many(gw_module *module, gw_tensor *const *inputs, size_t count);

/* These apply to the module and all below it. */
GW_API void gw_train(gw_module *module);
GW_API void gw_eval(gw_module *module);
GW_API void gw_module_set_requires_grad(gw_module *module, bool on);
GW_API void gw_module_zero_grad(gw_module *module); /* drops the gradients */
/* Makes every batch norm a SyncBatchNorm, in place, and returns `module`. */
GW_API gw_module *gw_convert_sync_batch_norm(gw_module *module);

/* Your own modules. `forward` may be NULL for a mere container. `type_name` is copied. */
typedef gw_tensor *gw_forward_fn(gw_module *self, gw_tensor *x, void *user);
typedef gw_tensor *gw_forward_many_fn(gw_module *self, gw_tensor *const *inputs, size_t count, void *user);
typedef void gw_destructor_fn(void *user);
GW_API gw_module *gw_module_new(const char *type_name, gw_forward_fn *forward, void *user);
GW_API gw_module *gw_module_new_many(const char *type_name, gw_forward_many_fn *forward, void *user);
/* `destructor` gets `user` when the module is freed. Returns `self`. */
GW_API gw_module *gw_module_set_destructor(gw_module *self, gw_destructor_fn *destructor);
GW_API void *gw_module_user(gw_module *self);

/* Each returns its last argument. A name has no dot; adding under a name of the same kind again replaces the holder.
 * A parameter is a float32 leaf, and is set to require grad unless a module already holds it as one. */
GW_API gw_module *gw_module_add_child(gw_module *self, const char *name, gw_module *child);
GW_API gw_tensor *gw_module_add_parameter(gw_module *self, const char *name, gw_tensor *parameter);
GW_API gw_tensor *gw_module_add_buffer(gw_module *self, const char *name, gw_tensor *buffer);

/* By plain or qualified name. The result belongs to the module. An unknown name is a failure. */
GW_API gw_module *gw_module_child(gw_module *self, const char *name);
GW_API gw_tensor *gw_module_parameter(gw_module *self, const char *name);
GW_API gw_tensor *gw_module_buffer(gw_module *self, const char *name);

/* The direct children, in the order in which they were added. */
GW_API size_t gw_module_child_count(gw_module *module);
GW_API gw_module *gw_module_child_at(gw_module *module, size_t index);
GW_API const char *gw_module_child_name(gw_module *module, size_t index);
/* named_parameters() and named_buffers(): of the module and all below it, a shared tensor once. A name is valid until
 * something is added to one of these modules. */
GW_API size_t gw_module_parameter_count(gw_module *module);
GW_API gw_tensor *gw_module_parameter_at(gw_module *module, size_t index);
GW_API const char *gw_module_parameter_name(gw_module *module, size_t index);
GW_API size_t gw_module_buffer_count(gw_module *module);
GW_API gw_tensor *gw_module_buffer_at(gw_module *module, size_t index);
GW_API const char *gw_module_buffer_name(gw_module *module, size_t index);

GW_API const char *gw_module_type_name(gw_module *module); /* "Linear", "Conv2d", "BatchNorm" */
GW_API bool gw_module_is_training(gw_module *module);
/* Returns `module`, which then outlives its scope until gw_module_release. Both accept NULL. */
GW_API gw_module *gw_module_retain(gw_module *module);
GW_API void gw_module_release(gw_module *module);

/* Children are named "0", "1" and so on. gw_module_add_child appends one under any name. */
GW_API gw_module *gw_nn_sequential(gw_module *const *layers, size_t count);
#define GW_SEQUENTIAL(...) gw_nn_sequential(GW_LIST(gw_module *, __VA_ARGS__))

/* Layers are initialised as PyTorch's are. */
typedef struct {
    size_t size;
    bool bias;
} gw_linear_options;

static inline gw_linear_options gw_linear_defaults(void) {
    gw_linear_options options = {sizeof options, true};
    return options;
}

GW_API gw_module *gw_nn_linear(int64_t in_features, int64_t out_features, const gw_linear_options *options);
GW_API gw_module *gw_nn_embedding(int64_t num_embeddings, int64_t embedding_dim, const gw_embedding_options *options);

GW_API gw_module *gw_nn_conv1d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
                               const gw_conv_options *options);
GW_API gw_module *gw_nn_conv2d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
                               const gw_conv_options *options);
GW_API gw_module *gw_nn_conv_transpose1d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
                                         const gw_conv_options *options);
GW_API gw_module *gw_nn_conv_transpose2d(int64_t in_channels, int64_t out_channels, int64_t kernel_size,
                                         const gw_conv_options *options);

typedef struct {
    size_t size;
    bool track_running_stats;
    double eps, momentum;
    bool affine;
} gw_batch_norm_options;

static inline gw_batch_norm_options gw_batch_norm_defaults(void) {
    gw_batch_norm_options options = {sizeof options, true, 1e-5, 0.1, true};
    return options;
}

/* Takes [N, C], [N, C, L], [N, C, H, W] and so on. */
GW_API gw_module *gw_nn_batch_norm(int64_t features, const gw_batch_norm_options *options);

typedef struct {
    size_t size;
    double eps;
    bool elementwise_affine;
} gw_layer_norm_options;

static inline gw_layer_norm_options gw_layer_norm_defaults(void) {
    gw_layer_norm_options options = {sizeof options, 1e-5, true};
    return options;
}

GW_API gw_module *gw_nn_layer_norm(gw_shape normalized_shape, const gw_layer_norm_options *options);

typedef struct {
    size_t size;
    double eps;
    bool affine;
} gw_group_norm_options;

static inline gw_group_norm_options gw_group_norm_defaults(void) {
    gw_group_norm_options options = {sizeof options, 1e-5, true};
    return options;
}

GW_API gw_module *gw_nn_group_norm(int64_t num_groups, int64_t num_channels, const gw_group_norm_options *options);

GW_API gw_module *gw_nn_max_pool1d(int64_t kernel_size, const gw_pool_options *options);
GW_API gw_module *gw_nn_max_pool2d(int64_t kernel_size, const gw_pool_options *options);
GW_API gw_module *gw_nn_avg_pool1d(int64_t kernel_size, const gw_pool_options *options);
GW_API gw_module *gw_nn_avg_pool2d(int64_t kernel_size, const gw_pool_options *options);
GW_API gw_module *gw_nn_adaptive_avg_pool1d(int64_t length);
GW_API gw_module *gw_nn_adaptive_avg_pool2d(int64_t height, int64_t width);

GW_API gw_module *gw_nn_identity(void);
GW_API gw_module *gw_nn_flatten(void); /* all dimensions but the first */
GW_API gw_module *gw_nn_unflatten(int dim, gw_shape sizes);
GW_API gw_module *gw_nn_dropout(double p);
GW_API gw_module *gw_nn_dropout2d(double p);

GW_API gw_module *gw_nn_relu(void);
GW_API gw_module *gw_nn_leaky_relu(double negative_slope);
GW_API gw_module *gw_nn_elu(double alpha);
GW_API gw_module *gw_nn_silu(void);
GW_API gw_module *gw_nn_gelu(void);
GW_API gw_module *gw_nn_gelu_tanh(void);
GW_API gw_module *gw_nn_sigmoid(void);
GW_API gw_module *gw_nn_tanh(void);
GW_API gw_module *gw_nn_softplus(void);
GW_API gw_module *gw_nn_softmax(int dim);
GW_API gw_module *gw_nn_log_softmax(int dim);

/* PyTorch's inplace=True: the forward overwrites its input and returns it. */
GW_API gw_module *gw_nn_relu_inplace(void);
GW_API gw_module *gw_nn_leaky_relu_inplace(double negative_slope);
GW_API gw_module *gw_nn_elu_inplace(double alpha);
GW_API gw_module *gw_nn_silu_inplace(void);
GW_API gw_module *gw_nn_dropout_inplace(double p);

#endif
