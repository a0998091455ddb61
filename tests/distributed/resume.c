/* resume LAST FILE trains until step LAST, from the checkpoint "job" if there is one, and saves the job as FILE. It has
 * what makes resuming hard: dropout, a generator, buffers and values for each rank, groups, and several buckets. */
#include <gradwatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WIDTH = 48, HIDDEN = 400 };

static void check(gw_status status) {
    if (status != GW_OK) {
        fprintf(stderr, "rank %d: %s\n", gw_rank(), gw_last_error());
        exit(1);
    }
}

/* The first child runs last, so backward settles on another order of the buckets than DDP first guesses. */
static gw_tensor *forward(gw_module *self, gw_tensor *x, void *user) {
    (void)user;
    return gw_forward(gw_module_child(self, "head"), gw_forward(gw_module_child(self, "body"), x));
}

int main(int argc, char **argv) {
    if (argc != 3) {
        return 2;
    }
    check(gw_init());
    gw_module *net = gw_module_new("Net", forward, NULL);
    gw_module *head = gw_module_add_child(net, "head", gw_nn_linear(WIDTH, WIDTH, NULL));
    gw_module *body =
        gw_module_add_child(net, "body",
                            GW_SEQUENTIAL(gw_nn_linear(WIDTH, HIDDEN, NULL), gw_nn_batch_norm(HIDDEN, NULL),
                                          gw_nn_gelu_tanh(), gw_nn_dropout(0.3), gw_nn_linear(HIDDEN, WIDTH, NULL)));
    gw_ddp_options options = gw_ddp_defaults();
    options.broadcast_buffers = false;
    options.bucket_cap_mb = 0.04;
    gw_module *model = gw_ddp(net, &options);
    gw_sgd_options momentum = gw_sgd_defaults();
    momentum.momentum = 0.9;
    gw_optimizer *of_head = gw_optim_sgd(head, 0.1, &momentum);
    gw_optimizer *optimizer = GW_OPTIM_GROUPS(gw_optim_adamw(body, 1e-2, NULL), of_head);
    gw_seed(1 + (uint64_t)gw_rank());

    int64_t step = 0;
    double mean_loss = 0;
    gw_tensor *previous = gw_zeros(GW_SHAPE(8, WIDTH));
    gw_checkpoint *checkpoint = gw_checkpoint_new();
    gw_checkpoint_add_module(checkpoint, "net", net);
    gw_checkpoint_add_optimizer(checkpoint, "optimizer", optimizer);
    gw_checkpoint_add_tensor(checkpoint, "previous", previous);
    gw_checkpoint_add_int64(checkpoint, "step", &step);
    gw_checkpoint_add_double(checkpoint, "mean_loss", &mean_loss);
    if (access("job", F_OK) == 0) {
        check(gw_checkpoint_load(checkpoint, "job"));
    }

    for (; step < strtol(argv[1], NULL, 10); step++) {
        gw_scope *scope = gw_scope_begin();
        gw_tensor *x = gw_randn(GW_SHAPE(8, WIDTH));
        gw_tensor *loss = gw_mse_loss(gw_forward(model, x), previous, NULL);
        gw_optim_zero_grad(optimizer);
        check(gw_backward(loss, 0));
        check(gw_optim_step(optimizer));
        gw_optim_set_lr(of_head, 0.9 * gw_optim_lr(of_head));
        gw_copy_(previous, x);
        mean_loss = 0.9 * mean_loss + 0.1 * gw_item(loss);
        printf("rank %d step %d: %a\n", gw_rank(), (int)step, mean_loss);
        gw_scope_end(scope);
    }
    check(gw_checkpoint_save(checkpoint, argv[2]));
    gw_shutdown();
    return 0;
}
