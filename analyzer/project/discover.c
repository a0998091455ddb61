#include "analyzer/project/discover.h"

#include "analyzer/project/evaluator.h"
#include "analyzer/project/paths.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static bool belongs_to_a_tool(const char *folder, const char *name) {
    static const char *const names[] = {
        "CMakeFiles", "meson-private", "node_modules", "__pycache__", "site-packages", "dist-packages", NULL};
    static const char *const marks[] = {"pyvenv.cfg", "conda-meta"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        g_autofree char *mark = g_build_filename(folder, marks[i], NULL);
        if (g_file_test(mark, G_FILE_TEST_EXISTS)) {
            return true;
        }
    }
    return g_strv_contains(names, name);
}

/* Git offers the files of an environment that nobody has told it to ignore. `known` remembers the folders. */
static bool lies_in_a_tool(const char *path, const char *root, GHashTable *known) {
    g_autofree char *folder = g_path_get_dirname(path);
    gpointer answer = NULL;
    if (!gw_path_below(folder, root) || g_str_equal(folder, root)) {
        return false;
    }
    if (!g_hash_table_lookup_extended(known, folder, NULL, &answer)) {
        answer =
            lies_in_a_tool(folder, root, known) || belongs_to_a_tool(folder, strrchr(folder, '/') + 1) ? known : NULL;
        g_hash_table_insert(known, g_steal_pointer(&folder), answer);
    }
    return answer != NULL;
}

/* The listing's own types save a system call for each file, where the file system has them. */
static bool is_folder(const struct dirent *entry, const char *path) {
    return entry->d_type == DT_DIR || (entry->d_type != DT_REG && g_file_test(path, G_FILE_TEST_IS_DIR));
}

void gw_discover_in_folder(GPtrArray *files, const char *folder, const gw_config *config) {
    DIR *listing = opendir(folder);
    if (!listing) {
        g_ptr_array_add(files, g_strdup(folder));
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (name[0] == '.' || gw_config_excludes(config, path)) {
            continue;
        }
        if (!is_folder(entry, path)) {
            if (gw_evaluator_of(name, false)) {
                g_ptr_array_add(files, g_steal_pointer(&path));
            }
        } else if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK) && !belongs_to_a_tool(path, name)) {
            gw_discover_in_folder(files, path, config);
        }
    }
    closedir(listing);
}

/* Appends the paths that a Git command prints with -z, made absolute, leaving out those that have been deleted. */
static bool ask_git(GPtrArray *paths, const char *root, const char *const *command) {
    GPid git = 0;
    int output = -1;
    if (!g_spawn_async_with_pipes(root, (char **)command, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                                  NULL, &git, NULL, &output, NULL, NULL)) {
        return false;
    }
    FILE *listing = fdopen(output, "r");
    g_assert(listing);
    g_autofree char *name = NULL;
    for (size_t capacity = 0; getdelim(&name, &capacity, '\0', listing) > 0;) {
        g_autofree char *path = g_canonicalize_filename(name, root);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            g_ptr_array_add(paths, g_steal_pointer(&path));
        }
    }
    fclose(listing);
    int status = 0;
    return waitpid(git, &status, 0) == git && status == 0;
}

bool gw_discover_in_repository(GPtrArray *files, const char *root, const gw_config *config) {
    static const char *const command[] = {"git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", NULL};
    g_autoptr(GPtrArray) paths = gw_strings_new();
    if (!ask_git(paths, root, command)) {
        return false;
    }
    g_autoptr(GHashTable) folders = gw_string_set_new();
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (gw_config_excludes(config, path) || lies_in_a_tool(path, root, folders)) {
            continue;
        }
        if (gw_evaluator_of(path, false)) {
            g_ptr_array_add(files, g_strdup(path));
        } else if (g_file_test(path, G_FILE_TEST_IS_DIR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK)) {
            gw_discover_in_folder(files, path, config); /* Git lists a submodule as one entry */
        }
    }
    return true;
}

bool gw_discover_changes(GPtrArray *files, const char *root) {
    static const char *const staged[] = {"git", "diff", "-z", "--cached", "--name-only", NULL};
    static const char *const unstaged[] = {"git",      "ls-files",           "-z", "--modified",
                                           "--others", "--exclude-standard", NULL};
    g_autoptr(GPtrArray) paths = gw_strings_new();
    bool listed = ask_git(paths, root, staged) && ask_git(paths, root, unstaged);
    for (guint i = 0; i < paths->len; i++) {
        g_ptr_array_add(files, gw_real_path(paths->pdata[i], NULL));
    }
    return listed;
}
