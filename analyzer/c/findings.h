/* Turning what a run recorded into findings and notes. */
#ifndef GRADWATCH_ANALYZER_C_FINDINGS_H
#define GRADWATCH_ANALYZER_C_FINDINGS_H

#include "analyzer/c/machine.h"

typedef struct {
    gw_analysis *analysis;
    GHashTable *texts;   /* each is stored once */
    GHashTable *sources; /* from a path to its GBytes */
} gw_reporter;

void gw_reporter_init(gw_reporter *reporter);
/* Sorts the findings and the notes, and hands them over. */
gw_analysis *gw_reporter_finish(gw_reporter *reporter);

/* These three return what lives as long as the analysis. */
const char *gw_reporter_text(gw_reporter *reporter, const char *format, ...) G_GNUC_PRINTF(2, 3);
const void *gw_reporter_keep(gw_reporter *reporter, GArray *array);
gw_source_span gw_reporter_span(gw_reporter *reporter, const gw_ir_unit *unit, const gw_ir_range *range);
/* Terminated, and empty if the file cannot be read. */
const char *gw_reporter_source(gw_reporter *reporter, const char *path, size_t *size);

/* Without fixes. */
gw_finding gw_describe_breach(gw_reporter *reporter, const gw_machine *machine, const gw_sim_finding *breach);
/* Equal for findings that are reported once. Lives as long as the analysis. */
const char *gw_finding_key(gw_reporter *reporter, const gw_finding *finding);
void gw_add_note(gw_reporter *reporter, const gw_machine *machine, gw_sim_note remark);

#endif
