#include "analyzer/report/autofix.h"

#include "analyzer/report/changeset.h"
#include "analyzer/report/wording.h"
#include "rules/catalogue.h"
#include "support/text.h"

static guint count_of_rule(const gw_results *result, gw_rule rule) {
    guint count = 0;
    for (guint i = 0; i < result->findings->len; i++) {
        count += g_array_index(result->findings, gw_finding, i).rule == rule;
    }
    return count;
}

static bool is_better(const gw_results *after, const gw_results *before) {
    for (gw_rule rule = GW_RULE_NONE + 1; rule < GW_RULE_END; rule++) {
        if (count_of_rule(after, rule) > count_of_rule(before, rule)) {
            return false;
        }
    }
    return after->omissions->len == 0 && after->findings->len < before->findings->len;
}

static void log_files(const gw_changeset *patch, FILE *log) {
    for (guint i = 0; i < patch->files->len; i++) {
        const gw_file_change *file = patch->files->pdata[i];
        fputs("Fixed ", log);
        gw_text_print(log, gw_shown_path(file->path));
        fputc('\n', log);
    }
}

/* Each fix was checked alone. If they do not work together, they are taken back and go in one at a time. */
bool gw_autofix(const gw_project *project, gw_results **result, FILE *log, char **error) {
    guint at_once = G_MAXUINT;
    while ((*result)->omissions->len == 0) {
        g_autoptr(gw_changeset) patch = gw_changeset_new((*result)->findings, at_once);
        if (patch->fix_count == 0) {
            return true;
        }
        if (!gw_changeset_apply(patch, error)) {
            return false;
        }
        g_autofree char *failure = NULL;
        g_autoptr(gw_results) after = gw_check_project(project, &failure);
        if (after && is_better(after, *result)) {
            log_files(patch, log);
            gw_results_free(*result);
            *result = g_steal_pointer(&after);
            continue;
        }
        if (!gw_changeset_revert(patch, error)) {
            return false;
        }
        if (patch->fix_count == 1) {
            fputs("A fix did not help once it was in the file, so it was taken back.\n", log);
            return true;
        }
        at_once = 1;
    }
    fputs("Nothing was fixed, because a fix cannot be checked while a file is not analysed.\n", log);
    return true;
}
