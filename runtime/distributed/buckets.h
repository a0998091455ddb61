/* Gradients packed into flat tensors, each of which is one all-reduce. */
#ifndef GRADWATCH_RUNTIME_DISTRIBUTED_BUCKETS_H
#define GRADWATCH_RUNTIME_DISTRIBUTED_BUCKETS_H

#include "runtime/distributed/collective.h"

typedef struct {
    gw_tensor *flat; /* NULL until it is first used */
    int64_t elements;
    size_t members, filled;
    gw_collective collective;
} gw_bucket;

typedef struct {
    size_t bucket;
    int64_t offset; /* in elements */
} gw_bucket_slot;

/* Parameters are known by their index in `parameters`, which the caller keeps alive. */
typedef struct {
    gw_tensor *const *parameters;
    size_t parameter_count;
    double cap_bytes;
    int model;

    int64_t *order; /* as last arranged */
    gw_bucket_slot *slots;
    gw_bucket *buckets;
    size_t count;
    size_t sent, arrived; /* the first so many buckets */
} gw_buckets;

/* Divides the parameters anew, taking them in `order`, which should be that in which their gradients are complete. */
bool gw_buckets_arrange(gw_buckets *buckets, const int64_t *order);
void gw_buckets_free(gw_buckets *buckets);

/* Takes this parameter's gradient, or zeros if it has none, and sends the buckets that are then due. */
bool gw_buckets_fill(gw_buckets *buckets, size_t index);
/* Waits for every bucket that was sent, also after a failure. */
bool gw_buckets_wait(gw_buckets *buckets);
/* Once all have arrived: makes the average this parameter's gradient. */
bool gw_buckets_store(gw_buckets *buckets, size_t index);
void gw_buckets_empty(gw_buckets *buckets);

#endif
