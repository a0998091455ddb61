/* Threads with stacks for deep recursion, since parsers and evaluators recurse as deeply as the code nests. */
#ifndef GRADWATCH_ANALYZER_PARSING_THREADS_H
#define GRADWATCH_ANALYZER_PARSING_THREADS_H

#include <stddef.h>

/* Runs `work` once on each of up to `most` threads, at most one for each core, and waits for them. The calls share out
 * the work among themselves. With a `most` of 0 it does nothing. */
void gw_run_threads(size_t most, void *(*work)(void *context), void *context);

#endif
