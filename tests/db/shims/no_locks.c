/* Locks fail as on Lustre mounted noflock, or with NO_LOCK_DAEMON, as on NFS without lockd. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fcntl(int fd, int cmd, ...) {
    va_list arguments;
    va_start(arguments, cmd);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (cmd == F_SETLK || cmd == F_SETLKW || cmd == F_GETLK || cmd == F_OFD_SETLK || cmd == F_OFD_GETLK) {
        errno = getenv("NO_LOCK_DAEMON") ? ENOLCK : ENOSYS;
        return -1;
    }
    return (int)syscall(SYS_fcntl, fd, cmd, argument);
}

int fcntl64(int fd, int cmd, ...) __attribute__((alias("fcntl")));
