/* Tensors that outlive their scope, and those that only seem to. */
#include "cases.h"

static gw_tensor *doubled(gw_tensor *x) {
    gw_scope *scope = gw_scope_begin();
    gw_tensor *result = gw_add(x, x);
    gw_scope_end(scope);
    return result;
}

void a_helper_returns_what_it_freed(void) {
    gw_sum(doubled(batch())); // expect: GW011
}

void the_last_loss_is_printed_after_the_loop(void) {
    gw_module *model = parallel();
    gw_tensor *loss = NULL;
    for (int step = 0; step < 1000; step++) {
        gw_scope *scope = gw_scope_begin();
        loss = LOSS(model);
        gw_backward(loss, 0);
        gw_scope_end(scope);
    }
    printf("%f\n", gw_item(loss)); // expect: GW011
}

void a_list_holds_freed_tensors(void) {
    gw_tensor *rows[3];
    for (int i = 0; i < 3; i++) {
        gw_scope *scope = gw_scope_begin();
        rows[i] = batch();
        gw_scope_end(scope);
    }
    gw_cat(rows, 3, 0); // expect: GW011
}

void an_inner_scope_ends_with_the_outer_one(void) {
    gw_scope *outer = gw_scope_begin();
    gw_scope_begin();
    gw_tensor *x = batch();
    gw_scope_end(outer);
    gw_sum(x); // expect: GW011
}

static void carry(gw_tensor **state, gw_tensor *next) {
    gw_release(*state);
    *state = gw_retain(next);
}

void the_state_is_retained(void) {
    gw_tensor *state = gw_retain(batch());
    for (int step = 0; step < 1000; step++) {
        gw_scope *scope = gw_scope_begin();
        carry(&state, gw_add(state, batch()));
        gw_scope_end(scope);
    }
}

void only_some_paths_retain_it(void) {
    gw_scope *scope = gw_scope_begin();
    gw_tensor *x = batch();
    int keeps = unknown();
    if (keeps) {
        gw_retain(x);
    }
    gw_scope_end(scope);
    if (keeps) {
        gw_sum(x);
    }
    gw_mean(x); // expect: GW011
}

void something_else_holds_them(void) {
    gw_module *model = gw_nn_linear(4, 4, NULL);
    gw_tensor *outer = batch();
    gw_scope *scope = gw_scope_begin();
    gw_backward(LOSS(model), 0);
    gw_tensor *weight = gw_module_parameter(model, "weight");
    gw_tensor *base = batch();
    gw_retain(gw_transpose(base, 0, 1));
    gw_tensor *held[] = {weight,
                         gw_tensor_grad(weight),
                         gw_module_add_buffer(model, "queue", batch()),
                         gw_mul_scalar_(outer, 2),
                         gw_contiguous(outer),
                         gw_forward(gw_nn_identity(), outer),
                         gw_dropout(outer, 0.5, false),
                         base};
    gw_scope_end(scope);
    gw_cat(held, sizeof held / sizeof *held, 0);
}
