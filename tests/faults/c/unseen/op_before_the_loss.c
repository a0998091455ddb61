#include "unseen.h"
gw_tensor *rearrange(gw_tensor *x);
int main(void) {
    gw_init();
    gw_module *m = gw_ddp(NET(), NULL);
    gw_tensor *a = gw_forward(m, X());
    gw_tensor *b = gw_forward(m, X());
    gw_backward(gw_sum(rearrange(gw_mul(a, b))), 0);
    gw_shutdown();
    return 0;
}
