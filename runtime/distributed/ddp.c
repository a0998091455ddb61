/* The DDP wrapper. When it broadcasts, and when it arms the reducer, is exactly as in PyTorch 1.13. */
#include "runtime/distributed/ddp.h"

#include <stdatomic.h>

#include "gradwatch/autograd.h"
#include "gradwatch/ops.h"
#include "runtime/core/handle.h"
#include "runtime/core/options.h"
#include "runtime/core/trace.h"
#include "runtime/distributed/coalesce.h"
#include "runtime/distributed/model_check.h"
#include "runtime/distributed/reducer.h"
#include "runtime/nn/module.h"
#include "runtime/tensor/tensor.h"

typedef struct {
    gw_module *module;
    gw_reducer *reducer;
    int number; /* the same on every rank, since wrapping is a collective */
    bool broadcast_buffers;
    bool grad_sync;
    bool broadcast_is_due;
} ddp_state;

static bool broadcast(const ddp_state *ddp, gw_tensor_set set, gw_cause cause) {
    const gw_tensor_list *list = gw_module_tensors(ddp->module, set);
    return list && gw_broadcast_coalesced(list->tensors, list->count, cause, ddp->number);
}

/* Lets a conflict on a buffer offer the fix of not wrapping a frozen model. */
static bool note_whether_frozen(gw_module *module) {
    const gw_tensor_list *parameters = gw_module_tensors(module, GW_PARAMETERS);
    const gw_tensor_list *buffers = gw_module_tensors(module, GW_BUFFERS);
    if (!parameters || !buffers) {
        return false;
    }
    bool is_frozen = true;
    for (size_t i = 0; is_frozen && i < parameters->count; i++) {
        is_frozen = !gw_requires_grad(parameters->tensors[i]);
    }
    for (size_t i = 0; i < buffers->count; i++) {
        buffers->tensors[i]->storage->model_frozen = is_frozen;
    }
    return true;
}

static gw_tensor *ddp_forward(gw_module *self, gw_tensor *const *inputs, size_t count, void *user) {
    ddp_state *ddp = user;
    gw_trace_event(GW_EVENT_FORWARD, gw_module_model(self), NULL, 0);
    const bool makes_graph = gw_is_grad_enabled();
    if (makes_graph && !gw_reducer_check_finished(ddp->reducer)) {
        return NULL;
    }
    if (ddp->broadcast_buffers && ddp->broadcast_is_due &&
        !(note_whether_frozen(ddp->module) && broadcast(ddp, GW_BUFFERS, GW_CAUSE_DDP_BUFFER_BROADCAST))) {
        return NULL;
    }
    gw_tensor *output = gw_forward_many(ddp->module, inputs, count);
    ddp->broadcast_is_due = makes_graph && ddp->grad_sync;
    if (makes_graph && !gw_reducer_after_forward(ddp->reducer, output, ddp->grad_sync)) {
        return NULL;
    }
    return output;
}

static void ddp_destroy(void *user) {
    const ddp_state *ddp = user;
    gw_unref(ddp->reducer);
}

static const gw_module_class DDP = {
    .type_name = "DistributedDataParallel", .forward_many = ddp_forward, .destroy = ddp_destroy, .wrapper = true};

static bool check_arguments(gw_module *module, const gw_ddp_options *options) {
    if (gw_module_state(module, &DDP)) {
        return gw_fail(GW_ERR_ARGUMENT, "the module is already a DDP wrapper");
    }
    return options->bucket_cap_mb > 0 ||
           gw_fail(GW_ERR_ARGUMENT, "bucket_cap_mb must be above 0, but is %g", options->bucket_cap_mb);
}

gw_module *gw_ddp(gw_module *module, const gw_ddp_options *options) {
    static atomic_int wrappers;
    gw_ddp_options chosen = gw_ddp_defaults();
    if (!gw_running() || !gw_given(module, "module") || !gw_options_read(&chosen, options, "gw_ddp_defaults") ||
        !check_arguments(module, &chosen) || !gw_check_models_match(module, &chosen)) {
        return NULL;
    }
    gw_module *wrapper = gw_module_create(&DDP, sizeof(ddp_state));
    if (!wrapper || !gw_module_add_child(wrapper, "module", module)) {
        return NULL;
    }
    ddp_state *ddp = gw_module_state(wrapper, &DDP);
    *ddp = (ddp_state){.module = module,
                       .number = ++wrappers,
                       .broadcast_buffers = chosen.broadcast_buffers,
                       .grad_sync = true,
                       .broadcast_is_due = true};
    if (!broadcast(ddp, GW_PARAMETERS, GW_CAUSE_DDP_INITIAL_SYNC) ||
        !broadcast(ddp, GW_BUFFERS, GW_CAUSE_DDP_INITIAL_SYNC)) {
        return NULL;
    }
    ddp->reducer = gw_reducer_new(module, &chosen, ddp->number);
    return ddp->reducer ? wrapper : NULL;
}

static ddp_state *state_of(gw_module *ddp) {
    if (!gw_given(ddp, "ddp")) {
        return NULL;
    }
    ddp_state *state = gw_module_state(ddp, &DDP);
    if (!state) {
        gw_fail(GW_ERR_ARGUMENT, "ddp must come from gw_ddp, but is a %s", gw_module_type_name(ddp));
    }
    return state;
}

gw_module *gw_ddp_module(gw_module *ddp) {
    const ddp_state *state = state_of(ddp);
    return state ? state->module : NULL;
}

void gw_ddp_set_grad_sync(gw_module *ddp, bool on) {
    ddp_state *state = state_of(ddp);
    if (state) {
        state->grad_sync = on;
    }
}

gw_module *gw_ddp_of(gw_module *module) {
    if (gw_module_state(module, &DDP)) {
        return module;
    }
    gw_module *holder = gw_module_holder(module);
    return gw_module_state(holder, &DDP) ? holder : NULL;
}

gw_tensor *gw_ddp_progress(gw_module *wrapper) {
    const ddp_state *ddp = gw_module_state(wrapper, &DDP);
    const int64_t is_due = ddp->broadcast_is_due;
    size_t count = 0;
    const int64_t *order = gw_reducer_order(ddp->reducer, &count);
    return gw_cat(GW_TENSORS(gw_from_int64s(&is_due, GW_SHAPE(1)), gw_from_int64s(order, GW_SHAPE((int64_t)count))), 0);
}

bool gw_ddp_resume(gw_module *wrapper, const int64_t *progress, size_t count) {
    ddp_state *ddp = gw_module_state(wrapper, &DDP);
    ddp->broadcast_is_due = count == 0 || progress[0] != 0;
    return count <= 1 || gw_reducer_set_order(ddp->reducer, progress + 1, count - 1);
}
