#include "python/shim/observation.h"

#include <stdlib.h>
#include <string.h>

#include "rules/judge/judge.h"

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

static gw_answer answer_of(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    if (!json_is_boolean(value)) {
        return GW_MAYBE;
    }
    return json_is_true(value) ? GW_YES : GW_NO;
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

static gw_cause cause_of(const json_t *object) {
    const char *name = text_of(object, "cause");
    return name ? gw_cause_find(name) : GW_CAUSE_NONE;
}

static size_t ndim_of(const json_t *subject) {
    return json_array_size(json_object_get(subject, "shape"));
}

/* `dims` has room for the subject's shape. */
static gw_conflict describe(const json_t *subject, const json_t *observation, int64_t *dims) {
    const json_t *shape = json_object_get(subject, "shape");
    const json_t *error = json_object_get(subject, "gradient_error");
    for (size_t i = 0; i < json_array_size(shape); i++) {
        dims[i] = json_integer_value(json_array_get(shape, i));
    }
    return (gw_conflict){
        .facts = facts_of(subject),
        .is_measured = json_is_number(error),
        .gradient_error = json_number_value(error),
        .tensor_id = integer_of(subject, "tensor_id"),
        .model = text_of(subject, "model"),
        .tensor = text_of(subject, "tensor"),
        .dims = shape ? dims : NULL,
        .ndim = (int)json_array_size(shape),
        .expected_version = integer_of(subject, "expected"),
        .actual_version = integer_of(subject, "actual"),
        .saved_by = text_of(subject, "saved_by"),
        .detail = text_of(subject, "detail"),
        .saved = site_of(subject, "saved"),
        .forward = site_of(subject, "forward"),
        .backward = site_of(observation, "backward"),
        .saved_seq = integer_of(subject, "seq"),
        .steps_ago = integer_of(observation, "steps_ago"),
    };
}

static bool read_conflict(const json_t *observation, gw_torch_conflicts *found) {
    found->dims = calloc(ndim_of(observation) + 1, sizeof *found->dims);
    found->conflicts = malloc(sizeof *found->conflicts);
    if (!found->dims || !found->conflicts) {
        return false;
    }
    gw_conflict conflict = describe(observation, observation, found->dims);
    conflict.rule = gw_rule_find(text_of(observation, "rule"));
    conflict.cause = cause_of(observation);
    conflict.harm = flag_of(observation, "is_wrong") ? GW_HARM_WRONG_GRADIENT : GW_HARM_NONE;
    conflict.write = site_of(observation, "write");
    conflict.write_seq = integer_of(observation, "write_seq");
    found->conflicts[found->count++] = conflict;
    found->is_error |= has_text(observation, "outcome", "stoppable");
    return conflict.rule != 0;
}

static bool judge_save(gw_judge *judge, const json_t *save, gw_conflict description) {
    const json_t *listed = json_object_get(save, "writes");
    const size_t count = json_array_size(listed);
    gw_observed_write *writes = calloc(count + 1, sizeof *writes);
    for (size_t i = 0; writes && i < count; i++) {
        const json_t *write = json_array_get(listed, i);
        writes[i] = (gw_observed_write){
            .cause = cause_of(write),
            .bumped = flag_of(write, "bumped"),
            .changed = answer_of(write, "changed"),
            .site = site_of(write, "site"),
            .seq = integer_of(write, "seq"),
            .facts = facts_of(write),
            .detail = text_of(write, "detail"),
        };
    }
    const gw_stale_save stale = {
        .description = description,
        .is_read = answer_of(save, "read"),
        .is_recomputed = flag_of(save, "recomputed"),
        .is_measured = description.is_measured,
        .gradient_error = description.gradient_error,
    };
    const bool is_judged = writes && gw_judge_save(judge, &stale, writes, count);
    free(writes);
    return is_judged;
}

static bool judge_saves(const json_t *observation, gw_judge *judge, gw_torch_conflicts *found) {
    const json_t *saves = json_object_get(observation, "saves");
    size_t dims = 0;
    for (size_t i = 0; i < json_array_size(saves); i++) {
        dims += ndim_of(json_array_get(saves, i));
    }
    found->dims = calloc(dims + 1, sizeof *found->dims);
    if (!found->dims) {
        return false;
    }
    for (size_t i = 0, used = 0; i < json_array_size(saves); i++) {
        const json_t *save = json_array_get(saves, i);
        if (!judge_save(judge, save, describe(save, observation, found->dims + used))) {
            return false;
        }
        used += ndim_of(save);
    }
    if (!gw_judge_conclude(judge)) {
        return false;
    }
    found->conflicts = judge->conflicts;
    found->count = judge->count;
    judge->conflicts = NULL;
    found->is_error |= judge->fails;
    found->is_quiet = judge->is_quiet && !found->is_error;
    return true;
}

bool gw_torch_conflicts_of(const json_t *observation, gw_torch_conflicts *found) {
    *found = (gw_torch_conflicts){.is_error = has_text(observation, "outcome", "raised")};
    if (text_of(observation, "rule")) {
        return read_conflict(observation, found);
    }
    gw_judge judge = {.checks_versions = found->is_error,
                      .stops_wrong_gradients = has_text(observation, "outcome", "stoppable")};
    const bool is_judged = has_text(observation, "kind", "overwritten") && judge_saves(observation, &judge, found);
    gw_judge_free(&judge);
    return is_judged;
}

void gw_torch_conflicts_free(gw_torch_conflicts *found) {
    free(found->conflicts);
    free(found->dims);
}
