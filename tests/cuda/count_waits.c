/* Trains on the emulated GPU, and prints how often the host waited for it: during ordinary steps, during the writes
 * that spoil a graph, and during the backward that judges them. */
#include <gradwatch.h>
#include <stdio.h>

#include "tests/cuda/gpu.h"

static gw_module *network(void) {
    gw_module *shared_statistics = gw_convert_sync_batch_norm(GW_SEQUENTIAL(gw_nn_batch_norm(4, NULL)));
    return GW_SEQUENTIAL(gw_nn_conv2d(3, 4, 3, NULL), gw_nn_batch_norm(4, NULL), gw_nn_relu_inplace(),
                         gw_nn_max_pool2d(2, NULL), shared_statistics, gw_nn_dropout(0.1), gw_nn_flatten(),
                         gw_nn_linear(36, 2, NULL), gw_nn_batch_norm(2, NULL));
}

static gw_tensor *loss_on_new_batch(gw_module *model) {
    return gw_mse_loss(gw_forward(model, gw_randn(GW_SHAPE(4, 3, 8, 8))), gw_randn(GW_SHAPE(4, 2)), NULL);
}

static gw_status train(gw_module *model, gw_optimizer *optimizer, int steps) {
    gw_status status = GW_OK;
    for (int step = 0; step < steps && status == GW_OK; step++) {
        gw_scope *scope = gw_scope_begin();
        gw_optim_zero_grad(optimizer);
        status = gw_backward(loss_on_new_batch(model), 0);
        gw_clip_grad_norm_(model, 1.0);
        status = status == GW_OK ? gw_optim_step(optimizer) : status;
        gw_scope_end(scope);
    }
    return status;
}

static long long waits_since_last_asked(void) {
    static int64_t seen;
    const int64_t waits = emulator()->waits - seen;
    seen += waits;
    return waits;
}

int main(void) {
    gw_init();
    gw_module *model = gw_ddp(network(), NULL);
    gw_optimizer *optimizer = gw_optim_adam(model, 1e-3, NULL);
    if (!emulator() || gw_check() != GW_OK) {
        fprintf(stderr, "cannot start on the emulated GPU: %s\n", gw_last_error());
        return 1;
    }
    train(model, optimizer, 32); /* the replicas are compared in some of these steps, and next in the 48th */
    waits_since_last_asked();
    const gw_status trained = train(model, optimizer, 7);
    const long long training = waits_since_last_asked();

    gw_eval(model);
    gw_tensor *spoiled = loss_on_new_batch(model);
    gw_train(model);
    loss_on_new_batch(model);
    const long long writing = waits_since_last_asked();
    gw_backward(spoiled, 0);
    printf("{\"training\": %lld, \"writing\": %lld, \"judging\": %lld, \"collectives\": %lld}\n", training, writing,
           waits_since_last_asked(), (long long)emulator()->collectives);
    gw_shutdown();
    return trained != GW_OK;
}
