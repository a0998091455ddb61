/* Choosing and indexing among int64 values, which have no gradient. They are labels and counts, and so are few: the
 * host does the work, exactly and for every device, and waits for that device as any check of indices does. */
#ifndef GRADWATCH_RUNTIME_OPS_INTEGERS_H
#define GRADWATCH_RUNTIME_OPS_INTEGERS_H

#include "runtime/tensor/tensor.h"

/* As the kernels gather and scatter_add along `dim`, with indices that are in range. The first overwrites `rows`, and
 * the second adds to `table`. */
bool gw_gather_integers(gw_tensor *rows, gw_tensor *table, gw_tensor *index, int dim, bool shared_index);
bool gw_scatter_add_integers(gw_tensor *table, gw_tensor *rows, gw_tensor *index, int dim);

gw_tensor *gw_choose_integers(gw_tensor *mask, gw_tensor *a, gw_tensor *b);

#endif
