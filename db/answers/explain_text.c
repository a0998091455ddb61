#include <stdlib.h>

#include "db/answers/phrases.h"
#include "support/text.h"

static void print_run(FILE *out, const gw_explained_run *explained) {
    fputs("run ", out);
    gw_text_print(out, explained->run);
    fputs(" (", out);
    gw_print_job(out, explained);
    fprintf(out, ", %s): ", explained->status);
    gw_text_print(out, explained->command ? explained->command : "?");
    fputc('\n', out);
}

static void print_notes(FILE *out, const gw_explained_run *explained) {
    const char *caveat = gw_run_caveat(explained);
    if (caveat) {
        fprintf(out, "note: %s\n", caveat);
    }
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

static void print_item(FILE *out, const gw_explained_item *item, const char *folder) {
    const gw_explanation *explanation = &item->explanation;
    gw_explanation_print_story(out, explanation, folder);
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

void gw_explained_run_print_text(FILE *out, const gw_explained_run *explained) {
    if (explained->run) {
        print_run(out, explained);
    }
    print_notes(out, explained);
    if (gw_found_nothing(explained)) {
        fprintf(out, "%s\n", gw_nothing_found_sentence(explained));
    }
    for (size_t i = 0; i < explained->item_count; i++) {
        if (i > 0 || explained->run) {
            fputc('\n', out);
        }
        print_item(out, &explained->items[i], explained->folder);
    }
}
