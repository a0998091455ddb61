#include "db/rendezvous.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/text.h"

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static long number(const char *name) {
    return strtol(variable(name), NULL, 10);
}

/* Jobs on two hosts may both meet at "localhost". */
static char *torchrun_rendezvous(const char *address) {
    char host[HOST_NAME_MAX + 1] = "";
    if (strcmp(address, "localhost") == 0 || strncmp(address, "127.", strlen("127.")) == 0 ||
        strcmp(address, "::1") == 0) {
        gethostname(host, sizeof host - 1);
    }
    return gw_text_format("torchrun %s%s:%s %s", host, address, variable("MASTER_PORT"),
                          variable("TORCHELASTIC_RUN_ID"));
}

char *gw_rendezvous(bool is_rank) {
    /* A shell may export the address for one job after another, so it means nothing for a launcher. */
    if (is_rank && *variable("MASTER_ADDR") && number("WORLD_SIZE") > 1) {
        return torchrun_rendezvous(variable("MASTER_ADDR"));
    }
    if (*variable("PMIX_NAMESPACE") && number("OMPI_COMM_WORLD_SIZE") > 1) {
        return gw_text_format("mpi %s", variable("PMIX_NAMESPACE"));
    }
    long tasks = number(*variable("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS");
    if (*variable("SLURM_JOB_ID") && tasks > 1 && *variable("SLURM_STEP_ID")) {
        return gw_text_format("slurm %s.%s %ld", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"),
                              number("SLURM_RESTART_COUNT"));
    }
    return NULL;
}
