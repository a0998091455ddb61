/* Finds and reports what is wrong with the saves that a backward needs: GW001 to GW004, and GW006. */
#ifndef GRADWATCH_RUNTIME_AUTOGRAD_CONFLICTS_H
#define GRADWATCH_RUNTIME_AUTOGRAD_CONFLICTS_H

#include "runtime/autograd/plan.h"

/* Checks the entries that run from position `first` of the plan's order until before `end`, against the writes whose
 * serial is above `since`. Returns whether backward may go on under the job's policy. */
bool gw_check_saves(const gw_plan *plan, size_t first, size_t end, uint64_t since);

#endif
