/* What the form of a loop's code says about its iterations that are not run. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_IDIOMS_H
#define GRADWATCH_ANALYZER_C_CONTROL_IDIOMS_H

#include "analyzer/c/control/frame.h"

/* The test at a loop's head, if it is the only exit, which lets it go on while `low < high`, as one iteration saw it.
 */
typedef struct {
    bool exists;
    bool is_inclusive; /* the test is `low <= high` */
    gw_value low, high;
    double iteration;
} gw_loop_test;

/* Whether a store is that of `x++`, `x += y` or `x = x + y`, for an integer. */
bool gw_store_adds(const gw_frame *frame, const gw_ir_instruction *store);
/* Just after the block at its head has run. */
gw_loop_test gw_loop_test_of(const gw_frame *frame, const gw_loop *loop, double iteration);
/* How many iterations follow the latest: all that the test allows if it counts in ones, or else any number. */
gw_value gw_iterations_left(gw_space *space, const gw_loop_test *earlier, const gw_loop_test *latest);

#endif
