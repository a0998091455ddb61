/* Only rank 0 reads the step to resume from, so the ranks run different numbers of steps. */
#include <gradwatch.h>
#include <stdio.h>
int main(int argc, char **argv) {
    gw_init();
    gw_module *net = gw_nn_linear(4, 1, NULL);
    int start = 0;
    if (gw_rank() == 0 && argc > 1) {
        sscanf(argv[1], "%d", &start);
    }
    gw_module *m = gw_ddp(net, NULL);
    gw_optimizer *opt = gw_optim_sgd(m, 0.1, NULL);
    for (int step = start; step < 60; step++) {
        gw_optim_zero_grad(opt);
        if (gw_backward(gw_mean(gw_forward(m, gw_randn(GW_SHAPE(8, 4)))), 0) || gw_optim_step(opt)) {
            return puts(gw_last_error()), 1;
        }
    }
    gw_shutdown();
}
