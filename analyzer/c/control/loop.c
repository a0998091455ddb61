/* Running a loop: exactly while that is cheap, and otherwise only the iterations that the forecast calls new.
 *
 *     for (step = 0; step < 100000; step++) { train(); if (step == 5000) evaluate(); }
 *
 * Iterations 0 to 2 run, and show that `step` is a counter (counters.c) on which two comparisons depend. `plan` asks
 * when either will next come out differently (forecast.c), and skips to just before 5000, and then to just before the
 * end. A loop that stays costly gives up, in turn, following indices, following every sequence of outcomes, and
 * following all paths. */
#include "analyzer/c/control/counters.h"
#include "analyzer/c/control/idioms.h"

#include <math.h>

enum {
    FIRST_ITERATIONS = 3,         /* always run, for what each leaves to the next */
    SETTLING_ITERATIONS = 12,     /* may be run only because some variable has a new value */
    THOROUGH_COST = 400000,       /* until then, and for SETTLING_ITERATIONS, every new sequence of signatures is run */
    THOROUGH_DATA_COST = 80000,   /* the same, for a loop that only computes numbers */
    SPARSE_ITERATIONS = 48,       /* after that, so many may be run to keep skips in phase */
    DIRECT_ITERATIONS = 128,      /* and so many more, going straight to each new outcome */
    WORTH_SKIPPING = 1000,        /* cheaper stretches are simply run */
    TANGLED_WORK = 20000,         /* on guards, in a loop that only computes numbers */
    MAX_EXACT_COST = 1000000,     /* in one run, for keeping totals exact */
    THINNING_WORK = 100000,       /* on guards, after which a training loop goes on with fewer paths */
    EARLY_THINNING_WORK = 250000, /* the same, in its first iterations */
    WORTH_FORGETTING = 20000,     /* as WORTH_SKIPPING, where a skip would lose integers in an array */
};

typedef struct {
    gw_frame *frame;
    const gw_loop *loop;
    bool is_brief;
    gw_space *space;
    gw_loop_watch watch;
    gw_forecast forecast;
    gw_loop_test earlier_test, latest_test;
    uint64_t cost_before, work_before, effects_before;
    uint64_t work_at_thinning, latest_cost;
    uint32_t variables_before;              /* thinning leaves these open */
    unsigned iterations, sparse_iterations; /* that were run */
    bool keeps_exact;                       /* this iteration is run only for that */
    double unbroken_from;                   /* no iteration since this one was skipped */
    double run_until;                       /* nothing before this one is worth skipping */
    gw_guard waiting_after;                 /* at the instruction after the loop, before it began */
    gw_guard waiting_after_first;           /* and after its first iteration */
} running_loop;

static void run_iteration(running_loop *run) {
    uint64_t cost = gw_total_cost(run->space);
    run->space->path = gw_frame_take(run->frame, run->loop->head);
    if (run->space->path != GW_NEVER) {
        gw_run_block(run->frame, run->loop->head);
    }
    run->earlier_test = run->latest_test;
    run->latest_test = gw_loop_test_of(run->frame, run->loop, run->watch.clock->iteration);
    gw_run_waiting(run->frame, run->loop);
    run->frame->resumed = NULL;
    run->latest_cost = gw_total_cost(run->space) - cost;
    run->iterations++;
    run->sparse_iterations += run->forecast.sparse && !run->keeps_exact;
}

static bool has_been_left(const running_loop *run) {
    return gw_frame_waiting_at(run->frame, run->loop->last + 1) != run->waiting_after;
}

static bool trains(const running_loop *run) {
    return run->frame->machine->effects != run->effects_before;
}

/* While a loop follows its indices, it skips only iterations that use the same layers as earlier ones. */
static void note_left_out(const running_loop *run) {
    if (trains(run) && run->forecast.ignores_indices) {
        gw_sim_leave_out(&run->frame->machine->sim);
    }
}

static void forget_the_rest(running_loop *run) {
    gw_counters_forget(run->space, &run->watch, gw_iterations_left(run->space, &run->earlier_test, &run->latest_test));
}

/* Nothing new will happen. The paths that would go on have not run their last iteration, which may matter to a model,
 * so those that have left stand for them. Otherwise they leave too, with counts that stand for any longer run: either
 * the loop only computes numbers, or the way out depends on something that the analysis missed. */
static void end_loop(running_loop *run) {
    if (run->loop->exits == 0 && !trains(run)) { /* it is left by return or goto, so one more iteration finds the way */
        forget_the_rest(run);
        run_iteration(run);
    }
    gw_guard paths = gw_frame_take(run->frame, run->loop->head);
    if (run->loop->exits > 0 && !(has_been_left(run) && trains(run))) {
        forget_the_rest(run);
        gw_frame_wait(run->frame, run->loop->last + 1, paths);
    } else if (run->loop->exits > 0 || run->frame->returned != GW_NEVER) {
        gw_sim_cut_off(&run->frame->machine->sim, paths);
    }
}

/* Numbers that depend on data in many ways are not worth their guards. */
static bool is_tangled(const running_loop *run) {
    return !trains(run) && run->space->guards.work - run->work_before > TANGLED_WORK;
}

static bool is_worth_skipping(const running_loop *run, double count) {
    if (is_tangled(run) || (!trains(run) && has_been_left(run))) {
        return true;
    }
    bool loses_integers = false;
    for (uint32_t i = 0; i < run->watch.sweep_count; i++) {
        loses_integers |= !gw_is_real_type(run->watch.sweeps[i].access.type);
    }
    double saved = count * (double)(run->space->cost - run->cost_before) / run->iterations;
    return saved > (loses_integers ? WORTH_FORGETTING : WORTH_SKIPPING);
}

static bool must_run_next(const running_loop *run, gw_progress progress) {
    if (run->iterations < FIRST_ITERATIONS || (progress.new_state && run->iterations < SETTLING_ITERATIONS)) {
        return true;
    }
    if (run->forecast.sparse) {
        return progress.counters_changed && run->sparse_iterations < SPARSE_ITERATIONS;
    }
    return progress.counters_changed || (!run->forecast.ignores_indices && (progress.walks || run->watch.builds));
}

/* A skip would lose a decayed rate or a count of events, and with it what happens when that passes a threshold. */
static bool can_keep_exact(running_loop *run, gw_progress progress) {
    gw_machine *machine = run->frame->machine;
    if (!progress.accumulates || !trains(run) || has_been_left(run) || machine->exact_cost > MAX_EXACT_COST) {
        return false;
    }
    machine->exact_cost += run->latest_cost;
    return true;
}

/* The iteration to run next, or infinity for none. */
static double plan(running_loop *run, gw_progress progress) {
    double next = run->watch.clock->iteration + 1;
    if (run->watch.decisions_changed) {
        run->run_until = 0;
    }
    gw_forecast_observe(&run->forecast, run->unbroken_from, next - 1);
    run->keeps_exact = can_keep_exact(run, progress);
    if (run->keeps_exact || must_run_next(run, progress) ||
        (next < run->run_until && !run->forecast.sparse && !is_tangled(run))) {
        return next;
    }
    gw_outlook outlook = gw_forecast_look(&run->forecast, next);
    if (isinf(outlook.novel) || run->sparse_iterations > SPARSE_ITERATIONS + DIRECT_ITERATIONS) {
        return progress.drifts && !run->forecast.sparse && !has_been_left(run) ? next : INFINITY;
    }
    double target = run->sparse_iterations > SPARSE_ITERATIONS ? outlook.novel : outlook.resume;
    if (!is_worth_skipping(run, outlook.novel - next)) {
        run->run_until = outlook.novel;
        return next;
    }
    if (target > next) {
        if (trains(run)) {
            gw_watch_skip(run->space, next, target - 1);
        }
        note_left_out(run);
        gw_counters_skip(&run->forecast, next, target, outlook.skipped);
        run->unbroken_from = target;
        run->frame->resumed = trains(run) ? run->loop : NULL;
        run->frame->variables_at_resume = run->space->guards.variables;
    }
    return target;
}

/* A loop of unknown length, such as one that stacks layers, is not followed index by index for long. */
static void lower_ambitions(running_loop *run) {
    gw_forecast *forecast = &run->forecast;
    gw_guard waiting_after = gw_frame_waiting_at(run->frame, run->loop->last + 1);
    run->waiting_after_first = run->iterations == 1 ? waiting_after : run->waiting_after_first;
    if (run->iterations < SETTLING_ITERATIONS) {
        return;
    }
    uint64_t thorough = trains(run) ? THOROUGH_COST : THOROUGH_DATA_COST;
    if (!forecast->sparse && (run->space->cost - run->cost_before > thorough || is_tangled(run))) {
        forecast->sparse = forecast->ignores_indices = run->watch.decisions_changed = true;
    }
    if (!forecast->ignores_indices && waiting_after != run->waiting_after_first) {
        forecast->ignores_indices = run->watch.decisions_changed = true;
    }
}

/* Several unknown periods and bounds, as of accumulation, logging and evaluation, multiply the phases that a loop may
 * be in. Once that gets costly, two outcomes of the loop's conditions so far stand for all. If that is not enough after
 * the first iterations, so do two of the conditions before it. The outcome with the lowest values has short periods,
 * but may end the loop at once; that with the highest goes on. */
static void thin_out(running_loop *run) {
    gw_space *space = run->space;
    gw_guards *guards = &space->guards;
    bool is_early = run->iterations < FIRST_ITERATIONS;
    if (!trains(run) || guards->work - run->work_at_thinning < (is_early ? EARLY_THINNING_WORK : THINNING_WORK)) {
        return;
    }
    /* Ranks can be compared only where none of them was given up. */
    gw_guard whole = gw_without(guards, space->path, gw_for_some_rank(space, run->frame->machine->sim.abandoned));
    whole = whole == GW_NEVER ? space->path : whole;
    gw_guard sample = gw_or(guards, gw_guard_sample(guards, whole, run->variables_before + 1, true),
                            gw_guard_sample(guards, whole, run->variables_before + 1, false));
    gw_sim_abandon(&run->frame->machine->sim, gw_without(guards, gw_frame_take(run->frame, run->loop->head), sample));
    gw_frame_wait(run->frame, run->loop->head, space->path);
    run->work_at_thinning = guards->work;
    if (!is_early) {
        run->variables_before = guards->nodes[run->frame->machine->sim.guess].variable;
    }
}

static bool prepare_next(running_loop *run) {
    run->space->path = gw_frame_waiting_at(run->frame, run->loop->head);
    if (run->space->path == GW_NEVER || !gw_machine_may_go_on(run->frame->machine)) {
        return false;
    }
    run->watch.only_computes = !trains(run);
    thin_out(run);
    lower_ambitions(run);
    bool is_cut_off = run->is_brief && has_been_left(run);
    double next = is_cut_off ? INFINITY : plan(run, gw_counters_review(run->space, &run->watch));
    if (isinf(next)) {
        note_left_out(run);
        end_loop(run);
        return false;
    }
    gw_counters_begin(run->space, &run->watch, next);
    return true;
}

void gw_run_loop(gw_frame *frame, const gw_loop *loop, bool is_brief) {
    gw_space *space = &frame->machine->sim.space;
    running_loop run = {.frame = frame,
                        .loop = loop,
                        .is_brief = is_brief,
                        .space = space,
                        .watch = {.outer = space->watch, .clock = GW_NEW(&space->arena, gw_clock)},
                        .cost_before = space->cost,
                        .work_before = space->guards.work,
                        .work_at_thinning = space->guards.work,
                        .variables_before = space->guards.variables,
                        .effects_before = frame->machine->effects,
                        .waiting_after = gw_frame_waiting_at(frame, loop->last + 1)};
    run.forecast = (gw_forecast){.space = space, .watch = &run.watch};
    run.watch.clock->serial = ++space->serial;
    space->watch = &run.watch;
    frame->machine->sim.depth++;
    do {
        run_iteration(&run);
    } while (prepare_next(&run));
    frame->machine->sim.depth--;
    if (is_tangled(&run)) {
        space->path = gw_frame_waiting_at(frame, loop->last + 1);
        gw_counters_untangle(space, &run.watch);
    }
    space->watch = run.watch.outer;
    gw_watch_inherit(space, &run.watch);
    gw_forecast_clear(&run.forecast);
}
