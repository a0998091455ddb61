/* What a running loop is told about the stores to memory that is older than the loop. */
#ifndef GRADWATCH_ANALYZER_C_MEMORY_STORES_H
#define GRADWATCH_ANALYZER_C_MEMORY_STORES_H

#include "analyzer/c/memory/memory.h"
#include "analyzer/values/watch.h"

struct gw_loop_variable {
    gw_object *object;
    int64_t offset;
    gw_access access;
    gw_value before_loop;
    gw_value previous;     /* when this iteration began */
    int64_t step;          /* by which the previous iteration changed it, or 0 */
    gw_value start;        /* for a counter: its value in iteration 0, had it always changed by `step` */
    int64_t period, phase; /* if period is not 0, it counts (iteration + phase) % period steps from `start` */
    bool is_counter, is_irregular, has_fallen;
    bool is_assigned; /* and not only added to */
    double spread;    /* between the least and the greatest integer that it may be */
    bool spreads;     /* the latest change raised that, as it does for a count of some iterations */
    unsigned changes;
    double last_change; /* the iteration */
    uint64_t states;    /* a Bloom filter of the values that it has had */
};

/* Stores at an address that moves with the iterations. */
struct gw_sweep {
    gw_object *object;
    const gw_trend *offset;
    gw_access access;
    gw_extent extent;
};

/* Before the store. */
void gw_watch_store(gw_space *space, gw_object *object, gw_value address, gw_access access);
/* Passes on to the outer loop what an inner one, which has just ended, wrote. */
void gw_watch_inherit(gw_space *space, const gw_loop_watch *inner);

#endif
