/* Programs whose findings rest on a small helper. test_hidden.py takes each helper's source away in turn. */
#include "cases.h"

typedef struct {
    gw_tensor *hidden;
} state;

static void grad_off(void) {
    gw_set_grad_enabled(false);
}

static void grad_on(void) {
    gw_set_grad_enabled(true);
}

static bool set_grad(bool on) {
    return gw_set_grad_enabled(on);
}

static void detach_state(state *s) {
    s->hidden = gw_detach(s->hidden);
}

static void average(gw_tensor *grad) {
    gw_all_reduce_(grad, GW_REDUCE_AVG);
}

static void run_backward(gw_tensor *loss) {
    gw_backward(loss, 0);
}

static gw_tensor *stop_gradient(gw_tensor *x) {
    return gw_detach(x);
}

static void freeze(gw_tensor *parameter) {
    gw_set_requires_grad(parameter, false);
}

static void target_with_flags(void (*off)(void)) {
    gw_module *model = parallel();
    off();
    gw_tensor *target = gw_forward(model, batch());
    grad_on();
    gw_backward(gw_mse_loss(gw_forward(model, batch()), target, NULL), 0);
}

void the_target_has_no_graph(void) {
    target_with_flags(grad_off);
}

void the_previous_mode_is_restored(void) {
    gw_module *model = parallel();
    bool was = set_grad(false);
    gw_tensor *target = gw_forward(model, batch());
    set_grad(was);
    gw_backward(gw_mse_loss(gw_forward(model, batch()), target, NULL), 0);
}

void the_target_is_detached(void) {
    gw_module *model = parallel();
    gw_tensor *target = stop_gradient(gw_forward(model, batch()));
    gw_backward(gw_mse_loss(gw_forward(model, batch()), target, NULL), 0);
}

void a_fault_after_grad_mode_is_on_again(void) {
    gw_module *model = parallel();
    gw_set_grad_enabled(false);
    LOSS(model);
    set_grad(true);
    gw_tensor *first = LOSS(model);
    gw_backward(gw_add(first, LOSS(model)), 0); // expect: GW001
}

void the_state_is_detached(void) {
    gw_module *model = gw_nn_linear(4, 4, NULL);
    state s = {batch()};
    for (int step = 0; step < 9; step++) {
        s.hidden = gw_tanh(gw_forward(model, s.hidden));
        gw_backward(gw_sum(s.hidden), 0);
        detach_state(&s);
    }
}

void gradients_are_averaged(void) {
    gw_module *model = parallel();
    gw_ddp_set_grad_sync(model, false);
    gw_backward(LOSS(model), 0);
    for (size_t i = 0; i < gw_module_parameter_count(model); i++) {
        average(gw_tensor_grad(gw_module_parameter_at(model, i)));
    }
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

void the_last_backward_reduces(void) {
    gw_module *model = parallel();
    gw_ddp_set_grad_sync(model, false);
    gw_backward(LOSS(model), 0);
    gw_ddp_set_grad_sync(model, true);
    run_backward(LOSS(model));
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

void each_rank_runs_a_backward(void) {
    gw_module *model = parallel();
    gw_tensor *loss = LOSS(model);
    if (gw_rank() == 0) {
        run_backward(loss);
    } else {
        gw_backward(loss, 0);
    }
}

void a_fault_in_the_helpers_backward(void) {
    gw_module *model = parallel();
    gw_tensor *first = LOSS(model);
    run_backward(gw_add(first, LOSS(model))); // expect: GW001
}

void an_unused_parameter_is_frozen(void) {
    gw_module *net = network();
    freeze(gw_module_add_parameter(net, "spare", batch()));
    gw_module *model = gw_ddp(net, NULL);
    gw_backward(LOSS(model), 0);
    gw_optim_step(gw_optim_sgd(model, 0.1, NULL));
}

gw_module *shared_model;

static void sync_off(void) {
    gw_ddp_set_grad_sync(shared_model, false);
}

void a_helper_works_on_a_global(void) {
    shared_model = parallel();
    sync_off();
    gw_tensor *first = LOSS(shared_model);
    gw_ddp_set_grad_sync(shared_model, true);
    gw_backward(gw_add(first, LOSS(shared_model)), 0);
}
