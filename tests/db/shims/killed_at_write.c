/* SIGKILL before SQLite's write number KILL_AT_WRITE, or with KILL_AT_UNLINK, before a rank's file is removed. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset) {
    static long count;
    const char *limit = getenv("KILL_AT_WRITE");
    if (limit && ++count == strtol(limit, NULL, 10)) {
        raise(SIGKILL);
    }
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

int unlink(const char *name) {
    if (getenv("KILL_AT_UNLINK") && strstr(name, ".ranks/") && !strstr(name, "-journal")) {
        raise(SIGKILL);
    }
    return unlinkat(AT_FDCWD, name, 0);
}
