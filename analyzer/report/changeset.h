/* The automatic fixes of a check, as edits to files. */
#ifndef GRADWATCH_ANALYZER_REPORT_CHANGESET_H
#define GRADWATCH_ANALYZER_REPORT_CHANGESET_H

#include "analyzer/findings/results.h"

#include <stdio.h>

typedef struct {
    const char *path; /* absolute, with links resolved */
    GString *original;
    GPtrArray *edits; /* of gw_text_edit, in order, not overlapping */
} gw_file_change;

/* Points into the findings. */
typedef struct {
    GPtrArray *files; /* of gw_file_change */
    guint fix_count;
} gw_changeset;

/* Takes up to `limit` fixes, each whole or not at all: one that clashes with an earlier one is left out. */
gw_changeset *gw_changeset_new(const GArray *findings, guint limit);
void gw_changeset_free(gw_changeset *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gw_changeset, gw_changeset_free)

/* The bytes from `begin` to `end` with `count` edits from the `first` on applied; they all lie in that stretch. */
GString *gw_patched_text(const gw_file_change *file, guint first, guint count, size_t begin, size_t end);

/* Changes all the files or, as far as the disk allows, none. */
bool gw_changeset_apply(const gw_changeset *patch, char **error);
bool gw_changeset_revert(const gw_changeset *patch, char **error);

/* Where the diff applies: the current folder, or the nearest above it that holds all the files. */
char *gw_changeset_folder(const gw_changeset *patch);
/* As a unified diff for `git apply` or `patch -p1`. */
void gw_changeset_print(const gw_changeset *patch, FILE *out);

#endif
