/* The automatic fixes of a check, as edits to files. */
#ifndef GRADWATCH_ANALYZER_REPORT_PATCH_H
#define GRADWATCH_ANALYZER_REPORT_PATCH_H

#include "analyzer/c/analyze.h"

#include <stdio.h>

typedef struct {
    const char *path;
    GString *original;
    GPtrArray *edits; /* of gw_text_edit, in order, not overlapping */
} gw_file_patch;

/* Points into the findings. */
typedef struct {
    GPtrArray *files; /* of gw_file_patch */
    guint fix_count;
} gw_patch;

/* Takes up to `limit` fixes, each whole or not at all: one that clashes with an earlier one is left out. */
gw_patch *gw_patch_new(const GArray *findings, guint limit);
void gw_patch_free(gw_patch *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gw_patch, gw_patch_free)

/* The bytes from `begin` to `end` with `count` edits from the `first` on applied; they all lie in that stretch. */
GString *gw_patched_text(const gw_file_patch *file, guint first, guint count, size_t begin, size_t end);

/* Changes all the files or, as far as the disk allows, none. */
bool gw_patch_apply(const gw_patch *patch, char **error);
bool gw_patch_revert(const gw_patch *patch, char **error);

/* As a unified diff for `git apply` or `patch -p1`. */
void gw_patch_print(const gw_patch *patch, FILE *out);

#endif
