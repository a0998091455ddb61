/* Loops, switches, and the statements that leave them. Code stays in source order, so only loops jump backwards. */
#include "analyzer/c/frontend/clang/lowering.h"

static gw_jump_target new_target(gw_lowering *lowering) {
    return (gw_jump_target){gw_new_label(lowering), lowering->function.cleanups->len};
}

static gw_loop_parts parts_of_loop(gw_lowering *lowering, CXCursor loop) {
    if (loop.kind == CXCursor_ForStmt) {
        return gw_parts_of_for(lowering, loop);
    }
    g_autoptr(GArray) children = gw_children(loop);
    guint body = loop.kind == CXCursor_DoStmt ? 0 : 1;
    return (gw_loop_parts){.start = clang_getNullCursor(),
                           .condition = gw_cursor_at(children, 1 - body),
                           .step = clang_getNullCursor(),
                           .body = gw_cursor_at(children, body)};
}

static void leave_unless(gw_lowering *lowering, CXCursor condition, gw_label exit) {
    if (!clang_Cursor_isNull(condition)) {
        gw_register first_free = lowering->function.next_register;
        gw_label onward = gw_new_label(lowering);
        gw_lower_condition(lowering, condition, onward, exit);
        gw_place_label(lowering, onward);
        lowering->function.next_register = first_free;
    }
}

static bool is_literally_false(CXCursor condition) {
    int64_t value = 1;
    CXCursor inner = gw_without_implicit_casts(condition);
    bool is_literal = inner.kind == CXCursor_IntegerLiteral || inner.kind == CXCursor_CXXBoolLiteralExpr;
    return is_literal && gw_integer_constant(inner, &value) && value == 0;
}

void gw_lower_loop(gw_lowering *lowering, CXCursor loop) {
    gw_function_state *function = &lowering->function;
    gw_loop_parts parts = parts_of_loop(lowering, loop);
    gw_scope_mark scope = gw_enter_scope(lowering, loop);
    gw_lower_statement(lowering, parts.start, false);

    gw_jump_target outer_break = function->on_break;
    gw_jump_target outer_continue = function->on_continue;
    function->on_break = new_target(lowering);
    function->on_continue = new_target(lowering);
    gw_label head = gw_new_label(lowering);
    bool tests_first = loop.kind != CXCursor_DoStmt;

    gw_place_label(lowering, head);
    if (tests_first) {
        leave_unless(lowering, parts.condition, function->on_break.label);
    }
    gw_lower_statement(lowering, parts.body, false);
    gw_place_label(lowering, function->on_continue.label);
    gw_lower_statement(lowering, parts.step, false);
    if (tests_first) {
        gw_emit_jump(lowering, head);
    } else if (!is_literally_false(parts.condition)) { /* `do ... while (0)` is no loop */
        leave_unless(lowering, parts.condition, function->on_break.label);
        gw_emit_jump(lowering, head);
    }
    gw_place_label(lowering, function->on_break.label);

    function->on_break = outer_break;
    function->on_continue = outer_continue;
    gw_leave_scope(lowering, scope);
}

static gw_register compare_with(gw_lowering *lowering, gw_operation operation, gw_register value, gw_number_type type,
                                CXCursor constant) {
    int64_t bound = 0;
    gw_integer_constant(constant, &bound);
    return gw_emit_binary(lowering, operation, type, value, gw_emit_int(lowering, bound, type));
}

/* case value: or GNU's case low ... high: */
static void dispatch_case(gw_lowering *lowering, CXCursor label, CXCursor subject, gw_register value) {
    g_autoptr(GArray) parts = gw_children(label);
    gw_register first_free = lowering->function.next_register;
    gw_number_type type = gw_value_type(subject).scalar;
    gw_label target = gw_label_of(lowering, label);
    CXCursor low = gw_cursor_at(parts, 0);
    if (parts->len == 2) {
        gw_emit_jump_if(lowering, compare_with(lowering, GW_OP_EQUAL, value, type, low), subject, target);
    } else {
        gw_label next = gw_new_label(lowering);
        gw_emit_jump_if(lowering, compare_with(lowering, GW_OP_LESS, value, type, low), subject, next);
        gw_register within = compare_with(lowering, GW_OP_LESS_EQUAL, value, type, gw_cursor_at(parts, 1));
        gw_emit_jump_if(lowering, within, subject, target);
        gw_place_label(lowering, next);
    }
    lowering->function.next_register = first_free;
}

void gw_lower_switch(gw_lowering *lowering, CXCursor statement) {
    gw_function_state *function = &lowering->function;
    g_autoptr(GArray) parts = gw_children(statement);
    g_autoptr(GArray) cases = gw_descendants(statement, CXCursor_CaseStmt, CXCursor_SwitchStmt);
    g_autoptr(GArray) defaults = gw_descendants(statement, CXCursor_DefaultStmt, CXCursor_SwitchStmt);
    gw_jump_target outer_break = function->on_break;
    gw_jump_target exit = new_target(lowering);

    gw_register first_free = function->next_register;
    gw_register value = gw_lower_value(lowering, gw_cursor_at(parts, 0));
    for (guint i = 0; i < cases->len; i++) {
        dispatch_case(lowering, gw_cursor_at(cases, i), gw_cursor_at(parts, 0), value);
    }
    gw_emit_jump(lowering, defaults->len ? gw_label_of(lowering, gw_cursor_at(defaults, 0)) : exit.label);
    function->next_register = first_free;

    function->on_break = exit;
    gw_lower_statement(lowering, gw_cursor_at(parts, 1), false);
    function->on_break = outer_break;
    gw_place_label(lowering, exit.label);
}

/* The statement that `goto label` or `&&label` names. */
static CXCursor named_statement(CXCursor mention) {
    g_autoptr(GArray) children = gw_children(mention);
    return clang_getCursorReferenced(gw_cursor_at(children, 0));
}

static gw_register emit_label_address(gw_lowering *lowering, CXCursor labelled) {
    uint32_t number = g_hash_table_size(lowering->label_addresses) + 1;
    if (!gw_cursor_map_get(lowering->label_addresses, labelled, &number)) {
        gw_cursor_map_put(lowering->label_addresses, labelled, number);
    }
    return gw_emit_int(lowering, number, GW_TYPE_ADDRESS);
}

gw_register gw_lower_label_address(gw_lowering *lowering, CXCursor expression) {
    return emit_label_address(lowering, named_statement(expression));
}

/* goto *address */
static void lower_computed_goto(gw_lowering *lowering, CXCursor statement) {
    gw_register address = gw_lower_value(lowering, gw_last_operand(statement));
    g_autoptr(GArray) mentions =
        gw_descendants(lowering->function.declaration, CXCursor_AddrLabelExpr, CXCursor_InvalidCode);
    for (guint i = 0; i < mentions->len; i++) {
        CXCursor labelled = named_statement(gw_cursor_at(mentions, i));
        gw_register matches =
            gw_emit_binary(lowering, GW_OP_EQUAL, GW_TYPE_ADDRESS, address, emit_label_address(lowering, labelled));
        gw_emit_jump_if(lowering, matches, statement, gw_label_of(lowering, labelled));
    }
    gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_HALT});
}

static void lower_return(gw_lowering *lowering, CXCursor statement) {
    gw_ir_instruction instruction = {.opcode = GW_IR_RETURN, .a = GW_IR_NONE};
    CXCursor result = gw_last_operand(statement);
    if (!clang_Cursor_isNull(result)) {
        gw_c_type type = gw_value_type(result);
        instruction.a = gw_lower_value(lowering, result);
        instruction.imm = type.class == GW_TYPE_RECORD ? gw_size_of(type) : 0;
    }
    gw_emit_cleanups(lowering, 0);
    gw_emit(lowering, instruction);
}

void gw_lower_jump(gw_lowering *lowering, CXCursor statement) {
    if (statement.kind == CXCursor_ReturnStmt) {
        lower_return(lowering, statement);
        return;
    }
    if (statement.kind == CXCursor_IndirectGotoStmt) {
        lower_computed_goto(lowering, statement);
        return;
    }
    gw_jump_target target = lowering->function.on_break;
    if (statement.kind == CXCursor_ContinueStmt) {
        target = lowering->function.on_continue;
    } else if (statement.kind == CXCursor_GotoStmt) {
        CXCursor labelled = named_statement(statement);
        target = (gw_jump_target){gw_label_of(lowering, labelled), gw_cleanups_pending_at(lowering, labelled)};
    }
    gw_emit_cleanups(lowering, target.cleanup_count);
    gw_emit_jump(lowering, target.label);
}
