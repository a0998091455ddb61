#include "analyzer/python/evaluator/room.h"

#include <glib.h>
#include <malloc.h>

static GMutex lock;
static GCond vacancy;
static int vacant[] = {[GW_PY_PROGRAMS_ROOM] = 2, [GW_PY_TRIALS_ROOM] = 1};
/* A thread's runs share its room, so that it never waits for itself. */
static _Thread_local int guests[G_N_ELEMENTS(vacant)];

void gw_py_enter_room(gw_py_room room) {
    if (guests[room]++ > 0) {
        return;
    }
    g_mutex_lock(&lock);
    while (vacant[room] == 0) {
        g_cond_wait(&vacancy, &lock);
    }
    vacant[room]--;
    g_mutex_unlock(&lock);
}

void gw_py_leave_room(gw_py_room room) {
    if (room == GW_PY_NO_ROOM || --guests[room] > 0) {
        return;
    }
#ifdef __GLIBC__
    malloc_trim(0); /* or each thread's heap would stay at its peak */
#endif
    g_mutex_lock(&lock);
    vacant[room]++;
    g_cond_broadcast(&vacancy);
    g_mutex_unlock(&lock);
}
