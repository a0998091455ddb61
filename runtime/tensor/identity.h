/* A storage as the trace knows it: by an id, and by a label with its names and shape. Call under the graph lock. */
#ifndef GRADWATCH_RUNTIME_TENSOR_IDENTITY_H
#define GRADWATCH_RUNTIME_TENSOR_IDENTITY_H

#include "runtime/core/trace.h"
#include "runtime/tensor/tensor.h"

int64_t gw_trace_id(gw_storage *storage);

/* Records a write at the current site, and returns its place in the trace. */
int64_t gw_trace_write(gw_storage *storage, gw_cause cause, bool bumped);

/* Gives the writes so far the new names, as when a layer that initialised its weights becomes part of a model. */
void gw_trace_rename(gw_storage *storage);

#endif
