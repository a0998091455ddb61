#include "runtime/distributed/group.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/error.h"
#include "runtime/distributed/collective.h"
#include "runtime/distributed/launcher.h"
#include "runtime/distributed/watchdog.h"

static struct {
    pid_t member; /* the process that is in a job of several ranks, or 0 */
    double timeout;
    const gw_device_collectives *device;
} group;

const gw_device_collectives *gw_group_device(void) {
    return group.device;
}

static void leave_before_finalize(void) {
    gw_group_leave(0, NULL);
}

/* Leaves `member` 0 if MPI finds this process alone. */
static bool connect_ranks(const gw_launcher *launcher) {
    gw_membership found = {0};
    const char *error = gw_transport_open(&found, leave_before_finalize);
    if (error) {
        return gw_fail(GW_ERR_COLLECTIVE, "cannot start MPI: %s", error);
    }
    gw_set_membership(&found);
    if (found.world_size > 1) {
        group.member = getpid();
        return true;
    }
    gw_transport_close();
    return launcher->world_size <= 1 || gw_fail(GW_ERR_COLLECTIVE,
                                                "%s says that the job has %ld ranks, but MPI finds this process alone: "
                                                "use the launcher of the MPI that gradwatch was built with",
                                                launcher->variable, launcher->world_size);
}

bool gw_group_join(void) {
    if (!gw_read_timeout(&group.timeout)) {
        return false;
    }
    const gw_launcher launcher = gw_launcher_detect();
    if (!launcher.variable && !gw_transport_started()) {
        return true;
    }
    if (!gw_transport_available()) {
        return gw_fail(GW_ERR_UNSUPPORTED,
                       "a launcher started this process as one of several ranks (%s is set), but gradwatch was built "
                       "without MPI: install libopenmpi-dev and openmpi-bin, and build it again",
                       launcher.variable);
    }
    if (!gw_watchdog_start(gw_start_up_timeout(group.timeout))) {
        return false;
    }
    const bool joined = connect_ranks(&launcher) && (!group.member || gw_exchanges_open(group.timeout));
    if (joined && group.member) {
        gw_watchdog_serve();
    } else {
        group.member = 0;
        gw_watchdog_stop();
    }
    return joined;
}

static bool exchange_on_host(gw_purpose purpose, gw_move move, void *host, size_t bytes) {
    const gw_signature signature = {.purpose = purpose, .transfer = {.move = move, .count = (int64_t)bytes}};
    gw_exchange exchange = {.signature = signature, .host = host};
    return !group.member || gw_exchange_run(&exchange);
}

void *gw_group_gather(gw_purpose purpose, const void *mine, size_t bytes) {
    char *all = gw_calloc((size_t)gw_group()->world_size, bytes);
    if (!all) {
        return NULL;
    }
    memcpy(all + (size_t)gw_group()->rank * bytes, mine, bytes);
    if (!exchange_on_host(purpose, GW_MOVE_ALL_GATHER, all, bytes)) {
        free(all);
        return NULL;
    }
    return all;
}

bool gw_group_share(void *host, size_t bytes) {
    return exchange_on_host(GW_FOR_START_UP, GW_MOVE_BROADCAST, host, bytes);
}

typedef struct {
    bool succeeded;
    char error[511];
} outcome_report;

bool gw_group_agree(gw_purpose purpose, bool succeeded) {
    const char *task = purpose == GW_FOR_START_UP ? "start" : purpose == GW_FOR_SAVING ? "save" : "load";
    outcome_report mine = {.succeeded = succeeded};
    snprintf(mine.error, sizeof mine.error, "%s", succeeded ? "" : gw_last_error());
    outcome_report *reports = gw_group_gather(purpose, &mine, sizeof mine);
    bool agreed = reports && succeeded;
    for (int rank = 0; agreed && rank < gw_group()->world_size; rank++) {
        agreed = reports[rank].succeeded ||
                 gw_fail(GW_ERR_COLLECTIVE, "rank %d could not %s: %s", rank, task, reports[rank].error);
    }
    free(reports);
    return agreed;
}

typedef struct {
    bool has_collectives;
    char id[GW_DEVICE_ID_BYTES];
} device_report;

static bool each_has_its_own_device(const device_report *reports) {
    for (int rank = 0; rank < gw_group()->world_size; rank++) {
        if (!reports[rank].has_collectives) {
            return false;
        }
        for (int other = 0; other < rank; other++) {
            if (memcmp(reports[rank].id, reports[other].id, GW_DEVICE_ID_BYTES) != 0) {
                continue;
            }
            if (gw_group()->rank == 0) {
                gw_warn("ranks %d and %d share a device, which NCCL refuses: collectives go through the host and MPI, "
                        "which is slower",
                        other, rank);
            }
            return false;
        }
    }
    return true;
}

/* Each step is agreed first, because a rank that failed would leave the others waiting inside the next. */
static bool join_devices(const gw_device_collectives *device) {
    const gw_membership *me = gw_group();
    char id[GW_COMM_ID_BYTES] = {0};
    if (!gw_group_agree(GW_FOR_START_UP, me->rank != 0 || gw_kernel_ok(device->new_id(id))) ||
        !gw_group_share(id, sizeof id)) {
        return false;
    }
    if (!gw_group_agree(GW_FOR_START_UP, gw_kernel_ok(device->join(id, me->rank, me->world_size, group.timeout)))) {
        device->leave(true);
        return false;
    }
    group.device = device;
    return true;
}

bool gw_group_attach(const gw_backend *backend) {
    if (!group.member) {
        return true;
    }
    const gw_device_collectives *device = backend->collectives;
    device_report mine = {.has_collectives = device != NULL};
    if (!gw_group_agree(GW_FOR_START_UP, !device || gw_kernel_ok(device->device_id(mine.id)))) {
        return false;
    }
    device_report *reports = gw_group_gather(GW_FOR_START_UP, &mine, sizeof mine);
    const bool attached = reports && (!device || !each_has_its_own_device(reports) || join_devices(device));
    free(reports);
    return attached;
}

void gw_group_leave(int exit_status, const char *failure) {
    const gw_leaving left = group.member == getpid() ? gw_exchange_leave(exit_status, failure) : GW_LEFT_UNKNOWN;
    if (left == GW_LEFT_UNKNOWN) {
        return;
    }
    if (group.device) {
        group.device->leave(left == GW_LEFT_AFTER_TROUBLE);
        group.device = NULL;
    }
    gw_watchdog_stop();
    gw_transport_close();
    gw_exchanges_close();
    group.member = 0;
}
