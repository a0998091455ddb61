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
    int64_t length;         /* or 0 if it is not known */
    int64_t skipped;        /* iterations, on the way to the last */
    int64_t patience, idle; /* see warm_up.c: how many iterations it may take to start training, and took */
    bool is_long;           /* or of unknown length */
    bool counts_steps;      /* although it has not trained yet */
    bool saw_last;          /* although it did not run all */
    bool may_change;        /* it tests a count, or has other items left, so its end may be unlike its start */
    bool takes_turns;       /* the ranks share out its iterations, as in `i % world_size == rank` */
};

void gw_py_loop_begin(gw_py_run *run, gw_py_loop *loop);
bool gw_py_loop_trains(const gw_py_run *run, const gw_py_loop *loop);
bool gw_py_loop_has_run_enough(gw_py_run *run, const gw_py_loop *loop, gw_py_loop_kind kind);
/* A count may be on its way to a bound, as in `i == 15`, that the iterations which are followed do not reach. */
void gw_py_note_comparison(gw_py_run *run, gw_value a, gw_value b);
/* In a loop that is exactly one period long, the remainder of its own count; else -1. */
int64_t gw_py_exact_phase(const gw_py_run *run, int64_t count, int64_t period);
/* Hands the element to the consumer on the paths of `guard`. */
void gw_py_loop_take(gw_py_run *run, gw_py_loop *loop, gw_py_consumer consumer, gw_guard guard, gw_value element);
/* Unless all its iterations ran, the lists that it built are of unknown length. */
void gw_py_loop_end(gw_py_run *run, gw_py_loop *loop, bool ran_all);

/* warm_up.c */

/* Where `step % 64` comes round every two steps, so must `len(batch) == 64` and `step // 64`. Not so if a running loop
 * has that length. */
bool gw_py_is_short_period(gw_py_run *run, gw_value count, gw_value bound);
/* Before two numbers are compared. May lower the one that is a bound. */
void gw_py_hurry_comparison(gw_py_run *run, gw_value *a, gw_value *b, bool is_equality);
/* Whether a long period is to be shortened, although nothing has been trained yet. */
bool gw_py_hurry_period(gw_py_run *run);

#endif
