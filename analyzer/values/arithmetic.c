/* An operation is carried out for each pair of alternatives of its operands. Known numbers are computed. An unknown
 * integer is a term plus a constant, so sums stay exact: (n + 1) - n is 1. A remainder by a small number is spelled out
 * as a choice, so that i % 2 is "0 where p, else 1". Anything else gives a new unknown, which is the same one whenever
 * the operands are the same. */
#include "analyzer/values/arithmetic.h"

#include "analyzer/values/watch.h"

#include <math.h>

/* Remainders with an unknown are spelled out as a choice if the other number is small. */
enum { MAX_SPELLED_MODULUS = 8, MAX_SPELLED_DIVIDEND = 16, LARGEST_COUNT = 256, MAX_OTHER_ALTERNATIVES = 8 };
/* A metric, such as a count over a size, would otherwise carry the count's guards into each comparison with the best.
 */
enum { MAX_REALS_APART = 2 };
enum { MAX_SUBTRACTED_APART = 3, NEIGHBOURS = 2 };

typedef struct {
    gw_space *space;
    gw_operation operation;
    gw_number_type type;
    gw_value a, b;
    gw_value *distance; /* one unknown for all alternatives, or it would seem to depend on the rank */
} calculation;

static int64_t wrap(gw_number_type type, uint64_t bits) {
    switch (type) {
    case GW_TYPE_I8:
        return (int64_t)((bits & UINT8_MAX) ^ 0x80) - 0x80;
    case GW_TYPE_U8:
        return (uint8_t)bits;
    case GW_TYPE_I16:
        return (int16_t)bits;
    case GW_TYPE_U16:
        return (uint16_t)bits;
    case GW_TYPE_I32:
        return (int32_t)bits;
    case GW_TYPE_U32:
        return (uint32_t)bits;
    default:
        return (int64_t)bits;
    }
}

const gw_trend *gw_trend_of(gw_space *space, gw_trend_kind kind, gw_value a, gw_value b) {
    if (!a.trend && !b.trend) {
        return NULL;
    }
    const gw_trend *trend = gw_trend_combine(space, kind, a.trend ? a.trend : gw_trend_constant(space, gw_as_real(a)),
                                             b.trend ? b.trend : gw_trend_constant(space, gw_as_real(b)));
    return trend && trend->clock ? trend : NULL;
}

gw_value gw_opaque_result(gw_space *space, uint64_t kind, gw_value a, gw_value b) {
    gw_term_key key = {kind, {a.pointer, b.pointer}, {a.number, b.number}};
    gw_term *term = gw_term_get(space, key);
    term->by_rank = kind == GW_TERM_BY_RANK || gw_is_by_rank(a) || gw_is_by_rank(b);
    return gw_reference(GW_VALUE_UNKNOWN, term);
}

static gw_value merge_like(gw_space *space, gw_value value, const gw_alternatives *all, bool by_rank) {
    gw_guard paths = GW_NEVER;
    gw_value merged = gw_int(0);
    const gw_term *first = NULL;
    int64_t offset = 0; /* is kept outside, so that x and x + 1 become the same unknown */
    bool differ = false;
    for (size_t i = 0; i < all->count; i++) {
        gw_alternative one = all->items[i];
        if (one.value.kind == GW_VALUE_UNKNOWN && one.value.term->by_rank == by_rank &&
            (by_rank || !gw_varies_by_rank(space, one.guard))) {
            offset = first ? offset : one.value.number;
            one.value.number = (int64_t)((uint64_t)one.value.number - (uint64_t)offset);
            first = first ? first : one.value.term;
            differ |= one.value.term != first;
            paths = gw_or(&space->guards, paths, one.guard);
            merged = gw_opaque_result(space, GW_TERM_EITHER, merged, one.value);
        }
    }
    merged.number = offset;
    return differ ? gw_simplify(space, gw_choose(space, paths, merged, value)) : value;
}

gw_value gw_merge_unknowns(gw_space *space, gw_value value, size_t most_apart) {
    if (value.kind != GW_VALUE_CHOICE) {
        return value;
    }
    gw_alternatives all;
    gw_alternatives_of(space, value, &all);
    return all.count <= most_apart ? value : merge_like(space, merge_like(space, value, &all, false), &all, true);
}

static gw_value opaque(const calculation *c) {
    return gw_opaque_result(c->space, GW_TERM_OPERATION + c->operation, c->a, c->b);
}

static const gw_trend *trend_of_result(const calculation *c) {
    static const gw_trend_kind kinds[GW_OP_COUNT] = {
        [GW_OP_ADD] = GW_TREND_ADD,
        [GW_OP_SUBTRACT] = GW_TREND_SUBTRACT,
        [GW_OP_MULTIPLY] = GW_TREND_MULTIPLY,
        [GW_OP_DIVIDE] = GW_TREND_QUOTIENT,
        [GW_OP_REMAINDER] = GW_TREND_REMAINDER,
        [GW_OP_SHIFT_LEFT] = GW_TREND_MULTIPLY,
        [GW_OP_SHIFT_RIGHT] = GW_TREND_QUOTIENT,
        [GW_OP_AND] = GW_TREND_AND,
        [GW_OP_OR] = GW_TREND_OR,
        [GW_OP_XOR] = GW_TREND_XOR,
    };
    gw_value b = c->b;
    if (c->operation == GW_OP_SHIFT_LEFT || c->operation == GW_OP_SHIFT_RIGHT) {
        if (b.trend) {
            gw_watch_decision(c->space, b.trend, true);
        }
        b = gw_real(ldexp(1, (int)(b.number & 63)));
    }
    bool exact_division = c->operation == GW_OP_DIVIDE && gw_is_real_type(c->type);
    return gw_trend_of(c->space, exact_division ? GW_TREND_DIVIDE : kinds[c->operation], c->a, b);
}

static uint64_t divide_integers(const calculation *c) {
    int64_t a = c->a.number;
    int64_t b = c->b.number;
    bool quotient = c->operation == GW_OP_DIVIDE;
    if (gw_is_unsigned_type(c->type)) {
        return quotient ? (uint64_t)a / (uint64_t)b : (uint64_t)a % (uint64_t)b;
    }
    if (b == -1) {
        return quotient ? 0 - (uint64_t)a : 0;
    }
    return (uint64_t)(quotient ? a / b : a % b);
}

static uint64_t calculate_integers(const calculation *c) {
    uint64_t a = (uint64_t)c->a.number;
    uint64_t b = (uint64_t)c->b.number;
    switch (c->operation) {
    case GW_OP_ADD:
        return a + b;
    case GW_OP_SUBTRACT:
        return a - b;
    case GW_OP_MULTIPLY:
        return a * b;
    case GW_OP_DIVIDE:
    case GW_OP_REMAINDER:
        return divide_integers(c);
    case GW_OP_SHIFT_LEFT:
        return a << (b & 63);
    case GW_OP_SHIFT_RIGHT:
        return gw_is_unsigned_type(c->type) ? a >> (b & 63) : (uint64_t)(c->a.number >> (b & 63));
    case GW_OP_AND:
        return a & b;
    case GW_OP_OR:
        return a | b;
    default:
        return a ^ b;
    }
}

static gw_value calculate_reals(const calculation *c) {
    double a = gw_as_real(c->a);
    double b = gw_as_real(c->b);
    double result = c->operation == GW_OP_ADD        ? a + b
                    : c->operation == GW_OP_SUBTRACT ? a - b
                    : c->operation == GW_OP_MULTIPLY ? a * b
                                                     : a / b;
    return gw_real(c->type == GW_TYPE_F32 ? (float)result : result);
}

static gw_value calculate_known(const calculation *c) {
    bool divides = c->operation == GW_OP_DIVIDE || c->operation == GW_OP_REMAINDER;
    if (divides && gw_as_real(c->b) == 0) {
        return gw_unknown(c->space);
    }
    gw_value result = gw_is_real_type(c->type) ? calculate_reals(c) : gw_int(wrap(c->type, calculate_integers(c)));
    result.trend = c->a.trend || c->b.trend ? trend_of_result(c) : NULL;
    return result;
}

/* a + factor * b, for integers that may be unknown. */
static gw_value add_multiple(gw_space *space, gw_value a, int64_t factor, gw_value b) {
    gw_term *term = gw_term_add(space, a.term, factor, b.term);
    int64_t number = (int64_t)((uint64_t)a.number + (uint64_t)factor * (uint64_t)b.number);
    return (gw_value){.kind = term ? GW_VALUE_UNKNOWN : GW_VALUE_INT, .term = term, .number = number};
}

/* Takes a lone term's constant factor out of it. */
static int64_t take_factor(gw_term **term) {
    const gw_term_key *key = &(*term)->key;
    if (key->kind != GW_TERM_SUM || key->pointers[1]) {
        return 1;
    }
    *term = (gw_term *)key->pointers[0];
    return key->numbers[0];
}

/* Constants are multiplied out, so that `(world - rank) * size + rank * size` is the same on all ranks. */
static gw_value multiply_unknowns(gw_space *space, gw_value a, gw_value b) {
    gw_value x = gw_reference(GW_VALUE_UNKNOWN, a.term);
    gw_value y = gw_reference(GW_VALUE_UNKNOWN, b.term);
    gw_value rest = add_multiple(space, add_multiple(space, gw_int(0), a.number, b), b.number, x);
    uint64_t factor = (uint64_t)take_factor(&x.term) * (uint64_t)take_factor(&y.term);
    bool in_order = x.term->serial < y.term->serial;
    gw_value product = gw_opaque_result(space, GW_TERM_OPERATION + GW_OP_MULTIPLY, in_order ? x : y, in_order ? y : x);
    return add_multiple(space, rest, (int64_t)factor, product);
}

/* Takes the dividend not to be negative, as counters and random numbers are not. */
static gw_value unknown_remainder(gw_space *space, gw_value a, int64_t modulus) {
    int64_t shift = ((a.number % modulus) + modulus) % modulus;
    a.number = 0;
    gw_value rest = gw_opaque_result(space, GW_TERM_OPERATION + GW_OP_REMAINDER, a, gw_int(modulus));
    gw_term_limit(space, rest.term, 0, (double)(modulus - 1));
    if (modulus > MAX_SPELLED_MODULUS) {
        gw_guard fits = gw_term_at_most(space, rest.term, (double)(modulus - 1 - shift));
        return gw_choose(space, fits, add_multiple(space, rest, 1, gw_int(shift)),
                         add_multiple(space, rest, 1, gw_int(shift - modulus)));
    }
    gw_value result = gw_int((modulus - 1 + shift) % modulus);
    for (int64_t value = modulus - 2; value >= 0; value--) {
        gw_guard at_most = gw_term_at_most(space, rest.term, (double)value);
        result = gw_choose(space, at_most, gw_int((value + shift) % modulus), result);
    }
    return result;
}

/* `step % k` and `(step + 1) % k` in one iteration must be treated alike, or they would contradict each other. */
static bool is_spelled_out(gw_space *space, int64_t dividend) {
    gw_clock *clock = space->watch ? space->watch->clock : NULL;
    if (!clock || dividend < MAX_SPELLED_DIVIDEND - NEIGHBOURS || dividend > MAX_SPELLED_DIVIDEND + NEIGHBOURS) {
        return dividend <= MAX_SPELLED_DIVIDEND;
    }
    if (clock->spelled_at != clock->iteration + 1) {
        clock->spelled_at = clock->iteration + 1;
        clock->spells_out = dividend <= MAX_SPELLED_DIVIDEND;
    }
    return clock->spells_out;
}

/* Ends the paths on which the modulus is not positive. Late in a loop the phase is lost, so only a cycle's first
 * round is followed. */
static gw_value remainder_by_unknown(gw_space *space, int64_t dividend, gw_value modulus) {
    gw_guard is_positive = gw_compare(space, GW_OP_GREATER, GW_TYPE_I64, modulus, gw_int(0));
    space->undefined = gw_or(&space->guards, space->undefined, gw_without(&space->guards, space->path, is_positive));
    space->path = is_positive;
    gw_value result = gw_int(dividend);
    if (!is_spelled_out(space, dividend)) {
        return gw_choose(space, gw_compare(space, GW_OP_EQUAL, GW_TYPE_I64, modulus, result), gw_int(0), result);
    }
    for (int64_t value = dividend; value >= 1; value--) {
        gw_guard at_most = gw_compare(space, GW_OP_LESS_EQUAL, GW_TYPE_I64, modulus, gw_int(value));
        result = gw_choose(space, at_most, gw_int(dividend % value), result);
    }
    return result;
}

/* Whether b is a % m for an unknown m, which it sets. */
static bool is_remainder_of(gw_value a, gw_value b, gw_value *modulus) {
    if (b.kind != GW_VALUE_UNKNOWN || b.number != 0 || !gw_is_result_of(b.term, GW_OP_REMAINDER)) {
        return false;
    }
    *modulus = gw_operand_of(b.term, 1);
    return modulus->kind == GW_VALUE_UNKNOWN && gw_same_value(gw_operand_of(b.term, 0), a);
}

static gw_value calculate_unknown(const calculation *c) {
    gw_value a = c->a;
    gw_value b = c->b;
    bool commutes = c->operation == GW_OP_MULTIPLY || c->operation == GW_OP_AND;
    if (commutes && a.kind == GW_VALUE_INT) {
        a = c->b;
        b = c->a;
    }
    gw_value modulus;
    if (c->operation == GW_OP_SUBTRACT && is_remainder_of(a, b, &modulus)) {
        gw_value quotient = gw_opaque_result(c->space, GW_TERM_OPERATION + GW_OP_DIVIDE, a, modulus);
        return multiply_unknowns(c->space, quotient, modulus);
    }
    if (c->operation == GW_OP_ADD || c->operation == GW_OP_SUBTRACT) {
        return add_multiple(c->space, a, c->operation == GW_OP_ADD ? 1 : -1, b);
    }
    if (c->operation == GW_OP_REMAINDER && a.kind == GW_VALUE_INT && a.number >= 0 &&
        (a.number <= MAX_SPELLED_DIVIDEND || a.trend)) {
        return remainder_by_unknown(c->space, a.number, b);
    }
    if (c->operation == GW_OP_REMAINDER && a.term && a.number == 0 && b.term == c->space->world_size && b.number == 0) {
        a.term->left_over = opaque(c).term;
    }
    if (b.kind != GW_VALUE_INT) {
        bool is_product = c->operation == GW_OP_MULTIPLY && a.kind == GW_VALUE_UNKNOWN && b.kind == GW_VALUE_UNKNOWN;
        return is_product ? multiply_unknowns(c->space, a, b) : opaque(c);
    }
    if (c->operation == GW_OP_MULTIPLY) {
        return add_multiple(c->space, gw_int(0), b.number, a);
    }
    if (b.number >= 0 && b.number < INT32_MAX) {
        bool is_mask = c->operation == GW_OP_AND && (b.number & (b.number + 1)) == 0;
        if (is_mask || (c->operation == GW_OP_REMAINDER && b.number > 0)) {
            return unknown_remainder(c->space, a, b.number + is_mask);
        }
    }
    if (c->operation == GW_OP_AND && b.number > 0 && (b.number & (b.number - 1)) == 0) {
        return gw_choose(c->space, gw_truth(c->space, opaque(c)), gw_int(b.number), gw_int(0));
    }
    return opaque(c);
}

static gw_value calculate_addresses(const calculation *c) {
    if (gw_distance_is_unknown(c->a, c->b)) {
        *c->distance = c->distance->term ? *c->distance : gw_unknown(c->space);
        return *c->distance;
    }
    bool has_offset = c->a.kind == GW_VALUE_ADDRESS || c->a.kind == GW_VALUE_TEXT;
    bool same_object = c->a.kind == c->b.kind && c->a.pointer == c->b.pointer;
    bool moves = c->b.kind == GW_VALUE_INT && (c->operation == GW_OP_ADD || c->operation == GW_OP_SUBTRACT);
    if (!has_offset || !(moves || (same_object && c->operation == GW_OP_SUBTRACT))) {
        return gw_unknown(c->space);
    }
    gw_value result = moves ? c->a : gw_int(0);
    result.number = (int64_t)calculate_integers(c);
    result.trend = trend_of_result(c);
    return result;
}

static gw_value calculate(const calculation *c) {
    if (!gw_is_number(c->a) || !gw_is_number(c->b)) {
        return calculate_addresses(c);
    }
    if (c->a.kind != GW_VALUE_UNKNOWN && c->b.kind != GW_VALUE_UNKNOWN) {
        return calculate_known(c);
    }
    return gw_is_real_type(c->type) ? opaque(c) : calculate_unknown(c);
}

static gw_value calculate_with_b(void *context, gw_value b) {
    calculation c = *(calculation *)context;
    c.b = b;
    return calculate(&c);
}

static gw_value calculate_with_a(void *context, gw_value a) {
    calculation c = *(calculation *)context;
    c.a = a;
    return gw_for_each(c.space, c.b, calculate_with_b, &c);
}

/* A count may be exact on many paths. A sum or a hash that differs on every path costs the most and tells the least. */
static bool is_worth_keeping(gw_value value) {
    size_t counts = 0;
    size_t others = 0;
    for (bool more = true; more; value = more ? value.choice->otherwise : value) {
        gw_value one = value.kind == GW_VALUE_CHOICE ? value.choice->then : value;
        more = value.kind == GW_VALUE_CHOICE && value.choice->kind != GW_CHOICE_LAST_PART;
        bool is_count = !gw_is_number(one) ||
                        (one.kind == GW_VALUE_INT && one.number > -LARGEST_COUNT && one.number < LARGEST_COUNT);
        counts += is_count;
        others += !is_count;
    }
    return counts < GW_MAX_ALTERNATIVES && others <= MAX_OTHER_ALTERNATIVES;
}

/* `steps - 1` must stay tied to `steps`, `i % steps` to both, and `n - n % world` to `n`. */
static size_t most_apart_in(const calculation *c) {
    bool is_sum = !gw_is_real_type(c->type) && (c->operation == GW_OP_ADD || c->operation == GW_OP_SUBTRACT);
    if (is_sum && (c->a.kind == GW_VALUE_INT || c->b.kind == GW_VALUE_INT)) {
        return MAX_OTHER_ALTERNATIVES;
    }
    bool is_phase = c->operation == GW_OP_REMAINDER && c->a.kind == GW_VALUE_INT;
    return is_phase || (is_sum && c->operation == GW_OP_SUBTRACT) ? MAX_SUBTRACTED_APART : 1;
}

gw_value gw_binary(gw_space *space, gw_operation operation, gw_number_type type, gw_value a, gw_value b) {
    if (operation >= GW_OP_EQUAL) {
        return gw_flag_value(space, gw_compare(space, operation, type, a, b));
    }
    gw_value distance = gw_int(0);
    calculation c = {space, operation, type, a, b, &distance};
    if (a.kind != GW_VALUE_CHOICE && b.kind != GW_VALUE_CHOICE) {
        return calculate(&c);
    }

    size_t most_apart = most_apart_in(&c);
    c.b = gw_merge_unknowns(space, b, most_apart);
    gw_value result = gw_for_each(space, gw_merge_unknowns(space, a, most_apart), calculate_with_a, &c);
    result = gw_is_real_type(type) ? gw_merge_unknowns(space, result, MAX_REALS_APART) : result;
    return is_worth_keeping(result) ? result : gw_unknown(space);
}

gw_value gw_unary(gw_space *space, gw_operation operation, gw_number_type type, gw_value value) {
    if (operation == GW_OP_NOT) {
        return gw_flag_value(space, gw_not(&space->guards, gw_truth(space, value)));
    }
    return gw_binary(space, GW_OP_SUBTRACT, type, gw_int(operation == GW_OP_NEGATE ? 0 : -1), value);
}

static gw_value convert_one(void *context, gw_value value) {
    const calculation *c = context;
    gw_value result = value;
    if (value.kind == GW_VALUE_UNKNOWN && gw_is_real_type(c->type) && value.number != 0) {
        return gw_opaque_result(c->space, GW_TERM_CONVERSION, value, gw_int(0));
    }
    if (value.kind != GW_VALUE_INT && value.kind != GW_VALUE_REAL) {
        return value;
    }
    if (gw_is_real_type(c->type)) {
        result.kind = GW_VALUE_REAL;
        result.real = c->type == GW_TYPE_F32 ? (float)gw_as_real(value) : gw_as_real(value);
    } else if (value.kind == GW_VALUE_INT) {
        result.number = wrap(c->type, (uint64_t)value.number);
    } else if (fabs(value.real) < 0x1p62) {
        result = gw_int(wrap(c->type, (uint64_t)(int64_t)value.real));
        result.trend = gw_trend_of(c->space, GW_TREND_QUOTIENT, value, gw_int(1));
    } else {
        result = gw_unknown(c->space);
    }
    return result;
}

gw_value gw_convert(gw_space *space, gw_number_type type, gw_value value) {
    if (type == GW_TYPE_BOOL) {
        return gw_flag_value(space, gw_truth(space, value));
    }
    calculation c = {.space = space, .type = type};
    return gw_for_each(space, value, convert_one, &c);
}
