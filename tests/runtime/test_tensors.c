/* Making and reading tensors, errors, scopes and threads. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/runtime/checks.h"

static void the_first_failure_sticks_until_a_status_reports_it(void **state) {
    (void)state;
    gw_tensor *x = random_leaf(GW_SHAPE(2, 3));
    char place[64];
    snprintf(place, sizeof place, "test_tensors.c:%d: gw_add: shapes [2, 3] and [4]", __LINE__ + 1);
    gw_tensor *broken = gw_add(x, gw_ones(GW_SHAPE(4)));
    assert_null(gw_sum(gw_relu(broken)));
    assert_status(gw_backward(gw_sum(x), 0), GW_ERR_SHAPE, place);
    assert_null(gw_tensor_grad(x));
    assert_ok(gw_backward(gw_sum(x), 0));
}

static void bad_shapes_and_arguments_name_the_cause(void **state) {
    (void)state;
    gw_tensor *x = gw_ones(GW_SHAPE(2, 3));
    assert_refused(gw_zeros(GW_SHAPE(2, -3)), GW_ERR_SHAPE, "[2, -3] has a negative size");
    assert_refused(gw_zeros(GW_SHAPE(INT64_MAX, 4)), GW_ERR_SHAPE, "too many elements");
    assert_refused(gw_zeros((gw_shape){.ndim = 9}), GW_ERR_SHAPE, "not 9");
    assert_refused(gw_reshape(x, GW_SHAPE(4, -1)), GW_ERR_SHAPE, "[4, -1] cannot hold the 6 elements");
    assert_refused(gw_matmul(x, x), GW_ERR_SHAPE, "[2, 3] and [2, 3] cannot be multiplied");
    assert_refused(gw_softmax(x, 2), GW_ERR_SHAPE, "dimension 2 is out of range");
    assert_refused(gw_permute(x, GW_DIMS(0, -2)), GW_ERR_SHAPE, "listed twice");
    assert_refused(gw_expand(x, GW_SHAPE(4, 3)), GW_ERR_SHAPE, "[2, 3] does not broadcast to [4, 3]");
    assert_refused(gw_add_(gw_ones(GW_SHAPE(3)), x), GW_ERR_SHAPE, "[2, 3] does not broadcast to [3]");
    assert_refused(gw_cat(GW_TENSORS(x, gw_ones(GW_SHAPE(3, 2))), 0), GW_ERR_SHAPE, "must match");
    assert_refused(gw_select(x, 1, 3), GW_ERR_ARGUMENT, "index 3 is out of range");
    assert_refused(gw_index_select(x, 0, gw_arange(0, 3)), GW_ERR_ARGUMENT, "index 2 is out of range");
    assert_refused(gw_gather(x, 0, x), GW_ERR_ARGUMENT, "must be int64");
    assert_refused(gw_exp(gw_arange(0, 3)), GW_ERR_ARGUMENT, "must be float32");
    assert_refused(gw_mul(x, NULL), GW_ERR_ARGUMENT, "`b` is NULL");
    assert_true(isnan(gw_item(x)));
    assert_status(gw_check(), GW_ERR_SHAPE, "one element");
}

static void options_must_come_from_their_defaults(void **state) {
    (void)state;
    assert_refused(gw_nn_linear(2, 2, &(gw_linear_options){.bias = true}), GW_ERR_ARGUMENT, "gw_linear_defaults");
}

static void tensors_without_elements_pass_through_ops(void **state) {
    (void)state;
    gw_tensor *x = random_leaf(GW_SHAPE(0, 3));
    gw_tensor *weight = random_leaf(GW_SHAPE(3, 2));
    gw_tensor *y = gw_cat(GW_TENSORS(gw_matmul(gw_relu(x), weight), gw_slice(weight, 0, 2, 1, 1)), 0);
    assert_close(gw_sum_dims(y, GW_DIMS(0), false), gw_zeros(GW_SHAPE(2)), 0);
    assert_true(isnan(gw_item(gw_mean(y))));
    assert_ok(gw_backward(gw_sum(y), 0));
    assert_close(gw_tensor_grad(weight), gw_zeros_like(weight), 0);
}

static void integers_keep_every_bit(void **state) {
    (void)state;
    const int64_t large = (INT64_C(1) << 60) + 1;
    gw_tensor *x = INTEGERS(GW_SHAPE(2), large, -3);
    int64_t values[2];
    assert_ok(gw_to_int64s(gw_flip(gw_add_scalar(x, 1), 0), values, 2));
    assert_true(values[0] == -2 && values[1] == large + 1);
    assert_false(gw_equal(x, INTEGERS(GW_SHAPE(2), large - 1, -3)));
    assert_true(gw_equal(x, gw_clone(x)));
    assert_refused(gw_add_scalar_(x, 0.5), GW_ERR_ARGUMENT, "cannot take the value 0.5");
}

static void a_seed_repeats_its_numbers(void **state) {
    (void)state;
    enum { COUNT = 4000 };
    gw_seed(3);
    gw_tensor *first = gw_randn(GW_SHAPE(COUNT));
    assert_false(gw_equal(first, gw_randn(GW_SHAPE(COUNT))));
    gw_seed(3);
    assert_true(gw_equal(first, gw_randn(GW_SHAPE(COUNT))));
    assert_float_equal(gw_item(gw_var_dims(first, GW_DIMS(0), true, false)), 1, 0.1);
    assert_float_equal(gw_item(gw_mean(gw_uniform_(first, 2, 4))), 3, 0.05);
    assert_float_equal(gw_item(gw_mean(gw_to_dtype(gw_randint(-1, 2, GW_SHAPE(COUNT)), GW_FLOAT32))), 0, 0.05);

    gw_tensor *ones = gw_ones(GW_SHAPE(50));
    assert_close(gw_scatter_add(gw_zeros_like(ones), 0, gw_randperm(50), ones), ones, 0);
}

static void a_mapped_tensor_is_out_of_use_until_it_is_stored(void **state) {
    (void)state;
    gw_tensor *base = FLOATS(GW_SHAPE(2, 2), 1, 2, 3, 4);
    gw_tensor *column = gw_select(base, 1, 1);
    float *values = gw_tensor_map(column);
    assert_non_null(values);
    values[0] += values[1];
    assert_refused(gw_sum(base), GW_ERR_STATE, "gw_tensor_unmap");
    assert_ok(gw_tensor_unmap(column));
    assert_close(base, FLOATS(GW_SHAPE(2, 2), 1, 6, 3, 4), 0);
    assert_status(gw_tensor_unmap(column), GW_ERR_STATE, "not mapped");
}

static void ending_a_scope_ends_those_inside_it(void **state) {
    (void)state;
    gw_scope *outer = gw_scope_begin();
    gw_scope *inner = gw_scope_begin();
    gw_tensor *kept = gw_retain(gw_ones(GW_SHAPE(1)));
    gw_scope_end(outer);
    assert_float_equal(gw_item(kept), 1, 0);
    gw_release(kept);
    gw_scope_end(inner);
    assert_status(gw_check(), GW_ERR_STATE, "already ended");
}

enum { THREADS = 3, ROUNDS = 50 };

/* Leaves a failure and grad mode off behind, which its thread alone must see. */
static void *add_to_shared_gradient(void *weight) {
    bool ok = true;
    for (int i = 0; i < ROUNDS; i++) {
        ok = ok && gw_backward(gw_sum(gw_mul(weight, weight)), 0) == GW_OK;
    }
    gw_set_grad_enabled(false);
    gw_neg(NULL);
    return ok ? weight : NULL;
}

static void threads_share_tensors_but_not_errors_or_grad_mode(void **state) {
    (void)state;
    gw_tensor *weight = gw_set_requires_grad(gw_ones(GW_SHAPE(1)), true);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, add_to_shared_gradient, weight), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_non_null(result);
    }
    assert_true(gw_is_grad_enabled());
    assert_float_equal(gw_item(gw_tensor_grad(weight)), 2 * THREADS * ROUNDS, 0);
}

static void init_refuses_bad_settings_and_an_unwritable_database(void **state) {
    (void)state;
    assert_status(gw_init(), GW_ERR_STATE, "already running");
    gw_shutdown();
    assert_refused(gw_ones(GW_SHAPE(1)), GW_ERR_STATE, "call gw_init first");

    setenv("GRADWATCH_ON_CONFLICT", "shrug", 1);
    assert_status(gw_init(), GW_ERR_ARGUMENT, "shrug");
    unsetenv("GRADWATCH_ON_CONFLICT");

    unsetenv("GRADWATCH_NO_TRACE");
    setenv("GRADWATCH_DB", "/dev/null/trace.db", 1);
    assert_status(gw_init(), GW_ERR_IO, "/dev/null/trace.db");
    unsetenv("GRADWATCH_DB");
}

static void calls_after_a_failed_init_repeat_its_cause(void **state) {
    (void)state;
    gw_shutdown();
    setenv("GRADWATCH_ON_CONFLICT", "shrug", 1);
    assert_status(gw_init(), GW_ERR_ARGUMENT, "shrug");
    unsetenv("GRADWATCH_ON_CONFLICT");
    gw_module *model = gw_ddp(GW_SEQUENTIAL(gw_nn_linear(2, 2, NULL)), NULL);
    assert_status(gw_optim_step(gw_optim_sgd(model, 0.1, NULL)), GW_ERR_ARGUMENT, "shrug");

    assert_ok(gw_init());
    gw_shutdown();
    assert_refused(gw_ones(GW_SHAPE(1)), GW_ERR_STATE, "not running");
}

static void indexing_keeps_every_bit_of_an_integer(void **state) {
    (void)state;
    const int64_t odd = INT64_MAX - 2;
    gw_tensor *x = INTEGERS(GW_SHAPE(2), odd, -odd), *swap = INTEGERS(GW_SHAPE(2), 1, 0);
    assert_true(gw_equal(gw_gather(x, 0, swap), INTEGERS(GW_SHAPE(2), -odd, odd)));
    assert_true(gw_equal(gw_index_select(gw_flip(x, 0), 0, swap), x));
    assert_true(gw_equal(gw_scatter_add(x, 0, swap, swap), INTEGERS(GW_SHAPE(2), odd, 1 - odd)));
    assert_true(gw_equal(gw_masked_fill(x, FLOATS(GW_SHAPE(2), 0, 1), -100), INTEGERS(GW_SHAPE(2), odd, -100)));
    assert_int_equal(gw_numel(gw_index_select(x, 0, gw_arange(0, 0))), 0);
    assert_refused(gw_masked_fill(x, gw_eq(x, x), 0.5), GW_ERR_ARGUMENT, "cannot take the value 0.5");
    assert_refused(gw_where(gw_eq(x, x), x, gw_eq(x, x)), GW_ERR_ARGUMENT, "`b` must be int64");
    assert_refused(gw_gather(x, 0, x), GW_ERR_ARGUMENT, "out of range");
}

int main(void) {
    const struct CMUnitTest tests[] = {RUNTIME_TEST(the_first_failure_sticks_until_a_status_reports_it),
                                       RUNTIME_TEST(bad_shapes_and_arguments_name_the_cause),
                                       RUNTIME_TEST(options_must_come_from_their_defaults),
                                       RUNTIME_TEST(tensors_without_elements_pass_through_ops),
                                       RUNTIME_TEST(integers_keep_every_bit),
                                       RUNTIME_TEST(indexing_keeps_every_bit_of_an_integer),
                                       RUNTIME_TEST(calls_after_a_failed_init_repeat_its_cause),
                                       RUNTIME_TEST(a_seed_repeats_its_numbers),
                                       RUNTIME_TEST(a_mapped_tensor_is_out_of_use_until_it_is_stored),
                                       RUNTIME_TEST(ending_a_scope_ends_those_inside_it),
                                       RUNTIME_TEST(threads_share_tensors_but_not_errors_or_grad_mode),
                                       RUNTIME_TEST(init_refuses_bad_settings_and_an_unwritable_database)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
