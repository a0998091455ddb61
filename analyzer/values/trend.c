#include "analyzer/values/trend.h"

#include <math.h>
#include <string.h>

enum { MAX_SIZE = 48 };
static const double max_exact = 0x1p53;

static guint hash_trend(gconstpointer pointer) {
    const gw_trend *trend = pointer;
    uint64_t words[] = {0, trend->kind, (uintptr_t)trend->a, (uintptr_t)trend->b, (uintptr_t)trend->clock};
    memcpy(&words[0], &trend->constant, sizeof words[0]);
    return gw_hash_words(words, G_N_ELEMENTS(words));
}

static gboolean equal_trends(gconstpointer left, gconstpointer right) {
    const gw_trend *a = left;
    const gw_trend *b = right;
    return a->kind == b->kind && a->constant == b->constant && a->a == b->a && a->b == b->b && a->clock == b->clock;
}

GHashTable *gw_trend_table_new(void) {
    return g_hash_table_new(hash_trend, equal_trends);
}

static const gw_trend *intern(gw_space *space, gw_trend wanted) {
    gw_trend *trend = g_hash_table_lookup(space->trends, &wanted);
    if (!trend) {
        trend = GW_NEW(&space->arena, gw_trend);
        *trend = wanted;
        g_hash_table_add(space->trends, trend);
    }
    return trend;
}

const gw_trend *gw_trend_constant(gw_space *space, double constant) {
    return intern(space, (gw_trend){.kind = GW_TREND_CONSTANT, .size = 1, .constant = isnan(constant) ? 0 : constant});
}

const gw_trend *gw_trend_clock(gw_space *space, const gw_clock *clock) {
    return intern(space, (gw_trend){.kind = GW_TREND_CLOCK, .size = 1, .clock = clock});
}

static const gw_trend *combine(gw_space *space, gw_trend_kind kind, const gw_trend *a, const gw_trend *b) {
    gw_trend trend = {.kind = kind, .size = a->size + b->size + 1, .a = a, .b = b, .clock = a->clock};
    if (b->clock && (!a->clock || b->clock->serial > a->clock->serial)) {
        trend.clock = b->clock;
    }
    if (!trend.clock) {
        return gw_trend_constant(space, gw_trend_from(&trend, NULL, 0).value);
    }
    if (kind == GW_TREND_ADD && !b->clock && a->kind == GW_TREND_ADD && !a->b->clock) {
        return combine(space, kind, a->a, gw_trend_constant(space, a->b->constant + b->constant));
    }
    return intern(space, trend);
}

const gw_trend *gw_trend_combine(gw_space *space, gw_trend_kind kind, const gw_trend *a, const gw_trend *b) {
    return a->size + b->size < MAX_SIZE ? combine(space, kind, a, b) : NULL;
}

const gw_trend *gw_trend_freeze(gw_space *space, const gw_trend *trend, uint32_t serial) {
    if (!trend->clock || trend->clock->serial < serial) {
        return trend;
    }
    if (trend->kind == GW_TREND_CLOCK) {
        return gw_trend_constant(space, trend->clock->iteration);
    }
    return combine(space, trend->kind, gw_trend_freeze(space, trend->a, serial),
                   gw_trend_freeze(space, trend->b, serial));
}

/* For how many iterations `x` stays between the same two multiples of `divisor`. */
static double until_next_multiple(gw_stretch x, double divisor) {
    double rest = fabs(fmod(x.value, divisor));
    bool grows = (x.slope > 0) == (x.value >= 0);
    double length = grows ? ceil((fabs(divisor) - rest) / fabs(x.slope)) : floor(rest / fabs(x.slope)) + 1;
    return x.slope == 0 ? x.length : fmin(x.length, fmax(length, 1));
}

static gw_stretch divide(gw_trend_kind kind, gw_stretch a, gw_stretch b, double length) {
    if (b.value == 0) {
        return (gw_stretch){0, 0, b.slope == 0 ? length : 1};
    }
    length = b.slope == 0 ? length : 1;
    if (kind == GW_TREND_DIVIDE) {
        return (gw_stretch){a.value / b.value, a.slope / b.value, length};
    }
    bool whole_steps = fmod(a.slope, b.value) == 0;
    if (!whole_steps) {
        length = fmin(length, until_next_multiple(a, b.value));
    }
    if (kind == GW_TREND_QUOTIENT) {
        return (gw_stretch){trunc(a.value / b.value), whole_steps ? a.slope / b.value : 0, length};
    }
    return (gw_stretch){fmod(a.value, b.value), whole_steps ? 0 : a.slope, length};
}

static int64_t bits_of(double value) {
    return fabs(value) < max_exact ? (int64_t)value : 0;
}

static gw_stretch combine_bits(gw_trend_kind kind, gw_stretch a, gw_stretch b, double length) {
    int64_t x = bits_of(a.value);
    int64_t y = bits_of(b.value);
    if (kind == GW_TREND_AND && b.slope == 0 && x >= 0 && y > 0 && (y & (y + 1)) == 0) {
        b.value += 1;
        return divide(GW_TREND_REMAINDER, a, b, length);
    }
    int64_t bits = kind == GW_TREND_AND ? x & y : kind == GW_TREND_OR ? x | y : x ^ y;
    return (gw_stretch){(double)bits, 0, a.slope == 0 && b.slope == 0 ? length : 1};
}

gw_stretch gw_trend_from(const gw_trend *trend, const gw_clock *clock, double iteration) {
    if (trend->kind == GW_TREND_CONSTANT) {
        return (gw_stretch){trend->constant, 0, INFINITY};
    }
    if (trend->kind == GW_TREND_CLOCK) {
        bool runs = trend->clock == clock;
        return (gw_stretch){runs ? iteration : trend->clock->iteration, runs, INFINITY};
    }
    gw_stretch a = gw_trend_from(trend->a, clock, iteration);
    gw_stretch b = gw_trend_from(trend->b, clock, iteration);
    double length = fmin(a.length, b.length);
    switch (trend->kind) {
    case GW_TREND_ADD:
        return (gw_stretch){a.value + b.value, a.slope + b.slope, length};
    case GW_TREND_SUBTRACT:
        return (gw_stretch){a.value - b.value, a.slope - b.slope, length};
    case GW_TREND_MULTIPLY:
        return (gw_stretch){a.value * b.value, a.value * b.slope + a.slope * b.value,
                            a.slope == 0 || b.slope == 0 ? length : 1};
    case GW_TREND_DIVIDE:
    case GW_TREND_QUOTIENT:
    case GW_TREND_REMAINDER:
        return divide(trend->kind, a, b, length);
    default:
        return combine_bits(trend->kind, a, b, length);
    }
}
