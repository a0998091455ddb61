/* Checking one file, in one of the rounds that check.c describes. */
#ifndef GRADWATCH_ANALYZER_PYTHON_ENTRIES_REVIEW_H
#define GRADWATCH_ANALYZER_PYTHON_ENTRIES_REVIEW_H

#include "analyzer/python/entries/hints.h"
#include "analyzer/python/entries/survey.h"

/* The sets hold interned texts. */
typedef struct {
    const char *path;
    bool is_named;
    gw_py_setup setup;
    GHashTable *entered_earlier; /* the places of functions and backward calls, as "LINE:COLUMN:PATH" */

    gw_py_hints hints; /* set by the first round; the second may rule out `may_overwrite` */
    gw_results *results;
    GHashTable *entered;
    GHashTable *analysed; /* the paths of the sources that ran */
    bool met_a_fault;     /* even one that is ignored */
} gw_py_review;

void gw_py_review_script(gw_py_review *review);
void gw_py_review_trainers(gw_py_review *review);
void gw_py_review_layers(gw_py_review *review);

#endif
