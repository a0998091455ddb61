/* What is run: a script, or code of a file that no script reaches. */
#ifndef GRADWATCH_ANALYZER_PYTHON_ENTRIES_PROGRAM_H
#define GRADWATCH_ANALYZER_PYTHON_ENTRIES_PROGRAM_H

#include "analyzer/python/evaluator/run.h"

typedef enum {
    GW_PY_SCRIPT,  /* and then its target, if it has one and did not call it */
    GW_PY_TRAINER, /* one function or method that leads to a backward */
    GW_PY_LAYERS,  /* the forwards of some classes, for GW003 alone */
} gw_py_program_kind;

/* `owner` is a class at the top level of the file, or NULL if `function` is there itself. */
typedef struct {
    const gw_py_node *owner, *function;
} gw_py_target;

typedef struct {
    gw_py_program_kind kind;
    const gw_py_file *file;
    const gw_py_target *targets;
    size_t target_count;
    gw_py_setup setup;
} gw_py_program;

/* Follows as many of the options as the budget allows, and leaves that choice in the program for its trials. */
gw_py_run *gw_py_run_program(gw_py_program *program);

/* A layer's fault must show on every path, so one path can clear it. Adds the targets that it does not clear to
 * `doubtful`. The run tells only which files were read. */
gw_py_run *gw_py_sift_layers(const gw_py_program *program, GArray *doubtful);

void gw_py_program_clear(gw_py_program *program);

extern const gw_runner gw_py_runner;

#endif
