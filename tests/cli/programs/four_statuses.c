/* One conflict or finding for each status of the join, when it is run without arguments. */
#include <gradwatch.h>

static gw_module *new_model(void) {
    return gw_ddp(GW_SEQUENTIAL(gw_nn_linear(4, 4, NULL), gw_nn_batch_norm(4, NULL)), NULL);
}

int main(int argc, char **argv) {
    (void)argv;
    gw_init();
    gw_tensor *x = gw_randn(GW_SHAPE(8, 4));

    gw_module *model = new_model();
    gw_tensor *first = gw_forward(model, x);
    gw_tensor *second = gw_forward(model, x); /* @confirmed */
    gw_backward(gw_sum(gw_mul(first, second)), 0);

    gw_tensor *y = gw_sigmoid(gw_set_requires_grad(gw_randn(GW_SHAPE(3)), true));
#ifdef ONLY_IN_THE_BUILD
    gw_add_scalar_(y, 1); /* @runtime_only */
#endif
    gw_backward(gw_sum(y), 0);

    gw_module *other = new_model();
    if (argc == 1) {
        gw_ddp_set_grad_sync(other, false);
    }
    first = gw_forward(other, x);
    gw_ddp_set_grad_sync(other, true);
    second = gw_forward(other, x); /* @not_observed */
    gw_backward(gw_sum(gw_mul(first, second)), 0);

    if (argc > 1) {
        y = gw_sigmoid(gw_set_requires_grad(gw_randn(GW_SHAPE(3)), true));
        gw_add_scalar_(y, 2); /* @not_run */
        gw_backward(gw_sum(y), 0);
    }
    gw_shutdown();
    return 0;
}
