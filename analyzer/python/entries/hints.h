/* A look at a file's text, which rules most files out before they are parsed. */
#ifndef GRADWATCH_ANALYZER_PYTHON_ENTRIES_HINTS_H
#define GRADWATCH_ANALYZER_PYTHON_ENTRIES_HINTS_H

#include <stdbool.h>
#include <stddef.h>

typedef union {
    struct {
        bool uses_torch : 1, may_be_script : 1, may_train : 1, may_overwrite : 1;
    };
    unsigned char bits; /* for the cache */
} gw_py_hints;

/* `text` ends with a NUL, which `size` does not count. */
gw_py_hints gw_py_hints_in(const char *text, size_t size, const char *path, bool is_in_package);

#endif
