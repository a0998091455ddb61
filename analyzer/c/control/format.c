/* Enough of printf to follow the names that programs give their layers. */
#include "analyzer/c/control/call.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_WIDTH = 64 };

/* `specification` is what follows the percent sign. Returns its end, or NULL if the text cannot be known. */
static const char *append_argument(gw_space *space, GString *text, const char *specification, gw_value argument) {
    char *rest;
    uint64_t width = g_ascii_strtoull(specification, &rest, 10);
    rest += strspn(rest, "hljzt");
    if (width > MAX_WIDTH || strchr("+- ", *specification)) {
        return NULL;
    }
    const char *inserted = *rest == 's' && width == 0 ? gw_read_text(space, argument) : NULL;
    if (inserted) {
        g_string_append(text, inserted);
    } else if (argument.kind == GW_VALUE_INT && *rest == 'c' && width == 0) {
        g_string_append_c(text, (char)argument.number);
    } else if (argument.kind == GW_VALUE_INT && *rest && strchr("diu", *rest)) {
        g_string_append_printf(text, *specification == '0' ? "%0*" PRId64 : "%*" PRId64, (int)width, argument.number);
    } else {
        return NULL;
    }
    return rest + 1;
}

char *gw_library_format(gw_space *space, const gw_value *arguments, size_t count, const gw_trend **trend) {
    const char *format = gw_read_text(space, arguments[0]);
    GString *text = g_string_new(NULL);
    size_t next = 1;
    while (format && *format) {
        if (*format != '%' || format[1] == '%') {
            g_string_append_c(text, *format);
            format += *format == '%' ? 2 : 1;
        } else if (next < count) {
            gw_value argument = arguments[next++];
            *trend = argument.kind == GW_VALUE_INT && argument.trend ? argument.trend : *trend;
            format = append_argument(space, text, format + 1, argument);
        } else {
            format = NULL;
        }
    }
    return g_string_free(text, format == NULL);
}
