/* Ranks, and GW007. The rank is a choice between 0 and 3, below an unknown world size of at least 2, so whatever is
 * derived from it is exact. Two ranks are two paths that differ only in the rank's guard variables. */
#ifndef GRADWATCH_ANALYZER_TRAINING_COLLECTIVE_H
#define GRADWATCH_ANALYZER_TRAINING_COLLECTIVE_H

#include "analyzer/training/sim.h"

void gw_ranks_begin(gw_sim *sim);
/* The paths on which some ranks are in `guard` and some are not. */
gw_guard gw_rank_divergence(gw_sim *sim, gw_guard guard);
bool gw_depends_on_rank(gw_sim *sim, gw_value value);
gw_value gw_unknown_for_each_rank(gw_sim *sim);

/* The current call is a collective on `paths`. Calls pair if their `what` and `channel` are equal. */
void gw_sim_collective(gw_sim *sim, const char *what, uint32_t channel, gw_guard paths);
/* After the run, when it is known which paths end the whole job. */
void gw_check_collectives(gw_sim *sim);

#endif
