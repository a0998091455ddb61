/* Collecting a call's arguments, and binding them to parameters. Either may be there on only some paths. */
#include "analyzer/python/evaluator/evaluate.h"

void gw_py_arguments_init(gw_py_arguments *arguments) {
    arguments->positional = (gw_py_items){arguments->inline_items, 0, GW_PY_INLINE_ARGUMENTS};
    arguments->keywords = (gw_py_table){arguments->inline_entries, NULL, 0, GW_PY_INLINE_ARGUMENTS};
    arguments->filler = NULL;
    arguments->has_unknown_keywords = arguments->has_receiver = false;
}

void gw_py_add_argument(gw_py_run *run, gw_py_arguments *arguments, gw_value value) {
    gw_py_items_add(run, &arguments->positional, GW_ALWAYS, value);
}

void gw_py_add_starred(gw_py_run *run, gw_py_arguments *arguments, gw_value sequence) {
    const gw_py_object *elements = gw_py_elements(run, sequence);
    gw_py_add_between(run, &arguments->positional, &elements->list.items, 0, INT64_MAX);
    arguments->filler = elements->list.filler ? elements->list.filler : arguments->filler;
}

void gw_py_add_keywords(gw_py_run *run, gw_py_arguments *arguments, gw_value mapping) {
    const gw_py_object *dict = gw_py_as(gw_narrow(GW_PY_SPACE(run), mapping), GW_PY_IS_DICT);
    if (!dict || dict->type) {
        gw_py_object *merged = gw_py_new_mapping(run, GW_PY_IS_DICT);
        gw_py_mapping_update(run, merged, mapping);
        dict = merged;
    }
    for (uint32_t i = 0; i < dict->dict.table->count; i++) {
        gw_py_entry entry = dict->dict.table->entries[i];
        gw_value value = gw_narrow(GW_PY_SPACE(run), entry.value);
        if (entry.key.kind == GW_VALUE_TEXT && !gw_py_is_absent(value)) {
            gw_value *slot = gw_py_slot(run, &arguments->keywords, entry.key);
            *slot = gw_py_or_else(run, value, *slot);
        }
    }
    arguments->has_unknown_keywords |= dict->dict.is_open;
}

void gw_py_evaluate_arguments(gw_py_run *run, gw_py_arguments *arguments, const gw_py_node *node, uint32_t first) {
    for (uint32_t i = first; i < node->count; i++) {
        const gw_py_node *argument = gw_py_child(node, i);
        bool is_wrapped = argument->kind == GW_PY_STARRED || argument->kind == GW_PY_KEYWORD;
        gw_value value = gw_py_evaluate(run, is_wrapped ? gw_py_child(argument, 0) : argument);
        if (argument->kind == GW_PY_STARRED) {
            gw_py_add_starred(run, arguments, value);
        } else if (!is_wrapped) {
            gw_py_add_argument(run, arguments, value);
        } else if (argument->has_text) {
            *gw_py_slot(run, &arguments->keywords, gw_py_text(argument->text)) = value;
        } else {
            gw_py_add_keywords(run, arguments, value);
        }
    }
}

gw_value gw_py_argument(gw_py_run *run, const gw_py_arguments *arguments, uint32_t position, const char *name) {
    gw_value value =
        position < arguments->positional.count ? gw_py_nth(run, &arguments->positional, position) : GW_PY_ABSENT;
    const gw_value *named =
        name && arguments->keywords.count ? gw_py_find(&arguments->keywords, gw_py_text(name)) : NULL;
    return named ? gw_py_or_else(run, *named, value) : value;
}

/* An argument that may have come with an unknown `**options` is unknown, unless it has a default. */
static void bind(gw_py_run *run, gw_py_scope *scope, const char *name, gw_value given, gw_value usual,
                 const gw_py_arguments *arguments) {
    gw_value value = gw_py_or_else(run, given, usual);
    if (gw_py_is_absent(usual) && gw_py_where(run, value, GW_PY_ABSENT) != GW_NEVER) {
        value =
            gw_py_or_else(run, value, arguments->filler ? gw_py_filler(run, arguments->filler) : gw_py_unknown(run));
    }
    *gw_py_slot(run, scope->variables, gw_py_text(name)) = value;
}

static bool has_parameter(const gw_py_node *parameters, const char *name) {
    for (uint32_t i = 0; i < parameters->count; i++) {
        if (gw_py_child(parameters, i)->text == name) {
            return true;
        }
    }
    return false;
}

static gw_value other_keywords(gw_py_run *run, const gw_py_node *parameters, const gw_py_arguments *arguments) {
    gw_py_object *dict = gw_py_new_mapping(run, GW_PY_IS_DICT);
    dict->dict.is_open = arguments->has_unknown_keywords;
    for (uint32_t i = 0; i < arguments->keywords.count; i++) {
        gw_py_entry entry = arguments->keywords.entries[i];
        if (!has_parameter(gw_py_child(parameters, 1), entry.key.text) &&
            !has_parameter(gw_py_child(parameters, 4), entry.key.text)) {
            *gw_py_slot(run, dict->dict.table, entry.key) = entry.value;
        }
    }
    return gw_py_value(dict);
}

void gw_py_bind_parameters(gw_py_run *run, gw_py_scope *scope, const gw_py_object *function,
                           const gw_py_arguments *arguments) {
    const gw_py_node *parameters = gw_py_child(function->function.code.node, 0);
    const gw_py_node *only_positional = gw_py_child(parameters, 0);
    uint32_t count = only_positional->count + gw_py_child(parameters, 1)->count;
    uint32_t default_count = gw_py_child(parameters, 2)->count;
    const gw_value *defaults = function->function.defaults;
    for (uint32_t i = 0; i < count; i++) {
        bool has_keyword = i >= only_positional->count;
        const char *name = has_keyword ? gw_py_child(gw_py_child(parameters, 1), i - only_positional->count)->text
                                       : gw_py_child(only_positional, i)->text;
        gw_value usual = i + default_count >= count ? defaults[i + default_count - count] : GW_PY_ABSENT;
        bind(run, scope, name, gw_py_argument(run, arguments, i, has_keyword ? name : NULL), usual, arguments);
    }
    const gw_py_node *only_keyword = gw_py_child(parameters, 4);
    for (uint32_t i = 0; i < only_keyword->count; i++) {
        const char *name = gw_py_child(only_keyword, i)->text;
        bind(run, scope, name, gw_py_argument(run, arguments, UINT32_MAX, name), defaults[default_count + i],
             arguments);
    }
    if (gw_py_is_written(gw_py_child(parameters, 3))) {
        gw_py_object *rest = gw_py_new(run, GW_PY_IS_TUPLE);
        gw_py_add_between(run, &rest->list.items, &arguments->positional, count, INT64_MAX);
        rest->list.filler = (gw_value *)arguments->filler;
        *gw_py_slot(run, scope->variables, gw_py_text(gw_py_child(parameters, 3)->text)) = gw_py_value(rest);
    }
    if (gw_py_is_written(gw_py_child(parameters, 6))) {
        gw_value rest = other_keywords(run, parameters, arguments);
        *gw_py_slot(run, scope->variables, gw_py_text(gw_py_child(parameters, 6)->text)) = rest;
    }
}
