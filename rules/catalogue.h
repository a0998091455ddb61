/* The rules, causes, facts and harms that the analyzer, the runtimes and the database share. Their records are in
 * rules/records/. Other code asks a record for a property, and does not list rules itself. */
#ifndef GRADWATCH_RULES_CATALOGUE_H
#define GRADWATCH_RULES_CATALOGUE_H

#include <stdbool.h>

typedef enum {
    GW_RULE_NONE,
#define GW_RULE(id, ...) GW_RULE_##id,
#include "rules/records/rules.def"
#undef GW_RULE
    GW_RULE_END
} gw_rule;

typedef unsigned gw_rule_set;
#define GW_RULE_BIT(rule) (1U << (rule))

typedef enum {
    GW_CAUSE_NONE, /* the writer was not seen */
#define GW_CAUSE(id, ...) GW_CAUSE_##id,
#include "rules/records/causes.def"
#undef GW_CAUSE
    GW_CAUSE_END
} gw_cause;

enum {
#define GW_FACT(id, bit, name) GW_FACT_##id = 1 << (bit),
#include "rules/records/facts.def"
#undef GW_FACT
};

/* From least to worst, so the worst of several is their maximum. Databases store the numbers. */
typedef enum { GW_HARM_NONE, GW_HARM_HARMLESS, GW_HARM_UNKNOWN, GW_HARM_WRONG_GRADIENT, GW_HARM_END } gw_harm;

/* Whose terms a message uses. All zero is our own C runtime. */
typedef struct {
    bool pytorch;
    int major, minor; /* PyTorch's version */
} gw_framework;

/* The places of a finding or a conflict. Whatever the rule, it is reported at GW_SITE_WRITE. */
typedef enum { GW_SITE_SAVED, GW_SITE_FORWARD, GW_SITE_WRITE, GW_SITE_BACKWARD, GW_SITE_ROLES } gw_site_role;

enum { GW_STORY_LINES = 3, GW_RULE_ERRORS = 8 };

typedef struct {
    const char *label; /* NULL for a line that the story lacks */
    gw_site_role role;
    const char *comment; /* NULL where it depends on the conflict */
} gw_story_line;

/* How `check` words a finding. Each but the message may be NULL, for what is usual with an overwrite. */
typedef struct {
    const char *message; /* with {tensor}, {call}, and the {op} that saved it with its {line} */
    const char *unnamed_tensor;
    const char *saved, *forward, *backward; /* what happens at each place */
} gw_prediction;

typedef struct {
    const char *code, *name; /* "GW001", "buffer-broadcast" */
    const char *summary;     /* one sentence */
    const char *reported_at;
    const char *page; /* Markdown */

    bool is_overwrite;    /* a saved tensor was written: it has versions, a cause and a harm */
    bool is_silent;       /* PyTorch raises nothing for it */
    bool is_warning;      /* a job goes on after it, and `check` calls it a warning */
    bool is_predicted;    /* `check` looks for it */
    bool is_pytorch_only; /* the C runtime cannot break it */
    bool is_c_only;
    bool differs_by_rank;         /* ranks may report one conflict from different lines */
    bool hides_behind_later_save; /* one more forward takes the place of the pair that was predicted */

    gw_prediction prediction;
    const char *headline; /* with {model} and {tensor}; an overwrite's is made from its versions */
    const char *unnamed_tensor;
    const char *consequence;             /* where there is no harm to explain */
    const char *mark;                    /* a word or two, for a timeline */
    const char *errors[GW_RULE_ERRORS];  /* parts of the errors in which it may end, in any case */
    gw_story_line story[GW_STORY_LINES]; /* in the order of events */
} gw_rule_record;

typedef struct {
    const char *name; /* "ddp_buffer_broadcast" */
    gw_rule rule;     /* that it breaks when it hits a saved tensor */
    const char *mark; /* a word or two, for a timeline */
    const char *phrase;
} gw_cause_record;

/* Never NULL. A NONE value, or one out of range, has a record with no name. */
const gw_rule_record *gw_rule_of(gw_rule rule);
const gw_cause_record *gw_cause_of(gw_cause cause);

/* Shorthands for their fields. */
const char *gw_rule_code(gw_rule rule);
const char *gw_rule_name(gw_rule rule);
const char *gw_rule_summary(gw_rule rule);
const char *gw_rule_page(gw_rule rule);
bool gw_rule_is_overwrite(gw_rule rule);
const char *gw_cause_name(gw_cause cause);
gw_rule gw_rule_of_cause(gw_cause cause);

const char *gw_harm_name(gw_harm harm); /* "wrong_gradient"; NULL for none */

/* What `--fail-on wrong` asks: is the program's own gradient wrong, or the job broken? Protection does not change it.
 */
bool gw_is_wrong(gw_rule rule, gw_harm harm);

/* By name, and a rule also by code, in any case. Each returns 0 if there is none. */
gw_rule gw_rule_find(const char *text);
gw_cause gw_cause_find(const char *name);
unsigned gw_fact_find(const char *name);

/* The rules that may end in this error of a job's. Empty for an error that has nothing to do with them. */
gw_rule_set gw_rules_of_error(const char *text);

#endif
