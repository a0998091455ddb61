#include "rules/json_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/text.h"

enum { LARGEST_FILE = 1 << 30 };

typedef struct {
    char *bytes;
    size_t size;
} content;

/* A pipe will do, but one that nobody writes to is not waited for. False with errno set. */
static bool read_whole(const char *path, content *whole) {
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *copy = file >= 0 && fcntl(file, F_SETFL, 0) == 0 ? open_memstream(&whole->bytes, &whole->size) : NULL;
    int failure = copy ? 0 : errno;
    char block[BUFSIZ];
    for (ssize_t count; copy && !failure && (count = read(file, block, sizeof block)) != 0;) {
        if (count < 0) {
            failure = errno == EINTR ? 0 : errno;
        } else if (fwrite(block, (size_t)count, 1, copy) != 1 || ftell(copy) > LARGEST_FILE) {
            failure = EFBIG;
        }
    }
    if (copy && fclose(copy) != 0) {
        failure = ENOMEM;
    }
    if (file >= 0) {
        close(file);
    }
    errno = failure;
    return copy && !failure;
}

static bool starts_with(content text, const char *mark) {
    return text.size >= strlen(mark) && memcmp(text.bytes, mark, strlen(mark)) == 0;
}

/* JSON's escapes are units of UTF-16, so the parser does the decoding. iconv would need another library where the
 * headers are conda's. False with errno set. */
static bool convert_from_utf16(content *text) {
    const unsigned char *wide = (const unsigned char *)text->bytes;
    size_t high = starts_with(*text, "\xFF\xFE");
    content narrow = {NULL, 0};
    FILE *out = open_memstream(&narrow.bytes, &narrow.size);
    for (size_t at = 2; out && at + 1 < text->size; at += 2) {
        unsigned unit = (unsigned)wide[at + high] << 8 | wide[at + !high];
        fprintf(out, unit < 0x80 ? "%c" : "\\u%04x", unit);
    }
    bool is_done = out && fclose(out) == 0;
    free(text->bytes);
    *text = narrow;
    return is_done;
}

static const char *hint_for(const json_error_t *syntax) {
    if (json_error_code(syntax) == json_error_invalid_utf8) {
        return "; save the file as UTF-8";
    }
    if (strstr(syntax->text, "near '/'") || strstr(syntax->text, "near '#'")) {
        return "; JSON has no comments";
    }
    bool at_closer = strstr(syntax->text, "near '}'") || strstr(syntax->text, "near ']'");
    return at_closer ? "; JSON allows no comma after the last item" : "";
}

static json_t *parse(const char *path, content text, char **error) {
    size_t mark = starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
    json_error_t syntax;
    json_t *document = json_loadb(text.bytes + mark, text.size - mark, JSON_REJECT_DUPLICATES, &syntax);
    if (!document) {
        *error = gw_text_format("%s:%d:%d: not valid JSON: %s%s", path, syntax.line, syntax.column, syntax.text,
                                hint_for(&syntax));
    }
    return document;
}

json_t *gw_json_file_read(const char *path, char **error) {
    content text = {NULL, 0};
    bool is_read = read_whole(path, &text);
    if (is_read && (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF"))) {
        is_read = convert_from_utf16(&text);
    }
    if (!is_read) {
        *error = gw_text_format("cannot read %s: %s", path, strerror(errno));
    }
    json_t *document = is_read ? parse(path, text, error) : NULL;
    free(text.bytes);
    return document;
}
