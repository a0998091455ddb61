/* The parts of the HTML report. It has no script, and loads nothing. */
#ifndef GRADWATCH_DB_ANSWERS_HTML_H
#define GRADWATCH_DB_ANSWERS_HTML_H

#include "db/answers/timeline.h"

/* Like fprintf, but each %s is escaped, so no text can become markup. The other conversions are %d and %l (int64_t). */
void gw_html(FILE *out, const char *markup, ...);

void gw_html_timeline(FILE *out, const gw_timeline *timeline, const gw_explanation *explanation);

#endif
