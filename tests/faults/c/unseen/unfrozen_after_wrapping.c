#include "unseen.h"
int main(void) {
    gw_init();
    gw_module *a = gw_nn_linear(4, 4, NULL);
    gw_module *n = GW_SEQUENTIAL(a, gw_nn_linear(4, 4, NULL));
    gw_module_set_requires_grad(a, false);
    gw_module *m = gw_ddp(n, NULL);
    gw_module_set_requires_grad(a, true);
    gw_optimizer *o = gw_optim_sgd(m, .1, NULL);
    gw_backward(gw_sum(gw_forward(m, X())), 0);
    gw_optim_step(o);
    gw_shutdown();
    return 0;
}
