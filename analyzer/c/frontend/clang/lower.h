/* From libclang's tree to the IR. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_CLANG_LOWER_H
#define GRADWATCH_ANALYZER_C_FRONTEND_CLANG_LOWER_H

#include <clang-c/Index.h>
#include <glib.h>

/* The image of a unit that compiled without errors; or NULL, and in `failure` what could not be expressed. */
GBytes *gw_lower_unit(CXTranslationUnit unit, const char *path, char **failure);

#endif
