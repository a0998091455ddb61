/* From a finished run to findings with checked fixes. This is all that an evaluator needs of this folder.
 *
 * Each remedy is tried by running the program again as a trial. In a trial, the evaluator passes each call in the
 * user's code, and each backward, through the two functions at the end, which act as if the fix were written in. */
#ifndef GRADWATCH_ANALYZER_FIXES_FIXES_H
#define GRADWATCH_ANALYZER_FIXES_FIXES_H

#include "analyzer/findings/results.h"
#include "analyzer/fixes/patch.h"
#include "analyzer/training/graph.h"

typedef struct gw_trial gw_trial;

/* `program` is the evaluator's: whatever it needs to run one entry. */
typedef struct {
    /* Runs it to its end. `trial` may be NULL, and `alone` is for gw_sim_setup. */
    gw_sim *(*run)(void *program, gw_trial *trial, bool alone);
    void (*release)(gw_sim *sim);
    /* Appends gw_text_edits. Returns false, and the array is of no use, if the patch has to be made by hand. */
    bool (*edit)(void *program, gw_results *results, const gw_patch *patch, GArray *edits);

    /* These may be NULL. */
    bool (*propose)(gw_sim *sim, const gw_sim_finding *finding, gw_remedy remedy, unsigned level,
                    gw_patch *patch);                            /* in place of gw_propose_patch */
    GPtrArray *(*sharing)(void *program, const GArray *patches); /* the other programs that hold a patched file */

    uint64_t least_budget; /* of steps for all the trials of one run; 0 for the usual */
    bool order_is_open;    /* in f(g(), h()), either call may come first */
} gw_runner;

/* Adds the findings, notes and coverage of `sim`, which is a finished run of `program`. */
void gw_report_run(gw_results *results, const gw_runner *runner, void *program, gw_sim *sim);

/* A call that the evaluator is about to make, with its trail already current. This starts the evaluator's own struct. A
 * trial may replace arguments, or copy the struct and its arguments and make the call later. */
typedef struct gw_trial_call {
    gw_value (*make)(gw_sim *sim, struct gw_trial_call *call);
    size_t size;         /* of the whole struct */
    gw_value *arguments; /* as in the trail; modules and tensors, also as the result, are the training model's */
    size_t count;
    bool returns_first; /* its result is its first argument, if it has one */
} gw_trial_call;

gw_value gw_trial_make_call(gw_trial *trial, gw_sim *sim, gw_trial_call *call);
/* In place of gw_sim_backward. `trial` may be NULL. */
gw_value gw_trial_backward(gw_trial *trial, gw_sim *sim, gw_backward_request *request);

/* For remedies that an evaluator carries out itself: the patch at the current call, or NULL; and a way to reject it. */
const gw_patch *gw_trial_patch(const gw_trial *trial, const gw_trail *trail);
void gw_trial_reject(gw_trial *trial);

#endif
