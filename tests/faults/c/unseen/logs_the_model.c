#include "unseen.h"
void log_model(gw_module *m);
int main(void) {
    gw_init();
    gw_module *m = gw_ddp(NET(), NULL);
    log_model(m);
    for (int i = 0; i < 3; i++) {
        gw_tensor *a = gw_forward(m, X());
        gw_tensor *b = gw_forward(m, X());
        gw_backward(gw_sum(gw_mul(a, b)), 0);
    }
    gw_shutdown();
    return 0;
}
