/* Comments that silence findings: `gradwatch: ignore` for every rule, or `gradwatch: ignore[GW001, GW005]`. */
#ifndef GRADWATCH_ANALYZER_PROJECT_SUPPRESSIONS_H
#define GRADWATCH_ANALYZER_PROJECT_SUPPRESSIONS_H

#include "analyzer/findings/results.h"

/* Reads files as it needs them. */
typedef struct gw_suppressions gw_suppressions;
gw_suppressions *gw_suppressions_new(void);
void gw_suppressions_free(gw_suppressions *suppressions);

/* A comment counts on any line of the statement that is reported, or of one that leads to it through calls, and on the
 * lines of nothing but comments directly above such a statement. */
bool gw_is_suppressed(gw_suppressions *suppressions, const gw_finding *finding);

#endif
