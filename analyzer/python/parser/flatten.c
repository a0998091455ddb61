/* Turns CPython's tree into the image of syntax/tree.h. This library is loaded by serve.py: the same walk in Python
 * would take several times as long as parsing. */
#include "analyzer/python/parser/stable_abi.h"
#include "analyzer/python/syntax/tree.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELDS = 8, MAX_NAME = 32, CLASS_SLOTS = 1024, PLACE_PARTS = 4, FIRST_CAPACITY = 1 << 16 };

typedef struct {
    char form; /* '[', '*', '$', '^', or a letter for a plain child */
    PyObject *name;
} field;

/* What to do with the instances of one class. */
typedef struct {
    PyObject *type;
    uint8_t kind, detail;
    bool is_constant, has_place;
    int field_count;
    field fields[MAX_FIELDS];
} recipe;

typedef struct {
    char *bytes;
    size_t size, capacity;
} buffer;

typedef struct {
    buffer nodes, texts;
    PyObject *numbers; /* of the texts */
    uint32_t text_count;
    bool yields, failed;
} image;

typedef struct {
    const char *class_name, *fields;
    uint8_t kind, detail;
} row;

#define SYNTAX_ROW(name, class_name, fields) {class_name, fields, GW_PY_##name, 0},
#define OPERATOR_ROW(name, class_name, method) {class_name, "", GW_PY_OPERATOR, GW_PY_##name},
static const row rows[] = {{"NoneType", "", GW_PY_NOTHING, 0},
                           {"list", "", GW_PY_SEQUENCE, 0},
                           {"str", "", GW_PY_TEXT, 0},
                           {"int", "", GW_PY_INTEGER, 0},
                           {"float", "", GW_PY_REAL, 0},
                           {"bool", "", GW_PY_BOOLEAN, 0},
                           {"ellipsis", "", GW_PY_ELLIPSIS, 0},
                           {"Constant", "value", GW_PY_OTHER, 0},
                           GW_PY_SYNTAX(SYNTAX_ROW) GW_PY_OPERATORS(OPERATOR_ROW)};

/* The helper has one thread, and these last as long as its interpreter. */
static recipe recipes[CLASS_SLOTS];
static PyObject *place_names[PLACE_PARTS];

static void read_fields(recipe *made, const char *fields) {
    while (*fields) {
        size_t length = strcspn(fields, " ");
        size_t skipped = strchr("[*$^", *fields) != NULL;
        char name[MAX_NAME] = {0};
        memcpy(name, fields + skipped, length - skipped - (*fields == '['));
        made->fields[made->field_count++] = (field){*fields, PyUnicode_InternFromString(name)};
        fields += length + (fields[length] == ' ');
    }
}

static void learn(recipe *made, PyObject *type, PyObject *instance) {
    *made = (recipe){.type = type, .kind = GW_PY_OTHER};
    PyObject *name = PyObject_GetAttrString(type, "__name__");
    PyObject *bytes = PyUnicode_AsEncodedString(name, "utf-8", "replace");
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (strcmp(rows[i].class_name, PyBytes_AsString(bytes)) == 0) {
            made->kind = rows[i].kind;
            made->detail = rows[i].detail;
            made->is_constant = rows[i].kind == GW_PY_OTHER;
            read_fields(made, rows[i].fields);
        }
    }
    PyObject *line = PyObject_GetAttr(instance, place_names[0]);
    made->has_place = line != NULL;
    PyErr_Clear();
    Py_DecRef(line);
    Py_DecRef(bytes);
    Py_DecRef(name);
}

static const recipe *recipe_for(PyObject *object) {
    PyObject *type = PyObject_Type(object);
    size_t slot = ((uintptr_t)type / sizeof(max_align_t)) % CLASS_SLOTS;
    while (recipes[slot].type && recipes[slot].type != type) {
        slot = (slot + 1) % CLASS_SLOTS;
    }
    if (recipes[slot].type) {
        Py_DecRef(type);
    } else {
        learn(&recipes[slot], type, object);
    }
    return &recipes[slot];
}

/* Adds zeros. */
static bool extend(image *made, buffer *target, size_t size) {
    if (target->size + size > target->capacity || !target->bytes) {
        size_t capacity = 2 * (target->size + size) + FIRST_CAPACITY;
        char *bytes = realloc(target->bytes, capacity);
        if (!bytes) {
            made->failed = true;
            return false;
        }
        *target = (buffer){bytes, target->size, capacity};
    }
    memset(target->bytes + target->size, 0, size);
    target->size += size;
    return true;
}

static gw_py_node *node_at(const image *made, size_t index) {
    return (gw_py_node *)(made->nodes.bytes + sizeof(gw_py_image_header)) + index;
}

static size_t node_count(const image *made) {
    return (made->nodes.size - sizeof(gw_py_image_header)) / sizeof(gw_py_node);
}

static void set_text(image *made, size_t index, PyObject *text) {
    PyObject *known = PyDict_GetItem(made->numbers, text);
    node_at(made, index)->has_text = true;
    node_at(made, index)->integer = known ? PyLong_AsLongLong(known) : ++made->text_count;
    if (known) {
        return;
    }
    PyObject *number = PyLong_FromLongLong(made->text_count);
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "replace");
    made->failed |= !number || !bytes || PyDict_SetItem(made->numbers, text, number) != 0;
    size_t size = made->failed ? 0 : strlen(PyBytes_AsString(bytes));
    if (!made->failed && extend(made, &made->texts, size + 1)) {
        memcpy(made->texts.bytes + made->texts.size - size - 1, PyBytes_AsString(bytes), size);
    }
    Py_DecRef(bytes);
    Py_DecRef(number);
}

static void set_place(gw_py_node *node, PyObject *object) {
    long long parts[PLACE_PARTS];
    for (int i = 0; i < PLACE_PARTS; i++) {
        PyObject *number = PyObject_GetAttr(object, place_names[i]);
        parts[i] = number ? PyLong_AsLongLong(number) : -1;
        Py_DecRef(number);
        if (parts[i] < 0) {
            PyErr_Clear();
            return;
        }
    }
    node->line = (uint32_t)parts[0];
    node->last_line = (uint32_t)parts[1];
    node->column = (uint16_t)(parts[2] < UINT16_MAX ? parts[2] : UINT16_MAX);
    node->end_column = (uint16_t)(parts[3] < UINT16_MAX ? parts[3] : UINT16_MAX);
}

/* Returns the index of the first. */
static size_t reserve_children(image *made, size_t parent, size_t count) {
    size_t first = node_count(made);
    if (extend(made, &made->nodes, count * sizeof(gw_py_node))) {
        node_at(made, parent)->children = (uint32_t)(first - parent);
        node_at(made, parent)->count = (uint32_t)count;
    }
    return first;
}

static void fill(image *made, size_t index, PyObject *object);

static size_t fill_elements(image *made, size_t first, PyObject *list) {
    ssize_t count = PyList_Size(list);
    for (ssize_t i = 0; i < count; i++) {
        fill(made, first + (size_t)i, PyList_GetItem(list, i));
    }
    return (size_t)count;
}

static void fill_fields(image *made, size_t index, PyObject *object, const recipe *plan) {
    PyObject *values[MAX_FIELDS] = {NULL};
    size_t count = 0;
    for (int i = 0; i < plan->field_count && !made->failed; i++) {
        char form = plan->fields[i].form;
        values[i] = PyObject_GetAttr(object, plan->fields[i].name);
        made->failed |= !values[i];
        count += form == '*' && values[i] ? (size_t)PyList_Size(values[i]) : form != '$' && form != '^';
    }
    size_t next = plan->is_constant ? index : reserve_children(made, index, count);
    for (int i = 0; i < plan->field_count && !made->failed; i++) {
        char form = plan->fields[i].form;
        if (form == '*') {
            next += fill_elements(made, next, values[i]);
        } else if (form == '^') {
            node_at(made, index)->detail = recipe_for(values[i])->detail;
        } else if (form != '$') {
            fill(made, next++, values[i]);
        } else if (recipe_for(values[i])->kind == GW_PY_TEXT) {
            set_text(made, index, values[i]);
        }
    }
    for (int i = 0; i < plan->field_count; i++) {
        Py_DecRef(values[i]);
    }
}

static void fill_function(image *made, size_t index, PyObject *object, const recipe *plan) {
    bool outer_yields = made->yields;
    made->yields = false;
    fill_fields(made, index, object, plan);
    node_at(made, index)->detail = made->yields ? GW_PY_YIELDS : 0;
    made->yields = outer_yields;
}

static void fill(image *made, size_t index, PyObject *object) {
    if (made->failed) {
        return;
    }
    const recipe *plan = recipe_for(object);
    gw_py_node *node = node_at(made, index);
    node->kind = plan->kind;
    node->detail = plan->detail;
    if (plan->has_place) {
        set_place(node, object);
    }
    made->yields |= plan->kind == GW_PY_YIELD || plan->kind == GW_PY_YIELD_FROM;
    int overflow = 0;
    switch (plan->kind) {
    case GW_PY_SEQUENCE:
        fill_elements(made, reserve_children(made, index, (size_t)PyList_Size(object)), object);
        break;
    case GW_PY_TEXT:
        set_text(made, index, object);
        break;
    case GW_PY_INTEGER:
        node->integer = PyLong_AsLongLongAndOverflow(object, &overflow);
        node->kind = overflow ? GW_PY_OTHER : GW_PY_INTEGER;
        break;
    case GW_PY_REAL:
        node->real = PyFloat_AsDouble(object);
        break;
    case GW_PY_BOOLEAN:
        node->integer = PyObject_IsTrue(object);
        break;
    case GW_PY_DEF:
    case GW_PY_ASYNC_DEF:
    case GW_PY_LAMBDA:
        fill_function(made, index, object, plan);
        break;
    default:
        fill_fields(made, index, object, plan);
    }
}

__attribute__((visibility("default"))) PyObject *gw_py_flatten(PyObject *tree);

PyObject *gw_py_flatten(PyObject *tree) {
    static const char *const places[PLACE_PARTS] = {"lineno", "end_lineno", "col_offset", "end_col_offset"};
    for (int i = 0; i < PLACE_PARTS; i++) {
        place_names[i] = place_names[i] ? place_names[i] : PyUnicode_InternFromString(places[i]);
    }
    image made = {.numbers = PyDict_New()};
    if (made.numbers && extend(&made, &made.nodes, sizeof(gw_py_image_header) + sizeof(gw_py_node))) {
        fill(&made, 0, tree);
        *(gw_py_image_header *)made.nodes.bytes = (gw_py_image_header){(uint32_t)node_count(&made), made.text_count};
    }
    PyObject *result = NULL;
    if (made.numbers && !made.failed && extend(&made, &made.nodes, made.texts.size)) {
        if (made.texts.bytes) {
            memcpy(made.nodes.bytes + made.nodes.size - made.texts.size, made.texts.bytes, made.texts.size);
        }
        result = PyBytes_FromStringAndSize(made.nodes.bytes, (ssize_t)made.nodes.size);
    }
    free(made.nodes.bytes);
    free(made.texts.bytes);
    Py_DecRef(made.numbers);
    return result ? result : PyErr_NoMemory();
}
