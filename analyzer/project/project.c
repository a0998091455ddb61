#include "analyzer/project/project.h"

#include "analyzer/c/frontend/flags.h"
#include "analyzer/c/frontend/frontend.h"
#include "analyzer/project/discover.h"
#include "analyzer/project/paths.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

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
    gw_compile_commands_free(project->commands);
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
        bool is_c = g_str_has_suffix(path, ".c") || g_str_has_suffix(path, ".h");
        if (!request->changed && !is_c && !S_ISDIR(status.st_mode)) {
            *error = g_strdup_printf("%s is not a .c or .h file: `check` reads only C. For a PyTorch job, use "
                                     "`gradwatch run`",
                                     path);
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
    g_autofree char *configured = gw_folder_holding(GW_CONFIG_NAME, where.start, where.repository);
    if (request->config_path) {
        where.config_path = gw_real_path(request->config_path, NULL);
    } else if (configured) {
        where.config_path = g_build_filename(configured, GW_CONFIG_NAME, NULL);
    }
    return where;
}

/* With nothing to mark the project, the current folder is a fair guess, unless it plainly holds much else. */
static char *choose_root(const whereabouts *where) {
    if (where->repository) {
        return g_strdup(where->repository);
    }
    char *configured = gw_folder_holding(GW_CONFIG_NAME, where->start, NULL);
    if (configured) {
        return configured;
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
    gw_flags_add(config->flags, request->compiler_flags, where->current);
    return true;
}

static bool read_compile_commands(gw_project *project, const gw_project_request *request, char **error) {
    const char *chosen = request->build_dir ? request->build_dir : project->config.build_dir;
    g_autofree char *beside = g_build_filename(project->root, GW_COMPILE_COMMANDS_NAME, NULL);
    g_autofree char *in_build = g_build_filename(project->root, "build", GW_COMPILE_COMMANDS_NAME, NULL);
    if (!chosen && g_file_test(beside, G_FILE_TEST_EXISTS)) {
        chosen = beside;
    } else if (!chosen && g_file_test(in_build, G_FILE_TEST_EXISTS)) {
        chosen = in_build;
    }
    project->commands = chosen ? gw_compile_commands_read(chosen, error) : NULL;
    return !chosen || project->commands;
}

static void add_files_at(GPtrArray *files, const char *path, const gw_config *config) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        gw_discover_in_folder(files, path, config);
    } else {
        g_ptr_array_add(files, g_strdup(path));
    }
}

static void add_built_files(GPtrArray *files, const gw_project *project, const char *folder) {
    for (guint i = 0; project->commands && i < project->commands->files->len; i++) {
        const char *file = project->commands->files->pdata[i];
        if (gw_path_below(file, folder) && !gw_config_excludes(&project->config, file)) {
            g_ptr_array_add(files, g_strdup(file));
        }
    }
}

static bool list_given(GPtrArray *files, const gw_project *project, const gw_project_request *request,
                       const whereabouts *where, char **error) {
    for (guint i = 0; i < where->paths->len; i++) {
        add_files_at(files, where->paths->pdata[i], &project->config);
    }
    if (where->paths->len == 0 && request->build_dir) {
        add_built_files(files, project, "/");
    } else if (where->paths->len == 0) {
        gw_discover_in_folder(files, where->current, &project->config);
    }
    if (files->len == 0) {
        const char *place = where->paths->len == 0 && request->build_dir ? request->build_dir : where->start;
        *error = g_strdup_printf("no C files to check in %s; `check` reads only C", place);
    }
    return files->len > 0;
}

static bool could_affect_c(const char *path) {
    static const char *const suffixes[] = {".c", ".h", ".inc", ".inl", ".def"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (g_str_has_suffix(path, suffixes[i])) {
            return true;
        }
    }
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* Every C file of the project may belong to a program with a changed one. */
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
        if (could_affect_c(path) && !gw_config_excludes(&project->config, path)) {
            g_hash_table_add(project->changed, g_strdup(path));
            if (g_str_has_suffix(path, ".c")) {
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
    add_built_files(files, project, project->root); /* Git ignores generated sources */
    return true;
}

static int by_path(gconstpointer a, gconstpointer b) {
    return g_strcmp0(*(const char *const *)a, *(const char *const *)b);
}

/* The order of the command line must not change a result. */
static void keep_sorted_and_distinct(GPtrArray *kept, GPtrArray *files) {
    g_ptr_array_sort(files, by_path);
    for (guint i = 0; i < files->len; i++) {
        if (i == 0 || !g_str_equal(files->pdata[i], files->pdata[i - 1])) {
            g_ptr_array_add(kept, g_strdup(files->pdata[i]));
        }
    }
}

gw_project *gw_project_open(const gw_project_request *request, char **error) {
    if (!check_paths(request, error)) {
        return NULL;
    }
    g_auto(whereabouts) where = locate(request);
    g_autoptr(gw_project) project = g_new(gw_project, 1);
    *project = (gw_project){.config = gw_config_defaults(), .root = choose_root(&where), .files = gw_strings_new()};
    g_autoptr(GPtrArray) files = gw_strings_new();
    if (!configure(&project->config, request, &where, error) || !read_compile_commands(project, request, error) ||
        !(request->changed ? list_for_changes(files, project, &where, error)
                           : list_given(files, project, request, &where, error))) {
        return NULL;
    }
    keep_sorted_and_distinct(project->files, files);
    return g_steal_pointer(&project);
}

static char *why_unreadable(const char *path) {
    if (access(path, R_OK) != 0) {
        return g_strdup_printf("it cannot be read: %s", g_strerror(errno));
    }
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? NULL : g_strdup("it is not a regular file");
}

static void append_copies(GPtrArray *strings, const GPtrArray *more) {
    for (guint i = 0; more && i < more->len; i++) {
        g_ptr_array_add(strings, g_strdup(more->pdata[i]));
    }
}

static gw_source *source_for(const gw_project *project, const char *path, const GPtrArray *build_flags) {
    gw_source *source = gw_source_new(path);
    source->failure = why_unreadable(path);
    append_copies(source->flags, build_flags);
    append_copies(source->flags, project->config.flags);
    /* A last resort, with which the usual layouts need no flags. */
    const char *const usual_places[] = {"-idirafter", project->root, "-idirafter", "include", NULL};
    gw_flags_add(source->flags, usual_places, project->root);
    return source;
}

GPtrArray *gw_project_sources(const gw_project *project) {
    GPtrArray *sources = g_ptr_array_new_with_free_func((GDestroyNotify)gw_source_free);
    for (guint i = 0; i < project->files->len; i++) {
        const char *path = project->files->pdata[i];
        const GPtrArray *variants = project->commands ? gw_compile_commands_find(project->commands, path) : NULL;
        guint count = variants && g_hash_table_contains(project->commands->flags, path) ? variants->len : 1;
        for (guint variant = 0; variant < count; variant++) {
            g_ptr_array_add(sources, source_for(project, path, variants ? variants->pdata[variant] : NULL));
        }
    }
    return sources;
}
