#include "analyzer/c/frontend/flags.h"

#include <stdbool.h>
#include <string.h>

enum { MAX_RESPONSE_FILE_DEPTH = 8 };

typedef enum { TEXT, FOLDER, HEADER, DROPPED } value_kind;

/* Flags with a value, which is joined to them or is the next word. A longer name comes before its prefix. */
static const struct {
    const char *name;
    value_kind value;
} valued_flags[] = {
    {"-D", TEXT},
    {"-U", TEXT},
    {"-I", FOLDER},
    {"-iquote", FOLDER},
    {"-isystem", FOLDER},
    {"-idirafter", FOLDER},
    {"-isysroot", FOLDER},
    {"--sysroot", FOLDER},
    {"-include-pch", DROPPED},
    {"-include", HEADER},
    {"-imacros", HEADER},
    {"-o", DROPPED},
    {"-MF", DROPPED},
    {"-MT", DROPPED},
    {"-MQ", DROPPED},
    {"-Xlinker", DROPPED},
    {"-Xassembler", DROPPED},
};

static const char *const kept_flags[] = {
    "-ansi",         "-pthread",        "-nostdinc",      "-trigraphs",      "-m32",
    "-m64",          "-ffreestanding",  "-fsigned-char",  "-funsigned-char", "-fshort-enums",
    "-fshort-wchar", "-fms-extensions", "-fgnu89-inline", "-ffast-math",     NULL,
};

/* The instruction sets count because code tests their macros. */
static const char *const kept_prefixes[] = {
    "-std=", "-Wno-", "-fbracket-depth=", "-march=", "-msse", "-mssse", "-mavx", "-mfma", "-mf16c", "-mbmi",
};

static void add_words(GPtrArray *flags, const char *const *words, const char *folder, int depth);

static bool is_kept(const char *word) {
    for (size_t i = 0; i < G_N_ELEMENTS(kept_prefixes); i++) {
        if (g_str_has_prefix(word, kept_prefixes[i])) {
            return true;
        }
    }
    return g_strv_contains(kept_flags, word);
}

/* libclang 17 knows C23 only by its draft's name, and no release knows all of GCC's names for what follows it. */
static char *spelled_for_clang(const char *word) {
    if (g_str_has_prefix(word, "-std=") && (g_str_has_suffix(word, "23") || g_str_has_suffix(word, "2y"))) {
        return g_strdup_printf("%.*s2x", (int)strlen(word) - 2, word);
    }
    return g_strdup(word);
}

static void add_valued(GPtrArray *flags, const char *name, value_kind kind, const char *value, const char *folder) {
    if (kind == DROPPED) {
        return;
    }
    g_autofree char *path = g_path_is_absolute(value) ? g_strdup(value) : g_build_filename(folder, value, NULL);
    /* A forced header that is not in the folder is sought along the include path. */
    bool is_path = kind == FOLDER || (kind == HEADER && g_file_test(path, G_FILE_TEST_EXISTS));
    g_ptr_array_add(flags, g_strdup(name));
    g_ptr_array_add(flags, g_strdup(is_path ? path : value));
}

/* Returns how many words it took: 0 if the first is no flag with a value. */
static int take_valued(GPtrArray *flags, const char *const *words, const char *folder) {
    for (size_t i = 0; i < G_N_ELEMENTS(valued_flags); i++) {
        const char *name = valued_flags[i].name;
        if (!g_str_has_prefix(words[0], name)) {
            continue;
        }
        const char *joined = words[0] + strlen(name);
        if (*joined) {
            add_valued(flags, name, valued_flags[i].value, joined + (name[1] == '-' && *joined == '='), folder);
        } else if (words[1]) {
            add_valued(flags, name, valued_flags[i].value, words[1], folder);
            return 2;
        }
        return 1;
    }
    return 0;
}

static void add_response_file(GPtrArray *flags, const char *name, const char *folder, int depth) {
    g_autofree char *path = g_canonicalize_filename(name, folder);
    g_autofree char *text = NULL;
    g_auto(GStrv) words = NULL;
    if (depth < MAX_RESPONSE_FILE_DEPTH && g_file_get_contents(path, &text, NULL, NULL) &&
        g_shell_parse_argv(g_strdelimit(text, "\r", ' '), NULL, &words, NULL)) {
        add_words(flags, (const char *const *)words, folder, depth + 1);
    }
}

/* Flags that only hand the next word to a stage of the compiler: we judge that word as if it stood alone. */
static GStrv without_wrappers(const char *const *words) {
    g_autoptr(GStrvBuilder) plain = g_strv_builder_new();
    for (; *words; words++) {
        if (g_str_has_prefix(*words, "-Wp,")) {
            g_auto(GStrv) parts = g_strsplit(*words + strlen("-Wp,"), ",", -1);
            for (char **part = parts; *part; part++) {
                g_strv_builder_add(plain, *part);
            }
        } else if (!g_str_equal(*words, "-Xclang") && !g_str_equal(*words, "-Xpreprocessor")) {
            g_strv_builder_add(plain, *words);
        }
    }
    return g_strv_builder_end(plain);
}

static void add_words(GPtrArray *flags, const char *const *words, const char *folder, int depth) {
    g_auto(GStrv) plain = without_wrappers(words);
    for (const char *const *word = (const char *const *)plain; *word;) {
        int taken = take_valued(flags, word, folder);
        if (taken == 0 && is_kept(*word)) {
            g_ptr_array_add(flags, spelled_for_clang(*word));
        } else if (taken == 0 && **word == '@') {
            add_response_file(flags, *word + 1, folder, depth);
        }
        word += MAX(taken, 1);
    }
}

void gw_flags_add(GPtrArray *flags, const char *const *words, const char *folder) {
    add_words(flags, words, folder, 0);
}
