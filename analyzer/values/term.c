/* A term keeps the bounds that it has been compared with, in order, each with the guard of the paths below it. Asking
 * for x < 5 makes a variable p. Asking for x < 3 then makes a variable q, and gives "p and q", so no path has x < 3
 * without x < 5. Sums are kept in one normal form, so that a + b - a is b. */
#include "analyzer/values/term.h"

#include <math.h>
#include <string.h>

/* A term's cuts are sorted, and each guard contains the one before it. */
struct gw_term_cut {
    double bound;
    bool inclusive;
    gw_guard below;
    gw_term_cut *next;
};

enum { MAX_SUMMANDS = 8 };

typedef struct {
    gw_term *terms[2 * MAX_SUMMANDS];
    int64_t factors[2 * MAX_SUMMANDS];
    int count;
} sum;

static guint hash_key(gconstpointer pointer) {
    const gw_term_key *key = pointer;
    const uint64_t words[] = {key->kind, (uintptr_t)key->pointers[0], (uintptr_t)key->pointers[1],
                              (uint64_t)key->numbers[0], (uint64_t)key->numbers[1]};
    return gw_hash_words(words, G_N_ELEMENTS(words));
}

static gboolean equal_keys(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(gw_term_key)) == 0;
}

GHashTable *gw_term_table_new(void) {
    return g_hash_table_new(hash_key, equal_keys);
}

gw_term *gw_term_fresh(gw_space *space) {
    gw_term *term = GW_NEW(&space->arena, gw_term);
    term->serial = ++space->serial;
    return term;
}

gw_term *gw_term_get(gw_space *space, gw_term_key key) {
    gw_term *term = g_hash_table_lookup(space->terms, &key);
    if (!term) {
        term = gw_term_fresh(space);
        term->key = key;
        g_hash_table_add(space->terms, term);
    }
    return term;
}

/* Keeps the oldest term first. */
static void add_summand(sum *total, gw_term *term, int64_t factor) {
    int at = 0;
    while (at < total->count && total->terms[at]->serial < term->serial) {
        at++;
    }
    if (at == total->count || total->terms[at] != term) {
        for (int i = total->count++; i > at; i--) {
            total->terms[i] = total->terms[i - 1];
            total->factors[i] = total->factors[i - 1];
        }
        total->terms[at] = term;
        total->factors[at] = 0;
    }
    total->factors[at] = (int64_t)((uint64_t)total->factors[at] + (uint64_t)factor);
}

static void add_summands(sum *total, const gw_term *term, int64_t factor) {
    for (; term && term->key.kind == GW_TERM_SUM; term = term->key.pointers[1]) {
        add_summand(total, (gw_term *)term->key.pointers[0],
                    (int64_t)((uint64_t)factor * (uint64_t)term->key.numbers[0]));
    }
    if (term) {
        add_summand(total, (gw_term *)term, factor);
    }
}

gw_term *gw_term_add(gw_space *space, gw_term *a, int64_t factor, gw_term *b) {
    if (!b) {
        return a;
    }
    sum total = {.count = 0};
    add_summands(&total, a, 1);
    add_summands(&total, b, factor);
    if (total.count > MAX_SUMMANDS) {
        return gw_term_fresh(space);
    }
    gw_term *result = NULL;
    for (int i = 0; i < total.count; i++) {
        if (!result && total.factors[i] == 1) {
            result = total.terms[i];
        } else if (total.factors[i] != 0) {
            result = gw_term_get(space, (gw_term_key){GW_TERM_SUM, {total.terms[i], result}, {total.factors[i]}});
            const gw_term *rest = result->key.pointers[1];
            result->by_rank = total.terms[i]->by_rank || (rest && rest->by_rank);
        }
    }
    return result;
}

static gw_guard any_outcome(gw_space *space, const gw_term *term) {
    unsigned earlier = 0;
    for (const gw_term_cut *cut = term->cuts; space->outcome && cut; cut = cut->next) {
        earlier++;
    }
    return space->outcome ? space->outcome(space, earlier) : gw_guard_variable(&space->guards);
}

static void insert_cut(gw_space *space, gw_term_cut **link, double bound, bool inclusive, gw_guard below) {
    gw_term_cut *cut = GW_NEW(&space->arena, gw_term_cut);
    *cut = (gw_term_cut){bound, inclusive, below, *link};
    *link = cut;
}

/* Ranks 0 and 1 exist in every job, so it is enough that the odd ranks may differ from the even ones. */
static gw_guard new_outcome(gw_space *space, const gw_term *term) {
    gw_guard outcome = any_outcome(space, term);
    if (!term->by_rank || space->ranks_agree) {
        return outcome;
    }
    space->compared_by_rank_at = space->serial;
    return gw_guard_select(&space->guards, space->rank_bits[0], any_outcome(space, term), outcome);
}

/* A new cut splits the paths between its neighbours with a new variable, so no path contradicts the order. */
gw_guard gw_term_below(gw_space *space, gw_term *term, double bound, bool inclusive) {
    gw_guard lower = GW_NEVER;
    gw_term_cut **link = &term->cuts;
    for (; *link && ((*link)->bound < bound || ((*link)->bound == bound && (*link)->inclusive < inclusive));
         link = &(*link)->next) {
        lower = (*link)->below;
        space->cost++;
    }
    if (*link && (*link)->bound == bound && (*link)->inclusive == inclusive) {
        return (*link)->below;
    }
    gw_guard upper = *link ? (*link)->below : GW_ALWAYS;
    if (lower == upper) {
        return lower;
    }
    insert_cut(space, link, bound, inclusive, gw_guard_select(&space->guards, new_outcome(space, term), upper, lower));
    return (*link)->below;
}

gw_guard gw_term_at_most(gw_space *space, gw_term *term, double bound) {
    int64_t factor = term->key.kind == GW_TERM_SUM ? term->key.numbers[0] : 1;
    if (factor < 0 && factor != INT64_MIN) {
        return gw_not(&space->guards, gw_term_at_most(space, gw_term_add(space, NULL, -1, term), -bound - 1));
    }
    if (factor > 1 && !term->key.pointers[1]) {
        return gw_term_below(space, (gw_term *)term->key.pointers[0], floor(bound / (double)factor), true);
    }
    return gw_term_below(space, term, bound, true);
}

double gw_term_least(const gw_term *term) {
    if (term->key.kind == GW_TERM_SUM) {
        double factor = (double)term->key.numbers[0];
        double rest = term->key.pointers[1] ? gw_term_least(term->key.pointers[1]) : 0;
        return factor > 0 ? factor * gw_term_least(term->key.pointers[0]) + rest : -INFINITY;
    }
    return term->cuts && term->cuts->below == GW_NEVER ? term->cuts->bound + 1 : -INFINITY;
}

void gw_term_limit(gw_space *space, gw_term *term, double least, double most) {
    if (!term->cuts) {
        insert_cut(space, &term->cuts, most, true, GW_ALWAYS);
        insert_cut(space, &term->cuts, least - 1, true, GW_NEVER);
    }
}
