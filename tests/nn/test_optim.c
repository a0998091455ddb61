/* The optimizers' numbers are compared with PyTorch in tests/parity. */
#include <math.h>

#include "tests/runtime/checks.h"

static gw_tensor *leaf_with_gradient(gw_tensor *gradient) {
    gw_tensor *leaf = gw_set_requires_grad(gw_zeros_like(gradient), true);
    assert_ok(gw_backward(gw_sum(gw_mul(leaf, gradient)), 0));
    return leaf;
}

static void a_step_writes_only_the_tensors_that_have_a_gradient(void **state) {
    (void)state;
    gw_tensor *used = leaf_with_gradient(FLOATS(GW_SHAPE(2), 1, -2));
    gw_tensor *unused = random_leaf(GW_SHAPE(2));
    gw_optimizer *optimizer = gw_optim_sgd_tensors(GW_TENSORS(unused, used), 0.5, NULL);
    assert_ok(gw_optim_step(optimizer));
    assert_close(used, FLOATS(GW_SHAPE(2), -0.5F, 1), 0);
    gw_optim_zero_grad(optimizer);
    assert_null(gw_tensor_grad(used));
    assert_ok(gw_optim_step(optimizer));
    assert_int_equal(gw_tensor_version(used), 1);
    assert_int_equal(gw_tensor_version(unused), 0);
}

static void a_step_before_the_backward_is_gw002(void **state) {
    (void)state;
    gw_module *model = GW_SEQUENTIAL(gw_nn_linear(2, 1, NULL));
    gw_optimizer *optimizer = gw_optim_adam(model, 0.1, NULL);
    gw_tensor *loss = gw_sum(gw_forward(model, random_leaf(GW_SHAPE(1, 2))));
    assert_ok(gw_backward(loss, GW_RETAIN_GRAPH));
    assert_ok(gw_optim_step(optimizer));
    gw_status status = gw_backward(loss, 0);
    assert_status(status, GW_ERR_STALE_TENSOR,
                  "GW002 step-before-backward: 0.weight [1, 2] is at version 2; expected version 1");
}

static void a_pending_failure_stops_the_step(void **state) {
    (void)state;
    gw_tensor *leaf = leaf_with_gradient(gw_ones(GW_SHAPE(2)));
    gw_optimizer *optimizer = gw_optim_adamw_tensors(GW_TENSORS(leaf), 0.1, NULL);
    gw_optim_set_lr(optimizer, NAN);
    assert_status(gw_optim_step(optimizer), GW_ERR_ARGUMENT, "not a valid learning rate");
    assert_close(leaf, gw_zeros_like(leaf), 0);
    assert_true(gw_optim_lr(optimizer) == 0.1);
}

static void an_optimizer_keeps_its_parameters_and_state_across_scopes(void **state) {
    (void)state;
    gw_scope *scope = gw_scope_begin();
    gw_sgd_options options = gw_sgd_defaults();
    options.momentum = 0.5;
    gw_tensor *leaf = leaf_with_gradient(gw_ones(GW_SHAPE(1)));
    gw_optimizer *optimizer = gw_optim_retain(gw_optim_sgd_tensors(GW_TENSORS(leaf), 1, &options));
    assert_ok(gw_optim_step(optimizer));
    gw_scope_end(scope);
    assert_ok(gw_optim_step(optimizer));
    assert_true(gw_item(leaf) == -2.5);
    gw_optim_release(optimizer);
}

static void bad_parameters_and_options_are_refused(void **state) {
    (void)state;
    gw_tensor *leaf = random_leaf(GW_SHAPE(2, 2));
    gw_tensor *strided = gw_set_requires_grad(gw_detach(gw_transpose(leaf, 0, 1)), true);
    assert_refused(gw_optim_sgd(gw_nn_relu(), 0.1, NULL), GW_ERR_ARGUMENT, "empty parameter list");
    assert_refused(gw_optim_sgd_tensors(GW_TENSORS(leaf, leaf), 0.1, NULL), GW_ERR_ARGUMENT, "the same tensor");
    assert_refused(gw_optim_sgd_tensors(GW_TENSORS(gw_exp(leaf)), 0.1, NULL), GW_ERR_ARGUMENT, "not a leaf");
    assert_refused(gw_optim_sgd_tensors(GW_TENSORS(strided), 0.1, NULL), GW_ERR_ARGUMENT, "not contiguous");
    assert_refused(gw_optim_sgd_tensors(GW_TENSORS(leaf), -1, NULL), GW_ERR_ARGUMENT, "learning rate");
    gw_sgd_options sgd = gw_sgd_defaults();
    sgd.nesterov = true;
    assert_refused(gw_optim_sgd_tensors(GW_TENSORS(leaf), 0.1, &sgd), GW_ERR_ARGUMENT, "Nesterov");
    gw_adam_options adam = gw_adam_defaults();
    adam.beta2 = 1;
    assert_refused(gw_optim_adam_tensors(GW_TENSORS(leaf), 0.1, &adam), GW_ERR_ARGUMENT, "beta2");
}

static void clipping_returns_the_joint_norm_and_only_ever_shrinks(void **state) {
    (void)state;
    gw_tensor *a = leaf_with_gradient(FLOATS(GW_SHAPE(1), 3));
    gw_tensor *b = leaf_with_gradient(FLOATS(GW_SHAPE(2), 0, -4));
    gw_tensor *unused = random_leaf(GW_SHAPE(1));
    assert_true(gw_item(gw_clip_grad_norm_tensors_(GW_TENSORS(a, unused, b), INFINITY)) == 5);
    assert_true(gw_item(gw_clip_grad_norm_tensors_(GW_TENSORS(a, unused, b), 1)) == 5);
    assert_close(gw_tensor_grad(b), FLOATS(GW_SHAPE(2), 0, -0.8F), 1e-6);
    gw_clip_grad_value_tensors_(GW_TENSORS(a, unused, b), 0.7);
    assert_close(gw_cat(GW_TENSORS(gw_tensor_grad(a), gw_tensor_grad(b)), 0), FLOATS(GW_SHAPE(3), 0.6F, 0, -0.7F),
                 1e-6);
    assert_refused(gw_clip_grad_norm_tensors_(GW_TENSORS(a), -1), GW_ERR_ARGUMENT, "max_norm");
}

static void groups_step_together_each_with_its_own_options(void **state) {
    (void)state;
    gw_tensor *a = gw_set_requires_grad(gw_ones(GW_SHAPE(1)), true),
              *b = gw_set_requires_grad(gw_ones(GW_SHAPE(1)), true);
    gw_sgd_options decay = gw_sgd_defaults();
    decay.weight_decay = 1;
    gw_scope *scope = gw_scope_begin();
    gw_optimizer *second = gw_optim_sgd_tensors(GW_TENSORS(b), 0.125, NULL);
    gw_optimizer *both =
        gw_optim_retain(GW_OPTIM_GROUPS(GW_OPTIM_GROUPS(gw_optim_sgd_tensors(GW_TENSORS(a), 0.25, &decay)), second));
    gw_scope_end(scope);

    assert_ok(gw_backward(gw_add(a, b), 0));
    assert_ok(gw_optim_step(both));
    assert_true(gw_item(a) == 0.5 && gw_item(b) == 0.875);
    gw_optim_zero_grad(both);
    assert_true(!gw_tensor_grad(a) && !gw_tensor_grad(b));

    gw_optim_set_lr(both, 2);
    assert_true(gw_optim_lr(second) == 2);
    gw_optim_set_lr(second, 3);
    assert_true(gw_optim_lr(both) == 2);
    assert_refused(GW_OPTIM_GROUPS(both, second), GW_ERR_ARGUMENT, "the same tensor");
    assert_refused(gw_optim_groups(NULL, 0), GW_ERR_ARGUMENT, "empty");
    gw_optim_release(both);
}

static void a_gradient_that_is_set_is_shared_added_to_and_applied(void **state) {
    (void)state;
    gw_tensor *leaf = gw_set_requires_grad(gw_zeros(GW_SHAPE(2, 2)), true);
    gw_tensor *given = FLOATS(GW_SHAPE(2, 2), 1, 2, 3, 4);
    gw_tensor_set_grad(leaf, given);
    assert_ok(gw_backward(gw_sum(leaf), 0));
    assert_close(given, FLOATS(GW_SHAPE(2, 2), 2, 3, 4, 5), 0);
    gw_tensor_set_grad(leaf, gw_transpose(given, 0, 1));
    assert_ok(gw_optim_step(gw_optim_sgd_tensors(GW_TENSORS(leaf), 1, NULL)));
    assert_close(leaf, FLOATS(GW_SHAPE(2, 2), -2, -4, -3, -5), 0);

    gw_tensor_set_grad(leaf, gw_ones(GW_SHAPE(2)));
    assert_status(gw_check(), GW_ERR_SHAPE, "[2] does not fit");
    gw_tensor_set_grad(leaf, gw_detach(leaf));
    assert_status(gw_check(), GW_ERR_ARGUMENT, "share its tensor's memory");
    gw_tensor_set_grad(gw_exp(leaf), given);
    assert_status(gw_check(), GW_ERR_STATE, "only a leaf");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_step_writes_only_the_tensors_that_have_a_gradient),
        RUNTIME_TEST(a_step_before_the_backward_is_gw002),
        RUNTIME_TEST(a_pending_failure_stops_the_step),
        RUNTIME_TEST(an_optimizer_keeps_its_parameters_and_state_across_scopes),
        RUNTIME_TEST(bad_parameters_and_options_are_refused),
        RUNTIME_TEST(groups_step_together_each_with_its_own_options),
        RUNTIME_TEST(a_gradient_that_is_set_is_shared_added_to_and_applied),
        RUNTIME_TEST(clipping_returns_the_joint_norm_and_only_ever_shrinks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
