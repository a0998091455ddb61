/* A guard is a set of paths: a Boolean function of the outcomes that the analysis cannot know, as a reduced ordered
 * binary decision diagram. Equal sets are equal numbers. Newer variables are nearer the root, so narrowing a path by a
 * new condition takes constant time. */
#ifndef GRADWATCH_ANALYZER_VALUES_GUARD_H
#define GRADWATCH_ANALYZER_VALUES_GUARD_H

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t gw_guard;
enum { GW_NEVER = 0, GW_ALWAYS = 1 };

typedef struct {
    uint32_t variable; /* 0 for the two constants */
    gw_guard low, high;
} gw_guard_node;

typedef struct {
    gw_guard condition, then, otherwise, result;
} gw_guard_memo;

typedef struct {
    gw_guard_node *nodes;
    gw_guard *index; /* finds a node by its content; has twice `capacity` entries */
    gw_guard_memo *memos;
    uint32_t count, capacity, variables;
    uint64_t work, work_limit;
    bool exhausted; /* the limit was passed, and results since then are wrong */
} gw_guards;

enum { GW_MAX_GUARD_NODES = 1 << 22, GW_MAX_COST = 200 * 1000 * 1000 };

void gw_guards_init(gw_guards *guards);
void gw_guards_clear(gw_guards *guards);

gw_guard gw_guard_variable(gw_guards *guards);
gw_guard gw_guard_select(gw_guards *guards, gw_guard condition, gw_guard then, gw_guard otherwise);
/* The paths that are in `guard` for some outcome of `variable`. */
gw_guard gw_guard_for_some(gw_guards *guards, gw_guard guard, gw_guard variable);
/* Settles each variable from `first` on, so that some of `guard` is left: as `preferred`, wherever there is a choice.
 */
gw_guard gw_guard_sample(gw_guards *guards, gw_guard guard, uint32_t first, bool preferred);

static inline gw_guard gw_and(gw_guards *guards, gw_guard a, gw_guard b) {
    if (a == GW_ALWAYS || b == GW_NEVER || a == b) {
        return b;
    }
    return b == GW_ALWAYS || a == GW_NEVER ? a : gw_guard_select(guards, a, b, GW_NEVER);
}

static inline gw_guard gw_or(gw_guards *guards, gw_guard a, gw_guard b) {
    if (a == GW_NEVER || b == GW_ALWAYS || a == b) {
        return b;
    }
    return b == GW_NEVER || a == GW_ALWAYS ? a : gw_guard_select(guards, a, GW_ALWAYS, b);
}

static inline gw_guard gw_without(gw_guards *guards, gw_guard a, gw_guard b) {
    if (b == GW_NEVER) {
        return a;
    }
    return b == GW_ALWAYS || a == GW_NEVER || a == b ? GW_NEVER : gw_guard_select(guards, b, GW_NEVER, a);
}

static inline gw_guard gw_not(gw_guards *guards, gw_guard a) {
    return gw_without(guards, GW_ALWAYS, a);
}

#endif
