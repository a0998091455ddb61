/* Which code of a parsed file is worth running. */
#ifndef GRADWATCH_ANALYZER_PYTHON_ENTRIES_SURVEY_H
#define GRADWATCH_ANALYZER_PYTHON_ENTRIES_SURVEY_H

#include "analyzer/python/entries/program.h"

/* Whether its top level does more than define things. */
bool gw_py_is_script(const gw_py_file *file);
/* Its `def main():`, which a package may install as a command; or NULL. */
const gw_py_node *gw_py_main_function(const gw_py_file *file);

typedef struct {
    const gw_py_node *call;
    gw_py_target within; /* its function is NULL at the top level */
} gw_py_backward_call;

/* Of gw_py_backward_call. */
GArray *gw_py_backward_calls(const gw_py_file *file);
/* The outermost function or method in the file that leads to this one. */
gw_py_target gw_py_outermost_caller(const gw_py_file *file, gw_py_target target);
/* Of gw_py_target: the classes with a method of this name, and if `overwrite` is set, with some in-place operation. */
GArray *gw_py_classes_with(const gw_py_file *file, const char *method, bool overwrite);

#endif
