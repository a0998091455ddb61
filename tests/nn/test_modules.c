#include <string.h>

#include "tests/runtime/checks.h"

static gw_module *block(void) {
    gw_module *self = gw_module_new("Block", NULL, NULL);
    gw_module_add_child(self, "norm", gw_nn_batch_norm(2, NULL));
    gw_module_add_parameter(self, "gain", gw_ones(GW_SHAPE(2)));
    gw_module_add_buffer(self, "queue", gw_zeros(GW_SHAPE(2)));
    return self;
}

static void tensors_are_listed_with_pytorchs_names_and_in_its_order(void **state) {
    (void)state;
    gw_module *model = GW_SEQUENTIAL(gw_nn_linear(2, 2, NULL), block());
    const char *parameters[] = {"0.weight", "0.bias", "1.gain", "1.norm.weight", "1.norm.bias"};
    const char *buffers[] = {"1.queue", "1.norm.running_mean", "1.norm.running_var", "1.norm.num_batches_tracked"};
    assert_int_equal(gw_module_parameter_count(model), 5);
    assert_int_equal(gw_module_buffer_count(model), 4);
    for (size_t i = 0; i < 5; i++) {
        assert_string_equal(gw_module_parameter_name(model, i), parameters[i]);
        assert_ptr_equal(gw_module_parameter_at(model, i), gw_module_parameter(model, parameters[i]));
    }
    for (size_t i = 0; i < 4; i++) {
        assert_string_equal(gw_module_buffer_name(model, i), buffers[i]);
        assert_ptr_equal(gw_module_buffer_at(model, i), gw_module_buffer(model, buffers[i]));
    }
    assert_int_equal(gw_module_child_count(model), 2);
    assert_string_equal(gw_module_child_name(model, 1), "1");
    assert_string_equal(gw_module_type_name(gw_module_child_at(model, 1)), "Block");
    assert_refused(gw_module_parameter_at(model, 5), GW_ERR_ARGUMENT, "out of range for 5 parameters");
    assert_refused(gw_module_child_at(model, 2), GW_ERR_ARGUMENT, "out of range for 2 children");
    assert_refused(gw_module_buffer(model, "1.norm.weight"), GW_ERR_ARGUMENT, "has no buffer \"1.norm.weight\"");
}

static void lists_follow_later_additions_and_survive_unrelated_ones(void **state) {
    (void)state;
    gw_module *model = GW_SEQUENTIAL(block());
    const char *name = gw_module_parameter_name(model, 0);
    block();
    assert_ptr_equal(gw_module_parameter_name(model, 0), name);
    gw_module_add_parameter(gw_module_child(model, "0.norm"), "extra", gw_ones(GW_SHAPE(1)));
    assert_string_equal(gw_module_parameter_name(model, 3), "0.norm.extra");
}

static void assert_conflict_names(gw_tensor *tensor, const char *name) {
    gw_tensor *loss = gw_sum(gw_mul(random_leaf(gw_tensor_shape(tensor)), tensor));
    gw_add_scalar_(gw_detach(tensor), 1);
    assert_status(gw_backward(loss, 0), GW_ERR_STALE_TENSOR, name);
}

static void errors_carry_the_qualified_name_however_the_model_was_put_together(void **state) {
    (void)state;
    gw_module *model = gw_module_new("Net", NULL, NULL);
    gw_module *trunk = gw_module_add_child(model, "trunk", gw_nn_sequential(NULL, 0));
    gw_module_add_child(trunk, "late", block());
    gw_module *wrapped = gw_ddp(model, NULL);
    assert_conflict_names(gw_module_buffer(wrapped, "trunk.late.queue"), " trunk.late.queue [2]");
    assert_string_equal(gw_module_parameter_name(wrapped, 0), "trunk.late.gain");
    assert_refused(gw_module_add_buffer(wrapped, "x", gw_ones(GW_SHAPE(1))), GW_ERR_STATE, "only wraps");
}

static void a_tied_weight_is_listed_once_and_keeps_its_first_name(void **state) {
    (void)state;
    gw_module *model = GW_SEQUENTIAL(gw_nn_linear(2, 2, NULL), gw_nn_linear(2, 2, NULL));
    gw_tensor *weight = gw_set_requires_grad(gw_module_parameter(model, "0.weight"), false);
    gw_module_add_parameter(gw_module_child(model, "1"), "weight", weight);
    assert_int_equal(gw_module_parameter_count(model), 3);
    assert_false(gw_requires_grad(weight));
    gw_tensor *x = gw_randn(GW_SHAPE(1, 2));
    assert_close(gw_forward(gw_module_child(model, "1"), x), gw_linear(x, weight, gw_module_parameter(model, "1.bias")),
                 0);
    assert_conflict_names(weight, " 0.weight [2, 2]");
}

static void parameters_cut_from_one_tensor_all_train(void **state) {
    (void)state;
    gw_tensor *flat = FLOATS(GW_SHAPE(2), 2, 3);
    gw_module *model = gw_module_new("Flat", NULL, NULL);
    gw_tensor *first = gw_module_add_parameter(model, "first", gw_select(flat, 0, 0));
    gw_tensor *second = gw_module_add_parameter(model, "second", gw_select(flat, 0, 1));
    assert_ok(gw_backward(gw_mul(first, second), 0));
    assert_ok(gw_optim_step(gw_optim_sgd(model, 1, NULL)));
    assert_close(flat, FLOATS(GW_SHAPE(2), -1, 1), 0);
}

/* An average of weights that was not put under no-grad. The sanitizers watch the wrapper's end. */
static void a_wrapper_outlasts_a_frozen_parameter_that_stops_being_a_leaf(void **state) {
    (void)state;
    gw_module *teacher = gw_nn_linear(2, 2, NULL);
    gw_module_set_requires_grad(teacher, false);
    gw_scope *scope = gw_scope_begin();
    assert_non_null(gw_ddp(teacher, NULL));
    gw_tensor *student = random_leaf(GW_SHAPE(2));
    gw_tensor *bias = gw_add_(gw_module_parameter(teacher, "bias"), student);
    assert_ok(gw_backward(gw_sum(bias), 0));
    assert_close(gw_tensor_grad(student), gw_ones(GW_SHAPE(2)), 0);
    gw_scope_end(scope);
}

static void options_from_an_older_header_are_read_without_their_padding(void **state) {
    (void)state;
    gw_ddp_options older;
    memset(&older, 1, sizeof older);
    older.size = sizeof(struct {
        size_t size;
        bool broadcast_buffers;
    });
    gw_module *net = gw_nn_linear(2, 2, NULL);
    gw_module_add_parameter(net, "unused", gw_zeros(GW_SHAPE(1)));
    gw_module *model = gw_ddp(net, &older);
    assert_ok(gw_backward(gw_sum(gw_forward(model, gw_randn(GW_SHAPE(1, 2)))), 0));
    assert_refused(gw_forward(model, gw_randn(GW_SHAPE(1, 2))), GW_ERR_STATE, "Set find_unused_parameters");
}

static void replacing_a_buffer_is_no_write_to_the_old_one(void **state) {
    (void)state;
    gw_scope *scope = gw_scope_begin();
    gw_module *model = gw_module_retain(block());
    gw_scope_end(scope);
    gw_tensor *old = gw_module_buffer(model, "queue");
    gw_tensor *loss = gw_sum(gw_mul(gw_module_parameter(model, "gain"), old));
    gw_module_add_buffer(model, "queue", gw_ones(GW_SHAPE(3)));
    assert_ok(gw_backward(loss, 0));
    assert_int_equal(gw_numel(old), 2);
    assert_int_equal(gw_numel(gw_module_buffer_at(model, 0)), 3);
    assert_conflict_names(gw_module_buffer(model, "queue"), " queue [3]");
    gw_module_release(model);
}

static void bad_members_are_refused(void **state) {
    (void)state;
    gw_module *model = GW_SEQUENTIAL(block());
    gw_module *inner = gw_module_child(model, "0");
    gw_tensor *x = gw_ones(GW_SHAPE(1));
    assert_refused(gw_module_add_buffer(inner, "a.b", x), GW_ERR_ARGUMENT, "has a dot");
    assert_refused(gw_module_add_buffer(inner, "", x), GW_ERR_ARGUMENT, "is empty");
    assert_refused(gw_module_add_buffer(inner, "gain", x), GW_ERR_ARGUMENT, "already has a parameter \"gain\"");
    assert_refused(gw_module_add_child(inner, "loop", model), GW_ERR_ARGUMENT, "contain itself");
    assert_refused(gw_module_add_parameter(inner, "p", gw_exp(random_leaf(GW_SHAPE(1)))), GW_ERR_ARGUMENT, "detach");
    assert_refused(gw_module_add_parameter(inner, "p", gw_arange(0, 2)), GW_ERR_ARGUMENT, "float32");
    assert_refused(gw_forward(model, x), GW_ERR_STATE, "Block was made without a forward");
    assert_refused(gw_module_user(model), GW_ERR_ARGUMENT, "built in");
}

static void the_first_failure_of_a_nested_construction_is_the_one_reported(void **state) {
    (void)state;
    gw_module *model = GW_SEQUENTIAL(gw_nn_linear(2, 0, NULL), gw_nn_relu());
    gw_train(model);
    gw_optimizer *optimizer = gw_optim_sgd(model, 0.1, NULL);
    gw_forward(model, gw_ones(GW_SHAPE(1, 2)));
    assert_status(gw_optim_step(optimizer), GW_ERR_ARGUMENT, "gw_nn_linear: out_features must be at least 1");
}

static gw_tensor *subtract_inputs(gw_module *self, gw_tensor *const *inputs, size_t count, void *user) {
    (void)self;
    (void)user;
    return count == 2 ? gw_sub(inputs[0], inputs[1]) : NULL;
}

static void a_module_may_take_several_inputs(void **state) {
    (void)state;
    gw_module *module = gw_module_new_many("Difference", subtract_inputs, NULL);
    gw_tensor *a = FLOATS(GW_SHAPE(2), 5, 7);
    assert_close(gw_forward_many(module, GW_TENSORS(a, gw_ones_like(a))), FLOATS(GW_SHAPE(2), 4, 6), 0);
    assert_refused(gw_forward(module, a), GW_ERR_STATE, "the forward of Difference returned NULL");
    assert_refused(gw_forward_many(gw_nn_relu(), GW_TENSORS(a, a)), GW_ERR_ARGUMENT, "ReLU takes one input, but got 2");
}

static void count_call(void *counter) {
    ++*(int *)counter;
}

static void the_destructor_runs_once_when_the_last_holder_goes(void **state) {
    (void)state;
    int calls = 0;
    gw_scope *scope = gw_scope_begin();
    gw_module *child = gw_module_set_destructor(gw_module_new("Child", NULL, &calls), count_call);
    gw_module *model = gw_module_retain(GW_SEQUENTIAL(child, child));
    gw_scope_end(scope);
    assert_ptr_equal(gw_module_user(child), &calls);
    assert_int_equal(calls, 0);
    gw_module_release(model);
    assert_int_equal(calls, 1);
}

static gw_tensor *keep_features(gw_module *self, gw_tensor *x, void *user) {
    (void)self;
    gw_tensor **kept = user;
    kept[0] = x;
    kept[1] = gw_add_scalar(x, 1);
    return gw_neg(kept[1]);
}

static void what_a_forward_keeps_lasts_as_long_as_the_callers_scope(void **state) {
    (void)state;
    gw_tensor *kept[2];
    gw_module *inner = GW_SEQUENTIAL(gw_nn_relu(), gw_module_new("Probe", keep_features, kept), gw_nn_relu());
    gw_forward(GW_SEQUENTIAL(gw_nn_relu(), inner, gw_nn_tanh()), FLOATS(GW_SHAPE(2), -1, 2));
    assert_close(kept[0], FLOATS(GW_SHAPE(2), 0, 2), 0);
    assert_close(kept[1], FLOATS(GW_SHAPE(2), 1, 3), 0);
}

static void modes_freezing_and_conversion_reach_every_descendant(void **state) {
    (void)state;
    gw_module *model = GW_SEQUENTIAL(GW_SEQUENTIAL(gw_nn_batch_norm(2, NULL)));
    gw_module *norm = gw_module_child(model, "0.0");
    gw_tensor *x = gw_randn(GW_SHAPE(3, 2));
    gw_tensor *plain = gw_forward(model, x);
    assert_ptr_equal(gw_convert_sync_batch_norm(model), model);
    assert_string_equal(gw_module_type_name(norm), "SyncBatchNorm");
    assert_close(gw_forward(model, x), plain, 0);

    assert_ok(gw_backward(gw_sum(plain), 0));
    gw_module_zero_grad(model);
    assert_null(gw_tensor_grad(gw_module_parameter(norm, "bias")));
    gw_eval(model);
    gw_module_set_requires_grad(model, false);
    assert_false(gw_module_is_training(norm));
    assert_false(gw_requires_grad(gw_forward(model, x)));
    assert_true(gw_item(gw_module_buffer(norm, "num_batches_tracked")) == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(tensors_are_listed_with_pytorchs_names_and_in_its_order),
        RUNTIME_TEST(lists_follow_later_additions_and_survive_unrelated_ones),
        RUNTIME_TEST(errors_carry_the_qualified_name_however_the_model_was_put_together),
        RUNTIME_TEST(a_tied_weight_is_listed_once_and_keeps_its_first_name),
        RUNTIME_TEST(parameters_cut_from_one_tensor_all_train),
        RUNTIME_TEST(a_wrapper_outlasts_a_frozen_parameter_that_stops_being_a_leaf),
        RUNTIME_TEST(options_from_an_older_header_are_read_without_their_padding),
        RUNTIME_TEST(replacing_a_buffer_is_no_write_to_the_old_one),
        RUNTIME_TEST(bad_members_are_refused),
        RUNTIME_TEST(the_first_failure_of_a_nested_construction_is_the_one_reported),
        RUNTIME_TEST(a_module_may_take_several_inputs),
        RUNTIME_TEST(the_destructor_runs_once_when_the_last_holder_goes),
        RUNTIME_TEST(what_a_forward_keeps_lasts_as_long_as_the_callers_scope),
        RUNTIME_TEST(modes_freezing_and_conversion_reach_every_descendant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
