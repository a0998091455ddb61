/* Each of SQLite's first 800 writes takes 5 ms. */
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset) {
    static _Atomic int count;
    if (count++ < 800) {
        usleep(5000);
    }
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}
