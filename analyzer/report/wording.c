#include "analyzer/report/wording.h"

#include "analyzer/project/paths.h"
#include "rules/remedy.h"
#include "support/source_file.h"
#include "support/text.h"

#include <string.h>

const char *gw_shown_path(const char *path) {
    g_autofree char *current = gw_real_path(".", NULL);
    const char *below = g_str_equal(current, "/") ? NULL : gw_path_below(path, current);
    return below && *below ? below : path;
}

gw_line_position gw_line_at(const char *file, unsigned line, unsigned byte_column) {
    g_autofree char *content = gw_source_read(file, NULL);
    const char *start = content;
    for (unsigned number = 1; start && number < line; number++) {
        start = strchr(start, '\n');
        start = start ? start + 1 : NULL;
    }
    start = start ? start : "";
    size_t mark = line == 1 && g_str_has_prefix(start, "\xEF\xBB\xBF") ? 3 : 0;
    size_t length = strcspn(start + mark, "\r\n");
    size_t offset = byte_column > mark ? byte_column - mark - 1 : 0;
    return (gw_line_position){g_strndup(start + mark, length), MIN(offset, length)};
}

/* A byte that is not UTF-8, as in a Latin-1 comment, is one character. */
static unsigned character_column(const char *file, unsigned line, unsigned byte_column) {
    gw_line_position position = gw_line_at(file, line, byte_column);
    unsigned column = 1;
    for (const char *at = position.text; at < position.text + position.offset; column++) {
        bool is_valid = g_utf8_get_char_validated(at, -1) < (gunichar)-2;
        at = is_valid ? g_utf8_next_char(at) : at + 1;
    }
    g_free(position.text);
    return column;
}

gw_source_span gw_span_in_characters(gw_source_span span) {
    if (span.file && span.first_line > 0) {
        span.first_column = character_column(span.file, span.first_line, span.first_column);
        span.end_column = character_column(span.file, span.last_line, span.end_column);
    }
    return span;
}

const char *gw_severity_of(gw_rule rule) {
    return gw_rule_of(rule)->is_warning ? "warning" : "error";
}

const char *gw_fix_action(const gw_finding *finding, const gw_checked_fix *fix) {
    return gw_remedy_action(fix->remedy, finding->framework);
}

const char *gw_fix_cost(const gw_checked_fix *fix) {
    return gw_remedy_cost(fix->remedy);
}

const gw_checked_fix *gw_automatic_fix(const gw_finding *finding) {
    for (size_t i = 0; i < finding->fix_count; i++) {
        if (finding->fixes[i].automatic) {
            return &finding->fixes[i];
        }
    }
    return NULL;
}

size_t gw_events_of(const gw_finding *finding, gw_event events[GW_MAX_EVENTS]) {
    bool is_overwrite = gw_rule_is_overwrite(finding->rule);
    gw_event write = {"write", is_overwrite ? "overwritten here" : "reported here", &finding->write};
    gw_event backward = {"backward", finding->backward.detail, &finding->backward};
    const gw_event all[GW_MAX_EVENTS] = {
        {"forward", "in this forward", &finding->forward},
        {"saved", "saved here", &finding->saved},
        is_overwrite ? write : backward,
        is_overwrite ? backward : write,
    };
    size_t count = 0;
    for (size_t i = 0; i < GW_MAX_EVENTS; i++) {
        if (all[i].site->span.file) {
            events[count] = all[i];
            events[count++].description = all[i].site->detail ? all[i].site->detail : all[i].description;
        }
    }
    return count;
}

json_t *gw_json_text(const char *text) {
    g_autofree char *valid = gw_text_as_utf8(text);
    return valid ? json_string(valid) : json_null();
}

void gw_json_print(json_t *document, FILE *out) {
    json_dumpf(document, out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(document);
}
