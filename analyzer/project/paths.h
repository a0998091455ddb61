/* Absolute paths, and the folders that they lie in. */
#ifndef GRADWATCH_ANALYZER_PROJECT_PATHS_H
#define GRADWATCH_ANALYZER_PROJECT_PATHS_H

#include <glib.h>
#include <stdbool.h>

/* The path without links; or, if there is no such file, merely absolute. A NULL `folder` is the current one. */
char *gw_real_path(const char *path, const char *folder);
/* What follows `folder` in `path`: "" for the folder itself, NULL for a path outside it. */
const char *gw_path_below(const char *path, const char *folder);
/* The innermost folder that is or holds each of the paths, of which there is at least one. */
char *gw_common_folder(const GPtrArray *paths);
/* The nearest folder from `folder` upwards, but not above `limit` (which may be NULL), that holds `name`; or NULL. */
char *gw_folder_holding(const char *name, const char *folder, const char *limit);

GPtrArray *gw_strings_new(void);
GHashTable *gw_string_set_new(void);
/* Sorts `files`, and appends a copy of each to `kept`, once. */
void gw_add_sorted_and_distinct(GPtrArray *kept, GPtrArray *files);

#endif
