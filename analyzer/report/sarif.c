/* SARIF 2.1.0, which code-scanning services read. */
#include "analyzer/report/report.h"

#include "analyzer/project/paths.h"
#include "analyzer/report/wording.h"
#include "rules/catalogue.h"

static const char schema[] =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
static const char base_id[] = "SRCROOT";

static json_t *message(const char *text) {
    return json_pack("{so}", "text", gw_json_text(text));
}

static json_t *uri_for(const char *path) {
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    return json_sprintf("%s%s", g_path_is_absolute(path) ? "file://" : "", escaped);
}

static json_t *artifact(const char *file) {
    const char *shown = gw_shown_path(file);
    return json_pack("{so ss*}", "uri", uri_for(shown), "uriBaseId", g_path_is_absolute(shown) ? NULL : base_id);
}

static json_t *region(gw_source_span bytes) {
    gw_source_span span = gw_span_in_characters(bytes);
    if (span.first_line == 0) {
        return NULL;
    }
    return json_pack("{si si si si}", "startLine", (int)span.first_line, "startColumn", (int)span.first_column,
                     "endLine", (int)span.last_line, "endColumn", (int)span.end_column);
}

/* `text` may be NULL. */
static json_t *location(gw_source_span span, const char *text) {
    json_t *physical =
        span.file ? json_pack("{so so*}", "artifactLocation", artifact(span.file), "region", region(span)) : NULL;
    return json_pack("{so* so*}", "physicalLocation", physical, "message", text ? message(text) : NULL);
}

static void add_step(json_t *steps, gw_source_span span, const char *text, size_t depth) {
    json_array_append_new(steps, json_pack("{so si}", "location", location(span, text), "nestingLevel", (int)depth));
}

/* Each event, after the calls that lead to it. */
static json_t *code_flows(const gw_event *events, size_t count) {
    json_t *steps = json_array();
    for (size_t i = 0; i < count; i++) {
        const gw_finding_site *site = events[i].site;
        size_t depth = 0;
        for (; depth + 1 < site->path_length; depth++) {
            g_autofree char *text = g_strdup_printf("%s calls %s", site->path[depth].caller, site->path[depth].callee);
            add_step(steps, site->path[depth].span, text, depth);
        }
        add_step(steps, site->span, events[i].description, depth);
    }
    return json_pack("[{s[{so}]}]", "threadFlows", "locations", steps);
}

static json_t *fix_json(const gw_finding *finding, const gw_checked_fix *fix) {
    json_t *changes = json_array();
    g_autoptr(GHashTable) replacements_by_file = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < fix->edit_count; i++) {
        const gw_text_edit *edit = &fix->edits[i];
        json_t *replacements = g_hash_table_lookup(replacements_by_file, edit->span.file);
        if (!replacements) {
            replacements = json_array();
            g_hash_table_insert(replacements_by_file, (char *)edit->span.file, replacements);
            json_array_append_new(changes, json_pack("{so so}", "artifactLocation", artifact(edit->span.file),
                                                     "replacements", replacements));
        }
        json_array_append_new(replacements, json_pack("{so so}", "deletedRegion", region(edit->span), "insertedContent",
                                                      message(edit->text)));
    }
    g_autofree char *description = g_strdup_printf("%s. %s", gw_fix_action(finding, fix), gw_fix_cost(fix));
    return json_pack("{so so}", "description", message(description), "artifactChanges", changes);
}

/* Follows an alert from commit to commit while its line moves. `seen` counts lines that are alike. */
static json_t *fingerprint(const gw_finding *finding, GHashTable *seen) {
    gw_source_span span = finding->write.span;
    g_autofree char *line = g_strstrip(gw_line_at(span.file, span.first_line, 1).text);
    g_autofree char *text = g_strjoin("\n", gw_rule_code(finding->rule), gw_shown_path(span.file), line, NULL);
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    guint occurrence = GPOINTER_TO_UINT(g_hash_table_lookup(seen, digest)) + 1;
    json_t *value = json_sprintf("%.16s:%u", digest, occurrence);
    g_hash_table_insert(seen, digest, GUINT_TO_POINTER(occurrence));
    return value;
}

static json_t *result_json(const gw_finding *finding, GHashTable *seen) {
    gw_event events[GW_MAX_EVENTS];
    size_t count = gw_events_of(finding, events);
    json_t *related = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *place = location(events[i].site->span, events[i].description);
        json_object_set_new(place, "id", json_integer((json_int_t)i));
        json_array_append_new(related, place);
    }
    json_t *fixes = json_array();
    for (size_t i = 0; i < finding->fix_count; i++) {
        if (finding->fixes[i].edit_count > 0) {
            json_array_append_new(fixes, fix_json(finding, &finding->fixes[i]));
        }
    }
    g_autofree char *text = g_strjoin(". ", finding->message, finding->needs, NULL);
    return json_pack("{ss si ss so s[o] so so so s{so} s{ss*}}", "ruleId", gw_rule_code(finding->rule), "ruleIndex",
                     (int)finding->rule - 1, "level", gw_severity_of(finding->rule), "message", message(text),
                     "locations", location(finding->write.span, NULL), "relatedLocations", related, "codeFlows",
                     code_flows(events, count), "fixes", fixes, "partialFingerprints", "primaryLocationLineHash",
                     fingerprint(finding, seen), "properties", "harm", gw_harm_name(finding->harm));
}

static char *full_description(gw_rule rule) {
    const gw_rule_record *record = gw_rule_of(rule);
    return g_strdup_printf("%s%s%s It is reported at %s.", record->summary, record->consequence ? " " : "",
                           record->consequence ? record->consequence : "", record->reported_at);
}

static json_t *tool_json(void) {
    json_t *rules = json_array();
    for (gw_rule rule = GW_RULE_NONE + 1; rule < GW_RULE_END; rule++) {
        const char *code = gw_rule_code(rule);
        g_autofree char *description = full_description(rule);
        json_array_append_new(rules, json_pack("{ss ss so so s{ss ss} s{ss} s{s[s] ss}}", "id", code, "name",
                                               gw_rule_name(rule), "shortDescription", message(gw_rule_summary(rule)),
                                               "fullDescription", message(description), "help", "text",
                                               gw_rule_page(rule), "markdown", gw_rule_page(rule),
                                               "defaultConfiguration", "level", gw_severity_of(rule), "properties",
                                               "tags", "correctness", "problem.severity", gw_severity_of(rule)));
    }
    return json_pack("{s{ss ss so}}", "driver", "name", "gradwatch", "version", GRADWATCH_VERSION, "rules", rules);
}

static void add_notification(json_t *notifications, const char *level, gw_source_span span, const char *text) {
    json_array_append_new(notifications, json_pack("{ss so s[o]}", "level", level, "message", message(text),
                                                   "locations", location(span, NULL)));
}

static json_t *invocation_json(const gw_results *result) {
    json_t *notifications = json_array();
    for (guint i = 0; i < result->omissions->len; i++) {
        const gw_note *omission = &g_array_index(result->omissions, gw_note, i);
        g_autofree char *text = g_strconcat("not analysed: ", omission->message, NULL);
        add_notification(notifications, "error", omission->span, text);
    }
    for (guint i = 0; i < result->notes->len; i++) {
        const gw_note *note = &g_array_index(result->notes, gw_note, i);
        add_notification(notifications, "note", note->span, note->message);
    }
    /* GitHub refuses a whole upload that says it failed. The exit status and the notifications tell of omissions. */
    return json_pack("{sb so}", "executionSuccessful", true, "toolExecutionNotifications", notifications);
}

void gw_report_sarif(const gw_results *result, FILE *out) {
    json_t *results = json_array();
    g_autoptr(GHashTable) seen = gw_string_set_new();
    for (guint i = 0; i < result->findings->len; i++) {
        json_array_append_new(results, result_json(&g_array_index(result->findings, gw_finding, i), seen));
    }
    g_autofree char *current = gw_real_path(".", NULL);
    g_autofree char *base = g_build_path("/", current, "/", NULL);
    json_t *run = json_pack("{so s[o] s{s{so}} ss so s{si si}}", "tool", tool_json(), "invocations",
                            invocation_json(result), "originalUriBaseIds", base_id, "uri", uri_for(base), "columnKind",
                            "unicodeCodePoints", "results", results, "properties", "backward_calls",
                            (int)result->backward_calls, "checked", (int)result->checked);
    gw_json_print(json_pack("{ss ss s[o]}", "$schema", schema, "version", "2.1.0", "runs", run), out);
}
