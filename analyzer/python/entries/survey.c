#include "analyzer/python/entries/survey.h"

#include <string.h>

enum { LONGEST_CHAIN = 8 };

static bool does_something(const gw_py_node *statement) {
    const gw_py_node *test = statement->kind == GW_PY_IF ? gw_py_child(statement, 0) : NULL;
    if (test) {
        bool asks_for_main = test->kind == GW_PY_COMPARE && gw_py_child(test, 1)->has_text &&
                             gw_py_child(test, 1)->text == gw_py_name.name;
        for (uint32_t i = 0; i < gw_py_child(statement, 1)->count; i++) {
            asks_for_main |= does_something(gw_py_child(gw_py_child(statement, 1), i));
        }
        return asks_for_main;
    }
    return statement->kind == GW_PY_FOR || statement->kind == GW_PY_WHILE || statement->kind == GW_PY_WITH ||
           (statement->kind == GW_PY_TRY && gw_py_child(statement, 0)->count &&
            does_something(gw_py_child(gw_py_child(statement, 0), gw_py_child(statement, 0)->count - 1))) ||
           (statement->kind == GW_PY_EXPRESSION && gw_py_child(statement, 0)->kind == GW_PY_CALL);
}

bool gw_py_is_script(const gw_py_file *file) {
    for (uint32_t i = 0; i < file->tree->count; i++) {
        if (does_something(gw_py_child(file->tree, i))) {
            return true;
        }
    }
    return false;
}

const gw_py_node *gw_py_main_function(const gw_py_file *file) {
    for (uint32_t i = 0; i < file->tree->count; i++) {
        const gw_py_node *function = gw_py_child(file->tree, i);
        if (function->kind == GW_PY_DEF && strcmp(function->text, "main") == 0 &&
            gw_py_child(gw_py_child(function, 0), 1)->count == 0) {
            return function;
        }
    }
    return NULL;
}

static const char *called_name(const gw_py_node *node) {
    const gw_py_node *callee = node->kind == GW_PY_CALL ? gw_py_child(node, 0) : NULL;
    return callee && (callee->kind == GW_PY_ATTRIBUTE || callee->kind == GW_PY_NAME) ? callee->text : NULL;
}

static void find_backward_calls(GArray *calls, const gw_py_node *node, gw_py_target within, bool is_top) {
    if (node->kind == GW_PY_CLASS && is_top) {
        within.owner = node;
    } else if (node->kind == GW_PY_DEF && !within.function) {
        within.function = node;
    }
    const char *name = called_name(node);
    if ((name == gw_py_name.backward || name == gw_py_name.manual_backward) &&
        gw_py_child(node, 0)->kind == GW_PY_ATTRIBUTE) {
        gw_py_backward_call call = {node, within};
        g_array_append_val(calls, call);
    }
    for (uint32_t i = 0; i < node->count; i++) {
        find_backward_calls(calls, gw_py_child(node, i), within, node->kind == GW_PY_MODULE);
    }
}

GArray *gw_py_backward_calls(const gw_py_file *file) {
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(gw_py_backward_call));
    find_backward_calls(calls, file->tree, (gw_py_target){NULL, NULL}, false);
    return calls;
}

static bool calls(const gw_py_node *node, const char *name, bool is_method) {
    const gw_py_node *callee = called_name(node) == name ? gw_py_child(node, 0) : NULL;
    const gw_py_node *receiver = callee && callee->kind == GW_PY_ATTRIBUTE ? gw_py_child(callee, 0) : NULL;
    bool found = is_method ? receiver && receiver->kind == GW_PY_NAME && strcmp(receiver->text, "self") == 0
                           : callee && !receiver;
    for (uint32_t i = 0; i < node->count && !found; i++) {
        found = calls(gw_py_child(node, i), name, is_method);
    }
    return found;
}

gw_py_target gw_py_outermost_caller(const gw_py_file *file, gw_py_target target) {
    const gw_py_node *body = target.owner ? gw_py_child(target.owner, 1) : file->tree;
    for (int step = 0; step < LONGEST_CHAIN; step++) {
        const gw_py_node *caller = NULL;
        for (uint32_t i = 0; i < body->count && !caller; i++) {
            const gw_py_node *other = gw_py_child(body, i);
            bool is_other = other->kind == GW_PY_DEF && other != target.function && other->text != gw_py_name.init;
            caller = is_other && calls(other, target.function->text, target.owner != NULL) ? other : NULL;
        }
        target.function = caller ? caller : target.function;
    }
    return target;
}

/* Not `i += 1`, `outputs += (x,)` or `options["name"] = x`. */
static bool may_assign_to_tensor(const gw_py_node *node) {
    if (node->kind != GW_PY_AUGMENT && node->kind != GW_PY_ASSIGN) {
        return false;
    }
    const gw_py_node *second = gw_py_child(node, 1);
    if (node->kind == GW_PY_ASSIGN) {
        return second->kind == GW_PY_SUBSCRIPT && gw_py_child(second, 1)->kind != GW_PY_TEXT;
    }
    bool counts = second->kind == GW_PY_INTEGER && second->integer == 1 && node->detail == GW_PY_ADD;
    return !counts && second->kind != GW_PY_TUPLE && second->kind != GW_PY_LIST && second->kind != GW_PY_TEXT &&
           second->kind != GW_PY_JOINED;
}

static bool overwrites(const gw_py_node *node) {
    const char *name = called_name(node);
    size_t length = name ? strlen(name) : 0;
    bool has_flag = name && node->count > 1 && gw_py_child(node, node->count - 1)->kind == GW_PY_BOOLEAN &&
                    (strstr(name, "LU") || strstr(name, "ropout") || strstr(name, "lu"));
    bool found = may_assign_to_tensor(node) || has_flag ||
                 (length > 1 && name[length - 1] == '_' && name[length - 2] != '_') ||

                 (node->kind == GW_PY_KEYWORD && node->has_text &&
                  (strcmp(node->text, "inplace") == 0 || node->text == gw_py_name.out));
    /* Initialising weights is in place too, but comes before any forward. */
    bool initialises = node->kind == GW_PY_DEF && node->text != gw_py_name.init &&
                       (strstr(node->text, "init") || strstr(node->text, "reset"));
    for (uint32_t i = 0; i < node->count && !found && !initialises; i++) {
        found = overwrites(gw_py_child(node, i));
    }
    return found;
}

GArray *gw_py_classes_with(const gw_py_file *file, const char *method, bool overwrite) {
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(gw_py_target));
    for (uint32_t i = 0; i < file->tree->count; i++) {
        const gw_py_node *class_ = gw_py_child(file->tree, i);
        const gw_py_node *body = class_->kind == GW_PY_CLASS ? gw_py_child(class_, 1) : NULL;
        for (uint32_t j = 0; body && j < body->count; j++) {
            gw_py_target target = {class_, gw_py_child(body, j)};
            if (target.function->kind == GW_PY_DEF && strcmp(target.function->text, method) == 0 &&
                (!overwrite || overwrites(body))) {
                g_array_append_val(targets, target);
            }
        }
    }
    return targets;
}
