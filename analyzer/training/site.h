/* Places in source code, and calls, in any language. */
#ifndef GRADWATCH_ANALYZER_TRAINING_SITE_H
#define GRADWATCH_ANALYZER_TRAINING_SITE_H

#include "analyzer/values/value.h"

/* Lines and columns count from 1, and columns and offsets are in bytes of the file as it is on disk. The end is just
 * past the last byte. `file` is absolute, or NULL for no place. */
typedef struct {
    const char *file;
    unsigned first_line, first_column, last_line, end_column;
    uint32_t begin, end; /* needed only for edits */
} gw_source_span;

typedef struct {
    const char *keyword; /* NULL if it is given by position */
    gw_source_span span;
} gw_site_argument;

/* A call, or an operator that acts as one, in the user's code. Its evaluator owns it, and keeps it at one address for
 * all runs and trials, since sites are compared by address. */
typedef struct {
    gw_source_span span, statement;
    const gw_site_argument *arguments;
    uint32_t argument_count;
} gw_call_site;

enum { GW_DID_FORWARD = 1, GW_DID_WRAP = 2, GW_DID_OVERWRITE = 4, GW_DID_USE_GRADIENTS = 8, GW_DID_MAKE_LAYER = 16 };

/* A call as it was made, and the calls that led to it. It lives as long as the run. */
typedef struct gw_trail {
    const struct gw_trail *outer;
    const gw_call_site *site;
    const char *caller, *callee;
    const void *function; /* the callee, as its evaluator knows it */
    /* Among which fixes look for a GW_VALUE_MODULE or a GW_VALUE_TENSOR, and so needed only if there is one. The
     * evaluator knows which text each stands for: a callee or a receiver may be one. */
    const gw_value *arguments;
    uint32_t argument_count;
    uint32_t did; /* GW_DID_*, which the training model sets */
} gw_trail;

#endif
