/* Expressions that evaluate only some of their operands. */
#include "analyzer/c/frontend/clang/lowering.h"

/* Returns the previous setting, for the caller to put back. */
static bool set_conditional(gw_lowering *lowering, bool conditional) {
    bool previous = lowering->function.statement->conditional;
    lowering->function.statement->conditional = conditional;
    return previous;
}

static void lower_short_circuit(gw_lowering *lowering, CXCursor condition, bool is_and, gw_label if_true,
                                gw_label if_false) {
    g_autoptr(GArray) operands = gw_operands(condition);
    gw_label undecided = gw_new_label(lowering);
    gw_lower_condition(lowering, gw_cursor_at(operands, 0), is_and ? undecided : if_true,
                       is_and ? if_false : undecided);
    gw_place_label(lowering, undecided);
    bool previous = set_conditional(lowering, true);
    gw_lower_condition(lowering, gw_cursor_at(operands, 1), if_true, if_false);
    set_conditional(lowering, previous);
}

void gw_lower_condition(gw_lowering *lowering, CXCursor condition, gw_label if_true, gw_label if_false) {
    CXCursor inner = gw_without_parentheses(condition);
    enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(inner);
    int64_t constant = 0;
    if (kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr) {
        lower_short_circuit(lowering, inner, kind == CXBinaryOperator_LAnd, if_true, if_false);
    } else if (clang_getCursorUnaryOperatorKind(inner) == CXUnaryOperator_LNot) {
        gw_lower_condition(lowering, gw_last_operand(inner), if_false, if_true);
    } else if (inner.kind == CXCursor_IntegerLiteral && gw_integer_constant(inner, &constant)) {
        /* So that `do ... while (0)` is no loop. */
        gw_emit_jump(lowering, constant ? if_true : if_false);
    } else {
        gw_emit_branch(lowering, gw_lower_value(lowering, inner), inner, if_true, if_false);
    }
}

gw_register gw_lower_truth(gw_lowering *lowering, CXCursor condition) {
    gw_register result = gw_new_register(lowering);
    gw_label if_true = gw_new_label(lowering);
    gw_label if_false = gw_new_label(lowering);
    gw_label end = gw_new_label(lowering);
    gw_lower_condition(lowering, condition, if_true, if_false);
    gw_place_label(lowering, if_true);
    gw_emit_move(lowering, result, gw_emit_int(lowering, 1, GW_TYPE_I32));
    gw_emit_jump(lowering, end);
    gw_place_label(lowering, if_false);
    gw_emit_move(lowering, result, gw_emit_int(lowering, 0, GW_TYPE_I32));
    gw_place_label(lowering, end);
    return result;
}

/* One of the ways in which `result` gets its value. */
static void lower_arm(gw_lowering *lowering, CXCursor arm, gw_register result, gw_label end) {
    bool previous = set_conditional(lowering, true);
    gw_emit_move(lowering, result, gw_lower_value(lowering, arm));
    gw_emit_jump(lowering, end);
    set_conditional(lowering, previous);
}

/* condition ? first : second */
gw_register gw_lower_conditional(gw_lowering *lowering, CXCursor expression) {
    g_autoptr(GArray) operands = gw_operands(expression);
    gw_register result = gw_new_register(lowering);
    gw_label if_true = gw_new_label(lowering);
    gw_label if_false = gw_new_label(lowering);
    gw_label end = gw_new_label(lowering);
    gw_lower_condition(lowering, gw_cursor_at(operands, 0), if_true, if_false);
    gw_place_label(lowering, if_true);
    lower_arm(lowering, gw_cursor_at(operands, 1), result, end);
    gw_place_label(lowering, if_false);
    lower_arm(lowering, gw_cursor_at(operands, 2), result, end);
    gw_place_label(lowering, end);
    return result;
}

/* first ?: second */
gw_register gw_lower_or_else(gw_lowering *lowering, CXCursor first, CXCursor second, gw_c_type type) {
    gw_register result = gw_new_register(lowering);
    gw_label end = gw_new_label(lowering);
    gw_register tested = gw_lower_value_as(lowering, first, type);
    gw_emit_move(lowering, result, tested);
    gw_emit_jump_if(lowering, tested, first, end);
    lower_arm(lowering, second, result, end);
    gw_place_label(lowering, end);
    return result;
}

/* libclang does not say which association was selected. It has the whole expression's type, and if several have, any
 * of them may run. */
gw_register gw_lower_generic_selection(gw_lowering *lowering, CXCursor expression) {
    g_autoptr(GArray) candidates = gw_operands(expression);
    gw_c_type type = gw_type_of(expression);
    g_array_remove_index(candidates, 0);
    for (guint i = candidates->len; i-- > 0;) {
        if (!clang_equalTypes(gw_type_of(gw_cursor_at(candidates, i)).clang, type.clang)) {
            g_array_remove_index(candidates, i);
        }
    }
    if (candidates->len == 1) {
        return gw_lower_value(lowering, gw_cursor_at(candidates, 0));
    }
    g_autoptr(GArray) calls = gw_descendants(expression, CXCursor_CallExpr, CXCursor_InvalidCode);
    int64_t constant = 0;
    if (calls->len == 0 && gw_integer_constant(expression, &constant)) {
        return gw_emit_int(lowering, constant, type.scalar);
    }
    gw_register result = gw_emit_unknown(lowering);
    gw_label end = gw_new_label(lowering);
    for (guint i = 0; i < candidates->len; i++) {
        gw_label next = gw_new_label(lowering);
        if (i + 1 < candidates->len) {
            gw_emit_jump_if(lowering, gw_emit_unknown(lowering), expression, next);
        }
        lower_arm(lowering, gw_cursor_at(candidates, i), result, end);
        gw_place_label(lowering, next);
    }
    gw_place_label(lowering, end);
    return result;
}
