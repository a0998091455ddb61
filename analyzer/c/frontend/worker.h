/* One gradwatch-parse process. It starts on the first request, and again after a file has killed it. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_WORKER_H
#define GRADWATCH_ANALYZER_C_FRONTEND_WORKER_H

#include <glib.h>

typedef struct {
    const char *program;
    double time_limit; /* seconds for one file */
    GPid pid;          /* 0 while it is not running */
    int socket;
} gw_worker;

/* Returns the reply, or NULL and in `failure` why there is none. */
GBytes *gw_worker_ask(gw_worker *worker, GBytes *request, char **failure);
void gw_worker_stop(gw_worker *worker);

#endif
