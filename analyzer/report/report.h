/* The result of a check as text, JSON, SARIF, or rows of the database. */
#ifndef GRADWATCH_ANALYZER_REPORT_REPORT_H
#define GRADWATCH_ANALYZER_REPORT_REPORT_H

#include "analyzer/project/check.h"
#include "db/error.h"

#include <stdio.h>

/* The findings and the notes. */
void gw_report_text(const gw_results *result, FILE *out);
/* The files that were not analysed, as text. JSON and SARIF hold them too. */
void gw_report_omissions(const gw_results *result, FILE *out);
void gw_report_summary(const gw_results *result, FILE *out);

void gw_report_json(const gw_results *result, FILE *out);
void gw_report_sarif(const gw_results *result, FILE *out);
bool gw_report_to_database(const gw_results *result, const char *path, gw_db_error *error);

#endif
