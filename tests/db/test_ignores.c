#include <string.h>
#include <sys/stat.h>

#include "rules/ignores.h"
#include "support/array.h"
#include "tests/db/scratch.h"

enum { STEP = GW_RULE_BIT(GW_RULE_STEP_BEFORE_BACKWARD), UNREDUCED = GW_RULE_BIT(GW_RULE_UNREDUCED_GRADIENTS) };

static gw_rule_set rules_at(const char *name, const char *text, int line) {
    gw_source_pin(name, text);
    gw_ignores *ignores = gw_ignores_new();
    gw_rule_set rules = gw_ignores_at(ignores, name, line, line);
    gw_ignores_free(ignores);
    return rules;
}

static void a_python_comment_covers_its_statement_and_no_other(void **state) {
    (void)state;
    static const char text[] = "# gradwatch: ignore[GW002] it's meant\r\n"
                               "step([\r\n"
                               "    1])\r\n"
                               "a = '# gradwatch: ignore' // 2\n"
                               "b = \"\"\"\n"
                               "# gradwatch: ignore\n"
                               "\"\"\" + \\\n"
                               "    c  # noqa # Gradwatch: ignore[unreduced-gradients, GW999]\n"
                               "d()  # gradwatch: ignored\n";
    static const gw_rule_set expected[] = {0, STEP, STEP, STEP, 0, UNREDUCED, UNREDUCED, UNREDUCED, UNREDUCED, 0};
    for (int line = 1; line < (int)GW_COUNT_OF(expected); line++) {
        assert_int_equal(rules_at("In[2]", text, line), expected[line]);
    }
    assert_true(rules_at("all.py", "step()  # gradwatch: ignore\n", 1) & STEP);
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0);
    assert_true(file && fclose(file) == 0);
}

static void the_nearest_settings_within_the_repository_count(void **state) {
    (void)state;
    assert_int_equal(mkdir("repository", 0700) | mkdir("repository/.git", 0700) | mkdir("repository/src", 0700), 0);
    write_file("gradwatch.json", "{\"ignore\": [\"GW001\"]}");
    assert_int_equal(chdir("repository/src"), 0);
    write_file("pyproject.toml", "[project]\ndependencies = ['gradwatch']\n");
    assert_int_equal(gw_ignores_of_settings(NULL), 0);
    write_file("../pyproject.toml", "\xEF\xBB\xBF[tool.gradwatch]\r\nignore = ['GW005']\r\n");
    assert_int_equal(gw_ignores_of_settings(NULL), UNREDUCED);
    write_file("../gradwatch.json", "{\"select\": [\"GW002\"]}");
    assert_int_equal(gw_ignores_of_settings(NULL), ~(gw_rule_set)STEP);
}

static void random_text_is_summarised_within_its_bounds(void **state) {
    (void)state;
    static const char *const pieces[] = {"#",  "//", "/*", "*/", "\"",         "'''",    "\\",
                                         "\n", "(",  "]",  "[",  "gradwatch:", "ignore", "GW002"};
    srandom(4);
    for (int round = 0; round < 1000; round++) {
        char text[512] = "";
        char *end = text;
        for (long count = random() % 40; count > 0; count--) {
            end = stpcpy(end, pieces[(size_t)random() % GW_COUNT_OF(pieces)]);
        }
        gw_rule_set rules = rules_at(round % 2 ? "a.c" : "a.py", text, (int)(random() % 9) - 1);
        assert_true(!rules || strstr(text, "ignore"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_python_comment_covers_its_statement_and_no_other),
        SCRATCH_TEST(the_nearest_settings_within_the_repository_count),
        cmocka_unit_test(random_text_is_summarised_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
