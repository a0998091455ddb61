/* Reads TOML 1.0 into JSON values. Debian 12 packages no C library for it, and training jobs cannot ask Python. */
#ifndef GRADWATCH_RULES_TOML_H
#define GRADWATCH_RULES_TOML_H

#include <jansson.h>

typedef struct {
    int line;
    const char *text;
} gw_toml_error;

/* Dates, times, inf and nan become strings. It accepts some documents that the standard forbids, such as a table that
 * is opened twice. NULL on failure. */
json_t *gw_toml_parse(const char *text, gw_toml_error *error);

#endif
