/* What a check has found so far. It owns copies of all that it is given. One thread uses it at a time; others fork
 * their own, which are merged later. */
#ifndef GRADWATCH_ANALYZER_FINDINGS_RESULTS_H
#define GRADWATCH_ANALYZER_FINDINGS_RESULTS_H

#include "analyzer/findings/finding.h"
#include "analyzer/training/sim.h"

/* Whether to report a finding, which has no fixes yet. Called from any thread. */
typedef bool gw_finding_filter(const gw_finding *finding, void *user);

typedef struct {
    GArray *findings;    /* of gw_finding */
    GArray *notes;       /* of gw_note: what is not known, or was not checked */
    GArray *omissions;   /* of gw_note: files that were not analysed, or not to the end, which is an error */
    GArray *skipped;     /* of gw_note: files that were passed over, each with its language as the message */
    GPtrArray *analysed; /* the real paths of the sources */
    unsigned runs;       /* of programs that train */
    /* Set by gw_results_finish. */
    unsigned backward_calls, checked;
    GArray *unchecked; /* of gw_note: the other backward calls, each with the reason */

    gw_finding_filter *filter; /* or NULL */
    void *user;

    GHashTable *backwards; /* from a place to what is known of the backward there */
    GHashTable *reported;  /* the keys of the findings */
    GHashTable *texts;     /* each is stored once */
    GHashTable *sources;   /* from a path to its GBytes */
    GPtrArray *storage;
} gw_results;

gw_results *gw_results_new(gw_finding_filter *filter, void *user);
gw_results *gw_results_fork(const gw_results *parent);
/* Takes `other`. Of equal findings, the earlier one stays. */
void gw_results_merge(gw_results *results, gw_results *other);
/* Sorts by place, drops repeats, and counts. */
void gw_results_finish(gw_results *results);
/* The notes, the backward calls and the count of runs, for a cache. The variant is floating. */
#define GW_RESULTS_PACKED_PLACES "a(ayuuuuayu)"
#define GW_RESULTS_PACKED "(" GW_RESULTS_PACKED_PLACES "u)"
GVariant *gw_results_pack(const gw_results *results);
void gw_results_unpack(gw_results *results, GVariant *packed);
void gw_results_free(gw_results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gw_results, gw_results_free)

void gw_results_note(gw_results *results, gw_source_span span, const char *message);
/* The reason may have a compiler's messages on further lines. */
void gw_results_omit(gw_results *results, gw_source_span span, const char *reason);
void gw_results_skip(gw_results *results, const char *path, const char *language);
void gw_results_analysed(gw_results *results, const char *path);

/* A call is checked if some run reached it, and every such run followed its whole graph. */
typedef enum { GW_BACKWARD_NOT_REACHED, GW_BACKWARD_CHECKED, GW_BACKWARD_NOT_FOLLOWED } gw_coverage;
void gw_results_count_backward(gw_results *results, gw_source_span span, gw_coverage coverage);

/* False if an equal finding was claimed before. Otherwise the caller goes on to append it. */
bool gw_results_claim(gw_results *results, const gw_finding *finding);
/* Without fixes. */
gw_finding gw_describe_finding(gw_results *results, gw_sim *sim, const gw_sim_finding *found);

/* These return what lives as long as the results. */
const char *gw_results_text(gw_results *results, const char *format, ...) G_GNUC_PRINTF(2, 3);
const void *gw_results_keep(gw_results *results, GArray *array);
gw_source_span gw_results_span(gw_results *results, gw_source_span span);

/* A file's bytes: terminated, and empty if it cannot be read. */
const char *gw_results_source(gw_results *results, const char *path, size_t *size);
/* The edit that replaces these bytes of the file. */
gw_text_edit gw_results_edit(gw_results *results, const char *path, size_t begin, size_t end, const char *text);

#endif
