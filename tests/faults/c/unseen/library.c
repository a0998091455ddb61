#include <gradwatch.h>
typedef struct {
    gw_tensor *h;
} state;
void lib_detach_state(state *s) {
    s->h = gw_detach(s->h);
}
void lib_all_reduce(gw_tensor *g) {
    gw_all_reduce_(g, GW_REDUCE_AVG);
}
void accelerator_backward(gw_tensor *l) {
    gw_backward(l, 0);
}
