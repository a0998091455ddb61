#include "analyzer/values/arithmetic.h"

#include "analyzer/values/multiple.h"
#include "analyzer/values/watch.h"

#include <math.h>

enum { MOST_APART = 6 }; /* enough to compare min(start + size, count) with count */
enum { LARGEST_SPELLED_WORLD = 16 };

/* The paths on which a is below b, and those on which it is at most b. */
typedef struct {
    gw_guard less, at_most;
} order;

static order known_order(bool less, bool equal) {
    return (order){less, less || equal};
}

static order reversed(gw_space *space, order forward) {
    return (order){gw_not(&space->guards, forward.at_most), gw_not(&space->guards, forward.less)};
}

static order order_of_known(gw_space *space, gw_number_type type, gw_value a, gw_value b) {
    if (a.trend || b.trend) {
        gw_watch_decision(space, gw_trend_of(space, GW_TREND_SUBTRACT, a, b), false);
    }
    if (a.kind == GW_VALUE_REAL || b.kind == GW_VALUE_REAL) {
        return known_order(gw_as_real(a) < gw_as_real(b), gw_as_real(a) == gw_as_real(b));
    }
    bool less = gw_is_unsigned_type(type) ? (uint64_t)a.number < (uint64_t)b.number : a.number < b.number;
    return known_order(less, a.number == b.number);
}

static order order_of_reals(gw_space *space, gw_value a, gw_value b) {
    if (b.kind == GW_VALUE_UNKNOWN) {
        a = gw_opaque_result(space, GW_TERM_OPERATION + GW_OP_SUBTRACT, a, b);
        b = gw_real(0);
    }
    double bound = gw_as_real(b) - (double)a.number;
    gw_guard less = gw_term_below(space, a.term, bound, false);
    return (order){less, gw_term_below(space, a.term, bound, true)};
}

/* Knows that n / w * w is a multiple of the world size w, so that the loop `for (i = rank; i < n / w * w; i += w)` is
 * equally long on all ranks. */
static gw_guard at_most(gw_space *space, gw_term *term, double bound) {
    gw_multiple multiple;
    if (!gw_as_multiple(space, term, &multiple)) {
        return gw_term_at_most(space, term, bound);
    }
    double units = floor(bound / (double)multiple.scale);
    double largest_apart = units < 0 ? -units - 1 : units; /* all larger worlds give one outcome */
    gw_guard result = gw_term_at_most(space, multiple.count, (units < 0 ? -1 : 0) - (double)multiple.whole);
    if (largest_apart > LARGEST_SPELLED_WORLD) {
        return gw_guard_select(&space->guards, gw_term_at_most(space, space->world_size, largest_apart),
                               gw_term_at_most(space, term, bound), result);
    }
    for (int size = (int)largest_apart; size >= 1; size--) {
        gw_guard at_most_size = gw_term_at_most(space, space->world_size, size);
        if (gw_on_path(space, at_most_size) != GW_NEVER) {
            gw_guard holds = gw_term_at_most(space, multiple.count, floor(units / size) - (double)multiple.whole);
            result = gw_guard_select(&space->guards, at_most_size, holds, result);
        }
    }
    return result;
}

static order order_of_integers(gw_space *space, gw_number_type type, gw_value a, gw_value b) {
    gw_term *difference = gw_term_add(space, a.term, -1, b.term);
    double bound = (double)b.number - (double)a.number;
    if (!difference) {
        return known_order(0 < bound, 0 == bound);
    }
    gw_guard less = at_most(space, difference, bound - 1);
    order result = {less, at_most(space, difference, bound)};
    if (gw_is_unsigned_type(type) && b.kind == GW_VALUE_INT && b.number >= 0) {
        gw_guard wrapped = gw_term_at_most(space, a.term, -(double)a.number - 1);
        result.less = gw_without(&space->guards, result.less, wrapped);
        result.at_most = gw_without(&space->guards, result.at_most, wrapped);
    }
    return result;
}

static bool points_to_data(gw_value value) {
    return value.kind == GW_VALUE_ADDRESS || value.kind == GW_VALUE_INSIDE || value.kind == GW_VALUE_TEXT;
}

/* An unknown pointer, such as the end that strtol gives, may be anywhere in data. It is taken to differ from the
 * functions, tensors and models that the analysis saw being made. */
static order order_of_pointers(gw_space *space, gw_value a, gw_value b) {
    if (points_to_data(a) && b.kind == GW_VALUE_UNKNOWN) {
        return reversed(space, order_of_pointers(space, b, a));
    }
    if (a.kind == GW_VALUE_UNKNOWN && points_to_data(b)) {
        gw_value distance = b.kind == GW_VALUE_INSIDE
                                ? gw_unknown(space)
                                : gw_opaque_result(space, GW_TERM_OPERATION + GW_OP_SUBTRACT, a, b);
        return order_of_integers(space, GW_TYPE_I64, distance, gw_int(0));
    }
    bool in_one_object = a.pointer == b.pointer && !gw_is_number(a) && !gw_is_number(b);
    if (!in_one_object) {
        return known_order(a.kind != b.kind ? a.kind < b.kind : false, false);
    }
    if (gw_distance_is_unknown(a, b)) {
        return order_of_integers(space, GW_TYPE_I64, gw_unknown(space), gw_int(0));
    }
    return order_of_known(space, GW_TYPE_I64, a, b);
}

static order order_of(gw_space *space, gw_number_type type, gw_value a, gw_value b) {
    if (!gw_is_number(a) || !gw_is_number(b)) {
        return order_of_pointers(space, a, b);
    }
    if (b.kind == GW_VALUE_UNKNOWN && (a.kind != GW_VALUE_UNKNOWN || a.term->serial < b.term->serial)) {
        return reversed(space, order_of(space, type, b, a));
    }
    if (a.kind != GW_VALUE_UNKNOWN) {
        return order_of_known(space, type, a, b);
    }
    bool real = gw_is_real_type(type) || b.kind == GW_VALUE_REAL;
    return real ? order_of_reals(space, a, b) : order_of_integers(space, type, a, b);
}

static gw_guard compare_plain(gw_space *space, gw_operation comparison, gw_number_type type, gw_value a, gw_value b) {
    order found = order_of(space, type, a, b);
    gw_guards *guards = &space->guards;
    switch (comparison) {
    case GW_OP_LESS:
        return found.less;
    case GW_OP_LESS_EQUAL:
        return found.at_most;
    case GW_OP_GREATER:
        return gw_not(guards, found.at_most);
    case GW_OP_GREATER_EQUAL:
        return gw_not(guards, found.less);
    case GW_OP_EQUAL:
        return gw_without(guards, found.at_most, found.less);
    default:
        return gw_not(guards, gw_without(guards, found.at_most, found.less));
    }
}

static gw_guard compare_choices(gw_space *space, gw_operation comparison, gw_number_type type, gw_value a, gw_value b) {
    gw_alternatives lefts;
    gw_alternatives rights;
    gw_alternatives_of(space, a, &lefts);
    gw_guard holds = GW_NEVER;
    gw_guard vague = GW_NEVER; /* one outcome stands for all of these, or it would seem to depend on the rank */
    for (size_t i = 0; i < lefts.count; i++) {
        rights.count = 0;
        gw_alternatives_add(space, &rights, lefts.items[i].guard, b);
        for (size_t j = 0; j < rights.count; j++) {
            if (gw_distance_is_unknown(lefts.items[i].value, rights.items[j].value)) {
                vague = gw_or(&space->guards, vague, rights.items[j].guard);
                continue;
            }
            gw_guard here = compare_plain(space, comparison, type, lefts.items[i].value, rights.items[j].value);
            holds = gw_or(&space->guards, holds, gw_and(&space->guards, rights.items[j].guard, here));
        }
    }
    gw_guard guessed =
        vague == GW_NEVER ? vague : compare_plain(space, comparison, GW_TYPE_I64, gw_unknown(space), gw_int(0));
    return gw_guard_select(&space->guards, vague, guessed, holds);
}

gw_guard gw_compare(gw_space *space, gw_operation comparison, gw_number_type type, gw_value a, gw_value b) {
    if (a.kind == GW_VALUE_CHOICE || b.kind == GW_VALUE_CHOICE) {
        return compare_choices(space, comparison, type, gw_merge_unknowns(space, a, MOST_APART),
                               gw_merge_unknowns(space, b, MOST_APART));
    }
    return gw_on_path(space, compare_plain(space, comparison, type, a, b));
}

gw_guard gw_truth(gw_space *space, gw_value value) {
    if (value.kind == GW_VALUE_INT && !value.trend) {
        return value.number ? space->path : GW_NEVER;
    }
    return gw_compare(space, GW_OP_NOT_EQUAL, GW_TYPE_I64, value, gw_int(0));
}
