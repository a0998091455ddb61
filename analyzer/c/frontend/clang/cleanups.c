/* __attribute__((cleanup(function))), with which C programs write guards such as a block without gradients. */
#include "analyzer/c/frontend/clang/lowering.h"

#include <string.h>

typedef struct {
    const char *name;
    CXCursor found;
} function_search;

gw_scope_mark gw_enter_scope(gw_lowering *lowering, CXCursor block) {
    gw_scope_mark mark = {lowering->function.block, lowering->function.cleanups->len};
    lowering->function.block = block;
    return mark;
}

void gw_leave_scope(gw_lowering *lowering, gw_scope_mark mark) {
    gw_emit_cleanups(lowering, mark.cleanup_count);
    g_array_set_size(lowering->function.cleanups, mark.cleanup_count);
    lowering->function.block = mark.outer_block;
}

static enum CXChildVisitResult match_function(CXCursor cursor, G_GNUC_UNUSED CXCursor parent, CXClientData data) {
    function_search *search = data;
    if (cursor.kind != CXCursor_FunctionDecl) {
        return CXChildVisit_Continue;
    }
    g_autofree char *name = gw_take_string(clang_getCursorSpelling(cursor));
    if (!g_str_equal(name, search->name)) {
        return CXChildVisit_Continue;
    }
    search->found = cursor;
    return CXChildVisit_Break;
}

/* libclang does not expose the attribute, but prints it. */
void gw_note_cleanup(gw_lowering *lowering, CXCursor variable) {
    g_autofree char *text = clang_Cursor_hasAttrs(variable) ? gw_printed(variable, false) : NULL;
    const char *attribute = text ? strstr(text, "cleanup(") : NULL;
    if (!attribute) {
        return;
    }
    const char *start = attribute + strlen("cleanup(");
    g_autofree char *name = g_strndup(start, strcspn(start, ")"));
    function_search search = {name, clang_getNullCursor()};
    clang_visitChildren(clang_getTranslationUnitCursor(lowering->ranges.unit), match_function, &search);
    if (clang_Cursor_isNull(search.found)) {
        gw_give_up(lowering, variable, "gradwatch needs this cleanup function declared at file scope");
        return;
    }
    gw_cleanup cleanup = {variable, search.found, lowering->function.block};
    g_array_append_val(lowering->function.cleanups, cleanup);
}

void gw_emit_cleanups(gw_lowering *lowering, guint kept) {
    const GArray *cleanups = lowering->function.cleanups;
    for (guint i = cleanups->len; i > kept; i--) {
        const gw_cleanup *cleanup = &g_array_index(cleanups, gw_cleanup, i - 1);
        gw_register address = gw_variable_place(lowering, cleanup->variable).address;
        gw_emit_implied_call(lowering, cleanup->function, address, cleanup->variable);
    }
}

static bool holds_label(CXCursor block, CXCursor labelled) {
    g_autoptr(GArray) labels = gw_descendants(block, CXCursor_LabelStmt, CXCursor_InvalidCode);
    for (guint i = 0; i < labels->len; i++) {
        if (clang_equalLocations(clang_getCursorLocation(gw_cursor_at(labels, i)), clang_getCursorLocation(labelled))) {
            return true;
        }
    }
    return false;
}

guint gw_cleanups_pending_at(gw_lowering *lowering, CXCursor labelled_statement) {
    const GArray *cleanups = lowering->function.cleanups;
    guint count = cleanups->len;
    while (count > 0 && !holds_label(g_array_index(cleanups, gw_cleanup, count - 1).block, labelled_statement)) {
        count--;
    }
    return count;
}
