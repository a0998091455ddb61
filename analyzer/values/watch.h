/* What a running loop is told about its iterations: which numbers with a trend decide something, and which variables
 * from before the loop are written. */
#ifndef GRADWATCH_ANALYZER_VALUES_WATCH_H
#define GRADWATCH_ANALYZER_VALUES_WATCH_H

#include "analyzer/values/memory.h"

typedef struct {
    const gw_trend *trend;
    const void *place;
    bool exact; /* its value matters, as for an index; otherwise only its sign does */
} gw_decision;

typedef struct {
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
} gw_loop_variable;

/* Stores at an address that moves with the iterations. */
typedef struct {
    gw_object *object;
    const gw_trend *offset;
    gw_access access;
    gw_extent extent;
} gw_sweep;

struct gw_loop_watch {
    gw_loop_watch *outer;
    gw_clock *clock;
    gw_decision *decisions;
    gw_loop_variable **variables;
    gw_sweep *sweeps;
    uint32_t decision_count, variable_count, sweep_count;
    bool decisions_changed;
    bool only_computes; /* no iteration so far had an effect on training */
    bool builds;        /* this iteration added to a model, so it is not like the one before */
};

void gw_watch_decision(gw_space *space, const gw_trend *trend, bool exact);
/* Tells the outer loops what the innermost one would have decided in the iterations that it skips. */
void gw_watch_skip(gw_space *space, double first, double last);
/* Before the store. */
void gw_watch_store(gw_space *space, gw_object *object, gw_value address, gw_access access);
/* Passes on to the outer loop what an inner one, which has just ended, wrote. */
void gw_watch_inherit(gw_space *space, const gw_loop_watch *inner);
/* Something was added to the model with this serial. */
void gw_watch_building(gw_space *space, uint32_t serial);

#endif
