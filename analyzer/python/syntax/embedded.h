/* The files of analyzer/python that are compiled in: the models, the op table and the helper's script. */
#ifndef GRADWATCH_ANALYZER_PYTHON_SYNTAX_EMBEDDED_H
#define GRADWATCH_ANALYZER_PYTHON_SYNTAX_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *path, *text;
} gw_py_embedded_file;

/* Sorted by path. embed.cmake writes them. */
extern const gw_py_embedded_file gw_py_embedded_files[];
extern const size_t gw_py_embedded_count;

/* NULL if there is no such file. */
const char *gw_py_embedded(const char *path);

#endif
