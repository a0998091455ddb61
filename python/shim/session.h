/* One process's settings and trace. */
#ifndef GRADWATCH_PYTHON_SESSION_H
#define GRADWATCH_PYTHON_SESSION_H

#include <jansson.h>

#include "db/recorder.h"
#include "python/shim/shim.h"

struct gw_torch_session {
    gw_settings settings;
    gw_db_error error;
    gw_recorder *recorder;
    _Atomic int64_t position; /* the recorder's, for threads that cannot know whether it is still open */
    gw_conflict_context context;
    json_t *warned; /* for each rule and pair of sites, how often it has come up */
    char *message, *rows;
    bool has_listeners;
};

#endif
