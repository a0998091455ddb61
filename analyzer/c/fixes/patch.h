/* A patch is a remedy applied at one call. A trial runs the program as if its patches were written into it. */
#ifndef GRADWATCH_ANALYZER_C_FIXES_PATCH_H
#define GRADWATCH_ANALYZER_C_FIXES_PATCH_H

#include "analyzer/c/machine.h"
#include "rules/remedy.h"

/* Refers only to the IR and the linker's symbols, so it holds in any run. */
typedef struct {
    gw_remedy remedy;
    const gw_symbol *caller;
    const gw_ir_call *call;
    uint32_t argument;        /* that it works on; GW_IR_NONE for the result, or for none */
    const gw_ir_call *within; /* if set, it applies only where this call led to `call` */
    const gw_ir_call *other;  /* the forward or backward that the remedy also involves */
    const gw_ir_unit *place_unit;
    const gw_ir_range *place; /* where the user would make the change */
    bool built_in;            /* the calls are those of gradwatch's own API */
} gw_patch;

/* Each remedy can be applied at several levels of the call path; 0 is the innermost. Returns false if there is no such
 * level, or the remedy does not suit the breach. */
bool gw_propose_patch(gw_machine *machine, const gw_sim_finding *breach, gw_remedy remedy, unsigned level,
                      gw_patch *patch);

typedef struct {
    gw_machine *machine; /* the caller frees it */
    bool unsound;        /* the remedy's own conditions do not hold */
    bool crowded;        /* lines put around a patched statement would affect another call in it */
} gw_trial_result;

/* Whether any of these gw_sim_parts has had a gradient. */
bool gw_any_was_trained(const GArray *parameters);
/* Whether `other` is another call in the statement that holds `call`. */
bool gw_shares_statement(const gw_symbol *caller, const gw_ir_call *call, const gw_trail *other);

gw_trial_result gw_run_trial(gw_linker *linker, gw_symbol *entry, const GArray *patches);
/* Whether the patches also suit a job of one process, in which many programs leave their model unwrapped. */
bool gw_patches_hold_alone(const gw_machine *baseline, const GArray *patches);

#endif
