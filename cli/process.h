/* Starting other programs. */
#ifndef GRADWATCH_CLI_PROCESS_H
#define GRADWATCH_CLI_PROCESS_H

#include <stdbool.h>

/* Runs a command to its end, and passes on the signals that are sent to us alone. Returns its status as a shell
 * would: 128 plus the signal that killed it, or, after an error message, 126 or 127 if it did not start. */
int gw_process_run(char *const *command, bool silently);

/* The words of two lists that end with NULL, in a third. The caller frees the list alone. */
char **gw_process_join(char *const *first, char *const *second);

bool gw_process_is_on_path(const char *program);

#endif
