/* The remedies that gradwatch can offer, and which of them fit. Their records are in rules/records/remedies.def. */
#ifndef GRADWATCH_RULES_REMEDY_H
#define GRADWATCH_RULES_REMEDY_H

#include <stdbool.h>

#include "rules/catalogue.h"

typedef enum {
    GW_REMEDY_NONE,
#define GW_REMEDY(name, ...) GW_REMEDY_##name,
#include "rules/records/remedies.def"
#undef GW_REMEDY
    GW_REMEDY_END
} gw_remedy;

/* What is known of a finding, or of conflicts that are alike. */
typedef struct {
    gw_rule rule;
    gw_cause cause;
    unsigned any_facts; /* GW_FACT_* that hold for some of its tensors */
    unsigned all_facts; /* and for every one */
    int world_size;     /* 0 if unknown */
    gw_framework framework;
} gw_remedy_case;

typedef struct {
    const char *id; /* "no-sync-first" */
    gw_rule_set rules;
    bool keeps_gradients;
    bool needs_several_ranks;
    bool needs_no_edit; /* so the analyzer has nothing to try */

    const char *action;        /* a lower-case imperative clause with no full stop */
    const char *python_action; /* NULL where it is the same */
    struct {
        int major, minor;
        const char *action; /* from that version of PyTorch on */
    } newer;
    const char *cost; /* what it changes about training, as whole sentences */

    bool (*fits)(const gw_remedy_case *known); /* NULL if it always does, under its rules */
    const char *when;                          /* the same in words */
} gw_remedy_record;

const gw_remedy_record *gw_remedy_of(gw_remedy remedy);
gw_remedy gw_remedy_find(const char *id); /* GW_REMEDY_NONE if unknown */

const char *gw_remedy_id(gw_remedy remedy);
const char *gw_remedy_action(gw_remedy remedy, gw_framework framework);
const char *gw_remedy_cost(gw_remedy remedy);
bool gw_remedy_keeps_gradients(gw_remedy remedy);

/* Whether it is one of the rule's remedies, and can be used in such a job at all. Enough for a fix that is then tried.
 */
bool gw_remedy_applies(gw_remedy remedy, const gw_remedy_case *known);
/* Whether the facts also say that it helps. */
bool gw_remedy_fits(gw_remedy remedy, const gw_remedy_case *known);

#endif
