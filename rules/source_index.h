/* Source files, each read and scanned once, however many of its calls are asked about. */
#ifndef GRADWATCH_RULES_SOURCE_INDEX_H
#define GRADWATCH_RULES_SOURCE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name; /* points into the text */
    int first_line, last_line;
} gw_source_call;

typedef struct gw_indexed_source {
    char *path; /* as it was asked for */
    char *real_path;
    char *text;   /* NULL if it cannot be read */
    int64_t hash; /* 0 for pinned text that is in no file */
    double modified_at;
    bool is_pinned;
    const char **line_starts;
    size_t line_count, line_capacity;
    gw_source_call *calls; /* in the order in which they close; found at the first need */
    size_t call_count, call_capacity;
    bool has_calls;
    struct gw_indexed_source *next;
} gw_indexed_source;

/* Starts as all zero. */
typedef struct {
    gw_indexed_source *first;
} gw_source_index;

/* From now on, this process takes `text` for the content of `path`, which need not be a file. For whoever knows what is
 * really running: a script as it was at the start, or a notebook's cell. Thread-safe. */
void gw_source_pin(const char *path, const char *text);

/* NULL if the file cannot be read. */
gw_indexed_source *gw_source_index_get(gw_source_index *index, const char *path);
void gw_source_index_free(gw_source_index *index);

/* The first line of the innermost call of `function` that ends, or starts, on `line`; 0 if there is none. */
int gw_call_ending_on(gw_indexed_source *source, const char *function, int line);
int gw_call_starting_on(gw_indexed_source *source, const char *function, int line);
/* The same for a macro of the user's, which is known by its capitals. */
int gw_macro_ending_on(gw_indexed_source *source, int line);
bool gw_line_is_in_a_call(gw_indexed_source *source, int line);
/* Widens the range of a call's lines to that of the outermost call around it. */
void gw_widen_to_outermost_call(gw_indexed_source *source, int *first_line, int *last_line);

#endif
