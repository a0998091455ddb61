/* Seeing an unknown integer as a multiple of the world size. */
#ifndef GRADWATCH_ANALYZER_VALUES_MULTIPLE_H
#define GRADWATCH_ANALYZER_VALUES_MULTIPLE_H

#include "analyzer/values/term.h"

/* scale * (count + whole) times the world size. The scale is positive, and as large as it can be. */
typedef struct {
    gw_term *count;
    int64_t scale, whole;
} gw_multiple;

/* False unless `term` is a sum of multiples on the current paths, with an unknown count. */
bool gw_as_multiple(gw_space *space, const gw_term *term, gw_multiple *multiple);

#endif
