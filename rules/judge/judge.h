/* The judge of stale saves: GW001 to GW004. A runtime only observes. It describes each saved tensor that a backward
 * needs, with the writes that hit it, and the judge decides which are conflicts, what harm they do, and whether that
 * backward fails. It knows no runtime.
 *
 *     gw_judge judge = {.checks_versions = true};
 *     for (each stale save, in the order in which backward meets them)
 *         ok = ok && gw_judge_save(&judge, &save, writes, write_count);
 *     if (ok && gw_judge_conclude(&judge))
 *         report(judge.conflicts, judge.count, judge.fails);
 *     gw_judge_free(&judge);
 *
 * Strings and `dims` are borrowed: they must last as long as the conflicts are used. */
#ifndef GRADWATCH_RULES_JUDGE_JUDGE_H
#define GRADWATCH_RULES_JUDGE_JUDGE_H

#include "rules/conflict.h"

/* The answer to a question that a runtime cannot always settle. */
typedef enum { GW_MAYBE = 0, GW_NO, GW_YES } gw_answer;

typedef struct {
    /* What the runtime knows of the save: the tensor, its versions, the op, the sites but `write`, and `saved_seq`.
     * Of the facts, the judge adds NOT_BUMPED, VALUE_UNCHANGED and STATISTICS_UPDATED. GW_FACT_PROTECTED says that
     * backward uses a copy, so this save fails nothing. */
    gw_conflict description;
    gw_answer is_read;  /* by a gradient that this backward wants; GW_MAYBE in a backward that the user wrote */
    bool is_recomputed; /* a checkpoint reads the tensor again, and nothing checks its version */

    /* The op's backward was run on the old value and on the new. The relative error then decides the harm. */
    bool is_measured;
    double gradient_error;
} gw_stale_save;

typedef struct {
    gw_cause cause;    /* GW_CAUSE_NONE for a writer that was not seen, which counts as GW003 */
    bool bumped;       /* it moved the version that backward checks */
    gw_answer changed; /* whether the saved elements now differ */
    gw_site site;
    int64_t seq;

    /* For this write's conflict alone, as for advice on a writer that was not seen. */
    unsigned facts;
    const char *detail; /* NULL keeps the save's */
} gw_observed_write;

typedef struct gw_judge_entry gw_judge_entry;

typedef struct {
    /* Set these first, and leave the rest zero. */
    bool checks_versions;       /* a write that bumped fails this backward: PyTorch has raised, or we do in its place */
    bool stops_wrong_gradients; /* so does one that spoils a gradient in silence, unless the user ignores it */

    /* Set by gw_judge_conclude. */
    gw_conflict *conflicts; /* one for each tensor and rule; the one to name comes first */
    size_t count;
    bool fails;
    bool is_quiet; /* there is something to record, but nothing to warn of */

    gw_judge_entry *entries;
    size_t entry_count, entry_capacity;
} gw_judge;

/* These three return false only for lack of memory. `writes` are in the order in which they happened. */
bool gw_judge_save(gw_judge *judge, const gw_stale_save *save, const gw_observed_write *writes, size_t count);
/* A conflict that needs no judging, and fails backward at this point of its order: a freed graph. */
bool gw_judge_failure(gw_judge *judge, const gw_conflict *conflict);
bool gw_judge_conclude(gw_judge *judge);
void gw_judge_free(gw_judge *judge);

#endif
