#include "analyzer/c/frontend/clang/dependencies.h"

#include "analyzer/c/frontend/clang/cursors.h"
#include "analyzer/c/frontend/inputs.h"

#include <dlfcn.h>
#include <string.h>

typedef struct {
    GBytes *content;
    char *digest;
} remembered_file;

typedef struct {
    CXTranslationUnit unit;
    GHashTable *digest_memory;
    GPtrArray *folders;    /* that an #include may search */
    GHashTable *looked_at; /* paths */
    GString *facts;
} unit_survey;

static void free_remembered_file(gpointer data) {
    remembered_file *file = data;
    g_bytes_unref(file->content);
    g_free(file->digest);
    g_free(file);
}

GHashTable *gw_digest_memory_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_remembered_file);
}

/* Comparing a header with its last reading is many times quicker than hashing it again. */
static const char *digest_of(GHashTable *memory, const char *path, const char *text, size_t size) {
    g_autoptr(GBytes) content = g_bytes_new_static(text, size);
    remembered_file *file = g_hash_table_lookup(memory, path);
    if (!file || !g_bytes_equal(file->content, content)) {
        file = g_new(remembered_file, 1);
        *file = (remembered_file){g_bytes_new(text, size), gw_digest(text, size)};
        g_hash_table_insert(memory, g_strdup(path), file);
    }
    return file->digest;
}

static void take_fact(unit_survey *survey, char *fact) {
    g_string_append_len(survey->facts, fact, (gssize)strlen(fact) + 1);
    g_free(fact);
}

static void look_in(unit_survey *survey, const char *folder, const char *name) {
    char *path = g_path_is_absolute(name) ? g_strdup(name) : g_strconcat(folder, "/", name, NULL);
    if (g_hash_table_add(survey->looked_at, path)) {
        take_fact(survey, gw_input_observe(GW_INPUT_PRESENCE, path));
    }
}

static bool is_system_header(const char *path) {
    return g_str_has_prefix(path, "/usr/include/") || g_str_has_prefix(path, "/usr/lib/");
}

/* Every place where `name` might be sought from the file `includer`, whichever its brackets. */
static void look_for(unit_survey *survey, CXFile includer, const char *name) {
    g_autofree char *path = gw_take_string(clang_getFileName(includer));
    if (!is_system_header(path)) {
        g_autofree char *folder = g_path_get_dirname(path);
        look_in(survey, folder, name);
    }
    for (guint i = 0; i < survey->folders->len; i++) {
        look_in(survey, survey->folders->pdata[i], name);
    }
}

/* The preprocessing record leaves out __has_include, so we read it from the text. */
static void survey_has_include(unit_survey *survey, CXFile file, const char *text, size_t size) {
    static const char keyword[] = "__has_include";
    const char *end = text + size;
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), keyword, strlen(keyword))); at++) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        g_autofree char *line = g_strndup(at, (gsize)((line_end ? line_end : end) - at));
        char *opening = strpbrk(line, "<\"");
        char *closing = opening ? strpbrk(opening + 1, ">\"") : NULL;
        if (closing) {
            *closing = '\0';
            look_for(survey, file, opening + 1);
        }
    }
}

static void survey_file(CXFile file, G_GNUC_UNUSED CXSourceLocation *stack, G_GNUC_UNUSED unsigned depth,
                        CXClientData data) {
    unit_survey *survey = data;
    g_autofree char *path = gw_take_string(clang_getFileName(file));
    size_t size = 0;
    const char *text = clang_getFileContents(survey->unit, file, &size);
    if (!text) {
        take_fact(survey, gw_input_observe(GW_INPUT_SOURCE, path));
        return;
    }
    gw_input_kind kind = is_system_header(path) ? GW_INPUT_SYSTEM : GW_INPUT_SOURCE;
    take_fact(survey, gw_input_with_digest(kind, path, digest_of(survey->digest_memory, path, text, size)));
    survey_has_include(survey, file, text, size);
}

static enum CXChildVisitResult survey_directive(CXCursor cursor, G_GNUC_UNUSED CXCursor parent, CXClientData data) {
    if (cursor.kind == CXCursor_InclusionDirective) {
        CXFile includer = NULL;
        clang_getFileLocation(clang_getCursorLocation(cursor), &includer, NULL, NULL, NULL);
        g_autofree char *name = gw_take_string(clang_getCursorSpelling(cursor));
        look_for(data, includer, name);
    }
    return CXChildVisit_Continue;
}

/* Flags have been through flags.c, so a folder is always a word of its own. */
static GPtrArray *search_folders(const char *const *flags) {
    static const char *const folder_flags[] = {"-I", "-iquote", "-isystem", "-idirafter", NULL};
    static const char *const variables[] = {"CPATH", "C_INCLUDE_PATH"};
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    for (; flags[0] && flags[1]; flags++) {
        if (g_strv_contains(folder_flags, flags[0])) {
            g_ptr_array_add(folders, g_strdup(flags[1]));
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = g_getenv(variables[i]);
        g_auto(GStrv) listed = g_strsplit(value ? value : "", ":", -1);
        for (char **folder = listed; *folder; folder++) {
            g_ptr_array_add(folders, g_strdup(**folder ? *folder : "."));
        }
    }
    g_ptr_array_add(folders, g_strdup("/usr/local/include"));
    g_ptr_array_add(folders, g_strdup("/usr/include"));
    return folders;
}

static void survey_libclang(unit_survey *survey) {
    Dl_info library;
    if (dladdr(dlsym(RTLD_DEFAULT, "clang_createIndex"), &library)) {
        take_fact(survey, gw_input_observe(GW_INPUT_STAMP, library.dli_fname));
    }
}

GBytes *gw_dependencies_of(CXTranslationUnit unit, const char *const *flags, GHashTable *digest_memory) {
    g_autoptr(GPtrArray) folders = search_folders(flags);
    g_autoptr(GHashTable) looked_at = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unit_survey survey = {unit, digest_memory, folders, looked_at, g_string_new(NULL)};
    clang_getInclusions(unit, survey_file, &survey);
    clang_visitChildren(clang_getTranslationUnitCursor(unit), survey_directive, &survey);
    survey_libclang(&survey);
    return g_string_free_to_bytes(survey.facts);
}
