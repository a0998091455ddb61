/* The `match` statement. */
#include "analyzer/python/evaluator/evaluate.h"

static gw_guard match(gw_py_run *run, const gw_py_node *pattern, gw_value subject);

static gw_guard match_class(gw_py_run *run, const gw_py_node *pattern, gw_value subject) {
    gw_guard entered = GW_PY_PATH(run);
    gw_py_restrict(run, gw_py_is_instance(run, subject, gw_py_evaluate(run, gw_py_child(pattern, 0))));
    const gw_py_node *positional = gw_py_child(pattern, 1);
    const gw_py_node *names = gw_py_child(pattern, 2);
    for (uint32_t i = 0; i < positional->count; i++) {
        gw_py_restrict(run,
                       match(run, gw_py_child(positional, i), positional->count == 1 ? subject : gw_py_unknown(run)));
    }
    for (uint32_t i = 0; i < names->count; i++) {
        gw_value part = gw_py_attribute(run, subject, gw_py_child(names, i)->text);
        gw_py_restrict(run, match(run, gw_py_child(gw_py_child(pattern, 3), i), part));
    }
    gw_guard matched = GW_PY_PATH(run);
    gw_py_rejoin(run, gw_without(GW_PY_GUARDS(run), entered, run->sim.abandoned));
    return matched;
}

static gw_guard match_sequence(gw_py_run *run, const gw_py_node *pattern, gw_value subject) {
    gw_guard entered = GW_PY_PATH(run);
    gw_value kinds = GW_PY_TUPLE_OF(run, gw_py_builtin(run, "list"), gw_py_builtin(run, "tuple"));
    gw_py_restrict(run, gw_py_is_instance(run, subject, kinds));
    bool has_star = false;
    for (uint32_t i = 0; i < pattern->count; i++) {
        has_star |= gw_py_child(pattern, i)->kind == GW_PY_OTHER;
    }
    if (!has_star) {
        gw_py_restrict(run, gw_py_equal(run, gw_py_length(run, subject), gw_int(pattern->count)));
    }
    for (uint32_t i = 0; i < pattern->count; i++) {
        gw_py_restrict(run, match(run, gw_py_child(pattern, i), gw_py_item(run, subject, gw_int(i))));
    }
    gw_guard matched = GW_PY_PATH(run);
    gw_py_rejoin(run, gw_without(GW_PY_GUARDS(run), entered, run->sim.abandoned));
    return matched;
}

static gw_guard match(gw_py_run *run, const gw_py_node *pattern, gw_value subject) {
    gw_guard matched = GW_NEVER;
    switch (pattern->kind) {
    case GW_PY_MATCH_VALUE:
    case GW_PY_MATCH_SINGLETON:
        return gw_py_equal(run, subject, gw_py_evaluate(run, gw_py_child(pattern, 0)));
    case GW_PY_MATCH_OR:
        for (uint32_t i = 0; i < pattern->count; i++) {
            matched = gw_or(GW_PY_GUARDS(run), matched, match(run, gw_py_child(pattern, i), subject));
        }
        return matched;
    case GW_PY_MATCH_AS:
        if (pattern->has_text) {
            gw_py_write_variable(run, pattern->text, subject);
        }
        return gw_py_is_written(gw_py_child(pattern, 0)) ? match(run, gw_py_child(pattern, 0), subject)
                                                         : GW_PY_PATH(run);
    case GW_PY_MATCH_CLASS:
        return match_class(run, pattern, subject);
    case GW_PY_MATCH_SEQUENCE:
        return match_sequence(run, pattern, subject);
    default:
        return gw_py_truth(run, gw_py_unknown(run));
    }
}

void gw_py_execute_match(gw_py_run *run, const gw_py_node *statement) {
    gw_value subject = gw_py_evaluate(run, gw_py_child(statement, 0));
    gw_guard finished = GW_NEVER;
    for (uint32_t i = 1; i < statement->count && GW_PY_PATH(run) != GW_NEVER; i++) {
        const gw_py_node *option = gw_py_child(statement, i);
        gw_guard unmatched = gw_py_restrict(run, match(run, gw_py_child(option, 0), subject));
        if (gw_py_is_written(gw_py_child(option, 1))) {
            gw_guard holds = gw_py_truth(run, gw_py_evaluate(run, gw_py_child(option, 1)));
            unmatched = gw_or(GW_PY_GUARDS(run), unmatched, gw_py_restrict(run, holds));
        }
        gw_py_execute_block(run, gw_py_child(option, 2));
        finished = gw_or(GW_PY_GUARDS(run), finished, GW_PY_PATH(run));
        GW_PY_PATH(run) = unmatched;
    }
    gw_py_rejoin(run, finished);
}
