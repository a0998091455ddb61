/* With the decisions `i % 4 == 3` and `i == 5000`, the signatures run a a a b a a a b ... and a new one, c, comes at
 * 5000. Once each signature has been run after each history that it has, the next novel iteration is 5000, and the loop
 * resumes a few iterations before it, at one whose history is the same as that of the iteration at hand. */
#include "analyzer/c/control/forecast.h"

#include <math.h>
#include <string.h>

/* A scan looks at so many runs of like iterations, then leaps towards the next change of a slower decision. */
enum { WINDOW = 192, MAX_LEAPS = 24, REPLAYED = 3 };
static const double last_iteration = 0x1p50;

typedef struct {
    double value, length;
} outcome;

static outcome outcome_of(const gw_forecast *forecast, const gw_decision *decision, double iteration) {
    gw_stretch stretch = gw_trend_from(decision->trend, forecast->watch->clock, iteration);
    forecast->space->cost += 1 + decision->trend->size / 4;
    if (decision->exact) {
        return forecast->ignores_indices ? (outcome){0, INFINITY}
                                         : (outcome){stretch.value, stretch.slope ? 1 : stretch.length};
    }
    double length = stretch.length;
    if (stretch.slope != 0 && stretch.value * stretch.slope <= 0) {
        length = fmin(length, fmax(1, ceil(-stretch.value / stretch.slope)));
    }
    return (outcome){(stretch.value > 0) - (stretch.value < 0), length >= 1 ? length : 1};
}

static uint32_t hash_outcome(uint64_t source, outcome found) {
    double value = found.value + 0.0;
    uint64_t words[] = {source, 0, source};
    memcpy(&words[1], &value, sizeof value);
    return gw_hash_words(words, G_N_ELEMENTS(words));
}

static bool contains(GHashTable *set, uint32_t hash) {
    return set && g_hash_table_contains(set, GUINT_TO_POINTER(hash));
}

static void insert(GHashTable **set, uint32_t hash) {
    if (!*set) {
        *set = g_hash_table_new(NULL, NULL);
    }
    g_hash_table_add(*set, GUINT_TO_POINTER(hash));
}

/* Iterations that are all alike. */
typedef struct {
    uint64_t signature;
    double length;
    bool has_new_outcome;
} run;

static run run_from(const gw_forecast *forecast, double iteration) {
    run result = {1, INFINITY, false};
    for (uint32_t i = 0; i < forecast->watch->decision_count; i++) {
        const gw_decision *decision = &forecast->watch->decisions[i];
        outcome found = outcome_of(forecast, decision, iteration);
        result.signature += hash_outcome(i, found);
        result.length = fmin(result.length, found.length);
        result.has_new_outcome |= forecast->sparse && !decision->exact &&
                                  !contains(forecast->outcomes, hash_outcome((uintptr_t)decision->place, found));
    }
    return result;
}

static void advance(gw_history *history, uint64_t signature) {
    size_t at = 0;
    while (at + 1 < GW_HISTORY_LENGTH && history->recent[at] != signature) {
        at++;
    }
    history->repeated = at == 0;
    memmove(history->recent + 1, history->recent, at * sizeof signature);
    history->recent[0] = signature;
}

static uint32_t hash_sequence(const gw_history *history) {
    const uint64_t words[] = {history->recent[0], history->recent[1], history->repeated};
    return gw_hash_words(words, G_N_ELEMENTS(words));
}

static bool same_history(const gw_history *a, const gw_history *b) {
    return a->repeated == b->repeated && memcmp(a->recent, b->recent, sizeof a->recent) == 0;
}

void gw_forecast_clear(gw_forecast *forecast) {
    g_clear_pointer(&forecast->sequences, g_hash_table_unref);
    g_clear_pointer(&forecast->outcomes, g_hash_table_unref);
}

static void observe(gw_forecast *forecast, double iteration) {
    advance(&forecast->history, run_from(forecast, iteration).signature);
    insert(&forecast->sequences, hash_sequence(&forecast->history));
    for (uint32_t i = 0; i < forecast->watch->decision_count; i++) {
        const gw_decision *decision = &forecast->watch->decisions[i];
        if (!decision->exact) {
            insert(&forecast->outcomes,
                   hash_outcome((uintptr_t)decision->place, outcome_of(forecast, decision, iteration)));
        }
    }
}

void gw_forecast_observe(gw_forecast *forecast, double first, double last) {
    int count = 1;
    if (forecast->watch->decisions_changed) {
        forecast->watch->decisions_changed = false;
        forecast->history = (gw_history){0};
        g_clear_pointer(&forecast->sequences, g_hash_table_unref);
        count = (int)fmin(REPLAYED, last - first + 1);
    }
    while (count-- > 0) {
        observe(forecast, last - count);
    }
}

static uint64_t bit_of(uint64_t signature) {
    return UINT64_C(1) << (signature % 64);
}

uint64_t gw_forecast_bit(gw_forecast *forecast, double iteration) {
    return bit_of(run_from(forecast, iteration).signature);
}

typedef struct {
    gw_forecast *forecast;
    gw_outlook outlook;
    gw_history history;
    double at;
    double trusted_from; /* after a leap, the history takes a while to come right */
} scan;

static bool is_novel(const scan *s, run here) {
    if (s->at < s->trusted_from) {
        return false;
    }
    return s->forecast->sparse ? here.has_new_outcome : !contains(s->forecast->sequences, hash_sequence(&s->history));
}

/* Passes one run. Returns false at a novel iteration, or if the run never ends. */
static bool pass_run(scan *s) {
    run here = run_from(s->forecast, s->at);
    double end = s->at + here.length;
    for (int i = 0; i < 2 && s->at < end; i++) {
        advance(&s->history, here.signature);
        if (is_novel(s, here)) {
            s->outlook.novel = s->at;
            return false;
        }
        if (i == 1 && end > last_iteration) {
            return false;
        }
        s->at = i == 0 ? s->at + 1 : end;
        s->outlook.skipped |= bit_of(here.signature);
        if (s->at >= s->trusted_from && same_history(&s->history, &s->forecast->history)) {
            s->outlook.resume = s->at;
        }
    }
    return true;
}

/* The next change of a decision that holds for longer than `distance` from here. */
static double next_slow_change(const scan *s, double distance) {
    double nearest = INFINITY;
    for (uint32_t i = 0; i < s->forecast->watch->decision_count; i++) {
        const gw_decision *decision = &s->forecast->watch->decisions[i];
        double length = outcome_of(s->forecast, decision, s->at - distance).length;
        if (length >= distance) {
            nearest = fmin(nearest, s->at - distance + length);
        }
    }
    return nearest;
}

gw_outlook gw_forecast_look(gw_forecast *forecast, double next) {
    scan s = {forecast, {INFINITY, next, 0}, forecast->history, next, next};
    for (int leaps = 0; leaps < MAX_LEAPS; leaps++) {
        double start = s.at;
        for (int runs = 0; runs < WINDOW; runs++) {
            if (!pass_run(&s)) {
                return s.outlook;
            }
        }
        double distance = s.at - start;
        double change = next_slow_change(&s, distance);
        if (change > last_iteration) {
            break;
        }
        if (change - distance > s.at) {
            s.at = change - ceil(distance * 0.9);
            s.trusted_from = change - ceil(distance * 0.5);
        }
    }
    return s.outlook;
}
