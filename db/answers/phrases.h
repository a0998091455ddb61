/* Sentences that the text, the JSON and the HTML of an explanation share. */
#ifndef GRADWATCH_DB_ANSWERS_PHRASES_H
#define GRADWATCH_DB_ANSWERS_PHRASES_H

#include "db/answers/explained_run.h"

const char *gw_join_status_name(gw_join_status status);

/* None of these prints text that came from the user. */
void gw_print_extent(FILE *out, const gw_explained_item *item);  /* "step 0, ranks 0-1; 105 more tensors alike." */
void gw_print_job(FILE *out, const gw_explained_run *explained); /* "2 ranks, PyTorch 2.13" */
const char *gw_join_sentence(const gw_explained_item *item);
/* What to know about the run as a whole, or NULL. */
const char *gw_run_caveat(const gw_explained_run *explained);
/* Whether to say so: a run had no conflict, or the database is empty. */
bool gw_found_nothing(const gw_explained_run *explained);
const char *gw_nothing_found_sentence(const gw_explained_run *explained);
const char *gw_change_phrase(const gw_changed_source *source); /* follows the file's name */

#endif
