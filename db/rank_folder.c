#include "db/rank_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CREATE_ATTEMPTS = 10 };

static const struct flock first_byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};

/* A forked child, such as a data loader, would share the lock, and make a dead rank look alive. */
static atomic_int own_lock = -1;

static void drop_inherited_lock(void) {
    int lock = atomic_exchange(&own_lock, -1);
    if (lock >= 0) {
        close(lock);
    }
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, drop_inherited_lock);
}

static void take_lock(int file) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    fcntl(file, F_OFD_SETLK, &first_byte);
    own_lock = file;
}

void gw_rank_file_release(int lock) {
    int expected = lock;
    atomic_compare_exchange_strong(&own_lock, &expected, -1);
    close(lock);
}

static bool fits_path(int length) {
    if (length >= PATH_MAX) {
        errno = ENAMETOOLONG;
    }
    return length < PATH_MAX;
}

bool gw_rank_folder_path(const char *db, char folder[PATH_MAX]) {
    return fits_path(snprintf(folder, PATH_MAX, "%s.ranks", db));
}

bool gw_rank_file_path(const char *db, const char *run, const char *token, char path[PATH_MAX]) {
    return fits_path(snprintf(path, PATH_MAX, "%s.ranks/%s@%s.db", db, run, token));
}

/* If the job's stderr is closed, the file would take its place, and the next warning would overwrite it. The file stays
 * if there is no descriptor for it: an empty one tells the merge that a trace is missing. */
static int create_above_standard_descriptors(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int cause = errno;
    if (file >= 0 && file <= STDERR_FILENO) {
        int low = file;
        file = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
        cause = file < 0 ? EMFILE : ftruncate(file, 0);
    } else if (file < 0 && (cause == EMFILE || cause == ENFILE)) {
        mknod(path, S_IFREG | 0666, 0);
    }
    errno = cause;
    return file;
}

int gw_rank_file_create(const char *db, const char *run, const char *token, char path[PATH_MAX]) {
    char folder[PATH_MAX];
    if (!gw_rank_folder_path(db, folder) || !gw_rank_file_path(db, run, token, path)) {
        return -1;
    }
    /* A merge removes the folder when it is empty, perhaps between these two calls. */
    for (int attempt = 0; attempt < CREATE_ATTEMPTS; attempt++) {
        if (mkdir(folder, 0777) != 0 && errno != EEXIST) {
            return -1;
        }
        int file = create_above_standard_descriptors(path);
        if (file >= 0) {
            take_lock(file);
        }
        if (file >= 0 || errno != ENOENT) {
            return file;
        }
    }
    return -1;
}

bool gw_rank_file_is_held(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return false;
    }
    struct flock lock = first_byte;
    bool held = fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(file);
    return held;
}

bool gw_rank_file_has_process(const char *path) {
    const char *token = strrchr(path, '@');
    long pid = token ? strtol(token + 1, NULL, 10) : 0;
    return pid > 0 && (kill((pid_t)pid, 0) == 0 || errno == EPERM);
}

void gw_rank_file_remove(const char *path) {
    char journal[PATH_MAX];
    unlink(path);
    if (fits_path(snprintf(journal, sizeof journal, "%s-journal", path))) {
        unlink(journal);
    }
}
