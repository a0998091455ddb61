#include "support/replace_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/text.h"

/* Closes the file. */
static bool write_all(FILE *file, const char *content, size_t size) {
    bool written = fwrite(content, 1, size, file) == size && fflush(file) == 0;
    int cause = errno;
    if (fclose(file) != 0 && written) {
        return false;
    }
    errno = cause;
    return written;
}

static bool write_through_draft(const char *target, const struct stat *before, const char *content, size_t size) {
    char *draft = gw_text_format("%s.%d.tmp", target, (int)getpid());
    FILE *file = draft ? fopen(draft, "wxe") : NULL;
    if (file && before) {
        fchmod(fileno(file), before->st_mode & ALLPERMS);
    }
    bool replaced = file && write_all(file, content, size) && rename(draft, target) == 0;
    int cause = errno;
    if (file && !replaced) {
        unlink(draft);
    }
    free(draft);
    errno = cause;
    return replaced;
}

bool gw_replace_file(const char *path, const char *content, size_t size) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* /dev/stdout may lead to a file, which the shell has open and must keep. */
    struct stat output;
    bool is_output = exists && fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == status.st_dev &&
                     output.st_ino == status.st_ino;
    if (exists && (!S_ISREG(status.st_mode) || is_output)) {
        FILE *file = fopen(path, "we");
        return file && write_all(file, content, size);
    }
    if (exists && access(path, W_OK) != 0) {
        return false;
    }
    char *target = realpath(path, NULL);
    bool replaced = write_through_draft(target ? target : path, exists ? &status : NULL, content, size);
    free(target);
    return replaced;
}
