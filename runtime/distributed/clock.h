/* Time, in seconds. */
#ifndef GRADWATCH_RUNTIME_DISTRIBUTED_CLOCK_H
#define GRADWATCH_RUNTIME_DISTRIBUTED_CLOCK_H

#include <time.h>

/* For deadlines. It has a file of its own, so that tests can link a clock that they control. */
double gw_clock_seconds(void);

static inline double gw_clock_monotonic(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline struct timespec gw_clock_timespec(double seconds) {
    const time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

static inline void gw_clock_sleep(double seconds) {
    const struct timespec duration = gw_clock_timespec(seconds);
    nanosleep(&duration, NULL);
}

#endif
