/* A head that this phase does not use. The job dies at its second forward. */
#include <gradwatch.h>
#include <stdio.h>
static gw_tensor *forward(gw_module *self, gw_tensor *x, void *user) {
    return gw_forward(gw_module_child(self, "body"), x);
}
int main(void) {
    gw_init();
    gw_module *net = gw_module_new("Net", forward, NULL);
    gw_module_add_child(net, "body", gw_nn_linear(4, 1, NULL));
    gw_module_add_child(net, "aux", gw_nn_linear(4, 1, NULL));
    gw_module *m = gw_ddp(net, NULL);
    gw_optimizer *opt = gw_optim_sgd(m, 0.1, NULL);
    for (int step = 0; step < 3; step++) {
        gw_optim_zero_grad(opt);
        if (gw_backward(gw_mean(gw_forward(m, gw_randn(GW_SHAPE(8, 4)))), 0) || gw_optim_step(opt)) {
            return puts(gw_last_error()), 1;
        }
    }
    gw_shutdown();
}
