/* A build's compile_commands.json. */
#ifndef GRADWATCH_ANALYZER_C_PROJECT_COMPILE_COMMANDS_H
#define GRADWATCH_ANALYZER_C_PROJECT_COMPILE_COMMANDS_H

#include <glib.h>

#define GW_COMPILE_COMMANDS_NAME "compile_commands.json"

typedef struct {
    GPtrArray *files;  /* the real paths of its C files, each once */
    GHashTable *flags; /* file -> its distinct lists of flags, each from gw_flags_add */
} gw_compile_commands;

/* `path` is the file or its folder. */
gw_compile_commands *gw_compile_commands_read(const char *path, char **error);
void gw_compile_commands_free(gw_compile_commands *commands);

/* The lists of flags with which `file` is compiled. A file that is not in the build borrows those of the one nearest to
 * it in the tree. NULL if the build has no C at all. */
const GPtrArray *gw_compile_commands_find(const gw_compile_commands *commands, const char *file);

#endif
