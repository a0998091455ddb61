/* Which remedies can be tried on Python, and the text that carries one out. */
#ifndef GRADWATCH_ANALYZER_PYTHON_ENTRIES_EDITS_H
#define GRADWATCH_ANALYZER_PYTHON_ENTRIES_EDITS_H

#include "analyzer/fixes/fixes.h"

bool gw_py_propose(gw_sim *sim, const gw_sim_finding *finding, gw_remedy remedy, unsigned level, gw_patch *patch);
bool gw_py_edit(void *program, gw_results *results, const gw_patch *patch, GArray *edits);

#endif
