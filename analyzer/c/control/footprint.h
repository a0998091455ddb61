/* All that a call or a loop can reach without being run: its variables, the globals that its code names, and whatever
 * those point to. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_FOOTPRINT_H
#define GRADWATCH_ANALYZER_C_CONTROL_FOOTPRINT_H

#include "analyzer/c/control/frame.h"
#include "analyzer/c/control/targets.h"

/* A call, perhaps without its prologue, or a loop of a running function. */
typedef struct {
    gw_passage passage;
    const gw_invocation *call; /* NULL for a loop */
    gw_frame *frame;           /* NULL for a call */
    const gw_targets *targets; /* of a loop */
    bool keeps_constants;      /* it has just run once, so the constants that it stores are in place */
} gw_footprint;

gw_footprint gw_footprint_of_call(const gw_invocation *call);
/* Whether it may store or overwrite a pointer to a tensor, a model or an optimizer, or call back code that works on
 * them. */
bool gw_footprint_trains(gw_machine *machine, const gw_footprint *footprint);
/* Forgets the numbers that it may write. */
void gw_footprint_forget(gw_machine *machine, const gw_footprint *footprint);
/* The same for a call, which gets an unknown result. */
gw_value gw_footprint_call(gw_machine *machine, const gw_footprint *footprint);

#endif
