/* Two heads on one trunk: 6 parameters, of which backward needs 2. */
#include <gradwatch.h>
#include <stdio.h>
static gw_tensor *forward(gw_module *self, gw_tensor *x, void *user) {
    gw_tensor *h = gw_forward(gw_module_child(self, "trunk"), x);
    return gw_add(gw_forward(gw_module_child(self, "v"), h), gw_forward(gw_module_child(self, "pi"), h));
}
int main(void) {
    gw_init();
    gw_module *m = gw_module_new("Net", forward, NULL);
    gw_module_add_child(m, "trunk", gw_nn_linear(4, 8, NULL));
    gw_module_add_child(m, "pi", gw_nn_linear(8, 1, NULL));
    gw_module_add_child(m, "v", gw_nn_linear(8, 1, NULL));
    gw_optimizer *opt = gw_optim_adam(m, 0.01, NULL);
    for (int episode = 0; episode < 40; episode++) {
        gw_tensor *out[12];
        int T = 0;
        for (bool done = false; !done && T < 12; T++) {
            out[T] = gw_forward(m, gw_randn(GW_SHAPE(4)));
            done = gw_item(out[T]) > 0;
        }
        gw_tensor *loss = gw_mean(gw_cat(out, T, 0));
        for (int epoch = 0; epoch < 2; epoch++) {
            if (gw_backward(loss, GW_RETAIN_GRAPH)) {
                return puts(gw_last_error()), 1;
            }
            gw_optim_step(opt);
        }
    }
    gw_shutdown();
}
