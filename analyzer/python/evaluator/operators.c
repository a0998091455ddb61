/* Arithmetic on numbers, texts, sequences, tensors and instances. */
#include "analyzer/python/evaluator/loop.h"

#include <math.h>

enum { LONGEST_REPETITION = 256, SHORT_PERIOD = 2, LARGEST_SHIFT = 62 };

const char *gw_py_operator_method(gw_py_operator operator_, gw_py_method_form form) {
#define METHOD_NAME(name, class_name, method) method,
    static const char *const stems[] = {GW_PY_OPERATORS(METHOD_NAME)};
    static const char *names[GW_PY_OPERATOR_COUNT][3];
    static gsize is_ready;
    if (g_once_init_enter(&is_ready)) {
        for (int i = 0; i < GW_PY_OPERATOR_COUNT; i++) {
            names[i][GW_PY_PLAIN] = gw_py_intern_format("__%s__", stems[i]);
            names[i][GW_PY_REFLECTED] = gw_py_intern_format("__r%s__", stems[i]);
            names[i][GW_PY_IN_PLACE] = gw_py_intern_format("__i%s__", stems[i]);
        }
        g_once_init_leave(&is_ready, 1);
    }
    return names[operator_][form];
}

static gw_value call_tensor_method(gw_py_run *run, const char *name, const gw_value *operands, size_t count) {
    gw_value method = gw_py_tensor_member(run, name);
    return gw_py_call_values(run, gw_py_is_absent(method) ? gw_py_unseen(run, name) : method, operands, count);
}

gw_value gw_py_tensor_operator(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b) {
    const char *reflected = gw_py_operator_method(operator_, GW_PY_REFLECTED);
    if (gw_py_tensor_paths(run, a) == GW_NEVER && !gw_py_is_absent(gw_py_tensor_member(run, reflected))) {
        return call_tensor_method(run, reflected, (gw_value[]){b, a}, 2);
    }
    return call_tensor_method(run, gw_py_operator_method(operator_, GW_PY_PLAIN), (gw_value[]){a, b}, 2);
}

static bool calculate_integers(gw_py_operator operator_, int64_t a, int64_t b, int64_t *result) {
    switch (operator_) {
    case GW_PY_ADD:
        return !__builtin_add_overflow(a, b, result);
    case GW_PY_SUBTRACT:
        return !__builtin_sub_overflow(a, b, result);
    case GW_PY_MULTIPLY:
        return !__builtin_mul_overflow(a, b, result);
    case GW_PY_FLOOR_DIVIDE:
    case GW_PY_REMAINDER:
        if (b == 0 || a == INT64_MIN) {
            return false;
        }
        int64_t rounds_down = a % b != 0 && (a < 0) != (b < 0);
        *result = operator_ == GW_PY_REMAINDER ? a % b + rounds_down * b : a / b - rounds_down;
        return true;
    case GW_PY_POWER:
        *result = 1;
        for (int64_t i = 0; i < b && i <= LARGEST_SHIFT; i++) {
            if (__builtin_mul_overflow(*result, a, result)) {
                return false;
            }
        }
        return b >= 0 && b <= LARGEST_SHIFT;
    case GW_PY_SHIFT_LEFT:
        return b >= 0 && b <= LARGEST_SHIFT && !__builtin_mul_overflow(a, INT64_C(1) << b, result);
    case GW_PY_SHIFT_RIGHT:
        *result = a >> CLAMP(b, 0, LARGEST_SHIFT);
        return true;
    default:
        *result = operator_ == GW_PY_BIT_OR ? a | b : operator_ == GW_PY_BIT_AND ? a & b : a ^ b;
        return operator_ >= GW_PY_BIT_OR;
    }
}

static double calculate_reals(gw_py_operator operator_, double a, double b) {
    switch (operator_) {
    case GW_PY_ADD:
        return a + b;
    case GW_PY_SUBTRACT:
        return a - b;
    case GW_PY_MULTIPLY:
        return a * b;
    case GW_PY_DIVIDE:
        return b == 0 ? NAN : a / b;
    case GW_PY_FLOOR_DIVIDE:
        return b == 0 ? NAN : floor(a / b);
    case GW_PY_REMAINDER:
        return b == 0 ? NAN : a - b * floor(a / b);
    default:
        return operator_ == GW_PY_POWER ? pow(a, b) : NAN;
    }
}

static bool is_known_number(gw_value value) {
    return value.kind == GW_VALUE_INT || value.kind == GW_VALUE_REAL;
}

static bool is_bare(gw_value value) {
    return value.kind == GW_VALUE_INT || (value.kind == GW_VALUE_UNKNOWN && !gw_py_is_unseen(value));
}

static gw_value calculate(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b) {
    int64_t integer = 0;
    if (a.kind == GW_VALUE_INT && b.kind == GW_VALUE_INT &&
        calculate_integers(operator_, a.number, b.number, &integer)) {
        return gw_int(integer);
    }
    double real =
        is_known_number(a) && is_known_number(b) ? calculate_reals(operator_, gw_as_real(a), gw_as_real(b)) : NAN;
    if (!isnan(real)) {
        return gw_real(real);
    }
    bool is_linear = operator_ == GW_PY_ADD || operator_ == GW_PY_SUBTRACT || operator_ == GW_PY_MULTIPLY;
    if (is_linear && is_bare(a) && is_bare(b)) {
        gw_operation operation = operator_ == GW_PY_ADD        ? GW_OP_ADD
                                 : operator_ == GW_PY_SUBTRACT ? GW_OP_SUBTRACT
                                                               : GW_OP_MULTIPLY;
        return gw_binary(GW_PY_SPACE(run), operation, GW_TYPE_I64, a, b);
    }
    bool is_by_one = b.kind == GW_VALUE_INT && b.number == 1;
    bool is_rank = a.kind == GW_VALUE_INT && a.number >= 0 && a.number < 1 << GW_RANK_BITS &&
                   gw_same_value(b, run->sim.world_size);
    if ((operator_ == GW_PY_FLOOR_DIVIDE && is_by_one) || (operator_ == GW_PY_REMAINDER && is_rank)) {
        return a;
    }
    bool is_zero = a.kind == GW_VALUE_INT && a.number == 0;
    if ((operator_ == GW_PY_REMAINDER && (is_by_one || is_zero)) || (operator_ == GW_PY_FLOOR_DIVIDE && is_rank)) {
        return gw_int(0);
    }
    return gw_py_derive(run, gw_py_operator_method(operator_, GW_PY_PLAIN), a, b);
}

/* In a training loop every period is two steps long: an even count starts one, and an odd count ends it. So
 * `i % 100 == 99` and `(i + 1) % 100 == 0` still agree, and both come round in the few iterations that are followed. */
static bool is_phase(gw_py_run *run, gw_value count, gw_value period) {
    bool is_long = period.kind == GW_VALUE_INT
                       ? period.number > SHORT_PERIOD
                       : period.kind == GW_VALUE_UNKNOWN && period.term != run->sim.world_size.term;
    return count.kind == GW_VALUE_INT && is_long && (gw_py_counts_steps(run) || gw_py_hurry_period(run));
}

static gw_value repeat(gw_py_run *run, const gw_py_object *sequence, gw_value times) {
    gw_py_object *result = gw_py_new(run, sequence->kind);
    bool is_known = times.kind == GW_VALUE_INT && times.number <= LONGEST_REPETITION;
    for (int64_t i = 0; i < (is_known ? times.number : 1) && result->list.items.count < 16 * LONGEST_REPETITION; i++) {
        gw_py_add_between(run, &result->list.items, &sequence->list.items, 0, INT64_MAX);
    }
    result->list.filler = sequence->list.filler;
    if (!is_known && sequence->list.items.count) {
        gw_py_leave_open(run, result, sequence->list.items.items[0].value);
    }
    return gw_py_value(result);
}

static gw_value combine_sequences(gw_py_run *run, gw_py_operator operator_, const gw_py_object *sequence, gw_value a,
                                  gw_value b) {
    if (operator_ == GW_PY_MULTIPLY) {
        return repeat(run, sequence, gw_py_number(sequence == a.pointer ? b : a));
    }
    gw_py_object *joined = gw_py_new(run, sequence->kind);
    gw_py_extend(run, joined, a);
    gw_py_extend(run, joined, b);
    return gw_py_value(joined);
}

static gw_value call_operator_method(gw_py_run *run, const char *name, gw_value self, gw_value other) {
    gw_value method =
        self.kind == GW_VALUE_OBJECT || self.kind == GW_VALUE_TEXT ? gw_py_special(run, self, name) : GW_PY_ABSENT;
    return gw_py_is_absent(method) ? method : GW_PY_CALL(run, method, other);
}

static gw_value binary_plain(gw_py_run *run, const gw_value *values, const void *context) {
    gw_py_operator operator_ = *(const gw_py_operator *)context;
    gw_value a = gw_py_number(values[0]);
    gw_value b = gw_py_number(values[1]);
    if (operator_ == GW_PY_REMAINDER && is_phase(run, a, b)) {
        int64_t exact = b.kind == GW_VALUE_INT ? gw_py_exact_phase(run, a.number, b.number) : -1;
        if (exact >= 0) {
            return gw_int(exact);
        }
        *gw_py_slot(run, &run->periods, b) = GW_PY_TRUE;
        return a.number % SHORT_PERIOD ? calculate(run, GW_PY_SUBTRACT, b, gw_int(1)) : gw_int(0);
    }
    if (operator_ == GW_PY_FLOOR_DIVIDE && gw_py_is_short_period(run, a, b)) {
        return gw_int(a.number / SHORT_PERIOD);
    }
    if (gw_is_number(a) && gw_is_number(b)) {
        gw_value result = calculate(run, operator_, a, b);
        bool is_logical =
            operator_ >= GW_PY_BIT_OR && values[0].kind == GW_VALUE_OBJECT && values[1].kind == GW_VALUE_OBJECT;
        return is_logical ? gw_py_bool(result.number != 0) : result;
    }
    if (operator_ == GW_PY_ADD && (a.kind == GW_VALUE_TEXT || b.kind == GW_VALUE_TEXT) && a.kind != GW_VALUE_OBJECT) {
        return gw_py_concatenate(run, a, b);
    }
    gw_value result = call_operator_method(run, gw_py_operator_method(operator_, GW_PY_PLAIN), a, b);
    if (gw_py_is_absent(result)) {
        result = call_operator_method(run, gw_py_operator_method(operator_, GW_PY_REFLECTED), b, a);
    }
    if (!gw_py_is_absent(result)) {
        return result;
    }
    const gw_py_object *sequence = gw_py_as_sequence(a) ? a.pointer : gw_py_as_sequence(b);
    if ((operator_ == GW_PY_ADD || operator_ == GW_PY_MULTIPLY) && sequence) {
        return combine_sequences(run, operator_, sequence, a, b);
    }
    return gw_py_derive(run, gw_py_operator_method(operator_, GW_PY_PLAIN), a, b);
}

static gw_value is_plain_operand(gw_py_run *run, const gw_value *value, const void *context) {
    (void)run, (void)context;
    return gw_py_bool(gw_is_number(gw_py_number(*value)) || value->kind == GW_VALUE_TENSOR);
}

/* All the alternatives that are tensors make one op, so choices of tensors do not multiply. */
gw_value gw_py_binary(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b) {
    if (operator_ != GW_PY_REMAINDER && operator_ != GW_PY_BIT_OR) { /* texts and types take None */
        a = gw_py_without_none(run, a);
        b = gw_py_without_none(run, b);
    }
    gw_guard tensors = gw_or(GW_PY_GUARDS(run), gw_py_tensor_paths(run, a), gw_py_tensor_paths(run, b));
    gw_value computed = GW_PY_NONE;
    gw_guard computed_on = GW_NEVER;
    if (tensors != GW_NEVER) {
        gw_guard plain = gw_py_where(run, gw_py_each(run, a, is_plain_operand, NULL), GW_PY_TRUE);
        gw_guard others = gw_py_restrict(run, gw_and(GW_PY_GUARDS(run), tensors, plain));
        computed = GW_PY_PATH(run) == GW_NEVER ? computed : gw_py_tensor_operator(run, operator_, a, b);
        computed_on = GW_PY_PATH(run);
        GW_PY_PATH(run) = run->sim.stopped ? GW_NEVER : others;
        if (others == GW_NEVER) {
            gw_py_rejoin(run, computed_on);
            return computed;
        }
    }
    if (operator_ == GW_PY_REMAINDER && run->loop && gw_same_value(b, run->sim.world_size)) {
        run->loop->takes_turns |= a.kind == GW_VALUE_INT && a.number > 0; /* the rank is a choice */
    }
    gw_value result = gw_py_spread_data(run, (gw_value[]){a, b}, (gw_py_spreading){binary_plain, &operator_, 2, 3, 0});
    gw_py_rejoin(run, computed_on);
    return gw_choose(GW_PY_SPACE(run), computed_on, computed, result);
}

typedef struct {
    gw_py_operator operator_;
    gw_value operand;
} update;

static gw_value update_object(gw_py_run *run, const gw_value *target, const void *context) {
    const update *u = context;
    const char *name = gw_py_operator_method(u->operator_, GW_PY_IN_PLACE);
    gw_value result = call_operator_method(run, name, *target, u->operand);
    return gw_py_is_absent(result) ? gw_py_binary(run, u->operator_, *target, u->operand) : result;
}

static gw_value is_mutable(gw_py_run *run, const gw_value *value, const void *context) {
    (void)run, (void)context;
    return gw_py_bool(value->kind == GW_VALUE_OBJECT && !gw_py_as(*value, GW_PY_IS_CONSTANT));
}

gw_value gw_py_in_place(gw_py_run *run, gw_py_operator operator_, gw_value a, gw_value b) {
    const char *name = gw_py_operator_method(operator_, GW_PY_IN_PLACE);
    gw_guard tensors = gw_py_tensor_paths(run, a);
    tensors = tensors != GW_NEVER && gw_py_is_absent(gw_py_tensor_member(run, name)) ? GW_NEVER : tensors;
    gw_guard objects = gw_py_where(run, gw_py_each(run, a, is_mutable, NULL), GW_PY_TRUE);

    gw_guard others = gw_py_restrict(run, tensors);
    gw_value result = tensors == GW_NEVER ? a : call_tensor_method(run, name, (gw_value[]){a, b}, 2);
    gw_py_rejoin(run, others);
    others = gw_py_restrict(run, objects);
    result = gw_choose(GW_PY_SPACE(run), objects, gw_py_each(run, a, update_object, &(update){operator_, b}), result);
    gw_py_rejoin(run, others);
    gw_guard rest = gw_without(GW_PY_GUARDS(run), GW_PY_PATH(run), gw_or(GW_PY_GUARDS(run), tensors, objects));
    others = gw_py_restrict(run, rest);
    result = rest == GW_NEVER ? result : gw_choose(GW_PY_SPACE(run), rest, gw_py_binary(run, operator_, a, b), result);
    gw_py_rejoin(run, others);
    return gw_narrow(GW_PY_SPACE(run), result);
}

static gw_value unary_plain(gw_py_run *run, const gw_value *value, const void *context) {
    gw_py_operator operator_ = *(const gw_py_operator *)context;
    const char *name = gw_py_operator_method(operator_, GW_PY_PLAIN);
    gw_value number = gw_py_number(*value);
    if (gw_sim_is_tensor(number)) {
        return operator_ == GW_PY_PLUS ? number : call_tensor_method(run, name, &number, 1);
    }
    if (gw_is_number(number)) {
        return operator_ == GW_PY_PLUS
                   ? number
                   : calculate(run, GW_PY_SUBTRACT, gw_int(operator_ == GW_PY_NEGATE ? 0 : -1), number);
    }
    gw_value method = gw_py_special(run, *value, name);
    return gw_py_is_absent(method) ? gw_py_unknown(run) : gw_py_call_values(run, method, NULL, 0);
}

gw_value gw_py_unary(gw_py_run *run, gw_py_operator operator_, gw_value value) {
    if (operator_ == GW_PY_NOT) {
        gw_guard truth = gw_py_truth(run, value);
        return gw_py_flag(run, gw_not(GW_PY_GUARDS(run), truth));
    }
    return gw_py_each(run, value, unary_plain, &operator_);
}
