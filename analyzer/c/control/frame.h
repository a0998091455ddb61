/* A running function. Paths wait at jump targets, and the earliest target runs first, so paths that part at a branch
 * are one again where their code meets. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_FRAME_H
#define GRADWATCH_ANALYZER_C_CONTROL_FRAME_H

#include "analyzer/c/machine.h"

typedef struct {
    uint32_t target;
    gw_guard paths;
} gw_waiting;

typedef struct {
    gw_machine *machine;
    gw_symbol *function;
    const gw_code *code;
    const gw_invocation *call;
    gw_guard entered, returned;
    uint32_t serial;
    gw_value *registers;
    gw_object **locals; /* each made when it is first used */
    gw_value result;
    size_t next_variadic;
    GArray *waiting; /* of gw_waiting, the earliest target last; NULL until the first jump */

    /* Just after iterations were skipped: the loop, and the guard variables that existed then. */
    const gw_loop *resumed;
    uint32_t variables_at_resume;
} gw_frame;

/* The address of a local. */
gw_value gw_frame_local(gw_frame *frame, uint32_t index);

void gw_frame_wait(gw_frame *frame, uint32_t target, gw_guard paths);
gw_guard gw_frame_waiting_at(const gw_frame *frame, uint32_t target);
gw_guard gw_frame_take(gw_frame *frame, uint32_t target);

/* Runs the current paths from `start` to the next jump or jump target. */
void gw_run_block(gw_frame *frame, uint32_t start);
/* Runs the paths that wait after the head of `loop` and inside it; with no loop, all. */
void gw_run_waiting(gw_frame *frame, const gw_loop *loop);
/* A brief loop ends on all paths once it has ended on some. */
void gw_run_loop(gw_frame *frame, const gw_loop *loop, bool is_brief);

#endif
