/* Where cursors stand in the user's files. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_CLANG_RANGES_H
#define GRADWATCH_ANALYZER_C_FRONTEND_CLANG_RANGES_H

#include "analyzer/c/frontend/clang/cursors.h"
#include "analyzer/c/ir/image.h"

typedef struct {
    CXTranslationUnit unit;
    gw_ir_builder *builder;
    GHashTable *files; /* CXFile -> its name and text */
} gw_ranges;

gw_ranges gw_ranges_new(CXTranslationUnit unit, gw_ir_builder *builder);
void gw_ranges_clear(gw_ranges *ranges);

/* Each adds a range to the unit and returns its index. Code from a macro's argument stands where it is written, and
 * code from a macro's body stands at the use of the macro. */
uint32_t gw_range_add(gw_ranges *ranges, CXCursor cursor);
/* A statement takes in its semicolon, and the whole of each macro use that it starts or ends in. */
uint32_t gw_range_add_statement(gw_ranges *ranges, CXCursor statement);

/* Whether the statement is all one use of a macro, so that it reads as an expression whatever it expands to. */
bool gw_is_one_macro_use(gw_ranges *ranges, CXCursor statement);
/* Whether both cursors start at one place in a file or in one use of a macro. */
bool gw_start_together(CXCursor a, CXCursor b);
/* Whether the file has the callee and then the parenthesised arguments at the call's range. */
bool gw_call_is_written_out(gw_ranges *ranges, CXCursor call, CXCursor callee);
/* Whether "..." stands between two expressions. */
bool gw_has_ellipsis_between(gw_ranges *ranges, CXCursor first, CXCursor second);

#endif
