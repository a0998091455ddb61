/* A hand-written sign-SGD (as one must for RMSprop, LARS, Lion) with gradient sync left off. */
#include <gradwatch.h>
#include <stdio.h>
int main(void) {
    gw_init();
    gw_module *m = gw_ddp(gw_nn_linear(4, 1, NULL), NULL);
    gw_seed(1 + gw_rank());
    gw_ddp_set_grad_sync(m, false);
    for (int step = 0; step < 5; step++) {
        gw_module_zero_grad(m);
        if (gw_backward(gw_mean(gw_forward(m, gw_randn(GW_SHAPE(8, 4)))), 0)) {
            return 1;
        }
        for (size_t i = 0; i < gw_module_parameter_count(m); i++) {
            gw_tensor *p = gw_module_parameter_at(m, i);
            gw_sub_(gw_detach(p), gw_mul_scalar(gw_sign(gw_tensor_grad(p)), 0.1));
        }
    }
    printf("rank %d weight sum %f\n", gw_rank(), gw_item(gw_sum(gw_module_parameter(m, "weight"))));
    gw_shutdown();
}
