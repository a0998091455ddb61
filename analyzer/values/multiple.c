#include "analyzer/values/multiple.h"

#include "analyzer/values/arithmetic.h"

#include <stdlib.h>

typedef struct {
    const gw_term *term;
    int64_t factor;
    const gw_term *rest; /* of the sum, or NULL */
} summand;

static summand first_of(const gw_term *sum) {
    const gw_term_key *key = &sum->key;
    return key->kind == GW_TERM_SUM ? (summand){key->pointers[0], key->numbers[0], key->pointers[1]}
                                    : (summand){sum, 1, NULL};
}

/* NULL unless `term` is a product with the world size, or the program has made sure that nothing is left over. */
static gw_term *count_in(gw_space *space, const gw_term *term) {
    for (int side = 0; side < 2 && gw_is_result_of(term, GW_OP_MULTIPLY); side++) {
        if (term->key.pointers[side] == space->world_size && term->key.numbers[0] == 0 && term->key.numbers[1] == 0) {
            return (gw_term *)term->key.pointers[1 - side];
        }
    }
    gw_term *rest = term->left_over;
    if (!rest || !rest->cuts || gw_on_path(space, gw_term_at_most(space, rest, 0)) != space->path) {
        return NULL;
    }
    return gw_opaque_result(space, GW_TERM_OPERATION + GW_OP_DIVIDE, gw_operand_of(rest, 0), gw_operand_of(rest, 1))
        .term;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? llabs(a) : common_divisor(b, a % b);
}

bool gw_as_multiple(gw_space *space, const gw_term *term, gw_multiple *multiple) {
    const gw_term *unit = space->world_size;
    *multiple = (gw_multiple){NULL, 0, 0};
    for (const gw_term *rest = term; rest; rest = first_of(rest).rest) {
        summand one = first_of(rest);
        if (one.factor == INT64_MIN || (one.term != unit && !count_in(space, one.term))) {
            return false;
        }
        multiple->scale = common_divisor(multiple->scale, one.factor);
    }
    for (const gw_term *rest = term; rest; rest = first_of(rest).rest) {
        summand one = first_of(rest);
        if (one.term == unit) {
            multiple->whole = one.factor / multiple->scale;
        } else {
            multiple->count =
                gw_term_add(space, multiple->count, one.factor / multiple->scale, count_in(space, one.term));
        }
    }
    return multiple->count != NULL;
}
