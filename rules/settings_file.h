/* A project's settings: gradwatch.json, or the table [tool.gradwatch] of pyproject.toml. */
#ifndef GRADWATCH_RULES_SETTINGS_FILE_H
#define GRADWATCH_RULES_SETTINGS_FILE_H

#include <jansson.h>

/* The nearest one from `folder` upwards, as far as the repository's root. In one folder, gradwatch.json comes first.
 * NULL if there is none. The caller frees it. */
char *gw_settings_file_find(const char *folder);

/* The settings of either kind of file, told by its suffix, as an object. On failure NULL, and `*error` is a message
 * that names the file, for the caller to free. */
json_t *gw_settings_file_read(const char *path, char **error);

#endif
