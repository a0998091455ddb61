#include "runtime/core/process.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "gradwatch/distributed.h"

const gw_backend *gw_device;

static gw_membership membership = {.world_size = 1, .local_size = 1};
static pid_t running_in; /* the process that called gw_init, or 0 */
static _Atomic uint64_t random_seed;
static _Atomic uint64_t random_position;

static struct {
    gw_status status;
    char message[GW_MESSAGE_BYTES];
} failed_start;

bool gw_running(void) {
    if (running_in) {
        return true;
    }
    if (failed_start.status != GW_OK) {
        return gw_fail_again(failed_start.status, failed_start.message);
    }
    return gw_fail(GW_ERR_STATE, "gradwatch is not running: call gw_init first");
}

void gw_note_start(gw_status status) {
    failed_start.status = status;
    snprintf(failed_start.message, sizeof failed_start.message, "%s", status == GW_OK ? "" : gw_last_error());
}

pid_t gw_running_process(void) {
    return running_in;
}

void gw_set_running(bool on) {
    running_in = on ? getpid() : 0;
}

const gw_membership *gw_group(void) {
    return &membership;
}

void gw_set_membership(const gw_membership *found) {
    membership = *found;
}

int gw_rank(void) {
    return membership.rank;
}

int gw_world_size(void) {
    return membership.world_size;
}

int gw_local_rank(void) {
    return membership.local_rank;
}

gw_generator gw_generator_state(void) {
    return (gw_generator){random_seed, random_position};
}

void gw_generator_restore(gw_generator state) {
    random_seed = state.seed;
    random_position = state.position;
}

void gw_seed(uint64_t seed) {
    gw_generator_restore((gw_generator){.seed = seed});
}

void gw_random_reserve(int64_t count, uint64_t *seed, uint64_t *offset) {
    *seed = random_seed;
    *offset = atomic_fetch_add_explicit(&random_position, (uint64_t)count, memory_order_relaxed);
}
