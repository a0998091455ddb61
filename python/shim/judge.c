#include "python/shim/judge.h"

#include <stdlib.h>
#include <string.h>

#include "support/array.h"

/* The facts that hold for a conflict only if they hold for each of its saves. */
static const unsigned SHARED_FACTS = GW_FACT_NOT_BUMPED | GW_FACT_NORM_STATISTIC;

static const char RECOMPUTED[] =
    "The tensor is used inside a checkpoint, so backward recomputes that forward with the new value.";
static const char WRITER_OUT_OF_SIGHT[] =
    "The write was not made by a PyTorch call from Python on the training thread: look at compiled or scripted code, "
    "C++ extensions and other threads.";

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static int64_t integer_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static bool flag_of(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static bool has_text(const json_t *object, const char *key, const char *expected) {
    const char *text = text_of(object, key);
    return text && strcmp(text, expected) == 0;
}

static gw_site site_of(const json_t *object, const char *key) {
    const json_t *site = json_object_get(object, key);
    return (gw_site){.file = json_string_value(json_array_get(site, 0)),
                     .line = (int)json_integer_value(json_array_get(site, 1))};
}

static unsigned facts_of(const json_t *object) {
    const json_t *names = json_object_get(object, "facts");
    unsigned facts = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        facts |= name ? gw_fact_find(name) : 0;
    }
    return facts;
}

static gw_cause cause_of(const json_t *write) {
    return (gw_cause)integer_of(write, "cause");
}

static gw_rule rule_of(const json_t *write) {
    return cause_of(write) == GW_CAUSE_NONE ? GW_RULE_INPLACE_WRITE : gw_rule_of_cause(cause_of(write));
}

static gw_harm harm_of(const json_t *save, const json_t *write) {
    const json_t *changed = json_object_get(write, "changed");
    if (!flag_of(save, "read") || json_is_false(changed)) {
        return GW_HARM_HARMLESS;
    }
    return json_is_true(changed) ? GW_HARM_WRONG_GRADIENT : GW_HARM_UNKNOWN;
}

/* A write that does not bump is a conflict only if it does harm, or if it is the broadcast whose bump PyTorch hides. */
static bool is_conflict(const json_t *save, const json_t *write) {
    const bool is_hidden = cause_of(write) == GW_CAUSE_DDP_BUFFER_BROADCAST && !flag_of(save, "recomputed");
    return flag_of(write, "bumped") || is_hidden || harm_of(save, write) == GW_HARM_WRONG_GRADIENT;
}

static bool updates_statistics(const json_t *save) {
    const json_t *writes = json_object_get(save, "writes");
    for (size_t i = 0; i < json_array_size(writes); i++) {
        if (cause_of(json_array_get(writes, i)) == GW_CAUSE_RUNNING_STATS_UPDATE) {
            return true;
        }
    }
    return false;
}

static gw_conflict describe(const json_t *save, const json_t *write, bool saw_every_step) {
    gw_conflict conflict = {
        .rule = rule_of(write),
        .cause = cause_of(write),
        .harm = harm_of(save, write),
        .facts = facts_of(save),
        .tensor_id = integer_of(save, "tensor_id"),
        .model = text_of(save, "model"),
        .tensor = text_of(save, "tensor"),
        .expected_version = integer_of(save, "expected"),
        .actual_version = integer_of(save, "actual"),
        .saved_by = text_of(save, "saved_by"),
        .detail = flag_of(save, "recomputed") ? RECOMPUTED : NULL,
        .saved = site_of(save, "saved"),
        .forward = site_of(save, "forward"),
        .write = site_of(write, "site"),
        .saved_seq = integer_of(save, "seq"),
        .write_seq = integer_of(write, "seq"),
    };
    if (conflict.expected_version == conflict.actual_version) {
        conflict.facts |= GW_FACT_NOT_BUMPED;
    }
    if (conflict.harm == GW_HARM_HARMLESS && flag_of(save, "read")) {
        conflict.facts |= GW_FACT_VALUE_UNCHANGED;
    }
    if ((conflict.facts & GW_FACT_SAVED_IN_EVAL) && updates_statistics(save)) {
        conflict.facts |= GW_FACT_STATISTICS_UPDATED;
    }
    if (conflict.cause == GW_CAUSE_NONE && saw_every_step) {
        conflict.detail = WRITER_OUT_OF_SIGHT;
    } else if (conflict.cause == GW_CAUSE_NONE) {
        conflict.facts |= GW_FACT_WRITER_NOT_RECORDED;
    }
    return conflict;
}

static bool append(gw_torch_verdict *verdict, gw_conflict conflict, const json_t *shape) {
    const size_t ndim = json_array_size(shape);
    int64_t *dims = calloc(ndim + 1, sizeof *dims);
    if (!dims || !GW_RESERVE(verdict->conflicts, verdict->capacity, verdict->count + 1)) {
        free(dims);
        return false;
    }
    for (size_t i = 0; i < ndim; i++) {
        dims[i] = json_integer_value(json_array_get(shape, i));
    }
    conflict.dims = dims;
    conflict.ndim = (int)ndim;
    verdict->conflicts[verdict->count++] = conflict;
    return true;
}

/* There is one conflict for each tensor and rule. It describes the first save in backward order, which is the newest,
 * and that save's first write, and has the worst harm of them all. */
static bool fold(gw_torch_verdict *verdict, gw_conflict conflict, const json_t *shape) {
    for (size_t i = verdict->count; i-- > 0;) {
        gw_conflict *known = &verdict->conflicts[i];
        if (known->tensor_id == conflict.tensor_id && known->rule == conflict.rule) {
            known->harm = conflict.harm > known->harm ? conflict.harm : known->harm;
            known->facts = ((known->facts | conflict.facts) & ~SHARED_FACTS) | (known->facts & conflict.facts);
            if (known->harm != GW_HARM_HARMLESS) {
                known->facts &= ~(unsigned)GW_FACT_VALUE_UNCHANGED;
            }
            return true;
        }
    }
    return append(verdict, conflict, shape);
}

/* Writes that bumped come first, since they are what PyTorch's error is about. */
static bool judge_save(const json_t *save, gw_site backward, bool saw_every_step, gw_torch_verdict *verdict) {
    const json_t *writes = json_object_get(save, "writes");
    for (int bumped = 1; bumped >= 0; bumped--) {
        for (size_t i = 0; i < json_array_size(writes); i++) {
            const json_t *write = json_array_get(writes, i);
            if (flag_of(write, "bumped") != bumped || !is_conflict(save, write)) {
                continue;
            }
            gw_conflict conflict = describe(save, write, saw_every_step);
            conflict.backward = backward;
            if (!fold(verdict, conflict, json_object_get(save, "shape"))) {
                return false;
            }
        }
    }
    return true;
}

/* False if there is none. */
static bool put_wrong_gradient_first(gw_torch_verdict *verdict) {
    for (size_t i = 0; i < verdict->count; i++) {
        const gw_conflict conflict = verdict->conflicts[i];
        if (conflict.harm == GW_HARM_WRONG_GRADIENT) {
            memmove(verdict->conflicts + 1, verdict->conflicts, i * sizeof conflict);
            verdict->conflicts[0] = conflict;
            return true;
        }
    }
    return false;
}

static bool judge_saves(const json_t *observation, bool saw_every_step, gw_torch_verdict *verdict) {
    const json_t *saves = json_object_get(observation, "saves");
    for (size_t i = 0; i < json_array_size(saves); i++) {
        if (!judge_save(json_array_get(saves, i), site_of(observation, "backward"), saw_every_step, verdict)) {
            return false;
        }
    }
    if (!verdict->is_error) {
        verdict->is_quiet = !put_wrong_gradient_first(verdict);
        verdict->is_error = !verdict->is_quiet && has_text(observation, "outcome", "stoppable");
    }
    return true;
}

static bool judge_call(const json_t *observation, gw_rule rule, gw_torch_verdict *verdict) {
    const gw_conflict conflict = {
        .rule = rule,
        .harm = flag_of(observation, "is_wrong") ? GW_HARM_WRONG_GRADIENT : GW_HARM_NONE,
        .detail = text_of(observation, "detail"),
        .facts = facts_of(observation),
        .model = text_of(observation, "model"),
        .saved = site_of(observation, "saved"),
        .forward = site_of(observation, "forward"),
        .write = site_of(observation, "write"),
        .backward = site_of(observation, "backward"),
    };
    if (!GW_RESERVE(verdict->conflicts, verdict->capacity, 1)) {
        return false;
    }
    verdict->conflicts[verdict->count++] = conflict;
    return true;
}

bool gw_torch_judge(const json_t *observation, bool saw_every_step, gw_torch_verdict *verdict) {
    *verdict = (gw_torch_verdict){.is_error = has_text(observation, "outcome", "raised")};
    if (text_of(observation, "rule")) {
        const gw_rule rule = gw_rule_find(text_of(observation, "rule"));
        verdict->is_error |= has_text(observation, "outcome", "stoppable");
        return rule && judge_call(observation, rule, verdict);
    }
    if (has_text(observation, "kind", "freed")) {
        return judge_call(observation, GW_RULE_FREED_GRAPH, verdict);
    }
    return has_text(observation, "kind", "overwritten") && judge_saves(observation, saw_every_step, verdict);
}

void gw_torch_verdict_free(gw_torch_verdict *verdict) {
    for (size_t i = 0; i < verdict->count; i++) {
        free((void *)verdict->conflicts[i].dims);
    }
    free(verdict->conflicts);
}
