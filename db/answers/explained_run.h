/* What `explain` and `report` say about one run: data first, with the renderers at the end. */
#ifndef GRADWATCH_DB_ANSWERS_EXPLAINED_RUN_H
#define GRADWATCH_DB_ANSWERS_EXPLAINED_RUN_H

#include "db/answers/job.h"
#include "rules/explanation.h"

typedef enum { GW_CONFIRMED, GW_RUNTIME_ONLY, GW_NOT_OBSERVED, GW_NOT_RUN } gw_join_status;

typedef struct {
    gw_remedy remedy;
    bool is_checked; /* the analyzer has analysed the program with it applied */
    gw_place at;
} gw_offered_fix;

typedef struct {
    int rank;
    gw_harm harm;        /* the worst on this rank */
    int64_t trace, kind; /* of its first conflict */
    bool has_checksum;   /* where the conflict comes from comparing replicas */
    uint64_t checksum;
} gw_affected_rank;

/* All the ranks and tensors that break one rule between the same calls, or a finding that no conflict matches. */
typedef struct {
    gw_explanation explanation;
    gw_join_status status;
    bool is_checked; /* the analyzer has seen the file of the write */
    bool has_moved;  /* that file is not the one that ran, so the lines of the check and of the run do not compare */
    int64_t finding;
    int64_t first_step, last_step;
    size_t tensor_count;
    gw_affected_rank *ranks; /* ascending */
    size_t rank_count, rank_capacity;
    gw_offered_fix fixes[GW_REMEDY_END];
    size_t fix_count;
} gw_explained_item;

typedef struct {
    char *file;
    bool since_run, since_check, is_missing;
    bool is_doubtful; /* as in gw_place */
} gw_changed_source;

typedef struct {
    gw_job job;
    size_t ignored_count; /* of the items that comments and settings have taken out */
    /* Conflicts come first, then findings. */
    gw_explained_item *items;
    size_t item_count, item_capacity;
    gw_changed_source *changed;
    size_t changed_count, changed_capacity;
    char *folder; /* paths are shown relative to this: the working folder, if it holds them all */
    bool folder_is_elsewhere;
} gw_explained_run;

/* `run` is "" for none. Free the explanation whatever the result. */
bool gw_explained_run_load(gw_explained_run *explained, gw_db *db, const char *run);
void gw_explained_run_free(gw_explained_run *explained);

bool gw_has_changed_since_run(const gw_explained_run *explained, const char *file);

/* The sources from which to check a run that has no check yet. The list ends with NULL, and the caller frees it and
 * its strings. NULL if there are none. */
char **gw_unchecked_sources(gw_db *db, const char *run);

void gw_explained_run_print_text(FILE *out, const gw_explained_run *explained);
/* The few lines with which `run` closes. */
void gw_explained_run_print_summary(FILE *out, const gw_explained_run *explained, const char *db);
bool gw_explained_run_print_json(FILE *out, const gw_explained_run *explained);
/* Reads the timelines from the database. */
bool gw_explained_run_print_html(FILE *out, const gw_explained_run *explained, gw_db *db);

#endif
