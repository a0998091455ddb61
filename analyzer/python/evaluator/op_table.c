#include "analyzer/python/evaluator/op_table.h"

#include "analyzer/python/syntax/embedded.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const char *text_at(const json_t *record, const char *key) {
    const char *text = json_string_value(json_object_get(record, key));
    return text ? gw_py_intern(text) : NULL;
}

static bool flag_at(const json_t *record, const char *key) {
    return json_is_true(json_object_get(record, key));
}

static int index_of(const gw_py_op *op, const char *name) {
    for (int i = 0; name && i < op->argument_count; i++) {
        if (strcmp(op->arguments[i], name + (name[0] == '*')) == 0) {
            return i;
        }
    }
    return GW_PY_NO_INDEX;
}

static unsigned bits_at(const gw_py_op *op, const json_t *record, const char *key) {
    const json_t *names = json_object_get(record, key);
    unsigned bits = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        int index = index_of(op, json_string_value(json_array_get(names, i)));
        bits |= index == GW_PY_NO_INDEX ? 0 : 1U << index;
    }
    return bits;
}

static int version_at(const json_t *record, const char *key, int otherwise) {
    const char *text = text_at(record, key);
    char *rest = NULL;
    int major = text ? (int)strtol(text, &rest, 10) : 0;
    return text ? GW_TORCH(major, (int)strtol(rest + 1, NULL, 10)) : otherwise;
}

static gw_py_op_save read_save(const gw_py_op *op, const json_t *record) {
    const char *what = text_at(record, "what");
    int argument = index_of(op, what);
    return (gw_py_op_save){.argument = argument,
                           .result = argument == GW_PY_NO_INDEX ? (int)strtol(what + strlen("result"), NULL, 10)
                                                                : GW_PY_NO_INDEX,
                           .needed_for = bits_at(op, record, "for"),
                           .since = version_at(record, "since", 0),
                           .until = version_at(record, "until", GW_TORCH_ANY_LATER),
                           .is_read = flag_at(record, "read"),
                           .if_dense = flag_at(record, "if_dense")};
}

static void read_lists(gw_py_op *op, const json_t *record) {
    const json_t *saves = json_object_get(record, "saves");
    const json_t *results = json_object_get(record, "results");
    g_assert(json_array_size(saves) <= GW_PY_MAX_OP_SAVES && json_array_size(results) <= GW_PY_MAX_OP_RESULTS);
    for (; (size_t)op->save_count < json_array_size(saves); op->save_count++) {
        op->saves[op->save_count] = read_save(op, json_array_get(saves, (size_t)op->save_count));
    }
    for (size_t i = 0; i < json_array_size(results); i++, op->result_count++) {
        char kind = json_string_value(json_array_get(results, i))[0];
        const char *field = json_string_value(json_array_get(json_object_get(record, "fields"), i));
        op->results[i] = kind == 't' ? GW_PY_GIVES_TENSOR : kind == 'p' ? GW_PY_GIVES_PLAIN : GW_PY_GIVES_VALUE;
        op->fields[i] = field ? gw_py_intern(field) : NULL;
    }
}

static gw_py_op *read_op(const json_t *record) {
    gw_py_op *op = g_new(gw_py_op, 1);
    *op = (gw_py_op){.callable = {.kind = GW_PY_IS_OP, .alive = GW_ALWAYS, .op = op},
                     .name = text_at(record, "op"),
                     .variadic = GW_PY_NO_INDEX,
                     .inplace = text_at(record, "inplace"),
                     .holds = flag_at(record, "holds"),
                     .is_linear = flag_at(record, "linear"),
                     .may_copy = flag_at(record, "may_copy"),
                     .is_strided = flag_at(record, "strided"),
                     .gives_many = flag_at(record, "many")};
    const json_t *arguments = json_object_get(record, "args");
    g_assert(json_array_size(arguments) <= GW_PY_MAX_OP_ARGUMENTS);
    for (; (size_t)op->argument_count < json_array_size(arguments); op->argument_count++) {
        const char *name = json_string_value(json_array_get(arguments, (size_t)op->argument_count));
        op->variadic = name[0] == '*' ? op->argument_count : op->variadic;
        op->arguments[op->argument_count] = gw_py_intern(name + (name[0] == '*'));
    }
    op->writes = index_of(op, text_at(record, "writes"));
    op->view = index_of(op, text_at(record, "view"));
    op->inplace_flag = op->inplace ? index_of(op, "inplace") : GW_PY_NO_INDEX;
    op->tensors = bits_at(op, record, "tensors");
    op->differentiable = bits_at(op, record, "grad");
    read_lists(op, record);
    return op;
}

static gw_py_ops *read_table(void) {
    gw_py_ops *ops = g_new(gw_py_ops, 1);
    *ops = (gw_py_ops){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    json_t *records = json_loads(gw_py_embedded("ops/ops.json"), 0, NULL);
    for (size_t i = 0; i < json_array_size(records); i++) {
        gw_py_op *op = read_op(json_array_get(records, i));
        const json_t *names = json_object_get(json_array_get(records, i), "names");
        g_hash_table_insert(ops->by_op, (gpointer)op->name, op);
        for (size_t j = 0; j < json_array_size(names); j++) {
            const char *name = json_string_value(json_array_get(names, j));
            g_hash_table_insert(ops->by_name, (gpointer)gw_py_intern(name), op);
            if (g_str_has_prefix(name, "Tensor.")) {
                g_hash_table_insert(ops->by_method, (gpointer)gw_py_intern(name + strlen("Tensor.")), op);
            }
        }
    }
    json_decref(records);
    return ops;
}

const gw_py_ops *gw_py_op_table(void) {
    static gw_py_ops *table;
    if (g_once_init_enter(&table)) {
        g_once_init_leave(&table, read_table());
    }
    return table;
}
