#include "runtime/optim/idle_steps.h"

#include <inttypes.h>

#include "runtime/core/site.h"
#include "runtime/core/warning.h"
#include "runtime/tensor/tensor.h"

enum { BAD_BATCHES_IN_A_ROW = 10, STEPS_BEFORE_A_FIRST_GRADIENT = 1000 };

static void warn_of_no_gradient_ever(gw_idle_steps *steps) {
    steps->has_warned = true;
    gw_warn_once(steps->site,
                 "this optimizer has taken %" PRId64 " step%s and changed nothing: no backward has reached its "
                 "parameters. Is it the optimizer of the model that computes the loss?",
                 steps->idle, steps->idle == 1 ? "" : "s");
}

void gw_idle_steps_note(gw_idle_steps *steps, gw_tensor *const *parameters, size_t count) {
    bool applies = false, was_wasted = false, is_trainable = false;
    for (size_t i = 0; i < count; i++) {
        gw_tensor *parameter = parameters[i];
        applies |= parameter->grad != NULL;
        was_wasted |= parameter->grad_was_wasted;
        is_trainable |= parameter->requires_grad;
        parameter->grad_was_applied = parameter->grad != NULL;
        parameter->grad_was_wasted = false;
    }
    if (applies) {
        steps->has_trained = true;
        steps->idle = 0;
    }
    if (applies || !is_trainable || steps->has_warned) {
        return;
    }
    steps->idle++;
    steps->site = gw_current_site();
    if (was_wasted && (!steps->has_trained || steps->idle >= BAD_BATCHES_IN_A_ROW)) {
        steps->has_warned = true;
        gw_warn_once(steps->site, "this step changes nothing: its gradients were dropped after the backward. Zero them "
                                  "before the backward, or after the step");
    } else if (!steps->has_trained && steps->idle == STEPS_BEFORE_A_FIRST_GRADIENT) {
        warn_of_no_gradient_ever(steps);
    }
}

void gw_idle_steps_end(gw_idle_steps *steps) {
    if (!steps->has_trained && !steps->has_warned && steps->idle > 0 && gw_running_process()) {
        warn_of_no_gradient_ever(steps);
    }
}
