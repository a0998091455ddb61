/* GW010: checksums of a DDP model's parameters, for the trace. The ranks exchange nothing; the merge compares them. */
#ifndef GRADWATCH_RUNTIME_DISTRIBUTED_REPLICAS_H
#define GRADWATCH_RUNTIME_DISTRIBUTED_REPLICAS_H

#include "runtime/autograd/leaf.h"

/* It stays in place from gw_replicas_start to gw_replicas_stop, which also accepts one that is all zero. */
typedef struct {
    gw_grad_hook hook; /* first, so that the hook is the whole. It notices backwards that bypass the wrapper */
    gw_tensor *hooked;
    gw_module *module; /* NULL if there is no trace, or no other rank */
    int wrapper;
    int64_t reductions, updates_since;
    int64_t versions; /* the sum of the parameters', when last looked at */
    bool was_reduced; /* since they last changed; the initial sync counts */
} gw_replicas;

bool gw_replicas_start(gw_replicas *replicas, gw_module *module, int wrapper);
void gw_replicas_note_forward(gw_replicas *replicas);
void gw_replicas_note_reduction(gw_replicas *replicas);
void gw_replicas_stop(gw_replicas *replicas);

#endif
