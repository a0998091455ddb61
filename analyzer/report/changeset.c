#include "analyzer/report/changeset.h"

#include "analyzer/report/wording.h"
#include "support/source_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static void free_file(gpointer data) {
    gw_file_change *file = data;
    g_string_free(file->original, TRUE);
    g_ptr_array_unref(file->edits);
    g_free(file);
}

void gw_changeset_free(gw_changeset *patch) {
    g_ptr_array_unref(patch->files);
    g_free(patch);
}

static gw_file_change *file_for(gw_changeset *patch, const char *path) {
    for (guint i = 0; i < patch->files->len; i++) {
        gw_file_change *file = patch->files->pdata[i];
        if (g_str_equal(file->path, path)) {
            return file;
        }
    }
    size_t size = 0;
    g_autofree char *text = gw_source_read(path, &size);
    gw_file_change *file = g_new(gw_file_change, 1);
    *file = (gw_file_change){path, g_string_new_len(text, text ? (gssize)size : 0), g_ptr_array_new()};
    g_ptr_array_add(patch->files, file);
    return file;
}

static gboolean same_edit(gconstpointer a, gconstpointer b) {
    const gw_text_edit *left = a;
    const gw_text_edit *right = b;
    return left->span.begin == right->span.begin && left->span.end == right->span.end &&
           g_str_equal(left->text, right->text);
}

/* Two insertions at one place clash too: neither fix was checked with the other's order. */
static bool fits(const gw_file_change *file, const gw_text_edit *edit) {
    if (g_ptr_array_find_with_equal_func(file->edits, edit, same_edit, NULL)) {
        return true;
    }
    for (guint i = 0; i < file->edits->len; i++) {
        const gw_text_edit *taken = file->edits->pdata[i];
        if (taken->span.begin == edit->span.begin ||
            (taken->span.begin < edit->span.end && edit->span.begin < taken->span.end)) {
            return false;
        }
    }
    return edit->span.begin <= edit->span.end && edit->span.end <= file->original->len;
}

static bool take_fix(gw_changeset *patch, const gw_checked_fix *fix) {
    for (size_t i = 0; i < fix->edit_count; i++) {
        if (!fits(file_for(patch, fix->edits[i].span.file), &fix->edits[i])) {
            return false;
        }
    }
    for (size_t i = 0; i < fix->edit_count; i++) {
        GPtrArray *edits = file_for(patch, fix->edits[i].span.file)->edits;
        if (!g_ptr_array_find_with_equal_func(edits, &fix->edits[i], same_edit, NULL)) {
            g_ptr_array_add(edits, (gpointer)&fix->edits[i]);
        }
    }
    return fix->edit_count > 0;
}

static int by_position(gconstpointer a, gconstpointer b) {
    const gw_text_edit *left = *(const gw_text_edit *const *)a;
    const gw_text_edit *right = *(const gw_text_edit *const *)b;
    if (left->span.begin != right->span.begin) {
        return left->span.begin < right->span.begin ? -1 : 1;
    }
    return (left->span.end > right->span.end) - (left->span.end < right->span.end);
}

gw_changeset *gw_changeset_new(const GArray *findings, guint limit) {
    gw_changeset *patch = g_new(gw_changeset, 1);
    *patch = (gw_changeset){.files = g_ptr_array_new_with_free_func(free_file)};
    for (guint i = 0; i < findings->len && patch->fix_count < limit; i++) {
        const gw_checked_fix *fix = gw_automatic_fix(&g_array_index(findings, gw_finding, i));
        patch->fix_count += fix && take_fix(patch, fix);
    }
    for (guint i = patch->files->len; i-- > 0;) {
        gw_file_change *file = patch->files->pdata[i];
        g_ptr_array_sort(file->edits, by_position);
        if (file->edits->len == 0) {
            g_ptr_array_remove_index(patch->files, i);
        }
    }
    return patch;
}

GString *gw_patched_text(const gw_file_change *file, guint first, guint count, size_t begin, size_t end) {
    GString *text = g_string_new(NULL);
    for (guint i = first; i < first + count; i++) {
        const gw_text_edit *edit = file->edits->pdata[i];
        g_string_append_len(text, file->original->str + begin, (gssize)(edit->span.begin - begin));
        g_string_append(text, edit->text);
        begin = edit->span.end;
    }
    return g_string_append_len(text, file->original->str + begin, (gssize)(end - begin));
}

/* Atomic, and keeps the file's mode and, where that is allowed, its owner. */
static bool replace_file(const char *path, const GString *text, char **error) {
    struct stat status;
    g_autoptr(GError) failure = NULL;
    if (stat(path, &status) != 0 || access(path, W_OK) != 0) {
        *error = g_strdup_printf("cannot write %s: %s", path, g_strerror(errno));
        return false;
    }
    if (!g_file_set_contents_full(path, text->str, (gssize)text->len,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  (int)(status.st_mode & ALLPERMS), &failure)) {
        *error = g_strdup_printf("cannot write %s: %s", path, failure->message);
        return false;
    }
    G_GNUC_UNUSED int refused = chown(path, status.st_uid, status.st_gid);
    chmod(path, status.st_mode & ALLPERMS);
    return true;
}

static bool revert_first(const gw_changeset *patch, guint count, char **error) {
    for (guint i = 0; i < count; i++) {
        const gw_file_change *file = patch->files->pdata[i];
        if (!replace_file(file->path, file->original, error)) {
            return false;
        }
    }
    return true;
}

bool gw_changeset_revert(const gw_changeset *patch, char **error) {
    return revert_first(patch, patch->files->len, error);
}

bool gw_changeset_apply(const gw_changeset *patch, char **error) {
    for (guint i = 0; i < patch->files->len; i++) {
        const gw_file_change *file = patch->files->pdata[i];
        g_autoptr(GString) text = gw_patched_text(file, 0, file->edits->len, 0, file->original->len);
        if (!replace_file(file->path, text, error)) {
            g_autofree char *second_failure = NULL;
            revert_first(patch, i, &second_failure);
            return false;
        }
    }
    return true;
}
