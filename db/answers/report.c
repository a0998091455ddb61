#include <stdlib.h>
#include <string.h>

#include "db/answers/html.h"
#include "db/answers/phrases.h"
#include "support/source_file.h"

extern const char gw_report_style[];

/* These bound the page, whatever the size of the trace. */
enum { MOST_ITEMS = 50, MOST_RANKS = 16, EXCERPT_LINES = 3 };

static bool has_changed(const gw_explained_run *explained, const char *file) {
    for (size_t i = 0; i < explained->changed_count; i++) {
        if (explained->changed[i].since_run && strcmp(explained->changed[i].file, file) == 0) {
            return true;
        }
    }
    return false;
}

static void print_source_line(FILE *out, int number, const char *text, bool is_site) {
    gw_html(out, "<code class='%s'><u>%d</u>%s</code>", is_site ? "site" : "", number, text);
}

static void print_with_neighbours(FILE *out, const char *source, int line) {
    char *lines[EXCERPT_LINES];
    int first = line - EXCERPT_LINES / 2;
    size_t indent = SIZE_MAX;
    for (int i = 0; i < EXCERPT_LINES; i++) {
        lines[i] = gw_source_line(source, first + i);
        size_t spaces = lines[i] ? strspn(lines[i], " ") : 0;
        indent = lines[i] && lines[i][spaces] && spaces < indent ? spaces : indent;
    }
    for (int i = 0; i < EXCERPT_LINES; i++) {
        if (lines[i]) {
            print_source_line(out, first + i, lines[i] + strnlen(lines[i], indent), first + i == line);
        }
        free(lines[i]);
    }
}

/* A file that has changed is quoted only as it was recorded. */
static void print_excerpt(FILE *out, const gw_explained_run *explained, const gw_place *place) {
    char *source = has_changed(explained, place->file) ? NULL : gw_source_read(place->file, NULL);
    gw_html(out, "<pre>");
    if (source) {
        print_with_neighbours(out, source, place->line);
    } else {
        print_source_line(out, place->line, place->text, true);
    }
    gw_html(out, "</pre>");
    free(source);
}

static void print_story(FILE *out, const gw_explained_run *explained, const gw_explanation *explanation) {
    static const char *const styles[GW_STORY_LINES] = {"saved", "write", "backward"};
    gw_explanation_row rows[GW_STORY_LINES];
    size_t count = gw_explanation_rows(explanation, rows);
    gw_html(out, "<div class='story'><h3>Source</h3>");
    for (size_t i = 0; i < count; i++) {
        const gw_place *place = rows[i].place;
        gw_html(out, "<div class='place %s'><p><b>%s</b> ", styles[GW_STORY_LINES - count + i], rows[i].label);
        if (place->file) {
            gw_html(out, "<samp>%s:%d</samp> ", gw_path_under(place->file, explained->folder), place->line);
        }
        gw_html(out, "<span>%s</span></p>", rows[i].comment);
        if (place->file && place->text) {
            print_excerpt(out, explained, place);
        }
        gw_html(out, "</div>");
    }
    gw_html(out, "</div>");
}

static void print_harm(FILE *out, gw_harm harm) {
    if (gw_harm_name(harm)) {
        gw_html(out, "<em class='badge %s'>%s</em>", gw_harm_name(harm), gw_harm_name(harm));
    }
}

static void print_timelines(FILE *out, const gw_explained_item *item, gw_db *db) {
    gw_html(out, "<h3>Timeline</h3><div class='lanes'>");
    size_t shown = 0;
    bool has_shown_worst = false;
    for (size_t i = 0; i < item->rank_count; i++) {
        const gw_affected_rank *rank = &item->ranks[i];
        bool is_worst = rank->harm == item->explanation.harm;
        if (shown >= MOST_RANKS && (has_shown_worst || !is_worst)) {
            continue;
        }
        gw_timeline timeline;
        gw_timeline_load(&timeline, db, rank, &item->explanation);
        gw_html(out, "<div class='lane'><h4>rank %d", rank->rank);
        print_harm(out, rank->harm);
        gw_html(out, "</h4>");
        gw_html_timeline(out, &timeline, &item->explanation);
        gw_html(out, "</div>");
        has_shown_worst |= is_worst;
        shown++;
    }
    gw_html(out, "</div>");
    if (shown < item->rank_count) {
        gw_html(out, "<p class='muted'>%d more ranks are not drawn.</p>", (int)(item->rank_count - shown));
    }
}

static void print_history(FILE *out, const gw_explained_item *item, gw_db *db) {
    gw_timeline history;
    gw_history_load(&history, db, &item->ranks[0]);
    if (history.count == 0) {
        return;
    }
    gw_html(out,
            "<div class='history'><h3>Versions on rank %d</h3><table>"
            "<tr><th>step</th><th>version</th><th>cause</th><th>where</th></tr>",
            item->ranks[0].rank);
    for (size_t i = 0; i < history.count; i++) {
        const gw_mark *write = &history.marks[i];
        if (write->kind == GW_MARK_GAP) {
            gw_html(out, "<tr><td colspan='4' class='muted'>%l more writes</td></tr>", write->value);
            continue;
        }
        gw_html(out, "<tr class='%s'><td>%l</td><td>%l<span class='muted'>%s</span></td><td>%s</td><td>%s:%d</td></tr>",
                write->is_culprit ? "culprit" : "", write->step, write->value, write->bumped ? "" : " no bump",
                write->name, write->file, write->line);
    }
    gw_html(out, "</table></div>");
}

static void print_fixes(FILE *out, const gw_explained_run *explained, const gw_explained_item *item) {
    if (item->fix_count == 0) {
        return;
    }
    gw_html(out, "<h3>Fixes, best first</h3><ol class='fixes'>");
    for (size_t i = 0; i < item->fix_count; i++) {
        const gw_offered_fix *fix = &item->fixes[i];
        bool keeps = gw_remedy_keeps_gradients(fix->remedy);
        gw_html(out, "<li><p>%s <em class='badge %s'>%s</em>",
                gw_remedy_action(fix->remedy, item->explanation.known.framework), keeps ? "ok" : "unknown",
                keeps ? "keeps gradients" : "changes training");
        gw_html(out, fix->is_checked ? "<em class='badge'>checked</em>" : "");
        gw_html(out, "</p><p class='muted'>");
        if (fix->at.file) {
            gw_html(out, "<samp>%s:%d</samp> &middot; ", gw_path_under(fix->at.file, explained->folder), fix->at.line);
        }
        gw_html(out, "%s</p></li>", gw_remedy_cost(fix->remedy));
    }
    gw_html(out, "</ol>");
}

static void print_detail(FILE *out, const char *detail) {
    char *copy = detail ? strdup(detail) : NULL;
    char *rest = copy;
    for (char *line; (line = strsep(&rest, "\n"));) {
        gw_html(out, "<p class='detail'>%s</p>", line);
    }
    free(copy);
}

static void print_summary(FILE *out, const gw_explained_item *item) {
    const gw_explanation *explanation = &item->explanation;
    char *headline = gw_explanation_headline(explanation);
    bool explains_headline = explanation->observed && gw_rule_is_overwrite(explanation->known.rule);
    gw_html(out, "<p class='rule'><b>%s</b> %s <em class='badge'>%s</em>", gw_rule_code(explanation->known.rule),
            gw_rule_name(explanation->known.rule), gw_join_status_name(item->status));
    print_harm(out, explanation->harm);
    gw_html(out, "</p><h2>%s</h2><p>%s</p><p>", headline,
            explains_headline ? gw_rule_summary(explanation->known.rule) : NULL);
    free(headline);
    const char *harm = gw_harm_name(explanation->harm);
    gw_html(out, harm ? "<b>%s</b>:" : "", harm);
    gw_html(out, " %s</p><p class='muted'>", gw_explanation_consequence(explanation));
    if (explanation->observed) {
        gw_print_extent(out, item);
    }
    gw_html(out, " %s.</p>", gw_join_sentence(item));
    print_detail(out, explanation->detail);
}

static void print_item(FILE *out, const gw_explained_run *explained, const gw_explained_item *item, gw_db *db) {
    gw_html(out, "<section>");
    print_summary(out, item);
    if (item->explanation.observed) {
        print_timelines(out, item, db);
    }
    gw_html(out, "<div class='columns'>");
    print_story(out, explained, &item->explanation);
    if (item->explanation.observed) {
        print_history(out, item, db);
    }
    gw_html(out, "</div>");
    print_fixes(out, explained, item);
    gw_html(out, "</section>\n");
}

static void print_header(FILE *out, const gw_explained_run *explained) {
    gw_html(out, "<header><h1>gradwatch</h1>");
    if (explained->run) {
        gw_html(out, "<p><samp>%s</samp> <em class='badge %s'>%s</em></p><p class='muted'>run %s &middot; ",
                explained->command, explained->status, explained->status, explained->run);
        gw_print_job(out, explained);
        gw_html(out, explained->device ? " on %s" : "", explained->device);
        gw_html(out, " &middot; started %s</p>", explained->started_at);
    }
    gw_html(out, "</header>\n");
    if (gw_run_caveat(explained)) {
        gw_html(out, "<p class='note'>%s</p>", gw_run_caveat(explained));
    }
    for (size_t i = 0; i < explained->changed_count; i++) {
        gw_html(out, "<p class='note'><samp>%s</samp> %s</p>",
                gw_path_under(explained->changed[i].file, explained->folder), gw_change_phrase(&explained->changed[i]));
    }
}

bool gw_explained_run_print_html(FILE *out, const gw_explained_run *explained, gw_db *db) {
    gw_html(out,
            "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>"
            "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'\">"
            "<meta name='viewport' content='width=device-width, initial-scale=1'><title>gradwatch %s</title>\n",
            explained->run);
    fprintf(out, "<style>\n%s</style></head><body>\n", gw_report_style);
    print_header(out, explained);
    if (gw_found_nothing(explained)) {
        gw_html(out, "<section><p>%s</p></section>", gw_nothing_found_sentence(explained));
    }
    for (size_t i = 0; i < explained->item_count && i < MOST_ITEMS; i++) {
        print_item(out, explained, &explained->items[i], db);
    }
    if (explained->item_count > MOST_ITEMS) {
        gw_html(out, "<p class='note'>%d more items are left out; <samp>gradwatch explain</samp> has them all.</p>",
                (int)(explained->item_count - MOST_ITEMS));
    }
    gw_html(out, "</body></html>\n");
    return !db->failure;
}
