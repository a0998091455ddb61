/* Leaves: where gradients accumulate, and the hooks through which the reducer follows a backward. */
#ifndef GRADWATCH_RUNTIME_AUTOGRAD_LEAF_H
#define GRADWATCH_RUNTIME_AUTOGRAD_LEAF_H

#include "runtime/autograd/node.h"

/* `ready` runs once in each gw_backward that reaches the leaf, just after its gradient was accumulated; gw_grad runs
 * none. The caller owns the struct, holds a reference to the leaf, and removes the hook before dropping either. */
typedef struct gw_grad_hook gw_grad_hook;
struct gw_grad_hook {
    void (*ready)(gw_grad_hook *hook, gw_tensor *leaf);
    gw_node *accumulator; /* heads the list, and is held because an in-place op can take it from a frozen leaf */
    LIST_ENTRY(gw_grad_hook) link;
};
bool gw_grad_hook_add(gw_tensor *leaf, gw_grad_hook *hook);
void gw_grad_hook_remove(gw_grad_hook *hook);

/* Replaces the gradient by a dense tensor of the leaf's shape, or by NULL. Takes its own reference. */
void gw_leaf_set_grad(gw_tensor *leaf, gw_tensor *grad);

bool gw_tensor_is_leaf(gw_tensor *x);

/* For the engine. */
bool gw_node_is_leaf(const gw_node *node);
void gw_leaf_accumulate(gw_node *accumulator, gw_tensor *grad); /* may keep a private `grad` as it is */

#endif
