#ifndef GRADWATCH_SUPPORT_REPLACE_FILE_H
#define GRADWATCH_SUPPORT_REPLACE_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Gives a file this content, or else leaves it as it was and sets errno. Keeps its mode, and a link to it. A device or
 * a pipe is simply written to. */
bool gw_replace_file(const char *path, const char *content, size_t size);

#endif
