/* How many iterations of a loop are followed. loops.c explains the choice. */
#ifndef GRADWATCH_ANALYZER_PYTHON_EVALUATOR_LOOP_H
#define GRADWATCH_ANALYZER_PYTHON_EVALUATOR_LOOP_H

#include "analyzer/python/evaluator/evaluate.h"

typedef enum { GW_PY_OVER_ITEMS, GW_PY_COUNTED, GW_PY_OF_UNKNOWN_LENGTH } gw_py_loop_kind;

/* The counts are those of the run when the loop began. */
struct gw_py_loop {
    gw_py_loop *outer;
    uint64_t cost;
    uint32_t serial, backwards, forwards, training_loops, first_extended;
    int64_t iterations;
    bool counts_steps; /* although it has not trained yet */
    bool saw_last;     /* although it did not run all */
    bool may_change;   /* it tests a count, or has other items left, so its end may be unlike its start */
    bool takes_turns;  /* the ranks share out its iterations, as in `i % world_size == rank` */
};

void gw_py_loop_begin(gw_py_run *run, gw_py_loop *loop);
bool gw_py_loop_trains(const gw_py_run *run, const gw_py_loop *loop);
bool gw_py_loop_has_run_enough(gw_py_run *run, const gw_py_loop *loop, gw_py_loop_kind kind);
/* A count may be on its way to a bound, as in `i == 15`, that the iterations which are followed do not reach. */
void gw_py_note_comparison(gw_py_run *run, gw_value a, gw_value b);
/* Hands the element to the consumer on the paths of `guard`. */
void gw_py_loop_take(gw_py_run *run, gw_py_loop *loop, gw_py_consumer consumer, gw_guard guard, gw_value element);
/* Unless all its iterations ran, the lists that it built are of unknown length. */
void gw_py_loop_end(gw_py_run *run, gw_py_loop *loop, bool ran_all);

#endif
