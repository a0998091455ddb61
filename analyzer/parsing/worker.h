/* One helper process that parses files, and speaks as in message.h. It starts on the first request, and again after a
 * file has killed it. */
#ifndef GRADWATCH_ANALYZER_PARSING_WORKER_H
#define GRADWATCH_ANALYZER_PARSING_WORKER_H

#include <glib.h>

typedef struct {
    const char *const *command; /* its first word is a path, or is looked for in PATH */
    const char *parser;         /* for "... crashed on it" */
    const char *cannot_load;    /* the failure that exit status 127 stands for */
    double time_limit;          /* seconds for one file */
    GPid pid;                   /* 0 while it is not running */
    int socket;
} gw_worker;

/* Returns the reply, or NULL and in `failure` why there is none. */
GBytes *gw_worker_ask(gw_worker *worker, GBytes *request, char **failure);
void gw_worker_stop(gw_worker *worker);

#endif
