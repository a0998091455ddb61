#include "runtime/distributed/watchdog.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/error.h"
#include "runtime/core/site.h"
#include "runtime/distributed/clock.h"
#include "runtime/distributed/queue.h"

static const double BUSY_PERIOD = 0.0005, IDLE_PERIOD = 0.1;

typedef enum { STARTING, SERVING, STOPPING } watchdog_phase;

static struct {
    pthread_t thread;
    sem_t bell;
    _Atomic watchdog_phase phase;
    double timeout;
} watchdog;

/* For the signal handler. */
static const gw_exchange *_Atomic awaited;
static gw_milestone last_completed;

static void doze(double seconds) {
    const struct timespec until = gw_clock_timespec(gw_clock_monotonic() + seconds);
    sem_clockwait(&watchdog.bell, CLOCK_MONOTONIC, &until);
}

/* MPI_Init blocks until every rank has called it, and nothing else of MPI may be used meanwhile. */
static void guard_the_start(void) {
    const double deadline = gw_clock_seconds() + watchdog.timeout;
    while (watchdog.phase == STARTING) {
        if (gw_clock_seconds() > deadline) {
            fprintf(stderr, "gradwatch: ending the job: some rank has not reached gw_init after %g s\n",
                    watchdog.timeout);
            _exit(1);
        }
        doze(IDLE_PERIOD);
    }
}

static void *watch(void *unused) {
    guard_the_start();
    while (watchdog.phase == SERVING && gw_transport_allows_threads()) {
        bool is_busy = true;
        if (gw_queue_try_lock()) {
            gw_queue_advance();
            gw_queue_answer();
            is_busy = !gw_queue_is_empty();
            gw_queue_unlock();
        }
        doze(is_busy && !awaited ? BUSY_PERIOD : IDLE_PERIOD);
    }
    return unused;
}

/* A line built without stdio, which a signal handler may not use. */
typedef struct {
    char text[1024];
    size_t length;
} safe_line;

static void put_text(safe_line *line, const char *text) {
    for (; *text && line->length < sizeof line->text; text++) {
        line->text[line->length++] = *text;
    }
}

static void put_number(safe_line *line, int number) {
    char digits[16] = "";
    size_t start = sizeof digits - 1;
    do {
        digits[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    put_text(line, digits + start);
}

static void put_call(safe_line *line, const char *name, const gw_call_site *site) {
    put_text(line, name);
    if (site->file) {
        put_text(line, " at ");
        put_text(line, site->file);
        put_text(line, ":");
        put_number(line, site->line);
    }
}

/* When a rank is killed, the others see no error: the launcher sends them SIGTERM. */
static void say_last_words(int signal_number) {
    safe_line line = {.length = 0};
    put_text(&line, "gradwatch: rank ");
    put_number(&line, gw_group()->rank);
    const gw_exchange *exchange = awaited;
    if (exchange) {
        put_text(&line, " was terminated while it waited for another rank in ");
        put_call(&line, gw_signature_name(&exchange->signature), &exchange->site);
    } else {
        uint64_t calls = 0;
        const gw_call_site latest = gw_latest_site(&calls);
        put_text(&line, " was terminated; its latest call was ");
        put_call(&line, latest.function ? latest.function : "not recorded", &latest);
    }
    put_text(&line, "; the ranks last met in ");
    put_call(&line, gw_signature_name(&last_completed.signature), &last_completed.site);
    put_text(&line, "\n");
    const ssize_t ignored = write(STDERR_FILENO, line.text, line.length);
    (void)ignored;
    raise(signal_number);
}

/* Leaves alone a handler of the program's. */
static void replace_term_handler(void (*expected)(int), void (*handler)(int)) {
    struct sigaction action;
    if (sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == expected) {
        action = (struct sigaction){.sa_handler = handler, .sa_flags = (int)SA_RESETHAND};
        sigemptyset(&action.sa_mask);
        sigaction(SIGTERM, &action, NULL);
    }
}

bool gw_watchdog_start(double timeout) {
    watchdog.phase = STARTING;
    watchdog.timeout = timeout;
    sem_init(&watchdog.bell, 0, 0);

    /* Signals are for the program's own threads. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const int error = pthread_create(&watchdog.thread, NULL, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error == 0 || gw_fail(GW_ERR_MEMORY, "cannot start a thread: %s", strerror(error));
}

void gw_watchdog_serve(void) {
    replace_term_handler(SIG_DFL, say_last_words);
    watchdog.phase = SERVING;
    gw_watchdog_wake();
}

void gw_watchdog_stop(void) {
    replace_term_handler(say_last_words, SIG_DFL);
    watchdog.phase = STOPPING;
    gw_watchdog_wake();
    pthread_join(watchdog.thread, NULL);
    sem_destroy(&watchdog.bell);
}

void gw_watchdog_wake(void) {
    sem_post(&watchdog.bell);
}

void gw_watchdog_wait_begins(const gw_exchange *exchange) {
    awaited = exchange;
}

void gw_watchdog_wait_ends(const gw_exchange *exchange) {
    awaited = NULL;
    if (exchange->state == GW_EXCHANGE_DONE) {
        last_completed = (gw_milestone){.signature = exchange->signature, .site = exchange->site};
    }
}
