#include "rules/source_index.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/array.h"
#include "support/source_file.h"

/* Deeper nesting makes the outermost calls unknown or misplaced. Clang allows no more by default. */
enum { DEEPEST_CALL = 256 };

static void find_lines(gw_indexed_source *source) {
    const char *start = source->text;
    while (start && GW_RESERVE(source->line_starts, source->line_capacity, source->line_count + 1)) {
        source->line_starts[source->line_count++] = start;
        const char *end = strchr(start, '\n');
        start = end ? end + 1 : NULL;
    }
}

/* The latest first. Entries never change or go, so readers need no lock, and neither does a forked child. */
typedef struct pin {
    struct pin *next;
    const char *text;
    char path[];
} pin;

static _Atomic(pin *) pins;

static const char *pinned_text(const char *path) {
    const pin *known = pins;
    while (known && strcmp(known->path, path) != 0) {
        known = known->next;
    }
    return known ? known->text : NULL;
}

void gw_source_pin(const char *path, const char *text) {
    const char *before = pinned_text(path);
    pin *added = before && strcmp(before, text) == 0 ? NULL : malloc(sizeof *added + strlen(path) + strlen(text) + 2);
    if (added) {
        added->text = memcpy(stpcpy(added->path, path) + 1, text, strlen(text) + 1);
        added->next = pins;
        while (!atomic_compare_exchange_weak(&pins, &added->next, added)) {
        }
    }
}

static void read_source(gw_indexed_source *source) {
    const char *pinned = pinned_text(source->path);
    struct stat status;
    bool is_file = source->real_path && stat(source->real_path, &status) == 0;
    size_t size = 0;
    if (pinned) {
        source->real_path = source->real_path ? source->real_path : strdup(source->path);
        source->text = source->real_path ? strdup(pinned) : NULL;
        source->is_pinned = true;
        size = strlen(pinned);
    } else if (is_file) {
        source->text = gw_source_read(source->real_path, &size);
        source->modified_at = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec * 1e-9;
    }
    if (source->text) {
        source->hash = is_file ? gw_source_hash_text(source->text, size) : 0;
        find_lines(source);
    }
}

static gw_indexed_source *add_source(gw_source_index *index, const char *path) {
    gw_indexed_source *source = calloc(1, sizeof *source);
    char *copy = strdup(path);
    if (!source || !copy) {
        free(source);
        free(copy);
        return NULL;
    }
    *source = (gw_indexed_source){.path = copy, .real_path = realpath(path, NULL), .next = index->first};
    read_source(source);
    index->first = source;
    return source;
}

gw_indexed_source *gw_source_index_get(gw_source_index *index, const char *path) {
    gw_indexed_source *source = index->first;
    while (source && strcmp(source->path, path) != 0) {
        source = source->next;
    }
    source = source ? source : add_source(index, path);
    return source && source->text ? source : NULL;
}

void gw_source_index_free(gw_source_index *index) {
    while (index->first) {
        gw_indexed_source *source = index->first;
        index->first = source->next;
        free(source->path);
        free(source->real_path);
        free(source->text);
        free(source->line_starts);
        free(source->calls);
        free(source);
    }
}

static bool is_name_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

/* Just enough of a C lexer to pair parentheses: a token is a comment, a literal, a name, or one character. */
static const char *end_of_token(const char *start) {
    const char *at = start + 1;
    if (start[0] == '/' && start[1] == '/') {
        return strchrnul(at, '\n');
    }
    if (start[0] == '/' && start[1] == '*') {
        const char *end = strstr(start + 2, "*/");
        return end ? end + 2 : at + strlen(at);
    }
    if (*start == '"' || *start == '\'') {
        while (*at && *at != *start && *at != '\n') {
            at += *at == '\\' && at[1] ? 2 : 1;
        }
        return *at == *start ? at + 1 : at;
    }
    while (is_name_character(*start) && is_name_character(*at)) {
        at++;
    }
    return at;
}

static void add_call(gw_indexed_source *source, gw_source_call call, int last_line) {
    call.last_line = last_line;
    if (call.name && GW_RESERVE(source->calls, source->call_capacity, source->call_count + 1)) {
        source->calls[source->call_count++] = call;
    }
}

/* name ( ... ) */
static void find_calls(gw_indexed_source *source) {
    if (source->has_calls) {
        return;
    }
    gw_source_call open[DEEPEST_CALL];
    gw_source_call latest_name = {0};
    size_t depth = 0;
    int line = 1;
    for (const char *at = source->text; *at;) {
        if (*at == '(') {
            open[depth % DEEPEST_CALL] = latest_name;
            depth++;
        } else if (*at == ')' && depth > 0) {
            depth--;
            add_call(source, open[depth % DEEPEST_CALL], line);
        }
        const char *end = end_of_token(at);
        bool is_blank = isspace((unsigned char)*at) || (*at == '/' && end > at + 1);
        if (!is_blank) {
            latest_name = (gw_source_call){.name = is_name_character(*at) ? at : NULL, .first_line = line};
        }
        for (; at < end; at++) {
            line += *at == '\n';
        }
    }
    source->has_calls = true;
}

static int find_call(gw_indexed_source *source, const char *function, int line, bool by_end) {
    find_calls(source);
    size_t length = strlen(function);
    for (size_t i = 0; i < source->call_count; i++) {
        const gw_source_call *call = &source->calls[i];
        if ((by_end ? call->last_line : call->first_line) == line && strncmp(call->name, function, length) == 0 &&
            !is_name_character(call->name[length])) {
            return call->first_line;
        }
    }
    return 0;
}

int gw_call_ending_on(gw_indexed_source *source, const char *function, int line) {
    return find_call(source, function, line, true);
}

int gw_call_starting_on(gw_indexed_source *source, const char *function, int line) {
    return find_call(source, function, line, false);
}

static bool is_users_macro(const char *name) {
    size_t capitals = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return !is_name_character(name[capitals]) && strncmp(name, "GW_", strlen("GW_")) != 0;
}

int gw_macro_ending_on(gw_indexed_source *source, int line) {
    find_calls(source);
    for (size_t i = 0; i < source->call_count; i++) {
        const gw_source_call *call = &source->calls[i];
        if (call->last_line == line && is_users_macro(call->name)) {
            return call->first_line;
        }
    }
    return 0;
}

bool gw_line_is_in_a_call(gw_indexed_source *source, int line) {
    find_calls(source);
    for (size_t i = 0; i < source->call_count; i++) {
        if (source->calls[i].first_line <= line && source->calls[i].last_line >= line) {
            return true;
        }
    }
    return false;
}

void gw_widen_to_outermost_call(gw_indexed_source *source, int *first_line, int *last_line) {
    find_calls(source);
    for (size_t i = 0; i < source->call_count; i++) {
        const gw_source_call *call = &source->calls[i];
        if (call->first_line <= *first_line && call->last_line >= *last_line) {
            *first_line = call->first_line;
            *last_line = call->last_line;
        }
    }
}
