/* An optimizer's life and its step. The arithmetic is in algorithms.c. */
#include "runtime/optim/optimizer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/autograd/leaf.h"
#include "runtime/autograd/write.h"
#include "runtime/core/trace.h"
#include "runtime/distributed/unreduced.h"

void gw_optim_state_set(gw_optim_state *state, const gw_optim_state *value) {
    state->steps = value->steps;
    for (size_t i = 0; i < GW_MAX_MOMENTS; i++) {
        gw_tensor *previous = state->moments[i];
        state->moments[i] = gw_ref(value->moments[i]);
        gw_unref(previous);
    }
}

static void destroy_optimizer(gw_object *object) {
    gw_optimizer *optimizer = (gw_optimizer *)object;
    gw_idle_steps_end(&optimizer->idle);
    for (size_t i = 0; i < optimizer->count; i++) {
        gw_unref(optimizer->parameters[i]);
        if (optimizer->states) {
            gw_optim_state_set(&optimizer->states[i], &(gw_optim_state){0});
        }
    }
    for (size_t i = 0; i < optimizer->group_count; i++) {
        gw_unref(optimizer->groups[i] == optimizer ? NULL : optimizer->groups[i]);
    }
    free(optimizer->groups);
    free(optimizer->parameters);
    free(optimizer->states);
    free(optimizer->updates);
}

static void describe_optimizer(const gw_handle *ended, char *text, size_t size) {
    snprintf(text, size, "an optimizer (%s)", ((const gw_optimizer *)ended)->algorithm->name);
}

static gw_handle_kind optimizer_kind = {.size = sizeof(gw_optimizer),
                                        .destroy = destroy_optimizer,
                                        .describe = describe_optimizer,
                                        .how_to_keep = "make it outside that scope, or call gw_optim_retain",
                                        .lock = PTHREAD_MUTEX_INITIALIZER};

static bool can_optimize(gw_tensor *const *parameters, size_t index) {
    gw_tensor *parameter = parameters[index];
    if (!gw_float_arg(parameter, "a parameter")) {
        return false;
    }
    if (!gw_tensor_is_leaf(parameter)) {
        return gw_fail(GW_ERR_ARGUMENT, "cannot optimize parameter %zu, which is not a leaf", index);
    }
    if (!gw_layout_is_dense(&parameter->layout)) {
        return gw_fail(GW_ERR_ARGUMENT, "cannot optimize parameter %zu, which is not contiguous", index);
    }
    for (size_t earlier = 0; earlier < index; earlier++) {
        if (parameters[earlier] == parameter) {
            return gw_fail(GW_ERR_ARGUMENT, "parameters %zu and %zu are the same tensor", earlier, index);
        }
    }
    return true;
}

static bool lr_is_valid(double lr) {
    return (lr >= 0 && isfinite(lr)) || gw_fail(GW_ERR_ARGUMENT, "%g is not a valid learning rate", lr);
}

/* In the innermost scope, and without groups yet. */
static gw_optimizer *new_optimizer(const gw_algorithm *algorithm, gw_tensor *const *parameters, size_t count,
                                   size_t group_count) {
    for (size_t i = 0; i < count; i++) {
        if (!can_optimize(parameters, i)) {
            return NULL;
        }
    }
    gw_optimizer *optimizer = gw_handle_new(&optimizer_kind);
    if (!optimizer) {
        return NULL;
    }
    optimizer->algorithm = algorithm;
    optimizer->parameters = gw_calloc(count, sizeof *optimizer->parameters);
    optimizer->groups = gw_calloc(group_count, sizeof *optimizer->groups);
    if (!optimizer->parameters || !optimizer->groups) {
        gw_unref(optimizer);
        return NULL;
    }
    for (; optimizer->count < count; optimizer->count++) {
        optimizer->parameters[optimizer->count] = gw_ref(parameters[optimizer->count]);
    }
    return gw_scope_adopt(optimizer);
}

gw_optimizer *gw_optimizer_new(const gw_algorithm *algorithm, gw_optim_args args, double lr,
                               gw_tensor *const *parameters, size_t count) {
    const bool ok = (count > 0 || gw_fail(GW_ERR_ARGUMENT, "the optimizer got an empty parameter list")) &&
                    gw_given(parameters, "parameters") && lr_is_valid(lr);
    gw_optimizer *optimizer = ok ? new_optimizer(algorithm, parameters, count, 1) : NULL;
    if (!optimizer) {
        return NULL;
    }
    optimizer->groups[optimizer->group_count++] = optimizer;
    optimizer->args = args;
    optimizer->lr = lr;
    optimizer->states = gw_calloc(count, sizeof *optimizer->states);
    optimizer->updates = gw_calloc(count, sizeof *optimizer->updates);
    return optimizer->states && optimizer->updates ? optimizer : NULL;
}

gw_optimizer *gw_optim_groups(gw_optimizer *const *groups, size_t count) {
    if (!(count > 0 || gw_fail(GW_ERR_ARGUMENT, "the list of groups is empty")) || !gw_given(groups, "groups")) {
        return NULL;
    }
    size_t parameter_count = 0, group_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!gw_given(groups[i], "a group")) {
            return NULL;
        }
        parameter_count += groups[i]->count;
        group_count += groups[i]->group_count;
    }
    gw_tensor **parameters = gw_calloc(parameter_count, sizeof *parameters);
    for (size_t i = 0, at = 0; parameters && i < count; at += groups[i++]->count) {
        memcpy(parameters + at, groups[i]->parameters, groups[i]->count * sizeof *parameters);
    }
    gw_optimizer *all =
        parameters ? new_optimizer(groups[0]->algorithm, parameters, parameter_count, group_count) : NULL;
    free(parameters);
    for (size_t i = 0; all && i < count; i++) {
        for (size_t inner = 0; inner < groups[i]->group_count; inner++) {
            all->groups[all->group_count++] = gw_ref(groups[i]->groups[inner]);
        }
    }
    return all;
}

/* Does all that may fail for want of memory, or through misuse, before any parameter changes. */
static bool prepare_step(gw_optimizer *optimizer) {
    for (size_t i = 0; i < optimizer->count; i++) {
        gw_tensor *parameter = optimizer->parameters[i];
        if (!parameter->grad) {
            continue;
        }
        if (!gw_float_arg(parameter, "a parameter") || !gw_float_arg(parameter->grad, "a gradient")) {
            return false;
        }
        gw_tensor **moments = optimizer->states[i].moments;
        for (size_t moment = 0; moment < optimizer->algorithm->moment_count; moment++) {
            moments[moment] =
                moments[moment] ? moments[moment] : gw_ref(gw_tensor_new(&parameter->layout.shape, GW_FLOAT32));
            if (!moments[moment]) {
                return false;
            }
        }
    }
    return true;
}

static bool apply_step(gw_optimizer *optimizer) {
    size_t count = 0;
    for (size_t i = 0; i < optimizer->count; i++) {
        gw_tensor *parameter = optimizer->parameters[i];
        if (!parameter->grad) {
            continue;
        }
        for (int write = 0; write < optimizer->algorithm->writes; write++) {
            if (!gw_write(parameter, GW_CAUSE_OPTIMIZER_STEP)) {
                return false;
            }
        }
        gw_optim_state *state = &optimizer->states[i];
        optimizer->updates[count++] = (gw_update){.count = gw_shape_count(&parameter->layout.shape),
                                                  .parameter = gw_data(parameter),
                                                  .grad = gw_data(parameter->grad),
                                                  .first_moment = gw_data(state->moments[0]),
                                                  .second_moment = gw_data(state->moments[1]),
                                                  .step = ++state->steps};
    }
    return optimizer->algorithm->update(optimizer->args, optimizer->lr, optimizer->updates, count);
}

static bool for_each_group(const gw_optimizer *optimizer, bool (*action)(gw_optimizer *group)) {
    bool ok = true;
    for (size_t i = 0; ok && i < optimizer->group_count; i++) {
        ok = action(optimizer->groups[i]);
    }
    return ok;
}

gw_status gw_optim_step(gw_optimizer *optimizer) {
    if (gw_failed() || !gw_given(optimizer, "optimizer") || !gw_running()) {
        return gw_check();
    }
    gw_scope *scope = gw_scope_begin();
    if (scope && for_each_group(optimizer, prepare_step)) {
        gw_check_gradients_reduced(optimizer->parameters, optimizer->count);
        gw_idle_steps_note(&optimizer->idle, optimizer->parameters, optimizer->count);
        if (for_each_group(optimizer, apply_step)) {
            gw_trace_event(GW_EVENT_STEP, NULL, optimizer->algorithm->name, 0);
        }
    }
    gw_scope_end(scope);
    return gw_check();
}

void gw_optim_zero_grad(gw_optimizer *optimizer) {
    if (!gw_given(optimizer, "optimizer")) {
        return;
    }
    for (size_t i = 0; i < optimizer->count; i++) {
        gw_leaf_set_grad(optimizer->parameters[i], NULL);
    }
}

void gw_optim_set_lr(gw_optimizer *optimizer, double lr) {
    if (!gw_given(optimizer, "optimizer") || !lr_is_valid(lr)) {
        return;
    }
    for (size_t i = 0; i < optimizer->group_count; i++) {
        optimizer->groups[i]->lr = lr;
    }
}

double gw_optim_lr(gw_optimizer *optimizer) {
    return gw_given(optimizer, "optimizer") ? optimizer->groups[0]->lr : NAN;
}

gw_optimizer *gw_optim_retain(gw_optimizer *optimizer) {
    return gw_handle_retain(optimizer, "optimizer");
}

void gw_optim_release(gw_optimizer *optimizer) {
    gw_handle_release(optimizer, "optimizer");
}
