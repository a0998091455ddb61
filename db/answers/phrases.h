/* Sentences that the text, the JSON and the HTML of an explanation share. */
#ifndef GRADWATCH_DB_ANSWERS_PHRASES_H
#define GRADWATCH_DB_ANSWERS_PHRASES_H

#include "db/answers/explained_run.h"

const char *gw_join_status_name(gw_join_status status);

/* None of these prints text that came from the user. */
void gw_print_extent(FILE *out, const gw_explained_item *item);   /* "step 0, ranks 0-1; 105 more tensors alike." */
void gw_print_job(FILE *out, const gw_job *job);                  /* "2 ranks, PyTorch 2.13" */
void gw_print_speakers(FILE *out, const gw_statement *statement); /* ", on rank 0 and 3 more" */
void gw_print_ignored(FILE *out, const gw_explained_run *explained);
const char *gw_join_sentence(const gw_explained_item *item);
const char *gw_change_phrase(const gw_changed_source *source); /* follows the file's name */

/* Only where they explain something: a rank that was merely slow has whereabouts too. */
bool gw_shows_whereabouts(const gw_explained_run *explained);
const char *gw_call_phrase(const gw_statement *whereabouts);
/* An error without the explanation that gradwatch had added to it. The caller frees it. */
char *gw_own_error_text(const gw_statement *error);

#endif
