#include "analyzer/project/evaluator.h"

#include "support/source_file.h"

#include <string.h>

bool gw_has_ending(const char *path, const char *const *endings) {
    while (endings && *endings && !g_str_has_suffix(path, *endings)) {
        endings++;
    }
    return endings && *endings;
}

const gw_evaluator *gw_evaluator_of(const char *path, bool is_named) {
    for (const gw_evaluator *evaluator = gw_evaluators; evaluator->language; evaluator++) {
        if (gw_has_ending(path, evaluator->sources) || (is_named && gw_has_ending(path, evaluator->parts))) {
            return evaluator;
        }
    }
    return NULL;
}

bool gw_evaluator_is_affected(const gw_evaluator *evaluator, const char *path) {
    return gw_evaluator_of(path, true) == evaluator || gw_has_ending(path, evaluator->inputs) ||
           g_file_test(path, G_FILE_TEST_IS_DIR);
}

bool gw_file_names_the_runtime(const char *path) {
    g_autofree char *text = gw_source_read(path, NULL);
    return text && (strstr(text, "gradwatch.h") || g_regex_match_simple("\\bgw_\\w+\\s*\\(", text, G_REGEX_RAW, 0));
}
