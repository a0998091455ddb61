/* The words for one finding or conflict, which error messages, `explain` and `report` share. */
#ifndef GRADWATCH_RULES_EXPLANATION_H
#define GRADWATCH_RULES_EXPLANATION_H

#include <stdio.h>

#include "rules/conflict.h"
#include "rules/remedy.h"

/* Owns its strings and places. The tensor is the one that stands for all that are alike. */
typedef struct {
    gw_remedy_case known;
    gw_harm harm;
    bool is_measured;
    double gradient_error; /* the largest */
    char *model, *tensor, *shape, *saved_by, *detail;
    char *prediction; /* the analyzer's message; it is the headline of a finding that did not happen */
    bool observed;
    int64_t expected_version, actual_version;
    gw_place places[GW_SITE_ROLES];
} gw_explanation;

void gw_explanation_free(gw_explanation *explanation);

/* Takes in what is known of another tensor, step or rank. */
void gw_explanation_fold(gw_explanation *explanation, const gw_explanation *alike);

/* The forward around the save, if there is one. */
const gw_place *gw_explanation_outermost_save(const gw_explanation *explanation);

/* A line of the story: saved here, written here, needed here. */
typedef struct {
    const char *label;
    const gw_place *place;
    gw_site_role role;
    char comment[256];
} gw_explanation_row;

/* The rows that apply, in the order of events. Returns their number. */
size_t gw_explanation_rows(const gw_explanation *explanation, gw_explanation_row rows[GW_STORY_LINES]);
/* What follows the rule's code and name. The caller frees it. */
char *gw_explanation_headline(const gw_explanation *explanation);
/* Why the harm is what it is, or what follows from a rule that has none. NULL if there is nothing to say. */
const char *gw_explanation_consequence(const gw_explanation *explanation);

/* "Measured: ...", or NULL if the error was not. The caller frees it. */
char *gw_explanation_measurement(const gw_explanation *explanation);

/* Text for a terminal, in whole lines. Paths are shown relative to `folder` where they lie under it. */
void gw_explanation_print_story(FILE *out, const gw_explanation *explanation, const char *folder);
void gw_explanation_print_consequence(FILE *out, const gw_explanation *explanation);
void gw_explanation_print_fix(FILE *out, gw_remedy remedy, gw_framework framework, const char *aside);
const char *gw_path_under(const char *path, const char *folder);

/* "[8, 3]", or NULL for a negative `ndim`. The caller frees it. */
char *gw_shape_spelling(const int64_t *dims, int ndim);

#endif
