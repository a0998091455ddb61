/* The state of a trial, shared by the remedies that change a call and those that reorder the work. */
#ifndef GRADWATCH_ANALYZER_FIXES_TRIAL_H
#define GRADWATCH_ANALYZER_FIXES_TRIAL_H

#include "analyzer/fixes/fixes.h"
#include "analyzer/training/module.h"

/* A call that is kept, to be made later or again. */
typedef struct {
    const gw_patch *patch;
    const gw_trail *trail;
    gw_trial_call *call;
    gw_guard paths;
    gw_value result;
} gw_kept_call;

typedef struct {
    gw_sim *sim;  /* the caller releases it */
    bool unsound; /* the remedy's own conditions do not hold */
    bool crowded; /* lines put around a patched statement would affect another call in it */
} gw_trial_result;

struct gw_trial {
    gw_trial_result result;
    const GArray *patches;
    GArray *forwards, *postponed; /* of gw_kept_call */
    GArray *saved_roots;          /* of gw_sim_edge: losses that wait for one joint backward */
    GHashTable *splits;           /* from an output's node to the serial at which its backward was run early */
    GPtrArray *unwrapped;         /* of arrays of gw_sim_part: parameters that must never get a gradient */
    bool has_detached;
    bool has_retained; /* the latest backward, so its forwards are needed again */
};

gw_trial_result gw_run_trial(const gw_runner *runner, void *program, const GArray *patches, bool alone);

static inline gw_value gw_make(gw_sim *sim, gw_trial_call *call) {
    return call->make(sim, call);
}

typedef gw_value gw_patched_call(gw_trial *trial, gw_trial_call *call, const gw_patch *patch);

gw_patched_call gw_postpone, gw_backward_first, gw_forward_after;
/* After every call. */
void gw_reorder_after_call(gw_trial *trial, const gw_trial_call *call, gw_value result);
bool gw_reorder_backward(gw_trial *trial, gw_backward_request *request, const gw_patch *patch);

#endif
