/* The text of the patches that are mechanical in C. */
#ifndef GRADWATCH_ANALYZER_C_EDITS_H
#define GRADWATCH_ANALYZER_C_EDITS_H

#include "analyzer/c/machine.h"

/* As `edit` of gw_runner. */
bool gw_c_edit(void *program, gw_results *results, const gw_patch *patch, GArray *edits);

#endif
