#include "rules/conflict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "rules/explanation.h"
#include "support/text.h"

/* An error message has room for the best few; `gradwatch explain` has them all. */
enum { FIXES_IN_A_MESSAGE = 3 };

static char *copy_of(const char *text) {
    return text ? strdup(text) : NULL;
}

static gw_explanation explanation_of(const gw_conflict *first, const gw_conflict_context *context) {
    gw_source_index index = {0};
    gw_explanation explanation = {
        .known = {first->rule, first->cause, first->facts, first->facts, context->world_size, context->framework},
        .harm = first->harm,
        .is_measured = first->is_measured,
        .gradient_error = first->gradient_error,
        .model = copy_of(first->model),
        .tensor = copy_of(first->tensor),
        .shape = gw_shape_spelling(first->dims, first->ndim),
        .saved_by = copy_of(first->saved_by),
        .detail = copy_of(first->detail),
        .observed = true,
        .expected_version = first->expected_version,
        .actual_version = first->actual_version,
        .places = {gw_site_locate(&first->saved, &index), gw_site_locate(&first->forward, &index),
                   gw_site_locate(&first->write, &index), gw_site_locate(&first->backward, &index)},
    };
    gw_source_index_free(&index);
    return explanation;
}

/* Folds the other conflicts of the explanation's rule into it, and returns how many they are. */
static size_t fold_alike(gw_explanation *explanation, const gw_conflict *conflicts, size_t count) {
    size_t alike = 0;
    for (size_t i = 0; i < count; i++) {
        if (conflicts[i].rule == explanation->known.rule) {
            alike++;
            gw_explanation_fold(explanation, &(gw_explanation){.known.any_facts = conflicts[i].facts,
                                                               .known.all_facts = conflicts[i].facts,
                                                               .harm = conflicts[i].harm,
                                                               .is_measured = conflicts[i].is_measured,
                                                               .gradient_error = conflicts[i].gradient_error});
        } else if (conflicts[i].rule == GW_RULE_RUNNING_STATS_UPDATE) {
            explanation->known.any_facts |= GW_FACT_STATISTICS_UPDATED;
        }
    }
    return alike - 1;
}

/* These are the sentences that people search for. */
static void print_pytorch_sentence(FILE *out, const gw_conflict *conflict) {
    if (conflict->rule == GW_RULE_FREED_GRAPH) {
        fputs("Trying to backward through the graph a second time (or directly access saved tensors after they have "
              "already been freed).\n",
              out);
    } else if (gw_rule_is_overwrite(conflict->rule)) {
        char *shape = gw_shape_spelling(conflict->dims, conflict->ndim);
        fprintf(out,
                "one of the variables needed for gradient computation has been modified by an inplace operation: "
                "[%s %s]",
                conflict->type_name ? conflict->type_name : "torch.FloatTensor", shape ? shape : "[]");
        free(shape);
        if (conflict->actual_version == conflict->expected_version) {
            fputs(" has changed without a new version.\n", out);
        } else {
            fprintf(out, " is at version %" PRId64 "; expected version %" PRId64 " instead.\n",
                    conflict->actual_version, conflict->expected_version);
        }
    }
}

/* The working folder if the write lies under it, and otherwise the write's own, so that the lines stay short. */
static char *folder_for(const gw_explanation *explanation) {
    const char *file = explanation->places[GW_SITE_WRITE].file;
    char *here = realpath(".", NULL);
    if (!file || file[0] != '/' || gw_path_under(file, here) != file) {
        return here;
    }
    free(here);
    return strndup(file, (size_t)(strrchr(file, '/') - file));
}

static void print_doubt(FILE *out, const gw_explanation *explanation) {
    for (int role = 0; role < GW_SITE_ROLES; role++) {
        if (explanation->places[role].is_doubtful) {
            fputs("  note: the source was edited after this program was built or started, so these may not be the "
                  "lines that ran.\n",
                  out);
            return;
        }
    }
}

static void print_explanation(FILE *out, const gw_conflict *conflicts, size_t count,
                              const gw_conflict_context *context) {
    gw_explanation explanation = explanation_of(conflicts, context);
    size_t others = fold_alike(&explanation, conflicts, count);
    char *folder = folder_for(&explanation);
    gw_explanation_print_story(out, &explanation, folder);
    print_doubt(out, &explanation);
    free(folder);

    fprintf(out, "  step %" PRId64 ", rank %d", context->step - conflicts->steps_ago, context->rank);
    if (others) {
        fprintf(out, "; %zu more tensor%s alike", others, others == 1 ? "" : "s");
    }
    fputs(".\n", out);
    gw_explanation_print_consequence(out, &explanation);

    int offered = 0;
    for (gw_remedy remedy = GW_REMEDY_NONE + 1; remedy < GW_REMEDY_END && offered < FIXES_IN_A_MESSAGE; remedy++) {
        if (gw_remedy_fits(remedy, &explanation.known)) {
            gw_explanation_print_fix(out, remedy, context->framework, NULL);
            offered++;
        }
    }
    gw_explanation_free(&explanation);
}

void gw_print_pointer_to_explain(FILE *out, const char *db) {
    char *folder = realpath(".", NULL);
    const char *path = gw_path_under(db, folder);
    fputs("  More: gradwatch explain", out);
    if (strcmp(path, "gradwatch.db") != 0) {
        fputs(" --db ", out);
        gw_text_print(out, path);
    }
    free(folder);
}

char *gw_conflict_message(const gw_conflict *conflicts, size_t count, const gw_conflict_context *context) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out) {
        return NULL;
    }
    if (context->is_error && !context->framework.pytorch) {
        print_pytorch_sentence(out, conflicts);
    }
    bool told[GW_RULE_END] = {false};
    for (size_t i = 0; i < count; i++) {
        if (!told[conflicts[i].rule]) {
            told[conflicts[i].rule] = true;
            print_explanation(out, conflicts + i, count - i, context);
        }
    }
    if (context->db) {
        gw_print_pointer_to_explain(out, context->db);
    } else {
        fprintf(out, "  More: gradwatch rules %s", gw_rule_code(conflicts->rule));
    }
    return gw_text_finish(out, &text);
}
