#include "analyzer/c/findings.h"

#include <string.h>

void gw_reporter_init(gw_reporter *reporter) {
    gw_analysis *analysis = g_new(gw_analysis, 1);
    *analysis =
        (gw_analysis){g_array_new(FALSE, FALSE, sizeof(gw_finding)),
                      g_array_new(FALSE, FALSE, sizeof(gw_analysis_note)), g_ptr_array_new_with_free_func(g_free)};
    *reporter = (gw_reporter){analysis, g_hash_table_new(g_str_hash, g_str_equal),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref)};
}

void gw_analysis_free(gw_analysis *analysis) {
    if (analysis) {
        g_array_unref(analysis->findings);
        g_array_unref(analysis->notes);
        g_ptr_array_unref(analysis->storage);
        g_free(analysis);
    }
}

static int compare_spans(const gw_source_span *a, const gw_source_span *b) {
    int files = g_strcmp0(a->file, b->file);
    if (files || a->first_line != b->first_line) {
        return files ? files : a->first_line < b->first_line ? -1 : 1;
    }
    return (a->first_column > b->first_column) - (a->first_column < b->first_column);
}

static gint compare_findings(gconstpointer a, gconstpointer b) {
    const gw_finding *left = a;
    const gw_finding *right = b;
    int order = compare_spans(&left->write.span, &right->write.span);
    order = order ? order : strcmp(left->rule, right->rule);
    return order ? order : compare_spans(&left->backward.span, &right->backward.span);
}

static gint compare_notes(gconstpointer a, gconstpointer b) {
    const gw_analysis_note *left = a;
    const gw_analysis_note *right = b;
    int order = compare_spans(&left->span, &right->span);
    return order ? order : strcmp(left->message, right->message);
}

gw_analysis *gw_reporter_finish(gw_reporter *reporter) {
    GArray *notes = reporter->analysis->notes;
    g_array_sort(reporter->analysis->findings, compare_findings);
    g_array_sort(notes, compare_notes);
    guint kept = 0;
    for (guint i = 0; i < notes->len; i++) {
        const gw_analysis_note *note = &g_array_index(notes, gw_analysis_note, i);
        if (kept == 0 || compare_notes(note, &g_array_index(notes, gw_analysis_note, kept - 1)) != 0) {
            g_array_index(notes, gw_analysis_note, kept++) = *note;
        }
    }
    g_array_set_size(notes, kept);
    g_hash_table_unref(reporter->texts);
    g_hash_table_unref(reporter->sources);
    return reporter->analysis;
}

const char *gw_reporter_text(gw_reporter *reporter, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *known = g_hash_table_lookup(reporter->texts, text);
    if (known) {
        g_free(text);
        return known;
    }
    g_hash_table_add(reporter->texts, text);
    g_ptr_array_add(reporter->analysis->storage, text);
    return text;
}

const void *gw_reporter_keep(gw_reporter *reporter, GArray *array) {
    void *copy = g_memdup2(array->data, (size_t)array->len * g_array_get_element_size(array));
    g_ptr_array_add(reporter->analysis->storage, copy);
    return copy;
}

gw_source_span gw_reporter_span(gw_reporter *reporter, const gw_ir_unit *unit, const gw_ir_range *range) {
    return (gw_source_span){gw_reporter_text(reporter, "%s", unit->strings + range->file),
                            range->first_line,
                            range->first_column,
                            range->last_line,
                            range->end_column,
                            range->begin,
                            range->end};
}

const char *gw_reporter_source(gw_reporter *reporter, const char *path, size_t *size) {
    GBytes *bytes = g_hash_table_lookup(reporter->sources, path);
    if (!bytes) {
        char *content = NULL;
        gsize length = 0;
        bytes = g_file_get_contents(path, &content, &length, NULL) ? g_bytes_new_take(content, length)
                                                                   : g_bytes_new(NULL, 0);
        g_hash_table_insert(reporter->sources, g_strdup(path), bytes);
    }
    const char *content = g_bytes_get_data(bytes, size);
    return content ? content : "";
}

static gw_source_span span_of(gw_reporter *reporter, const gw_trail *trail) {
    return gw_reporter_span(reporter, gw_c_site_of(trail->site)->caller->unit,
                            &gw_c_site_of(trail->site)->caller->unit->ranges[gw_c_site_of(trail->site)->form->range]);
}

static gw_finding_site site_of(gw_reporter *reporter, const gw_trail *trail, const char *detail) {
    if (!trail) {
        return (gw_finding_site){.detail = NULL};
    }
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(gw_path_step));
    for (const gw_trail *call = trail; call; call = call->outer) {
        gw_path_step step = {span_of(reporter, call), gw_reporter_text(reporter, "%s", call->caller),
                             gw_reporter_text(reporter, "%s", call->callee)};
        g_array_prepend_val(path, step);
    }
    return (gw_finding_site){span_of(reporter, trail), detail, gw_reporter_keep(reporter, path), path->len};
}

static const char *subject_of(gw_reporter *reporter, const gw_finding *finding, const char *nameless) {
    const char *first = finding->tensor ? finding->tensor : nameless;
    unsigned more = finding->tensor_count - 1;
    return more ? gw_reporter_text(reporter, "%s and %u more tensor%s", first, more, more > 1 ? "s" : "") : first;
}

static const char *message_of(gw_reporter *reporter, const gw_sim_finding *breach, const gw_finding *finding) {
    switch (breach->rule) {
    case GW_RULE_BUFFER_BROADCAST:
        return gw_reporter_text(
            reporter, "before this forward, DDP's buffer broadcast overwrites %s, which a pending backward needs",
            subject_of(reporter, finding, "a buffer"));
    case GW_RULE_STEP_BEFORE_BACKWARD:
        return gw_reporter_text(reporter, "this step overwrites %s, which a pending backward needs",
                                subject_of(reporter, finding, "a parameter"));
    case GW_RULE_INPLACE_WRITE:
        return gw_reporter_text(reporter, "%s overwrites %s, which a pending backward needs", breach->write->callee,
                                subject_of(reporter, finding, "a tensor"));
    case GW_RULE_RUNNING_STATS_UPDATE:
        return gw_reporter_text(
            reporter, "this train-mode forward updates %s, which the backward of an eval-mode forward will read",
            subject_of(reporter, finding, "a running statistic"));
    case GW_RULE_UNREDUCED_GRADIENTS:
        return "this step applies gradients of a DDP model that were not averaged over the ranks";
    case GW_RULE_FREED_GRAPH:
        return "this backward runs through a graph that an earlier backward freed";
    default:
        return gw_reporter_text(reporter, "only some ranks reach %s here, so the job hangs or pairs the wrong calls",
                                breach->what);
    }
}

static const char *backward_detail(gw_rule rule) {
    if (rule == GW_RULE_UNREDUCED_GRADIENTS) {
        return "this backward leaves the gradients without reducing them";
    }
    return rule == GW_RULE_FREED_GRAPH ? "this backward frees the graph" : "needed by this backward";
}

gw_finding gw_describe_breach(gw_reporter *reporter, const gw_machine *machine, const gw_sim_finding *breach) {
    bool is_overwrite = gw_rule_is_overwrite(breach->rule);
    const char *saved_by =
        breach->saved ? breach->what + (g_str_has_prefix(breach->what, "gw_") ? strlen("gw_") : 0) : "";
    gw_finding finding = {
        .rule = gw_rule_code(breach->rule),
        .tensor = is_overwrite && breach->tensor ? gw_reporter_text(reporter, "%s", breach->tensor) : NULL,
        .tensor_count = is_overwrite ? breach->tensor_count : 0,
        .write = site_of(reporter, breach->write, NULL),
        .saved = site_of(reporter, breach->saved, gw_reporter_text(reporter, "saved by %s", saved_by)),
        .backward = site_of(reporter, breach->backward, backward_detail(breach->rule)),
        .forward = site_of(reporter, breach->forward,
                           breach->saved ? "in this forward" : "the gradients come from this forward"),
        .entry = gw_reporter_text(reporter, "%s", machine->entry->name),
        .entry_file = gw_reporter_text(reporter, "%s", machine->entry->unit->path),
    };
    finding.message = message_of(reporter, breach, &finding);
    return finding;
}

const char *gw_finding_key(gw_reporter *reporter, const gw_finding *finding) {
    const gw_source_span *write = &finding->write.span;
    gw_source_span backward = finding->tensor_count ? finding->backward.span : *write;
    return gw_reporter_text(reporter, "%s %s:%u:%u %s:%u:%u", finding->rule, write->file, write->first_line,
                            write->first_column, backward.file, backward.first_line, backward.first_column);
}

static gw_source_span entry_span(gw_reporter *reporter, const gw_symbol *entry) {
    uint32_t range = entry->unit->functions[entry->form->function].range;
    if (range == GW_IR_NONE) {
        return (gw_source_span){gw_reporter_text(reporter, "%s", entry->unit->path), 1, 1, 1, 1, 0, 0};
    }
    return gw_reporter_span(reporter, entry->unit, &entry->unit->ranges[range]);
}

void gw_add_note(gw_reporter *reporter, const gw_machine *machine, gw_sim_note remark) {
    gw_analysis_note note = {remark.kind,
                             remark.trail ? span_of(reporter, remark.trail) : entry_span(reporter, machine->entry),
                             gw_reporter_text(reporter, "%s", remark.message)};
    g_array_append_val(reporter->analysis->notes, note);
}
