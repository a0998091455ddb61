/* The operations on values, for the current paths. */
#ifndef GRADWATCH_ANALYZER_VALUES_ARITHMETIC_H
#define GRADWATCH_ANALYZER_VALUES_ARITHMETIC_H

#include "analyzer/values/operation.h"
#include "analyzer/values/value.h"

/* The current paths on which `value` is not zero. */
gw_guard gw_truth(gw_space *space, gw_value value);
/* The current paths on which the comparison holds. */
gw_guard gw_compare(gw_space *space, gw_operation comparison, gw_number_type type, gw_value a, gw_value b);

gw_value gw_convert(gw_space *space, gw_number_type type, gw_value value);
gw_value gw_unary(gw_space *space, gw_operation operation, gw_number_type type, gw_value value);
gw_value gw_binary(gw_space *space, gw_operation operation, gw_number_type type, gw_value a, gw_value b);

/* For the two files behind this header. */
static inline bool gw_is_real_type(gw_number_type type) {
    return type == GW_TYPE_F32 || type == GW_TYPE_F64;
}

static inline bool gw_is_unsigned_type(gw_number_type type) {
    return type == GW_TYPE_U8 || type == GW_TYPE_U16 || type == GW_TYPE_U32 || type == GW_TYPE_U64;
}

static inline double gw_as_real(gw_value value) {
    return value.kind == GW_VALUE_REAL ? value.real : (double)value.number;
}

/* For two addresses in one object. */
static inline bool gw_distance_is_unknown(gw_value a, gw_value b) {
    return a.pointer == b.pointer && (a.kind == GW_VALUE_INSIDE || b.kind == GW_VALUE_INSIDE);
}

/* NULL unless one of the two, which are known numbers or offsets, has a trend. */
const gw_trend *gw_trend_of(gw_space *space, gw_trend_kind kind, gw_value a, gw_value b);
/* Makes one unknown of the different ones that a number may be. Following each apart would multiply the guards' sizes,
 * for little gain. Those that differ by rank stay apart, as do up to `most_apart` alternatives. */
gw_value gw_merge_unknowns(gw_space *space, gw_value value, size_t most_apart);
/* The unknown that is the same whenever these three are. */
gw_value gw_opaque_result(gw_space *space, uint64_t kind, gw_value a, gw_value b);

static inline bool gw_is_result_of(const gw_term *term, gw_operation operation) {
    return term && term->key.kind == (uint64_t)GW_TERM_OPERATION + operation;
}

/* Of the result of an operation on integers. */
static inline gw_value gw_operand_of(const gw_term *result, int index) {
    gw_term *term = (gw_term *)result->key.pointers[index];
    return (gw_value){
        .kind = term ? GW_VALUE_UNKNOWN : GW_VALUE_INT, .term = term, .number = result->key.numbers[index]};
}

#endif
