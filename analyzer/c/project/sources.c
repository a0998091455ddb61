#include "analyzer/c/project/sources.h"

#include "analyzer/c/frontend/flags.h"
#include "analyzer/c/frontend/frontend.h"
#include "analyzer/c/project/compile_commands.h"
#include "analyzer/project/paths.h"

#include <errno.h>
#include <unistd.h>

static bool read_compile_commands(const gw_project *project, gw_compile_commands **commands, char **error) {
    const char *chosen = project->request->build_dir ? project->request->build_dir : project->config.build_dir;
    g_autofree char *beside = g_build_filename(project->root, GW_COMPILE_COMMANDS_NAME, NULL);
    g_autofree char *in_build = g_build_filename(project->root, "build", GW_COMPILE_COMMANDS_NAME, NULL);
    if (!chosen && g_file_test(beside, G_FILE_TEST_EXISTS)) {
        chosen = beside;
    } else if (!chosen && g_file_test(in_build, G_FILE_TEST_EXISTS)) {
        chosen = in_build;
    }
    *commands = chosen ? gw_compile_commands_read(chosen, error) : NULL;
    return !chosen || *commands;
}

/* Git ignores generated sources, so a whole project also has those of its build. */
static GPtrArray *with_built_files(const gw_project *project, const GPtrArray *files,
                                   const gw_compile_commands *commands) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, (GPtrArray *)files, NULL, NULL);
    for (guint i = 0; commands && (project->lists_build || project->takes_all) && i < commands->files->len; i++) {
        char *file = commands->files->pdata[i];
        if ((project->lists_build || gw_path_below(file, project->root)) &&
            !gw_config_excludes(&project->config, file)) {
            g_ptr_array_add(all, file);
        }
    }
    GPtrArray *distinct = gw_strings_new();
    gw_add_sorted_and_distinct(distinct, all);
    return distinct;
}

static GPtrArray *common_flags(const gw_project *project) {
    GPtrArray *flags = gw_strings_new();
    g_autoptr(GPtrArray) configured = g_ptr_array_new();
    g_ptr_array_extend(configured, project->config.flags, NULL, NULL);
    g_ptr_array_add(configured, NULL);
    gw_flags_add(flags, (const char *const *)configured->pdata, project->config.folder);
    if (project->compiler_flags) {
        g_autofree char *current = gw_real_path(".", NULL);
        gw_flags_add(flags, project->compiler_flags, current);
    }
    /* A last resort, with which the usual layouts need no flags. */
    const char *const usual_places[] = {"-idirafter", project->root, "-idirafter", "include", NULL};
    gw_flags_add(flags, usual_places, project->root);
    return flags;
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

GPtrArray *gw_list_sources(const gw_project *project, const GPtrArray *files, char **error) {
    gw_compile_commands *commands = NULL;
    if (!read_compile_commands(project, &commands, error)) {
        return NULL;
    }
    g_autoptr(GPtrArray) paths = with_built_files(project, files, commands);
    g_autoptr(GPtrArray) flags = common_flags(project);
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)gw_source_free);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const GPtrArray *variants = commands ? gw_compile_commands_find(commands, path) : NULL;
        guint count = variants && g_hash_table_contains(commands->flags, path) ? variants->len : 1;
        for (guint variant = 0; variant < count; variant++) {
            gw_source *source = gw_source_new(path);
            source->failure = why_unreadable(path);
            append_copies(source->flags, variants ? variants->pdata[variant] : NULL);
            append_copies(source->flags, flags);
            g_ptr_array_add(sources, source);
        }
    }
    gw_compile_commands_free(commands);
    if (project->lists_build && sources->len == 0) {
        *error = g_strdup_printf("no C files to check in %s", project->request->build_dir);
        return NULL;
    }
    return g_steal_pointer(&sources);
}
