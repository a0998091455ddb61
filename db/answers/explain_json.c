#include <math.h>

#include "db/answers/json_text.h"
#include "db/answers/outcome.h"
#include "db/answers/phrases.h"
#include "support/array.h"

static json_t *integer_if(bool applies, int64_t value) {
    return applies ? json_integer(value) : json_null();
}

static json_t *place_json(const gw_place *place) {
    return place->file ? json_pack("{so si so}", "file", gw_json_text(place->file), "line", place->line, "text",
                                   gw_json_text(place->text))
                       : json_null();
}

static json_t *fixes_json(const gw_explained_item *item) {
    json_t *fixes = json_array();
    for (size_t i = 0; i < item->fix_count; i++) {
        const gw_offered_fix *fix = &item->fixes[i];
        json_t *entry = json_object();
        json_object_set_new(entry, "id", json_string(gw_remedy_id(fix->remedy)));
        json_object_set_new(entry, "action",
                            json_string(gw_remedy_action(fix->remedy, item->explanation.known.framework)));
        json_object_set_new(entry, "cost", json_string(gw_remedy_cost(fix->remedy)));
        json_object_set_new(entry, "keeps_gradients", json_boolean(gw_remedy_keeps_gradients(fix->remedy)));
        json_object_set_new(entry, "checked", json_boolean(fix->is_checked));
        json_object_set_new(entry, "at", place_json(&fix->at));
        json_array_append_new(fixes, entry);
    }
    return fixes;
}

static json_t *ranks_json(const gw_explained_item *item) {
    json_t *ranks = json_array();
    for (size_t i = 0; i < item->rank_count; i++) {
        json_array_append_new(ranks, json_integer(item->ranks[i].rank));
    }
    return ranks;
}

static json_t *item_json(const gw_explained_item *item) {
    static const char *const site_names[GW_SITE_ROLES] = {"saved", "forward", "write", "backward"};
    const gw_explanation *explanation = &item->explanation;
    bool has_versions = explanation->observed && gw_rule_is_overwrite(explanation->known.rule);
    char *headline = gw_explanation_headline(explanation);
    json_t *object = json_object();
    json_object_set_new(object, "rule", json_string(gw_rule_code(explanation->known.rule)));
    json_object_set_new(object, "name", json_string(gw_rule_name(explanation->known.rule)));
    json_object_set_new(object, "status", json_string(gw_join_status_name(item->status)));
    json_object_set_new(object, "message", gw_json_text(headline));
    json_object_set_new(object, "detail", gw_json_text(explanation->detail));
    json_object_set_new(object, "harm", gw_json_text(gw_harm_name(explanation->harm)));
    json_object_set_new(object, "gradient_error",
                        explanation->is_measured && isfinite(explanation->gradient_error)
                            ? json_real(explanation->gradient_error)
                            : json_null());
    json_object_set_new(object, "consequence", gw_json_text(gw_explanation_consequence(explanation)));
    json_object_set_new(object, "cause", gw_json_text(gw_cause_name(explanation->known.cause)));
    json_object_set_new(object, "model", gw_json_text(explanation->model));
    json_object_set_new(object, "tensor", gw_json_text(explanation->tensor));
    json_object_set_new(object, "shape", gw_json_text(explanation->shape));
    json_object_set_new(object, "saved_by", gw_json_text(explanation->saved_by));
    json_object_set_new(object, "expected_version", integer_if(has_versions, explanation->expected_version));
    json_object_set_new(object, "actual_version", integer_if(has_versions, explanation->actual_version));
    json_object_set_new(object, "tensor_count", integer_if(has_versions, (int64_t)item->tensor_count));
    json_object_set_new(object, "first_step", integer_if(explanation->observed, item->first_step));
    json_object_set_new(object, "last_step", integer_if(explanation->observed, item->last_step));
    json_object_set_new(object, "ranks", ranks_json(item));
    for (int role = 0; role < GW_SITE_ROLES; role++) {
        json_object_set_new(object, site_names[role], place_json(&explanation->places[role]));
    }
    json_object_set_new(object, "fixes", fixes_json(item));
    free(headline);
    return object;
}

static json_t *run_json(const gw_job *job) {
    if (!job->run) {
        return json_null();
    }
    const gw_framework *framework = &job->framework;
    json_t *object = json_object();
    json_object_set_new(object, "run", gw_json_text(job->run));
    json_object_set_new(object, "command", gw_json_text(job->command));
    json_object_set_new(object, "started_at", gw_json_text(job->started_at));
    json_object_set_new(object, "world_size", json_integer(job->world_size));
    json_object_set_new(object, "device", gw_json_text(job->device));
    json_object_set_new(object, "status", json_string(gw_run_status_name(job->status)));
    json_object_set_new(object, "pytorch",
                        framework->pytorch ? json_sprintf("%d.%d", framework->major, framework->minor) : json_null());
    json_object_set_new(object, "exit_status", integer_if(job->exit_status >= 0, job->exit_status));
    return object;
}

static json_t *observed_json(const gw_job *job) {
    bool is_counted = job->level != NULL;
    return job->run
               ? json_pack("{so si so so so}", "level", gw_json_text(job->level), "ranks", job->recorded_ranks, "steps",
                           integer_if(is_counted, job->steps), "backward_calls", integer_if(is_counted, job->backwards),
                           "audits", integer_if(is_counted && job->framework.pytorch, job->audits))
               : json_null();
}

static json_t *append_statements(json_t *array, const gw_statements *list) {
    for (size_t i = 0; i < list->count; i++) {
        const gw_statement *it = &list->items[i];
        json_array_append_new(array, json_pack("{so so so}", "text", gw_json_text(it->text), "rank",
                                               integer_if(it->rank >= 0, it->rank), "at", place_json(&it->place)));
    }
    return array;
}

static json_t *notes_json(const gw_job *job) {
    json_t *notes = json_array();
    const char *general[] = {gw_run_caveat(job), gw_blind_spot(job)};
    for (size_t i = 0; i < GW_COUNT_OF(general); i++) {
        if (general[i]) {
            json_array_append_new(notes, json_pack("{ss sn sn}", "text", general[i], "rank", "at"));
        }
    }
    return append_statements(append_statements(notes, &job->losses), &job->notes);
}

static json_t *whereabouts_json(const gw_explained_run *explained) {
    json_t *ranks = json_array();
    size_t count = gw_shows_whereabouts(explained) ? explained->job.whereabouts.count : 0;
    for (size_t i = 0; i < count; i++) {
        const gw_statement *it = &explained->job.whereabouts.items[i];
        json_array_append_new(ranks,
                              json_pack("{si so so so}", "rank", it->rank, "call", gw_json_text(it->text), "number",
                                        integer_if(it->number, it->number), "at", place_json(&it->place)));
    }
    return ranks;
}

bool gw_explained_run_print_json(FILE *out, const gw_explained_run *explained) {
    json_t *items = json_array();
    for (size_t i = 0; i < explained->item_count; i++) {
        json_array_append_new(items, item_json(&explained->items[i]));
    }
    json_t *changed = json_array();
    for (size_t i = 0; i < explained->changed_count; i++) {
        const gw_changed_source *source = &explained->changed[i];
        json_array_append_new(changed,
                              json_pack("{so sb sb}", "file", gw_json_text(source->file), "since_run",
                                        source->since_run || source->is_doubtful, "since_check", source->since_check));
    }
    json_t *document =
        json_pack("{so so so}", "run", run_json(&explained->job), "diagnoses", items, "changed_sources", changed);
    json_object_set_new(document, "outcome", json_string(gw_outcome_name(gw_outcome_of(explained))));
    json_object_set_new(document, "summary", json_string(gw_outcome_sentence(explained)));
    json_object_set_new(document, "observed", observed_json(&explained->job));
    json_object_set_new(document, "notes", notes_json(&explained->job));
    json_object_set_new(document, "errors", append_statements(json_array(), &explained->job.errors));
    json_object_set_new(document, "whereabouts", whereabouts_json(explained));
    json_object_set_new(document, "ignored", json_integer((json_int_t)explained->ignored_count));
    bool printed = document && json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII) == 0;
    fputc('\n', out);
    json_decref(document);
    return printed;
}
