#include "support/command_line.h"

#include <stdlib.h>
#include <string.h>

#include "support/secrets.h"
#include "support/text.h"

static void append_quoted(FILE *out, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (ftell(out) > 0) {
        fputc(' ', out);
    }
    const char *rest = word + strspn(word, plain);
    if (*word && (!*rest || strcmp(rest, "***") == 0)) {
        fputs(word, out);
        return;
    }
    fputc('\'', out);
    for (; *word; word++) {
        if (*word == '\'') {
            fputs("'\\'", out);
        }
        fputc(*word, out);
    }
    fputc('\'', out);
}

/* `words` holds `size` bytes of words, each of which ends with a NUL. */
static char *spell(const char *words, size_t size) {
    char *text = NULL;
    size_t length;
    FILE *out = words ? open_memstream(&text, &length) : NULL;
    if (!out) {
        return NULL;
    }
    const char *previous = "";
    for (const char *word = words; word < words + size; previous = word, word += strlen(word) + 1) {
        char *masked = gw_secrets_mask_word(previous, word);
        append_quoted(out, masked ? masked : "?");
        free(masked);
    }
    return gw_text_finish(out, &text);
}

/* Calls `write_words` with a stream, and spells the words that it writes there. */
static char *spell_from(void (*write_words)(FILE *out, const void *source), const void *source) {
    char *words = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&words, &size);
    if (!out) {
        return NULL;
    }
    write_words(out, source);
    gw_text_finish(out, &words);
    char *text = spell(words, size);
    free(words);
    return text;
}

static void write_list(FILE *out, const void *list) {
    for (char *const *word = list; *word; word++) {
        fwrite(*word, 1, strlen(*word) + 1, out);
    }
}

static void write_file(FILE *out, const void *path) {
    FILE *file = fopen(path, "re");
    for (int byte; file && (byte = fgetc(file)) != EOF;) {
        fputc(byte, out);
    }
    if (file) {
        fclose(file);
    }
}

static void write_unquoted(FILE *out, const void *line) {
    bool is_quoted = false;
    for (const char *at = line; *at; at++) {
        if (*at == '\'') {
            is_quoted = !is_quoted;
        } else if (!is_quoted && *at == '\\' && at[1]) {
            fputc(*++at, out);
        } else {
            fputc(!is_quoted && *at == ' ' ? '\0' : *at, out);
        }
    }
    fputc('\0', out);
}

char *gw_command_line(char *const *words) {
    return spell_from(write_list, words);
}

char *gw_command_line_of_process(void) {
    return spell_from(write_file, "/proc/self/cmdline");
}

char *gw_command_line_masked(const char *line) {
    return spell_from(write_unquoted, line);
}
