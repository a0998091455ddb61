/* Conflicts as rows of the `conflicts` view, for `gradwatch.Conflict`. */
#ifndef GRADWATCH_PYTHON_ROWS_H
#define GRADWATCH_PYTHON_ROWS_H

#include <jansson.h>

#include "rules/conflict.h"

/* An array with an object for each conflict that is not ignored, or NULL for lack of memory. An object has the view's
 * columns but `run` and `attempt`, and "_is_wrong". `last_seq` is that of the last conflict, or 0 if there is no trace.
 */
json_t *gw_torch_rows(const gw_conflict *conflicts, size_t count, const gw_conflict_context *context, int64_t last_seq);

#endif
