/* A patch is a remedy applied at one call. A trial runs the program as if its patches were written into it. */
#ifndef GRADWATCH_ANALYZER_FIXES_PATCH_H
#define GRADWATCH_ANALYZER_FIXES_PATCH_H

#include "analyzer/training/sim.h"
#include "rules/remedy.h"

#define GW_NO_ARGUMENT UINT32_MAX

/* Refers only to sites and functions, so it holds in any run. */
typedef struct {
    gw_remedy remedy;
    const gw_call_site *site;
    uint32_t argument;          /* of the trail, that it works on; GW_NO_ARGUMENT for the result, or for none */
    const gw_call_site *within; /* if set, it applies only where this call led to `site` */
    const gw_call_site *other;  /* the forward or backward that the remedy also involves */
    const void *function;       /* the innermost callee that it affects */
} gw_patch;

/* Each remedy can be applied at several levels of the call path; 0 is the innermost. Returns false if there is no such
 * level, or the remedy does not suit the finding. */
bool gw_propose_patch(gw_sim *sim, const gw_sim_finding *finding, gw_remedy remedy, unsigned level, gw_patch *patch);

/* Whether any of these gw_sim_parts has had a gradient. */
bool gw_any_was_trained(const GArray *parameters);
/* Whether they are two calls in one statement. */
bool gw_share_statement(const gw_call_site *a, const gw_call_site *b);

#endif
