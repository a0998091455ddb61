/* How a run came out, in one word and in one sentence. It leads the report, closes `run`, and decides --fail-on. */
#ifndef GRADWATCH_DB_ANSWERS_OUTCOME_H
#define GRADWATCH_DB_ANSWERS_OUTCOME_H

#include "db/answers/explained_run.h"

/* From best to worst. */
typedef enum {
    GW_OUTCOME_CLEAN,    /* no conflict, in a whole trace of a job that ended well */
    GW_OUTCOME_UNKNOWN,  /* no conflict, but that proves little */
    GW_OUTCOME_CONFLICT, /* only harmless ones, or ones whose harm is unknown */
    GW_OUTCOME_WRONG     /* see gw_is_wrong */
} gw_outcome;

gw_outcome gw_outcome_of(const gw_explained_run *explained);
const char *gw_outcome_name(gw_outcome outcome);
const char *gw_outcome_sentence(const gw_explained_run *explained);

/* "80 steps and 80 backward calls on 2 ranks, ...". False, and prints nothing, if no rank recorded. */
bool gw_print_observed(FILE *out, const gw_job *job);
/* What this level of recording cannot have seen, or NULL. */
const char *gw_blind_spot(const gw_job *job);
/* What to know about the trace as a whole, or NULL. */
const char *gw_run_caveat(const gw_job *job);
/* "The job was ended by signal 9 (Killed).", or NULL. The caller frees it. */
char *gw_exit_sentence(const gw_job *job);

#endif
