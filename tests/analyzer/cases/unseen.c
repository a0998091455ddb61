#include "cases.h"

gw_module *pretrained(void);
void adjust(gw_module *model);
gw_tensor *contrastive_loss(gw_tensor *a, gw_tensor *b);
gw_tensor *next_batch(void);
void log_tensor(gw_tensor *x);

void a_model_from_elsewhere(void) {
    gw_module *model = gw_ddp(pretrained(), NULL); // expect: note
    gw_tensor *first = LOSS(model);
    gw_backward(gw_add(first, LOSS(model)), 0); // expect: note
}

void a_model_from_the_caller(gw_module *model) {
    gw_tensor *first = LOSS(model); // expect: note
    gw_backward(gw_add(first, LOSS(model)), 0);
}

void bypassing_the_wrapper_is_wrong_for_any_model(void) {
    gw_module *net = pretrained(); // expect: note
    gw_optimizer *optimizer = gw_optim_sgd(gw_ddp(net, NULL), 0.1, NULL);
    gw_backward(LOSS(net), 0);
    gw_optim_step(optimizer); // expect: GW005
}

void a_model_handed_to_unseen_code(void) {
    gw_module *model = parallel();
    gw_module *other = parallel();
    adjust(model);                                    // expect: note
    gw_backward(gw_add(LOSS(model), LOSS(model)), 0); // expect: note
    gw_backward(gw_add(LOSS(other), LOSS(other)), 0); // expect: GW001
}

void a_loss_from_unseen_code(void) {
    gw_module *model = parallel();
    gw_optimizer *optimizer = gw_optim_sgd(model, 0.1, NULL);
    gw_ddp_set_grad_sync(model, false);
    gw_backward(LOSS(model), 0);
    gw_ddp_set_grad_sync(model, true);
    gw_backward(contrastive_loss(gw_forward(model, batch()), batch()), 0); // expect: note
    gw_optim_step(optimizer);
    gw_tensor *first = gw_forward(model, batch());
    gw_backward(contrastive_loss(first, gw_forward(model, batch())), 0); // expect: note
}

void unseen_data_and_logging_hide_nothing(void) {
    gw_module *model = parallel();
    gw_tensor *first = gw_forward(model, next_batch());
    log_tensor(first);                                                      // expect: note
    gw_backward(gw_sum(gw_add(first, gw_forward(model, next_batch()))), 0); // expect: GW001
}

static gw_module *installed;

void install(void) {
    installed = parallel();
}

void a_model_that_another_entry_point_sets(void) {
    gw_backward(LOSS(installed), 0); // expect: note
}
