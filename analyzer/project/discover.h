/* Finding source files in folders and in Git repositories. Each function appends absolute paths to `files`. */
#ifndef GRADWATCH_ANALYZER_PROJECT_DISCOVER_H
#define GRADWATCH_ANALYZER_PROJECT_DISCOVER_H

#include "analyzer/project/config.h"

/* Leaves out excluded and hidden entries, and the folders of build tools. A folder that cannot be read is appended
 * itself, so that it gets reported. */
void gw_discover_in_folder(GPtrArray *files, const char *folder, const gw_config *config);
/* The sources that Git tracks or would offer to, submodules included. False if Git cannot say. */
bool gw_discover_in_repository(GPtrArray *files, const char *root, const gw_config *config);
/* The files of any kind that are staged, modified or new. False if Git cannot say. */
bool gw_discover_changes(GPtrArray *files, const char *root);

#endif
