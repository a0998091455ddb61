#include "analyzer/parsing/worker.h"

#include "analyzer/parsing/message.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MEMORY_LIMIT_MIB = 4096, WATCH_INTERVAL_MS = 100, EXIT_CANNOT_LOAD = 127 };

static char *start(gw_worker *worker) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return g_strdup_printf("cannot start the parser: %s", g_strerror(errno));
    }
    const int target = GW_PARSER_SOCKET;
    g_autoptr(GError) error = NULL;
    bool started = g_spawn_async_with_pipes_and_fds(
        NULL, worker->command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
        NULL, -1, -1, -1, &ends[1], &target, 1, &worker->pid, NULL, NULL, NULL, &error);
    close(ends[1]);
    if (!started) {
        close(ends[0]);
        worker->pid = 0;
        return g_strdup_printf("cannot start the parser: %s", error->message);
    }
    worker->socket = ends[0];
    return NULL;
}

/* Closing the socket tells the helper to end. Returns its wait status. */
static int reap(gw_worker *worker) {
    int status = 0;
    close(worker->socket);
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR) {
    }
    worker->pid = 0;
    return status;
}

void gw_worker_stop(gw_worker *worker) {
    if (worker->pid) {
        reap(worker);
    }
}

static guint64 resident_mib(GPid pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", pid);
    g_autofree char *sizes = NULL;
    const char *resident = g_file_get_contents(path, &sizes, NULL, NULL) ? strchr(sizes, ' ') : NULL;
    return resident ? g_ascii_strtoull(resident, NULL, 10) * (guint64)sysconf(_SC_PAGESIZE) >> 20 : 0;
}

/* Waits until the helper answers or ends. Returns the limit that it passed first, if any. */
static char *watch(const gw_worker *worker) {
    gint64 started = g_get_monotonic_time();
    struct pollfd answer = {.fd = worker->socket, .events = POLLIN};
    while (poll(&answer, 1, WATCH_INTERVAL_MS) <= 0) {
        if ((double)(g_get_monotonic_time() - started) > worker->time_limit * G_USEC_PER_SEC) {
            return g_strdup_printf("parsing it took more than the limit of %g s", worker->time_limit);
        }
        if (resident_mib(worker->pid) > MEMORY_LIMIT_MIB) {
            return g_strdup_printf("parsing it took more than the limit of %d MiB", MEMORY_LIMIT_MIB);
        }
    }
    return NULL;
}

static char *describe_end(const gw_worker *worker, int status) {
    if (WIFSIGNALED(status)) {
        return g_strdup_printf("%s crashed on it (%s)", worker->parser, g_strsignal(WTERMSIG(status)));
    }
    if (WEXITSTATUS(status) == EXIT_CANNOT_LOAD) {
        return g_strdup(worker->cannot_load);
    }
    return g_strdup_printf("%s crashed on it (exit status %d)", worker->parser, WEXITSTATUS(status));
}

GBytes *gw_worker_ask(gw_worker *worker, GBytes *request, char **failure) {
    *failure = worker->pid ? NULL : start(worker);
    if (*failure) {
        return NULL;
    }
    if (gw_message_send(worker->socket, request)) {
        *failure = watch(worker);
        GBytes *reply = *failure ? NULL : gw_message_receive(worker->socket);
        if (reply) {
            return reply;
        }
    }
    kill(worker->pid, SIGKILL);
    int status = reap(worker);
    if (!*failure) {
        *failure = describe_end(worker, status);
    }
    return NULL;
}
