#include "analyzer/values/watch.h"

enum { MAX_DECISIONS = 256 };

static void add_decision(gw_space *space, gw_loop_watch *watch, gw_decision decision) {
    for (uint32_t i = 0; i < watch->decision_count; i++) {
        if (watch->decisions[i].trend == decision.trend && watch->decisions[i].exact == decision.exact) {
            return;
        }
    }
    if (watch->decision_count < MAX_DECISIONS) {
        GW_APPEND(&space->arena, watch->decisions, watch->decision_count, decision);
        watch->decisions_changed = true;
    }
}

void gw_watch_decision(gw_space *space, const gw_trend *trend, bool exact) {
    for (gw_loop_watch *watch = space->watch; watch && trend && trend->clock; watch = watch->outer) {
        trend = gw_trend_freeze(space, trend, watch->clock->serial + 1);
        if (trend->clock == watch->clock) {
            add_decision(space, watch, (gw_decision){trend, space->place, exact});
        }
    }
}

static const gw_trend *frozen_at(gw_space *space, gw_clock *clock, const gw_trend *trend, double iteration) {
    double present = clock->iteration;
    clock->iteration = iteration;
    trend = gw_trend_freeze(space, trend, clock->serial);
    clock->iteration = present;
    return trend;
}

/* A step count that runs through all epochs meets a constant in the epoch at whose end it has passed it, and a multiple
 * in one where its remainder ends up lower than it began. */
void gw_watch_skip(gw_space *space, double first, double last) {
    gw_loop_watch *watch = space->watch;
    const void *place = space->place;
    space->watch = watch->outer;
    for (uint32_t i = 0; watch->outer && i < watch->decision_count; i++) {
        const gw_decision *decision = &watch->decisions[i];
        if (decision->exact) {
            continue;
        }
        const gw_trend *at_first = frozen_at(space, watch->clock, decision->trend, first);
        const gw_trend *at_last = frozen_at(space, watch->clock, decision->trend, last);
        space->place = decision->place;
        gw_watch_decision(space, at_last, false);
        space->place = (const char *)decision->place + 1; /* its outcomes are not those of the comparison */
        gw_watch_decision(space, gw_trend_combine(space, GW_TREND_SUBTRACT, at_last, at_first), false);
    }
    space->watch = watch;
    space->place = place;
}

void gw_watch_building(gw_space *space, uint32_t serial) {
    for (gw_loop_watch *watch = space->watch; watch && serial < watch->clock->serial; watch = watch->outer) {
        watch->builds = true;
    }
}
