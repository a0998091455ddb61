#include "runtime/distributed/clock.h"

double gw_clock_seconds(void) {
    return gw_clock_monotonic();
}
