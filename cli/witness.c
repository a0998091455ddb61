#include "cli/witness.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/process.h"

/* For a sender that goes through the processes one by one. A signal to us alone is passed on this much later. */
static const struct timespec patience = {.tv_nsec = 200000000};

gw_witness gw_witness_start(char *const *command) {
    gw_witness witness = {.socket = -1};
    int ends[2];
    char **words = gw_process_join((char *[]){GW_WITNESS_NAME, NULL}, command);
    if (words && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        if (posix_spawn(&witness.pid, "/proc/self/exe", &actions, NULL, words, environ) != 0) {
            witness.pid = 0;
        }
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        witness.socket = ends[0];
    }
    free(words);
    return witness;
}

bool gw_witness_saw(const gw_witness *witness, int signal) {
    unsigned char byte = (unsigned char)signal;
    return send(witness->socket, &byte, 1, MSG_NOSIGNAL) == 1 && read(witness->socket, &byte, 1) == 1 && byte;
}

void gw_witness_stop(const gw_witness *witness) {
    if (witness->pid) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
    if (witness->socket >= 0) {
        close(witness->socket);
    }
}

/* The signals are blocked from birth, so each one waits until it is asked about. */
int gw_witness_main(void) {
    for (unsigned char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, byte);
        int received;
        do {
            received = sigtimedwait(&asked, NULL, &patience);
        } while (received < 0 && errno == EINTR);
        byte = received > 0;
        send(STDIN_FILENO, &byte, 1, MSG_NOSIGNAL);
    }
    return 0;
}
