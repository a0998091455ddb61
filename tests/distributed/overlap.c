/* Ends only if a bucket's all-reduce completes while rank 0 is in the middle of its backward, and in the program's own
 * code. Rank 1 makes that visible by giving the two parameters their gradients in two backwards. */
#include <gradwatch.h>
#include <stdio.h>

#include "tests/distributed/signals.h"

static gw_tensor *pause_forward(gw_function_ctx *ctx, gw_tensor *const *inputs, void *user) {
    (void)ctx, (void)user;
    return gw_clone(inputs[0]);
}

static gw_status pause_backward(gw_function_ctx *ctx, gw_tensor *grad, gw_tensor **grad_inputs, void *user) {
    (void)ctx, (void)user;
    signal_by_file("paused");
    wait_for_file("reduced");
    grad_inputs[0] = grad;
    return GW_OK;
}

static gw_tensor *forward(gw_module *self, gw_tensor *x, void *user) {
    (void)user;
    gw_tensor *early = gw_module_parameter(self, "early");
    if (gw_rank() == 0) {
        x = gw_function_apply("pause", pause_forward, pause_backward, GW_TENSORS(early), NULL);
    }
    return gw_add(x, gw_mul_scalar(gw_sum(gw_module_parameter(self, "late")), 1 + gw_rank()));
}

int main(void) {
    gw_status status = gw_init();
    gw_module *net = gw_module_new("Net", forward, NULL);
    gw_tensor *early = gw_module_add_parameter(net, "early", gw_zeros(GW_SHAPE(1)));
    gw_tensor *late = gw_module_add_parameter(net, "late", gw_zeros(GW_SHAPE(3 << 20)));
    gw_tensor *loss = gw_forward(gw_ddp(net, NULL), gw_zeros(GW_SHAPE(1)));
    if (gw_rank() == 1) {
        wait_for_file("paused");
    }
    status = status ? status : gw_backward(loss, 0);
    if (gw_rank() == 1) {
        signal_by_file("reduced");
        status = status ? status : gw_backward(gw_sum(early), 0);
    }
    printf("%g %g%s\n", gw_item(gw_tensor_grad(early)), gw_item(gw_select(gw_tensor_grad(late), 0, -1)),
           gw_last_error());
    gw_shutdown();
    return status != GW_OK;
}
