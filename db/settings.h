/* The options of `gradwatch run`, as a job reads them from its environment. An empty variable counts as unset. */
#ifndef GRADWATCH_DB_SETTINGS_H
#define GRADWATCH_DB_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "db/error.h"

enum { GW_RUN_ID_SIZE = 64 };

typedef enum {
    GW_ON_CONFLICT_DEFAULT, /* not set: stop in C, warn in PyTorch */
    GW_ON_CONFLICT_STOP,
    GW_ON_CONFLICT_WARN,
    GW_ON_CONFLICT_PROTECT
} gw_on_conflict;

typedef struct {
    char db[PATH_MAX];           /* GRADWATCH_DB, made absolute; gradwatch.db by default */
    char run_id[GW_RUN_ID_SIZE]; /* GRADWATCH_RUN_ID; "" if the ranks must agree on one themselves */
    const char *device;          /* GRADWATCH_DEVICE: "cpu" or "cuda"; NULL if not set */
    gw_on_conflict on_conflict;  /* GRADWATCH_ON_CONFLICT */
    bool no_trace;               /* GRADWATCH_NO_TRACE: 1, true, yes, on, or 0, false, no, off */
    int64_t keep_steps;          /* GRADWATCH_KEEP_STEPS; 0 keeps all */
    bool record_full;            /* GRADWATCH_RECORD: cheap, full, or full:FIRST-LAST for a window of steps */
    int64_t full_first_step, full_last_step; /* inclusive; 0 and INT64_MAX without a window */
    double timeout_seconds;                  /* GRADWATCH_TIMEOUT; 0 if not set */
} gw_settings;

bool gw_settings_read(gw_settings *settings, gw_db_error *error);

/* Puts the working folder before a relative database path, so that a job may change folder. Follows a link, also
 * to a file that does not exist yet, so that one database has one folder of ranks. */
bool gw_db_absolute_path(const char *path, char absolute[PATH_MAX], gw_db_error *error);

/* A fresh id. Ids sort by the time at which they were made. */
void gw_run_id_new(char id[GW_RUN_ID_SIZE]);

#endif
