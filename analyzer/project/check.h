/* One check of a project: parse, link, analyse. */
#ifndef GRADWATCH_ANALYZER_PROJECT_CHECK_H
#define GRADWATCH_ANALYZER_PROJECT_CHECK_H

#include "analyzer/c/analyze.h"
#include "analyzer/c/frontend/frontend.h"
#include "analyzer/project/project.h"

/* A file that was not analysed, or not to the end. */
typedef struct {
    gw_source_span span; /* its lines are 0 if the whole file is meant */
    const char *reason;  /* perhaps with the compiler's messages on further lines */
} gw_omission;

typedef struct {
    const GArray *findings; /* of gw_finding */
    GArray *notes;          /* of gw_analysis_note: where the analysis lost track */
    GArray *omissions;
    GPtrArray *analysed; /* the real paths of the sources */

    /* What the above point into. */
    GPtrArray *sources;
    GArray *units;
    gw_programs *programs;
    gw_analysis *analysis;
} gw_check_result;

gw_check_result *gw_check_project(const gw_project *project, const gw_frontend_options *options);
void gw_check_result_free(gw_check_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gw_check_result, gw_check_result_free)

#endif
