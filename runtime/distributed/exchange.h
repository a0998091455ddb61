/* The ordered queue of a job's collectives.
 *
 * Before any data moves, the ranks pair each collective: they gather a small header, and so all see at once whether
 * they mean the same call. Leaving the job is a collective too, which is how the others learn of it. After a mismatch
 * the ranks gather where each was, and every later collective fails without waiting.
 *
 * A thread that waits drives the queue itself. The watchdog drives it in between. Only for jobs of several ranks. */
#ifndef GRADWATCH_RUNTIME_DISTRIBUTED_EXCHANGE_H
#define GRADWATCH_RUNTIME_DISTRIBUTED_EXCHANGE_H

#include <sys/queue.h>

#include "runtime/distributed/transport.h"

/* What the ranks must agree on. */
typedef struct {
    gw_purpose purpose;
    gw_transfer transfer;
    int model; /* which DDP wrapper, counted from 1, or 0 */
} gw_signature;

typedef enum { GW_EXCHANGE_PENDING, GW_EXCHANGE_DONE, GW_EXCHANGE_FAILED } gw_exchange_state;

/* The caller sets the first three fields, and keeps the struct and its memory in place until the wait returns. */
typedef struct gw_exchange {
    gw_signature signature;
    void *host;    /* NULL only pairs the call, for data that the device moves */
    int64_t tally; /* any number; becomes its sum over the ranks */

    gw_call_site site;
    gw_exchange_state state;
    STAILQ_ENTRY(gw_exchange) link;
} gw_exchange;

/* Ranks start at different times, so a short timeout does not apply in full until they have all started. */
static inline double gw_start_up_timeout(double timeout) {
    return timeout < 10 ? 10 : timeout;
}

/* Between these two the transport is open. `timeout` is in seconds. */
bool gw_exchanges_open(double timeout);
void gw_exchanges_close(void);

/* Queues the collective, which then goes on in the background. */
void gw_exchange_start(gw_exchange *exchange);
/* Fails with GW_ERR_COLLECTIVE, and ends the job if the deadline passes. */
bool gw_exchange_wait(gw_exchange *exchange);
bool gw_exchange_run(gw_exchange *exchange); /* both */

typedef enum { GW_LEFT_UNKNOWN, GW_LEFT_ALL_WELL, GW_LEFT_AFTER_TROUBLE } gw_leaving;

/* Waits until every rank has left, if that can be known, and says whether any of them met trouble. */
gw_leaving gw_exchange_leave(int exit_status, const char *failure);

#endif
