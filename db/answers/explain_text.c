#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "db/answers/outcome.h"
#include "db/answers/phrases.h"
#include "support/text.h"

/* The JSON has them all. */
enum { MOST_ERRORS = 4, MOST_ERROR_LINES = 6, MOST_RANK_ROWS = 32, MOST_SUMMARY_ITEMS = 5 };

static void print_location(FILE *out, const gw_place *place, const char *folder) {
    gw_text_print(out, gw_path_under(place->file, folder));
    fprintf(out, ":%d", place->line);
}

static void print_run(FILE *out, const gw_job *job) {
    fputs("run ", out);
    gw_text_print(out, job->run);
    fputs(" (", out);
    gw_print_job(out, job);
    fprintf(out, ", %s): ", gw_run_status_name(job->status));
    gw_text_print(out, job->command ? job->command : "?");
    fputc('\n', out);
}

static void print_statements(FILE *out, const char *opening, const gw_statements *list, const char *folder) {
    for (size_t i = 0; i < list->count; i++) {
        fputs(opening, out);
        if (list->items[i].place.file) {
            print_location(out, &list->items[i].place, folder);
            fputs(": ", out);
        }
        gw_text_print(out, list->items[i].text ? list->items[i].text : "");
        fputc('\n', out);
    }
}

/* What bears on how to read the rest. */
static void print_caveats(FILE *out, const gw_explained_run *explained) {
    const char *caveat = gw_run_caveat(&explained->job);
    if (caveat) {
        fprintf(out, "note: %s\n", caveat);
    }
    print_statements(out, "note: records were lost: ", &explained->job.losses, explained->folder);
    for (size_t i = 0; i < explained->changed_count; i++) {
        fputs("note: ", out);
        gw_text_print(out, gw_path_under(explained->changed[i].file, explained->folder));
        fprintf(out, " %s\n", gw_change_phrase(&explained->changed[i]));
    }
    if (explained->folder_is_elsewhere) {
        fputs("sources in ", out);
        gw_text_print(out, explained->folder);
        fputc('\n', out);
    }
}

static void print_fix(FILE *out, const gw_offered_fix *fix, gw_framework framework, const char *folder) {
    char *where =
        fix->at.file ? gw_text_format("checked, %s:%d", gw_path_under(fix->at.file, folder), fix->at.line) : NULL;
    gw_explanation_print_fix(out, fix->remedy, framework, where ? where : fix->is_checked ? "checked" : NULL);
    free(where);
}

static void print_checksums(FILE *out, const gw_explained_item *item) {
    for (size_t i = 0; i < item->rank_count && i < MOST_RANK_ROWS && item->ranks[i].has_checksum; i++) {
        fprintf(out, "  rank %-3d checksum %016" PRIx64 "\n", item->ranks[i].rank, item->ranks[i].checksum);
    }
}

static void print_item(FILE *out, const gw_explained_item *item, const char *folder) {
    const gw_explanation *explanation = &item->explanation;
    gw_explanation_print_story(out, explanation, folder);
    print_checksums(out, item);
    fputs("  ", out);
    if (explanation->observed) {
        gw_print_extent(out, item);
        fputc(' ', out);
    }
    fprintf(out, "%s (%s).\n", gw_join_sentence(item), gw_join_status_name(item->status));
    gw_explanation_print_consequence(out, explanation);
    /* What did not happen gets only its best fix. */
    for (size_t i = 0; i < item->fix_count && (explanation->observed || i == 0); i++) {
        print_fix(out, &item->fixes[i], explanation->known.framework, folder);
    }
}

static void print_whereabouts(FILE *out, const gw_statements *ranks, const char *folder) {
    fputs("\nWhere the ranks were:\n", out);
    size_t width = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        size_t own = gw_text_print(NULL, gw_call_phrase(&ranks->items[i]));
        width = own > width ? own : width;
    }
    for (size_t i = 0; i < ranks->count && i < MOST_RANK_ROWS; i++) {
        const gw_statement *rank = &ranks->items[i];
        fprintf(out, "  rank %-3d ", rank->rank);
        fprintf(out, rank->number ? "#%-5" PRId64 " " : "%7.0" PRId64, rank->number);
        size_t used = gw_text_print(out, gw_call_phrase(rank));
        if (rank->place.file) {
            fprintf(out, "%*s", (int)(width - used + 2), "");
            print_location(out, &rank->place, folder);
            fputs(rank->place.text ? "  " : "", out);
            gw_text_print(out, rank->place.text ? rank->place.text : "");
        }
        fputc('\n', out);
    }
    if (ranks->count > MOST_RANK_ROWS) {
        fprintf(out, "  and %zu more; --format json has them all\n", ranks->count - MOST_RANK_ROWS);
    }
}

static void print_error(FILE *out, const gw_statement *error, const char *folder) {
    fputs("\nThe job's own error", out);
    gw_print_speakers(out, error);
    if (error->place.file) {
        fputs(", at ", out);
        print_location(out, &error->place, folder);
    }
    fputs(":\n", out);
    char *copy = gw_own_error_text(error);
    char *rest = copy;
    for (int shown = 0; rest && shown < MOST_ERROR_LINES;) {
        const char *line = strsep(&rest, "\n");
        if (*line) {
            fputs("  ", out);
            gw_text_print(out, line);
            fputs(++shown == MOST_ERROR_LINES && rest ? " ...\n" : "\n", out);
        }
    }
    free(copy);
}

static bool lists_ranks_already(const gw_explained_run *explained) {
    for (size_t i = 0; i < explained->item_count; i++) {
        const gw_explanation *explanation = &explained->items[i].explanation;
        if (explanation->known.rule == GW_RULE_RANK_DIVERGENT_COLLECTIVE && explanation->detail) {
            return true;
        }
    }
    return false;
}

static void print_ending(FILE *out, const gw_explained_run *explained) {
    const gw_job *job = &explained->job;
    if (gw_shows_whereabouts(explained) && !lists_ranks_already(explained)) {
        print_whereabouts(out, &job->whereabouts, explained->folder);
    }
    for (size_t i = 0; i < job->errors.count && i < MOST_ERRORS; i++) {
        print_error(out, &job->errors.items[i], explained->folder);
    }
    char *sentence = job->errors.count ? NULL : gw_exit_sentence(job);
    if (sentence) {
        fprintf(out, "\n%s\n", sentence);
    }
    free(sentence);
}

static void print_coverage(FILE *out, const gw_explained_run *explained) {
    const gw_job *job = &explained->job;
    if (job->recorded_ranks) {
        fputs("\nObserved: ", out);
        gw_print_observed(out, job);
        fputc('\n', out);
    }
    if (gw_blind_spot(job)) {
        fprintf(out, "note: %s\n", gw_blind_spot(job));
    }
    print_statements(out, "note: ", &job->notes, explained->folder);
    if (explained->ignored_count) {
        fputs("note: ", out);
        gw_print_ignored(out, explained);
        fputc('\n', out);
    }
}

void gw_explained_run_print_text(FILE *out, const gw_explained_run *explained) {
    if (explained->job.run) {
        print_run(out, &explained->job);
    }
    print_caveats(out, explained);
    if (explained->job.run ? gw_outcome_of(explained) < GW_OUTCOME_CONFLICT : explained->item_count == 0) {
        fprintf(out, "%s\n", gw_outcome_sentence(explained));
    }
    for (size_t i = 0; i < explained->item_count; i++) {
        if (i > 0 || explained->job.run) {
            fputc('\n', out);
        }
        print_item(out, &explained->items[i], explained->folder);
    }
    print_ending(out, explained);
    print_coverage(out, explained);
}

static void print_summary_item(FILE *out, const gw_explained_item *item, const char *folder) {
    const gw_explanation *explanation = &item->explanation;
    const gw_place *place = &explanation->places[GW_SITE_WRITE];
    fprintf(out, "  %s %s", gw_rule_code(explanation->known.rule), gw_rule_name(explanation->known.rule));
    if (place->file) {
        fputs(" at ", out);
        print_location(out, place, folder);
    }
    if (gw_harm_name(explanation->harm)) {
        fprintf(out, " (%s)", gw_harm_name(explanation->harm));
    }
    fputs(": ", out);
    gw_print_extent(out, item);
    fputc('\n', out);
}

void gw_explained_run_print_summary(FILE *out, const gw_explained_run *explained, const char *db) {
    const gw_job *job = &explained->job;
    const char *here = explained->folder_is_elsewhere ? NULL : explained->folder;
    fprintf(out, "gradwatch: %s\n", gw_outcome_sentence(explained));
    size_t count = 0;
    for (; count < explained->item_count && explained->items[count].explanation.observed; count++) {
        if (count < MOST_SUMMARY_ITEMS) {
            print_summary_item(out, &explained->items[count], here);
        }
    }
    if (count > MOST_SUMMARY_ITEMS) {
        fprintf(out, "  and %zu more\n", count - MOST_SUMMARY_ITEMS);
    }
    if (count && gw_run_caveat(job)) {
        fprintf(out, "  %s\n", gw_run_caveat(job));
    }
    if (job->recorded_ranks) {
        fputs("  Observed: ", out);
        gw_print_observed(out, job);
        fputs(job->notes.count ? " Not everything could be seen.\n" : "\n", out);
    }
    if (count || job->notes.count || job->losses.count || (job->recorded_ranks && job->status != GW_RUN_OK)) {
        gw_print_pointer_to_explain(out, db);
        fputc('\n', out);
    }
}
