/* Reading the user's source files, to quote their lines and to notice when they change. */
#ifndef GRADWATCH_SUPPORT_SOURCE_FILE_H
#define GRADWATCH_SUPPORT_SOURCE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The NUL-terminated content of a regular file, or NULL. The caller frees it. `size` may be NULL. */
char *gw_source_read(const char *path, size_t *size);

/* By its name: whatever is not C or C++, since Python also runs from notebook cells and scripts with no suffix. */
bool gw_source_is_python(const char *path);

/* A copy of a line, counted from 1, with spaces for tabs and no line end. NULL if there is no such line. */
char *gw_source_line(const char *content, int line);

/* Never 0, which stands for a file that cannot be read. Databases store it, so it may not change. */
int64_t gw_source_hash(const char *path);
int64_t gw_source_hash_text(const char *content, size_t size);

#endif
