/* The text of the patches that are mechanical. */
#ifndef GRADWATCH_ANALYZER_C_FIXES_EDITS_H
#define GRADWATCH_ANALYZER_C_FIXES_EDITS_H

#include "analyzer/c/findings.h"
#include "analyzer/c/fixes/patch.h"

/* Appends gw_text_edits. Returns false, and the array is of no use, if the patch has to be made by hand. */
bool gw_patch_edits(gw_reporter *reporter, const gw_patch *patch, GArray *edits);

#endif
