/* User-defined functions. */
#include <stdlib.h>
#include <string.h>

#include "gradwatch/ops.h"
#include "runtime/autograd/view.h"
#include "support/array.h"

enum { NAME_BYTES = 64 };

struct gw_function_ctx {
    /* In forward. */
    gw_tensor *const *inputs;
    size_t input_count;
    bool records;
    gw_tensor **to_save;
    size_t save_count, save_capacity;
    /* In backward. */
    const gw_backward_call *call;
};

typedef struct {
    gw_function_backward_fn *backward;
    void *user;
    char name[NAME_BYTES];
} function_params;

static void check_gradient(const gw_backward_call *call, size_t input) {
    const gw_tensor *grad = call->grads[input];
    if (!grad || !call->needed[input] || !gw_float_arg(grad, "grad_inputs[i]")) {
        return;
    }
    const gw_shape *expected = gw_input_shape(call, input);
    if (!gw_shape_equal(&grad->layout.shape, expected)) {
        gw_fail(GW_ERR_SHAPE, "the backward of %s gave input %zu a gradient of shape %s, not %s", call->node->name,
                input, gw_shape_text(&grad->layout.shape).text, gw_shape_text(expected).text);
    }
}

static void function_backward(const gw_backward_call *call) {
    const function_params *function = call->params;
    gw_function_ctx ctx = {.input_count = call->node->input_count, .call = call};
    bool grad_enabled = gw_is_grad_enabled();
    /* Other branches of the graph may share the gradient, and would be silently wrong if the user wrote to it. */
    gw_tensor *grad = gw_tensor_is_private(call->grad) ? call->grad : gw_clone(call->grad);
    if (!grad) {
        return;
    }
    gw_status status = function->backward(&ctx, grad, call->grads, function->user);
    gw_set_grad_enabled(grad_enabled);
    if (status != GW_OK) {
        /* It may have taken the status from a call that failed, whose message then tells why. */
        char *cause = strdup(gw_last_error());
        gw_fail(status, "the backward of %s returned status %d%s%s", function->name, (int)status,
                cause && *cause ? "; the latest failure was: " : "", cause ? cause : "");
        free(cause);
    }
    for (size_t i = 0; i < ctx.input_count; i++) {
        check_gradient(call, i);
    }
}

static const gw_op function_op = {
    .name = "function", .backward = function_backward, .params_size = sizeof(function_params), .reads_unknown = true};

static int64_t differentiated_versions(const gw_function_ctx *ctx) {
    int64_t sum = 0;
    for (size_t i = 0; ctx->records && i < ctx->input_count; i++) {
        sum += gw_tensor_node(ctx->inputs[i]) ? ctx->inputs[i]->storage->version : 0;
    }
    return sum;
}

static gw_tensor *run_forward(gw_function_ctx *ctx, const char *name, gw_function_forward_fn *forward, void *user) {
    int64_t versions = differentiated_versions(ctx);
    bool grad_enabled = gw_set_grad_enabled(false);
    gw_tensor *result = forward(ctx, ctx->inputs, user);
    gw_set_grad_enabled(grad_enabled);
    if (!result) {
        gw_fail(GW_ERR_ARGUMENT, "the forward of %s returned NULL", name);
    } else if (!gw_given(result, "the forward's result")) {
        return NULL;
    } else if (differentiated_versions(ctx) != versions) {
        gw_fail(GW_ERR_STATE, "the forward of %s wrote in place to an input that requires grad: write to a clone",
                name);
        return NULL;
    }
    return result;
}

/* The output is a new tensor, so that a forward may return its input, as gradient reversal does. */
static gw_tensor *record(const gw_function_ctx *ctx, gw_tensor *result, const function_params *function) {
    gw_tensor *output = gw_detach(result);
    gw_node_size size = {.inputs = ctx->input_count, .saves = ctx->save_count};
    gw_node *node = output ? gw_node_new(&function_op, &output->layout.shape, size, function) : NULL;
    if (!node) {
        return NULL;
    }
    node->name = ((const function_params *)node->params)->name;
    gw_node_connect(node, ctx->inputs);
    gw_tensor_set_node(output, node);
    bool result_is_input = false;
    for (size_t i = 0; i < ctx->input_count; i++) {
        result_is_input = result_is_input || ctx->inputs[i] == result;
        if (!output->base && ctx->inputs[i]->storage == output->storage) {
            gw_view_mark_opaque(output, ctx->inputs[i]);
        }
    }
    for (size_t slot = 0; slot < ctx->save_count; slot++) {
        gw_tensor *x = ctx->to_save[slot];
        gw_save(node, slot, x == result && !result_is_input ? output : x, GW_READ_BY_ALL);
    }
    return output;
}

gw_tensor *gw_function_apply(const char *name, gw_function_forward_fn *forward, gw_function_backward_fn *backward,
                             gw_tensor *const *inputs, size_t count, void *user) {
    if (!forward || !backward) {
        gw_fail_null(forward ? "backward" : "forward");
        return NULL;
    }
    if (!gw_given(name, "name") || !gw_tensor_args(inputs, count, "inputs")) {
        return NULL;
    }
    gw_function_ctx ctx = {.inputs = inputs, .input_count = count, .records = gw_would_record(inputs, count)};
    gw_tensor *result = run_forward(&ctx, name, forward, user);
    if (result && ctx.records && result->dtype == GW_FLOAT32) {
        function_params function = {.backward = backward, .user = user};
        memcpy(function.name, name, strnlen(name, NAME_BYTES - 1));
        result = record(&ctx, result, &function);
    }
    for (size_t slot = 0; slot < ctx.save_count; slot++) {
        gw_unref(ctx.to_save[slot]);
    }
    free(ctx.to_save);
    return result;
}

void gw_save_for_backward(gw_function_ctx *ctx, gw_tensor *x) {
    if (!gw_given(ctx, "ctx") || !gw_tensor_arg(x, "x")) {
        return;
    }
    if (ctx->call) {
        gw_fail(GW_ERR_STATE, "only a function's forward can save a tensor");
    } else if (!GW_RESERVE(ctx->to_save, ctx->save_capacity, ctx->save_count + 1)) {
        gw_fail_memory();
    } else {
        ctx->to_save[ctx->save_count++] = gw_ref(x);
    }
}

gw_tensor *gw_saved_tensor(gw_function_ctx *ctx, size_t index) {
    if (!gw_given(ctx, "ctx")) {
        return NULL;
    }
    if (!ctx->call) {
        gw_fail(GW_ERR_STATE, "only a function's backward can read a saved tensor");
        return NULL;
    }
    if (index >= ctx->call->node->save_count) {
        gw_fail(GW_ERR_ARGUMENT, "%s saved %zu tensors, so there is none at index %zu", ctx->call->node->name,
                ctx->call->node->save_count, index);
        return NULL;
    }
    return gw_saved_value(ctx->call, index);
}

bool gw_needs_input_grad(gw_function_ctx *ctx, size_t index) {
    if (!gw_given(ctx, "ctx")) {
        return false;
    }
    if (index >= ctx->input_count) {
        return gw_fail(GW_ERR_ARGUMENT, "the function has %zu inputs, so there is none at index %zu", ctx->input_count,
                       index);
    }
    return ctx->call ? ctx->call->needed[index] : ctx->records && gw_tensor_node(ctx->inputs[index]);
}
