/* YAML and JSON texts as Python's values. One that does not parse is unknown. */
#include "analyzer/python/intrinsics/intrinsics.h"

#include <jansson.h>
#include <string.h>
#include <yaml.h>

enum { DEEPEST_NESTING = 64 };

static gw_value from_json(gw_py_run *run, json_t *node) {
    gw_py_object *made = json_is_object(node)  ? gw_py_new_mapping(run, GW_PY_IS_DICT)
                         : json_is_array(node) ? gw_py_new(run, GW_PY_IS_LIST)
                                               : NULL;
    run->sim.space.cost++;
    for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at)) {
        gw_py_mapping_set(run, made, gw_py_new_text(json_object_iter_key(at)),
                          from_json(run, json_object_iter_value(at)));
    }
    for (size_t i = 0; i < json_array_size(node); i++) {
        gw_py_append(run, made, from_json(run, json_array_get(node, i)));
    }
    return made                    ? gw_py_value(made)
           : json_is_string(node)  ? gw_py_new_text(json_string_value(node))
           : json_is_integer(node) ? gw_int(json_integer_value(node))
           : json_is_real(node)    ? gw_real(json_real_value(node))
           : json_is_boolean(node) ? gw_py_bool(json_is_true(node))
                                   : GW_PY_NONE;
}

GW_PY_INTRINSIC(parse_json) {
    json_t *root = gw_py_text_in(in[0]) ? json_loads(in[0].text, JSON_DECODE_ANY, NULL) : NULL;
    gw_value value = root ? from_json(run, root) : gw_py_derive(run, gw_py_name.dict, in[0], GW_PY_NONE);
    json_decref(root);
    return value;
}

static bool is_word(const char *text, const char *const *words) {
    g_autofree char *small = g_ascii_strdown(text, -1);
    return g_strv_contains(words, small);
}

/* As PyYAML reads it, except that "1e-4" is a number, as those who write it mean it. */
static gw_value from_scalar(const yaml_node_t *node) {
    const char *text = (const char *)node->data.scalar.value;
    if (node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE) {
        return gw_py_new_text(text);
    }
    if (is_word(text, (const char *const[]){"", "~", "null", NULL})) {
        return GW_PY_NONE;
    }
    bool is_true = is_word(text, (const char *const[]){"true", "yes", "on", NULL});
    if (is_true || is_word(text, (const char *const[]){"false", "no", "off", NULL})) {
        return gw_py_bool(is_true);
    }
    g_autoptr(GString) digits = g_string_new(text);
    g_string_replace(digits, "_", "", 0);
    bool is_numeric = text[strspn(text, "0123456789+-.eE_")] == 0 && strpbrk(text, "0123456789") && text[0] != '_';
    char *end = NULL;
    int64_t integer = g_ascii_strtoll(digits->str, &end, 10);
    if (is_numeric && !*end) {
        return g_str_has_suffix((const char *)node->tag, ":float") ? gw_real((double)integer) : gw_int(integer);
    }
    double real = g_ascii_strtod(digits->str, &end);
    return is_numeric && !*end ? gw_real(real) : gw_py_new_text(text);
}

static gw_value from_yaml(gw_py_run *run, yaml_document_t *document, int index, int depth);

static gw_value from_mapping(gw_py_run *run, yaml_document_t *document, const yaml_node_t *node, int depth) {
    gw_py_object *merged = gw_py_new_mapping(run, GW_PY_IS_DICT);
    gw_py_object *own = gw_py_new_mapping(run, GW_PY_IS_DICT);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        gw_value key = from_yaml(run, document, pair->key, depth);
        gw_value value = from_yaml(run, document, pair->value, depth);
        const gw_py_object *several = gw_py_as(value, GW_PY_IS_LIST);
        if (g_strcmp0(gw_py_text_in(key), "<<") != 0) {
            gw_py_mapping_set(run, own, key, value);
            continue;
        }
        for (uint32_t i = several ? several->list.items.count : 1; i-- > 0;) {
            gw_py_mapping_update(run, merged, several ? several->list.items.items[i].value : value);
        }
    }
    gw_py_mapping_update(run, merged, gw_py_value(own));
    return gw_py_value(merged);
}

static gw_value from_yaml(gw_py_run *run, yaml_document_t *document, int index, int depth) {
    const yaml_node_t *node = yaml_document_get_node(document, index);
    run->sim.space.cost++;
    if (!node || depth > DEEPEST_NESTING || !gw_py_may_go_on(run)) {
        return node ? gw_py_unknown(run) : GW_PY_NONE;
    }
    if (node->type != YAML_SEQUENCE_NODE) {
        return node->type == YAML_MAPPING_NODE ? from_mapping(run, document, node, depth + 1) : from_scalar(node);
    }
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top; item++) {
        gw_py_append(run, list, from_yaml(run, document, *item, depth + 1));
    }
    return gw_py_value(list);
}

GW_PY_INTRINSIC(parse_yaml) {
    gw_value value = gw_py_derive(run, gw_py_name.dict, in[0], GW_PY_NONE);
    yaml_parser_t parser;
    if (!gw_py_text_in(in[0]) || !yaml_parser_initialize(&parser)) {
        return value;
    }
    yaml_parser_set_input_string(&parser, (const unsigned char *)in[0].text, strlen(in[0].text));
    yaml_document_t document;
    if (yaml_parser_load(&parser, &document)) {
        value = from_yaml(run, &document, 1, 0);
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    return value;
}

const gw_py_native gw_py_config_intrinsics[] = {
    {"parse_json", "text", parse_json, 1, false},
    {"parse_yaml", "text", parse_yaml, 1, false},
    {0},
};
