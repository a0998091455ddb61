/* Reading JSON files as editors save them. */
#ifndef GRADWATCH_RULES_JSON_FILE_H
#define GRADWATCH_RULES_JSON_FILE_H

#include <jansson.h>

/* Takes UTF-8, and UTF-16 after a byte-order mark. On failure NULL, and `*error` names the file, the place and the
 * cause, for the caller to free. */
json_t *gw_json_file_read(const char *path, char **error);

#endif
