#include "unseen.h"
void accelerator_backward(gw_tensor *loss);
int main(void) {
    gw_init();
    gw_module *m = gw_ddp(NET(), NULL);
    gw_tensor *a = gw_forward(m, X());
    gw_tensor *b = gw_forward(m, X());
    accelerator_backward(gw_sum(gw_mul(a, b)));
    gw_shutdown();
    return 0;
}
