#include "analyzer/c/frontend/clang/lower.h"

#include "analyzer/c/frontend/clang/lowering.h"

static void lower_function(gw_lowering *lowering, CXCursor definition) {
    gw_begin_function(lowering, definition, gw_symbol_of(lowering, definition));
    for (int i = 0; i < clang_Cursor_getNumArguments(definition); i++) {
        CXCursor parameter = clang_Cursor_getArgument(definition, (unsigned)i);
        gw_new_local(lowering, parameter, gw_variable_type(parameter));
        lowering->function.record.parameter_count++;
    }
    g_autoptr(GArray) children = gw_children(definition);
    for (guint i = 0; i < children->len; i++) {
        if (gw_cursor_at(children, i).kind == CXCursor_CompoundStmt) {
            gw_lower_statement(lowering, gw_cursor_at(children, i), false);
        }
    }
    gw_end_function(lowering);
}

static void lower_global(gw_lowering *lowering, CXCursor definition) {
    CXCursor initializer = clang_Cursor_getVarDeclInitializer(definition);
    if (clang_Cursor_isNull(initializer)) {
        return;
    }
    gw_statement statement = {.cursor = definition, .range = GW_IR_NONE};
    gw_begin_function(lowering, definition, gw_symbol_of(lowering, definition));
    lowering->function.statement = &statement;
    gw_lower_initializer(lowering, gw_variable_place(lowering, definition), initializer);
    gw_end_function(lowering);
    lowering->function.statement = NULL;
}

static enum CXChildVisitResult declare(CXCursor cursor, G_GNUC_UNUSED CXCursor parent, CXClientData lowering) {
    if (cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_VarDecl) {
        gw_declare_at_file_scope(lowering, cursor);
    }
    return CXChildVisit_Continue;
}

GBytes *gw_lower_unit(CXTranslationUnit unit, const char *path, char **failure) {
    gw_ir_builder *builder = gw_ir_builder_new(path);
    gw_lowering lowering = {
        .builder = builder,
        .source_file = clang_getFile(unit, path),
        .ranges = gw_ranges_new(unit, builder),
        .layouts = gw_layouts_new(),
        .symbols = gw_cursor_map_new(),
        .never_returns = gw_cursor_map_new(),
        .label_addresses = gw_cursor_map_new(),
        .pending = g_array_new(FALSE, FALSE, sizeof(CXCursor)),
    };
    clang_visitChildren(clang_getTranslationUnitCursor(unit), declare, &lowering);
    for (guint i = 0; i < lowering.pending->len; i++) {
        CXCursor definition = gw_cursor_at(lowering.pending, i);
        if (definition.kind == CXCursor_FunctionDecl) {
            lower_function(&lowering, definition);
        } else {
            lower_global(&lowering, definition);
        }
    }

    gw_ranges_clear(&lowering.ranges);
    gw_layouts_clear(&lowering.layouts);
    g_hash_table_unref(lowering.symbols);
    g_hash_table_unref(lowering.never_returns);
    g_hash_table_unref(lowering.label_addresses);
    g_array_unref(lowering.pending);
    g_autoptr(GBytes) image = gw_ir_builder_finish(builder);
    *failure = lowering.failure;
    return *failure ? NULL : g_steal_pointer(&image);
}
