#include "analyzer/findings/results.h"

#include <string.h>

gw_results *gw_results_new(gw_finding_filter *filter, void *user) {
    gw_results *results = g_new(gw_results, 1);
    *results = (gw_results){
        .findings = g_array_new(FALSE, FALSE, sizeof(gw_finding)),
        .notes = g_array_new(FALSE, FALSE, sizeof(gw_note)),
        .omissions = g_array_new(FALSE, FALSE, sizeof(gw_note)),
        .skipped = g_array_new(FALSE, FALSE, sizeof(gw_note)),
        .unchecked = g_array_new(FALSE, FALSE, sizeof(gw_note)),
        .analysed = g_ptr_array_new(),
        .filter = filter,
        .user = user,
        .backwards = g_hash_table_new(g_str_hash, g_str_equal),
        .reported = g_hash_table_new(g_str_hash, g_str_equal),
        .texts = g_hash_table_new(g_str_hash, g_str_equal),
        .sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        .storage = g_ptr_array_new_with_free_func(g_free),
    };
    return results;
}

gw_results *gw_results_fork(const gw_results *parent) {
    return gw_results_new(parent->filter, parent->user);
}

void gw_results_free(gw_results *results) {
    g_array_unref(results->findings);
    g_array_unref(results->notes);
    g_array_unref(results->omissions);
    g_array_unref(results->skipped);
    g_array_unref(results->unchecked);
    g_ptr_array_unref(results->analysed);
    g_hash_table_unref(results->backwards);
    g_hash_table_unref(results->reported);
    g_hash_table_unref(results->texts);
    g_hash_table_unref(results->sources);
    g_ptr_array_unref(results->storage);
    g_free(results);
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
    order = order ? order : (int)left->rule - (int)right->rule;
    return order ? order : compare_spans(&left->backward.span, &right->backward.span);
}

static gint compare_notes(gconstpointer a, gconstpointer b) {
    const gw_note *left = a;
    const gw_note *right = b;
    int order = compare_spans(&left->span, &right->span);
    return order ? order : strcmp(left->message, right->message);
}

const char *gw_results_text(gw_results *results, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *known = g_hash_table_lookup(results->texts, text);
    if (known) {
        g_free(text);
        return known;
    }
    g_hash_table_add(results->texts, text);
    g_ptr_array_add(results->storage, text);
    return text;
}

const void *gw_results_keep(gw_results *results, GArray *array) {
    void *copy = g_memdup2(array->data, (size_t)array->len * g_array_get_element_size(array));
    g_ptr_array_add(results->storage, copy);
    return copy;
}

const char *gw_results_source(gw_results *results, const char *path, size_t *size) {
    GBytes *bytes = g_hash_table_lookup(results->sources, path);
    if (!bytes) {
        char *content = NULL;
        gsize length = 0;
        bytes = g_file_get_contents(path, &content, &length, NULL) ? g_bytes_new_take(content, length)
                                                                   : g_bytes_new(NULL, 0);
        g_hash_table_insert(results->sources, g_strdup(path), bytes);
    }
    const char *content = g_bytes_get_data(bytes, size);
    return content ? content : "";
}

gw_source_span gw_results_span(gw_results *results, gw_source_span span) {
    span.file = span.file ? gw_results_text(results, "%s", span.file) : NULL;
    return span;
}

static void locate(const char *source, size_t offset, unsigned *line, unsigned *column) {
    *line = *column = 1;
    for (size_t i = 0; i < offset; i++) {
        *line += source[i] == '\n';
        *column = source[i] == '\n' ? 1 : *column + 1;
    }
}

gw_text_edit gw_results_edit(gw_results *results, const char *path, size_t begin, size_t end, const char *text) {
    size_t size = 0;
    const char *source = gw_results_source(results, path, &size);
    gw_source_span span = {.file = path, .begin = (uint32_t)begin, .end = (uint32_t)end};
    locate(source, MIN(begin, size), &span.first_line, &span.first_column);
    locate(source, MIN(end, size), &span.last_line, &span.end_column);
    return (gw_text_edit){gw_results_span(results, span), gw_results_text(results, "%s", text)};
}

static void append_note(gw_results *results, GArray *notes, gw_source_span span, const char *message) {
    gw_note note = {gw_results_span(results, span), gw_results_text(results, "%s", message)};
    g_array_append_val(notes, note);
}

void gw_results_note(gw_results *results, gw_source_span span, const char *message) {
    append_note(results, results->notes, span, message);
}

void gw_results_omit(gw_results *results, gw_source_span span, const char *reason) {
    append_note(results, results->omissions, span, reason);
}

void gw_results_skip(gw_results *results, const char *path, const char *language) {
    append_note(results, results->skipped, (gw_source_span){.file = path}, language);
}

void gw_results_analysed(gw_results *results, const char *path) {
    g_ptr_array_add(results->analysed, (char *)gw_results_text(results, "%s", path));
}

typedef struct {
    gw_source_span span;
    gw_coverage coverage;
} backward_call;

static void raise_coverage(gpointer place, gpointer call, gpointer backwards) {
    const backward_call *known = g_hash_table_lookup(backwards, place);
    if (!known || known->coverage < ((const backward_call *)call)->coverage) {
        g_hash_table_insert(backwards, place, call);
    }
}

void gw_results_count_backward(gw_results *results, gw_source_span span, gw_coverage coverage) {
    const char *place = gw_results_text(results, "%s:%u:%u", span.file, span.first_line, span.first_column);
    backward_call *call = g_memdup2(&(backward_call){gw_results_span(results, span), coverage}, sizeof *call);
    g_ptr_array_add(results->storage, call);
    raise_coverage((char *)place, call, results->backwards);
}

/* The notes and the backward calls are each a span, a text and a number. */
#define PACKED_PLACE "(^ayuuuu^ayu)"

static void pack_place(GVariantBuilder *places, gw_source_span span, const char *text, unsigned number) {
    g_variant_builder_add(places, PACKED_PLACE, span.file, span.first_line, span.first_column, span.last_line,
                          span.end_column, text, number);
}

static void pack_backward(gpointer place, gpointer call, gpointer places) {
    (void)place;
    pack_place(places, ((const backward_call *)call)->span, "", ((const backward_call *)call)->coverage);
}

GVariant *gw_results_pack(const gw_results *results) {
    GVariantBuilder places;
    g_variant_builder_init(&places, G_VARIANT_TYPE(GW_RESULTS_PACKED_PLACES));
    for (guint i = 0; i < results->notes->len; i++) {
        const gw_note *note = &g_array_index(results->notes, gw_note, i);
        pack_place(&places, note->span, note->message, 0);
    }
    g_hash_table_foreach(results->backwards, pack_backward, &places);
    return g_variant_new(GW_RESULTS_PACKED, &places, results->runs);
}

void gw_results_unpack(gw_results *results, GVariant *packed) {
    g_autoptr(GVariantIter) places = NULL;
    g_variant_get(packed, GW_RESULTS_PACKED, &places, &results->runs);
    gw_source_span span = {0};
    const char *text = NULL;
    for (unsigned coverage = 0;
         g_variant_iter_next(places, "(^&ayuuuu^&ayu)", &span.file, &span.first_line, &span.first_column,
                             &span.last_line, &span.end_column, &text, &coverage);) {
        if (*text) {
            gw_results_note(results, span, text);
        } else {
            gw_results_count_backward(results, span, (gw_coverage)coverage);
        }
    }
}

bool gw_results_claim(gw_results *results, const gw_finding *finding) {
    const gw_source_span *write = &finding->write.span;
    gw_source_span backward = gw_rule_is_overwrite(finding->rule) ? finding->backward.span : *write;
    const char *key = gw_results_text(results, "%d %s:%u:%u %s:%u:%u", finding->rule, write->file, write->first_line,
                                      write->first_column, backward.file, backward.first_line, backward.first_column);
    return g_hash_table_add(results->reported, (char *)key);
}

void gw_results_merge(gw_results *results, gw_results *other) {
    for (guint i = 0; i < other->findings->len; i++) {
        const gw_finding *finding = &g_array_index(other->findings, gw_finding, i);
        g_array_append_vals(results->findings, finding, gw_results_claim(results, finding));
    }
    g_array_append_vals(results->notes, other->notes->data, other->notes->len);
    g_array_append_vals(results->omissions, other->omissions->data, other->omissions->len);
    g_array_append_vals(results->skipped, other->skipped->data, other->skipped->len);
    g_ptr_array_extend(results->analysed, other->analysed, NULL, NULL);
    g_hash_table_foreach(other->backwards, raise_coverage, results->backwards);
    results->runs += other->runs;
    g_ptr_array_extend(results->storage, other->storage, NULL, NULL);
    g_ptr_array_set_free_func(other->storage, NULL);
    gw_results_free(other);
}

static void sort_distinct(GArray *notes) {
    g_array_sort(notes, compare_notes);
    guint kept = 0;
    for (guint i = 0; i < notes->len; i++) {
        const gw_note *note = &g_array_index(notes, gw_note, i);
        if (kept == 0 || compare_notes(note, &g_array_index(notes, gw_note, kept - 1)) != 0) {
            g_array_index(notes, gw_note, kept++) = *note;
        }
    }
    g_array_set_size(notes, kept);
}

static void list_unchecked(G_GNUC_UNUSED gpointer place, gpointer value, gpointer results) {
    const backward_call *call = value;
    gw_note note = {call->span, call->coverage == GW_BACKWARD_NOT_REACHED ? "no path that was followed reaches it"
                                                                          : "a part of its graph was not followed"};
    g_array_append_vals(((gw_results *)results)->unchecked, &note, call->coverage != GW_BACKWARD_CHECKED);
}

void gw_results_finish(gw_results *results) {
    g_array_sort(results->findings, compare_findings);
    sort_distinct(results->notes);
    sort_distinct(results->omissions);
    sort_distinct(results->skipped);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    guint kept = 0;
    for (guint i = 0; i < results->analysed->len; i++) {
        results->analysed->pdata[kept] = results->analysed->pdata[i];
        kept += g_hash_table_add(listed, results->analysed->pdata[i]);
    }
    g_ptr_array_set_size(results->analysed, (gint)kept);
    results->backward_calls = g_hash_table_size(results->backwards);
    g_array_set_size(results->unchecked, 0);
    g_hash_table_foreach(results->backwards, list_unchecked, results);
    g_array_sort(results->unchecked, compare_notes);
    results->checked = results->backward_calls - results->unchecked->len;
}
