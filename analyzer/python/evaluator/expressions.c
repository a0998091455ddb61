#include "analyzer/python/evaluator/evaluate.h"

static gw_value evaluate_child(gw_py_run *run, const gw_py_node *node, uint32_t index) {
    return gw_py_evaluate(run, gw_py_child(node, index));
}

/* `first` on the paths of `taken`, and `second` on the other current ones. */
static gw_value merge(gw_py_run *run, gw_guard taken, gw_value first, gw_value second) {
    return taken == GW_PY_PATH(run) ? first : gw_choose(GW_PY_SPACE(run), taken, first, second);
}

static gw_value evaluate_logical(gw_py_run *run, const gw_py_node *node, uint32_t index) {
    gw_value left = evaluate_child(run, node, index);
    if (index + 1 == node->count) {
        return left;
    }
    gw_guard truth = gw_py_truth(run, left);
    gw_guard decided = gw_py_restrict(run, node->detail == GW_PY_AND ? truth : gw_not(GW_PY_GUARDS(run), truth));
    gw_value right = GW_PY_PATH(run) == GW_NEVER ? left : evaluate_logical(run, node, index + 1);
    gw_py_rejoin(run, decided);
    return merge(run, decided, left, right);
}

static gw_value evaluate_conditional(gw_py_run *run, const gw_py_node *node) {
    gw_guard otherwise = gw_py_restrict(run, gw_py_truth(run, evaluate_child(run, node, 0)));
    gw_value first = evaluate_child(run, node, 1);
    gw_guard taken = GW_PY_PATH(run);
    GW_PY_PATH(run) = otherwise;
    gw_value second = evaluate_child(run, node, 2);
    gw_py_rejoin(run, taken);
    return merge(run, taken, first, second);
}

static gw_value evaluate_comparison(gw_py_run *run, const gw_py_node *node, uint32_t index, gw_value left) {
    const gw_py_node *operators = gw_py_child(node, 0);
    gw_value right = evaluate_child(run, node, index + 2);
    run->frame->node = node;
    gw_value outcome = gw_py_compare(run, gw_py_child(operators, index)->detail, left, right);
    if (index + 1 == operators->count) {
        return outcome;
    }
    gw_guard failed = gw_py_restrict(run, gw_py_truth(run, outcome));
    outcome = evaluate_comparison(run, node, index + 1, right);
    gw_py_rejoin(run, failed);
    return merge(run, failed, GW_PY_FALSE, outcome);
}

static gw_value evaluate_sequence(gw_py_run *run, const gw_py_node *node, gw_py_object_kind kind) {
    gw_py_object *sequence = gw_py_new(run, kind);
    for (uint32_t i = 0; i < node->count; i++) {
        const gw_py_node *element = gw_py_child(node, i);
        if (element->kind == GW_PY_STARRED) {
            gw_py_extend(run, sequence, evaluate_child(run, element, 0));
        } else {
            gw_py_items_add(run, &sequence->list.items, GW_ALWAYS, gw_py_evaluate(run, element));
        }
    }
    return gw_py_value(sequence);
}

static gw_value evaluate_dict(gw_py_run *run, const gw_py_node *node) {
    gw_py_object *dict = gw_py_new_mapping(run, GW_PY_IS_DICT);
    const gw_py_node *keys = gw_py_child(node, 0);
    for (uint32_t i = 0; i < keys->count; i++) {
        gw_value key = evaluate_child(run, keys, i);
        gw_value value = evaluate_child(run, gw_py_child(node, 1), i);
        if (gw_py_is_written(gw_py_child(keys, i))) {
            gw_py_mapping_set(run, dict, key, value);
        } else {
            gw_py_mapping_update(run, dict, value);
        }
    }
    return gw_py_value(dict);
}

static void add_to_set(gw_py_run *run, gw_value element, void *set) {
    gw_py_mapping_set(run, set, element, GW_PY_NONE);
}

static gw_value make_set(gw_py_run *run, gw_value elements) {
    gw_py_object *set = gw_py_new_mapping(run, GW_PY_IS_SET);
    gw_py_iterate(run, elements, (gw_py_consumer){add_to_set, set});
    return gw_py_value(set);
}

typedef struct {
    const gw_py_node *node;
    uint32_t clause;
    gw_py_consumer consumer;
} comprehension;

static void take_for_clause(gw_py_run *run, gw_value element, void *context) {
    comprehension next = *(comprehension *)context;
    const gw_py_node *clauses = gw_py_child(next.node, 0);
    const gw_py_node *clause = gw_py_child(clauses, next.clause++);
    gw_py_assign(run, gw_py_child(clause, 1), element);
    gw_guard filtered = GW_NEVER;
    for (uint32_t i = 2; i < clause->count; i++) {
        gw_guard passes = gw_py_truth(run, evaluate_child(run, clause, i));
        filtered = gw_or(GW_PY_GUARDS(run), filtered, gw_py_restrict(run, passes));
    }
    if (next.clause < clauses->count) {
        gw_value source = evaluate_child(run, gw_py_child(clauses, next.clause), 0);
        gw_py_iterate(run, source, (gw_py_consumer){take_for_clause, &next});
    } else if (GW_PY_PATH(run) != GW_NEVER) {
        gw_value made = evaluate_child(run, next.node, 1);
        made = next.node->kind == GW_PY_DICT_OF ? GW_PY_TUPLE_OF(run, made, evaluate_child(run, next.node, 2)) : made;
        next.consumer.take(run, made, next.consumer.context);
    }
    gw_py_rejoin(run, filtered);
}

void gw_py_run_comprehension(gw_py_run *run, const gw_py_node *node, gw_value source, gw_py_consumer consumer) {
    gw_py_scope *outer = run->frame->scope;
    gw_py_scope *scope = run->frame->scope = gw_py_scope_new(run, outer);
    scope->is_comprehension = true;
    comprehension first = {node, 0, consumer};
    gw_py_iterate(run, source, (gw_py_consumer){take_for_clause, &first});
    run->frame->scope = outer;
    gw_py_scope_release(run, scope);
}

static void add_to_list(gw_py_run *run, gw_value element, void *list) {
    gw_py_append(run, list, element);
}

static void add_to_dict(gw_py_run *run, gw_value pair, void *dict) {
    const gw_alternative *items = ((const gw_py_object *)pair.pointer)->list.items.items;
    gw_py_mapping_set(run, dict, items[0].value, items[1].value);
}

static gw_value evaluate_comprehension(gw_py_run *run, const gw_py_node *node) {
    gw_value source = evaluate_child(run, gw_py_child(gw_py_child(node, 0), 0), 0);
    run->frame->node = node;
    gw_py_object *made = NULL;
    if (node->kind == GW_PY_GENERATOR_OF) {
        made = gw_py_new(run, GW_PY_IS_GENERATOR);
        made->generator.code = (gw_py_code){node, run->frame->file, run->frame->scope};
        made->generator.source = source;
        gw_py_scope_capture(run->frame->scope);
    } else if (node->kind == GW_PY_LIST_OF) {
        made = gw_py_new(run, GW_PY_IS_LIST);
        gw_py_run_comprehension(run, node, source, (gw_py_consumer){add_to_list, made});
    } else {
        bool is_set = node->kind == GW_PY_SET_OF;
        made = gw_py_new_mapping(run, is_set ? GW_PY_IS_SET : GW_PY_IS_DICT);
        gw_py_run_comprehension(run, node, source, (gw_py_consumer){is_set ? add_to_set : add_to_dict, made});
    }
    return gw_py_value(made);
}

void gw_py_yield(gw_py_run *run, gw_value value) {
    gw_py_frame *generator = run->frame;
    if (!generator->consumer || GW_PY_PATH(run) == GW_NEVER) {
        return;
    }
    const gw_trail *trail = run->sim.trail;
    run->frame = generator->outer;
    run->sim.trail = generator->consumer_trail;
    generator->consumer->take(run, value, generator->consumer->context);
    run->frame = generator;
    run->sim.trail = trail;
}

static void yield_element(gw_py_run *run, gw_value element, void *context) {
    (void)context;
    gw_py_yield(run, element);
}

static gw_value evaluate_joined(gw_py_run *run, const gw_py_node *node) {
    gw_value text = gw_py_new_text("");
    for (uint32_t i = 0; i < node->count; i++) {
        gw_value part = evaluate_child(run, node, i);
        text = i == 0 ? part : gw_py_concatenate(run, text, part);
    }
    return text;
}

static gw_value evaluate_formatted(gw_py_run *run, const gw_py_node *node) {
    gw_value value = evaluate_child(run, node, 0);
    gw_value specification = evaluate_child(run, node, 1);
    run->frame->node = node;
    bool wants_repr = gw_py_child(node, 2)->integer == 'r';
    return gw_py_format(run, wants_repr ? GW_PY_CALL(run, gw_py_builtin(run, "repr"), value) : value, specification);
}

static gw_value evaluate_walrus(gw_py_run *run, const gw_py_node *node) {
    gw_value value = evaluate_child(run, node, 1);
    gw_py_scope *scope = run->frame->scope;
    while (run->frame->scope->is_comprehension) {
        run->frame->scope = run->frame->scope->outer;
    }
    gw_py_assign(run, gw_py_child(node, 0), value);
    run->frame->scope = scope;
    return value;
}

static gw_value evaluate_slice(gw_py_run *run, const gw_py_node *node) {
    gw_py_object *slice = gw_py_new(run, GW_PY_IS_SLICE);
    for (uint32_t i = 0; i < 3; i++) {
        slice->bounds[i] = evaluate_child(run, node, i);
    }
    return gw_py_value(slice);
}

static gw_value evaluate_operation(gw_py_run *run, const gw_py_node *node) {
    gw_value first = evaluate_child(run, node, 0);
    gw_value second = node->count > 1 ? evaluate_child(run, node, 1) : GW_PY_NONE;
    run->frame->node = node;
    switch (node->kind) {
    case GW_PY_ATTRIBUTE:
        return gw_py_attribute(run, first, node->text);
    case GW_PY_SUBSCRIPT:
        return gw_py_item(run, first, second);
    case GW_PY_BINARY:
        return gw_py_binary(run, node->detail, first, second);
    case GW_PY_UNARY:
        return gw_py_unary(run, node->detail, first);
    case GW_PY_YIELD:
        gw_py_yield(run, first);
        return GW_PY_NONE;
    default:
        gw_py_iterate(run, first, (gw_py_consumer){yield_element, NULL});
        return GW_PY_NONE;
    }
}

gw_value gw_py_evaluate(gw_py_run *run, const gw_py_node *node) {
    if (GW_PY_PATH(run) == GW_NEVER) {
        return GW_PY_NONE;
    }
    run->sim.space.cost++;
    switch (node->kind) {
    case GW_PY_NAME:
        return gw_narrow(GW_PY_SPACE(run), gw_py_read_variable(run, node->text));
    case GW_PY_NOTHING:
        return GW_PY_NONE;
    case GW_PY_TEXT:
        return gw_py_text(node->text);
    case GW_PY_INTEGER:
        return gw_int(node->integer);
    case GW_PY_REAL:
        return gw_real(node->real);
    case GW_PY_BOOLEAN:
        return gw_py_bool(node->integer != 0);
    case GW_PY_ELLIPSIS:
        return GW_PY_DOTS;
    case GW_PY_CALL:
        return gw_py_evaluate_call(run, node);
    case GW_PY_ATTRIBUTE:
    case GW_PY_SUBSCRIPT:
    case GW_PY_BINARY:
    case GW_PY_UNARY:
    case GW_PY_YIELD:
    case GW_PY_YIELD_FROM:
        return evaluate_operation(run, node);
    case GW_PY_LOGICAL:
        return evaluate_logical(run, node, 0);
    case GW_PY_CONDITIONAL:
        return evaluate_conditional(run, node);
    case GW_PY_COMPARE:
        return evaluate_comparison(run, node, 0, evaluate_child(run, node, 1));
    case GW_PY_LIST:
    case GW_PY_TUPLE:
        return evaluate_sequence(run, node, node->kind == GW_PY_LIST ? GW_PY_IS_LIST : GW_PY_IS_TUPLE);
    case GW_PY_SET:
        return make_set(run, evaluate_sequence(run, node, GW_PY_IS_LIST));
    case GW_PY_DICT:
        return evaluate_dict(run, node);
    case GW_PY_LIST_OF:
    case GW_PY_SET_OF:
    case GW_PY_DICT_OF:
    case GW_PY_GENERATOR_OF:
        return evaluate_comprehension(run, node);
    case GW_PY_LAMBDA:
        return gw_py_make_function(run, node);
    case GW_PY_JOINED:
        return evaluate_joined(run, node);
    case GW_PY_FORMATTED:
        return evaluate_formatted(run, node);
    case GW_PY_WALRUS:
        return evaluate_walrus(run, node);
    case GW_PY_SLICE:
        return evaluate_slice(run, node);
    default:
        return gw_py_unknown(run);
    }
}
