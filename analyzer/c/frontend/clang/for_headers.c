/* libclang drops the parts that a `for` omits, without saying which they were. The source is no help for a loop from a
 * macro, so we read the headers in Clang's own print of the function, where they come in the order of the tree. */
#include "analyzer/c/frontend/clang/lowering.h"

#include <string.h>

enum { PART_COUNT = 3 };

static const char loop_opening[] = "for (";

/* Steps over one character, or over a whole string or character literal. */
static const char *step_over(const char *text) {
    char quote = *text++;
    if (quote != '"' && quote != '\'') {
        return text;
    }
    while (*text && *text != quote) {
        text += text[0] == '\\' && text[1] ? 2 : 1;
    }
    return *text ? text + 1 : text;
}

/* A bit for each part that is present. `header` is just past the parenthesis. */
static uint32_t shape_of(const char *header) {
    uint32_t shape = 0;
    int depth = 0;
    for (int part = 0; *header && part < PART_COUNT; header = step_over(header)) {
        if (depth == 0 && (*header == ';' || *header == ')')) {
            part++;
        } else if (!g_ascii_isspace(*header)) {
            shape |= 1U << part;
            depth += (strchr("({", *header) != NULL) - (strchr(")}", *header) != NULL);
        }
    }
    return shape;
}

/* The text just past the next "for (", or NULL. */
static const char *next_header(const char *text) {
    while (*text && !g_str_has_prefix(text, loop_opening)) {
        size_t word = 0;
        while (g_ascii_isalnum(text[word]) || text[word] == '_') {
            word++;
        }
        text = word ? text + word : step_over(text);
    }
    return *text ? text + strlen(loop_opening) : NULL;
}

static GHashTable *read_shapes(CXCursor function) {
    GHashTable *shapes = gw_cursor_map_new();
    g_autoptr(GArray) loops = gw_descendants(function, CXCursor_ForStmt, CXCursor_InvalidCode);
    g_autofree char *text = gw_printed(function, true);
    const char *header = next_header(text);
    for (guint i = 0; header && i < loops->len; i++) {
        uint32_t known = 0;
        if (!gw_cursor_map_get(shapes, gw_cursor_at(loops, i), &known)) { /* `a ?: b` lists the loops in `a` again */
            gw_cursor_map_put(shapes, gw_cursor_at(loops, i), shape_of(header));
            header = next_header(header);
        }
    }
    return shapes;
}

gw_loop_parts gw_parts_of_for(gw_lowering *lowering, CXCursor loop) {
    g_autoptr(GArray) children = gw_children(loop);
    guint written = children->len - 1;
    uint32_t shape = written == PART_COUNT ? (1U << PART_COUNT) - 1 : 0;
    if (written > 0 && written < PART_COUNT) {
        if (!lowering->function.for_shapes) {
            lowering->function.for_shapes = read_shapes(lowering->function.declaration);
        }
        gw_cursor_map_get(lowering->function.for_shapes, loop, &shape);
    }
    CXCursor parts[PART_COUNT];
    guint used = 0;
    for (int part = 0; part < PART_COUNT; part++) {
        parts[part] = shape & (1U << part) ? gw_cursor_at(children, used++) : clang_getNullCursor();
    }
    if (used != written) {
        gw_give_up(lowering, loop, "gradwatch cannot tell which parts this loop omits");
    }
    return (gw_loop_parts){parts[0], parts[1], parts[2], gw_cursor_at(children, written)};
}
