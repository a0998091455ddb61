/* Resumes from the checkpoint in this folder, if there is one, and prints each loss. Its third step has a conflict. */
#include <gradwatch.h>
#include <stdio.h>

int main(int argc, char **argv) {
    (void)argv;
    gw_init();
    gw_batch_norm_options norm = gw_batch_norm_defaults();
    norm.momentum = 0.3;
    gw_adam_options adam = gw_adam_defaults();
    adam.weight_decay = 0.2;
    gw_module *net = GW_SEQUENTIAL(gw_nn_linear(4, 4, NULL), gw_nn_batch_norm(4, &norm), gw_nn_dropout(0.3));
    gw_optimizer *optimizer = gw_optim_adam(net, 0.05, &adam);
    int64_t steps = 0;
    gw_checkpoint *job = gw_checkpoint_new();
    gw_checkpoint_add_module(job, "model", net);
    gw_checkpoint_add_optimizer(job, "adam", optimizer);
    gw_checkpoint_add_int64(job, "steps", &steps);
    if (argc > 1 && gw_checkpoint_load(job, "job.bin")) {
        return puts(gw_last_error()), 2;
    }
    const gw_ddp_options wrapping = gw_ddp_defaults();
    gw_module *model = gw_ddp(net, &wrapping);
    gw_tensor *x = gw_sin(gw_reshape(gw_to_dtype(gw_arange(0, 32), GW_FLOAT32), GW_SHAPE(8, 4)));
    gw_status status = GW_OK;
    for (int step = 0; step < 3 && status == GW_OK; step++) {
        gw_tensor *loss = gw_mse_loss(gw_forward(model, x), x, NULL);
        if (step == 2) {
            gw_forward(model, x);
        }
        gw_optim_zero_grad(optimizer);
        status = gw_backward(loss, 0);
        if (status == GW_OK) {
            printf("%.7f\n", gw_item(loss));
            gw_optim_step(optimizer);
            steps++;
        }
    }
    printf("%d %d\n", status, (int)steps);
    if (argc == 1) {
        gw_checkpoint_save(job, "job.bin");
    }
    gw_shutdown();
    return status != GW_OK;
}
