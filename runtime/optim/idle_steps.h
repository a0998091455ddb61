/* Warns of an optimizer whose steps change nothing, because none of its parameters has a gradient. A correct job takes
 * such a step now and then: it skips a bad batch, or steps a head that this batch did not use. */
#ifndef GRADWATCH_RUNTIME_OPTIM_IDLE_STEPS_H
#define GRADWATCH_RUNTIME_OPTIM_IDLE_STEPS_H

#include "gradwatch/core.h"

typedef struct {
    bool has_trained;
    int64_t idle; /* steps since the last that applied a gradient */
    bool has_warned;
    gw_call_site site; /* of the latest of those */
} gw_idle_steps;

void gw_idle_steps_note(gw_idle_steps *steps, gw_tensor *const *parameters, size_t count);
void gw_idle_steps_end(gw_idle_steps *steps); /* when the optimizer ends */

#endif
