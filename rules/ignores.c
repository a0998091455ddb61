/* A file is summarised line by line: the rules that its comments name, and whether its statement goes on below.
 *
 *   1  # gradwatch: ignore[GW002]      a comment alone, so it counts for the statement that follows
 *   2  optimizer.step(                 goes on
 *   3      closure)
 *
 * A question about line 3 widens to lines 1-3, and gets the rules of them all. */
#include "rules/ignores.h"

#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "rules/settings_file.h"
#include "support/array.h"
#include "support/source_file.h"
#include "support/text.h"

#define ALL_RULES (~0U)

typedef struct {
    gw_rule_set ignored;
    char last_code;    /* the last character outside comments; 0 if there is none */
    int open_brackets; /* at the end of the line */
    bool has_comment;
    bool is_directive;
    bool is_in_string; /* at the end of the line */
} line_summary;

typedef struct file_summary {
    const gw_indexed_source *source;
    bool is_python;
    line_summary *lines; /* line 1 has index 1 */
    struct file_summary *next;
} file_summary;

struct gw_ignores {
    gw_source_index sources;
    file_summary *files;
};

gw_ignores *gw_ignores_new(void) {
    return calloc(1, sizeof(gw_ignores));
}

void gw_ignores_free(gw_ignores *ignores) {
    if (!ignores) {
        return;
    }
    while (ignores->files) {
        file_summary *file = ignores->files;
        ignores->files = file->next;
        free(file->lines);
        free(file);
    }
    gw_source_index_free(&ignores->sources);
    free(ignores);
}

static const char *after_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

/* After the bracket. A misspelt rule quiets nothing. */
static gw_rule_set rules_in_list(const char *list) {
    gw_rule_set rules = 0;
    for (size_t length; *list && *list != ']'; list += length ? length : 1) {
        char name[64];
        length = strcspn(list, ", \t\r\n]");
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        rules |= GW_RULE_BIT(gw_rule_find(name));
    }
    return rules & ~GW_RULE_BIT(GW_RULE_NONE);
}

static gw_rule_set rules_in_comment(const char *start, size_t length) {
    static const char marker[] = "gradwatch:";
    static const char verb[] = "ignore";
    gw_rule_set rules = 0;
    char *comment = strndup(start, length);
    for (const char *at = comment; at && (at = strcasestr(at, marker));) {
        at = after_spaces(at + strlen(marker));
        if (strncasecmp(at, verb, strlen(verb)) != 0) {
            continue;
        }
        at += strlen(verb);
        if (!isalnum((unsigned char)*at) && *at != '_' && *at != '-') {
            rules |= *after_spaces(at) == '[' ? rules_in_list(after_spaces(at) + 1) : ALL_RULES;
        }
    }
    free(comment);
    return rules;
}

static size_t comment_length(const char *text, bool is_python) {
    if (is_python ? *text == '#' : strncmp(text, "//", 2) == 0) {
        return strcspn(text, "\n");
    }
    if (is_python || strncmp(text, "/*", 2) != 0) {
        return 0;
    }
    const char *end = strstr(text + 2, "*/");
    return end ? (size_t)(end - text) + 2 : strlen(text);
}

/* Of the literal, or else the one character, at `text`. */
static size_t code_length(const char *text, bool is_python) {
    if (*text != '"' && *text != '\'') {
        return 1;
    }
    size_t fence = is_python && text[1] == *text && text[2] == *text ? 3 : 1;
    size_t length = fence;
    while (text[length] && strncmp(text + length, text, fence) != 0 && (fence == 3 || text[length] != '\n')) {
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    }
    return text[length] == *text ? length + fence : length;
}

static void note_code(line_summary *line, char character, bool is_python) {
    line->is_directive |= character == '#' && !line->last_code;
    line->last_code = character;
    if (!line->is_directive) {
        line->open_brackets += strchr(is_python ? "([{" : "(", character) != NULL;
        line->open_brackets -= strchr(is_python ? ")]}" : ")", character) && line->open_brackets > 0;
    }
}

static void summarize(file_summary *file) {
    line_summary *line = &file->lines[1];
    const line_summary *last = &file->lines[file->source->line_count];
    for (const char *text = file->source->text; *text;) {
        size_t length = comment_length(text, file->is_python);
        bool is_comment = length > 0;
        if (is_comment) {
            line->ignored |= rules_in_comment(text, length);
            line->has_comment = true;
        } else {
            length = code_length(text, file->is_python);
            if (*text > ' ' && *text <= '~') {
                note_code(line, *text, file->is_python);
            }
        }
        for (const char *end = text + length; text < end; text++) {
            if (*text == '\n' && line < last) {
                line->is_in_string = !is_comment && length > 1;
                line[1] = (line_summary){.open_brackets = line->open_brackets, .has_comment = is_comment};
                line++;
            }
        }
    }
}

static const file_summary *summary_of(gw_ignores *ignores, const char *path) {
    const gw_indexed_source *source = ignores ? gw_source_index_get(&ignores->sources, path) : NULL;
    if (!source || !source->line_count) {
        return NULL;
    }
    for (const file_summary *known = ignores->files; known; known = known->next) {
        if (known->source == source) {
            return known;
        }
    }
    file_summary *file = malloc(sizeof *file);
    line_summary *lines = calloc(source->line_count + 1, sizeof *lines);
    if (!file || !lines) {
        free(file);
        free(lines);
        return NULL;
    }
    *file = (file_summary){source, gw_source_is_python(path), lines, ignores->files};
    ignores->files = file;
    summarize(file);
    return file;
}

static bool continues_below(const file_summary *file, size_t number) {
    const line_summary *line = &file->lines[number];
    if (file->is_python) {
        return line->open_brackets > 0 || line->is_in_string || line->last_code == '\\';
    }
    return line->last_code && !line->is_directive && (line->open_brackets > 0 || !strchr(";{}:)", line->last_code));
}

static size_t clamp(int line, size_t last) {
    return line < 1 ? 1 : (size_t)line > last ? last : (size_t)line;
}

gw_rule_set gw_ignores_at(gw_ignores *ignores, const char *path, int first_line, int last_line) {
    const file_summary *file = path ? summary_of(ignores, path) : NULL;
    if (!file) {
        return 0;
    }
    size_t last = clamp(last_line, file->source->line_count);
    size_t first = clamp(first_line, last);
    while (last < file->source->line_count && continues_below(file, last)) {
        last++;
    }
    while (first > 1 && continues_below(file, first - 1)) {
        first--;
    }
    while (first > 1 && file->lines[first - 1].has_comment && !file->lines[first - 1].last_code) {
        first--;
    }
    gw_rule_set rules = 0;
    for (size_t line = first; line <= last; line++) {
        rules |= file->lines[line].ignored;
    }
    return rules;
}

/* False if the setting is no list of rules. */
static bool read_rules(const json_t *list, gw_rule_set *rules) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        gw_rule rule = name ? gw_rule_find(name) : GW_RULE_NONE;
        if (rule == GW_RULE_NONE) {
            return false;
        }
        *rules |= GW_RULE_BIT(rule);
    }
    return !list || json_is_array(list);
}

static gw_rule_set left_out_by(const char *path) {
    char *error = NULL;
    json_t *settings = gw_settings_file_read(path, &error);
    gw_rule_set selected = 0;
    gw_rule_set ignored = 0;
    bool is_valid = settings && read_rules(json_object_get(settings, "select"), &selected) &&
                    read_rules(json_object_get(settings, "ignore"), &ignored);
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (!is_valid && !atomic_flag_test_and_set(&has_warned)) {
        fprintf(stderr, "gradwatch: warning: %s%s. No rule is ignored.\n", error ? error : path,
                error ? "" : ": \"select\" and \"ignore\" must be lists of rules");
    }
    json_decref(settings);
    free(error);
    return is_valid ? ignored | (selected ? ~selected : 0) : 0;
}

gw_rule_set gw_ignores_of_settings(const char *file) {
    const char *slash = file && *file == '/' ? strrchr(file, '/') : NULL;
    char *folder = slash ? strndup(file, (size_t)(slash - file) + 1) : NULL;
    char *path = folder ? gw_settings_file_find(folder) : NULL;
    path = path ? path : gw_settings_file_find(".");
    gw_rule_set rules = path ? left_out_by(path) : 0;
    free(path);
    free(folder);
    return rules;
}

typedef struct {
    char *file;
    int line;
    gw_rule_set rules;
} known_site;

/* Kept for the life of the process. */
static struct {
    pthread_mutex_t mutex;
    known_site *sites;
    size_t count, capacity;
} job = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static gw_rule_set rules_at_site(const gw_site *site) {
    const char *file = site->file ? site->file : "";
    for (size_t i = 0; i < job.count; i++) {
        if (job.sites[i].line == site->line && strcmp(job.sites[i].file, file) == 0) {
            return job.sites[i].rules;
        }
    }
    gw_ignores *ignores = gw_ignores_new();
    gw_place place = gw_site_locate(site, ignores ? &ignores->sources : NULL);
    gw_rule_set rules = gw_ignores_of_settings(place.file) | gw_ignores_at(ignores, place.file, place.line, place.line);
    gw_place_free(&place);
    gw_ignores_free(ignores);
    char *copy = GW_RESERVE(job.sites, job.capacity, job.count + 1) ? strdup(file) : NULL;
    if (copy) {
        job.sites[job.count++] = (known_site){copy, site->line, rules};
    }
    return rules;
}

bool gw_conflict_is_ignored(const gw_conflict *conflict) {
    pthread_mutex_lock(&job.mutex);
    gw_rule_set rules = rules_at_site(&conflict->write);
    pthread_mutex_unlock(&job.mutex);
    return (conflict->facts & GW_FACT_IGNORED) || (rules & GW_RULE_BIT(conflict->rule));
}
