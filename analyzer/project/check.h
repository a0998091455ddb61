/* One check of a project, in all its languages. */
#ifndef GRADWATCH_ANALYZER_PROJECT_CHECK_H
#define GRADWATCH_ANALYZER_PROJECT_CHECK_H

#include "analyzer/findings/results.h"
#include "analyzer/project/project.h"

/* NULL, with a message for g_free, if the request is at fault. */
gw_results *gw_check_project(const gw_project *project, char **error);

#endif
