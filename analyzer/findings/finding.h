/* A finding as it is reported: text, JSON, SARIF and the database are all made from this. */
#ifndef GRADWATCH_ANALYZER_FINDINGS_FINDING_H
#define GRADWATCH_ANALYZER_FINDINGS_FINDING_H

#include "analyzer/training/site.h"
#include "rules/remedy.h"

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

/* Replaces the span, which has its offsets set. `text` has the file's own line ends. */
typedef struct {
    gw_source_span span;
    const char *text;
} gw_text_edit;

/* A remedy with which the program was analysed again, and neither this finding nor a new one came up. */
typedef struct {
    gw_remedy remedy;
    gw_source_span span;       /* where to apply it */
    const gw_text_edit *edits; /* none unless it is mechanical; they do not overlap. Findings may share equal edits */
    size_t edit_count;
    bool automatic; /* at most one of a finding's fixes: the one that --fix and --diff take */
} gw_checked_fix;

typedef struct {
    gw_rule rule;
    gw_harm harm;
    gw_framework framework; /* whose terms its fixes use */
    const char *message;
    const char *needs;     /* a sentence on the options that it needs, or NULL */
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
    gw_source_span span; /* its lines are 0 if the whole file is meant */
    const char *message;
} gw_note;

#endif
