/* The HTML report: the run's outcome, and then each item with its source lines, timelines, history and fixes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "db/answers/html.h"
#include "db/answers/outcome.h"
#include "db/answers/phrases.h"
#include "support/secrets.h"
#include "support/source_file.h"

extern const char gw_report_style[];

/* These bound the page, whatever the size of the trace. */
enum { MOST_ITEMS = 50, MOST_RANKS = 16, MOST_CARDS = 64, MOST_ERRORS = 4, EXCERPT_LINES = 3 };

static void print_source_line(FILE *out, int number, const char *text, bool is_site) {
    gw_html(out, "<code class='%s'><u>%d</u>%s</code>", is_site ? "site" : "", number, text);
}

static void print_with_neighbours(FILE *out, const char *source, int line) {
    char *lines[EXCERPT_LINES];
    int first = line - EXCERPT_LINES / 2;
    size_t indent = SIZE_MAX;
    for (int i = 0; i < EXCERPT_LINES; i++) {
        char *line_text = gw_source_line(source, first + i);
        lines[i] = gw_secrets_mask_code(line_text);
        free(line_text);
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
    char *source = place->is_doubtful || place->file[0] != '/' || gw_has_changed_since_run(explained, place->file)
                       ? NULL
                       : gw_source_read(place->file, NULL);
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
    char *measurement = gw_explanation_measurement(explanation);
    gw_html(out, " %s <b class='measured'>%s</b></p><p class='muted'>", gw_explanation_consequence(explanation),
            measurement);
    free(measurement);
    if (explanation->observed) {
        gw_print_extent(out, item);
    }
    gw_html(out, " %s.</p>", gw_join_sentence(item));
    print_detail(out, explanation->detail);
}

/* Ranks that agree with the first one look alike, so that the odd one out shows. */
static void print_checksums(FILE *out, const gw_explained_item *item) {
    if (item->rank_count == 0 || !item->ranks[0].has_checksum) {
        return;
    }
    gw_html(out, "<h3>Checksums at step %l</h3><div class='ranks'>", item->first_step);
    for (size_t i = 0; i < item->rank_count && i < MOST_CARDS; i++) {
        const gw_affected_rank *rank = &item->ranks[i];
        gw_html(out, "<div class='%s'><h4>rank %d</h4>",
                rank->checksum == item->ranks[0].checksum ? "saved" : "backward", rank->rank);
        fprintf(out, "<samp>%016" PRIx64 "</samp></div>", rank->checksum);
    }
    gw_html(out, "</div>");
}

static void print_item(FILE *out, const gw_explained_run *explained, const gw_explained_item *item, gw_db *db) {
    gw_html(out, "<section>");
    print_summary(out, item);
    print_checksums(out, item);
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

static void print_statements(FILE *out, const char *opening, const gw_statements *list, const char *folder) {
    for (size_t i = 0; i < list->count; i++) {
        const gw_statement *it = &list->items[i];
        gw_html(out, "<p class='note'>%s", opening);
        if (it->place.file) {
            gw_html(out, "<samp>%s:%d</samp> ", gw_path_under(it->place.file, folder), it->place.line);
        }
        gw_html(out, "%s</p>", it->text);
    }
}

static void print_outcome(FILE *out, const gw_explained_run *explained) {
    const gw_job *job = &explained->job;
    gw_html(out, "<header class='outcome-%s'><p class='muted'>gradwatch</p><h1>%s</h1>",
            gw_outcome_name(gw_outcome_of(explained)), gw_outcome_sentence(explained));
    if (job->run) {
        gw_html(out, "<p><samp>%s</samp></p><p class='muted'>run %s &middot; ", job->command, job->run);
        gw_print_job(out, job);
        gw_html(out, job->device ? " on %s" : "", job->device);
        gw_html(out, " &middot; started %s &middot; %s</p>", job->started_at,
                job->status == GW_RUN_OK ? "the job ran to its end" : gw_run_status_name(job->status));
    }
    if (job->recorded_ranks) {
        gw_html(out, "<p class='muted'>Observed: ");
        gw_print_observed(out, job);
        gw_html(out, " %s</p>", gw_blind_spot(job));
    }
    gw_html(out, "</header>\n");
}

static void print_notes(FILE *out, const gw_explained_run *explained) {
    const gw_job *job = &explained->job;
    if (gw_run_caveat(job)) {
        gw_html(out, "<p class='note'>%s</p>", gw_run_caveat(job));
    }
    print_statements(out, "Records were lost: ", &job->losses, explained->folder);
    print_statements(out, "", &job->notes, explained->folder);
    for (size_t i = 0; i < explained->changed_count; i++) {
        gw_html(out, "<p class='note'><samp>%s</samp> %s</p>",
                gw_path_under(explained->changed[i].file, explained->folder), gw_change_phrase(&explained->changed[i]));
    }
    if (explained->ignored_count) {
        gw_html(out, "<p class='note'>");
        gw_print_ignored(out, explained);
        gw_html(out, "</p>");
    }
}

static void print_whereabouts(FILE *out, const gw_explained_run *explained) {
    const gw_statements *ranks = &explained->job.whereabouts;
    gw_html(out, "<section><h2>Where the ranks were</h2><div class='ranks'>");
    for (size_t i = 0; i < ranks->count && i < MOST_CARDS; i++) {
        const gw_statement *rank = &ranks->items[i];
        bool is_like_first = rank->place.line == ranks->items[0].place.line &&
                             strcmp(gw_call_phrase(rank), gw_call_phrase(&ranks->items[0])) == 0;
        gw_html(out, "<div class='%s'><h4>rank %d</h4><p>%s", is_like_first ? "saved" : "backward", rank->rank,
                gw_call_phrase(rank));
        gw_html(out, rank->number ? " <span class='muted'>collective %l</span></p>" : "</p>", rank->number);
        if (rank->place.file) {
            gw_html(out, "<p class='muted'><samp>%s:%d</samp></p>", gw_path_under(rank->place.file, explained->folder),
                    rank->place.line);
        }
        if (rank->place.file && rank->place.text) {
            print_excerpt(out, explained, &rank->place);
        }
        gw_html(out, "</div>");
    }
    gw_html(out, "</div></section>\n");
}

static void print_errors(FILE *out, const gw_explained_run *explained) {
    const gw_job *job = &explained->job;
    for (size_t i = 0; i < job->errors.count && i < MOST_ERRORS; i++) {
        const gw_statement *error = &job->errors.items[i];
        gw_html(out, "<section><h2>The job's own error");
        gw_print_speakers(out, error);
        gw_html(out, "</h2>");
        if (error->place.file) {
            gw_html(out, "<p class='muted'><samp>%s:%d</samp></p>", gw_path_under(error->place.file, explained->folder),
                    error->place.line);
        }
        char *text = gw_own_error_text(error);
        print_detail(out, text);
        free(text);
        gw_html(out, "</section>\n");
    }
    char *sentence = job->errors.count ? NULL : gw_exit_sentence(job);
    gw_html(out, sentence ? "<p class='note'>%s</p>" : "", sentence);
    free(sentence);
}

bool gw_explained_run_print_html(FILE *out, const gw_explained_run *explained, gw_db *db) {
    gw_html(out,
            "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>"
            "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'\">"
            "<meta name='viewport' content='width=device-width, initial-scale=1'><title>gradwatch %s</title>\n",
            explained->job.run);
    fprintf(out, "<style>\n%s</style></head><body>\n", gw_report_style);
    print_outcome(out, explained);
    print_notes(out, explained);
    if (gw_shows_whereabouts(explained)) {
        print_whereabouts(out, explained);
    }
    for (size_t i = 0; i < explained->item_count && i < MOST_ITEMS; i++) {
        print_item(out, explained, &explained->items[i], db);
    }
    if (explained->item_count > MOST_ITEMS) {
        gw_html(out,
                "<p class='note'>%d more explanations are left out; <samp>gradwatch explain</samp> has them all.</p>",
                (int)(explained->item_count - MOST_ITEMS));
    }
    print_errors(out, explained);
    gw_html(out, "</body></html>\n");
    return !db->failure;
}
