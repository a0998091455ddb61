/* The whole-program analysis: units and effects in; findings, notes and checked fixes out. */
#ifndef GRADWATCH_ANALYZER_C_ANALYZE_H
#define GRADWATCH_ANALYZER_C_ANALYZE_H

#include "analyzer/c/ir/ir.h"
#include "analyzer/training/sim.h"
#include "rules/effects/effects.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    gw_source_span span;
    const char *caller; /* the function that holds the call */
    const char *callee;
} gw_path_step;

/* A call, and the calls that led to it. */
typedef struct {
    gw_source_span span;      /* the innermost place in the user's code */
    const char *detail;       /* what happens there, such as "saved by batch_norm"; or NULL */
    const gw_path_step *path; /* outermost first; the last step is the call at `span` */
    size_t path_length;
} gw_finding_site;

/* Replaces the bytes from span's start to its end, which are `begin` to `end`. `text` has the file's own line ends. */
typedef struct {
    gw_source_span span;
    size_t begin, end;
    const char *text;
} gw_text_edit;

/* A remedy with which the program was analysed again, and neither this finding nor a new one came up. */
typedef struct {
    const char *remedy;  /* its id in the rules catalogue, which has the wording and what it changes about training */
    gw_source_span span; /* where to apply it */
    const gw_text_edit *edits; /* none unless it is mechanical; they do not overlap. Findings may share equal edits */
    size_t edit_count;
    bool automatic; /* at most one of a finding's fixes: the one that --fix and --diff take */
} gw_checked_fix;

typedef struct {
    const char *rule; /* "GW001" */
    const char *message;
    const char *tensor;    /* the qualified name of the first in backward order, or NULL */
    unsigned tensor_count; /* how many tensors are alike, that one included */
    gw_finding_site write; /* the rule's "Reported at" place: always set */
    gw_finding_site saved, backward;
    gw_finding_site forward; /* the outermost forward around the save */
    const char *entry;       /* the function that the analysis started from, and the file that holds it */
    const char *entry_file;
    const gw_checked_fix *fixes; /* best first */
    size_t fix_count;
} gw_finding;

typedef struct {
    gw_note_kind kind;
    gw_source_span span;
    const char *message;
} gw_analysis_note;

/* Sorted by place, without repeats. Owns all that it points to. */
typedef struct {
    GArray *findings; /* of gw_finding */
    GArray *notes;    /* of gw_analysis_note */
    GPtrArray *storage;
} gw_analysis;

/* The units, linked. Each `main` makes a program with the units that it needs; the units that no program needs make a
 * library, which is analysed from each function that nothing calls. */
typedef struct gw_programs gw_programs;

/* The units must outlive the result. Takes time in proportion to their symbols. */
gw_programs *gw_programs_link(const gw_ir_unit *units, size_t count);
void gw_programs_free(gw_programs *programs);
size_t gw_programs_count(const gw_programs *programs);
/* The indices of a program's units; a unit may be in many programs. */
const uint32_t *gw_program_units(const gw_programs *programs, size_t program, size_t *count);

typedef struct {
    const gw_effects *effects;
    const bool *selected; /* one for each program; NULL analyses all */
    /* Whether to report a finding, which has no fixes yet: those of the others are not worked out. May be NULL. */
    bool (*wanted)(const gw_finding *finding, void *user);
    void *user;
} gw_analysis_options;

/* Reads source files only to word findings and edits. */
gw_analysis *gw_analyze(const gw_programs *programs, const gw_analysis_options *options);
void gw_analysis_free(gw_analysis *analysis);

#endif
