/* Statements, but for those in jumps.c. */
#include "analyzer/c/frontend/clang/lowering.h"

static void lower_declarations(gw_lowering *lowering, CXCursor statement) {
    g_autoptr(GArray) declarations = gw_children(statement);
    for (guint i = 0; i < declarations->len; i++) {
        CXCursor variable = gw_cursor_at(declarations, i);
        if (variable.kind != CXCursor_VarDecl || clang_Cursor_hasVarDeclGlobalStorage(variable)) {
            continue;
        }
        gw_new_local(lowering, variable, gw_variable_type(variable));
        gw_place place = gw_variable_place(lowering, variable);
        CXCursor initializer = clang_Cursor_getVarDeclInitializer(variable);
        if (clang_Cursor_isNull(initializer)) {
            gw_forget(lowering, place);
        } else {
            gw_lower_initializer(lowering, place, initializer);
        }
        gw_note_cleanup(lowering, variable);
    }
}

static void lower_children(gw_lowering *lowering, CXCursor parent, bool in_block) {
    g_autoptr(GArray) children = gw_children(parent);
    for (guint i = 0; i < children->len; i++) {
        gw_lower_statement(lowering, gw_cursor_at(children, i), in_block);
    }
}

static void lower_block(gw_lowering *lowering, CXCursor block) {
    gw_scope_mark scope = gw_enter_scope(lowering, block);
    lower_children(lowering, block, true);
    gw_leave_scope(lowering, scope);
}

/* ({ statements; value; }) */
gw_register gw_lower_statement_expression(gw_lowering *lowering, CXCursor expression) {
    g_autoptr(GArray) children = gw_children(expression);
    CXCursor block = gw_cursor_at(children, 0);
    g_autoptr(GArray) statements = gw_children(block);
    gw_scope_mark scope = gw_enter_scope(lowering, block);
    gw_register value = GW_IR_NONE;
    for (guint i = 0; i < statements->len; i++) {
        CXCursor statement = gw_cursor_at(statements, i);
        if (i + 1 == statements->len && clang_isExpression(statement.kind)) {
            value = gw_lower_value(lowering, statement);
        } else {
            gw_lower_statement(lowering, statement, true);
        }
    }
    gw_leave_scope(lowering, scope);
    return value == GW_IR_NONE ? gw_emit_unknown(lowering) : value;
}

static void lower_if(gw_lowering *lowering, CXCursor statement) {
    g_autoptr(GArray) parts = gw_children(statement);
    gw_label if_true = gw_new_label(lowering);
    gw_label if_false = gw_new_label(lowering);
    gw_register first_free = lowering->function.next_register;
    gw_lower_condition(lowering, gw_cursor_at(parts, 0), if_true, if_false);
    lowering->function.next_register = first_free;
    gw_place_label(lowering, if_true);
    gw_lower_statement(lowering, gw_cursor_at(parts, 1), false);
    if (parts->len < 3) {
        gw_place_label(lowering, if_false);
        return;
    }
    gw_label end = gw_new_label(lowering);
    gw_emit_jump(lowering, end);
    gw_place_label(lowering, if_false);
    gw_lower_statement(lowering, gw_cursor_at(parts, 2), false);
    gw_place_label(lowering, end);
}

/* label: statement, case value: statement, or default: statement */
static void lower_labelled(gw_lowering *lowering, CXCursor statement, bool in_block) {
    g_autoptr(GArray) parts = gw_children(statement);
    gw_place_label(lowering, gw_label_of(lowering, statement));
    gw_lower_statement(lowering, gw_cursor_at(parts, parts->len - 1), in_block);
}

/* Inline assembly may write each operand that is an lvalue. */
static void lower_assembly(gw_lowering *lowering, CXCursor statement) {
    g_autoptr(GArray) operands = gw_operands(statement);
    for (guint i = 0; i < operands->len; i++) {
        CXCursor operand = gw_cursor_at(operands, i);
        if (gw_is_place(operand)) {
            gw_forget(lowering, gw_lower_place(lowering, operand));
        } else {
            gw_lower_value(lowering, operand);
        }
    }
}

static void lower_by_kind(gw_lowering *lowering, CXCursor statement, bool in_block) {
    switch (statement.kind) {
    case CXCursor_CompoundStmt:
        lower_block(lowering, statement);
        break;
    case CXCursor_DeclStmt:
        lower_declarations(lowering, statement);
        break;
    case CXCursor_IfStmt:
        lower_if(lowering, statement);
        break;
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt:
        gw_lower_loop(lowering, statement);
        break;
    case CXCursor_SwitchStmt:
        gw_lower_switch(lowering, statement);
        break;
    case CXCursor_LabelStmt:
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
        lower_labelled(lowering, statement, in_block);
        break;
    case CXCursor_GotoStmt:
    case CXCursor_IndirectGotoStmt:
    case CXCursor_BreakStmt:
    case CXCursor_ContinueStmt:
    case CXCursor_ReturnStmt:
        gw_lower_jump(lowering, statement);
        break;
    case CXCursor_GCCAsmStmt:
        lower_assembly(lowering, statement);
        break;
    default:
        if (clang_isExpression(statement.kind)) {
            gw_lower_value(lowering, statement);
        } else if (clang_isStatement(statement.kind)) { /* empty, or a statement with attributes */
            lower_children(lowering, statement, false);
        }
    }
}

void gw_lower_statement(gw_lowering *lowering, CXCursor statement, bool in_block) {
    gw_function_state *function = &lowering->function;
    gw_statement *outer = function->statement;
    gw_register first_free = function->next_register;
    gw_statement own = {.cursor = statement, .in_block = in_block, .range = GW_IR_NONE};
    if (!outer || !gw_start_together(outer->cursor, statement)) {
        function->statement = &own;
    }
    lower_by_kind(lowering, statement, in_block);
    function->statement = outer;
    function->next_register = first_free;
}
