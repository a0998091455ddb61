/* --keep-steps N: what stays in a rank's file. That is the last N steps, and the N before a conflict.
 *
 * A conflict that recurs earns that only in the first few steps that have it. Later ones go with their steps, but for
 * the first and the latest of each kind. Of old checksums, a few stay, chosen so that every rank keeps the same. */
#ifndef GRADWATCH_DB_RECORDING_RETENTION_H
#define GRADWATCH_DB_RECORDING_RETENTION_H

#include "db/recording/patterns.h"

typedef struct {
    int64_t undecided_from; /* earlier steps are dropped, or belong to a conflict and stay for good */
    int64_t unbroken_from;  /* no later step is missing */
} gw_kept_steps;

typedef struct {
    uint64_t place;
    int64_t latest_step;
    int step_count;
} gw_recurrence;

typedef struct {
    int64_t keep_steps; /* 0 keeps all */
    gw_encoder *encoder;
    gw_db *db;
    gw_kept_steps kept; /* the caller puts this back after a rollback */
    gw_record *recent;  /* a ring, from which dropped steps come back if a conflict turns out to need them */
    uint64_t recent_count;
    gw_recurrence *recurrences;
    size_t recurrence_count, recurrence_capacity;
} gw_retention;

/* False for lack of memory. */
bool gw_retention_start(gw_retention *retention, int64_t keep_steps, gw_encoder *encoder, gw_db *db);
void gw_retention_free(gw_retention *retention);

/* These follow gw_encoder_add, in its transaction and in this order. */
void gw_retention_remember(gw_retention *retention, const gw_record *records, size_t count);
/* Keeps the steps before a conflict, as far back as its save, or else its write. A `seq` of 0 is unknown. */
void gw_retention_keep_conflict(gw_retention *retention, uint64_t place, int64_t step, int64_t saved_seq,
                                int64_t write_seq);
/* Drops what is older than the last `keep_steps` steps before `step`. */
void gw_retention_advance(gw_retention *retention, int64_t step);

#endif
