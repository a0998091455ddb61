/* NCCL between two processes, without MPI. On a real machine it needs two GPUs.
 *
 *     cuda_collectives [PATTERN] */
#include "tests/cuda/gpu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 1000, ONE_GPU_STATUS = 77 };

static const double patient_seconds = 120;
static const double impatient_seconds = 0.2;

typedef struct {
    int rank;
    int peer; /* a socket */
    const gw_backend *gpu;
    const gw_device_collectives *nccl;
    char id[GW_COMM_ID_BYTES];
    float *data; /* 100 * rank + i */
} rank_state;

static void exchange(const rank_state *self, const void *mine, void *theirs, size_t bytes) {
    assert_int_equal(send(self->peer, mine, bytes, 0), bytes);
    assert_int_equal(recv(self->peer, theirs, bytes, MSG_WAITALL), bytes);
}

static void meet(const rank_state *self) {
    char token = 0;
    exchange(self, &token, &token, 1);
}

static int run_rank(rank_state *self, void (*body)(rank_state *), bool share_gpu) {
    char devices[2][GW_DEVICE_ID_BYTES];
    char other_id[GW_COMM_ID_BYTES];
    self->gpu = open_gpu(share_gpu ? 0 : self->rank);
    self->nccl = self->gpu->collectives;
    CHECK(self->nccl->device_id(devices[0]));
    exchange(self, devices[0], devices[1], GW_DEVICE_ID_BYTES);
    const bool shared = memcmp(devices[0], devices[1], GW_DEVICE_ID_BYTES) == 0;
    const bool may_have_one_gpu = !emulator() || getenv("GW_EMULATOR_DEVICES");
    if (shared && !share_gpu && may_have_one_gpu) {
        return ONE_GPU_STATUS;
    }
    assert_int_equal(shared, share_gpu);
    CHECK(self->rank == 0 ? self->nccl->new_id(self->id) : NULL);
    exchange(self, self->id, self->rank == 0 ? other_id : self->id, GW_COMM_ID_BYTES);
    self->data = counting_from(self->gpu, 100.0F * (float)self->rank, COUNT);
    body(self);
    meet(self);
    self->gpu->release(self->data, COUNT * sizeof(float));
    self->gpu->close();
    assert_true(!emulator() || emulator()->communicators == 0);
    return 0;
}

/* This process never opens the GPU itself, which would not survive a fork. */
static void on_two_ranks(void (*body)(rank_state *), bool share_gpu) {
    int sockets[2];
    pid_t children[2];
    int statuses[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    for (int rank = 0; rank < 2; rank++) {
        children[rank] = fork();
        if (children[rank] == 0) {
            close(sockets[1 - rank]);
            setenv("CMOCKA_TEST_ABORT", "1", 1);
            _exit(run_rank(&(rank_state){.rank = rank, .peer = sockets[rank]}, body, share_gpu));
        }
    }
    for (int rank = 0; rank < 2; rank++) {
        close(sockets[rank]);
    }
    for (int rank = 0; rank < 2; rank++) {
        assert_int_equal(waitpid(children[rank], &statuses[rank], 0), children[rank]);
    }
    if (WIFEXITED(statuses[0]) && WEXITSTATUS(statuses[0]) == ONE_GPU_STATUS) {
        skip();
    }
    assert_int_equal(statuses[0], 0);
    assert_int_equal(statuses[1], 0);
}

static void scale(const rank_state *self, float *data, float factor) {
    const gw_strided array = {data, {1}};
    CHECK(self->gpu->map(GW_MAP_AFFINE, &(gw_extent){1, {COUNT}}, &array, &array, NULL, NULL, factor, 0));
}

static void chain_collectives_and_kernels(rank_state *self) {
    float *all = counting_from(self->gpu, 0, (int64_t)2 * COUNT);
    CHECK(self->nccl->join(self->id, self->rank, 2, patient_seconds));
    scale(self, self->data, 2);
    CHECK(self->nccl->all_gather(all, self->data, COUNT));
    CHECK(self->nccl->all_gather(all, all + self->rank * 2L, 2));
    CHECK(self->nccl->all_reduce_sum(self->data, COUNT));
    CHECK(self->nccl->all_reduce_sum(self->data, 0));
    scale(self, self->data, (float)self->rank + 2);
    CHECK(self->nccl->broadcast(self->data, 8 * sizeof(float), 1));
    assert_float_equal(read_float(self->gpu, all + 7), 14, 0);
    assert_float_equal(read_float(self->gpu, all + COUNT + 7), 214, 0);
    assert_float_equal(read_float(self->gpu, self->data + 7), 3 * 228, 0);
    assert_float_equal(read_float(self->gpu, self->data + 8), (self->rank + 2) * 232, 0);
    self->gpu->release(all, sizeof(float[2 * COUNT]));
}

static void collectives_are_ordered_with_the_kernels_around_them(void **state) {
    (void)state;
    on_two_ranks(chain_collectives_and_kernels, false);
}

static void overlap_a_reduction(rank_state *self) {
    float *other = counting_from(self->gpu, 1, COUNT);
    bool done = false;
    CHECK(self->nccl->join(self->id, self->rank, 2, patient_seconds));
    CHECK(self->nccl->start_all_reduce_sum(self->data, COUNT));
    scale(self, other, 5);
    CHECK(self->nccl->finish_all_reduces());
    scale(self, self->data, 0.5F);
    while (!done) {
        CHECK(self->nccl->poll(&done));
        usleep(1000);
    }
    assert_float_equal(read_float(self->gpu, self->data + 7), 57, 0);
    assert_float_equal(read_float(self->gpu, other + 1), 10, 0);
    self->gpu->release(other, COUNT * sizeof(float));
}

static void a_started_all_reduce_is_complete_for_the_kernels_after_its_finish(void **state) {
    (void)state;
    on_two_ranks(overlap_a_reduction, false);
}

static void join_alone(rank_state *self) {
    if (self->rank == 0) {
        assert_error(self->nccl->join(self->id, 0, 2, impatient_seconds), "did not finish within 0.2 s");
    }
}

static void joining_ends_at_the_deadline_if_a_rank_never_comes(void **state) {
    (void)state;
    on_two_ranks(join_alone, false);
}

/* The deadline also covers the first `calls`, which must succeed. The emulator lets no rank be late for those. */
static double join_with_short_deadline(const rank_state *self, const char *calls) {
    const double seconds = emulator() ? impatient_seconds : 20;
    setenv("GW_EMULATOR_IN_STEP", calls, 1);
    meet(self);
    if (emulator() && self->rank == 1) {
        usleep((useconds_t)(2e6 * seconds)); /* as on a busy host */
    }
    CHECK(self->nccl->join(self->id, self->rank, 2, seconds));
    return seconds;
}

static void reduce_alone(rank_state *self) {
    float value;
    bool done;
    join_with_short_deadline(self, "1");
    if (self->rank == 0) {
        gw_kernel_error error = self->nccl->all_reduce_sum(self->data, COUNT);
        error = error ? error : self->gpu->download(&value, self->data, sizeof value);
        assert_error(error, "another rank has stopped");
        assert_error(self->gpu->synchronize(), "another rank has stopped");
        assert_error(self->nccl->poll(&done), "another rank has stopped");
        assert_error(self->nccl->broadcast(self->data, 4, 0), "another rank has stopped");
    }
    meet(self);
    self->nccl->leave(true);
    CHECK(self->gpu->synchronize());
}

static void a_wait_behind_a_lost_peer_ends_at_the_deadline_and_stays_failed(void **state) {
    (void)state;
    on_two_ranks(reduce_alone, false);
}

static void launch_behind_a_lost_peer(rank_state *self) {
    const gw_strided first = {self->data, {1}};
    join_with_short_deadline(self, "2");
    /* NCCL connects the ranks in the first collective, and would notice the loss there. */
    CHECK(self->nccl->all_reduce_sum(self->data, COUNT));
    CHECK(self->gpu->synchronize());
    if (self->rank == 0) {
        alarm((unsigned)patient_seconds);
        gw_kernel_error error = self->nccl->all_reduce_sum(self->data, COUNT);
        for (int i = 0; !error && i <= GW_EMULATOR_QUEUE_LENGTH; i++) {
            error = self->gpu->fill(&(gw_extent){1, {1}}, &first, GW_ELEMENT_F32, 0);
        }
        assert_error(error ? error : self->gpu->synchronize(), "another rank has stopped");
    }
    meet(self);
    self->nccl->leave(true);
}

static void a_full_queue_behind_a_lost_peer_is_freed_at_the_deadline(void **state) {
    (void)state;
    on_two_ranks(launch_behind_a_lost_peer, false);
}

static void abort_alone(rank_state *self) {
    alarm((unsigned)patient_seconds);
    CHECK(self->nccl->join(self->id, self->rank, 2, patient_seconds));
    CHECK(self->nccl->all_reduce_sum(self->data, COUNT));
    CHECK(self->gpu->synchronize());
    meet(self);
    if (self->rank == 0) {
        setenv("GW_EMULATOR_ABORT_HANGS", "1", 1);
        self->nccl->leave(true);
        assert_float_equal(read_float(self->gpu, self->data + 7), 114, 0);
    }
    meet(self);
    self->nccl->leave(true);
}

static void aborting_ends_even_if_the_other_rank_does_not_abort(void **state) {
    (void)state;
    on_two_ranks(abort_alone, false);
}

static void idle_between_collectives(rank_state *self) {
    const double seconds = join_with_short_deadline(self, "2");
    CHECK(self->nccl->all_reduce_sum(self->data, COUNT));
    usleep((useconds_t)(1.5e6 * seconds));
    assert_float_equal(read_float(self->gpu, self->data + 7), 114, 0);
}

static void a_finished_collective_that_nobody_waited_for_has_no_deadline(void **state) {
    (void)state;
    on_two_ranks(idle_between_collectives, false);
}

static void join_on_one_gpu(rank_state *self) {
    assert_error(self->nccl->join(self->id, self->rank, 2, patient_seconds), "invalid usage");
}

static void ranks_on_one_gpu_have_one_device_id_and_nccl_refuses_them(void **state) {
    (void)state;
    on_two_ranks(join_on_one_gpu, true);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collectives_are_ordered_with_the_kernels_around_them),
        cmocka_unit_test(a_started_all_reduce_is_complete_for_the_kernels_after_its_finish),
        cmocka_unit_test(joining_ends_at_the_deadline_if_a_rank_never_comes),
        cmocka_unit_test(a_wait_behind_a_lost_peer_ends_at_the_deadline_and_stays_failed),
        cmocka_unit_test(a_full_queue_behind_a_lost_peer_is_freed_at_the_deadline),
        cmocka_unit_test(aborting_ends_even_if_the_other_rank_does_not_abort),
        cmocka_unit_test(a_finished_collective_that_nobody_waited_for_has_no_deadline),
        cmocka_unit_test(ranks_on_one_gpu_have_one_device_id_and_nccl_refuses_them),
    };
    if (argc > 1) {
        cmocka_set_test_filter(argv[1]);
    }
    return cmocka_run_group_tests(tests, NULL, NULL) > 0;
}
