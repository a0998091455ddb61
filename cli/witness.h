/* Telling a signal that was sent to us alone, which we must pass on, from one that has reached the job too.
 *
 * The kernel does not say whether kill() named us or our process group, and Slurm and systemd signal each process of a
 * job in turn. So a second child of ours, the witness, stands beside the job and does nothing. A signal that it got as
 * well was sent to them all. */
#ifndef GRADWATCH_CLI_WITNESS_H
#define GRADWATCH_CLI_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

/* This executable is the witness when it is started under this name. */
#define GW_WITNESS_NAME "signal-witness"

typedef struct {
    pid_t pid; /* 0 if it could not start; it then sees nothing */
    int socket;
} gw_witness;

/* Call it with the signals of interest blocked. The witness has `command` in its own command line, so that whoever
 * picks the job by that picks both. */
gw_witness gw_witness_start(char *const *command);
bool gw_witness_saw(const gw_witness *witness, int signal);
void gw_witness_stop(const gw_witness *witness);

int gw_witness_main(void);

#endif
