#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/witness.h"
#include "support/array.h"
#include "support/text.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* What the child gets back, so that it starts as it would without us. */
typedef struct {
    sigset_t mask;
    struct sigaction on_child;
    pid_t parent;
} inheritance;

static _Noreturn void become(char *const *command, bool silently, const inheritance *from, const int gate[2]) {
    /* SIGKILL cannot be passed on, and whoever sends it to us means the job. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char byte;
    close(gate[1]);
    if (read(gate[0], &byte, 1) != 0 || getppid() != from->parent) {
        _exit(EXIT_CANNOT_RUN);
    }
    int nowhere = silently ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
    if (nowhere >= 0) {
        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
    }
    sigaction(SIGCHLD, &from->on_child, NULL);
    sigprocmask(SIG_SETMASK, &from->mask, NULL);
    execvp(command[0], command);
    int failure = errno;
    gw_cli_error("cannot run %s: %s", command[0], strerror(failure));
    _exit(failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static int wait_and_forward(pid_t child, const sigset_t *signals, const gw_witness *witness) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int received = sigwaitinfo(signals, NULL);
        /* A job that has left our process group is no longer signalled with it. */
        if (received > 0 && received != SIGCHLD &&
            (!gw_witness_saw(witness, received) || getpgid(child) != getpgrp())) {
            kill(child, received);
        }
    }
    return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

/* SIGCHLD, and whatever one process may send to ask another to save, report or end. */
static void fill_awaited(sigset_t *signals) {
    static const int named[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGXCPU, SIGPWR,  SIGURG,  SIGABRT};
    sigemptyset(signals);
    for (size_t i = 0; i < GW_COUNT_OF(named); i++) {
        sigaddset(signals, named[i]);
    }
    for (int real_time = SIGRTMIN; real_time <= SIGRTMAX; real_time++) {
        sigaddset(signals, real_time);
    }
}

/* The child waits at a gate until the witness exists, so that both see the same signals. */
static int start_and_wait(char *const *command, bool silently, const sigset_t *signals, const inheritance *from) {
    int gate[2] = {-1, -1};
    pid_t child = pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        become(command, silently, from, gate);
    }
    if (child < 0) {
        gw_cli_error("cannot run %s: %s", command[0], strerror(errno));
    }
    gw_witness witness = gw_witness_start(command);
    for (int end = 0; end < 2 && gate[end] >= 0; end++) {
        close(gate[end]);
    }
    int status = child > 0 ? wait_and_forward(child, signals, &witness) : EXIT_CANNOT_RUN;
    gw_witness_stop(&witness);
    return status;
}

int gw_process_run(char *const *command, bool silently) {
    sigset_t signals;
    fill_awaited(&signals);
    inheritance from = {.parent = getpid()};
    /* If our parent ignores it, there would be no status to wait for. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &from.on_child);
    pthread_sigmask(SIG_BLOCK, &signals, &from.mask);
    int status = start_and_wait(command, silently, &signals, &from);
    /* A signal that ended the job must not end us too, before we have saved its trace. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &from.mask, NULL);
    return status;
}

static size_t count_words(char *const *words) {
    size_t count = 0;
    while (words[count]) {
        count++;
    }
    return count;
}

char **gw_process_join(char *const *first, char *const *second) {
    size_t first_count = count_words(first);
    size_t second_count = count_words(second);
    char **words = calloc(first_count + second_count + 1, sizeof *words);
    if (words) {
        memcpy(words, first, first_count * sizeof *words);
        memcpy(words + first_count, second, second_count * sizeof *words);
    }
    return words;
}

bool gw_process_is_on_path(const char *program) {
    const char *folders = getenv("PATH");
    bool found = false;
    while (folders && !found) {
        const char *end = strchrnul(folders, ':');
        char *path = gw_text_format("%.*s/%s", (int)(end - folders), folders, program);
        found = path && access(path, X_OK) == 0;
        free(path);
        folders = *end ? end + 1 : NULL;
    }
    return found;
}
