/* Doubles of NCCL's non-blocking communicator.
 *
 * A call stays in progress until this rank's share is sent, so a rank never holds up its peers by being lazy. The
 * result arrives as late as possible, and the buffer holds NaN until then. A lost peer gives no error, only silence. */
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/cuda/emulator/emulator.h"
#include "tests/cuda/emulator/mailbox.h"

struct ncclComm {
    gw_mailbox box;
    int device;
    enum { JOINING, READY, QUEUEING, FINALIZING, FINALIZED, REFUSED, ABORTED } state;
    int64_t issued, completed; /* rounds after the joining one */
    cudaStream_t stream;       /* of the latest call, with the tickets of its two halves */
    int64_t sending, receiving;
};

typedef struct {
    ncclComm_t comm;
    enum { BROADCAST, ALL_REDUCE, ALL_GATHER } kind;
    const void *send;
    void *receive;
    size_t bytes;
    int root;
    int64_t round;
    gw_message_header header;
} collective;

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclInvalidUsage ? "invalid usage" : "an emulated failure";
}

const char *ncclGetLastError(ncclComm_t comm) {
    (void)comm;
    return "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    ENTER_DOUBLE(ncclSystemError);
    *uniqueId = (ncclUniqueId){0};
    /* In the second half, to catch a caller who treats the id as a string. */
    gw_mailbox_new_name(uniqueId->internal + sizeof *uniqueId - GW_MAILBOX_NAME_BYTES);
    return ncclSuccess;
}

/* Keeps the emulator locked, so that no other thread sees the round unfinished either. */
static void await_peers_if_in_step(const gw_mailbox *box, int64_t round) {
    while (round < gw_emulator_setting("GW_EMULATOR_IN_STEP", 0) && !gw_mailbox_has_all(box, round)) {
        usleep(1000);
    }
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank, ncclConfig_t *config) {
    ENTER_DOUBLE(ncclSystemError);
    REQUIRE(config && config->blocking == 0, "%s: a blocking communicator can stall past any deadline", __func__);
    REQUIRE(rank >= 0 && rank < nranks, "%s: there is no rank %d of %d", __func__, rank, nranks);
    ncclComm_t created = gw_emulator_zeroed(sizeof *created);
    created->box = (gw_mailbox){.rank = rank, .size = nranks};
    created->device = gw_emulator_current_device();
    memcpy(created->box.name, commId.internal + sizeof commId - GW_MAILBOX_NAME_BYTES, GW_MAILBOX_NAME_BYTES - 1);
    REQUIRE(*created->box.name, "%s: the id is not from ncclGetUniqueId", __func__);
    gw_mailbox_post(&created->box, 0, &(gw_message_header){.device = created->device}, NULL, 0);
    await_peers_if_in_step(&created->box, 0);
    gw_emulator.communicators++;
    *comm = created;
    return ncclInProgress;
}

static void finish_joining(ncclComm_t comm) {
    comm->state = READY;
    for (int sender = 0; sender < comm->box.size; sender++) {
        if (gw_mailbox_take(&comm->box, 0, sender, NULL, 0).device == comm->device && sender != comm->box.rank) {
            comm->state = REFUSED; /* two ranks on one GPU */
        }
    }
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    ENTER_DOUBLE(ncclSystemError);
    if (comm->state == JOINING && gw_mailbox_has_all(&comm->box, 0)) {
        finish_joining(comm);
    } else if (comm->state == QUEUEING && gw_emulator_advance(comm->stream, comm->sending)) {
        gw_emulator_reserve_stream(comm->stream, false);
        comm->state = READY;
    } else if (comm->state == FINALIZING && comm->completed == comm->issued) {
        comm->state = FINALIZED;
    }
    const bool settled = comm->state == READY || comm->state == FINALIZED;
    *asyncError = comm->state == REFUSED ? ncclInvalidUsage : settled ? ncclSuccess : ncclInProgress;
    return ncclSuccess;
}

static size_t received_bytes(const collective *call) {
    return call->bytes * (call->kind == ALL_GATHER ? (size_t)call->comm->box.size : 1);
}

static bool buffers_fit(const collective *call) {
    const uintptr_t send = (uintptr_t)call->send;
    const uintptr_t receive = (uintptr_t)call->receive;
    const size_t own_offset = call->kind == ALL_GATHER ? (size_t)call->comm->box.rank * call->bytes : 0;
    return send == receive + own_offset || send + call->bytes <= receive || receive + received_bytes(call) <= send;
}

static bool send_share(void *payload) {
    const collective *call = payload;
    if (call->comm->state != ABORTED) {
        gw_arena_require(call->send, call->bytes, "the send buffer");
        gw_arena_require(call->receive, received_bytes(call), "the receive buffer");
        gw_mailbox_post(&call->comm->box, call->round, &call->header, call->send, call->bytes);
        await_peers_if_in_step(&call->comm->box, call->round);
        gw_arena_poison(call->receive, received_bytes(call));
    }
    return true;
}

static void merge_share(const collective *call, int sender, const void *share) {
    if (call->kind == ALL_GATHER) {
        memcpy((char *)call->receive + (size_t)sender * call->bytes, share, call->bytes);
    } else if (sender == call->root) {
        memcpy(call->receive, share, call->bytes);
    } else if (call->kind == ALL_REDUCE) {
        for (size_t i = 0; i < call->bytes / sizeof(float); i++) {
            ((float *)call->receive)[i] += ((const float *)share)[i];
        }
    }
}

static bool receive_result(void *payload) {
    const collective *call = payload;
    ncclComm_t comm = call->comm;
    if (comm->state == ABORTED) {
        return true;
    }
    if (!gw_mailbox_has_all(&comm->box, call->round)) {
        return false;
    }
    gw_emulator_advance_all(); /* whatever does not wait for this collective overtakes it */
    gw_arena_require(call->receive, received_bytes(call), "the receive buffer");
    void *share = gw_emulator_zeroed(call->bytes);
    for (int sender = 0; sender < comm->box.size; sender++) {
        const gw_message_header theirs = gw_mailbox_take(&comm->box, call->round, sender, share, call->bytes);
        REQUIRE(strcmp(theirs.description, call->header.description) == 0, "rank %d calls %s where rank %d calls %s",
                comm->box.rank, call->header.description, sender, theirs.description);
        merge_share(call, sender, share);
    }
    free(share);
    comm->completed++;
    return true;
}

static ncclResult_t queue(const char *function, collective call, size_t count, ncclDataType_t type,
                          cudaStream_t stream) {
    ENTER_DOUBLE(ncclSystemError);
    ncclComm_t comm = call.comm;
    REQUIRE(comm && comm->state == READY, "%s: the communicator is not ready", function);
    REQUIRE(comm->device == gw_emulator_current_device(), "%s: the thread is on another device", function);
    REQUIRE(call.root >= 0 && call.root < comm->box.size, "%s: there is no rank %d", function, call.root);
    REQUIRE(type == ncclFloat32 || (type == ncclUint8 && call.kind != ALL_REDUCE), "%s: the type is not emulated",
            function);
    if (count == 0) {
        return ncclSuccess;
    }
    call.bytes = count * (type == ncclFloat32 ? sizeof(float) : 1);
    REQUIRE(buffers_fit(&call), "%s: the buffers overlap, but not as an in-place call's do", function);
    call.round = ++comm->issued;
    snprintf(call.header.description, sizeof call.header.description, "%s(count %zu, type %d, root %d)", function,
             count, (int)type, call.root);
    comm->sending = gw_emulator_queue(stream, function, send_share, &call, sizeof call);
    comm->receiving = gw_emulator_queue(stream, function, receive_result, &call, sizeof call);
    comm->stream = stream;
    comm->state = QUEUEING;
    gw_emulator_reserve_stream(stream, true);
    gw_emulator.collectives++;
    return ncclInProgress;
}

ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype, int root,
                           ncclComm_t comm, cudaStream_t stream) {
    return queue(__func__, (collective){comm, BROADCAST, sendbuff, recvbuff, .root = root}, count, datatype, stream);
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
    REQUIRE(op == ncclSum, "%s: only sums are emulated", __func__);
    return queue(__func__, (collective){comm, ALL_REDUCE, sendbuff, recvbuff, .root = 0}, count, datatype, stream);
}

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount, ncclDataType_t datatype,
                           ncclComm_t comm, cudaStream_t stream) {
    return queue(__func__, (collective){comm, ALL_GATHER, sendbuff, recvbuff, .root = 0}, sendcount, datatype, stream);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    ENTER_DOUBLE(ncclSystemError);
    REQUIRE(comm->state == READY, "%s: after a failure, only an abort is safe", __func__);
    comm->state = FINALIZING;
    return ncclInProgress;
}

static ncclResult_t free_communicator(ncclComm_t comm) {
    gw_mailbox_discard_unread(&comm->box);
    free(comm);
    gw_emulator.communicators--;
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    ENTER_DOUBLE(ncclSystemError);
    REQUIRE(comm->state == FINALIZED, "%s may wait for ever unless the communicator is finalized", __func__);
    return free_communicator(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    ENTER_DOUBLE(ncclSystemError);
    if (comm->state == JOINING) {
        gw_mailbox_withdraw(&comm->box, 0);
    }
    comm->state = ABORTED;
    if (comm->stream) {
        gw_emulator_reserve_stream(comm->stream, false);
        gw_emulator_advance(comm->stream, comm->receiving);
    }
    const ncclResult_t result = free_communicator(comm);
    while (gw_emulator_setting("GW_EMULATOR_ABORT_HANGS", 0)) {
        gw_emulator_pause();
    }
    return result;
}
