/* When this process's code was fixed, in seconds since 1970, to compare with the times of source files. Each is
 * INFINITY if it cannot be told, so that no file seems newer. */
#ifndef GRADWATCH_SUPPORT_PROCESS_AGE_H
#define GRADWATCH_SUPPORT_PROCESS_AGE_H

double gw_process_built_at(void);
/* Rounded up to a clock tick. */
double gw_process_started_at(void);

#endif
