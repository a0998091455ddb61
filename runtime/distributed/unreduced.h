/* GW005: a step that applies gradients which the ranks did not average. */
#ifndef GRADWATCH_RUNTIME_DISTRIBUTED_UNREDUCED_H
#define GRADWATCH_RUNTIME_DISTRIBUTED_UNREDUCED_H

#include "gradwatch/core.h"

/* An optimizer calls this once in each step, with all its parameters, before it writes any. Warns and records if some
 * belong to a DDP model and have such a gradient. Never fails. */
void gw_check_gradients_reduced(gw_tensor *const *parameters, size_t count);
/* A collective of the program's own has combined the ranks' values of `x`, into `x` itself or into another tensor. */
void gw_note_combined(const gw_tensor *x, bool in_place);

/* It covers frozen parameters too, because nothing reduces one that is thawed after wrapping. */
typedef struct gw_unreduced_watch gw_unreduced_watch;
gw_unreduced_watch *gw_unreduced_watch_new(gw_module *module);
void gw_unreduced_watch_free(gw_unreduced_watch *watch); /* accepts NULL */

/* What the wrapper did, from which the warning tells why a gradient was left out. */
bool gw_unreduced_note_forward(gw_unreduced_watch *watch, bool grad_sync);
void gw_unreduced_note_reduction(gw_unreduced_watch *watch);
/* A backward has ended, and the reducer still waits for the parameters `names`. Takes over that string, or NULL.
 * `can_be_found`: find_unused_parameters would have helped. */
void gw_unreduced_note_unfinished(gw_unreduced_watch *watch, char *names, bool can_be_found);
/* For the forward that finds the reduction unfinished. Reports it, unless a step has. */
void gw_unreduced_report_unfinished(gw_unreduced_watch *watch);

#endif
