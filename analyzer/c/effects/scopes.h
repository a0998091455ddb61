/* The lifetimes of tensors in the C runtime. */
#ifndef GRADWATCH_ANALYZER_C_EFFECTS_SCOPES_H
#define GRADWATCH_ANALYZER_C_EFFECTS_SCOPES_H

#include "analyzer/c/machine.h"

/* A declared call has returned this. If it is a tensor that was made since `serial`, it belongs to the current scope.
 */
void gw_enter_scope(gw_machine *machine, gw_value result, uint32_t serial);
/* The new tensor `result` may be the very handle `source`, or keeps it alive as a view does. */
void gw_tie_lifetime(gw_machine *machine, gw_value result, gw_value source, bool may_be_same);
/* Something holds the tensor from now on. */
void gw_keep_alive(gw_machine *machine, gw_value tensor);
/* Reports the current call if the value is a tensor whose scope has ended. */
void gw_check_alive(gw_machine *machine, gw_value value);

#endif
