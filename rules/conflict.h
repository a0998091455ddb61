/* A rule broken in a running job, and its wording. Fields that do not apply, or are not known, stay zero. */
#ifndef GRADWATCH_RULES_CONFLICT_H
#define GRADWATCH_RULES_CONFLICT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "rules/catalogue.h"
#include "rules/site.h"

typedef struct {
    gw_rule rule;
    gw_cause cause; /* of the write at `write` */
    gw_harm harm;
    unsigned facts;        /* GW_FACT_* */
    bool is_measured;      /* gradient_error is known */
    double gradient_error; /* that the write caused in the op's gradients, relative to the true ones: 0.5 is 50% */

    int64_t tensor_id;   /* as in the recorded writes; 0 for none */
    const char *model;   /* tells two models apart; also for GW005 */
    const char *tensor;  /* qualified name without "module."; NULL for an activation */
    const int64_t *dims; /* its shape */
    int ndim;
    int64_t expected_version, actual_version;
    const char *type_name; /* as PyTorch prints it; NULL means "torch.FloatTensor" */
    const char *saved_by;  /* the op: "batch_norm" */
    const char *detail;    /* a sentence or a few lines more; for GW007, where each rank was */

    /* What each stands for under a rule is in the `story` of its record. */
    gw_site saved;    /* the innermost place that saved the tensor */
    gw_site forward;  /* the outermost forward around the save */
    gw_site write;    /* where the rule is reported */
    gw_site backward; /* that needs the tensor */

    int64_t saved_seq; /* gw_recorder_position at the save */
    int64_t write_seq; /* what gw_recorder_write returned */
    int64_t steps_ago; /* for a conflict that was held back: it is stored and shown under that earlier step */
} gw_conflict;

typedef struct {
    gw_framework framework;
    int rank, world_size;
    int64_t step;
    bool is_error;  /* the call fails; otherwise this is a warning and the job goes on */
    const char *db; /* where the trace goes, for the hint to run `gradwatch explain`; NULL with --no-trace */
} gw_conflict_context;

/* The whole error or warning for the conflicts of one backward, step or collective: several lines, no final newline.
 * It names conflicts[0], counts the others, and gives the worst harm and the fixes that fit them all. In C an error
 * opens with PyTorch's own sentence; in PyTorch, which has printed that already, it opens with the rule.
 * Needs no recorder. The caller frees the text, which is NULL only for lack of memory. */
char *gw_conflict_message(const gw_conflict *conflicts, size_t count, const gw_conflict_context *context);

/* Its last line: "  More: gradwatch explain", with --db where that is needed. */
void gw_print_pointer_to_explain(FILE *out, const char *db);

#endif
