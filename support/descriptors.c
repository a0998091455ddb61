#include "support/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

void gw_fill_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0) {
            open("/dev/null", O_RDONLY | O_CLOEXEC);
        }
    }
}
