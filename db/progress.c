#include "db/progress.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { FEWEST_BYTES = 32 << 20 };
static const double quiet_seconds = 0.5, terminal_interval = 0.2, log_interval = 5;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void print(const gw_progress *progress, double fraction, bool ends_line) {
    fprintf(stderr, "%sgradwatch: merging %.0f MB of traces: %.0f%%%s", isatty(STDERR_FILENO) ? "\r" : "",
            (double)progress->total_bytes / 1e6, 100 * fraction, ends_line ? "\n" : "");
}

gw_progress gw_progress_start(int64_t total_bytes) {
    double first_report = total_bytes < FEWEST_BYTES ? INFINITY : now() + quiet_seconds;
    return (gw_progress){.total_bytes = total_bytes, .next_report = first_report};
}

void gw_progress_next_file(gw_progress *progress, int64_t bytes) {
    progress->done_bytes += progress->file_bytes;
    progress->file_bytes = bytes;
}

void gw_progress_report(gw_progress *progress, double fraction_of_file) {
    if (now() < progress->next_report) {
        return;
    }
    bool on_terminal = isatty(STDERR_FILENO);
    double bytes = (double)progress->done_bytes + fraction_of_file * (double)progress->file_bytes;
    print(progress, bytes / (double)progress->total_bytes, !on_terminal);
    progress->has_reported = true;
    progress->next_report = now() + (on_terminal ? terminal_interval : log_interval);
}

void gw_progress_end(const gw_progress *progress) {
    if (progress->has_reported) {
        print(progress, 1, true);
    }
}
