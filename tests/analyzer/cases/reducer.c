/* Unused parameters, gradients that are averaged by hand, and optimizers that are written by hand. */
#include "cases.h"

static gw_tensor *forward(gw_module *self, gw_tensor *x, void *user) {
    x = gw_forward(gw_module_child(self, "body"), x);
    return *(bool *)user ? gw_forward(gw_module_child(self, "head"), x) : x;
}

static gw_module *with_head(bool *uses_head) {
    gw_module *net = gw_module_new("Net", forward, uses_head);
    gw_module_add_child(net, "body", gw_nn_linear(4, 4, NULL));
    gw_module_add_child(net, "head", gw_nn_linear(4, 4, NULL));
    return net;
}

void the_head_is_left_out_late(void) {
    bool uses_head;
    gw_module *model = gw_ddp(with_head(&uses_head), NULL);
    gw_optimizer *optimizer = gw_optim_sgd(model, 0.1, NULL);
    for (int step = 0; step < 9000; step++) {
        uses_head = step < 5000;
        gw_backward(LOSS(model), 0);
        gw_optim_step(optimizer); // expect: GW005
    }
}

void no_step_comes_before_the_next_forward(void) {
    bool uses_head = false;
    gw_module *model = gw_ddp(with_head(&uses_head), NULL);
    gw_backward(LOSS(model), 0);
    gw_backward(LOSS(model), 0); // expect: GW005
}

void ddp_looks_for_unused_parameters(void) {
    bool uses_head = false;
    gw_ddp_options options = gw_ddp_defaults();
    options.find_unused_parameters = true;
    gw_module *model = gw_ddp(with_head(&uses_head), &options);
    gw_backward(LOSS(model), 0);
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

static void freeze_head(gw_module *net) {
    gw_module_set_requires_grad(gw_module_child(net, "head"), false);
}

void the_head_is_frozen_before_wrapping(void) {
    bool uses_head = false;
    gw_module *net = with_head(&uses_head);
    freeze_head(net);
    gw_module *model = gw_ddp(net, NULL);
    gw_backward(LOSS(model), 0);
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

void the_head_is_frozen_after_wrapping(void) {
    bool uses_head = true;
    gw_module *model = gw_ddp(with_head(&uses_head), NULL);
    freeze_head(gw_ddp_module(model));
    gw_backward(LOSS(model), 0);
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL)); // expect: GW005
}

void the_loss_reaches_the_head_by_itself(void) {
    bool uses_head = false;
    gw_module *model = gw_ddp(with_head(&uses_head), NULL);
    gw_tensor *loss = LOSS(model);
    for (size_t i = 0; i < gw_module_parameter_count(model); i++) {
        loss = gw_add(loss, gw_mul_scalar(gw_sum(gw_module_parameter_at(model, i)), 0));
    }
    gw_backward(loss, 0);
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

static gw_tensor *through_all(gw_module *self, gw_tensor *x, void *user) {
    for (size_t i = 0; i < gw_module_child_count(self); i++) {
        x = gw_forward(gw_module_child_at(self, i), x);
    }
    return x;
}

static void train_a_stack(int depth) {
    gw_module *net = gw_module_new("Stack", through_all, NULL);
    for (int i = 0; i < depth; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        gw_module_add_child(net, name, gw_nn_linear(4, 4, NULL));
    }
    gw_module *model = gw_ddp(net, NULL);
    gw_backward(LOSS(model), 0);
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

void every_layer_of_a_deep_stack_is_used(void) {
    train_a_stack(300);
}

void so_is_every_layer_of_a_stack_of_unknown_depth(int depth) {
    train_a_stack(depth);
}

#define EACH_GRADIENT(model, p, grad)                                                                                  \
    for (size_t i = 0; i < gw_module_parameter_count(model); i++)                                                      \
        for (gw_tensor *p = gw_module_parameter_at(model, i), *grad = gw_tensor_grad(p); grad; grad = NULL)

static gw_module *after_local_backward(void) {
    gw_module *model = gw_ddp(gw_nn_linear(4, 4, NULL), NULL);
    gw_ddp_set_grad_sync(model, false);
    gw_backward(LOSS(model), 0);
    return model;
}

static void average_a_copy(gw_tensor *grad) {
    gw_copy_(grad, gw_all_reduce_(gw_clone(grad), GW_REDUCE_AVG));
}

void copies_are_averaged(void) {
    gw_module *model = after_local_backward();
    EACH_GRADIENT(model, p, grad) {
        average_a_copy(grad);
    }
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

void the_averages_are_thrown_away(void) {
    gw_module *model = after_local_backward();
    EACH_GRADIENT(model, p, grad) {
        gw_all_reduce_(gw_clone(grad), GW_REDUCE_AVG);
    }
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL)); // expect: GW005
}

void gradients_are_gathered(void) {
    gw_module *model = after_local_backward();
    EACH_GRADIENT(model, p, grad) {
        gw_copy_(grad, gw_mean(gw_all_gather(grad)));
    }
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

void every_row_is_averaged(void) {
    gw_module *model = after_local_backward();
    EACH_GRADIENT(model, p, grad) {
        for (int row = 0; row < 4; row++) {
            gw_all_reduce_(gw_select(grad, 0, row), GW_REDUCE_AVG);
        }
    }
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

void the_loss_is_averaged_and_the_gradients_are_only_scaled(void) {
    gw_module *model = after_local_backward();
    gw_all_reduce_(gw_detach(LOSS(model)), GW_REDUCE_AVG);
    EACH_GRADIENT(model, p, grad) {
        gw_mul_scalar_(grad, 0.5);
    }
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL)); // expect: GW005
}

void momentum_by_hand(void) {
    gw_module *model = after_local_backward();
    EACH_GRADIENT(model, p, grad) {
        gw_tensor *velocity = gw_add_(gw_zeros_like(p), grad);
        gw_sub_(gw_detach(p), gw_mul_scalar(velocity, 0.1)); // expect: GW005
    }
}

void the_update_is_averaged(void) {
    gw_module *model = after_local_backward();
    EACH_GRADIENT(model, p, grad) {
        gw_sub_(gw_detach(p), gw_all_reduce_(gw_sign(grad), GW_REDUCE_AVG));
    }
}

void a_step_by_hand_after_the_reducer(void) {
    gw_module *model = parallel();
    gw_backward(LOSS(model), 0);
    EACH_GRADIENT(model, p, grad) {
        gw_sub_(gw_detach(p), gw_sign(grad));
    }
}

void a_local_probe_as_in_sharpness_aware_training(void) {
    gw_module *model = after_local_backward();
    EACH_GRADIENT(model, p, grad) {
        gw_add_(gw_detach(p), gw_mul_scalar(grad, 0.05));
    }
    gw_ddp_set_grad_sync(model, true);
    gw_backward(LOSS(model), 0);
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

static void accumulate(int argc, char **argv, int style) {
    int every = (argc > 1 ? atoi(argv[1]) : 64) / (8 * gw_world_size());
    gw_module *model = gw_ddp(gw_nn_linear(4, 4, NULL), NULL);
    gw_optimizer *optimizer = gw_optim_sgd(model, 0.1, NULL);
    for (int step = 0; step < 40 && every >= 1; step++) {
        bool is_last[] = {step % every == every - 1, (step + 1) % every == 0};
        gw_ddp_set_grad_sync(model, is_last[style]);
        gw_backward(LOSS(model), 0);
        if (is_last[1 - style]) {
            gw_optim_step(optimizer);
            gw_optim_zero_grad(optimizer);
        }
    }
}

void the_last_micro_batch_is_spelled_in_two_ways(int argc, char **argv) {
    accumulate(argc, argv, 0);
}

void and_the_other_way_round(int argc, char **argv) {
    accumulate(argc, argv, 1);
}

void only_one_rank_divides_by_an_option(int every) {
    gw_module *model = parallel();
    for (int step = 0; step < 40; step++) {
        gw_backward(LOSS(model), 0);
        if (gw_rank() == 0 && step % every == 0) {
            puts("step");
        }
    }
}
