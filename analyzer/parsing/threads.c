#include "analyzer/parsing/threads.h"

#include <glib.h>
#include <pthread.h>
#include <sched.h>

/* Pages of a stack that stay unused cost nothing. */
enum { MAX_THREADS = 32, STACK_BYTES = 1 << 30 };

static guint usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (guint)CPU_COUNT(&cores) : g_get_num_processors();
}

void gw_run_threads(size_t most, void *(*work)(void *context), void *context) {
    size_t wanted = MIN(MIN(usable_cores(), most), MAX_THREADS);
    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    while (started < wanted && pthread_create(&threads[started], &attributes, work, context) == 0) {
        started++;
    }
    pthread_attr_destroy(&attributes);
    if (started == 0 && wanted > 0) {
        work(context);
    }
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}
