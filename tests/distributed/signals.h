/* One rank tells another that it has got somewhere, without a collective. */
#ifndef GRADWATCH_TESTS_DISTRIBUTED_SIGNALS_H
#define GRADWATCH_TESTS_DISTRIBUTED_SIGNALS_H

#include <stdio.h>
#include <unistd.h>

static inline void signal_by_file(const char *name) {
    FILE *file = fopen(name, "w");
    if (file) {
        fclose(file);
    }
}

static inline void wait_for_file(const char *name) {
    while (access(name, F_OK) != 0) {
        usleep(5000);
    }
}

#endif
