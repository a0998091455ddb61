#include "support/process_age.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* In /proc/self/stat, counted from the end of the program's name. */
enum { FIELDS_BEFORE_START_TIME = 20 };

static double seconds_of(struct timespec time) {
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return seconds_of(time);
}

double gw_process_built_at(void) {
    struct stat status;
    return stat("/proc/self/exe", &status) == 0 ? seconds_of(status.st_mtim) : INFINITY;
}

double gw_process_started_at(void) {
    char line[1024] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    const char *field = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file) {
        fclose(file);
    }
    for (int i = 0; field && i < FIELDS_BEFORE_START_TIME; i++) {
        field = strchr(field + 1, ' ');
    }
    if (!field) {
        return INFINITY;
    }
    double since_boot = (strtod(field, NULL) + 1) / (double)sysconf(_SC_CLK_TCK);
    double booted_at = -now(CLOCK_BOOTTIME);
    return booted_at + now(CLOCK_REALTIME) + since_boot;
}
