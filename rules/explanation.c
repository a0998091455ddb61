/* Puts a conflict into words. The rule's record gives the headline and the lines of the story, such as "saved",
 * "written" and "needed"; the conflict fills in their places and comments. */
#include "rules/explanation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

enum { WIDEST_ALIGNED_SOURCE = 56, WRAP_COLUMN = 118, FIX_INDENT = 7 };

void gw_explanation_free(gw_explanation *explanation) {
    free(explanation->model);
    free(explanation->tensor);
    free(explanation->shape);
    free(explanation->saved_by);
    free(explanation->detail);
    free(explanation->prediction);
    for (int role = 0; role < GW_SITE_ROLES; role++) {
        gw_place_free(&explanation->places[role]);
    }
}

void gw_explanation_fold(gw_explanation *explanation, const gw_explanation *alike) {
    explanation->known.any_facts |= alike->known.any_facts;
    explanation->known.all_facts &= alike->known.all_facts;
    explanation->harm = alike->harm > explanation->harm ? alike->harm : explanation->harm;
    if (alike->is_measured && (!explanation->is_measured || alike->gradient_error > explanation->gradient_error)) {
        explanation->is_measured = true;
        explanation->gradient_error = alike->gradient_error;
    }
}

const gw_place *gw_explanation_outermost_save(const gw_explanation *explanation) {
    return &explanation->places[explanation->places[GW_SITE_FORWARD].file ? GW_SITE_FORWARD : GW_SITE_SAVED];
}

char *gw_shape_spelling(const int64_t *dims, int ndim) {
    char *text = NULL;
    size_t size;
    FILE *out = ndim >= 0 ? open_memstream(&text, &size) : NULL;
    if (!out) {
        return NULL;
    }
    fputc('[', out);
    for (int i = 0; dims && i < ndim; i++) {
        fprintf(out, "%s%" PRId64, i ? ", " : "", dims[i]);
    }
    fputc(']', out);
    return gw_text_finish(out, &text);
}

const char *gw_path_under(const char *path, const char *folder) {
    size_t length = folder ? strlen(folder) : 0;
    return length > 1 && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

static char *fill_in(const char *headline, const char *model, const char *tensor) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out) {
        return NULL;
    }
    for (const char *at = headline; *at; at++) {
        if (*at == '{') {
            fputs(strncmp(at, "{model}", strlen("{model}")) == 0 ? model : tensor, out);
            at = strchr(at, '}');
        } else {
            fputc(*at, out);
        }
    }
    return gw_text_finish(out, &text);
}

char *gw_explanation_headline(const gw_explanation *explanation) {
    if (!explanation->observed) {
        return strdup(explanation->prediction ? explanation->prediction : "");
    }
    const gw_rule_record *rule = gw_rule_of(explanation->known.rule);
    const char *unnamed = explanation->known.all_facts & GW_FACT_PARAMETER ? "a parameter" : rule->unnamed_tensor;
    const char *tensor = explanation->tensor ? explanation->tensor : unnamed;
    if (!rule->is_overwrite) {
        bool is_unused = explanation->known.any_facts & GW_FACT_UNUSED_PARAMETER;
        return fill_in(is_unused ? "the reduction of {model} never finished, because some parameters got no gradient"
                                 : rule->headline,
                       explanation->model ? explanation->model : "a DDP model", tensor);
    }
    const char *shape = explanation->shape ? explanation->shape : "[]";
    if (explanation->actual_version == explanation->expected_version) {
        return gw_text_format("%s %s was overwritten, yet is still at version %" PRId64, tensor, shape,
                              explanation->actual_version);
    }
    return gw_text_format("%s %s is at version %" PRId64 "; expected version %" PRId64, tensor, shape,
                          explanation->actual_version, explanation->expected_version);
}

static const char *write_comment(const gw_remedy_case *known) {
    return known->any_facts & GW_FACT_WRITER_NOT_RECORDED
               ? "writer not recorded; rerun with `gradwatch run --record full`"
               : gw_cause_of(known->cause)->phrase;
}

static const char *unreduced_comment(const gw_remedy_case *known) {
    if (known->any_facts & GW_FACT_UNUSED_PARAMETER) {
        return "it did not reach every parameter that DDP waits for";
    }
    if (known->any_facts & GW_FACT_ASSIGNED_GRADIENTS) {
        return "DDP reduces nothing that torch.autograd.grad returns";
    }
    if (known->any_facts & GW_FACT_OUTSIDE_DDP) {
        return "DDP reduces only the parameters of the model that it wraps";
    }
    if (known->any_facts & (GW_FACT_FROZEN_WHEN_WRAPPED | GW_FACT_REPLACED_PARAMETER)) {
        return "DDP reduces only the parameters that it took on when it wrapped the model";
    }
    if (known->all_facts & GW_FACT_BYPASSED_WRAPPER) {
        return "its forward bypassed the DDP wrapper, so nothing was reduced";
    }
    return known->all_facts & GW_FACT_SYNC_DISABLED ? "its forward ran without gradient sync, so nothing was reduced"
                                                    : "no DDP forward had prepared a reduction for it";
}

/* Shows the forward, which the user knows, and names the place inside it that saved. */
static void describe_save(const gw_explanation *explanation, gw_explanation_row *row) {
    const gw_place *inner = &explanation->places[GW_SITE_SAVED];
    const gw_place *outer = &explanation->places[GW_SITE_FORWARD];
    row->place = gw_explanation_outermost_save(explanation);
    FILE *comment = fmemopen(row->comment, sizeof row->comment - 1, "w");
    if (!comment) {
        return;
    }
    bool is_inside =
        inner->file && outer->file && (inner->line != outer->line || strcmp(inner->file, outer->file) != 0);
    if (explanation->saved_by) {
        fprintf(comment, "by %s%s", explanation->saved_by, is_inside ? " " : "");
    }
    if (is_inside) {
        fprintf(comment, explanation->saved_by ? "(%s:%d)" : "in %s:%d", basename(inner->file), inner->line);
    }
    if (explanation->observed && gw_rule_is_overwrite(explanation->known.rule)) {
        fprintf(comment, "%sat version %" PRId64, explanation->saved_by || is_inside ? ", " : "",
                explanation->expected_version);
    }
    fclose(comment);
}

static gw_explanation_row row_of(const gw_explanation *explanation, const gw_story_line *line) {
    gw_explanation_row row = {.label = line->label, .role = line->role, .place = &explanation->places[line->role]};
    if (line->role == GW_SITE_WRITE && (explanation->known.all_facts & GW_FACT_AT_NEXT_FORWARD)) {
        row.label = "next";
        snprintf(row.comment, sizeof row.comment, "this forward finds the reduction unfinished");
    } else if (line->comment) {
        snprintf(row.comment, sizeof row.comment, "%s", line->comment);
    } else if (line->role == GW_SITE_SAVED) {
        describe_save(explanation, &row);
    } else {
        const gw_remedy_case *known = &explanation->known;
        snprintf(row.comment, sizeof row.comment, "%s",
                 line->role == GW_SITE_WRITE ? write_comment(known) : unreduced_comment(known));
    }
    return row;
}

size_t gw_explanation_rows(const gw_explanation *explanation, gw_explanation_row rows[GW_STORY_LINES]) {
    const gw_rule_record *rule = gw_rule_of(explanation->known.rule);
    size_t count = 0;
    for (size_t i = 0; i < GW_STORY_LINES && rule->story[i].label; i++) {
        gw_explanation_row row = row_of(explanation, &rule->story[i]);
        if (row.place->file || (row.comment[0] && rule->is_overwrite)) {
            rows[count++] = row;
        }
    }
    return count;
}

static const char *why_harmless(const gw_explanation *explanation) {
    const gw_remedy_case *known = &explanation->known;
    if (known->any_facts & GW_FACT_VALUE_UNCHANGED) {
        return "the value that backward reads did not change.";
    }
    if ((known->all_facts & GW_FACT_NORM_STATISTIC) && !(known->any_facts & GW_FACT_SAVED_IN_EVAL)) {
        return "in train mode, batch norm's backward does not read this value.";
    }
    return explanation->is_measured ? "the gradients are the same with the old value and with the new one."
                                    : "this backward reads no value that changed.";
}

const char *gw_explanation_consequence(const gw_explanation *explanation) {
    const gw_remedy_case *known = &explanation->known;
    const gw_rule_record *rule = gw_rule_of(known->rule);
    if (known->any_facts & GW_FACT_UNUSED_PARAMETER) {
        return "DDP waits for every gradient, so each rank keeps its own, and the wrapper's next forward fails.";
    }
    if (known->all_facts & GW_FACT_REPLICAS_EQUAL) {
        return "The replicas were still equal when last compared, as they are while every rank gets the same data.";
    }
    if (!rule->is_overwrite) {
        return explanation->harm == GW_HARM_HARMLESS ? "no gradient changed." : rule->consequence;
    }
    switch (explanation->harm) {
    case GW_HARM_HARMLESS:
        return why_harmless(explanation);
    case GW_HARM_UNKNOWN:
        return "backward may read this value, and it may have changed.";
    case GW_HARM_WRONG_GRADIENT:
        if (known->all_facts & GW_FACT_PROTECTED) {
            return "backward reads this value, and it changed. This job was protected: backward used a copy.";
        }
        if (known->any_facts & GW_FACT_UNPROTECTED) {
            return "backward reads this value, and it changed. This write could not be protected.";
        }
        return known->all_facts & GW_FACT_NOT_BUMPED
                   ? "backward reads this value, and it changed. No version moved, so PyTorch raises no error for it."
                   : "backward reads this value, and it changed.";
    default:
        return NULL;
    }
}

char *gw_explanation_measurement(const gw_explanation *explanation) {
    if (!explanation->is_measured || explanation->gradient_error == 0) {
        return NULL;
    }
    const char *op = explanation->saved_by ? explanation->saved_by : "that op";
    const char *verb = explanation->known.all_facts & GW_FACT_PROTECTED ? "would have been" : "are";
    double percent = 100 * explanation->gradient_error;
    if (!isfinite(percent)) {
        return gw_text_format("Measured: the gradients of %s %s wrong beyond any ratio.", op, verb);
    }
    return gw_text_format(percent < 10 ? "Measured: the gradients of %s %s off by %.2g%%."
                                       : "Measured: the gradients of %s %s off by %.0f%%.",
                          op, verb, percent);
}

static size_t print_location(FILE *out, const gw_place *place, const char *folder) {
    if (!place->file) {
        return gw_text_print(out, "?");
    }
    char line[16];
    snprintf(line, sizeof line, ":%d", place->line);
    size_t width = gw_text_print(out, gw_path_under(place->file, folder));
    return width + gw_text_print(out, line);
}

static void pad(FILE *out, size_t used, size_t width) {
    fprintf(out, "%*s", (int)(used < width ? width - used : 0), "");
}

static void print_rows(FILE *out, const gw_explanation *explanation, const char *folder) {
    gw_explanation_row rows[GW_STORY_LINES];
    size_t count = gw_explanation_rows(explanation, rows);
    size_t location_width = 0;
    size_t source_width = 0;
    for (size_t i = 0; i < count; i++) {
        size_t location = print_location(NULL, rows[i].place, folder);
        size_t source = rows[i].place->text && rows[i].comment[0] ? gw_text_print(NULL, rows[i].place->text) : 0;
        location_width = location > location_width ? location : location_width;
        source_width = source > source_width && source <= WIDEST_ALIGNED_SOURCE ? source : source_width;
    }
    for (size_t i = 0; i < count; i++) {
        const char *source = rows[i].place->text ? rows[i].place->text : "";
        fprintf(out, "  %-8s ", rows[i].label);
        size_t used = print_location(out, rows[i].place, folder);
        if (*source || rows[i].comment[0]) {
            pad(out, used, location_width + 2);
            used = gw_text_print(out, source);
        }
        if (rows[i].comment[0]) {
            pad(out, used, source_width);
            fputs("   ", out);
            gw_text_print(out, rows[i].comment);
        }
        fputc('\n', out);
    }
}

static void print_detail(FILE *out, const char *detail) {
    char *copy = strdup(detail);
    char *rest = copy;
    for (char *line; copy && (line = strsep(&rest, "\n"));) {
        if (*line) {
            fputs("  ", out);
            gw_text_print(out, line);
            fputc('\n', out);
        }
    }
    free(copy);
}

void gw_explanation_print_story(FILE *out, const gw_explanation *explanation, const char *folder) {
    char *headline = gw_explanation_headline(explanation);
    fprintf(out, "%s %s: ", gw_rule_code(explanation->known.rule), gw_rule_name(explanation->known.rule));
    gw_text_print(out, headline ? headline : "");
    fputc('\n', out);
    free(headline);
    print_rows(out, explanation, folder);
    if (explanation->detail) {
        print_detail(out, explanation->detail);
    }
}

void gw_explanation_print_consequence(FILE *out, const gw_explanation *explanation) {
    const char *consequence = gw_explanation_consequence(explanation);
    const char *harm = gw_harm_name(explanation->harm);
    if (consequence) {
        fprintf(out, "  %s%s%s\n", harm ? harm : "", harm ? ": " : "", consequence);
    }
    char *measurement = gw_explanation_measurement(explanation);
    if (measurement) {
        print_detail(out, measurement);
    }
    free(measurement);
}

static void print_wrapped(FILE *out, const char *text) {
    while (*text) {
        size_t length = strlen(text);
        if (length > WRAP_COLUMN - FIX_INDENT) {
            const char *space = memrchr(text, ' ', WRAP_COLUMN - FIX_INDENT);
            length = space ? (size_t)(space - text) : length;
        }
        fprintf(out, "%*s%.*s\n", FIX_INDENT, "", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

void gw_explanation_print_fix(FILE *out, gw_remedy remedy, gw_framework framework, const char *aside) {
    fprintf(out, "  fix: %s", gw_remedy_action(remedy, framework));
    if (aside) {
        fputs(" (", out);
        gw_text_print(out, aside);
        fputc(')', out);
    }
    fputc('\n', out);
    print_wrapped(out, gw_remedy_cost(remedy));
}
