/* Making texts. The text of an unknown is that unknown, so that `int(str(n))` is `n` again. */
#include "analyzer/python/evaluator/evaluate.h"

#include <math.h>
#include <string.h>

enum { LONGEST_TEXT = 4096, MOST_DIGITS = 17, WIDEST_FIELD = 64 };

static const char *real_text(double real) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (int precision = MOST_DIGITS - 2; precision <= MOST_DIGITS; precision++) {
        char format[8];
        g_snprintf(format, sizeof format, "%%.%dg", precision);
        if (g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, format, real), NULL) == real) {
            break;
        }
    }
    return gw_py_intern_format("%s%s", digits, isfinite(real) && !strpbrk(digits, ".e") ? ".0" : "");
}

static gw_value str_of_one(gw_py_run *run, const gw_value *value, const void *context) {
    (void)context;
    if (gw_py_as(*value, GW_PY_IS_CONSTANT)) {
        return gw_py_new_text(gw_same_value(*value, GW_PY_TRUE)    ? "True"
                              : gw_same_value(*value, GW_PY_FALSE) ? "False"
                                                                   : "Ellipsis");
    }
    gw_value method = value->kind == GW_VALUE_OBJECT ? gw_py_special(run, *value, gw_py_name.str) : GW_PY_ABSENT;
    switch (value->kind) {
    case GW_VALUE_INT:
        return gw_py_text(gw_py_intern_format("%" G_GINT64_FORMAT, value->number));
    case GW_VALUE_REAL:
        return gw_py_text(real_text(value->real));
    case GW_VALUE_NONE:
        return gw_py_new_text("None");
    case GW_VALUE_TEXT:
        return *value;
    case GW_VALUE_UNKNOWN:
        return gw_sim_is_tensor(*value) && !gw_sim_tensor_of(&run->sim, *value)->is_stand_in ? gw_py_unknown(run)
                                                                                             : *value;
    default:
        return gw_py_is_absent(method) ? gw_py_derive(run, gw_py_name.str, *value, GW_PY_NONE)
                                       : gw_py_call_values(run, method, NULL, 0);
    }
}

gw_value gw_py_str(gw_py_run *run, gw_value value) {
    return gw_py_spread_data(run, &value, (gw_py_spreading){str_of_one, NULL, 1, 1, 0});
}

/* Of the specifications, only an integer's width, as in "03d", is followed: it may be part of a layer's name. */
gw_value gw_py_format(gw_py_run *run, gw_value value, gw_value specification) {
    const char *form = specification.kind == GW_VALUE_TEXT ? specification.text : NULL;
    if (specification.kind == GW_VALUE_NONE || (form && (!*form || strcmp(form, "s") == 0 || strcmp(form, "d") == 0))) {
        return gw_py_str(run, value);
    }
    char *end = NULL;
    int64_t width = form ? g_ascii_strtoll(form, &end, 10) : 0;
    if (value.kind != GW_VALUE_INT || width <= 0 || width > WIDEST_FIELD || (*end && strcmp(end, "d") != 0)) {
        return gw_py_unknown(run);
    }
    return gw_py_text(*form == '0' ? gw_py_intern_format("%0*" G_GINT64_FORMAT, (int)width, value.number)
                                   : gw_py_intern_format("%*" G_GINT64_FORMAT, (int)width, value.number));
}

static gw_value concatenate(gw_py_run *run, const gw_value *parts, const void *context) {
    (void)context;
    for (int i = 0; i < 2; i++) {
        if (parts[i].kind == GW_VALUE_TEXT && !*parts[i].text) {
            return parts[1 - i];
        }
    }
    if (parts[0].kind != GW_VALUE_TEXT || parts[1].kind != GW_VALUE_TEXT ||
        strlen(parts[0].text) + strlen(parts[1].text) > LONGEST_TEXT) {
        return gw_py_derive(run, gw_py_name.str, parts[0], parts[1]);
    }
    g_autofree char *joined = g_strconcat(parts[0].text, parts[1].text, NULL);
    run->sim.space.cost += strlen(joined) / 16;
    return gw_py_new_text(joined);
}

gw_value gw_py_concatenate(gw_py_run *run, gw_value a, gw_value b) {
    return gw_py_spread_data(run, (gw_value[]){a, b}, (gw_py_spreading){concatenate, NULL, 2, 3, 0});
}
