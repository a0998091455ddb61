/* What `check` needs of a language. analyzer/evaluators.c has the table. */
#ifndef GRADWATCH_ANALYZER_PROJECT_EVALUATOR_H
#define GRADWATCH_ANALYZER_PROJECT_EVALUATOR_H

#include "analyzer/findings/results.h"
#include "analyzer/project/project.h"

/* Adds what it finds to `results`: findings, notes, omissions, coverage and the files that it analysed. `files` are the
 * project's real paths in its language, sorted. With `project->changed`, only the programs that a change touches are
 * wanted. Returns false, with a message for g_free, if the request itself is at fault. */
typedef bool gw_check_fn(const gw_project *project, const GPtrArray *files, gw_results *results, char **error);

/* The lists of endings end with NULL. */
typedef struct gw_evaluator {
    const char *language;
    const char *const *sources; /* which a search of folders finds */
    const char *const *parts;   /* which are read only when they are named, such as headers */
    const char *const *inputs;  /* other files whose change may affect it */
    bool reads_build;           /* -p may give it files */
    gw_check_fn *check;         /* NULL if its files are only counted as skipped */
    const char *missing;        /* then, why */
} gw_evaluator;

/* Ends with a row that has no language. */
extern const gw_evaluator gw_evaluators[];

bool gw_has_ending(const char *path, const char *const *endings);
/* The evaluator that finds such a file in a folder, or also reads it if it is named. NULL if there is none. */
const gw_evaluator *gw_evaluator_of(const char *path, bool is_named);
/* Whether the text of a C or C++ file suggests that it calls gradwatch's runtime. */
bool gw_file_names_the_runtime(const char *path);
/* Whether a change of this file or folder may alter what it finds. */
bool gw_evaluator_is_affected(const gw_evaluator *evaluator, const char *path);

#endif
