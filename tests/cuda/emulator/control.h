/* What a test can ask of the emulated GPU. These environment variables describe the machine when a process starts:
 *
 *   GW_EMULATOR_DEVICES      how many GPUs it has (8)
 *   GW_EMULATOR_DRIVER       the CUDA version of its driver, such as 12040, or 0 for none (that of the toolkit)
 *   GW_EMULATOR_ARCHITECTURE the compute capability of each GPU, times ten (90)
 *   GW_EMULATOR_MEMORY_MIB   the memory of each GPU (8192)
 *   GW_EMULATOR_ABORT_HANGS  1 keeps ncclCommAbort from returning, as a peer that never aborts can (0)
 *   GW_EMULATOR_IN_STEP      so many of NCCL's first calls, the join included, wait for all ranks, however late (0)
 *   GW_EMULATOR_REVERSE      1 runs blocks and threads from the last to the first (0) */
#ifndef GRADWATCH_TESTS_CUDA_EMULATOR_CONTROL_H
#define GRADWATCH_TESTS_CUDA_EMULATOR_CONTROL_H

#include <stdint.h>

enum { GW_EMULATOR_QUEUE_LENGTH = 16384 }; /* a call that adds to a stream with so much waiting work blocks */

typedef struct {
    int64_t calls;       /* of doubles that can fail */
    int64_t waits;       /* calls that may block the host until the device has caught up */
    int64_t launches;    /* of our own kernels */
    int64_t cudnn_calls; /* that compute */
    int64_t algorithm_queries;
    int64_t needless_atomics; /* convolutions that were not deterministic, though another algorithm is */
    int64_t collectives;
    int64_t allocations; /* that are not yet freed, like the next two */
    int64_t handles;     /* streams, events, pools, pinned buffers and the libraries' handles */
    int64_t communicators;

    int64_t failing_call; /* a test sets this: the call that brings `calls` to it fails */
} gw_emulator_counters;

/* The emulated module exports one, under this name. */
#define GW_EMULATOR_COUNTERS "gw_emulator"

#endif
