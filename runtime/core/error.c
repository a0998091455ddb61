#include "runtime/core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/core/site.h"

static _Thread_local gw_status pending;
static _Thread_local bool unrecovered, was_read;
static _Thread_local char message[GW_MESSAGE_BYTES];

static size_t write_site(void) {
    gw_call_site site = gw_current_site();
    if (!site.file) {
        return 0;
    }
    int length = snprintf(message, GW_MESSAGE_BYTES / 2, "%s:%d: %s: ", site.file, site.line, site.function);
    return length < 0 || length >= GW_MESSAGE_BYTES / 2 ? 0 : (size_t)length;
}

static bool becomes_pending(gw_status status) {
    if (pending != GW_OK) {
        return false;
    }
    pending = status;
    unrecovered = true;
    was_read = false;
    return true;
}

bool gw_fail_again(gw_status status, const char *earlier_message) {
    if (becomes_pending(status)) {
        snprintf(message, sizeof message, "%s", earlier_message);
    }
    return false;
}

bool gw_fail(gw_status status, const char *format, ...) {
    if (!becomes_pending(status)) {
        return false;
    }
    size_t used = write_site();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, GW_MESSAGE_BYTES - used, format, arguments);
    va_end(arguments);
    return false;
}

bool gw_fail_memory(void) {
    return gw_fail(GW_ERR_MEMORY, "out of memory");
}

bool gw_failed(void) {
    return pending != GW_OK;
}

const char *gw_unrecovered_failure(void) {
    return unrecovered ? message : NULL;
}

void gw_note_recovery(void) {
    unrecovered = false;
}

void gw_fail_null(const char *name) {
    gw_fail(GW_ERR_ARGUMENT, "`%s` is NULL", name);
}

bool gw_kernel_ok(const char *kernel_error) {
    return !kernel_error || gw_fail(GW_ERR_DEVICE, "%s", kernel_error);
}

void gw_warn(const char *format, ...) {
    char text[GW_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (gw_world_size() > 1) {
        fprintf(stderr, "gradwatch: warning: rank %d: %s\n", gw_rank(), text);
    } else {
        fprintf(stderr, "gradwatch: warning: %s\n", text);
    }
}

void *gw_calloc(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        gw_fail_memory();
    }
    return memory;
}

bool gw_failure_was_overlooked(void) {
    return pending != GW_OK && !was_read;
}

const char *gw_last_error(void) {
    was_read = true;
    return message;
}

gw_status gw_check(void) {
    gw_status status = pending;
    pending = GW_OK;
    return status;
}
