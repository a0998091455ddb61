/* What gw_init sets up for the whole process. */
#ifndef GRADWATCH_RUNTIME_CORE_PROCESS_H
#define GRADWATCH_RUNTIME_CORE_PROCESS_H

#include <sys/types.h>

#include "kernels/backend.h"
#include "runtime/core/error.h"

/* The open back end. It outlives gw_shutdown, so that retained tensors can still be released. */
extern const gw_backend *gw_device;

/* GW_KERNEL(gemm, &problem, c, a, b) runs a kernel, and is false after recording its failure. */
#define GW_KERNEL(entry, ...) gw_kernel_ok(gw_device->entry(__VA_ARGS__))

/* Whether the process is between gw_init and gw_shutdown; fails if not. After a gw_init that failed, it fails as that
 * did, so that a program which went on still hears the cause. */
bool gw_running(void);
void gw_note_start(gw_status status);
pid_t gw_running_process(void); /* the one that called gw_init, which a forked child is not; or 0 */
void gw_set_running(bool on);

typedef struct {
    int rank, world_size;
    int local_rank, local_size; /* among the ranks on this host */
} gw_membership;

/* Rank 0 of 1 before the first job, and unchanged by leaving. */
const gw_membership *gw_group(void);
void gw_set_membership(const gw_membership *found);

/* Takes `count` positions of the process's random stream, for the back end's generator. */
void gw_random_reserve(int64_t count, uint64_t *seed, uint64_t *offset);

/* All that the generator remembers. */
typedef struct {
    uint64_t seed, position;
} gw_generator;
gw_generator gw_generator_state(void);
void gw_generator_restore(gw_generator state);

#endif
