/* Finding the remedies that work: each is tried by analysing the program again. */
#ifndef GRADWATCH_ANALYZER_C_FIXES_FIXES_H
#define GRADWATCH_ANALYZER_C_FIXES_FIXES_H

#include "analyzer/c/findings.h"

/* For the findings of one run. */
typedef struct {
    gw_reporter *reporter;
    gw_machine *baseline;
    GArray *automatic; /* of gw_patch: those that --fix will apply together */
    uint64_t cost;     /* of the trials so far */
} gw_fixer;

void gw_fixer_init(gw_fixer *fixer, gw_reporter *reporter, gw_machine *baseline);
void gw_fixer_clear(gw_fixer *fixer);
/* Returns false if there was no time left to try every remedy. */
bool gw_find_fixes(gw_fixer *fixer, const gw_sim_finding *breach, gw_finding *finding);

#endif
