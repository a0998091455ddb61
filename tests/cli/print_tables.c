/* Prints the tables of docs/rules.md from the records, with a blank line between them. */
#include <stdio.h>

#include "rules/remedy.h"

static const char *where_found(const gw_rule_record *rule) {
    if (rule->is_c_only) {
        return "`check` and `run`, in C";
    }
    if (rule->is_pytorch_only) {
        return rule->is_predicted ? "`check` and `run`, in PyTorch" : "`run`, in PyTorch";
    }
    return rule->is_predicted ? "`check` and `run`" : "`run`";
}

static void print_rules(void) {
    puts("| Code | Name | Meaning | Reported at | Found by |\n| --- | --- | --- | --- | --- |");
    for (gw_rule id = GW_RULE_NONE + 1; id < GW_RULE_END; id++) {
        const gw_rule_record *rule = gw_rule_of(id);
        printf("| [%s](../rules/pages/%s.md) | %s | %s | %s | %s |\n", rule->code, rule->code, rule->name,
               rule->summary, rule->reported_at, where_found(rule));
    }
}

static void print_causes(void) {
    puts("| Cause | Rule | The explanation says |\n| --- | --- | --- |");
    for (gw_cause id = GW_CAUSE_NONE + 1; id < GW_CAUSE_END; id++) {
        const gw_cause_record *cause = gw_cause_of(id);
        printf("| `%s` | %s | %s |\n", cause->name, gw_rule_code(cause->rule), cause->phrase);
    }
}

static void print_remedies(void) {
    puts("| Id | Rules | What to do | Keeps the gradients | Offered when |\n| --- | --- | --- | --- | --- |");
    for (gw_remedy id = GW_REMEDY_NONE + 1; id < GW_REMEDY_END; id++) {
        const gw_remedy_record *remedy = gw_remedy_of(id);
        printf("| `%s` |", remedy->id);
        for (gw_rule rule = GW_RULE_NONE + 1; rule < GW_RULE_END; rule++) {
            if (remedy->rules & GW_RULE_BIT(rule)) {
                printf(" %s", gw_rule_code(rule));
            }
        }
        printf(" | %s | %s | %s |\n", gw_remedy_action(id, (gw_framework){.pytorch = true}),
               remedy->keeps_gradients ? "yes" : "no", remedy->fits ? remedy->when : "always");
    }
}

int main(void) {
    print_rules();
    puts("");
    print_causes();
    puts("");
    print_remedies();
    return 0;
}
