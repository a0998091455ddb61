#include "analyzer/project/project.h"

#include "analyzer/project/discover.h"
#include "analyzer/project/evaluator.h"
#include "analyzer/project/paths.h"
#include "rules/settings_file.h"

#include <errno.h>
#include <sys/stat.h>

/* Where the command line points. */
typedef struct {
    GPtrArray *paths;  /* real */
    char *current;     /* folder */
    char *start;       /* the folder that holds all the paths */
    char *repository;  /* or NULL */
    char *config_path; /* or NULL */
} whereabouts;

static void clear_whereabouts(whereabouts *where) {
    g_ptr_array_unref(where->paths);
    g_free(where->current);
    g_free(where->start);
    g_free(where->repository);
    g_free(where->config_path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(whereabouts, clear_whereabouts)

void gw_project_free(gw_project *project) {
    gw_config_clear(&project->config);
    g_free(project->root);
    g_ptr_array_unref(project->paths);
    g_hash_table_unref(project->languages);
    g_ptr_array_unref(project->files);
    g_clear_pointer(&project->changed, g_hash_table_unref);
    g_free(project);
}

static bool check_paths(const gw_project_request *request, char **error) {
    for (guint i = 0; i < request->paths->len; i++) {
        const char *path = request->paths->pdata[i];
        struct stat status;
        if (stat(path, &status) != 0) {
            *error = g_strdup_printf("cannot read %s: %s", path, g_strerror(errno));
            return false;
        }
        if (!request->changed && !gw_evaluator_of(path, true) && !S_ISDIR(status.st_mode)) {
            *error = g_strdup_printf("%s is not a .py, .c or .h file: `check` reads only Python and C", path);
            return false;
        }
    }
    return true;
}

static whereabouts locate(const gw_project_request *request) {
    whereabouts where = {.paths = gw_strings_new(), .current = gw_real_path(".", NULL)};
    for (guint i = 0; i < request->paths->len; i++) {
        g_ptr_array_add(where.paths, gw_real_path(request->paths->pdata[i], NULL));
    }
    where.start = where.paths->len ? gw_common_folder(where.paths) : g_strdup(where.current);
    where.repository = gw_folder_holding(".git", where.start, NULL);
    where.config_path =
        request->config_path ? gw_real_path(request->config_path, NULL) : gw_settings_file_find(where.start);
    return where;
}

/* With nothing to mark the project, the current folder is a fair guess, unless it plainly holds much else. */
static char *choose_root(const whereabouts *where) {
    if (where->repository) {
        return g_strdup(where->repository);
    }
    g_autofree char *settings = gw_settings_file_find(where->start);
    if (settings) {
        return g_path_get_dirname(settings);
    }
    bool is_too_wide = gw_path_below(g_get_home_dir(), where->current) || g_str_equal(where->current, g_get_tmp_dir());
    return g_strdup(gw_path_below(where->start, where->current) && !is_too_wide ? where->current : where->start);
}

static bool configure(gw_config *config, const gw_project_request *request, const whereabouts *where, char **error) {
    if (where->config_path && !gw_config_read(config, where->config_path, error)) {
        return false;
    }
    if (request->selected) {
        config->selected = request->selected;
        config->ignored = 0;
    }
    config->ignored |= request->ignored;
    for (guint i = 0; i < request->excluded->len; i++) {
        gw_config_exclude(config, request->excluded->pdata[i], where->current);
    }
    config->torch = request->torch ? request->torch : config->torch;
    return true;
}

static void add_files_at(GPtrArray *files, const char *path, const gw_config *config) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_autofree char *folder = gw_real_path(path, NULL);
        gw_discover_in_folder(files, folder, config);
    } else {
        g_ptr_array_add(files, g_strdup(path));
    }
}

static bool list_given(GPtrArray *files, gw_project *project, const whereabouts *where, char **error) {
    for (guint i = 0; i < where->paths->len; i++) {
        add_files_at(files, project->request->paths->pdata[i], &project->config);
    }
    project->lists_build = where->paths->len == 0 && project->request->build_dir;
    if (where->paths->len == 0 && !project->lists_build) {
        gw_discover_in_folder(files, where->current, &project->config);
    }
    if (files->len == 0 && !project->lists_build) {
        *error = g_strdup_printf("no Python or C files to check in %s", where->start);
        return false;
    }
    return true;
}

static bool affects_any(const char *path) {
    const gw_evaluator *evaluator = gw_evaluators;
    while (evaluator->language && !gw_evaluator_is_affected(evaluator, path)) {
        evaluator++;
    }
    return evaluator->language != NULL;
}

/* Every file of the project may belong to a program with a changed one. */
static bool list_for_changes(GPtrArray *files, gw_project *project, whereabouts *where, char **error) {
    if (where->paths->len == 0 && !(where->repository && gw_discover_changes(where->paths, where->repository))) {
        *error = g_strdup("--changed needs PATHs, or a Git repository to ask for them");
        return false;
    }
    project->changed = gw_string_set_new();
    bool settings_changed = false;
    for (guint i = 0; i < where->paths->len; i++) {
        const char *path = where->paths->pdata[i];
        settings_changed |= g_strcmp0(path, where->config_path) == 0;
        if (affects_any(path) && !gw_config_excludes(&project->config, path)) {
            g_hash_table_add(project->changed, g_strdup(path));
            if (gw_evaluator_of(path, false)) {
                g_ptr_array_add(files, g_strdup(path));
            }
        }
    }
    if (settings_changed) {
        g_clear_pointer(&project->changed, g_hash_table_unref);
    } else if (g_hash_table_size(project->changed) == 0) {
        return true;
    }
    if (!where->repository || !gw_discover_in_repository(files, where->repository, &project->config)) {
        gw_discover_in_folder(files, project->root, &project->config);
    }
    project->takes_all = true;
    return true;
}

/* Resolving a path takes a system call for each of its parts, so `real_folders` remembers the folders. */
static char *real_path_of_file(const char *path, GHashTable *real_folders) {
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK)) {
        return gw_real_path(path, NULL);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    char *real = g_hash_table_lookup(real_folders, folder);
    if (!real) {
        real = gw_real_path(folder, NULL);
        g_hash_table_insert(real_folders, g_steal_pointer(&folder), real);
    }
    return g_build_filename(real, name, NULL);
}

gw_project *gw_project_open(const gw_project_request *request, char **error) {
    if (!check_paths(request, error)) {
        return NULL;
    }
    g_auto(whereabouts) where = locate(request);
    bool is_one_script =
        where.paths->len == 1 && g_str_has_suffix(request->paths->pdata[0], ".py") && !request->changed;
    g_autoptr(gw_project) project = g_new(gw_project, 1);
    *project = (gw_project){.request = request,
                            .config = gw_config_defaults(),
                            .root = choose_root(&where),
                            .paths = g_ptr_array_ref(where.paths),
                            .files = gw_strings_new(),
                            .languages = gw_string_set_new(),
                            .compiler_flags = is_one_script ? NULL : request->words,
                            .script_arguments = is_one_script ? request->words : NULL};
    g_autoptr(GPtrArray) files = gw_strings_new();
    if (!configure(&project->config, request, &where, error) ||
        !(request->changed ? list_for_changes(files, project, &where, error)
                           : list_given(files, project, &where, error))) {
        return NULL;
    }
    g_autoptr(GHashTable) real_folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < files->len; i++) {
        g_autofree char *name = files->pdata[i];
        files->pdata[i] = real_path_of_file(name, real_folders);
        g_hash_table_insert(project->languages, g_strdup(files->pdata[i]), (gpointer)gw_evaluator_of(name, true));
    }
    gw_add_sorted_and_distinct(project->files, files);
    return g_steal_pointer(&project);
}
