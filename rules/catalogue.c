#include "rules/catalogue.h"

#include <stddef.h>
#include <string.h>

#include "support/array.h"

#define GW_RULE(id, code_name, ...) extern const char gw_page_##code_name[];
#include "rules/records/rules.def"
#undef GW_RULE

static const gw_rule_record rules[GW_RULE_END] = {
    {0},
#define GW_RULE(id, code_name, ...) {.code = #code_name, .page = gw_page_##code_name, __VA_ARGS__},
#include "rules/records/rules.def"
#undef GW_RULE
};

static const gw_cause_record causes[GW_CAUSE_END] = {
    {NULL, GW_RULE_INPLACE_WRITE, "write", ""},
#define GW_CAUSE(id, name, rule, mark, phrase) {name, GW_RULE_##rule, mark, phrase},
#include "rules/records/causes.def"
#undef GW_CAUSE
};

static const struct {
    const char *name;
    unsigned value;
} facts[] = {
#define GW_FACT(id, bit, name) {name, GW_FACT_##id},
#include "rules/records/facts.def"
#undef GW_FACT
};

static const char *const harm_names[GW_HARM_END] = {
    [GW_HARM_HARMLESS] = "harmless",
    [GW_HARM_UNKNOWN] = "unknown",
    [GW_HARM_WRONG_GRADIENT] = "wrong_gradient",
};

const gw_rule_record *gw_rule_of(gw_rule rule) {
    return &rules[(unsigned)rule < GW_RULE_END ? rule : GW_RULE_NONE];
}

const gw_cause_record *gw_cause_of(gw_cause cause) {
    return &causes[(unsigned)cause < GW_CAUSE_END ? cause : GW_CAUSE_NONE];
}

const char *gw_rule_code(gw_rule rule) {
    return gw_rule_of(rule)->code;
}

const char *gw_rule_name(gw_rule rule) {
    return gw_rule_of(rule)->name;
}

const char *gw_rule_summary(gw_rule rule) {
    return gw_rule_of(rule)->summary;
}

const char *gw_rule_page(gw_rule rule) {
    return gw_rule_of(rule)->page;
}

bool gw_rule_is_overwrite(gw_rule rule) {
    return gw_rule_of(rule)->is_overwrite;
}

const char *gw_cause_name(gw_cause cause) {
    return gw_cause_of(cause)->name;
}

gw_rule gw_rule_of_cause(gw_cause cause) {
    return gw_cause_of(cause)->rule;
}

const char *gw_harm_name(gw_harm harm) {
    return (unsigned)harm < GW_HARM_END ? harm_names[harm] : NULL;
}

bool gw_is_wrong(gw_rule rule, gw_harm harm) {
    return !gw_rule_is_overwrite(rule) || harm == GW_HARM_WRONG_GRADIENT;
}

gw_rule gw_rule_find(const char *text) {
    for (gw_rule rule = GW_RULE_NONE + 1; rule < GW_RULE_END; rule++) {
        if (strcasecmp(text, rules[rule].code) == 0 || strcasecmp(text, rules[rule].name) == 0) {
            return rule;
        }
    }
    return GW_RULE_NONE;
}

gw_cause gw_cause_find(const char *name) {
    for (gw_cause cause = GW_CAUSE_NONE + 1; cause < GW_CAUSE_END; cause++) {
        if (strcasecmp(name, causes[cause].name) == 0) {
            return cause;
        }
    }
    return GW_CAUSE_NONE;
}

unsigned gw_fact_find(const char *name) {
    for (size_t i = 0; i < GW_COUNT_OF(facts); i++) {
        if (strcasecmp(name, facts[i].name) == 0) {
            return facts[i].value;
        }
    }
    return 0;
}

gw_rule_set gw_rules_of_error(const char *text) {
    gw_rule_set found = 0;
    for (gw_rule rule = GW_RULE_NONE + 1; rule < GW_RULE_END; rule++) {
        for (int i = 0; i < GW_RULE_ERRORS && rules[rule].errors[i]; i++) {
            found |= strcasestr(text, rules[rule].errors[i]) ? GW_RULE_BIT(rule) : 0;
        }
    }
    return found;
}
