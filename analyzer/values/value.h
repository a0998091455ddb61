/* One state stands for all paths at once: where paths differ, a value is a choice between guarded alternatives. */
#ifndef GRADWATCH_ANALYZER_VALUES_VALUE_H
#define GRADWATCH_ANALYZER_VALUES_VALUE_H

#include "analyzer/values/term.h"
#include "analyzer/values/trend.h"

typedef struct gw_object gw_object;
typedef struct gw_choice gw_choice;

typedef enum {
    GW_VALUE_INT, /* first, so that zeroed memory is the number 0 */
    GW_VALUE_REAL,
    GW_VALUE_UNKNOWN, /* term + number */
    GW_VALUE_ADDRESS, /* of the byte `number` in `object` */
    GW_VALUE_INSIDE,  /* an address in `object`, at an offset that is not known */
    GW_VALUE_TEXT,    /* the address of the byte `number` in a constant string */
    GW_VALUE_FUNCTION,
    GW_VALUE_NONE,   /* equal only to itself, and so not to 0 */
    GW_VALUE_OBJECT, /* a pointer that only its evaluator understands */
    GW_VALUE_TENSOR,
    GW_VALUE_MODULE,
    GW_VALUE_OPTIMIZER,
    GW_VALUE_CONTEXT, /* of a user-defined function */
    GW_VALUE_CHOICE,
} gw_value_kind;

enum { GW_MEMBER_BITS = 28 };

typedef struct {
    gw_value_kind kind : 7;
    bool is_shard : 1; /* for GW_VALUE_INSIDE: the offset depends on the rank */
    /* An address may know the struct member that it came from. A write of unknown place or size stays within that. */
    uint64_t member_begin : GW_MEMBER_BITS, member_end : GW_MEMBER_BITS;
    union {
        void *pointer;
        gw_term *term;
        gw_object *object;
        const char *text;
        const gw_choice *choice;
    };
    union {
        int64_t number;
        double real;
    };
    const gw_trend *trend; /* of `number` or `real`; or NULL */
} gw_value;

/* A chain of choices is a list by priority, or a partition, whose guards are disjoint and so much cheaper to use. */
typedef enum { GW_CHOICE_FIRST_MATCH, GW_CHOICE_PART, GW_CHOICE_LAST_PART } gw_choice_kind;

struct gw_choice {
    gw_guard guard;
    uint16_t kind;
    uint16_t depth; /* of first matches, counting this one */
    gw_value then, otherwise;
};

static inline gw_value gw_int(int64_t number) {
    return (gw_value){.kind = GW_VALUE_INT, .number = number};
}

static inline gw_value gw_real(double real) {
    return (gw_value){.kind = GW_VALUE_REAL, .real = real};
}

static inline gw_value gw_reference(gw_value_kind kind, const void *pointer) {
    return (gw_value){.kind = kind, .pointer = (void *)pointer};
}

static inline gw_value gw_none(void) {
    return (gw_value){.kind = GW_VALUE_NONE};
}

static inline gw_value gw_unknown(gw_space *space) {
    return gw_reference(GW_VALUE_UNKNOWN, gw_term_fresh(space));
}

/* Such as the time, or a loss on the rank's own data. All that is computed from it differs by rank too. */
static inline gw_value gw_unknown_by_rank(gw_space *space) {
    gw_value unknown = gw_unknown(space);
    unknown.term->by_rank = true;
    return unknown;
}

static inline bool gw_is_by_rank(gw_value value) {
    return value.kind == GW_VALUE_UNKNOWN && value.term && value.term->by_rank;
}

static inline bool gw_is_number(gw_value value) {
    return value.kind <= GW_VALUE_UNKNOWN;
}

/* The same value, whatever their trends. */
static inline bool gw_same_value(gw_value a, gw_value b) {
    return a.kind == b.kind && a.pointer == b.pointer && a.number == b.number;
}

gw_value gw_choose(gw_space *space, gw_guard guard, gw_value then, gw_value otherwise);
/* The value after an assignment on the current paths, for a variable that exists on `alive`. */
gw_value gw_assign(gw_space *space, gw_value value, gw_value old, gw_guard alive);
/* 1 on these paths, and 0 on the other current ones. */
gw_value gw_flag_value(gw_space *space, gw_guard guard);
/* Drops the outer choices that the current paths decide. */
gw_value gw_narrow_choice(gw_space *space, gw_value value);
static inline gw_value gw_narrow(gw_space *space, gw_value value) {
    return value.kind == GW_VALUE_CHOICE ? gw_narrow_choice(space, value) : value;
}

/* Also leaves each alternative once, so that choices between choices do not pile up. */
gw_value gw_simplify(gw_space *space, gw_value value);

/* Enough for a counter that each of many independent conditions may raise. Any further ones become one unknown. */
enum { GW_MAX_ALTERNATIVES = 96 };

typedef struct {
    gw_guard guard;
    gw_value value; /* never a choice */
} gw_alternative;

/* Distinct values with disjoint guards. Only `count` needs initialising. */
typedef struct {
    size_t count;
    gw_alternative items[GW_MAX_ALTERNATIVES];
} gw_alternatives;

/* Adds what `value` may be within `guard`. */
void gw_alternatives_add(gw_space *space, gw_alternatives *alternatives, gw_guard guard, gw_value value);

/* What `value` may be on the current paths. */
static inline void gw_alternatives_of(gw_space *space, gw_value value, gw_alternatives *alternatives) {
    if (value.kind == GW_VALUE_CHOICE) {
        alternatives->count = 0;
        gw_alternatives_add(space, alternatives, space->path, value);
    } else {
        alternatives->count = space->path != GW_NEVER;
        alternatives->items[0] = (gw_alternative){space->path, value};
    }
}

/* Their guards must cover the current paths. */
gw_value gw_alternatives_join(gw_space *space, const gw_alternatives *alternatives);

/* The current paths on which a number or an address may differ between ranks. */
gw_guard gw_differs_by_rank(gw_space *space, gw_value value);

/* Runs `visit` for each alternative, with the path narrowed to it, and joins the results. Afterwards the path holds
 * what the visits left of theirs. */
typedef gw_value gw_visit_fn(void *context, gw_value value);
gw_value gw_for_each(gw_space *space, gw_value value, gw_visit_fn *visit, void *context);

#endif
