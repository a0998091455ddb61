/* From any compiler's command line to flags that libclang accepts. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_FLAGS_H
#define GRADWATCH_ANALYZER_C_FRONTEND_FLAGS_H

#include <glib.h>

/* Appends those of `words` that bear on what the code means, and drops the rest: GCC-only flags, warnings, outputs,
 * plugins. Paths are made absolute from `folder`, and each stands as a word of its own after its flag. Response files
 * are read in. `flags` owns its strings. */
void gw_flags_add(GPtrArray *flags, const char *const *words, const char *folder);

#endif
