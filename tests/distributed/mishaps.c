/* mishaps NAME trains for a few steps, and one rank misbehaves in the way that NAME says. Tests find lines by their
 * "@" marks. */
#include <gradwatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/distributed/signals.h"
#include "tests/distributed/staged_clock.h"

enum { WIDTH = 4, STEPS = 3, BAD_STEP = 1, FOREVER = 600 };

/* In seconds. The tests set a timeout of 3, and the ranks then have 3 more to answer. */
enum { PAST_THE_TIMEOUT = 4, PAST_THE_ANSWERS = 10 };

static const char *mishap;

static bool is(const char *name) {
    return strcmp(mishap, name) == 0;
}

static void check(gw_status status) {
    if (status != GW_OK) {
        fprintf(stderr, "rank %d: %s: %s\n", gw_rank(), status == GW_ERR_COLLECTIVE ? "collective" : "other",
                gw_last_error());
        if (!is("ignore_errors")) {
            exit(1);
        }
    }
}

static gw_tensor *batch(void) {
    return gw_randn(GW_SHAPE(3, WIDTH)); /* @batch */
}

static void stop_if_asked(void) {
    if (is("shutdown")) {
        gw_shutdown(); /* @early_shutdown */
        exit(0);
    } else if (is("exit_0")) {
        exit(0);
    } else if (is("exit_3")) {
        exit(3);
    } else if (is("sigkill")) {
        wait_for_file("waiting");
        raise(SIGKILL);
    } else if (is("sigstop")) {
        signal_by_file("ready");
        sleep(FOREVER);
    } else if (is("stall")) {
        batch();
        signal_by_file("ready");
        sleep(FOREVER);
    } else if (is("fork")) {
        if (fork() == 0) {
            exit(0);
        }
        wait(NULL);
    }
}

static pid_t pid_of_rank_1;

static void say_waiting(void) {
    signal_by_file("waiting");
}

/* On rank 0, before the collective that rank 1 will not join. */
static void prepare_to_wait(void) {
    if (is("sigkill")) {
        clock_when_waiting(say_waiting);
    } else if (is("stall")) {
        wait_for_file("ready");
        clock_let_pass(PAST_THE_TIMEOUT);
    } else if (is("sigstop")) {
        wait_for_file("ready");
        kill(pid_of_rank_1, SIGSTOP);
        clock_let_pass(PAST_THE_ANSWERS);
    }
}

static void disagree_if_asked(gw_module *model, bool is_odd_one) {
    if (is("other_kind") || is("ignore_errors")) {
        if (is_odd_one) {
            check(gw_barrier()); /* @barrier */
        } else {
            gw_all_reduce_(batch(), GW_REDUCE_SUM); /* @all_reduce */
        }
    } else if (is("other_size")) {
        gw_all_gather(gw_zeros(GW_SHAPE(is_odd_one ? 7 : 5))); /* @all_gather */
    } else if (is("other_source")) {
        gw_broadcast_(batch(), is_odd_one);
    } else if (is("extra_forward") && is_odd_one) {
        gw_forward(model, batch()); /* @extra_forward */
    }
}

static void train_step(gw_module *model, gw_optimizer *optimizer, bool is_bad_step) {
    const bool misbehaves = is_bad_step && gw_rank() == 1;
    if (misbehaves) {
        stop_if_asked();
    } else if (is_bad_step && gw_rank() == 0) {
        prepare_to_wait();
    }
    if (is_bad_step) {
        disagree_if_asked(model, misbehaves);
    }
    gw_tensor *x = misbehaves && is("bad_shape") ? gw_randn(GW_SHAPE(3, WIDTH + 1)) : batch();
    gw_tensor *y = gw_forward(model, x); /* @forward */
    if (is("conflict")) {
        y = gw_add(y, gw_forward(model, x));
        usleep(gw_rank() == 1 ? 2500000 : 0); /* longer than mpirun gives the others after one has failed */
    }
    check(gw_backward(gw_sum(y), 0)); /* @backward */
    check(gw_optim_step(optimizer));
    gw_optim_zero_grad(optimizer);
}

static void finish_on_rank_1(gw_module *model) {
    if (is("final_evaluation")) {
        gw_set_grad_enabled(false);
        gw_forward(model, batch()); /* @evaluation */
        check(gw_check());
    } else if (is("final_crash")) {
        wait_for_file("waiting");
        raise(SIGKILL);
    } else if (is("final_stall")) {
        clock_leap_always(PAST_THE_TIMEOUT);
        signal_by_file("ready");
        sleep(FOREVER);
    }
    while (is("final_work") && access("waiting", F_OK) != 0) {
        gw_forward(gw_ddp_module(model), batch());
        usleep(10000);
    }
}

static void finish_on_rank_0(void) {
    if (is("final_crash")) {
        batch();
        say_waiting();
        sleep(FOREVER);
    } else if (is("final_stall")) {
        wait_for_file("ready");
        clock_let_pass(PAST_THE_TIMEOUT);
    } else if (is("final_work")) {
        clock_let_pass(PAST_THE_TIMEOUT);
        clock_when_waiting(say_waiting);
    }
}

static void before_start(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    if (!rank || strcmp(rank, "1") != 0) {
        clock_leap_always(is("early_stall") ? PAST_THE_TIMEOUT : 0);
        return;
    }
    if (is("early_stall")) {
        sleep(FOREVER);
    } else if (is("bad_setting")) {
        setenv("GRADWATCH_ON_CONFLICT", "panic", 1);
    }
}

int main(int argc, char **argv) {
    mishap = argc > 1 ? argv[1] : "none";
    before_start();
    check(gw_init());
    if (is("sigstop")) {
        pid_of_rank_1 = (pid_t)gw_item(gw_broadcast_(gw_from_int64s(&(int64_t){getpid()}, GW_SHAPE(1)), 1));
    }
    gw_module *model = gw_ddp(GW_SEQUENTIAL(gw_nn_linear(WIDTH, WIDTH, NULL), gw_nn_batch_norm(WIDTH, NULL)), NULL);
    gw_optimizer *optimizer = gw_optim_sgd(model, 0.1, NULL);
    for (int step = 0; step < STEPS; step++) {
        if (is("return") && step == BAD_STEP && gw_rank() == 1) {
            return 0;
        }
        train_step(model, optimizer, step == BAD_STEP);
    }
    if (gw_rank() == 1) {
        finish_on_rank_1(model);
    } else {
        finish_on_rank_0();
    }
    if (!is("no_shutdown")) {
        gw_shutdown(); /* @shutdown */
    }
    printf("rank %d of %d is done\n", gw_rank(), gw_world_size());
    return 0;
}
