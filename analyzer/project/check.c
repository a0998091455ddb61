#include "analyzer/project/check.h"

#include "analyzer/project/evaluator.h"
#include "rules/ignores.h"

typedef struct {
    const gw_config *config;
    gw_ignores *ignores;
    GMutex lock;
} finding_filter;

/* A comment counts at the reported statement, and at each that leads to it through calls. */
static bool is_wanted(const gw_finding *finding, void *user) {
    finding_filter *filter = user;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&filter->lock);
    gw_rule_set ignored = 0;
    for (size_t i = 0; i < finding->write.path_length; i++) {
        const gw_source_span *call = &finding->write.path[i].span;
        ignored |=
            call->file ? gw_ignores_at(filter->ignores, call->file, (int)call->first_line, (int)call->last_line) : 0;
    }
    return gw_config_reports(filter->config, finding->rule) && !(ignored & GW_RULE_BIT(finding->rule));
}

static bool is_affected(const gw_project *project, const gw_evaluator *evaluator) {
    g_autoptr(GList) changed = project->changed ? g_hash_table_get_keys(project->changed) : NULL;
    bool affected = !project->changed;
    for (const GList *path = changed; path && !affected; path = path->next) {
        affected = gw_evaluator_is_affected(evaluator, path->data);
    }
    return affected;
}

/* Most such files have nothing to do with training, and are only counted. */
static void skip_files(const gw_project *project, const gw_evaluator *evaluator, const GPtrArray *files,
                       gw_results *results) {
    bool has_omitted = false; /* for a language that this build lacks, saying so once is enough */
    for (guint i = 0; i < files->len; i++) {
        gw_source_span whole = {.file = files->pdata[i]};
        bool is_named =
            !project->changed && g_ptr_array_find_with_equal_func(project->paths, whole.file, g_str_equal, NULL);
        bool trains = gw_file_names_the_runtime(whole.file);
        if (is_named || (trains && evaluator->reads_build && !has_omitted)) {
            gw_results_omit(results, whole, evaluator->missing);
            has_omitted = true;
            continue;
        }
        gw_results_skip(results, whole.file, evaluator->language);
        if (trains && !evaluator->reads_build) {
            gw_results_note(
                results, whole,
                gw_results_text(results, "this file uses gradwatch, but is skipped: %s", evaluator->missing));
        }
    }
}

static bool check_language(const gw_project *project, const gw_evaluator *evaluator, gw_results *results,
                           char **error) {
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = 0; i < project->files->len; i++) {
        const char *path = project->files->pdata[i];
        if (g_hash_table_lookup(project->languages, path) == evaluator) {
            g_ptr_array_add(files, (char *)path);
        }
    }
    bool may_add_files = evaluator->reads_build && (project->lists_build || project->takes_all);
    if (!is_affected(project, evaluator) || (files->len == 0 && !may_add_files)) {
        return true;
    }
    if (evaluator->check) {
        return evaluator->check(project, files, results, error);
    }
    if (project->lists_build) {
        *error = g_strdup(evaluator->missing);
        return false;
    }
    skip_files(project, evaluator, files, results);
    return true;
}

gw_results *gw_check_project(const gw_project *project, char **error) {
    finding_filter filter = {.config = &project->config, .ignores = gw_ignores_new()};
    g_mutex_init(&filter.lock);
    g_autoptr(gw_results) results = gw_results_new(is_wanted, &filter);
    for (guint i = 0; i < project->files->len; i++) {
        if (!g_hash_table_lookup(project->languages, project->files->pdata[i])) {
            gw_results_omit(results, (gw_source_span){.file = project->files->pdata[i]}, "this folder cannot be read");
        }
    }
    bool checked = true;
    for (const gw_evaluator *evaluator = gw_evaluators; checked && evaluator->language; evaluator++) {
        checked = check_language(project, evaluator, results, error);
    }
    results->filter = NULL;
    results->user = NULL;
    gw_ignores_free(filter.ignores);
    g_mutex_clear(&filter.lock);
    gw_results_finish(results);
    return checked ? g_steal_pointer(&results) : NULL;
}
