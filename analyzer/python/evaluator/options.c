/* The program's options. Each that varies gets guards of its own, so that a finding can say which values it needs. */
#include "analyzer/python/evaluator/evaluate.h"

enum { MOST_NAMED = 4 };

static gw_value known_option(gw_py_run *run, const char *name, gw_value usual) {
    gw_alternatives values;
    values.count = 0;
    for (guint i = 0; i < run->options->len; i++) {
        const gw_py_option *option = &g_array_index(run->options, gw_py_option, i);
        if (option->name == name && (values.count || gw_same_value(option->value, usual))) {
            gw_alternatives_add(GW_PY_SPACE(run), &values, option->guard, option->value);
        } else if (values.count) {
            break;
        }
    }
    gw_value value = values.count ? values.items[0].value : GW_PY_ABSENT;
    for (size_t i = 1; i < values.count; i++) {
        value = gw_choose(GW_PY_SPACE(run), values.items[i].guard, values.items[i].value, value);
    }
    return value;
}

gw_value gw_py_option_value(gw_py_run *run, const char *name, gw_value usual, const gw_py_items *others,
                            bool is_needed) {
    gw_py_variation least = is_needed ? GW_PY_VARY_NEEDED : GW_PY_VARY_ALL;
    if (run->setup.variation < least || others->count == 0) {
        return usual;
    }
    gw_value value = known_option(run, name, usual);
    if (!gw_py_is_absent(value)) {
        return value;
    }
    gw_guards *guards = GW_PY_GUARDS(run);
    gw_guard left = gw_guard_variable(guards);
    gw_py_option option = {name, gw_not(guards, left), usual, true, is_needed};
    g_array_append_val(run->options, option);
    value = usual;
    for (uint32_t i = 0; i < others->count; i++) {
        gw_guard guard = i + 1 == others->count ? left : gw_and(guards, left, gw_guard_variable(guards));
        option = (gw_py_option){name, guard, others->items[i].value, false, is_needed};
        g_array_append_val(run->options, option);
        left = gw_without(guards, left, guard);
        value = gw_choose(GW_PY_SPACE(run), guard, option.value, value);
    }
    return value;
}

/* Those that make the job parallel come last, since a finding most likely needs them anyway. */
gw_guard gw_py_nearest_defaults(gw_py_run *run, gw_guard paths) {
    for (int is_needed = 0; is_needed <= 1; is_needed++) {
        for (guint i = 0; i < run->options->len; i++) {
            const gw_py_option *option = &g_array_index(run->options, gw_py_option, i);
            if (option->is_default && option->is_needed == is_needed) {
                gw_guard narrower = gw_and(GW_PY_GUARDS(run), paths, option->guard);
                paths = narrower == GW_NEVER ? paths : narrower;
            }
        }
    }
    return paths;
}

static void describe(GString *text, const gw_py_option *option) {
    gw_value value = option->value;
    bool is_flag =
        option->name[0] == '-' && (gw_same_value(value, GW_PY_TRUE) || g_str_has_prefix(option->name, "--no"));
    g_string_append(text, option->name);
    if (value.kind == GW_VALUE_TEXT) {
        g_string_append_printf(text, " %s", value.text);
    } else if (value.kind == GW_VALUE_INT) {
        g_string_append_printf(text, " %" G_GINT64_FORMAT, value.number);
    } else if (value.kind == GW_VALUE_UNKNOWN) {
        g_string_append(text, " above 1");
    } else if (!is_flag && gw_py_as(value, GW_PY_IS_CONSTANT)) {
        g_string_append(text, gw_same_value(value, GW_PY_TRUE) ? " True" : " False");
    }
}

const char *gw_py_needed_options(gw_py_run *run, gw_guard paths) {
    paths = gw_py_nearest_defaults(run, paths);
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned named = 0;
    for (guint i = 0; i < run->options->len; i++) {
        const gw_py_option *option = &g_array_index(run->options, gw_py_option, i);
        gw_guard narrower = gw_and(GW_PY_GUARDS(run), paths, option->guard);
        if (!option->is_default && narrower != GW_NEVER && named++ < MOST_NAMED) {
            describe(g_string_append(text, text->len ? ", " : "It happens with "), option);
        }
        paths = narrower == GW_NEVER ? paths : narrower;
    }
    return named ? gw_py_intern_format("%s%s.", text->str, named > MOST_NAMED ? " and more" : "") : NULL;
}
