#include "analyzer/project/paths.h"

#include <stdlib.h>
#include <string.h>

char *gw_real_path(const char *path, const char *folder) {
    g_autofree char *joined = folder && !g_path_is_absolute(path) ? g_build_filename(folder, path, NULL) : NULL;
    char *real = realpath(joined ? joined : path, NULL);
    return real ? real : g_canonicalize_filename(path, folder);
}

const char *gw_path_below(const char *path, const char *folder) {
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] != '/' && path[length] != '\0')) {
        return NULL;
    }
    return path + length + (path[length] == '/');
}

/* Replaces a folder with its parent. Returns false at the root. */
static bool go_up(char **folder) {
    if (g_str_equal(*folder, "/")) {
        return false;
    }
    g_autofree char *child = *folder;
    *folder = g_path_get_dirname(child);
    return true;
}

char *gw_common_folder(const GPtrArray *paths) {
    char *folder = g_strdup(paths->pdata[0]);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        go_up(&folder);
    }
    for (guint i = 1; i < paths->len; i++) {
        while (!gw_path_below(paths->pdata[i], folder) && go_up(&folder)) {
        }
    }
    return folder;
}

char *gw_folder_holding(const char *name, const char *folder, const char *limit) {
    g_autofree char *at = g_strdup(folder);
    do {
        g_autofree char *path = g_build_filename(at, name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            return g_steal_pointer(&at);
        }
    } while (g_strcmp0(at, limit) != 0 && go_up(&at));
    return NULL;
}

GPtrArray *gw_strings_new(void) {
    return g_ptr_array_new_with_free_func(g_free);
}

GHashTable *gw_string_set_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static int by_path(gconstpointer a, gconstpointer b) {
    return g_strcmp0(*(const char *const *)a, *(const char *const *)b);
}

/* The order of the command line must not change a result. */
void gw_add_sorted_and_distinct(GPtrArray *kept, GPtrArray *files) {
    g_ptr_array_sort(files, by_path);
    for (guint i = 0; i < files->len; i++) {
        if (i == 0 || !g_str_equal(files->pdata[i], files->pdata[i - 1])) {
            g_ptr_array_add(kept, g_strdup(files->pdata[i]));
        }
    }
}
