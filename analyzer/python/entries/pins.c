#include "analyzer/python/entries/pins.h"

#include <stdlib.h>
#include <string.h>

static int number_at(const GMatchInfo *match, int group) {
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits ? (int)strtol(digits, NULL, 10) : 0;
}

static gw_torch_range apply_bounds(gw_torch_range range, const char *bounds) {
    g_autoptr(GRegex) bound =
        g_regex_new("(~=|\\^|[<>=]=?)?\\s*(\\d{1,2})(?:\\.(\\d{1,2}))?(\\.[\\w.*+]*)?", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(bound, bounds, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *relation = g_match_info_fetch(match, 1);
        g_autofree char *patch = g_match_info_fetch(match, 4);
        int version = GW_TORCH(number_at(match, 2), number_at(match, 3));
        bool has_patch = patch && *patch;
        if (relation[0] != '<') {
            range.oldest = MAX(range.oldest, version);
        }
        if (relation[0] != '>' && relation[0] != '^' && (relation[0] != '~' || has_patch)) {
            range.newest =
                MIN(range.newest, version - (strcmp(relation, "<") == 0 && !(has_patch && strcmp(patch, ".0") != 0)));
        }
    }
    range.newest = MAX(range.newest, range.oldest);
    return range;
}

gw_torch_range gw_py_pinned_torch(const char *root) {
    static const char *const files[] = {"requirements.txt", "pyproject.toml",  "setup.py",
                                        "setup.cfg",        "environment.yml", "environment.yaml"};
    gw_torch_range any = {GW_TORCH_OLDEST, GW_TORCH_ANY_LATER};
    /* torch==2.4.1, "torch>=2.1,<2.5", conda's pytorch=2.4 and Poetry's torch = "^2.4". */
    g_autoptr(GRegex) pin = g_regex_new("^(?:[^#\\n]*[\\s\"',])?(?:py)?torch(?:\\s+=\\s+\")?\\s*((?:(?:~=|\\^|[<>=]=?|("
                                        "?<=\"))\\s*\\d[\\w.*+]*\\s*,?\\s*)+)",
                                        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(root, files[i], NULL);
        g_autofree char *text = NULL;
        g_autoptr(GMatchInfo) match = NULL;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(path, &text, NULL, NULL) &&
            g_regex_match(pin, text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), 0, &match)) {
            g_autofree char *bounds = g_match_info_fetch(match, 1);
            return apply_bounds(any, bounds);
        }
    }
    return any;
}
