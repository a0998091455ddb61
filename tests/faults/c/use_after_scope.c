/* State carried to the next step without gw_retain: the most likely mistake with this API. */
#include <gradwatch.h>
#include <stdio.h>
int main(void) {
    gw_init();
    gw_module *cell = gw_nn_linear(4, 4, NULL);
    gw_optimizer *opt = gw_optim_sgd(cell, 0.1, NULL);
    gw_tensor *h = gw_zeros(GW_SHAPE(2, 4));
    for (int step = 0; step < 4; step++) {
        gw_scope *scope = gw_scope_begin();
        gw_tensor *x = gw_randn(GW_SHAPE(2, 4));
        gw_tensor *out = gw_tanh(gw_forward(cell, gw_add(x, h)));
        gw_optim_zero_grad(opt);
        if (gw_backward(gw_mean(out), 0) || gw_optim_step(opt)) {
            return puts(gw_last_error()), 1;
        }
        printf("step %d loss %f\n", step, gw_item(gw_mean(out)));
        h = gw_detach(out);
#ifdef RETAIN
        gw_retain(h);
#endif
        gw_scope_end(scope);
    }
    gw_shutdown();
}
