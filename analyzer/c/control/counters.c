/* After each iteration, every variable that the loop wrote is compared with its value before:
 *
 *     for (i = 0; i < n; i++) { row += 4; phase = (phase + 1) % 3; total += loss; }
 *
 * `i` and `row` change by the same step twice, and so become counters: start + step * iteration. `phase` counts too,
 * until it falls back by whole steps, and is from then on a counter with a period. When iterations are skipped,
 * counters are computed from their formulas, and `total`, which has none, becomes unknown. */
#include "analyzer/c/control/counters.h"

#include "analyzer/c/control/symbols.h"
#include "analyzer/values/arithmetic.h"

#include <math.h>

enum { LARGEST_STATE = 256, LONGEST_PHASE_CYCLE = 8, FEW_OUTCOMES = 4 };

static gw_value read_variable(gw_space *space, const gw_loop_variable *variable) {
    return gw_simplify(space, gw_object_read(space, variable->object, variable->offset, variable->access));
}

static void write_variable(gw_space *space, const gw_loop_variable *variable, gw_value value) {
    gw_object_write(space, variable->object, variable->offset, variable->access, value);
}

static gw_value frozen(gw_space *space, const gw_loop_watch *watch, gw_value value) {
    value.trend = value.trend ? gw_trend_freeze(space, value.trend, watch->clock->serial) : NULL;
    value.trend = value.trend && value.trend->clock ? value.trend : NULL;
    return value;
}

/* 0 unless it is a known integer. */
static int64_t step_to(gw_space *space, const gw_loop_variable *variable, gw_value now) {
    gw_value previous = gw_narrow(space, variable->previous);
    if (gw_is_real_type(variable->access.type) || now.kind != previous.kind) {
        return 0;
    }
    if (now.kind != GW_VALUE_CHOICE) {
        return now.pointer == previous.pointer ? (int64_t)((uint64_t)now.number - (uint64_t)previous.number) : 0;
    }
    gw_value step = gw_binary(space, GW_OP_SUBTRACT, GW_TYPE_I64, now, previous);
    return step.kind == GW_VALUE_INT ? step.number : 0;
}

/* Its value `ahead` iterations after the one that the clock shows. */
static gw_value counter_at(gw_space *space, const gw_loop_watch *watch, const gw_loop_variable *variable, int ahead) {
    gw_value steps = gw_int((int64_t)watch->clock->iteration);
    steps.trend = gw_trend_clock(space, watch->clock);
    if (variable->phase + ahead != 0) {
        steps = gw_binary(space, GW_OP_ADD, GW_TYPE_I64, steps, gw_int(variable->phase + ahead));
    }
    if (variable->period) {
        steps = gw_binary(space, GW_OP_REMAINDER, GW_TYPE_I64, steps, gw_int(variable->period));
    }
    gw_value moved = gw_binary(space, GW_OP_MULTIPLY, GW_TYPE_I64, steps, gw_int(variable->step));
    return gw_binary(space, GW_OP_ADD, GW_TYPE_I64, variable->start, moved);
}

/* A counter such as i = (i + 1) % 100 keeps its step only for a while; that is one more decision. */
static bool still_counts(gw_space *space, const gw_loop_watch *watch, const gw_loop_variable *variable, gw_value now) {
    if (now.kind != GW_VALUE_INT) {
        return !variable->period && step_to(space, variable, now) == variable->step;
    }
    gw_value expected = counter_at(space, watch, variable, 1);
    if (!gw_same_value(now, expected)) {
        return false;
    }
    if (now.trend) {
        gw_watch_decision(space, gw_trend_of(space, GW_TREND_SUBTRACT, now, expected), false);
    }
    return now.trend || variable->period;
}

/* A counter that has just gone back by a whole number of its steps is taken to go round from now on. */
static bool become_cyclic(const gw_loop_watch *watch, gw_loop_variable *variable, gw_value now, int64_t jump) {
    int64_t step = variable->step;
    if (now.kind != GW_VALUE_INT || variable->period || step == 0 || step == INT64_MIN || jump == INT64_MIN ||
        jump % step != 0 || jump / step >= 0 || jump / step < -INT32_MAX) {
        return false;
    }
    variable->period = 1 - jump / step;
    variable->phase = variable->period - ((int64_t)watch->clock->iteration + 1) % variable->period;
    variable->start = gw_int(now.number);
    variable->is_counter = variable->has_fallen = true;
    return true;
}

static void become_counter(gw_space *space, gw_loop_watch *watch, gw_loop_variable *variable, gw_value now) {
    gw_value moved = gw_int((int64_t)((uint64_t)variable->step * (uint64_t)(watch->clock->iteration + 1)));
    variable->start = gw_binary(space, GW_OP_SUBTRACT, GW_TYPE_I64, frozen(space, watch, now), moved);
    variable->is_counter = true;
}

static bool is_new_state(const gw_loop_watch *watch, gw_loop_variable *variable, gw_value now) {
    bool follows_counter = now.trend && now.trend->clock == watch->clock;
    bool is_small = now.kind == GW_VALUE_INT && now.number > -LARGEST_STATE && now.number < LARGEST_STATE;
    uint64_t words[] = {now.kind, 0};
    if (is_small && !follows_counter) {
        words[1] = (uint64_t)now.number;
    } else if (now.kind == GW_VALUE_FUNCTION) {
        words[1] = g_str_hash(((const gw_symbol *)now.pointer)->name);
    } else if (now.kind != GW_VALUE_TENSOR && now.kind != GW_VALUE_MODULE) {
        return false;
    }
    uint64_t bit = UINT64_C(1) << (gw_hash_words(words, G_N_ELEMENTS(words)) % 64);
    bool is_new = !(variable->states & bit);
    variable->states |= bit;
    return is_new;
}

static double spread_of(gw_value partition) {
    double least = INFINITY;
    double most = -INFINITY;
    for (; partition.kind == GW_VALUE_CHOICE; partition = partition.choice->otherwise) {
        if (partition.choice->then.kind == GW_VALUE_INT) {
            least = fmin(least, (double)partition.choice->then.number);
            most = fmax(most, (double)partition.choice->then.number);
        }
    }
    return fmax(most - least, 0);
}

static void review_change(gw_space *space, gw_loop_watch *watch, gw_loop_variable *variable, gw_value now,
                          gw_progress *progress) {
    int64_t step = step_to(space, variable, now);
    double spread = spread_of(now);
    variable->spreads = spread > variable->spread;
    variable->spread = spread;
    variable->changes++;
    variable->last_change = watch->clock->iteration;
    variable->has_fallen |= step <= 0;
    if (step != 0 && step == variable->step && !variable->is_irregular) {
        become_counter(space, watch, variable, now);
        progress->counters_changed = true;
        return;
    }
    if (!variable->is_irregular && variable->changes > 2 && (uint64_t)step + (uint64_t)variable->step == 0 &&
        become_cyclic(watch, variable, now, step)) {
        progress->counters_changed = true;
        return;
    }
    variable->step = step;
    progress->new_state |= is_new_state(watch, variable, now);
    progress->walks |= now.kind == GW_VALUE_ADDRESS && step == 0 && now.object->serial < watch->clock->serial;
    progress->drifts |= now.kind == GW_VALUE_INT || now.kind == GW_VALUE_REAL || step != 0;
}

static bool accumulates(const gw_loop_variable *variable, gw_value now) {
    bool was_set = variable->before_loop.kind == GW_VALUE_INT || variable->before_loop.kind == GW_VALUE_REAL;
    return was_set && variable->changes > 0 && !variable->is_counter && !now.trend &&
           (now.kind == GW_VALUE_REAL || (now.kind == GW_VALUE_INT && !variable->has_fallen));
}

gw_progress gw_counters_review(gw_space *space, gw_loop_watch *watch) {
    gw_progress progress = {false};
    space->cost += watch->variable_count;
    for (uint32_t i = 0; i < watch->variable_count; i++) {
        gw_loop_variable *variable = watch->variables[i];
        gw_value now = read_variable(space, variable);
        if (variable->is_counter && !still_counts(space, watch, variable, now)) {
            variable->is_counter = false;
            variable->is_irregular = !become_cyclic(watch, variable, now, step_to(space, variable, now));
            progress.counters_changed = watch->decisions_changed = true;
            watch->decision_count = 0;
        }
        if (variable->is_counter) {
            continue;
        }
        if (gw_same_value(now, gw_narrow(space, variable->previous))) {
            variable->step = 0;
        } else {
            review_change(space, watch, variable, now, &progress);
        }
        progress.accumulates |= accumulates(variable, now);
        variable->previous = frozen(space, watch, now);
        if (variable->previous.trend != now.trend) {
            write_variable(space, variable, variable->previous);
        }
    }
    return progress;
}

void gw_counters_begin(gw_space *space, gw_loop_watch *watch, double iteration) {
    watch->clock->iteration = iteration;
    watch->builds = false;
    for (uint32_t i = 0; i < watch->variable_count; i++) {
        gw_loop_variable *variable = watch->variables[i];
        if (variable->is_counter) {
            variable->previous = counter_at(space, watch, variable, 0);
            write_variable(space, variable, variable->previous);
        }
    }
}

static bool is_tally(gw_space *space, gw_value value, size_t most) {
    gw_alternatives alternatives;
    gw_alternatives_of(space, value, &alternatives);
    bool all_numbers = true;
    for (size_t i = 0; i < alternatives.count; i++) {
        all_numbers &= gw_is_number(alternatives.items[i].value);
    }
    return all_numbers && alternatives.count > most;
}

static double least_of(gw_space *space, gw_value value) {
    gw_alternatives alternatives;
    gw_alternatives_of(space, value, &alternatives);
    double least = INFINITY;
    for (size_t i = 0; i < alternatives.count; i++) {
        gw_value one = alternatives.items[i].value;
        double base = one.kind == GW_VALUE_INT ? 0 : one.kind == GW_VALUE_UNKNOWN ? gw_term_least(one.term) : -INFINITY;
        least = fmin(least, base + (double)one.number);
    }
    return least;
}

/* An integer that has not gone below its value before the loop is taken never to fall, so a count is not negative. */
static gw_value unknown_from(gw_space *space, const gw_loop_watch *watch, const gw_loop_variable *variable,
                             gw_value now) {
    /* A count of hits in a rank's own data differs by rank. Other counts, such as that of a shard's rows, may not. */
    bool counts_hits = space->compared_by_rank_at > watch->clock->serial && !variable->is_counter &&
                       gw_differs_by_rank(space, now) != GW_NEVER;
    gw_value unknown = counts_hits ? gw_unknown_by_rank(space) : gw_unknown(space);
    double least = gw_is_real_type(variable->access.type) ? -INFINITY : least_of(space, now);
    bool only_rises = now.kind == GW_VALUE_INT && !variable->has_fallen;
    if (isfinite(least) &&
        (only_rises || (!variable->is_assigned && least >= least_of(space, variable->before_loop)))) {
        gw_term_limit(space, unknown.term, least, INFINITY);
    }
    return unknown;
}

/* A count of words may have risen only once in the iterations that were run. */
static bool counts_some_iterations(const gw_loop_watch *watch, const gw_loop_variable *variable) {
    bool is_added_to = !variable->is_assigned && variable->changes > 0 && variable->previous.kind == GW_VALUE_CHOICE;
    return watch->only_computes && (is_added_to || (variable->changes > 1 && variable->spreads));
}

/* A total is no longer known. A small number that goes up and down is a phase, and a skip keeps the phase. */
static void forget_total(gw_space *space, const gw_loop_watch *watch, gw_loop_variable *variable) {
    gw_value now = read_variable(space, variable);
    bool is_count = counts_some_iterations(watch, variable);
    if (!is_count && variable->changes < 2) {
        return;
    }
    bool only_rises = now.kind == GW_VALUE_INT && !variable->has_fallen;
    bool is_large = now.kind == GW_VALUE_INT && (now.number <= -LARGEST_STATE || now.number >= LARGEST_STATE);
    if (is_count || only_rises || is_large || now.kind == GW_VALUE_REAL || is_tally(space, now, LONGEST_PHASE_CYCLE)) {
        variable->previous = unknown_from(space, watch, variable, now);
        write_variable(space, variable, variable->previous);
    }
}

static void forget_sweeps(gw_space *space, const gw_loop_watch *watch, double from, double to) {
    for (uint32_t i = 0; i < watch->sweep_count; i++) {
        const gw_sweep *sweep = &watch->sweeps[i];
        gw_stretch stretch = gw_trend_from(sweep->offset, watch->clock, from);
        double last = stretch.value + stretch.slope * (to - from - 1);
        bool is_line = stretch.length >= to - from && fabs(stretch.value) + fabs(last) < (double)GW_WHOLE_OBJECT;
        int64_t begin = is_line ? (int64_t)fmin(stretch.value, last) : sweep->extent.begin;
        int64_t end = is_line ? (int64_t)fmax(stretch.value, last) + gw_access_size(sweep->access) : sweep->extent.end;
        gw_object_forget_type(space, sweep->object, begin, end, sweep->access);
    }
}

void gw_counters_skip(gw_forecast *forecast, double from, double to, uint64_t skipped) {
    gw_loop_watch *watch = forecast->watch;
    forget_sweeps(forecast->space, watch, from, to);
    for (uint32_t i = 0; i < watch->variable_count; i++) {
        gw_loop_variable *variable = watch->variables[i];
        if (!variable->is_counter && variable->changes > 0 &&
            (gw_forecast_bit(forecast, variable->last_change) & skipped)) {
            forget_total(forecast->space, watch, variable);
        }
    }
}

/* All counters move by the same number of iterations, so those that are equal stay so. */
static void advance(gw_space *space, gw_loop_variable *counter, gw_value iterations) {
    gw_value now = read_variable(space, counter);
    counter->previous =
        counter->access.type == GW_TYPE_ADDRESS
            ? gw_index(space, now, iterations, counter->step, GW_WHOLE_OBJECT)
            : gw_binary(space, GW_OP_ADD, GW_TYPE_I64, now,
                        gw_binary(space, GW_OP_MULTIPLY, GW_TYPE_I64, iterations, gw_int(counter->step)));
    write_variable(space, counter, counter->previous);
}

void gw_counters_forget(gw_space *space, gw_loop_watch *watch, gw_value left) {
    forget_sweeps(space, watch, watch->clock->iteration, INFINITY);
    for (uint32_t i = 0; i < watch->variable_count; i++) {
        gw_loop_variable *variable = watch->variables[i];
        if (watch->only_computes && variable->is_counter && !variable->period) {
            advance(space, variable, left);
        } else if (variable->changes > 0) {
            forget_total(space, watch, variable);
        }
    }
}

void gw_counters_untangle(gw_space *space, gw_loop_watch *watch) {
    for (uint32_t i = 0; i < watch->variable_count && space->path != GW_NEVER; i++) {
        const gw_loop_variable *variable = watch->variables[i];
        gw_value now = read_variable(space, variable);
        if (is_tally(space, now, FEW_OUTCOMES)) {
            write_variable(space, variable, unknown_from(space, watch, variable, now));
        }
    }
}
