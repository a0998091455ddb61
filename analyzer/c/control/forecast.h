/* Which iterations of a loop need running. An iteration's signature is the outcome of all the loop's decisions in it,
 * which trends give without running anything. One is worth running if its signature, or its place in the sequence of
 * signatures, is new. A skip goes only between iterations with the same recent history, so that the program is in the
 * same phase on both sides. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_FORECAST_H
#define GRADWATCH_ANALYZER_C_CONTROL_FORECAST_H

#include "analyzer/c/memory/stores.h"

enum { GW_HISTORY_LENGTH = 16 };

/* The distinct signatures, most recent first, and whether the first came at least twice in a row. */
typedef struct {
    uint64_t recent[GW_HISTORY_LENGTH];
    bool repeated;
} gw_history;

typedef struct {
    gw_space *space;
    gw_loop_watch *watch;
    bool sparse;          /* only an outcome that a place in the code never had counts as new */
    bool ignores_indices; /* decisions whose value matters do not count */
    gw_history history;
    GHashTable *sequences, *outcomes; /* sets of hashes; NULL while empty */
} gw_forecast;

typedef struct {
    double novel;     /* the next iteration that is worth running, or infinity */
    double resume;    /* the last one up to there to which the loop may skip */
    uint64_t skipped; /* the gw_forecast_bit of each iteration before `novel` */
} gw_outlook;

void gw_forecast_clear(gw_forecast *forecast);
/* Takes note of the iterations that ran in a row from `first` to `last`. All but the last were noted before. */
void gw_forecast_observe(gw_forecast *forecast, double first, double last);
gw_outlook gw_forecast_look(gw_forecast *forecast, double next);
uint64_t gw_forecast_bit(gw_forecast *forecast, double iteration);

#endif
