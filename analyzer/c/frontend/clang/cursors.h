/* Small conveniences over libclang's cursors. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_CLANG_CURSORS_H
#define GRADWATCH_ANALYZER_C_FRONTEND_CLANG_CURSORS_H

#include <clang-c/Index.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Disposes of `string`, and returns a copy for g_free. */
char *gw_take_string(CXString string);

/* Arrays of CXCursor. The operands are the children that are expressions. */
GArray *gw_children(CXCursor parent);
GArray *gw_operands(CXCursor parent);
CXCursor gw_cursor_at(const GArray *cursors, guint index);
/* The operand of a cast or a unary operator: whatever a written type adds to the children comes before it. */
CXCursor gw_last_operand(CXCursor parent);
/* Everything of this kind below `root` in source order, not looking inside cursors of kind `barrier`. */
GArray *gw_descendants(CXCursor root, enum CXCursorKind kind, enum CXCursorKind barrier);

bool gw_is_implicit_cast(CXCursor expression);
CXCursor gw_without_parentheses(CXCursor expression);
CXCursor gw_without_implicit_casts(CXCursor expression); /* and without parentheses */

/* These ignore side effects. */
bool gw_integer_constant(CXCursor expression, int64_t *value);
bool gw_real_constant(CXCursor expression, double *value);

/* The declaration as Clang prints it, with macros expanded. */
char *gw_printed(CXCursor declaration, bool with_body);

/* A map from declarations or statements to numbers. */
GHashTable *gw_cursor_map_new(void);
void gw_cursor_map_put(GHashTable *map, CXCursor key, uint32_t value);
bool gw_cursor_map_get(GHashTable *map, CXCursor key, uint32_t *value);

#endif
