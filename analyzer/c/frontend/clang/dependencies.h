/* What a parse read, and where it looked without finding anything: a file that appears there would shadow a header. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_CLANG_DEPENDENCIES_H
#define GRADWATCH_ANALYZER_C_FRONTEND_CLANG_DEPENDENCIES_H

#include <clang-c/Index.h>
#include <glib.h>

/* Remembers the digests of headers from one unit to the next. */
GHashTable *gw_digest_memory_new(void);

/* The facts (inputs.h) about a unit that was parsed with `flags` and a detailed preprocessing record. */
GBytes *gw_dependencies_of(CXTranslationUnit unit, const char *const *flags, GHashTable *digest_memory);

#endif
