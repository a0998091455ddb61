/* This process's membership of the job. gw_init calls join, share, agree and attach, in that order and on every rank.
 * A failure is left pending on this thread. */
#ifndef GRADWATCH_RUNTIME_DISTRIBUTED_GROUP_H
#define GRADWATCH_RUNTIME_DISTRIBUTED_GROUP_H

#include "runtime/core/process.h"

/* What a collective is for. */
typedef enum {
    GW_FOR_START_UP,
    GW_FOR_LEAVING,
    GW_FOR_BARRIER,
    GW_FOR_USER, /* gw_all_reduce_, gw_broadcast_ or gw_all_gather */
    GW_FOR_MODEL_CHECK,
    GW_FOR_INITIAL_SYNC,
    GW_FOR_BUFFERS,
    GW_FOR_GRADIENTS,
    GW_FOR_USED_PARAMETERS,
    GW_FOR_BUCKET_ORDER,
    GW_FOR_BATCH_NORM,
    GW_FOR_BATCH_NORM_BACKWARD,
    GW_FOR_SAVING,
    GW_FOR_LOADING
} gw_purpose;

/* Starts MPI only if a launcher started several ranks. May be called again after gw_group_leave. */
bool gw_group_join(void);

/* Gives every rank the bytes of rank 0, such as the run id. */
bool gw_group_share(void *host, size_t bytes);
/* Returns every rank's `mine`, in memory that the caller frees, or NULL. */
void *gw_group_gather(gw_purpose purpose, const void *mine, size_t bytes);
/* Succeeds only if every rank did. A rank that failed keeps its pending error, and the others quote it. */
bool gw_group_agree(gw_purpose purpose, bool succeeded);
/* Chooses how tensors travel, once every rank has opened its back end. */
bool gw_group_attach(const gw_backend *backend);
/* The back end's own collectives, if the job uses them. */
const gw_device_collectives *gw_group_device(void);

/* Tells the other ranks that this one is gone, and waits until they have left too. The launcher kills every rank once
 * one has exited with a failure, so complete the trace first, and close the back end afterwards.
 *
 * `exit_status` is 0 unless the process is exiting with another. `failure` is the message of the error that made this
 * rank stop, or NULL. Does nothing outside a job, or in a forked child. */
void gw_group_leave(int exit_status, const char *failure);

#endif
