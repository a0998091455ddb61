#include <gradwatch.h>
#include <iostream>
#include <vector>
extern "C" gw_module *make_model(void);
int main() {
    gw_init();
    gw_module *m = gw_ddp(make_model(), nullptr);
    std::vector<gw_tensor *> z;
    for (int view = 0; view < 2; view++) {
        z.push_back(gw_forward(m, gw_randn(GW_SHAPE(8, 4))));
    }
    if (gw_backward(gw_mse_loss(z[0], z[1], nullptr), 0)) {
        return std::cerr << gw_last_error() << "\n", 1;
    }
    gw_shutdown();
}
