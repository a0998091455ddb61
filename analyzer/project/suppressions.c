#include "analyzer/project/suppressions.h"

#include "rules/catalogue.h"
#include "support/source_file.h"

#include <string.h>

typedef struct {
    unsigned ignored;     /* a bit for each gw_rule */
    char last_code;       /* the last character outside comments; 0 if there is none */
    int open_parentheses; /* at the end of the line */
    bool has_comment;
    bool is_directive;
} line_summary;

struct gw_suppressions {
    GHashTable *files; /* path -> an array of line_summary, in which line 1 has index 1 */
    GRegex *marker;
};

gw_suppressions *gw_suppressions_new(void) {
    gw_suppressions *suppressions = g_new(gw_suppressions, 1);
    suppressions->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    suppressions->marker =
        g_regex_new("gradwatch:\\s*ignore(?![\\w-])\\s*(\\[[^]]*)?", G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    return suppressions;
}

void gw_suppressions_free(gw_suppressions *suppressions) {
    g_hash_table_unref(suppressions->files);
    g_regex_unref(suppressions->marker);
    g_free(suppressions);
}

/* A misspelt rule silences nothing. */
static unsigned rules_ignored_by(const GRegex *marker, const char *comment, size_t length) {
    unsigned ignored = 0;
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(marker, comment, (gssize)length, 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *list = g_match_info_fetch(match, 1);
        if (!list || !*list) {
            return ~0U;
        }
        g_auto(GStrv) names = g_strsplit_set(list + 1, ", \t", -1);
        for (char **name = names; *name; name++) {
            ignored |= 1U << gw_rule_find(*name);
        }
    }
    return ignored;
}

/* The length of the comment, the literal or the one character at `text`. */
static size_t piece_length(const char *text) {
    if (g_str_has_prefix(text, "//")) {
        return strcspn(text, "\n");
    }
    if (g_str_has_prefix(text, "/*")) {
        const char *end = strstr(text + 2, "*/");
        return end ? (size_t)(end - text) + 2 : strlen(text);
    }
    size_t length = 1;
    if (*text == '"' || *text == '\'') {
        while (text[length] && text[length] != *text && text[length] != '\n') {
            length += text[length] == '\\' && text[length + 1] ? 2 : 1;
        }
        length += text[length] == *text;
    }
    return length;
}

static line_summary *last_line(GArray *lines) {
    return &g_array_index(lines, line_summary, lines->len - 1);
}

static void note_code(line_summary *line, char character) {
    line->is_directive |= character == '#' && !line->last_code;
    line->last_code = character;
    if (!line->is_directive) {
        line->open_parentheses += (character == '(') - (character == ')' && line->open_parentheses > 0);
    }
}

static GArray *summarize(const GRegex *marker, const char *text) {
    GArray *lines = g_array_new(FALSE, TRUE, sizeof(line_summary));
    g_array_set_size(lines, 2);
    for (size_t length; text && *text; text += length) {
        length = piece_length(text);
        bool is_comment = *text == '/' && length > 1;
        if (is_comment) {
            last_line(lines)->ignored |= rules_ignored_by(marker, text, length);
            last_line(lines)->has_comment = true;
        } else if (g_ascii_isgraph(*text)) {
            note_code(last_line(lines), *text);
        }
        for (size_t i = 0; i < length; i++) {
            if (text[i] == '\n') {
                line_summary next = {.open_parentheses = last_line(lines)->open_parentheses, .has_comment = is_comment};
                g_array_append_val(lines, next);
            }
        }
    }
    return lines;
}

static bool continues_below(const line_summary *line) {
    return line->last_code && !line->is_directive && (line->open_parentheses > 0 || !strchr(";{}:)", line->last_code));
}

static unsigned rules_ignored_at(gw_suppressions *suppressions, gw_source_span span) {
    GArray *summary = g_hash_table_lookup(suppressions->files, span.file);
    if (!summary) {
        g_autofree char *text = gw_source_read(span.file, NULL);
        summary = summarize(suppressions->marker, text);
        g_hash_table_insert(suppressions->files, g_strdup(span.file), summary);
    }
    const line_summary *lines = (const line_summary *)summary->data;
    guint last = MIN(span.last_line, summary->len - 1);
    guint first = MIN(span.first_line, last);
    while (last + 1 < summary->len && continues_below(&lines[last])) {
        last++;
    }
    while (first > 1 && continues_below(&lines[first - 1])) {
        first--;
    }
    while (first > 1 && lines[first - 1].has_comment && !lines[first - 1].last_code) {
        first--;
    }
    unsigned ignored = 0;
    for (guint line = first; line <= last; line++) {
        ignored |= lines[line].ignored;
    }
    return ignored;
}

bool gw_is_suppressed(gw_suppressions *suppressions, const gw_finding *finding) {
    unsigned ignored = rules_ignored_at(suppressions, finding->write.span);
    for (size_t i = 0; i < finding->write.path_length; i++) {
        if (finding->write.path[i].span.file) {
            ignored |= rules_ignored_at(suppressions, finding->write.path[i].span);
        }
    }
    return (ignored & 1U << finding->rule) != 0;
}
