#include "rules/settings_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rules/json_file.h"
#include "rules/toml.h"
#include "support/source_file.h"
#include "support/text.h"

static const char byte_order_mark[] = "\xEF\xBB\xBF";

static const char *after_mark(const char *text) {
    return text + (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0 ? strlen(byte_order_mark) : 0);
}

static json_t *our_table(const json_t *document) {
    return json_object_get(json_object_get(document, "tool"), "gradwatch");
}

/* A file that does not parse is ours to complain of only if it seems to be meant for us. */
static bool has_our_table(const char *path) {
    char *text = gw_source_read(path, NULL);
    gw_toml_error error;
    json_t *document = text && strstr(text, "gradwatch") ? gw_toml_parse(after_mark(text), &error) : NULL;
    bool has_table = document ? our_table(document) != NULL : text && strstr(text, "[tool.gradwatch");
    json_decref(document);
    free(text);
    return has_table;
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

static char *path_if(bool (*test)(const char *path), const char *folder, const char *name) {
    char *path = gw_text_format("%s/%s", folder, name);
    if (path && !test(path)) {
        free(path);
        return NULL;
    }
    return path;
}

char *gw_settings_file_find(const char *folder) {
    char *at = realpath(folder, NULL);
    char *found = NULL;
    for (bool is_top = !at; !found && !is_top;) {
        found = path_if(exists, at, "gradwatch.json");
        found = found ? found : path_if(has_our_table, at, "pyproject.toml");
        char *repository = path_if(exists, at, ".git");
        char *slash = strrchr(at, '/');
        is_top = repository || !slash;
        if (slash) {
            *slash = '\0';
        }
        free(repository);
    }
    free(at);
    return found;
}

static json_t *read_toml(const char *path, char **error) {
    errno = 0;
    char *text = gw_source_read(path, NULL);
    if (!text) {
        *error = gw_text_format("cannot read %s: %s", path, errno ? strerror(errno) : "Not a regular file");
        return NULL;
    }
    gw_toml_error problem;
    json_t *document = gw_toml_parse(after_mark(text), &problem);
    json_t *settings = json_incref(our_table(document));
    if (!document) {
        *error = gw_text_format("%s:%d: %s", path, problem.line, problem.text);
    } else if (!json_is_object(settings)) {
        *error = gw_text_format("%s: there is no table [tool.gradwatch]", path);
    }
    json_decref(document);
    free(text);
    return settings;
}

static json_t *read_json(const char *path, char **error) {
    json_t *settings = gw_json_file_read(path, error);
    if (settings && !json_is_object(settings)) {
        *error = gw_text_format("%s: the settings must be a JSON object", path);
    }
    return settings;
}

json_t *gw_settings_file_read(const char *path, char **error) {
    const char *suffix = strrchr(path, '.');
    json_t *settings = (suffix && strcmp(suffix, ".toml") == 0 ? read_toml : read_json)(path, error);
    if (!json_is_object(settings)) {
        json_decref(settings);
        return NULL;
    }
    return settings;
}
