/* --fix: applies the automatic fixes, and checks the files that result. */
#ifndef GRADWATCH_ANALYZER_REPORT_AUTOFIX_H
#define GRADWATCH_ANALYZER_REPORT_AUTOFIX_H

#include "analyzer/project/check.h"

#include <stdio.h>

/* Goes on until no fix is left that helps, names the files that it changed on `log`, and replaces `*result` with the
 * check of the files as they then are. Changes nothing unless every file was analysed. */
bool gw_autofix(const gw_project *project, gw_results **result, FILE *log, char **error);

#endif
