/* gw_init and gw_shutdown. They stand above the rest of the runtime, since they start and stop each part of it. */
#include <stdlib.h>
#include <unistd.h>

#include "runtime/core/object.h"
#include "runtime/core/process.h"
#include "runtime/core/trace.h"
#include "runtime/distributed/group.h"
#include "support/descriptors.h"

/* The launcher kills every rank once one has failed, so the trace is completed before this rank leaves the group. */
static void leave_job(int exit_status, const char *failure) {
    gw_trace_close(exit_status != 0 || failure);
    gw_group_leave(exit_status, failure);
}

/* Returns whether there was one. A program that saw a NULL and printed the message needs no second copy of it. */
static bool settle_pending_failure(void) {
    if (gw_failure_was_overlooked()) {
        gw_warn("the program never checked this failure: %s", gw_last_error());
    }
    return gw_check() != GW_OK;
}

static void on_process_exit(int exit_status, void *unused) {
    (void)unused;
    if (gw_running_process() == getpid()) {
        bool failed = settle_pending_failure() || exit_status != 0;
        leave_job(exit_status, failed ? gw_unrecovered_failure() : NULL);
        gw_set_running(false);
    }
}

static bool read_settings(gw_settings *settings) {
    gw_db_error error;
    if (!gw_settings_read(settings, &error)) {
        return gw_fail(GW_ERR_ARGUMENT, "%s", error.text);
    }
    if (!settings->run_id[0]) {
        gw_run_id_new(settings->run_id);
    }
    return true;
}

static bool open_device_and_trace(const gw_settings *settings, const gw_backend **opened) {
    const gw_membership *group = gw_group();
    const char *device = settings->device ? settings->device : "cpu";
    if (!gw_kernel_ok(gw_backend_open(device, group->local_rank, group->local_size, opened))) {
        *opened = NULL;
        return false;
    }
    gw_device = *opened;
    return gw_trace_open(settings);
}

static bool join_job(void) {
    gw_fill_standard_descriptors(); /* before MPI opens its sockets, or our warnings might go into one */
    if (!gw_group_join()) {
        return false;
    }
    gw_settings settings;
    const gw_backend *opened = NULL;
    if (gw_group_agree(GW_FOR_START_UP, read_settings(&settings)) &&
        gw_group_share(settings.run_id, sizeof settings.run_id) &&
        gw_group_agree(GW_FOR_START_UP, open_device_and_trace(&settings, &opened)) && gw_group_attach(opened)) {
        return true;
    }
    gw_trace_close(true);
    gw_group_leave(0, NULL);
    if (opened) {
        opened->close();
    }
    return false;
}

gw_status gw_init(void) {
    static bool watches_exit;
    if (gw_running_process()) {
        gw_fail(GW_ERR_STATE, "gradwatch is already running");
    }
    if (gw_failed()) {
        return gw_check();
    }
    if (join_job()) {
        gw_set_running(true);
        gw_note_recovery();
        watches_exit = watches_exit || on_exit(on_process_exit, NULL) == 0;
    }
    const gw_status status = gw_check();
    gw_note_start(status);
    return status;
}

void gw_shutdown(void) {
    if (gw_running_process() != getpid()) {
        return;
    }
    gw_scope_end_all();
    settle_pending_failure();
    leave_job(0, gw_unrecovered_failure());
    gw_device->close();
    gw_set_running(false);
}
