/* A patch as a unified diff. The edits say where the changes are, so nothing has to be searched for. */
#include "analyzer/report/changeset.h"

#include "analyzer/project/paths.h"

#include <string.h>

enum { CONTEXT_LINES = 3 };

/* With its line end, if it has one. */
typedef struct {
    const char *text;
    size_t length;
} line;

/* Replaces the old lines from `first` up to `end` with the new ones. */
typedef struct {
    guint first, end;
    GString *text;
    GArray *lines; /* point into `text` */
} change;

static GArray *split_lines(const GString *text) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(line));
    for (size_t offset = 0; offset < text->len;) {
        const char *start = text->str + offset;
        const char *newline = memchr(start, '\n', text->len - offset);
        line next = {start, newline ? (size_t)(newline - start) + 1 : text->len - offset};
        g_array_append_val(lines, next);
        offset += next.length;
    }
    return lines;
}

static line line_at(const GArray *lines, guint index) {
    return g_array_index(lines, line, index);
}

static bool same_line(line a, line b) {
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

/* The index of the line that holds `position`, searching from line `from`. */
static guint line_holding(const GArray *lines, const char *position, guint from) {
    while (from + 1 < lines->len && line_at(lines, from + 1).text <= position) {
        from++;
    }
    return from;
}

/* Insertions of whole lines leave their neighbours as they were. */
static void drop_unchanged_lines(change *found, const GArray *old) {
    while (found->first < found->end && found->lines->len > 0 &&
           same_line(line_at(old, found->first), line_at(found->lines, 0))) {
        found->first++;
        g_array_remove_index(found->lines, 0);
    }
    while (found->first < found->end && found->lines->len > 0 &&
           same_line(line_at(old, found->end - 1), line_at(found->lines, found->lines->len - 1))) {
        found->end--;
        g_array_remove_index(found->lines, found->lines->len - 1);
    }
}

static void clear_change(gpointer data) {
    change *found = data;
    g_string_free(found->text, TRUE);
    g_array_unref(found->lines);
}

/* Edits that touch a common line make one change. */
static GArray *changes_of(const gw_file_change *file, const GArray *old) {
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(change));
    g_array_set_clear_func(changes, clear_change);
    const char *text = file->original->str;
    guint last = 0;
    for (guint next = 0; next < file->edits->len;) {
        const gw_text_edit *const *edits = (const gw_text_edit *const *)file->edits->pdata;
        guint first_edit = next;
        guint first = last = line_holding(old, text + edits[next]->span.begin, last);
        for (; next < file->edits->len && line_holding(old, text + edits[next]->span.begin, last) == last; next++) {
            last = line_holding(old, text + edits[next]->span.end, last);
        }
        size_t begin = (size_t)(line_at(old, first).text - text);
        size_t end = (size_t)(line_at(old, last).text - text) + line_at(old, last).length;
        change found = {first, last + 1, gw_patched_text(file, first_edit, next - first_edit, begin, end), NULL};
        found.lines = split_lines(found.text);
        drop_unchanged_lines(&found, old);
        g_array_append_val(changes, found);
    }
    return changes;
}

static void print_lines(char sign, const GArray *lines, guint first, guint end, FILE *out) {
    for (guint i = first; i < end; i++) {
        line shown = line_at(lines, i);
        fputc(sign, out);
        fwrite(shown.text, 1, shown.length, out);
        if (shown.text[shown.length - 1] != '\n') {
            fputs("\n\\ No newline at end of file\n", out);
        }
    }
}

/* `growth` is how many lines the file's earlier hunks have added. */
static void print_hunk(const GArray *old, const change *changes, guint count, int *growth, FILE *out) {
    guint first = changes[0].first - MIN(changes[0].first, CONTEXT_LINES);
    guint end = MIN(changes[count - 1].end + CONTEXT_LINES, old->len);
    int added = 0;
    for (guint i = 0; i < count; i++) {
        added += (int)changes[i].lines->len - (int)(changes[i].end - changes[i].first);
    }
    fprintf(out, "@@ -%u,%u +%d,%d @@\n", first + 1, end - first, (int)first + 1 + *growth, (int)(end - first) + added);
    *growth += added;
    for (guint i = 0; i < count; i++) {
        print_lines(' ', old, first, changes[i].first, out);
        print_lines('-', old, changes[i].first, changes[i].end, out);
        print_lines('+', changes[i].lines, 0, changes[i].lines->len, out);
        first = changes[i].end;
    }
    print_lines(' ', old, first, end, out);
}

static void print_file(const gw_file_change *file, const char *folder, FILE *out) {
    const char *path = gw_path_below(file->path, folder);
    const char *after_name = strchr(path, ' ') ? "\t" : ""; /* tells `patch` where the name ends */
    fprintf(out, "--- a/%s%s\n+++ b/%s%s\n", path, after_name, path, after_name);
    g_autoptr(GArray) old = split_lines(file->original);
    g_autoptr(GArray) all = changes_of(file, old);
    const change *changes = (const change *)all->data;
    int growth = 0;
    for (guint first = 0, end = 1; first < all->len; first = end++) {
        while (end < all->len && changes[end].first - changes[end - 1].end <= 2 * CONTEXT_LINES) {
            end++;
        }
        print_hunk(old, changes + first, end - first, &growth, out);
    }
}

char *gw_changeset_folder(const gw_changeset *patch) {
    g_autofree char *current = gw_real_path(".", NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, current);
    for (guint i = 0; i < patch->files->len; i++) {
        g_ptr_array_add(paths, (char *)((const gw_file_change *)patch->files->pdata[i])->path);
    }
    return gw_common_folder(paths);
}

void gw_changeset_print(const gw_changeset *patch, FILE *out) {
    g_autofree char *folder = gw_changeset_folder(patch);
    for (guint i = 0; i < patch->files->len; i++) {
        print_file(patch->files->pdata[i], folder, out);
    }
}
