#include "db/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/array.h"

bool gw_lacks_locks(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return false;
    }
    /* The second byte, which nobody else locks. */
    struct flock probe = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 1, .l_len = 1};
    bool lacks = fcntl(file, F_SETLK, &probe) != 0 && (errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP);
    close(file);
    return lacks;
}

void gw_break_stale_lock(const char *path, int quiet_seconds) {
    static const char *const suffixes[] = {"", "-journal", ".lock"};
    char name[PATH_MAX + sizeof "-journal"];
    for (size_t i = 0; i < GW_COUNT_OF(suffixes); i++) {
        struct stat status;
        snprintf(name, sizeof name, "%s%s", path, suffixes[i]);
        if (quiet_seconds && stat(name, &status) == 0 && time(NULL) - status.st_mtime < quiet_seconds) {
            return;
        }
    }
    rmdir(name);
}
