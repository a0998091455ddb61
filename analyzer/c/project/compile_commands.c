#include "analyzer/c/project/compile_commands.h"

#include "analyzer/c/frontend/flags.h"
#include "analyzer/project/json_values.h"
#include "analyzer/project/paths.h"
#include "rules/json_file.h"

#include <string.h>

void gw_compile_commands_free(gw_compile_commands *commands) {
    if (commands) {
        g_hash_table_unref(commands->flags);
        g_ptr_array_unref(commands->files);
        g_free(commands);
    }
}

static GStrv words_of(const json_t *entry) {
    GStrv words = gw_json_strings(json_object_get(entry, "arguments"));
    const char *command = json_string_value(json_object_get(entry, "command"));
    if (!words && command) {
        g_shell_parse_argv(command, NULL, &words, NULL);
    }
    return words;
}

static gboolean same_flags(gconstpointer a, gconstpointer b) {
    const GPtrArray *left = a;
    const GPtrArray *right = b;
    bool same = left->len == right->len;
    for (guint i = 0; same && i < left->len; i++) {
        same = g_str_equal(left->pdata[i], right->pdata[i]);
    }
    return same;
}

static void add_command(gw_compile_commands *commands, const char *file, GPtrArray *flags) {
    GPtrArray *variants = g_hash_table_lookup(commands->flags, file);
    if (!variants) {
        char *key = g_strdup(file);
        variants = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
        g_ptr_array_add(commands->files, key);
        g_hash_table_insert(commands->flags, key, variants);
    }
    if (!g_ptr_array_find_with_equal_func(variants, flags, same_flags, NULL)) {
        g_ptr_array_add(variants, g_ptr_array_ref(flags));
    }
}

static bool read_entry(gw_compile_commands *commands, const json_t *entry, const char *own_folder) {
    const char *directory = json_string_value(json_object_get(entry, "directory"));
    const char *name = json_string_value(json_object_get(entry, "file"));
    g_auto(GStrv) words = words_of(entry);
    if (!directory || !name || !words) {
        return false;
    }
    if (g_str_has_suffix(name, ".c")) {
        g_autofree char *folder = gw_real_path(directory, own_folder);
        g_autofree char *file = gw_real_path(name, folder);
        g_autoptr(GPtrArray) flags = gw_strings_new();
        gw_flags_add(flags, (const char *const *)words, folder);
        add_command(commands, file, flags);
    }
    return true;
}

gw_compile_commands *gw_compile_commands_read(const char *path, char **error) {
    g_autofree char *file = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                ? gw_real_path(path, NULL)
                                : g_build_filename(path, GW_COMPILE_COMMANDS_NAME, NULL);
    if (!g_file_test(file, G_FILE_TEST_EXISTS)) {
        *error = g_strdup_printf("there is no %s; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON", file);
        return NULL;
    }
    g_autoptr(json_t) entries = gw_json_file_read(file, error);
    if (!json_is_array(entries)) {
        *error = entries ? g_strdup_printf("%s: it must be a list of commands", file) : *error;
        return NULL;
    }
    g_autofree char *parent = g_path_get_dirname(file);
    g_autofree char *folder = gw_real_path(parent, NULL);
    gw_compile_commands *commands = g_new(gw_compile_commands, 1);
    commands->files = gw_strings_new();
    commands->flags = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (!read_entry(commands, json_array_get(entries, i), folder)) {
            *error = g_strdup_printf("%s: entry %zu needs \"directory\", \"file\", and \"arguments\" or a well-quoted "
                                     "\"command\"",
                                     file, i + 1);
            gw_compile_commands_free(commands);
            return NULL;
        }
    }
    return commands;
}

static size_t shared_folders(const char *a, const char *b) {
    size_t count = 0;
    for (; *a && *a == *b; a++, b++) {
        count += *a == '/';
    }
    return count;
}

const GPtrArray *gw_compile_commands_find(const gw_compile_commands *commands, const char *file) {
    const GPtrArray *variants = g_hash_table_lookup(commands->flags, file);
    const char *nearest = NULL;
    for (guint i = 0; !variants && i < commands->files->len; i++) {
        const char *other = commands->files->pdata[i];
        if (!nearest || shared_folders(file, other) > shared_folders(file, nearest)) {
            nearest = other;
        }
    }
    return nearest ? g_hash_table_lookup(commands->flags, nearest) : variants;
}
