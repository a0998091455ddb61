/* How the hosts of one job come to share a run id, although each makes its own and none talks to another.
 *
 * Each process records its rendezvous: the address at which torchrun's ranks meet, or else its Slurm step, or its MPI
 * job. One job at a time can have that, so the merge joins the runs that had it at once: see sql/join_hosts.sql. */
#ifndef GRADWATCH_DB_RENDEZVOUS_H
#define GRADWATCH_DB_RENDEZVOUS_H

#include <stdbool.h>

/* From the environment. NULL for a process that is alone. The caller frees it. */
char *gw_rendezvous(bool is_rank);

#endif
