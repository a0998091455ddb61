/* `gradwatch: ignore[GW005]` comments, in C and Python, and the settings `select` and `ignore`. */
#ifndef GRADWATCH_RULES_IGNORES_H
#define GRADWATCH_RULES_IGNORES_H

#include "rules/conflict.h"

/* Remembers the files that it has read. */
typedef struct gw_ignores gw_ignores;

gw_ignores *gw_ignores_new(void); /* NULL for lack of memory, which then ignores nothing */
void gw_ignores_free(gw_ignores *ignores);

/* The rules that comments quiet for the statement around these lines: on any line of it, or right above it. */
gw_rule_set gw_ignores_at(gw_ignores *ignores, const char *path, int first_line, int last_line);

/* The rules that the nearest settings leave out, looking from the folder of `file` and then from the working folder.
 * `file` may be NULL. Settings that cannot be read get a warning on stderr, and leave out nothing. */
gw_rule_set gw_ignores_of_settings(const char *file);

/* For a running job: whether either of those quiets this conflict. It is then still recorded and protected, but gets no
 * warning, and fails no call that PyTorch would let pass. Thread-safe, and reads the disk once for each site. */
bool gw_conflict_is_ignored(const gw_conflict *conflict);

#endif
