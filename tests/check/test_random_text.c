/* Seeded random input for the parts that read or write text by hand. The sanitizers watch over the readers. */
#include "analyzer/c/frontend/flags.h"
#include "analyzer/c/project/changes.h"
#include "analyzer/project/paths.h"
#include "analyzer/report/changeset.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROUNDS = 2000, PATCHED_FILES = 200 };

#define RANDOM_TEXT(random, pieces, most) random_text(random, pieces, G_N_ELEMENTS(pieces), most)

static char *random_text(GRand *random, const char *const *pieces, int piece_count, int most) {
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 0, most + 1); left > 0; left--) {
        g_string_append(text, pieces[g_rand_int_range(random, 0, piece_count)]);
    }
    return g_string_free(text, FALSE);
}

static void write_file(const char *path, const char *text) {
    g_unlink(path); /* replacing a file would wait for the disk */
    assert_true(g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, NULL));
}

static int enter_scratch_folder(void **folder) {
    *folder = g_dir_make_tmp("gradwatch-XXXXXX", NULL);
    return *folder ? g_chdir(*folder) : -1;
}

static int remove_scratch_folder(void **folder) {
    g_autoptr(GDir) listing = g_dir_open(*folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_unlink(name);
    }
    int status = g_rmdir(*folder);
    g_free(*folder);
    return status;
}

static const char *const c_pieces[] = {
    "//", "/*", "*/", "\"", "'", "\\", "\n",    "\r\n", "(",      ")",
    "{",  ";",  "#",  " ",  "[", "]",  "GW001", "\xE9", "helper", "gradwatch: ignore"};

static void a_broken_file_is_related_only_through_a_name(G_GNUC_UNUSED void **state) {
    static const gw_ir_symbol helper = {.name = 1, .flags = GW_IR_SYMBOL_FUNCTION};
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)gw_source_free);
    gw_source *caller = gw_source_new("/changed.c");
    gw_source *broken = gw_source_new("random.c");
    caller->unit = (gw_ir_unit){.strings = "\0helper", .symbols = &helper, .symbol_count = 1};
    broken->failure = g_strdup("it does not compile");
    g_ptr_array_add(sources, caller);
    g_ptr_array_add(sources, broken);
    g_autoptr(GHashTable) changed = gw_string_set_new();
    g_hash_table_add(changed, g_strdup(caller->path));

    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    gw_effects *effects = gw_effects_new();
    int related_count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = RANDOM_TEXT(random, c_pieces, 60);
        write_file(broken->path, text);
        g_autoptr(GPtrArray) related = gw_sources_related(sources, changed, effects);
        assert_true(related->len == 1 || strstr(text, "helper"));
        related_count += related->len == 2;
    }
    gw_effects_free(effects);
    assert_true(related_count > 0);
}

static void no_command_line_gets_a_plugin_or_an_output_through(G_GNUC_UNUSED void **state) {
    static const char *const pieces[] = {" -I",      " -D",    " -o",        " -Wp,",    ",",          " ",
                                         " -Xclang", " -load", " -fplugin=", " -MD",     " --sysroot", "=",
                                         " -std=",   "c23",    "x",          " -include"};
    static const char *const takes_value[] = {"-I", "-D", "--sysroot", "-include", NULL};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *command = RANDOM_TEXT(random, pieces, 8);
        g_auto(GStrv) words = g_strsplit(command, " ", -1);
        g_autoptr(GPtrArray) flags = gw_strings_new();
        gw_flags_add(flags, (const char *const *)words, "/");
        for (guint i = 0; i < flags->len; i++) {
            if (g_strv_contains(takes_value, flags->pdata[i])) {
                assert_true(++i < flags->len);
            } else {
                assert_true(g_str_has_prefix(flags->pdata[i], "-std="));
            }
        }
    }
}

/* Writes a random file, prints a patch with random edits to it, and returns the text that should result. */
static char *print_random_patch(GRand *random, const char *path, FILE *out) {
    static const char *const pieces[] = {"a", "b", "\n", "\n", "\r\n"};
    g_autofree char *body = RANDOM_TEXT(random, pieces, 80);
    g_autoptr(GString) original = g_string_prepend(g_string_new(body), "a");
    write_file(path, original->str);
    g_autoptr(GPtrArray) texts = gw_strings_new();
    g_autoptr(GPtrArray) edits = g_ptr_array_new_with_free_func(g_free);
    for (size_t at = 1; at <= original->len; at += (size_t)g_rand_int_range(random, 1, 30)) {
        g_autofree char *tail = RANDOM_TEXT(random, pieces, 3);
        char *text = g_strconcat("new", tail, NULL);
        size_t end = at + (size_t)g_rand_int_range(random, 0, 4);
        gw_text_edit edit = {.span = {.begin = (uint32_t)at, .end = (uint32_t)MIN(end, original->len)}, .text = text};
        g_ptr_array_add(texts, text);
        g_ptr_array_add(edits, g_memdup2(&edit, sizeof edit));
        at = edit.span.end;
    }
    g_autofree char *real_path = gw_real_path(path, NULL);
    gw_file_change file = {real_path, original, edits};
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_add(files, &file);
    gw_changeset_print(&(gw_changeset){.files = files}, out);
    return g_string_free(gw_patched_text(&file, 0, edits->len, 0, original->len), FALSE);
}

static void git_applies_a_diff_to_the_same_text_as_the_edits(G_GNUC_UNUSED void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(GPtrArray) paths = gw_strings_new();
    g_autoptr(GPtrArray) expected = gw_strings_new();
    FILE *patch = fopen("all.patch", "w");
    assert_non_null(patch);
    for (int i = 0; i < PATCHED_FILES; i++) {
        g_ptr_array_add(paths, g_strdup_printf("file %d.c", i));
        g_ptr_array_add(expected, print_random_patch(random, paths->pdata[i], patch));
    }
    fclose(patch);
    int status = -1;
    assert_true(g_spawn_command_line_sync("git apply --whitespace=nowarn all.patch", NULL, NULL, &status, NULL));
    assert_int_equal(status, 0);
    for (int i = 0; i < PATCHED_FILES; i++) {
        g_autofree char *patched = NULL;
        assert_true(g_file_get_contents(paths->pdata[i], &patched, NULL, NULL));
        assert_string_equal(patched, expected->pdata[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broken_file_is_related_only_through_a_name),
        cmocka_unit_test(no_command_line_gets_a_plugin_or_an_output_through),
        cmocka_unit_test(git_applies_a_diff_to_the_same_text_as_the_edits),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
