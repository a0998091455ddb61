/* A term names a value that the analysis cannot know. The same computation on the same unknowns gives the same term,
 * and comparisons of one term with constants agree with each other: x < 3 implies x != 5. */
#ifndef GRADWATCH_ANALYZER_VALUES_TERM_H
#define GRADWATCH_ANALYZER_VALUES_TERM_H

#include "analyzer/values/space.h"

typedef struct gw_term gw_term;
typedef struct gw_term_cut gw_term_cut;

typedef enum {
    GW_TERM_FRESH,
    GW_TERM_SUM,      /* numbers[0] * pointers[0] + pointers[1], which is a sum of older terms or NULL */
    GW_TERM_CONTENT,  /* of the unknown memory pointers[0] at the offset numbers[0] */
    GW_TERM_TEXT,     /* the string that its argument points to, as a number that is equal for equal strings */
    GW_TERM_FUNCTION, /* one link in a chain of a pure function and its arguments */
    GW_TERM_EITHER,   /* one of its two arguments */
    GW_TERM_CONVERSION,
    GW_TERM_BY_RANK,   /* what pointers[0] is on each rank */
    GW_TERM_OPERATION, /* this and the numbers after it are each gw_operation */
} gw_term_kind;

typedef struct {
    uint64_t kind;
    const void *pointers[2];
    int64_t numbers[2];
} gw_term_key;

typedef enum {
    GW_STAND_IN_OBJECT,
    GW_STAND_IN_TENSOR,
    GW_STAND_IN_MODULE,
    GW_STAND_IN_COUNT,
} gw_stand_in_kind;

struct gw_term {
    gw_term_key key;
    uint32_t serial;
    bool by_rank;    /* each rank has its own, so a comparison may come out differently on each */
    bool holds_data; /* the same only for the reals and bytes in memory that has it as content, or a tensor that it
                        stands for */
    gw_term_cut *cuts;
    gw_term *left_over;                 /* its remainder by the world size, once the program has computed that */
    void *stand_ins[GW_STAND_IN_COUNT]; /* made when the unknown is first used as such */
    const void *source;                 /* the call that returned it, or NULL */
};

GHashTable *gw_term_table_new(void);
gw_term *gw_term_fresh(gw_space *space);
gw_term *gw_term_get(gw_space *space, gw_term_key key);

/* a + factor * b. NULL is zero, as an argument and as the result. */
gw_term *gw_term_add(gw_space *space, gw_term *a, int64_t factor, gw_term *b);

/* The paths on which the term is below `bound`, or at most `bound` if `inclusive`. */
gw_guard gw_term_below(gw_space *space, gw_term *term, double bound, bool inclusive);
/* The same for an integer, which may be a sum. */
gw_guard gw_term_at_most(gw_space *space, gw_term *term, double bound);
/* The least that an integer is known to be, or minus infinity. */
double gw_term_least(const gw_term *term);
/* For a term that was never compared. Either bound may be infinite. */
void gw_term_limit(gw_space *space, gw_term *term, double least, double most);

#endif
