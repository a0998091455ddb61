/* Storing what `gradwatch check` found. */
#ifndef GRADWATCH_DB_FINDINGS_H
#define GRADWATCH_DB_FINDINGS_H

#include <stddef.h>

#include "db/error.h"
#include "rules/remedy.h"

/* The lines of one call. `file` is a real path (see realpath), or NULL where the site does not apply. */
typedef struct {
    const char *file;
    int line, last_line;
} gw_line_range;

typedef struct {
    gw_remedy remedy;
    gw_line_range at; /* where to edit, if there is one such place */
} gw_stored_fix;

/* The sites mean what they do in gw_conflict. */
typedef struct {
    gw_rule rule;
    gw_harm harm;
    const char *message;
    const char *tensor;  /* or NULL */
    const char *program; /* the source with the entry point through which it was found; NULL means write.file */
    gw_line_range saved, forward, write, backward;
    const gw_stored_fix *fixes; /* those that passed re-analysis, best first */
    size_t fix_count;
} gw_stored_finding;

/* In one transaction: drops the findings whose `program` is among `sources`, adds `findings`, and notes a hash of the
 * content of each source and of each file that a finding names. `sources` are the real paths of all the files that
 * were analysed, clean ones included. Creates the database if need be. */
bool gw_findings_store(const char *db_path, const char *const *sources, size_t source_count,
                       const gw_stored_finding *findings, size_t finding_count, gw_db_error *error);

#endif
