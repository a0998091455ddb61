/* What a loop does with its variables between two iterations. A counter is one that changes by the same amount in each.
 * Counters get a trend, and move with a skip. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_COUNTERS_H
#define GRADWATCH_ANALYZER_C_CONTROL_COUNTERS_H

#include "analyzer/c/control/forecast.h"

typedef struct {
    bool counters_changed; /* the decisions must be seen again */
    bool new_state;        /* a flag, a phase or the like has a value that it never had */
    bool walks;            /* a pointer moved on to another object from before the loop */
    bool accumulates;      /* a known total or rate has changed, now or earlier, by no rule that a skip could follow */
    bool drifts;           /* some other known number changed */
} gw_progress;

/* After the iteration that the clock shows. */
gw_progress gw_counters_review(gw_space *space, gw_loop_watch *watch);
/* Sets the clock and the counters. */
void gw_counters_begin(gw_space *space, gw_loop_watch *watch, double iteration);
/* Forgets what the iterations from `from` up to `to`, whose gw_forecast_bits are `skipped`, would have written. */
void gw_counters_skip(gw_forecast *forecast, double from, double to, uint64_t skipped);
/* For a loop that is left after `left` further iterations, which are not run. */
void gw_counters_forget(gw_space *space, gw_loop_watch *watch, gw_value left);
/* After a loop: the numbers that it left different on many paths become one unknown each. */
void gw_counters_untangle(gw_space *space, gw_loop_watch *watch);

#endif
