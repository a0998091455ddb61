#include "tests/distributed/staged_clock.h"

#include <stdatomic.h>
#include <stdint.h>

#include "runtime/distributed/clock.h"

enum { SLOWNESS = 100, STEP_MILLISECONDS = 10, READINGS_OF_A_WAIT = 100 };

static atomic_int_fast64_t skipped_milliseconds, leap_milliseconds;
static _Thread_local int64_t steps_left, readings_left;
static _Thread_local void (*waiting_action)(void);

void clock_let_pass(double seconds) {
    steps_left = (int64_t)(seconds * 1000 / STEP_MILLISECONDS);
}

void clock_leap_always(double seconds) {
    leap_milliseconds = (int64_t)(seconds * 1000);
}

void clock_when_waiting(void (*action)(void)) {
    waiting_action = action;
    readings_left = READINGS_OF_A_WAIT;
}

double gw_clock_seconds(void) {
    if (steps_left > 0) {
        steps_left--;
        skipped_milliseconds += STEP_MILLISECONDS;
    } else if (readings_left > 0) {
        readings_left--;
        if (readings_left == 0) {
            waiting_action();
        }
    }
    skipped_milliseconds += leap_milliseconds;
    return gw_clock_monotonic() / SLOWNESS + (double)skipped_milliseconds / 1000;
}
