#include "support/source_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support/array.h"
#include "support/fnv.h"

enum { LARGEST_SOURCE = 256 << 20, LONGEST_LINE = 400 };

char *gw_source_read(const char *path, size_t *size) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE) {
        return NULL;
    }
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return NULL;
    }
    char *content = calloc((size_t)status.st_size + 1, 1);
    size_t length = content ? fread(content, 1, (size_t)status.st_size, file) : 0;
    fclose(file);
    if (size) {
        *size = length;
    }
    return content;
}

bool gw_source_is_python(const char *path) {
    static const char *const c_suffixes[] = {".c", ".h", ".inc", ".def", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".cu"};
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < GW_COUNT_OF(c_suffixes); i++) {
        if (strcasecmp(suffix, c_suffixes[i]) == 0) {
            return false;
        }
    }
    return true;
}

char *gw_source_line(const char *content, int line) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const char *start = content;
    if (strncmp(start, byte_order_mark, strlen(byte_order_mark)) == 0) {
        start += strlen(byte_order_mark);
    }
    for (int number = 1; start && number < line; number++) {
        start = strchr(start, '\n');
        start = start ? start + 1 : NULL;
    }
    if (line < 1 || !start || !*start) {
        return NULL;
    }
    size_t length = strcspn(start, "\r\n");
    char *text = strndup(start, length < LONGEST_LINE ? length : LONGEST_LINE);
    for (char *tab = text; tab && (tab = strchr(tab, '\t'));) {
        *tab = ' ';
    }
    return text;
}

int64_t gw_source_hash_text(const char *content, size_t size) {
    return (int64_t)(gw_fnv(GW_FNV_SEED, content, size) >> 1 | 1);
}

int64_t gw_source_hash(const char *path) {
    size_t size;
    char *content = gw_source_read(path, &size);
    int64_t hash = content ? gw_source_hash_text(content, size) : 0;
    free(content);
    return hash;
}
