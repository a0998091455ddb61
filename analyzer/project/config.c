#include "analyzer/project/config.h"

#include "analyzer/project/json_values.h"
#include "analyzer/project/paths.h"
#include "analyzer/training/sim.h"
#include "rules/catalogue.h"
#include "rules/settings_file.h"

#include <fnmatch.h>
#include <string.h>

enum { DEFAULT_TIME_LIMIT = 60 };

typedef struct {
    char *folder;
    GStrv parts; /* of the pattern, between its slashes */
} exclusion;

static void free_exclusion(gpointer data) {
    exclusion *rule = data;
    g_free(rule->folder);
    g_strfreev(rule->parts);
    g_free(rule);
}

gw_config gw_config_defaults(void) {
    return (gw_config){.selected = ~0U,
                       .excluded = g_ptr_array_new_with_free_func(free_exclusion),
                       .flags = gw_strings_new(),
                       .time_limit = DEFAULT_TIME_LIMIT,
                       .effects = gw_effects_new()};
}

void gw_config_clear(gw_config *config) {
    g_ptr_array_unref(config->excluded);
    g_ptr_array_unref(config->flags);
    g_free(config->build_dir);
    g_free(config->folder);
    gw_effects_free(config->effects);
}

bool gw_rules_parse(const char *const *names, unsigned *rules, char **error) {
    for (; *names; names++) {
        g_autofree char *name = g_strstrip(g_strdup(*names));
        gw_rule rule = gw_rule_find(name);
        if (rule == GW_RULE_NONE) {
            *error = g_strdup_printf("there is no rule '%s'; `gradwatch rules` lists them", name);
            return false;
        }
        *rules |= 1U << rule;
    }
    return true;
}

bool gw_config_reports(const gw_config *config, gw_rule rule) {
    return (config->selected & ~config->ignored & GW_RULE_BIT(rule)) != 0;
}

int gw_torch_parse(const char *text, char **error) {
    int version = 0;
    if (g_regex_match_simple("^\\d{1,2}\\.\\d{1,2}([.+a-z][.+\\w]*)?$", text, G_REGEX_RAW, 0)) {
        char *rest = NULL;
        int major = (int)g_ascii_strtoll(text, &rest, 10);
        version = GW_TORCH(major, (int)g_ascii_strtoll(rest + 1, NULL, 10));
    }
    if (version < GW_TORCH_OLDEST) {
        *error = g_strdup_printf("'%s' is no version of PyTorch from 1.13 on, such as 2.4", text);
        return 0;
    }
    return version;
}

void gw_config_exclude(gw_config *config, const char *pattern, const char *folder) {
    g_autofree char *trimmed = g_strdup(pattern);
    for (size_t length = strlen(trimmed); length > 1 && trimmed[length - 1] == '/'; length--) {
        trimmed[length - 1] = '\0';
    }
    const char *below = gw_path_below(trimmed, folder);
    const char *anchored = below ? below : trimmed + (trimmed[0] == '/');
    g_autofree char *whole = strchr(trimmed, '/') ? g_strdup(anchored) : g_strconcat("**/", trimmed, NULL);
    exclusion *rule = g_new(exclusion, 1);
    *rule = (exclusion){g_strdup(folder), g_strsplit(whole, "/", -1)};
    for (guint leading = 0; g_strcmp0(rule->parts[leading], "..") == 0; leading++) {
        g_autofree char *child = rule->folder;
        rule->folder = g_path_get_dirname(child);
        rule->parts[leading][1] = '\0';
    }
    g_ptr_array_add(config->excluded, rule);
}

/* Whether the pattern matches the path or a folder above it. */
static bool matches(char **pattern, char **path) {
    if (!*pattern) {
        return true;
    }
    if (g_str_equal(*pattern, ".")) {
        return matches(pattern + 1, path);
    }
    if (g_str_equal(*pattern, "**")) {
        return matches(pattern + 1, path) || (*path && matches(pattern, path + 1));
    }
    return *path && fnmatch(*pattern, *path, 0) == 0 && matches(pattern + 1, path + 1);
}

bool gw_config_excludes(const gw_config *config, const char *path) {
    for (guint i = 0; i < config->excluded->len; i++) {
        const exclusion *rule = config->excluded->pdata[i];
        const char *below = gw_path_below(path, rule->folder);
        g_auto(GStrv) parts = g_strsplit(below ? below : "", "/", -1);
        if (below && matches(rule->parts, parts)) {
            return true;
        }
    }
    return false;
}

/* Each of these returns what is wrong with the value, or NULL. */

static char *read_list(gw_config *config, const char *key, const json_t *value, const char *folder) {
    g_auto(GStrv) strings = gw_json_strings(value);
    const char *const *items = (const char *const *)strings;
    char *problem = NULL;
    if (!items) {
        problem = g_strdup("must be a list of strings");
    } else if (g_str_equal(key, "select")) {
        config->selected = 0;
        if (gw_rules_parse(items, &config->selected, &problem) && !config->selected) {
            problem = g_strdup("is empty, so nothing would be checked; leave it out to select every rule");
        }
    } else if (g_str_equal(key, "ignore")) {
        gw_rules_parse(items, &config->ignored, &problem);
    } else if (g_str_equal(key, "flags")) {
        for (; *items; items++) {
            g_ptr_array_add(config->flags, g_strdup(*items));
        }
    } else {
        for (; *items; items++) {
            gw_config_exclude(config, *items, folder);
        }
    }
    return problem;
}

static char *read_setting(gw_config *config, const char *key, json_t *value, const char *folder) {
    static const char *const lists[] = {"select", "ignore", "exclude", "flags", NULL};
    if (g_strv_contains(lists, key)) {
        return read_list(config, key, value, folder);
    }
    if (g_str_equal(key, "build_dir")) {
        config->build_dir = json_is_string(value) ? gw_real_path(json_string_value(value), folder) : NULL;
        return config->build_dir ? NULL : g_strdup("must be a string");
    }
    if (g_str_equal(key, "time_limit")) {
        config->time_limit = json_number_value(value);
        return config->time_limit > 0 ? NULL : g_strdup("must be a number of seconds above 0");
    }
    if (g_str_equal(key, "torch")) {
        char *problem = json_is_string(value) ? NULL : g_strdup("must be a string, such as \"2.4\"");
        config->torch = problem ? 0 : gw_torch_parse(json_string_value(value), &problem);
        return problem;
    }
    if (g_str_equal(key, "effects")) {
        char *problem = NULL;
        if (!json_is_object(value)) {
            return g_strdup("must be an object from function names to their effects");
        }
        gw_effects_add(config->effects, value, &problem);
        return problem;
    }
    return g_strdup("is no setting; they are select, ignore, exclude, flags, build_dir, time_limit, torch and effects");
}

bool gw_config_read(gw_config *config, const char *path, char **error) {
    g_autoptr(json_t) settings = gw_settings_file_read(path, error);
    if (!settings) {
        return false;
    }
    g_autofree char *parent = g_path_get_dirname(path);
    const char *folder = config->folder = gw_real_path(parent, NULL);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(settings, key, value) {
        g_autofree char *problem = read_setting(config, key, value, folder);
        if (problem) {
            *error = g_strdup_printf("%s: \"%s\": %s", path, key, problem);
            return false;
        }
    }
    return true;
}
