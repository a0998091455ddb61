/* The C files to parse, with their flags. */
#ifndef GRADWATCH_ANALYZER_C_PROJECT_SOURCES_H
#define GRADWATCH_ANALYZER_C_PROJECT_SOURCES_H

#include "analyzer/project/project.h"

/* An array of gw_source, not yet parsed: one for each way in which each of `files`, and each file that the build adds,
 * is compiled. NULL, with a message, if compile_commands.json is at fault. */
GPtrArray *gw_list_sources(const gw_project *project, const GPtrArray *files, char **error);

#endif
