#include <gradwatch.h>
gw_module *make_model(void) {
    return GW_SEQUENTIAL(gw_nn_linear(4, 4, NULL), gw_nn_batch_norm(4, NULL));
}
