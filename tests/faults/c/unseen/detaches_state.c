#include "unseen.h"
typedef struct {
    gw_tensor *h;
} state;
void lib_detach_state(state *s);
int main(void) {
    gw_init();
    gw_module *m = gw_nn_linear(4, 4, NULL);
    gw_optimizer *o = gw_optim_sgd(m, .1, NULL);
    state s = {X()};
    for (int i = 0; i < 3; i++) {
        s.h = gw_tanh(gw_forward(m, s.h));
        gw_backward(gw_sum(s.h), 0);
        gw_optim_step(o);
        lib_detach_state(&s);
    }
    gw_shutdown();
    return 0;
}
