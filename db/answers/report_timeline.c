/* A timeline is an ordered list, which the style sheet lays out along a line. */
#include <string.h>

#include "db/answers/html.h"

static const char *short_cause(const char *name) {
    return gw_cause_of(gw_cause_find(name))->mark;
}

typedef struct {
    const char *style, *title, *caption;
    bool has_version;
} mark_look;

static mark_look look_of(const gw_mark *mark, gw_rule rule) {
    switch (mark->kind) {
    case GW_MARK_WRITE:
        return mark->is_culprit ? (mark_look){"key write", "written", short_cause(mark->name), true}
                                : (mark_look){"version", "", short_cause(mark->name), true};
    case GW_MARK_SAVE:
        return (mark_look){"key saved", "saved", "for backward", true};
    case GW_MARK_CONFLICT:
        return (mark_look){"key backward", gw_rule_of(rule)->mark, gw_rule_is_overwrite(rule) ? "backward" : "",
                           gw_rule_is_overwrite(rule)};
    case GW_MARK_FORWARD:
        return (mark_look){"call", "", "forward", false};
    case GW_MARK_BACKWARD:
        return (mark_look){"call", "", "backward", false};
    case GW_MARK_STEP:
        return (mark_look){"call", "", "step", false};
    default:
        return (mark_look){"collective", "", mark->name, false};
    }
}

static void print_mark(FILE *out, const gw_mark *mark, gw_rule rule, const char *phase, const char *main_file) {
    if (mark->kind == GW_MARK_GAP) {
        gw_html(out, "<li class='gap %s'><b></b><i>&#8943;</i><span>%l more</span></li>", phase, mark->value);
        return;
    }
    mark_look look = look_of(mark, rule);
    gw_html(out, "<li class='%s %s' title='%s %s:%d'><b>%s</b><i>", look.style, phase, mark->name, mark->file,
            mark->line, look.title);
    if (look.has_version) {
        gw_html(out, "v%l", mark->value);
    }
    gw_html(out, "</i><span>%s</span>", look.caption);
    if (mark->line && strcmp(mark->file, main_file) == 0) {
        gw_html(out, "<small>line %d</small>", mark->line);
    } else if (mark->line) {
        gw_html(out, "<small><cite>%s</cite>:%d</small>", mark->file, mark->line);
    }
    gw_html(out, "</li>");
}

void gw_html_timeline(FILE *out, const gw_timeline *timeline, const gw_explanation *explanation) {
    /* The line after a mark shows the state of the saved value. */
    const char *phase = "";
    gw_html(out, "<ol class='timeline'>");
    for (size_t i = 0; i < timeline->count; i++) {
        const gw_mark *mark = &timeline->marks[i];
        phase = mark->kind == GW_MARK_SAVE ? "held" : mark->is_culprit ? "stale" : phase;
        print_mark(out, mark, explanation->known.rule, phase, timeline->marks[timeline->count - 1].file);
    }
    gw_html(out, "</ol>");
}
