/* C files to IR: in parallel helper processes, through the cache. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_FRONTEND_H
#define GRADWATCH_ANALYZER_C_FRONTEND_FRONTEND_H

#include "analyzer/c/ir/ir.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *path;       /* a real path */
    GPtrArray *flags; /* from gw_flags_add */

    /* Set by gw_parse_sources. */
    char *failure;  /* why there is no unit: a reason, and perhaps the compiler's messages on further lines */
    GStrv includes; /* the user's files that it is made of, itself included, as the compiler named them */
    GBytes *image;
    gw_ir_unit unit; /* points into `image` */
} gw_source;

gw_source *gw_source_new(const char *path);
void gw_source_free(gw_source *source);

typedef struct {
    const char *parser;         /* the program gradwatch-parse */
    const char *include_folder; /* holds gradwatch.h; may be NULL */
    double time_limit;          /* seconds for one file */
    bool use_cache;
} gw_frontend_options;

/* Gives each gw_source its unit or its failure. */
void gw_parse_sources(const GPtrArray *sources, const gw_frontend_options *options);

#endif
