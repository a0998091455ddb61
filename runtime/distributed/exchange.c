/* Waiting for the queue. A thread drives it until its exchange has ended, or nothing has moved for the timeout. If rank
 * 1 is stuck in a data loader, say, rank 0 waits that long, asks every rank where it is, records GW007 with the
 * answers, and aborts the job. If rank 1 makes another call instead, the queue breaks at once, and both return an
 * error. */
#include "runtime/distributed/exchange.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/core/error.h"
#include "runtime/core/site.h"
#include "runtime/core/trace.h"
#include "runtime/distributed/clock.h"
#include "runtime/distributed/queue.h"
#include "runtime/distributed/watchdog.h"

/* In seconds. */
static const double SPIN_TIME = 0.002;     /* before a waiting thread starts to sleep */
static const double LONGEST_NAP = 0.001;   /* and how long it then sleeps at most */
static const double ANSWER_TIME = 3;       /* that ranks get to say where they are */
static const double ABORT_DELAY = 0.3;     /* for other ranks that are past the same deadline to commit their trace */
static const double FAILED_RANK_WAIT = 30; /* for the others to commit their conflicts */

static struct exchange_state {
    double timeout;
    bool breakdown_recorded;
} exchanges;

/* Set while this thread may hold the queue's lock, in case a signal handler of the program's calls exit. */
static _Thread_local bool is_inside;

bool gw_exchanges_open(double timeout) {
    exchanges = (struct exchange_state){.timeout = timeout};
    return gw_queue_open();
}

void gw_exchanges_close(void) {
    gw_queue_close();
}

static void push(gw_exchange *exchange) {
    exchange->site = gw_current_site();
    is_inside = true;
    gw_queue_lock();
    gw_queue_push(exchange);
    gw_queue_advance();
    gw_queue_unlock();
    is_inside = false;
}

void gw_exchange_start(gw_exchange *exchange) {
    push(exchange);
    gw_watchdog_wake();
}

/* A short wait spins, for speed. A long one sleeps, for a small part of the time that it has already taken. */
static void pause_after(double idle_seconds) {
    if (gw_group_device()) {
        /* The late rank may be waiting for our device. A failure shows again when the program next waits for it. */
        bool done = false;
        gw_group_device()->poll(&done);
    }
    if (idle_seconds < SPIN_TIME) {
        sched_yield();
    } else {
        gw_clock_sleep(fmin(idle_seconds / 32, LONGEST_NAP));
    }
}

/* Whether the exchange ended, well or not, before the queue had stood still for `patience` seconds. */
static bool drive(const gw_exchange *exchange, double patience) {
    double idle_since = gw_clock_seconds();
    for (;;) {
        gw_queue_lock();
        const bool moved = gw_queue_advance();
        const bool ended = exchange->state != GW_EXCHANGE_PENDING;
        if (!moved && !ended) {
            gw_queue_answer();
        }
        gw_queue_unlock();
        if (ended) {
            return true;
        }
        const double now = gw_clock_seconds();
        idle_since = moved ? now : idle_since;
        if (now - idle_since > patience) {
            return false;
        }
        pause_after(now - idle_since);
    }
}

/* With the lock held. */
static const gw_rank_place *find_the_ranks(void) {
    const gw_rank_place *places = gw_queue_inquire();
    const double deadline = gw_clock_seconds() + ANSWER_TIME;
    while (gw_places_include(places, gw_group()->world_size, GW_PLACE_UNKNOWN) && gw_clock_seconds() < deadline) {
        gw_clock_sleep(LONGEST_NAP);
        gw_queue_answer();
    }
    return places;
}

/* With the lock held. Makes `headline` and the places this thread's failure; as GW007 too, if the ranks diverged. */
static void fail_at(const gw_exchange *exchange, const char *headline, const gw_rank_place *places,
                    bool is_divergence) {
    char *text = gw_places_text(headline, places, gw_group()->world_size);
    if (is_divergence) {
        const gw_call_site *drift = gw_queue_drift();
        const gw_conflict conflict = {.rule = GW_RULE_RANK_DIVERGENT_COLLECTIVE,
                                      .write = gw_site_of(drift ? *drift : exchange->site),
                                      .detail = text ? text : headline};
        gw_report_conflicts(&conflict, 1, GW_ERR_COLLECTIVE);
    } else {
        gw_fail(GW_ERR_COLLECTIVE, "%s", text ? text : headline);
    }
    free(text);
}

static void print_pending_failure(void) {
    if (gw_check() != GW_OK) {
        fprintf(stderr, "gradwatch: rank %d: %s\n", gw_group()->rank, gw_last_error());
    }
}

/* With the lock held. Nothing can take back a collective that MPI has begun, so the job ends here. */
static void end_job(const gw_exchange *exchange, const gw_rank_place *places, double waited, int exit_status) {
    char headline[160];
    snprintf(headline, sizeof headline,
             "ending the job: %s has waited %g s (GRADWATCH_TIMEOUT is %g):", gw_signature_name(&exchange->signature),
             waited, exchanges.timeout);
    const bool is_divergence = exchange->signature.purpose != GW_FOR_LEAVING &&
                               gw_places_include(places, gw_group()->world_size, GW_PLACE_BUSY);
    print_pending_failure();
    fail_at(exchange, headline, places, is_divergence);
    print_pending_failure();
    gw_trace_abort();
    fflush(NULL);
    if (gw_group_device()) {
        gw_group_device()->leave(true);
    }
    gw_clock_sleep(ABORT_DELAY);
    gw_transport_abort(exit_status);
    _Exit(exit_status);
}

static bool report_breakdown(const gw_exchange *exchange) {
    gw_queue_lock();
    const gw_breakdown *breakdown = gw_queue_breakdown();
    if (breakdown->transport_error) {
        gw_fail(GW_ERR_COLLECTIVE, "the ranks cannot communicate: %s", breakdown->transport_error);
    } else if (exchanges.breakdown_recorded) {
        fail_at(exchange, "no collective works since the ranks parted here:", breakdown->places, false);
    } else if (gw_places_include(breakdown->places, gw_group()->world_size, GW_PLACE_FAILED)) {
        fail_at(exchange, "another rank has failed:", breakdown->places, false);
    } else {
        fail_at(exchange, "where the ranks were:", breakdown->places, true);
    }
    exchanges.breakdown_recorded = true;
    gw_queue_unlock();
    return false;
}

bool gw_exchange_wait(gw_exchange *exchange) {
    is_inside = true;
    gw_watchdog_wait_begins(exchange);
    const bool is_start_up = exchange->signature.purpose == GW_FOR_START_UP;
    const double patience = is_start_up ? gw_start_up_timeout(exchanges.timeout) : exchanges.timeout;
    if (!drive(exchange, patience)) {
        gw_queue_lock();
        end_job(exchange, find_the_ranks(), patience, 1);
    }
    gw_watchdog_wait_ends(exchange);
    const bool succeeded = exchange->state == GW_EXCHANGE_DONE || report_breakdown(exchange);
    is_inside = false;
    return succeeded;
}

bool gw_exchange_run(gw_exchange *exchange) {
    push(exchange);
    return gw_exchange_wait(exchange);
}

/* Whether the ranks that have not left yet are only slow, as one is that evaluates the model after training. */
static bool others_still_work(const gw_rank_place *places) {
    for (int rank = 0; rank < gw_group()->world_size; rank++) {
        const gw_rank_place *place = &places[rank];
        if (place->kind == GW_PLACE_UNKNOWN ||
            (place->kind == GW_PLACE_BUSY && place->idle_seconds >= exchanges.timeout)) {
            return false;
        }
    }
    return true;
}

gw_leaving gw_exchange_leave(int exit_status, const char *failure) {
    if (is_inside) {
        return GW_LEFT_UNKNOWN;
    }
    gw_queue_lock();
    gw_queue_note_departure(exit_status, failure);
    const bool has_failed = exit_status != 0 || gw_queue_breakdown();
    gw_queue_unlock();

    gw_exchange leaving = {.signature.purpose = GW_FOR_LEAVING, .tally = has_failed};
    push(&leaving);
    is_inside = true;
    const double patience = has_failed ? fmin(exchanges.timeout, FAILED_RANK_WAIT) : exchanges.timeout;
    while (!drive(&leaving, patience)) {
        gw_queue_lock();
        const gw_rank_place *places = find_the_ranks();
        gw_queue_advance();
        if (leaving.state == GW_EXCHANGE_PENDING && (has_failed || !others_still_work(places))) {
            end_job(&leaving, places, patience, exit_status != 0 ? exit_status : 1);
        }
        gw_queue_unlock();
    }
    is_inside = false;
    if (leaving.state != GW_EXCHANGE_DONE) {
        return GW_LEFT_UNKNOWN;
    }
    return leaving.tally == 0 ? GW_LEFT_ALL_WELL : GW_LEFT_AFTER_TROUBLE;
}
