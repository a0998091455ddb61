#include "analyzer/python/evaluator/evaluate.h"

static uint32_t find_star(const gw_py_node *targets) {
    uint32_t at = 0;
    while (at < targets->count && gw_py_child(targets, at)->kind != GW_PY_STARRED) {
        at++;
    }
    return at;
}

static gw_value element_of(gw_py_run *run, const gw_py_object *elements, int64_t position) {
    gw_value value = gw_py_nth(run, &elements->list.items, position);
    if (gw_py_where(run, value, GW_PY_ABSENT) == GW_NEVER) {
        return value;
    }
    return gw_py_or_else(run, value,
                         elements->list.filler ? gw_py_filler(run, elements->list.filler) : gw_py_unknown(run));
}

static gw_value starred_part(gw_py_run *run, gw_value value, uint32_t before, uint32_t after) {
    gw_py_object *slice = gw_py_new(run, GW_PY_IS_SLICE);
    slice->bounds[0] = gw_int(before);
    slice->bounds[1] = after ? gw_int(-(int64_t)after) : GW_PY_NONE;
    slice->bounds[2] = GW_PY_NONE;
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    gw_py_extend(run, list, gw_py_plain_item(run, value, gw_py_value(slice)));
    return gw_py_value(list);
}

/* A tuple with one value for each target. */
static gw_value unpack(gw_py_run *run, const gw_value *value, const void *context) {
    const gw_py_node *targets = context;
    uint32_t star = find_star(targets);
    bool is_opaque = value->kind == GW_VALUE_UNKNOWN || value->kind == GW_VALUE_TENSOR;
    const gw_py_object *elements = is_opaque ? NULL : gw_py_elements(run, *value);
    gw_py_object *parts = gw_py_new(run, GW_PY_IS_TUPLE);
    for (uint32_t i = 0; i < targets->count; i++) {
        int64_t position = i < star ? (int64_t)i : (int64_t)i - targets->count;
        gw_value part = i == star
                            ? starred_part(run, is_opaque ? *value : gw_py_value(elements), i, targets->count - i - 1)
                        : is_opaque ? gw_py_item(run, *value, gw_int(position))
                                    : element_of(run, elements, position);
        gw_py_items_add(run, &parts->list.items, GW_ALWAYS, part);
    }
    return gw_py_value(parts);
}

static gw_value part_at(gw_py_run *run, const gw_value *parts, const void *context) {
    (void)run;
    const gw_py_object *tuple = gw_py_as(*parts, GW_PY_IS_TUPLE);
    return tuple ? tuple->list.items.items[*(const uint32_t *)context].value : *parts;
}

static void assign_each(gw_py_run *run, const gw_py_node *targets, gw_value value) {
    gw_value parts = gw_py_each(run, value, unpack, targets);
    for (uint32_t i = 0; i < targets->count; i++) {
        const gw_py_node *target = gw_py_child(targets, i);
        gw_py_assign(run, target->kind == GW_PY_STARRED ? gw_py_child(target, 0) : target,
                     gw_py_each(run, parts, part_at, &i));
    }
}

/* The owner and the key of an attribute or a subscript. */
typedef struct {
    const gw_py_node *target;
    gw_value owner, key;
} place;

static place find_place(gw_py_run *run, const gw_py_node *target) {
    place found = {target, GW_PY_NONE, GW_PY_NONE};
    if (target->kind == GW_PY_ATTRIBUTE || target->kind == GW_PY_SUBSCRIPT) {
        found.owner = gw_py_evaluate(run, gw_py_child(target, 0));
        found.key = target->kind == GW_PY_SUBSCRIPT ? gw_py_evaluate(run, gw_py_child(target, 1)) : found.key;
        run->frame->node = run->frame->statement->kind == GW_PY_FOR ? target : run->frame->statement;
    }
    return found;
}

static void write_place(gw_py_run *run, const place *where, gw_value value) {
    if (where->target->kind == GW_PY_NAME) {
        gw_py_write_variable(run, where->target->text, value);
    } else if (where->target->kind == GW_PY_ATTRIBUTE) {
        gw_py_set_attribute(run, where->owner, where->target->text, value);
    } else if (where->target->kind == GW_PY_SUBSCRIPT) {
        gw_py_set_item(run, where->owner, where->key, value);
    }
}

void gw_py_assign(gw_py_run *run, const gw_py_node *target, gw_value value) {
    if (target->kind == GW_PY_TUPLE || target->kind == GW_PY_LIST) {
        assign_each(run, target, value);
    } else {
        place where = find_place(run, target);
        write_place(run, &where, value);
    }
}

void gw_py_execute_augment(gw_py_run *run, const gw_py_node *statement) {
    const gw_py_node *target = gw_py_child(statement, 0);
    place where = find_place(run, target);
    gw_value old = target->kind == GW_PY_ATTRIBUTE   ? gw_py_attribute(run, where.owner, target->text)
                   : target->kind == GW_PY_SUBSCRIPT ? gw_py_item(run, where.owner, where.key)
                                                     : gw_py_evaluate(run, target);
    gw_value operand = gw_py_evaluate(run, gw_py_child(statement, 1));
    run->frame->node = statement;
    write_place(run, &where, gw_py_in_place(run, statement->detail, old, operand));
}

/* Only a plain name is evaluated. For `Optional[int]` or `a.b`, the last name stands as a text. */
static gw_value annotation_value(gw_py_run *run, const gw_py_node *annotation) {
    if (annotation->kind == GW_PY_NAME) {
        return gw_py_evaluate(run, annotation);
    }
    while (annotation->count && annotation->kind != GW_PY_ATTRIBUTE) {
        bool is_class_variable =
            annotation->kind == GW_PY_SUBSCRIPT &&
            g_strcmp0(gw_py_child(annotation, 0)->has_text ? gw_py_child(annotation, 0)->text : NULL, "ClassVar") == 0;
        annotation = gw_py_child(annotation, annotation->kind == GW_PY_SUBSCRIPT && !is_class_variable);
    }
    return annotation->has_text ? gw_py_text(annotation->text) : GW_PY_NONE;
}

void gw_py_execute_annotate(gw_py_run *run, const gw_py_node *statement) {
    const gw_py_node *target = gw_py_child(statement, 0);
    gw_py_scope *scope = run->frame->scope;
    if (scope->class_ && target->kind == GW_PY_NAME) {
        gw_value *slot = gw_py_slot(run, scope->variables, gw_py_text(gw_py_name.annotations));
        *slot = gw_py_as(*slot, GW_PY_IS_DICT) ? *slot : gw_py_value(gw_py_new_mapping(run, GW_PY_IS_DICT));
        gw_py_object *annotations = slot->pointer;
        gw_py_mapping_set(run, annotations, gw_py_text(target->text), annotation_value(run, gw_py_child(statement, 1)));
    }
    if (gw_py_is_written(gw_py_child(statement, 2))) {
        gw_py_assign(run, target, gw_py_evaluate(run, gw_py_child(statement, 2)));
    }
}

/* A variable keeps its value, since no correct program reads it again. */
void gw_py_delete(gw_py_run *run, const gw_py_node *target) {
    for (uint32_t i = 0; (target->kind == GW_PY_TUPLE || target->kind == GW_PY_LIST) && i < target->count; i++) {
        gw_py_delete(run, gw_py_child(target, i));
    }
    if (target->kind != GW_PY_NAME) {
        place where = find_place(run, target);
        write_place(run, &where, GW_PY_ABSENT);
    }
}
