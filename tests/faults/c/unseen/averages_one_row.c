#include "unseen.h"
int main(void) {
    gw_init();
    gw_module *n = gw_nn_linear(4, 4, NULL);
    gw_module *m = gw_ddp(n, NULL);
    gw_optimizer *o = gw_optim_sgd(m, .1, NULL);
    gw_ddp_set_grad_sync(m, false);
    gw_backward(gw_sum(gw_forward(m, X())), 0);
    for (size_t i = 0; i < gw_module_parameter_count(n); i++) {
        gw_all_reduce_(gw_select(gw_tensor_grad(gw_module_parameter_at(n, i)), 0, 0), GW_REDUCE_AVG);
    }
    gw_optim_step(o);
    gw_shutdown();
    return 0;
}
