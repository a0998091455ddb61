/* zero_grad between backward and step: nothing ever trains. */
#include <gradwatch.h>
#include <stdio.h>
int main(void) {
    gw_init();
    gw_module *m = gw_ddp(gw_nn_linear(4, 1, NULL), NULL);
    gw_optimizer *opt = gw_optim_sgd(m, 0.1, NULL);
    for (int step = 0; step < 3; step++) {
        if (gw_backward(gw_mean(gw_forward(m, gw_ones(GW_SHAPE(8, 4)))), 0)) {
            return 1;
        }
        gw_optim_zero_grad(opt);
        if (gw_optim_step(opt)) {
            return 1;
        }
        printf("weight sum %f\n", gw_item(gw_sum(gw_module_parameter(m, "weight"))));
    }
    gw_shutdown();
}
