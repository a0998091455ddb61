#include "unseen.h"
void lib_all_reduce(gw_tensor *g);
int main(void) {
    gw_init();
    gw_module *n = NET();
    gw_module *m = gw_ddp(n, NULL);
    gw_optimizer *o = gw_optim_sgd(m, .1, NULL);
    gw_ddp_set_grad_sync(m, false);
    gw_backward(gw_sum(gw_forward(m, X())), 0);
    for (size_t i = 0; i < gw_module_parameter_count(n); i++) {
        lib_all_reduce(gw_tensor_grad(gw_module_parameter_at(n, i)));
    }
    gw_optim_step(o);
    gw_shutdown();
    return 0;
}
