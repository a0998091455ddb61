/* Where a module's name leads: into the project, to a model, or to nothing that the analysis can read. */
#ifndef GRADWATCH_ANALYZER_PYTHON_EVALUATOR_SEARCH_H
#define GRADWATCH_ANALYZER_PYTHON_EVALUATOR_SEARCH_H

#include "analyzer/python/evaluator/run.h"

/* A module has a file, a folder, or both. Neither is set if it was not found. */
typedef struct {
    const gw_py_file *file;
    const char *folder;
    bool is_model;
} gw_py_location;

gw_py_location gw_py_locate_in(gw_py_reader *reader, const char *folder, const char *name);
/* `name` is dotted. */
gw_py_location gw_py_locate_model(gw_py_reader *reader, const char *name);
/* For a name without dots. */
gw_py_location gw_py_locate_in_project(gw_py_run *run, const char *name);
/* Whether models/harmless.txt lists the first part of this dotted name. */
bool gw_py_is_harmless(const char *name);
bool gw_py_is_in_package(gw_py_reader *reader, const char *path);
/* The dotted name by which a file is imported, and in `folder` where that name starts. */
const char *gw_py_module_name(gw_py_reader *reader, const char *path, const char *root, const char **folder);

#endif
