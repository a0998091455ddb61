/* Objects that are used after they have ended. tests/faults tries every function; this is about what the error knows.
 */
#include "tests/runtime/checks.h"

static gw_tensor *ended_tensor(void) {
    gw_scope *scope = gw_scope_begin();
    gw_tensor *x = gw_eye(7);
    gw_scope_end(scope);
    return x;
}

static void make_and_end(int count) {
    gw_scope *scope = gw_scope_begin();
    gw_tensor *x = gw_ones(GW_SHAPE(1));
    for (int i = 0; i < count; i++) {
        gw_detach(x);
    }
    gw_scope_end(scope);
}

static void a_tensor_is_still_known_after_a_step_of_very_many_others(void **state) {
    (void)state;
    enum { MANY = 30000 };
    make_and_end(MANY);
    gw_tensor *x = ended_tensor();
    make_and_end(MANY);
    make_and_end(MANY);
    assert_refused(gw_sum(x), GW_ERR_STATE, "[7, 7] tensor from gw_eye at");
}

static void a_release_too_many_is_refused_and_frees_nothing(void **state) {
    (void)state;
    gw_tensor *x = gw_retain(gw_ones(GW_SHAPE(1)));
    gw_release(x);
    gw_release(x);
    assert_status(gw_check(), GW_ERR_STATE, "released more often than it was retained");
    assert_true(gw_item(x) == 1);
}

static void the_error_says_what_ended_an_object_that_outlived_its_scope(void **state) {
    (void)state;
    gw_scope *scope = gw_scope_begin();
    gw_module *layer = gw_module_retain(gw_nn_linear(2, 3, NULL));
    gw_tensor *weight = gw_module_parameter(layer, "weight");
    gw_scope_end(scope);
    assert_int_equal(gw_numel(weight), 6);
    gw_module_release(layer);
    assert_refused(gw_sum(weight), GW_ERR_STATE, "[3, 2] parameter from gw_nn_linear");
    assert_refused(gw_forward(layer, gw_eye(2)), GW_ERR_STATE, "freed by gw_module_release at");
}

int main(void) {
    const struct CMUnitTest tests[] = {RUNTIME_TEST(a_tensor_is_still_known_after_a_step_of_very_many_others),
                                       RUNTIME_TEST(a_release_too_many_is_refused_and_frees_nothing),
                                       RUNTIME_TEST(the_error_says_what_ended_an_object_that_outlived_its_scope)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
