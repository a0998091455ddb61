/* What stands for a function that touches no model and is too costly to follow each time, such as one that shuffles
 * data: the places that one call of it wrote through its arguments. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_SUMMARY_H
#define GRADWATCH_ANALYZER_C_CONTROL_SUMMARY_H

#include "analyzer/c/machine.h"

/* Follows the call, and gives the callee its summary. */
gw_value gw_call_and_summarize(gw_machine *machine, const gw_invocation *call);
/* Forgets the numbers in those places. */
gw_value gw_call_summary(gw_machine *machine, const gw_invocation *call);

#endif
