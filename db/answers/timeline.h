/* What one rank did from a save to the backward that needed it, and the versions of the tensor, for the report. */
#ifndef GRADWATCH_DB_ANSWERS_TIMELINE_H
#define GRADWATCH_DB_ANSWERS_TIMELINE_H

#include "db/answers/explained_run.h"

enum { GW_TIMELINE_MARKS = 14, GW_HISTORY_ROWS = 12 };

typedef enum {
    GW_MARK_WRITE, /* to the tensor; the next four are the gw_event_kind values */
    GW_MARK_FORWARD,
    GW_MARK_BACKWARD,
    GW_MARK_STEP,
    GW_MARK_COLLECTIVE,
    GW_MARK_SAVE,
    GW_MARK_CONFLICT,
    GW_MARK_GAP /* stands for marks that were left out */
} gw_mark_kind;

typedef struct {
    gw_mark_kind kind;
    bool is_culprit; /* the write that spoilt the save */
    bool bumped;
    int64_t seq, step;
    int64_t value; /* a version, or the number of marks in a gap */
    int line;
    char file[256]; /* its last component */
    char name[64];  /* a write's cause, a forward's model, or a collective's kind */
} gw_mark;

typedef struct {
    gw_mark marks[GW_TIMELINE_MARKS + 1];
    size_t count;
} gw_timeline;

/* Both are about the rank's first conflict. Their size is bounded, and their time depends only on the steps shown. */
void gw_timeline_load(gw_timeline *timeline, gw_db *db, const gw_affected_rank *rank,
                      const gw_explanation *explanation);
/* The tensor's latest writes before the conflict, oldest first. */
void gw_history_load(gw_timeline *history, gw_db *db, const gw_affected_rank *rank);

#endif
