/* GW005's one exception: a gradient that the job has averaged itself. The analyzer and both runtimes ask here.
 *
 * Everything is counted from the last backward that added to the gradient. Only the job's own collectives count, and
 * only those that combine the ranks' values: all-reduce, reduce, reduce-scatter, all-gather and all-to-all. A broadcast
 * or a barrier does not. A gradient is averaged by hand in any of these three cases:
 *
 *   in place   Collectives on the gradient's own memory covered all its elements. One row of four is not enough.
 *   replaced   A collective ran on other tensors, and then the whole gradient was given new values, by a copy or by
 *              assignment. The sizes do not matter, since a job may compress what it sends.
 *   adjusted   Collectives on other tensors moved as many elements as the unreduced gradients hold, and then the
 *              gradient was written in some other way. So logging an all-reduced loss and then clipping is not enough.
 *
 * The last two cannot prove that the new values came from the collective. They err towards silence, and GW010 reports
 * the replicas if they do drift apart. */
#ifndef GRADWATCH_RULES_JUDGE_AVERAGING_H
#define GRADWATCH_RULES_JUDGE_AVERAGING_H

#include <stdbool.h>
#include <stdint.h>

/* A side that cannot know a size, or see a write, gives the answer that accuses less. */
typedef struct {
    int64_t elements;
    int64_t combined_in_place;  /* its elements that collectives covered, also through a view or a shared buffer */
    int64_t combined_elsewhere; /* the elements of collectives on tensors that are no gradient's memory */
    int64_t unreduced_elements; /* of all this model's gradients that the step applies, and that DDP did not average */
    bool was_replaced;          /* after such a collective elsewhere */
    bool was_written;           /* the same, in any way */
} gw_gradient_handling;

bool gw_is_averaged_by_hand(const gw_gradient_handling *gradient);

#endif
