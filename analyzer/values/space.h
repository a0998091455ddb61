/* What the values of one run are made in. */
#ifndef GRADWATCH_ANALYZER_VALUES_SPACE_H
#define GRADWATCH_ANALYZER_VALUES_SPACE_H

#include "analyzer/values/arena.h"
#include "analyzer/values/guard.h"

typedef struct gw_loop_watch gw_loop_watch;

enum { GW_RANK_BITS = 2 };

typedef struct gw_space {
    gw_arena arena;
    gw_guards guards;
    gw_guard path;                    /* the paths being run now. Reads see only these, and writes change only these */
    gw_guard undefined;               /* those that ended in a division by zero or the like */
    const void *place;                /* the instruction being run */
    bool is_adding;                   /* it stores the sum of the old value and another */
    gw_loop_watch *watch;             /* of the innermost loop, or NULL */
    gw_guard rank_bits[GW_RANK_BITS]; /* the variables that tell ranks apart */
    struct gw_term *world_size;       /* an unknown */
    bool ranks_agree;                 /* on every unknown */
    uint32_t compared_by_rank_at;     /* the serial at the latest comparison of a term that differs by rank */
    bool tidying_is_costly;           /* and so is given up: see gw_assign */
    /* The guard for one outcome of a comparison that nothing decides yet; NULL for a new variable each time. */
    gw_guard (*outcome)(struct gw_space *space, unsigned earlier_tests_of_term);
    GHashTable *terms, *trends;
    uint32_t serial; /* orders terms, objects and loops by age */
    uint64_t cost;   /* of the run so far, roughly in instructions */
} gw_space;

void gw_space_init(gw_space *space);
void gw_space_clear(gw_space *space);

/* The paths that are in `guard` on some rank. */
gw_guard gw_for_some_rank(gw_space *space, gw_guard guard);

uint32_t gw_hash_words(const uint64_t *words, size_t count);

/* Also counts the work on guards, which loops leave out when they weigh a skip. */
static inline uint64_t gw_total_cost(const gw_space *space) {
    return space->cost + space->guards.work;
}

static inline gw_guard gw_on_path(gw_space *space, gw_guard guard) {
    return gw_and(&space->guards, space->path, guard);
}

/* For a part of the current paths. */
static inline bool gw_varies_by_rank(gw_space *space, gw_guard guard) {
    return gw_on_path(space, gw_for_some_rank(space, guard)) != guard;
}

/* Assigns to a flag on the current paths. */
static inline void gw_set_flag(gw_space *space, gw_guard *flag, gw_guard value) {
    *flag = gw_guard_select(&space->guards, space->path, value, *flag);
}

#endif
