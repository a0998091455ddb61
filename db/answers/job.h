/* What a run says about the job as a whole: how it ended, and what was and was not observed. */
#ifndef GRADWATCH_DB_ANSWERS_JOB_H
#define GRADWATCH_DB_ANSWERS_JOB_H

#include "db/connection.h"
#include "rules/catalogue.h"
#include "rules/site.h"

/* Something that one or more ranks said. */
typedef struct {
    char *text; /* NULL for the whereabouts of a rank that is in no collective */
    gw_place place;
    int rank;       /* the lowest that said it, or -1; of whereabouts, the rank that they are about */
    int rank_count; /* that said it */
    int64_t number; /* of whereabouts: the collective's, or 0 */
    bool is_at_backward;
} gw_statement;

typedef struct {
    gw_statement *items;
    size_t count, capacity;
} gw_statements;

typedef enum { GW_RUN_OK, GW_RUN_FAILED, GW_RUN_RUNNING, GW_RUN_INCOMPLETE } gw_run_status;

typedef struct {
    char *run; /* NULL, like the other texts, if the database has none */
    char *command, *started_at, *device;
    gw_run_status status;
    int world_size, recorded_ranks;
    gw_framework framework;
    int exit_status; /* -1 if unknown */

    char *level;                      /* NULL if an earlier release recorded it; then the counts are unknown too */
    int64_t steps, backwards, audits; /* the most of any rank */
    gw_statements notes, losses, errors, whereabouts;
} gw_job;

/* `run` is "" for none. Free the job whatever the result. */
void gw_job_load(gw_job *job, gw_db *db, const char *run);
void gw_job_free(gw_job *job);

const char *gw_run_status_name(gw_run_status status);

/* With the line as it was recorded, and never as it is now. */
gw_place gw_recorded_place(gw_db *db, int64_t trace, int64_t site);

#endif
