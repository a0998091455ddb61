/* Truth, equality, order, membership and `isinstance`.
 *
 * An unknown is one number to the guards, whatever its type. None, and each text or object that it is compared with,
 * is a number of its own, far from the usual ones. So `mode == "a"` rules out `mode == "b"` and `not mode`. */
#include "analyzer/python/evaluator/loop.h"

#include <string.h>

static const int64_t NONE_NUMBER = -(INT64_C(1) << 40);
static const int64_t FIRST_OTHER_NUMBER = INT64_C(1) << 41;

static bool is_zero(gw_value value) {
    return (value.kind == GW_VALUE_INT && value.number == 0) || (value.kind == GW_VALUE_REAL && value.real == 0);
}

/* The ranks' clocks differ, but not in `if self.started` or `if elapsed > 0`. */
static gw_guard compare_numbers(gw_py_run *run, gw_operation comparison, gw_value a, gw_value b) {
    gw_space *space = GW_PY_SPACE(run);
    bool agreed = space->ranks_agree;
    space->ranks_agree |= is_zero(a) || is_zero(b);
    gw_guard holds = gw_compare(space, comparison, GW_TYPE_I64, a, b);
    space->ranks_agree = agreed;
    return holds;
}

static gw_guard holds_if(gw_py_run *run, bool truth) {
    return truth ? GW_PY_PATH(run) : GW_NEVER;
}

static gw_guard coin(gw_py_run *run, const char *how, gw_value a, gw_value b) {
    gw_value outcome = gw_py_derive(run, how, a, b);
    return gw_on_path(GW_PY_SPACE(run), gw_term_at_most(GW_PY_SPACE(run), outcome.term, 0));
}

static gw_guard unknown_is(gw_py_run *run, gw_value unknown, gw_value other) {
    if (other.kind == GW_VALUE_NONE) {
        const gw_py_object *stand_in = gw_py_stand_in(unknown);
        bool is_something = gw_sim_is_tensor(unknown) || gw_is_by_rank(unknown) || unknown.number != 0 ||
                            unknown.term->key.kind == GW_TERM_SUM || unknown.term == run->sim.world_size.term ||
                            (stand_in && stand_in->stand_in.is_result);
        return is_something ? GW_NEVER : compare_numbers(run, GW_OP_EQUAL, unknown, gw_int(NONE_NUMBER));
    }
    bool is_nothing = other.kind == GW_VALUE_TEXT ? !*other.text : other.kind == GW_VALUE_INT && other.number <= 0;
    if (other.kind == GW_VALUE_TEXT && is_nothing) {
        other = gw_int(0);
    } else if (!gw_is_number(other)) {
        gw_value *number = gw_py_slot(run, &run->numbered, other);
        *number = gw_py_is_absent(*number) ? gw_int(FIRST_OTHER_NUMBER + 2 * (int64_t)run->numbered.count) : *number;
        other = *number;
    }
    if (!is_nothing && other.kind == GW_VALUE_INT && !gw_py_follows_both_ways(run)) {
        compare_numbers(run, GW_OP_LESS_EQUAL, unknown, gw_int(other.number - 1));
        run->wished_outcome = GW_ALWAYS;
    }
    gw_guard equal = compare_numbers(run, GW_OP_EQUAL, unknown, other);
    run->wished_outcome = GW_NEVER;
    return equal;
}

static gw_guard truth_of_unknown(gw_py_run *run, gw_value unknown) {
    const gw_py_object *stand_in = gw_py_stand_in(unknown);
    if (stand_in && unknown.term->stand_ins[GW_STAND_IN_MODULE]) {
        return GW_PY_PATH(run);
    }
    gw_guard nonzero = compare_numbers(run, GW_OP_NOT_EQUAL, unknown, gw_int(0));
    return gw_without(GW_PY_GUARDS(run), nonzero, unknown_is(run, unknown, GW_PY_NONE));
}

static gw_guard truth_of_object(gw_py_run *run, gw_value value) {
    const gw_py_object *object = value.pointer;
    gw_value method = object->type ? gw_py_special(run, value, gw_py_name.truth) : GW_PY_ABSENT;
    if (!gw_py_is_absent(method)) {
        return gw_py_truth(run, gw_py_call_values(run, method, NULL, 0));
    }
    if (gw_py_as_sequence(value) && object->list.filler) {
        return GW_PY_PATH(run);
    }
    bool has_length = gw_py_as_sequence(value) || gw_py_as_mapping(value) || object->kind == GW_PY_IS_RANGE ||
                      !gw_py_is_absent(gw_py_class_member(run, object->type, gw_py_name.len));
    return has_length ? gw_py_truth(run, gw_py_length(run, value)) : GW_PY_PATH(run);
}

/* `if loss > limit` may part the ranks. `if loss.isnan()` and the like are taken not to. */
static gw_guard truth_of_tensor(gw_py_run *run, gw_value tensor) {
    gw_value content = gw_py_content(run, tensor);
    if (((const gw_sim_tensor *)tensor.pointer)->is_threshold &&
        gw_differs_by_rank(GW_PY_SPACE(run), content) != GW_NEVER) {
        content = gw_py_compare(run, GW_PY_GREATER_EQUAL, content, gw_int(1));
    }
    return gw_py_truth(run, content);
}

static gw_guard truth_of_plain(gw_py_run *run, gw_value value) {
    value = gw_py_number(value);
    switch (value.kind) {
    case GW_VALUE_INT:
        return holds_if(run, value.number != 0);
    case GW_VALUE_REAL:
        return holds_if(run, value.real != 0);
    case GW_VALUE_TEXT:
        return holds_if(run, *value.text);
    case GW_VALUE_UNKNOWN:
        return truth_of_unknown(run, value);
    case GW_VALUE_TENSOR:
        return truth_of_tensor(run, value);
    case GW_VALUE_OBJECT:
        return truth_of_object(run, value);
    default:
        return GW_NEVER;
    }
}

typedef gw_guard test_fn(gw_py_run *run, gw_value a, gw_value b, gw_py_operator operator_);

typedef struct {
    test_fn *test;
    gw_py_operator operator_;
} testing;

static gw_value run_test(gw_py_run *run, const gw_value *values, const void *context) {
    const testing *t = context;
    return gw_py_flag(run, t->test(run, values[0], values[1], t->operator_));
}

static gw_guard test_all(gw_py_run *run, test_fn *test, gw_value a, gw_value b, gw_py_operator operator_) {
    if (a.kind != GW_VALUE_CHOICE && b.kind != GW_VALUE_CHOICE) {
        return GW_PY_PATH(run) == GW_NEVER ? GW_NEVER : test(run, a, b, operator_);
    }
    gw_value values[] = {gw_py_settle(run, a), gw_py_settle(run, b)};
    gw_value outcome = gw_py_spread(
        run, values, (gw_py_spreading){run_test, &(testing){test, operator_}, 2, 3, GW_PY_MANY_COMBINATIONS});
    return outcome.kind == GW_VALUE_UNKNOWN ? truth_of_unknown(run, outcome) : gw_py_where(run, outcome, GW_PY_TRUE);
}

static gw_guard test_truth(gw_py_run *run, gw_value a, gw_value b, gw_py_operator operator_) {
    (void)b, (void)operator_;
    return truth_of_plain(run, a);
}

gw_guard gw_py_truth(gw_py_run *run, gw_value value) {
    return test_all(run, test_truth, value, GW_PY_NONE, GW_PY_NOT);
}

static gw_guard test_identity(gw_py_run *run, gw_value a, gw_value b, gw_py_operator operator_) {
    if (b.kind == GW_VALUE_UNKNOWN && a.kind != GW_VALUE_UNKNOWN) {
        return test_identity(run, b, a, operator_);
    }
    if (gw_same_value(a, b) || a.kind != GW_VALUE_UNKNOWN || b.kind == GW_VALUE_TENSOR) {
        return holds_if(run, gw_same_value(a, b));
    }
    bool is_simple = b.kind != GW_VALUE_OBJECT || gw_py_as_either(b, GW_PY_IS_CONSTANT, GW_PY_IS_CLASS);
    return is_simple ? unknown_is(run, a, gw_py_number(b)) : GW_NEVER;
}

static gw_guard equal_sequences(gw_py_run *run, const gw_py_object *a, const gw_py_object *b) {
    if (a->list.filler || b->list.filler) {
        return coin(run, gw_py_name.contains, gw_py_value(a), gw_py_value(b));
    }
    gw_guard equal = gw_py_equal(run, gw_py_count_items(run, &a->list.items), gw_py_count_items(run, &b->list.items));
    for (uint32_t i = 0; i < MIN(a->list.items.count, b->list.items.count) && equal != GW_NEVER; i++) {
        gw_guard here = gw_py_equal(run, gw_py_nth(run, &a->list.items, i), gw_py_nth(run, &b->list.items, i));
        equal = gw_and(GW_PY_GUARDS(run), equal, here);
    }
    return equal;
}

static gw_value ask_class(gw_py_run *run, gw_py_operator operator_, gw_value self, gw_value other) {
    gw_value method = self.kind == GW_VALUE_OBJECT
                          ? gw_py_special(run, self, gw_py_operator_method(operator_, GW_PY_PLAIN))
                          : GW_PY_ABSENT;
    return gw_py_is_absent(method) ? method : GW_PY_CALL(run, method, other);
}

static gw_guard test_equal(gw_py_run *run, gw_value a, gw_value b, gw_py_operator operator_) {
    a = gw_py_number(a);
    b = gw_py_number(b);
    if (gw_same_value(a, b) || !gw_py_may_go_on(run)) {
        return GW_PY_PATH(run);
    }
    if (a.kind == GW_VALUE_UNKNOWN || b.kind == GW_VALUE_UNKNOWN) {
        return a.kind == GW_VALUE_UNKNOWN ? unknown_is(run, a, b) : unknown_is(run, b, a);
    }
    if (gw_is_number(a) && gw_is_number(b)) {
        gw_py_note_comparison(run, a, b);
        gw_py_hurry_comparison(run, &a, &b, true);
        return holds_if(run, gw_as_real(a) == gw_as_real(b));
    }
    gw_value answer = ask_class(run, operator_, a, b);
    answer = gw_py_is_absent(answer) ? ask_class(run, operator_, b, a) : answer;
    if (!gw_py_is_absent(answer)) {
        return gw_py_truth(run, answer);
    }
    const gw_py_object *sequence = gw_py_as_sequence(a);
    if (!sequence || !gw_py_as(b, sequence->kind)) {
        return GW_NEVER;
    }
    run->sim.depth++;
    gw_guard equal = equal_sequences(run, sequence, b.pointer);
    run->sim.depth--;
    return equal;
}

gw_guard gw_py_equal(gw_py_run *run, gw_value a, gw_value b) {
    return test_all(run, test_equal, a, b, GW_PY_EQUAL);
}

static gw_guard test_order(gw_py_run *run, gw_value a, gw_value b, gw_py_operator operator_) {
    static const gw_operation comparisons[] = {GW_OP_LESS, GW_OP_LESS_EQUAL, GW_OP_GREATER, GW_OP_GREATER_EQUAL};
    gw_operation comparison = comparisons[operator_ - GW_PY_LESS];
    a = gw_py_number(a);
    b = gw_py_number(b);
    if (a.kind == GW_VALUE_TEXT && b.kind == GW_VALUE_TEXT) {
        return compare_numbers(run, comparison, gw_int(strcmp(a.text, b.text)), gw_int(0));
    }
    if (gw_is_number(a) && gw_is_number(b)) {
        gw_py_note_comparison(run, a, b);
        gw_py_hurry_comparison(run, &a, &b, false);
        return compare_numbers(run, comparison, a, b);
    }
    gw_value answer = ask_class(run, operator_, a, b);
    if (gw_py_is_absent(answer)) {
        answer = ask_class(run, GW_PY_LESS + (operator_ - GW_PY_LESS + 2) % 4, b, a);
    }
    if (gw_py_is_absent(answer) && gw_py_as_sequence(a) && gw_py_as_sequence(b)) {
        answer =
            gw_py_compare(run, operator_, GW_PY_CALL(run, gw_py_helper(run, "order_of_sequences"), a, b), gw_int(0));
    }
    return gw_py_is_absent(answer) ? coin(run, gw_py_operator_method(operator_, GW_PY_PLAIN), a, b)
                                   : gw_py_truth(run, answer);
}

static gw_guard list_holds(gw_py_run *run, const gw_py_object *list, gw_value element) {
    gw_guard found = list->list.filler ? coin(run, gw_py_name.contains, gw_py_value(list), element) : GW_NEVER;
    for (uint32_t i = 0; i < list->list.items.count && found != GW_PY_PATH(run); i++) {
        gw_alternative item = list->list.items.items[i];
        found = gw_or(GW_PY_GUARDS(run), found,
                      gw_and(GW_PY_GUARDS(run), item.guard, gw_py_equal(run, element, item.value)));
    }
    run->sim.space.cost += list->list.items.count;
    return found;
}

gw_guard gw_py_holds(gw_py_run *run, gw_value owner, gw_value element) {
    const gw_py_object *mapping = gw_py_as_mapping(owner);
    if (owner.kind == GW_VALUE_TEXT && element.kind == GW_VALUE_TEXT) {
        return holds_if(run, strstr(owner.text, element.text) != NULL);
    }
    if (mapping) {
        gw_guard missing = gw_py_where(run, gw_py_mapping_get(run, mapping, element), GW_PY_ABSENT);
        bool is_vague = mapping->dict.is_open ||
                        (element.kind == GW_VALUE_UNKNOWN && missing == GW_PY_PATH(run) && mapping->dict.table->count);
        if (is_vague && missing != GW_NEVER) {
            missing = gw_without(GW_PY_GUARDS(run), missing, coin(run, gw_py_name.contains, owner, element));
        }
        return gw_without(GW_PY_GUARDS(run), GW_PY_PATH(run), missing);
    }
    if (owner.kind != GW_VALUE_OBJECT || gw_py_as(owner, GW_PY_IS_CONSTANT)) {
        return coin(run, gw_py_name.contains, owner, element);
    }
    return list_holds(run, gw_py_elements(run, owner), element);
}

static gw_guard test_membership(gw_py_run *run, gw_value element, gw_value owner, gw_py_operator operator_) {
    (void)operator_;
    bool has_class = owner.kind == GW_VALUE_OBJECT && ((const gw_py_object *)owner.pointer)->type;
    gw_value method = has_class ? gw_py_special(run, owner, gw_py_name.contains) : GW_PY_ABSENT;
    return gw_py_is_absent(method) ? gw_py_holds(run, owner, element)
                                   : gw_py_truth(run, GW_PY_CALL(run, method, element));
}

static gw_value compare_tensors(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b) {
    gw_guard tensors = gw_or(GW_PY_GUARDS(run), gw_py_tensor_paths(run, a), gw_py_tensor_paths(run, b));
    bool has_number = gw_is_number(gw_py_number(a)) || gw_is_number(gw_py_number(b)) ||
                      (a.kind >= GW_VALUE_TENSOR && b.kind >= GW_VALUE_TENSOR);
    if (tensors != GW_PY_PATH(run) || !has_number) {
        return GW_PY_ABSENT;
    }
    gw_value mask = gw_py_tensor_paths(run, a) == GW_NEVER ? gw_py_tensor_operator(run, operator_, b, a)
                                                           : gw_py_tensor_operator(run, operator_, a, b);
    if (mask.kind == GW_VALUE_TENSOR) {
        ((gw_sim_tensor *)mask.pointer)->is_threshold = operator_ >= GW_PY_LESS && !is_zero(a) && !is_zero(b);
    }
    if (b.kind != GW_VALUE_CHOICE && gw_py_scalar(run, b).kind != GW_VALUE_NONE && gw_py_is_scalar(run, a)) {
        gw_value outcome =
            gw_py_compare(run, operator_, gw_py_content(run, a), b.kind == GW_VALUE_TENSOR ? gw_py_content(run, b) : b);
        gw_py_set_scalar(run, mask, gw_py_scalar(run, outcome));
    }
    return mask;
}

gw_value gw_py_compare(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b) {
    gw_value mask =
        operator_ < GW_PY_IS && GW_PY_PATH(run) != GW_NEVER ? compare_tensors(run, operator_, a, b) : GW_PY_ABSENT;
    if (!gw_py_is_absent(mask)) {
        return mask;
    }
    bool is_negated = operator_ == GW_PY_NOT_EQUAL || operator_ == GW_PY_IS_NOT || operator_ == GW_PY_NOT_IN;
    test_fn *test = operator_ <= GW_PY_NOT_EQUAL ? test_equal
                    : operator_ < GW_PY_IS       ? test_order
                    : operator_ < GW_PY_IN       ? test_identity
                                                 : test_membership;
    gw_guard holds = test_all(run, test, a, b, operator_ - is_negated);
    return gw_py_flag(run, is_negated ? gw_not(GW_PY_GUARDS(run), holds) : holds);
}

/* An unknown is of at most one class. It is no model, unless it comes from unseen code; and none that the project
 * defines, unless it is an argument of code that is checked by itself. */
static gw_guard unknown_is_instance(gw_py_run *run, gw_value unknown, const gw_py_object *class_) {
    if (class_ == run->types[GW_PY_TYPE_OBJECT]) {
        return GW_PY_PATH(run);
    }
    if (unknown.term == run->sim.world_size.term) {
        return holds_if(run, class_ == run->types[GW_PY_TYPE_INT]);
    }
    bool is_model = unknown.term->stand_ins[GW_STAND_IN_MODULE] != NULL;
    if (class_->class_.is_layer || is_model) {
        bool is_any_layer = class_ == run->types[GW_PY_TYPE_LAYER] || gw_py_is_module_class(run, class_);
        return holds_if(run, is_any_layer && gw_py_is_unseen(unknown) && !gw_sim_is_tensor(unknown));
    }
    if (gw_sim_is_tensor(unknown) && !gw_py_is_unseen(unknown)) {
        return holds_if(run, class_ == run->types[GW_PY_TYPE_TENSOR]);
    }
    return unknown_is(run, gw_py_derive(run, gw_py_name.class_, unknown, GW_PY_NONE), gw_py_value(class_));
}

static gw_guard test_instance(gw_py_run *run, gw_value value, gw_value classes, gw_py_operator operator_) {
    const gw_py_object *several = gw_py_as_sequence(classes);
    gw_guard found = GW_NEVER;
    for (uint32_t i = 0; several && i < several->list.items.count && found != GW_PY_PATH(run); i++) {
        found = gw_or(GW_PY_GUARDS(run), found,
                      test_all(run, test_instance, value, several->list.items.items[i].value, operator_));
    }
    const gw_py_object *class_ = gw_py_as(classes, GW_PY_IS_CLASS);
    const gw_py_object *type = gw_py_type_of(run, value);
    if (several) {
        return found;
    }
    if (!class_) {
        bool may_be =
            classes.kind == GW_VALUE_UNKNOWN && (!type || type->class_.unknown_base) && !gw_sim_is_tensor(value);
        return may_be ? coin(run, gw_py_name.class_, value, classes)
                      : holds_if(run, classes.kind == GW_VALUE_NONE && value.kind == GW_VALUE_NONE);
    }
    gw_value hook = class_->type ? gw_py_special(run, classes, gw_py_intern("__instancecheck__")) : GW_PY_ABSENT;
    if (!gw_py_is_absent(hook) && !gw_py_inherits(type, class_)) {
        return gw_py_truth(run, GW_PY_CALL(run, hook, value));
    }
    return value.kind == GW_VALUE_UNKNOWN ? unknown_is_instance(run, value, class_)
                                          : holds_if(run, gw_py_inherits(type, class_));
}

gw_guard gw_py_is_instance(gw_py_run *run, gw_value value, gw_value classes) {
    return test_all(run, test_instance, value, classes, GW_PY_IS);
}
