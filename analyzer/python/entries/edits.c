#include "analyzer/python/entries/edits.h"

bool gw_py_propose(gw_sim *sim, const gw_sim_finding *finding, gw_remedy remedy, unsigned level, gw_patch *patch) {
    return gw_propose_patch(sim, finding, remedy, level, patch);
}

bool gw_py_edit(void *program, gw_results *results, const gw_patch *patch, GArray *edits) {
    (void)program, (void)results, (void)patch, (void)edits;
    return false;
}
