#include <gradwatch.h>

gw_tensor *run_model(gw_module *model, gw_tensor *x);
void log_model(gw_module *model);

int main(void) {
    gw_init();
    gw_module *model = gw_ddp(gw_nn_batch_norm(4, NULL), NULL);
    gw_tensor *x = gw_randn(GW_SHAPE(8, 4));
    gw_backward(gw_sum(run_model(gw_ddp_module(model), x)), 0);
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
    gw_tensor *loss = gw_sum(run_model(model, x));
    log_model(model);
#ifdef TWO_VIEWS
    run_model(model, x);
#endif
    return gw_backward(loss, 0);
}
