/* What the formats share, so that they say the same. */
#ifndef GRADWATCH_ANALYZER_REPORT_WORDING_H
#define GRADWATCH_ANALYZER_REPORT_WORDING_H

#include "analyzer/findings/results.h"

#include <jansson.h>
#include <stdio.h>

/* The path from the current folder if it lies below it, else as it is. Points into `path`. */
const char *gw_shown_path(const char *path);

/* A line of a file without its line end or a byte-order mark, and a column in it, as an offset. */
typedef struct {
    char *text; /* "" if there is no such line */
    size_t offset;
} gw_line_position;
gw_line_position gw_line_at(const char *file, unsigned line, unsigned byte_column);
/* The span with columns that count characters, as editors do, in place of bytes. */
gw_source_span gw_span_in_characters(gw_source_span span);

const char *gw_severity_of(gw_rule rule); /* "error" or "warning" */
const char *gw_fix_action(const gw_finding *finding, const gw_checked_fix *fix);
const char *gw_fix_cost(const gw_checked_fix *fix);
const gw_checked_fix *gw_automatic_fix(const gw_finding *finding); /* or NULL */

/* The sites that a finding has, in the order in which they happen. */
typedef struct {
    const char *role; /* "forward", "saved", "write" or "backward" */
    const char *description;
    const gw_finding_site *site;
} gw_event;
enum { GW_MAX_EVENTS = 4 };
size_t gw_events_of(const gw_finding *finding, gw_event events[GW_MAX_EVENTS]);

/* A JSON string for any bytes, or JSON's null for NULL. */
json_t *gw_json_text(const char *text);
/* Takes the document. */
void gw_json_print(json_t *document, FILE *out);

#endif
