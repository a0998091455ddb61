/* What a running loop is told about its iterations: which numbers with a trend decide something, and which variables
 * from before the loop are written. An evaluator that skips no iterations leaves the space without a watch. */
#ifndef GRADWATCH_ANALYZER_VALUES_WATCH_H
#define GRADWATCH_ANALYZER_VALUES_WATCH_H

#include "analyzer/values/value.h"

typedef struct {
    const gw_trend *trend;
    const void *place;
    bool exact; /* its value matters, as for an index; otherwise only its sign does */
} gw_decision;

typedef struct gw_loop_variable gw_loop_variable;
typedef struct gw_sweep gw_sweep;

struct gw_loop_watch {
    gw_loop_watch *outer;
    gw_clock *clock;
    gw_decision *decisions;
    gw_loop_variable **variables; /* these two are the evaluator's */
    gw_sweep *sweeps;
    uint32_t decision_count, variable_count, sweep_count;
    bool decisions_changed;
    bool only_computes; /* no iteration so far had an effect on training */
    bool builds;        /* this iteration added to a model, so it is not like the one before */
};

void gw_watch_decision(gw_space *space, const gw_trend *trend, bool exact);
/* Tells the outer loops what the innermost one would have decided in the iterations that it skips. */
void gw_watch_skip(gw_space *space, double first, double last);
/* Something was added to the model with this serial. */
void gw_watch_building(gw_space *space, uint32_t serial);

#endif
