/* Reverse-mode differentiation. Include <gradwatch.h>, not this file. */
#ifndef GRADWATCH_AUTOGRAD_H
#define GRADWATCH_AUTOGRAD_H

#include "tensor.h"

/* `flags` is 0 or a union of these. GW_CREATE_GRAPH implies GW_RETAIN_GRAPH. */
enum { GW_RETAIN_GRAPH = 1, GW_CREATE_GRAPH = 2 };

GW_API gw_tensor *gw_set_requires_grad(gw_tensor *x, bool on); /* returns x */
GW_API bool gw_requires_grad(gw_tensor *x);
GW_API gw_tensor *gw_detach(gw_tensor *x); /* shares the memory and version of x, and has no graph */
GW_API bool gw_set_grad_enabled(bool on);  /* for this thread; returns the previous setting */
GW_API bool gw_is_grad_enabled(void);

/* Adds the gradient of `loss`, which has one element, to each leaf that requires it. A conflict or a freed graph is
 * found before any gradient changes. */
GW_API gw_status gw_backward(gw_tensor *loss, unsigned flags);
/* torch.autograd.grad for one input: returns its gradient and changes no leaf's. */
GW_API gw_tensor *gw_grad(gw_tensor *loss, gw_tensor *input, unsigned flags);
/* PyTorch's .grad, held by the innermost scope. NULL, and no failure, if there is none. */
GW_API gw_tensor *gw_tensor_grad(gw_tensor *leaf);
/* leaf.grad = grad.detach(). The two share their memory, unless `grad` is not contiguous. */
GW_API void gw_tensor_set_grad(gw_tensor *leaf, gw_tensor *grad);
GW_API void gw_tensor_zero_grad(gw_tensor *leaf); /* drops the gradient */

/* User-defined functions, as torch.autograd.Function. Forward runs without grad and returns one tensor. Backward sets
 * grad_inputs[i] for each input that needs a gradient; NULL counts as zero. If backward is written with these ops, it
 * has second derivatives too. `user` must stay valid for as long as the graph may run. */
typedef struct gw_function_ctx gw_function_ctx;
typedef gw_tensor *gw_function_forward_fn(gw_function_ctx *ctx, gw_tensor *const *inputs, void *user);
typedef gw_status gw_function_backward_fn(gw_function_ctx *ctx, gw_tensor *grad_output, gw_tensor **grad_inputs,
                                          void *user);
GW_API gw_tensor *gw_function_apply(const char *name, gw_function_forward_fn *forward,
                                    gw_function_backward_fn *backward, gw_tensor *const *inputs, size_t count,
                                    void *user);
GW_API void gw_save_for_backward(gw_function_ctx *ctx, gw_tensor *x);  /* in forward */
GW_API gw_tensor *gw_saved_tensor(gw_function_ctx *ctx, size_t index); /* in backward; in the order of saving */
GW_API bool gw_needs_input_grad(gw_function_ctx *ctx, size_t index);

/* How many saved tensors this process has copied because something was about to overwrite them. */
GW_API int64_t gw_saved_tensor_copies(void);

#endif
