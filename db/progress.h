/* Progress of a long merge, on stderr. One of under 32 MiB prints nothing, however slow, nor does a quick one. */
#ifndef GRADWATCH_DB_PROGRESS_H
#define GRADWATCH_DB_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t total_bytes, done_bytes;
    int64_t file_bytes; /* of the file at hand */
    double next_report;
    bool has_reported;
} gw_progress;

gw_progress gw_progress_start(int64_t total_bytes);
void gw_progress_next_file(gw_progress *progress, int64_t bytes);
void gw_progress_report(gw_progress *progress, double fraction_of_file);
void gw_progress_end(const gw_progress *progress);

#endif
