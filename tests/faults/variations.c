/* variations NAME trains a small model with one of these ways of taking a step. test_run_time.py says which are right.
 */
#include <gradwatch.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 4, STEPS = 40, PARAMETERS = 2, ELEMENTS = WIDTH * WIDTH + WIDTH };

static gw_module *net, *model;
static gw_optimizer *optimizer;
static int step;

static gw_tensor *loss_of(gw_module *module) {
    return gw_mse_loss(gw_forward(module, gw_randn(GW_SHAPE(8, WIDTH))), gw_ones(GW_SHAPE(8, WIDTH)), NULL);
}

static gw_tensor *parameter(size_t i) {
    return gw_module_parameter_at(net, i);
}

static gw_tensor *gradient(size_t i) {
    return gw_tensor_grad(parameter(i));
}

static gw_status backward(bool sync) {
    gw_ddp_set_grad_sync(model, sync);
    return gw_backward(loss_of(model), 0);
}

/* Each step goes on after a failure, and `status` keeps the first. */
static gw_status status;

static void check(gw_status latest) {
    if (status == GW_OK && latest != GW_OK) {
        status = latest;
        fprintf(stderr, "%s\n", gw_last_error());
    }
}

static void descend(size_t i) {
    gw_sub_(gw_detach(parameter(i)), gw_mul_scalar(gradient(i), 0.1));
}

static void plain_step(void) {
    check(backward(true));
    check(gw_optim_step(optimizer));
}

static void gathers_and_sets(void) {
    check(backward(false));
    for (size_t i = 0; i < PARAMETERS; i++) {
        gw_tensor_set_grad(parameter(i), gw_mean_dims(gw_all_gather(gw_unsqueeze(gradient(i), 0)), GW_DIMS(0), false));
    }
    check(gw_optim_step(optimizer));
}

static void flat_buffer(void) {
    gw_tensor *flat = gw_zeros(GW_SHAPE(ELEMENTS));
    const int64_t split = (int64_t)WIDTH * WIDTH;
    gw_tensor_set_grad(parameter(0), gw_reshape(gw_slice(flat, 0, 0, split, 1), GW_SHAPE(WIDTH, WIDTH)));
    gw_tensor_set_grad(parameter(1), gw_slice(flat, 0, split, ELEMENTS, 1));
    check(backward(false));
    gw_all_reduce_(flat, GW_REDUCE_AVG);
    check(gw_optim_step(optimizer));
}

static void row_by_row(void) {
    check(backward(false));
    for (int row = 0; row < WIDTH; row++) {
        gw_all_reduce_(gw_select(gradient(0), 1, row), GW_REDUCE_AVG);
        gw_all_reduce_(gw_select(gradient(1), 0, row), GW_REDUCE_AVG);
    }
    check(gw_optim_step(optimizer));
}

static void adds_the_difference(void) {
    check(backward(false));
    for (size_t i = 0; i < PARAMETERS; i++) {
        gw_tensor *average = gw_all_reduce_(gw_clone(gradient(i)), GW_REDUCE_AVG);
        gw_add_(gw_mul_scalar_(gradient(i), 0), average);
    }
    check(gw_optim_step(optimizer));
}

static void own_optimizer(void) {
    check(backward(true));
    descend(0);
    descend(1);
}

static void sharded_update(void) {
    check(backward(true));
    descend((size_t)gw_rank());
    for (int owner = 0; owner < PARAMETERS; owner++) {
        gw_broadcast_(gw_detach(parameter((size_t)owner)), owner);
    }
}

/* It tries other weights, with a backward as an attack does, and after the last step it keeps them. */
static void rank_0_evaluates(void) {
    plain_step();
    if (gw_rank() == 0) {
        gw_tensor *weight = gw_detach(parameter(0)), *trained = gw_clone(weight);
        gw_fill_(weight, 0.5);
        check(gw_backward(loss_of(net), 0));
        gw_copy_(weight, step < STEPS - 1 ? trained : gw_ones_like(trained));
    }
}

static void reduces_the_loss(void) {
    gw_tensor *loss = gw_all_reduce_(loss_of(model), GW_REDUCE_AVG);
    check(gw_backward(loss, 0));
    gw_all_reduce_(loss, GW_REDUCE_SUM);
    check(gw_optim_step(optimizer));
}

static void skips_a_batch(void) {
    check(backward(true));
    if (step % 7 == 3) {
        gw_optim_zero_grad(optimizer);
    }
    check(gw_optim_step(optimizer));
}

static void logs_and_clips(void) {
    check(backward(false));
    gw_all_reduce_(gw_ones(GW_SHAPE(1)), GW_REDUCE_AVG);
    gw_clip_grad_norm_(model, 1);
    check(gw_optim_step(optimizer));
}

static void forgets_to_write_back(void) {
    check(backward(false));
    for (size_t i = 0; i < PARAMETERS; i++) {
        gw_all_reduce_(gw_clone(gradient(i)), GW_REDUCE_AVG);
    }
    check(gw_optim_step(optimizer));
}

static void forgets_the_bias(void) {
    check(backward(false));
    gw_all_reduce_(gradient(0), GW_REDUCE_AVG);
    check(gw_optim_step(optimizer));
}

static void adds_a_layer(void) {
    if (step == 0) {
        gw_module_add_child(net, "head", gw_nn_linear(WIDTH, WIDTH, NULL));
    }
    check(backward(true));
    check(gw_optim_step(gw_optim_sgd(net, 0.1, NULL)));
}

static void adds_own_noise(void) {
    check(backward(true));
    gw_add_(gradient(0), gw_mul_scalar(gw_randn_like(gradient(0)), 1e-3));
    check(gw_optim_step(optimizer));
}

static void rank_0_loads_late(void) {
    if (step == 25 && gw_rank() == 0) {
        check(gw_module_copy_state(net, GW_SEQUENTIAL(gw_nn_linear(WIDTH, WIDTH, NULL)), NULL));
    }
    plain_step();
}

static void own_optimizer_bypasses(void) {
    check(gw_backward(loss_of(net), 0));
    descend(0);
}

static void sets_local_gradients(void) {
    gw_tensor_set_grad(parameter(0), gw_grad(loss_of(model), parameter(0), 0));
    check(gw_optim_step(optimizer));
}

static void parts_in_the_last_step(void) {
    check(backward(step < STEPS - 1));
    descend(0);
}

static void steps_another_model(void) {
    check(backward(true));
    check(gw_optim_step(gw_optim_sgd(gw_nn_linear(WIDTH, WIDTH, NULL), 0.1, NULL)));
}

static void loss_ignores_the_output(void) {
    gw_forward(model, gw_randn(GW_SHAPE(8, WIDTH)));
    check(gw_backward(gw_sum(parameter(1)), 0));
}

#define NAMED(function) {#function, function}

static const struct {
    const char *name;
    void (*take_step)(void);
} variations[] = {
    NAMED(gathers_and_sets),
    NAMED(flat_buffer),
    NAMED(row_by_row),
    NAMED(adds_the_difference),
    NAMED(own_optimizer),
    NAMED(sharded_update),
    NAMED(rank_0_evaluates),
    NAMED(reduces_the_loss),
    NAMED(skips_a_batch),
    NAMED(logs_and_clips),
    NAMED(forgets_to_write_back),
    NAMED(forgets_the_bias),
    NAMED(adds_a_layer),
    NAMED(adds_own_noise),
    NAMED(rank_0_loads_late),
    NAMED(own_optimizer_bypasses),
    NAMED(sets_local_gradients),
    NAMED(parts_in_the_last_step),
    NAMED(steps_another_model),
    NAMED(loss_ignores_the_output),
};

int main(int argc, char **argv) {
    void (*take_step)(void) = NULL;
    for (size_t i = 0; argc == 2 && i < sizeof variations / sizeof *variations; i++) {
        take_step = strcmp(argv[1], variations[i].name) == 0 ? variations[i].take_step : take_step;
    }
    if (!take_step) {
        return 2;
    }
    check(gw_init());
    net = GW_SEQUENTIAL(gw_nn_linear(WIDTH, WIDTH, NULL));
    model = gw_ddp(net, NULL);
    optimizer = gw_optim_sgd(model, 0.1, NULL);
    gw_seed(1 + (uint64_t)gw_rank());
    for (step = 0; step < STEPS && status == GW_OK; step++) {
        gw_scope *scope = gw_scope_begin();
        gw_module_zero_grad(model);
        take_step();
        check(gw_check());
        gw_scope_end(scope);
    }
    gw_shutdown();
    return status != GW_OK;
}
