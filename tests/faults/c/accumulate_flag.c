/* Correct for every accum >= 1. accum is derived as in llm.c: total batch / (micro batch * ranks). */
#include <gradwatch.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    gw_init();
    int total = argc > 1 ? atoi(argv[1]) : 64, accum = total / (8 * gw_world_size());
    if (accum < 1) {
        return 2;
    }
    gw_module *m = gw_ddp(gw_nn_linear(4, 1, NULL), NULL);
    gw_optimizer *opt = gw_optim_sgd(m, 0.1, NULL);
    for (int it = 0; it < 40; it++) {
#ifdef NESTED
        for (int micro = 0; micro < accum; micro++) {
            gw_ddp_set_grad_sync(m, micro == accum - 1);
            if (gw_backward(gw_mean(gw_forward(m, gw_randn(GW_SHAPE(8, 4)))), 0)) {
                return 1;
            }
        }
#else
        gw_ddp_set_grad_sync(m, it % accum == accum - 1);
        if (gw_backward(gw_mean(gw_forward(m, gw_randn(GW_SHAPE(8, 4)))), 0)) {
            return 1;
        }
        if ((it + 1) % accum != 0) {
            continue;
        }
#endif
        gw_optim_step(opt);
        gw_optim_zero_grad(opt);
    }
    gw_shutdown();
}
