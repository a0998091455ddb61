/* PPO epochs over one stored graph. The model has 4 parameters, of which backward needs 1. */
#include <gradwatch.h>
#include <stdio.h>
int main(void) {
    gw_init();
    gw_module *m = gw_ddp(GW_SEQUENTIAL(gw_nn_linear(4, 8, NULL), gw_nn_tanh(), gw_nn_linear(8, 1, NULL)), NULL);
    gw_optimizer *opt = gw_optim_adam(m, 0.01, NULL);
    gw_tensor *out[2];
    for (int t = 0; t < 2; t++) {
        out[t] = gw_forward(m, gw_randn(GW_SHAPE(4)));
    }
    for (int epoch = 0; epoch < 4; epoch++) {
        gw_optim_zero_grad(opt);
        if (gw_backward(gw_mse_loss(out[0], out[1], NULL), GW_RETAIN_GRAPH)) {
            return puts(gw_last_error()), 1;
        }
        gw_optim_step(opt);
    }
    gw_shutdown();
}
