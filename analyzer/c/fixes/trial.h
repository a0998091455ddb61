/* The state of a trial, shared by the remedies that change a call and those that reorder the work. */
#ifndef GRADWATCH_ANALYZER_C_FIXES_TRIAL_H
#define GRADWATCH_ANALYZER_C_FIXES_TRIAL_H

#include "analyzer/c/fixes/patch.h"
#include "analyzer/training/module.h"

/* A call that is kept, to be made later or again. */
typedef struct {
    const gw_patch *patch;
    const gw_trail *trail;
    gw_invocation call;
    gw_guard paths;
    gw_value result;
} gw_kept_call;

typedef struct {
    gw_trial_result result;
    const GArray *patches;
    GArray *forwards, *postponed; /* of gw_kept_call */
    GArray *saved_roots;          /* of gw_sim_edge: losses that wait for one joint backward */
    GHashTable *splits;           /* from an output's node to the serial at which its backward was run early */
    GPtrArray *unwrapped;         /* of arrays of gw_sim_part: parameters that must never get a gradient */
    bool has_detached;
} gw_trial;

typedef gw_value gw_patched_call(gw_trial *trial, gw_invocation *call, const gw_patch *patch);

gw_patched_call gw_postpone, gw_backward_first, gw_forward_after;
/* After every call. */
void gw_reorder_after_call(gw_trial *trial, const gw_invocation *call, gw_value result);
bool gw_reorder_backward(gw_trial *trial, gw_backward_request *request, const gw_patch *patch);

#endif
