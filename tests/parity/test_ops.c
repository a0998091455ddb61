/* Every op against PyTorch 1.13: its output, its gradients, what it saves, and which gradients read each save. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/parity/expected.h"
#include "tests/parity/op_cases.h"

/* Each element must be within TOLERANCE * (1 + |expected|). */
static const double TOLERANCE = 1e-5;

enum { MOST_INPUTS = 6, ALL_INPUTS = -1 };

typedef struct {
    const op_case *op;
    gw_tensor *inputs[MOST_INPUTS];
    size_t count;
} op_call;

static const op_case *find_in(const op_case *cases, const json_t *record) {
    while (cases->name && strcmp(cases->name, record_name(record)) != 0) {
        cases++;
    }
    return cases->name ? cases : NULL;
}

static const json_t *item(const json_t *record, const char *list, size_t index) {
    const json_t *value = json_array_get(json_object_get(record, list), index);
    return json_is_null(value) ? NULL : value;
}

/* `differentiable` is the one input that requires grad, or ALL_INPUTS for each that did in PyTorch. */
static op_call prepare(const json_t *record, int differentiable) {
    op_call call = {.count = json_array_size(json_object_get(record, "inputs"))};
    const op_case *lists[] = {tensor_ops, layer_ops, layer_corners};
    for (size_t i = 0; !call.op && i < sizeof lists / sizeof *lists; i++) {
        call.op = find_in(lists[i], record);
    }
    assert_non_null(call.op);
    for (size_t i = 0; i < call.count; i++) {
        call.inputs[i] = decode_tensor(item(record, "inputs", i));
        if (item(record, "grads", i) && (differentiable == ALL_INPUTS || differentiable == (int)i)) {
            gw_set_requires_grad(call.inputs[i], true);
        }
    }
    return call;
}

static gw_tensor *apply(gw_tensor *const *inputs, const void *user) {
    const op_case *op = user;
    gw_tensor *output = op->unary    ? op->unary(inputs[0])
                        : op->binary ? op->binary(inputs[0], inputs[1])
                                     : op->general(inputs);
    assert_ok(gw_check());
    return output;
}

static bool has_gradients(const json_t *record) {
    return json_array_size(json_object_get(record, "writes")) > 0;
}

static void assert_gradients(const json_t *record, const op_call *call, gw_tensor *output, unsigned flags) {
    assert_ok(gw_backward(weighted_sum(output), flags));
    for (size_t i = 0; i < call->count; i++) {
        if (item(record, "grads", i)) {
            assert_close(gw_tensor_grad(call->inputs[i]), decode_tensor(item(record, "grads", i)), TOLERANCE);
            gw_tensor_zero_grad(call->inputs[i]);
        }
    }
}

static void outputs_gradients_and_statistics_match(void **state) {
    const json_t *record = *state;
    op_call call = prepare(record, ALL_INPUTS);
    gw_tensor *output = apply(call.inputs, call.op);
    gw_tensor *expected = decode_tensor(json_object_get(record, "output"));
    assert_int_equal(gw_tensor_dtype(output), gw_tensor_dtype(expected));
    assert_close(output, expected, TOLERANCE);
    for (size_t i = 0; i < call.count; i++) {
        const json_t *after = item(record, "after", i);
        assert_close(call.inputs[i], decode_tensor(after ? after : item(record, "inputs", i)), TOLERANCE);
        assert_int_equal(gw_tensor_version(call.inputs[i]), 0);
    }
    if (has_gradients(record)) {
        /* Many ops have a fused backward and a differentiable one. */
        assert_gradients(record, &call, output, GW_RETAIN_GRAPH);
        assert_gradients(record, &call, output, GW_CREATE_GRAPH);
    }
}

/* '-' if the write is no conflict, 'h' if a harmless one, and 'w' if the gradient would be wrong. */
static char harm_of_write(const json_t *record, int differentiable, int wanted, size_t victim) {
    gw_scope *scope = gw_scope_begin();
    op_call call = prepare(record, differentiable);
    gw_tensor *output = apply(call.inputs, call.op);
    gw_tensor *loss = weighted_sum(output);
    gw_tensor *written = gw_detach(victim < call.count ? call.inputs[victim] : output);
    gw_fill_(written, gw_tensor_dtype(written) == GW_INT64 ? 0 : NAN);
    assert_ok(gw_check());
    char result = '-';
    if (!gw_grad(loss, call.inputs[wanted], 0)) {
        assert_status(gw_check(), GW_ERR_STALE_TENSOR, "modified by an inplace operation");
        result = strstr(gw_last_error(), "harmless") ? 'h' : 'w';
    }
    gw_scope_end(scope);
    return result;
}

static void assert_harms(const json_t *record, int differentiable, int wanted, const char *expected) {
    char actual[MOST_INPUTS + 2] = {0};
    for (size_t victim = 0; victim < strlen(expected); victim++) {
        actual[victim] = harm_of_write(record, differentiable, wanted, victim);
    }
    if (strcmp(actual, expected) != 0) {
        fail_msg("for gradient %d %s, writes to the inputs and the output give %s, and in PyTorch %s", wanted,
                 differentiable == ALL_INPUTS ? "among all" : "alone", actual, expected);
    }
}

static void a_write_before_backward_does_the_harm_that_it_does_in_pytorch(void **state) {
    const json_t *record = *state;
    size_t index;
    json_t *writes;
    json_array_foreach(json_object_get(record, "writes"), index, writes) {
        int wanted = (int)json_integer_value(json_object_get(writes, "wanted"));
        assert_harms(record, ALL_INPUTS, wanted, json_string_value(json_object_get(writes, "among_all")));
        assert_harms(record, wanted, wanted, json_string_value(json_object_get(writes, "alone")));
    }
}

static void the_error_names_the_save_that_pytorch_checks_first(void **state) {
    const json_t *record = *state;
    op_call call = prepare(record, ALL_INPUTS);
    gw_tensor *loss = weighted_sum(apply(call.inputs, call.op));
    for (size_t i = 0; i < call.count; i++) {
        for (size_t writes = 0; writes <= i; writes++) {
            gw_add_scalar_(gw_detach(call.inputs[i]), 0);
        }
    }
    int version = (int)json_integer_value(json_object_get(record, "first_stale"));
    if (version == 0) {
        assert_ok(gw_backward(loss, 0));
        return;
    }
    assert_status(gw_backward(loss, 0), GW_ERR_STALE_TENSOR, "is at version ");
    const char *first_mention = strstr(gw_last_error(), "is at version ") + strlen("is at version ");
    assert_int_equal(strtol(first_mention, NULL, 10), version);
}

static bool is_smooth_layer(const json_t *record) {
    return find_in(layer_ops, record) != NULL;
}

static void two_derivatives_match_finite_differences(void **state) {
    op_call call = prepare(*state, ALL_INPUTS);
    gw_seed(1);
    check_gradients(record_name(*state), apply, call.inputs, call.count, call.op);
}

#define RUN(test, applies) run_for_records(#test, records, applies, test)

int main(void) {
    json_t *records = expected_records("ops.json");
    if (!records || start_runtime(NULL) != 0) {
        return EXIT_FAILURE;
    }
    int failures = RUN(outputs_gradients_and_statistics_match, NULL);
    failures += RUN(a_write_before_backward_does_the_harm_that_it_does_in_pytorch, has_gradients);
    failures += RUN(the_error_names_the_save_that_pytorch_checks_first, has_gradients);
    failures += RUN(two_derivatives_match_finite_differences, is_smooth_layer);
    json_decref(records);
    return stop_runtime(NULL) == 0 && failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
