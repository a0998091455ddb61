/* Values: the choice by kind of expression, constants and conversions. */
#include "analyzer/c/frontend/clang/lowering.h"

#include <string.h>

gw_register gw_convert(gw_lowering *lowering, gw_register value, gw_c_type from, gw_c_type to) {
    if (to.class != GW_TYPE_SCALAR || from.class != GW_TYPE_SCALAR || from.scalar == to.scalar) {
        return value;
    }
    return gw_emit_value(lowering, (gw_ir_instruction){.opcode = GW_IR_CONVERT, .type = to.scalar, .a = value});
}

gw_register gw_lower_value_as(gw_lowering *lowering, CXCursor expression, gw_c_type type) {
    gw_register value = gw_lower_value(lowering, expression);
    gw_c_type from = gw_value_type(expression);
    if (type.class == GW_TYPE_RECORD && from.class == GW_TYPE_SCALAR) { /* GNU's cast to a union */
        gw_register address = gw_emit_local(lowering, gw_new_local(lowering, clang_getNullCursor(), type));
        gw_store(lowering, (gw_place){.address = address, .type = from}, value);
        return address;
    }
    return type.class == GW_TYPE_OPAQUE ? gw_emit_unknown(lowering) : gw_convert(lowering, value, from, type);
}

char *gw_string_literal_text(CXCursor literal) {
    g_autofree char *spelling = gw_take_string(clang_getCursorSpelling(literal));
    char *quote = g_str_has_prefix(spelling, "u8") ? spelling + 2 : spelling;
    size_t length = strlen(quote);
    if (length < 2 || quote[0] != '"') {
        return NULL;
    }
    quote[length - 1] = '\0';
    return g_strcompress(quote + 1);
}

gw_register gw_emit_string(gw_lowering *lowering, const char *text) {
    return gw_emit_value(lowering,
                         (gw_ir_instruction){.opcode = GW_IR_STRING, .imm = gw_ir_intern(lowering->builder, text)});
}

static gw_register lower_string(gw_lowering *lowering, CXCursor literal) {
    g_autofree char *text = gw_string_literal_text(literal);
    return text ? gw_emit_string(lowering, text) : gw_emit_unknown(lowering);
}

/* For expressions without side effects. GW_IR_NONE if it is not a constant. */
static gw_register try_constant(gw_lowering *lowering, CXCursor expression) {
    gw_c_type type = gw_type_of(expression);
    gw_ir_instruction constant = {.opcode = GW_IR_INT, .type = type.scalar};
    double real = 0;
    if (gw_is_real(type) && gw_real_constant(expression, &real)) {
        constant.opcode = GW_IR_FLOAT;
        memcpy(&constant.imm, &real, sizeof real);
    } else if (type.class != GW_TYPE_SCALAR || !gw_integer_constant(expression, &constant.imm)) {
        return GW_IR_NONE;
    }
    return gw_emit_value(lowering, constant);
}

static gw_register lower_constant(gw_lowering *lowering, CXCursor expression) {
    gw_register value = try_constant(lowering, expression);
    return value == GW_IR_NONE ? gw_emit_unknown(lowering) : value;
}

/* Whatever is left, such as an atomic operation: it may write through the pointers that it is given. */
static gw_register lower_unknown_operation(gw_lowering *lowering, const GArray *operands) {
    for (guint i = 0; i < operands->len; i++) {
        gw_c_type type = gw_value_type(gw_cursor_at(operands, i));
        gw_register value = gw_lower_value(lowering, gw_cursor_at(operands, i));
        if (gw_is_pointer(type) && !gw_points_to_const(type) && gw_element_type(type).class == GW_TYPE_SCALAR) {
            gw_forget(lowering, (gw_place){.address = value, .type = gw_element_type(type)});
        }
    }
    return gw_emit_unknown(lowering);
}

static bool is_va_list(CXCursor expression) {
    CXCursor list = gw_without_implicit_casts(expression);
    g_autofree char *type = gw_take_string(clang_getTypeSpelling(gw_type_of(list).clang));
    return strstr(type, "__va_list") != NULL;
}

/* libclang gives these no kinds of their own, so they are told apart by their operands. */
static gw_register lower_unexposed(gw_lowering *lowering, CXCursor expression) {
    gw_c_type type = gw_value_type(expression);
    if (gw_is_implicit_cast(expression)) {
        return gw_lower_value_as(lowering, gw_last_operand(expression), type);
    }
    g_autoptr(GArray) operands = gw_operands(expression);
    CXCursor first = gw_cursor_at(operands, 0);
    CXCursor last = gw_cursor_at(operands, operands->len - 1);
    int64_t choice = 0;
    if (operands->len == 4 && gw_start_together(expression, first) && type.class != GW_TYPE_VOID) { /* first ?: last */
        return gw_lower_or_else(lowering, first, last, type);
    }
    if (operands->len == 3 && gw_integer_constant(first, &choice)) { /* __builtin_choose_expr */
        return gw_lower_value(lowering, gw_cursor_at(operands, choice ? 1 : 2));
    }
    if (operands->len > 0 && is_va_list(last)) { /* va_arg */
        return gw_emit_value(lowering, (gw_ir_instruction){.opcode = GW_IR_VARIADIC, .type = type.scalar});
    }
    gw_register constant = try_constant(lowering, expression); /* offsetof and the like */
    return constant == GW_IR_NONE ? lower_unknown_operation(lowering, operands) : constant;
}

gw_register gw_lower_value(gw_lowering *lowering, CXCursor expression) {
    expression = gw_without_parentheses(expression);
    if (gw_is_place(expression)) {
        return gw_load(lowering, gw_lower_place(lowering, expression));
    }
    switch (expression.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
    case CXCursor_DeclRefExpr: /* an enumerator */
    case CXCursor_UnaryExpr:   /* sizeof and alignof */
        return lower_constant(lowering, expression);
    case CXCursor_CXXNullPtrLiteralExpr:
        return gw_emit_int(lowering, 0, GW_TYPE_ADDRESS);
    case CXCursor_StringLiteral:
        return lower_string(lowering, expression);
    case CXCursor_CStyleCastExpr:
        return gw_lower_value_as(lowering, gw_last_operand(expression), gw_value_type(expression));
    case CXCursor_UnaryOperator:
        return gw_lower_unary(lowering, expression);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        return gw_lower_binary(lowering, expression);
    case CXCursor_ConditionalOperator:
        return gw_lower_conditional(lowering, expression);
    case CXCursor_GenericSelectionExpr:
        return gw_lower_generic_selection(lowering, expression);
    case CXCursor_CallExpr:
        return gw_lower_call(lowering, expression);
    case CXCursor_StmtExpr:
        return gw_lower_statement_expression(lowering, expression);
    case CXCursor_AddrLabelExpr:
        return gw_lower_label_address(lowering, expression);
    case CXCursor_UnexposedExpr:
        return lower_unexposed(lowering, expression);
    default: {
        g_autoptr(GArray) operands = gw_operands(expression);
        return lower_unknown_operation(lowering, operands);
    }
    }
}
