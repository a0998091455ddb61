#include "runtime/core/warning.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/core/error.h"
#include "support/array.h"

typedef struct {
    const char *subject, *file;
    int line;
} warning;

static struct {
    pthread_mutex_t mutex;
    warning *items;
    size_t count, capacity;
} given = {.mutex = PTHREAD_MUTEX_INITIALIZER};

bool gw_is_first_warning(const char *subject, const char *file, int line) {
    pthread_mutex_lock(&given.mutex);
    bool first = true;
    for (size_t i = 0; first && i < given.count; i++) {
        const warning *seen = &given.items[i];
        first = seen->subject != subject || seen->line != line || seen->file != file;
    }
    if (first && GW_RESERVE(given.items, given.capacity, given.count + 1)) {
        given.items[given.count++] = (warning){subject, file, line};
    }
    pthread_mutex_unlock(&given.mutex);
    return first;
}

void gw_warn_once(gw_call_site site, const char *format, ...) {
    if (!gw_is_first_warning(format, site.file, site.line)) {
        return;
    }
    char text[GW_MESSAGE_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (site.file) {
        gw_warn("%s:%d: %s", site.file, site.line, text);
    } else {
        gw_warn("%s", text);
    }
}

void gw_forget_warnings(void) {
    pthread_mutex_lock(&given.mutex);
    free(given.items);
    given.items = NULL;
    given.count = given.capacity = 0;
    pthread_mutex_unlock(&given.mutex);
}
