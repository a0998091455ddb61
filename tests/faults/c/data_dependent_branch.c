/* Skipping a batch whose loss spikes. Each rank sees its own loss. */
#include <gradwatch.h>
#include <stdio.h>
int main(void) {
    gw_init();
    gw_module *m = gw_ddp(gw_nn_linear(4, 1, NULL), NULL);
    gw_optimizer *opt = gw_optim_sgd(m, 0.01, NULL);
    gw_seed(1 + gw_rank());
    for (int step = 0; step < 200; step++) {
        gw_tensor *x = gw_randn(GW_SHAPE(4, 4));
        gw_tensor *loss = gw_mse_loss(gw_forward(m, x), gw_randn(GW_SHAPE(4, 1)), NULL);
        if (gw_item(loss) > 2) {
            continue;
        }
        gw_optim_zero_grad(opt);
        if (gw_backward(loss, 0) || gw_optim_step(opt)) {
            return puts(gw_last_error()), 1;
        }
    }
    gw_shutdown();
}
