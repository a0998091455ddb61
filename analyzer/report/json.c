/* The keys here are public: docs/check.md lists them. */
#include "analyzer/report/report.h"

#include "analyzer/report/wording.h"
#include "rules/remedy.h"

static json_t *number_or_null(unsigned number) {
    return number ? json_integer(number) : json_null();
}

/* An object with the span's keys, and then those of `more`, which it takes. */
static json_t *placed(gw_source_span bytes, json_t *more) {
    gw_source_span span = gw_span_in_characters(bytes);
    json_t *object = json_pack("{so so so so so}", "file", gw_json_text(span.file), "line",
                               number_or_null(span.first_line), "column", number_or_null(span.first_column), "end_line",
                               number_or_null(span.last_line), "end_column", number_or_null(span.end_column));
    json_object_update_new(object, more);
    return object;
}

static json_t *site_json(const gw_event *event) {
    json_t *path = json_array();
    for (size_t i = 0; i < event->site->path_length; i++) {
        const gw_path_step *step = &event->site->path[i];
        json_array_append_new(path, placed(step->span, json_pack("{so so}", "caller", gw_json_text(step->caller),
                                                                 "callee", gw_json_text(step->callee))));
    }
    return placed(event->site->span,
                  json_pack("{so so}", "message", gw_json_text(event->description), "call_path", path));
}

static json_t *fix_json(const gw_finding *finding, const gw_checked_fix *fix) {
    json_t *edits = json_array();
    for (size_t i = 0; i < fix->edit_count; i++) {
        const gw_text_edit *edit = &fix->edits[i];
        json_array_append_new(edits, placed(edit->span, json_pack("{so}", "text", gw_json_text(edit->text))));
    }
    return placed(fix->span,
                  json_pack("{ss ss ss sb sb so}", "id", gw_remedy_id(fix->remedy), "action",
                            gw_fix_action(finding, fix), "cost", gw_fix_cost(fix), "keeps_gradients",
                            gw_remedy_keeps_gradients(fix->remedy), "automatic", fix->automatic, "edits", edits));
}

static json_t *finding_json(const gw_finding *finding) {
    json_t *object =
        json_pack("{ss ss ss so so so so si so}", "rule", gw_rule_code(finding->rule), "name",
                  gw_rule_name(finding->rule), "severity", gw_severity_of(finding->rule), "message",
                  gw_json_text(finding->message), "harm", gw_json_text(gw_harm_name(finding->harm)), "needs",
                  gw_json_text(finding->needs), "tensor", gw_json_text(finding->tensor), "tensor_count",
                  (int)finding->tensor_count, "program", gw_json_text(finding->entry_file));
    json_object_update_new(
        object, placed(finding->write.span, json_pack("{sn sn sn sn}", "forward", "saved", "write", "backward")));
    gw_event events[GW_MAX_EVENTS];
    size_t count = gw_events_of(finding, events);
    for (size_t i = 0; i < count; i++) {
        json_object_set_new(object, events[i].role, site_json(&events[i]));
    }
    json_t *fixes = json_array();
    for (size_t i = 0; i < finding->fix_count; i++) {
        json_array_append_new(fixes, fix_json(finding, &finding->fixes[i]));
    }
    json_object_set_new(object, "fixes", fixes);
    return object;
}

static json_t *notes_json(const GArray *notes, const char *key) {
    json_t *list = json_array();
    for (guint i = 0; i < notes->len; i++) {
        const gw_note *note = &g_array_index(notes, gw_note, i);
        json_array_append_new(list, placed(note->span, json_pack("{so}", key, gw_json_text(note->message))));
    }
    return list;
}

void gw_report_json(const gw_results *result, FILE *out) {
    json_t *findings = json_array();
    for (guint i = 0; i < result->findings->len; i++) {
        json_array_append_new(findings, finding_json(&g_array_index(result->findings, gw_finding, i)));
    }
    gw_json_print(json_pack("{so so so so si s{si si so}}", "findings", findings, "notes",
                            notes_json(result->notes, "message"), "not_analysed",
                            notes_json(result->omissions, "message"), "skipped",
                            notes_json(result->skipped, "language"), "files_analysed", (int)result->analysed->len,
                            "coverage", "backward_calls", (int)result->backward_calls, "checked", (int)result->checked,
                            "unchecked", notes_json(result->unchecked, "message")),
                  out);
}
