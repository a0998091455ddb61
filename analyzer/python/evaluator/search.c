#include "analyzer/python/evaluator/search.h"

#include "analyzer/project/paths.h"
#include "analyzer/python/syntax/embedded.h"

#include <string.h>

static bool is_found(gw_py_location location) {
    return location.file || location.folder;
}

gw_py_location gw_py_locate_in(gw_py_reader *reader, const char *folder, const char *name) {
    g_autofree char *inner = g_build_filename(folder, name, NULL);
    g_autofree char *initialiser = g_build_filename(inner, "__init__.py", NULL);
    g_autofree char *plain = g_strconcat(inner, ".py", NULL);
    bool is_folder = !strchr(name, '/') && gw_py_probe(reader, inner) == GW_PY_A_FOLDER;
    if (is_folder && gw_py_probe(reader, initialiser) == GW_PY_A_FILE) {
        return (gw_py_location){gw_py_read_source(reader, initialiser), gw_py_intern(inner), false};
    }
    if (gw_py_probe(reader, plain) == GW_PY_A_FILE) {
        return (gw_py_location){gw_py_read_source(reader, plain), NULL, false};
    }
    return (gw_py_location){NULL, is_folder ? gw_py_intern(inner) : NULL, false};
}

gw_py_location gw_py_locate_model(gw_py_reader *reader, const char *name) {
    g_autofree char *stem = g_strdelimit(g_strdup(name), ".", '/');
    g_autofree char *initialiser = g_strconcat(stem, "/__init__.py", NULL);
    g_autofree char *plain = g_strconcat(stem, ".py", NULL);
    const gw_py_file *package = gw_py_read_model(reader, initialiser);
    return (gw_py_location){package ? package : gw_py_read_model(reader, plain), package ? name : NULL, true};
}

bool gw_py_is_harmless(const char *name) {
    static GHashTable *names;
    if (g_once_init_enter(&names)) {
        GHashTable *listed = g_hash_table_new(NULL, NULL);
        g_auto(GStrv) lines = g_strsplit(gw_py_embedded("models/harmless.txt"), "\n", -1);
        for (char **line = lines; *line; line++) {
            g_hash_table_add(listed, (gpointer)gw_py_intern_part(*line, strcspn(*line, " #")));
        }
        g_once_init_leave(&names, listed);
    }
    return *name && g_hash_table_contains(names, gw_py_intern_part(name, strcspn(name, ".")));
}

static bool is_package(gw_py_reader *reader, const char *folder) {
    g_autofree char *initialiser = g_build_filename(folder, "__init__.py", NULL);
    return gw_py_probe(reader, initialiser) == GW_PY_A_FILE;
}

bool gw_py_is_in_package(gw_py_reader *reader, const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    return is_package(reader, folder) && !g_str_has_suffix(path, "/__main__.py");
}

/* The name starts above the outermost package. A folder inside one needs no `__init__.py`. */
const char *gw_py_module_name(gw_py_reader *reader, const char *path, const char *root, const char **folder) {
    g_autofree char *start = g_path_get_dirname(path);
    g_autofree char *above = g_strdup(start);
    for (bool is_in_package = true; strcmp(above, "/") != 0 && (is_in_package || gw_path_below(above, root));) {
        is_in_package = is_package(reader, above);
        char *parent = g_path_get_dirname(above);
        g_free(above);
        above = parent;
        if (is_in_package) {
            g_free(start);
            start = g_strdup(above);
        }
    }
    *folder = gw_py_intern(start);
    g_autofree char *name = g_strdup(gw_path_below(path, start));
    name[strlen(name) - strlen(g_str_has_suffix(name, "/__init__.py") ? "/__init__.py"
                               : g_str_has_suffix(name, ".py")        ? ".py"
                                                                      : "")] = 0;
    return gw_py_intern(g_strdelimit(name, "/", '.'));
}

static void add_folder(gw_py_run *run, GPtrArray *folders, const char *folder) {
    g_autofree char *absolute = g_canonicalize_filename(folder, run->setup.current_folder);
    const char *interned = gw_py_intern(absolute);
    if (!g_ptr_array_find(folders, interned, NULL)) {
        g_ptr_array_add(folders, (gpointer)interned);
    }
}

static void add_from_sys_path(gw_py_run *run, GPtrArray *folders) {
    const gw_value *sys = gw_py_find(&run->models, gw_py_new_text("sys"));
    const gw_py_object *module = sys ? gw_py_as(*sys, GW_PY_IS_MODULE) : NULL;
    const gw_value *path = module ? gw_py_find(&module->attributes, gw_py_new_text("path")) : NULL;
    const gw_py_object *list = path ? gw_py_as_sequence(*path) : NULL;
    for (uint32_t i = 0; list && i < list->list.items.count; i++) {
        gw_value entry = list->list.items.items[i].value;
        g_autofree char *absolute =
            entry.kind == GW_VALUE_TEXT ? g_canonicalize_filename(entry.text, run->setup.current_folder) : NULL;
        if (absolute && gw_path_below(absolute, run->setup.root)) {
            add_folder(run, folders, absolute);
        }
    }
}

/* A script may be started in many ways, with the project installed or on PYTHONPATH, so every folder from its own up to
 * the project's root is tried. One inside a package does not hide the library of the same name. */
gw_py_location gw_py_locate_in_project(gw_py_run *run, const char *name) {
    gw_py_reader *reader = run->setup.reader;
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    g_autofree char *own = g_path_get_dirname(run->setup.script);
    const char *above_package = NULL;
    const char *script_name = gw_py_module_name(reader, run->setup.script, run->setup.root, &above_package);
    if (g_str_has_prefix(script_name, name) &&
        script_name[strlen(name)] == '.') { /* such as gan/cli.py and gan/gan.py */
        gw_py_location package = gw_py_locate_in(reader, above_package, name);
        if (package.file && package.file->tree && package.file->tree->count) {
            add_folder(run, folders, above_package);
        }
    }
    add_folder(run, folders, own);
    add_from_sys_path(run, folders);
    add_folder(run, folders, above_package);
    for (g_autofree char *folder = g_strdup(own); gw_path_below(folder, run->setup.root) && strcmp(folder, "/") != 0;) {
        g_autofree char *sources = g_build_filename(folder, "src", NULL);
        add_folder(run, folders, folder);
        add_folder(run, folders, sources);
        *strrchr(folder, '/') = 0;
    }
    bool is_library = gw_py_is_harmless(name) || is_found(gw_py_locate_model(reader, name));
    gw_py_location namespace = {0};
    for (guint i = 0; i < folders->len && strcmp(name, "torch") != 0; i++) {
        if (is_library && is_package(reader, folders->pdata[i])) {
            continue;
        }
        gw_py_location found = gw_py_locate_in(reader, folders->pdata[i], name);
        if (found.file) {
            return found;
        }
        namespace = is_found(namespace) ? namespace : found;
    }
    g_autoptr(GPtrArray) entries = namespace.folder && is_library ? gw_py_list_folder(reader, namespace.folder) : NULL;
    bool has_sources = false;
    for (guint i = 0; entries && i < entries->len; i++) {
        has_sources |= g_str_has_suffix(entries->pdata[i], ".py");
    }
    return is_library && !has_sources ? (gw_py_location){0} : namespace;
}
