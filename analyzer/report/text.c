/* Diagnostics in the manner of a compiler, so that editors and CI systems can jump to them. */
#include "analyzer/report/report.h"

#include "analyzer/project/evaluator.h"
#include "analyzer/report/wording.h"
#include "rules/catalogue.h"
#include "support/text.h"

#include <string.h>
#include <unistd.h>

enum { MAX_QUOTED_BYTES = 200, BYTES_BEFORE_CARET = 60, MAX_UNCHECKED_SHOWN = 10 };

static const char bold[] = "\033[1m";
static const char red[] = "\033[1;31m";
static const char green[] = "\033[1;32m";
static const char magenta[] = "\033[1;35m";
static const char cyan[] = "\033[1;36m";

typedef struct {
    FILE *out;
    bool colour;
} printer;

static printer printer_for(FILE *out) {
    const char *no_colour = g_getenv("NO_COLOR");
    bool allowed = !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (printer){out, allowed && isatty(fileno(out))};
}

/* `style` may be NULL. */
G_GNUC_PRINTF(3, 4) static void print(const printer *to, const char *style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    bool styled = style && to->colour;
    fputs(styled ? style : "", to->out);
    gw_text_print(to->out, text);
    fputs(styled ? "\033[0m" : "", to->out);
}

static void end_line(const printer *to) {
    fputc('\n', to->out);
}

static void print_heading(const printer *to, gw_source_span span, const char *style, const char *severity) {
    if (span.file && span.first_line > 0) {
        print(to, bold, "%s:%u:%u: ", gw_shown_path(span.file), span.first_line,
              gw_span_in_characters(span).first_column);
    } else {
        print(to, bold, "%s: ", span.file ? gw_shown_path(span.file) : "gradwatch");
    }
    print(to, style, "%s: ", severity);
}

static int width_of(const char *text, size_t length) {
    g_autofree char *part = g_strndup(text, length);
    return (int)gw_text_print(NULL, part);
}

static void print_source_line(const printer *to, gw_source_span span) {
    if (!span.file || span.first_line == 0) {
        return;
    }
    gw_line_position start = gw_line_at(span.file, span.first_line, span.first_column);
    g_autofree char *whole = g_strdelimit(start.text, "\t", ' ');
    size_t length = strlen(whole);
    size_t skipped =
        length > MAX_QUOTED_BYTES && start.offset > BYTES_BEFORE_CARET ? start.offset - BYTES_BEFORE_CARET : 0;
    size_t quoted = MIN(length - skipped, MAX_QUOTED_BYTES);
    size_t before = start.offset - skipped;
    size_t marked = span.last_line == span.first_line ? span.end_column - span.first_column : length;
    const char *text = whole + skipped;

    print(to, NULL, "%5u | %.*s", span.first_line, (int)quoted, text);
    end_line(to);
    int width = width_of(text + before, MIN(marked, quoted - before));
    g_autofree char *tildes = g_strnfill((gsize)MAX(width - 1, 0), '~');
    print(to, NULL, "      | %*s", width_of(text, before), "");
    print(to, green, "^%s", tildes);
    end_line(to);
}

static void print_call_path(const printer *to, const gw_finding_site *site) {
    for (size_t i = site->path_length; i > 1; i--) {
        const gw_path_step *step = &site->path[i - 2];
        print(to, NULL, "      in %s, called from %s", site->path[i - 1].caller, step->caller);
        if (step->span.file) {
            print(to, NULL, " at %s:%u", gw_shown_path(step->span.file), step->span.first_line);
        }
        end_line(to);
    }
}

static void print_note(const printer *to, gw_source_span span, const char *message) {
    print_heading(to, span, cyan, "note");
    print(to, NULL, "%s", message);
    end_line(to);
    print_source_line(to, span);
}

static void print_fix(const printer *to, const gw_finding *finding, const gw_checked_fix *fix) {
    print(to, green, "  fix: ");
    print(to, NULL, "%s", gw_fix_action(finding, fix));
    if (fix->span.file) {
        print(to, NULL, " (%s:%u)", gw_shown_path(fix->span.file), fix->span.first_line);
    }
    print(to, bold, "%s", fix->automatic ? " [--fix]" : "");
    end_line(to);
    print(to, NULL, "       %s", gw_fix_cost(fix));
    end_line(to);
}

static void print_finding(const printer *to, const gw_finding *finding) {
    const char *severity = gw_severity_of(finding->rule);
    print_heading(to, finding->write.span, g_str_equal(severity, "error") ? red : magenta, severity);
    print(to, bold, "%s %s: %s", gw_rule_code(finding->rule), gw_rule_name(finding->rule), finding->message);
    end_line(to);
    print_source_line(to, finding->write.span);
    print_call_path(to, &finding->write);
    if (finding->needs) {
        print(to, NULL, "      %s", finding->needs);
        end_line(to);
    }

    gw_event events[GW_MAX_EVENTS];
    size_t count = gw_events_of(finding, events);
    for (size_t i = 0; i < count; i++) {
        const gw_finding_site *site = events[i].site;
        bool repeats_the_save =
            site == &finding->forward && finding->saved.span.file && finding->rule != GW_RULE_READY_TWICE;
        if (site != &finding->write && !repeats_the_save) { /* the save's call path passes through the forward */
            print_note(to, site->span, events[i].description);
            print_call_path(to, site);
        }
    }
    for (size_t i = 0; i < finding->fix_count; i++) {
        print_fix(to, finding, &finding->fixes[i]);
    }
    end_line(to);
}

void gw_report_text(const gw_results *result, FILE *out) {
    printer to = printer_for(out);
    for (guint i = 0; i < result->findings->len; i++) {
        print_finding(&to, &g_array_index(result->findings, gw_finding, i));
    }
    for (guint i = 0; i < result->notes->len; i++) {
        const gw_note *note = &g_array_index(result->notes, gw_note, i);
        print_note(&to, note->span, note->message);
    }
    for (guint i = 0; i < MIN(result->unchecked->len, MAX_UNCHECKED_SHOWN); i++) {
        const gw_note *call = &g_array_index(result->unchecked, gw_note, i);
        print_heading(&to, call->span, cyan, "unchecked backward");
        print(&to, NULL, "%s", call->message);
        end_line(&to);
    }
    if (result->unchecked->len > MAX_UNCHECKED_SHOWN) {
        print(&to, NULL, "and %u more, which --format json lists", result->unchecked->len - MAX_UNCHECKED_SHOWN);
        end_line(&to);
    }
}

void gw_report_omissions(const gw_results *result, FILE *out) {
    printer to = printer_for(out);
    bool lacks_header = false;
    for (guint i = 0; i < result->omissions->len; i++) {
        const gw_note *omission = &g_array_index(result->omissions, gw_note, i);
        g_auto(GStrv) lines = g_strsplit(omission->message, "\n", -1);
        print_heading(&to, omission->span, red, "error");
        print(&to, bold, "not analysed: %s", lines[0]);
        end_line(&to);
        for (char **line = lines + 1; *line; line++) {
            print(&to, NULL, "  %s", gw_shown_path(*line));
            end_line(&to);
        }
        lacks_header |= strstr(omission->message, "' file not found") != NULL;
    }
    if (lacks_header) {
        print_note(&to, (gw_source_span){0},
                   "say where headers are with `-- -IFOLDER`, with `-p BUILD_DIR`, or in \"flags\" of gradwatch.json");
    }
}

static const char *plural(guint count) {
    return count == 1 ? "" : "s";
}

/* As in "; skipped 3 C++ files". */
static void print_skipped(const GArray *skipped, FILE *out) {
    const char *joint = "; skipped";
    for (const gw_evaluator *evaluator = gw_evaluators; evaluator->language; evaluator++) {
        guint count = 0;
        for (guint i = 0; i < skipped->len; i++) {
            count += g_str_equal(g_array_index(skipped, gw_note, i).message, evaluator->language);
        }
        if (count > 0) {
            fprintf(out, "%s %u %s file%s", joint, count, evaluator->language, plural(count));
            joint = " and";
        }
    }
}

void gw_report_summary(const gw_results *result, FILE *out) {
    guint count = result->findings->len;
    guint fixable = 0;
    for (guint i = 0; i < count; i++) {
        fixable += gw_automatic_fix(&g_array_index(result->findings, gw_finding, i)) != NULL;
    }
    bool trains = result->runs > 0 || result->backward_calls > 0;
    if (count == 0) {
        fputs(trains ? "No findings" : "No training code was found", out);
    } else {
        fprintf(out, "%u finding%s", count, plural(count));
    }
    fprintf(out, " in %u file%s", result->analysed->len, plural(result->analysed->len));
    if (result->notes->len > 0) {
        fprintf(out, ", with %u note%s", result->notes->len, plural(result->notes->len));
    }
    if (result->omissions->len > 0) {
        fprintf(out, ", but %u not analysed", result->omissions->len);
    }
    print_skipped(result->skipped, out);
    if (fixable > 0) {
        fprintf(out, "; --fix can fix %u", fixable);
    }
    if (result->backward_calls > 0) {
        fprintf(out, ". Checked %u of %u backward call%s", result->checked, result->backward_calls,
                plural(result->backward_calls));
    } else {
        fputs(trains ? ". No backward call was found" : ". Nothing was checked", out);
    }
    fputs(count > 0 ? ". `gradwatch rules CODE` explains a rule.\n" : ".\n", out);
}
