/* What the methods of texts are made of. With an argument that is unknown, so is the result. */
#include "analyzer/python/intrinsics/intrinsics.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { MOST_PIECES = 4096, LONGEST_TEXT = 1 << 20 };

static const char SPACES[] = " \t\n\r\f\v";

static gw_value vague(gw_py_run *run, const gw_value *in, const void *context) {
    const gw_py_native *native = context;
    bool has_second = strchr(native->parameters, ' ') != NULL;
    return gw_py_derive(run, native->name, in[0], has_second ? in[1] : GW_PY_NONE);
}

static gw_value taken_text(char *text) {
    gw_value value = gw_py_new_text(text);
    g_free(text);
    return value;
}

GW_PY_INTRINSIC(str) {
    return gw_py_str(run, in[0]);
}

GW_PY_INTRINSIC(format) {
    return gw_py_format(run, in[0], in[1]);
}

GW_PY_INTRINSIC(lower) {
    return gw_py_text_in(in[0]) ? taken_text(g_ascii_strdown(in[0].text, -1)) : vague(run, in, context);
}

GW_PY_INTRINSIC(upper) {
    return gw_py_text_in(in[0]) ? taken_text(g_ascii_strup(in[0].text, -1)) : vague(run, in, context);
}

GW_PY_INTRINSIC(find) {
    if (!gw_py_text_in(in[0]) || !gw_py_text_in(in[1])) {
        return vague(run, in, context);
    }
    const char *found =
        gw_same_value(in[2], GW_PY_TRUE) ? g_strrstr(in[0].text, in[1].text) : strstr(in[0].text, in[1].text);
    return gw_int(found ? g_utf8_pointer_to_offset(in[0].text, found) : -1);
}

GW_PY_INTRINSIC(has_affix) {
    if (!gw_py_text_in(in[0]) || !gw_py_text_in(in[1])) {
        return vague(run, in, context);
    }
    bool at_end = gw_same_value(in[2], GW_PY_TRUE);
    return gw_py_bool(at_end ? g_str_has_suffix(in[0].text, in[1].text) : g_str_has_prefix(in[0].text, in[1].text));
}

GW_PY_INTRINSIC(strip) {
    const char *letters = in[1].kind == GW_VALUE_NONE ? SPACES : gw_py_text_in(in[1]);
    if (!gw_py_text_in(in[0]) || !letters) {
        return vague(run, in, context);
    }
    const char *start = in[0].text + (gw_same_value(in[2], GW_PY_TRUE) ? strspn(in[0].text, letters) : 0);
    size_t length = strlen(start);
    while (gw_same_value(in[3], GW_PY_TRUE) && length && strchr(letters, start[length - 1])) {
        length--;
    }
    return taken_text(g_utf8_make_valid(start, (gssize)length));
}

GW_PY_INTRINSIC(split) {
    const char *separator = gw_py_text_in(in[1]);
    if (!gw_py_text_in(in[0]) || in[2].kind != GW_VALUE_INT ||
        (separator ? !*separator : in[1].kind != GW_VALUE_NONE)) {
        return vague(run, in, context);
    }
    gw_py_object *pieces = gw_py_new(run, GW_PY_IS_LIST);
    const char *rest = in[0].text + (separator ? 0 : strspn(in[0].text, SPACES));
    for (int64_t cuts = in[2].number; separator || *rest; cuts--) {
        const char *end = cuts == 0 ? NULL : separator ? strstr(rest, separator) : strpbrk(rest, SPACES);
        gw_py_append(run, pieces, gw_py_text(gw_py_intern_part(rest, end ? (size_t)(end - rest) : strlen(rest))));
        if (!end) {
            break;
        }
        if (pieces->list.items.count == MOST_PIECES) {
            return vague(run, in, context);
        }
        rest = end + (separator ? strlen(separator) : strspn(end, SPACES));
    }
    run->sim.space.cost += pieces->list.items.count;
    return gw_py_value(pieces);
}

GW_PY_INTRINSIC(replace) {
    if (!gw_py_text_in(in[0]) || !gw_py_text_in(in[1]) || !gw_py_text_in(in[2]) || in[3].kind != GW_VALUE_INT ||
        strlen(in[0].text) * strlen(in[2].text) > LONGEST_TEXT) {
        return vague(run, in, context);
    }
    GString *text = g_string_new(in[0].text);
    if (in[3].number != 0) {
        g_string_replace(text, in[1].text, in[2].text, (guint)CLAMP(in[3].number, 0, INT32_MAX));
    }
    return taken_text(g_string_free(text, FALSE));
}

GW_PY_INTRINSIC(matches) {
    if (!gw_py_text_in(in[0]) || !gw_py_text_in(in[1])) {
        return vague(run, in, context);
    }
    /* The limit keeps a pattern that backtracks without end from holding up the check. */
    g_autofree char *pattern = g_strconcat("(*LIMIT_MATCH=100000)", in[0].text, NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;
    run->sim.space.cost += 100;
    if (!regex || !g_regex_match_full(regex, in[1].text, -1, 0, 0, &match, &error)) {
        return !regex || error ? vague(run, in, context) : GW_PY_NONE;
    }
    int ends[2];
    gw_py_object *groups = gw_py_new(run, GW_PY_IS_TUPLE);
    for (int i = 1; i <= g_regex_get_capture_count(regex); i++) {
        bool took_part = i < g_match_info_get_match_count(match) &&
                         g_match_info_fetch_pos(match, i, &ends[0], &ends[1]) && ends[0] >= 0;
        gw_py_append(run, groups, took_part ? taken_text(g_match_info_fetch(match, i)) : GW_PY_NONE);
    }
    g_match_info_fetch_pos(match, 0, &ends[0], &ends[1]);
    return GW_PY_TUPLE_OF(run, gw_int(g_utf8_strlen(in[1].text, ends[0])), gw_int(g_utf8_strlen(in[1].text, ends[1])),
                          gw_py_value(groups));
}

static gw_value not_a_number(gw_py_run *run, const gw_value *in, const void *context) {
    bool is_refused = in[0].kind == GW_VALUE_TEXT || in[0].kind == GW_VALUE_NONE;
    if (is_refused && gw_py_raise_if_awaited(run, in[0].kind == GW_VALUE_TEXT ? "ValueError" : "TypeError")) {
        return GW_PY_NONE;
    }
    return in[0].kind == GW_VALUE_UNKNOWN && !gw_sim_is_tensor(in[0]) ? in[0] : vague(run, in, context);
}

GW_PY_INTRINSIC(to_float) {
    gw_value number = gw_py_number(in[0]);
    if (number.kind == GW_VALUE_INT || number.kind == GW_VALUE_REAL) {
        return gw_real(gw_as_real(number));
    }
    char *end = NULL;
    double real = gw_py_text_in(in[0]) ? g_ascii_strtod(in[0].text, &end) : 0;
    return end && end != in[0].text && !end[strspn(end, SPACES)] ? (isnan(real) ? gw_py_unknown(run) : gw_real(real))
                                                                 : not_a_number(run, in, context);
}

GW_PY_INTRINSIC(to_int) {
    gw_value number = gw_py_number(in[0]);
    if (number.kind == GW_VALUE_INT || (number.kind == GW_VALUE_REAL && fabs(number.real) < 0x1p62)) {
        return number.kind == GW_VALUE_INT ? number : gw_int((int64_t)number.real);
    }
    char *end = NULL;
    errno = 0;
    int64_t integer = gw_py_text_in(in[0]) ? g_ascii_strtoll(in[0].text, &end, 10) : 0;
    return end && end != in[0].text && !errno && !end[strspn(end, SPACES)] ? gw_int(integer)
                                                                           : not_a_number(run, in, context);
}

GW_PY_INTRINSIC(code_of) {
    return gw_py_text_in(in[0]) ? gw_int(g_utf8_get_char(in[0].text)) : vague(run, in, context);
}

GW_PY_INTRINSIC(letter_of) {
    char bytes[8] = {0};
    bool is_letter = in[0].kind == GW_VALUE_INT && in[0].number > 0 && in[0].number < INT32_MAX &&
                     g_unichar_validate((gunichar)in[0].number);
    return is_letter && g_unichar_to_utf8((gunichar)in[0].number, bytes) ? gw_py_new_text(bytes)
                                                                         : vague(run, in, context);
}

const gw_py_native gw_py_text_intrinsics[] = {
    {"to_str", "value", str, 0, true},
    {"format", "value specification", format, 2, true},
    {"lower", "text", lower, 1, true},
    {"upper", "text", upper, 1, true},
    {"find", "text part from_end", find, 7, true},
    {"has_affix", "text part at_end", has_affix, 7, true},
    {"strip", "text letters left right", strip, 15, true},
    {"split", "text separator most", split, 7, true},
    {"replace", "text old new most", replace, 15, true},
    {"matches", "pattern text", matches, 3, true},
    {"to_float", "value", to_float, 1, true},
    {"to_int", "value", to_int, 1, true},
    {"code_of", "letter", code_of, 1, true},
    {"letter_of", "code", letter_of, 1, true},
    {0},
};
