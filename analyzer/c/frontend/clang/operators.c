/* Unary and binary operators, with assignment and pointer arithmetic. */
#include "analyzer/c/frontend/clang/lowering.h"

typedef struct {
    gw_register value;
    gw_c_type type;
} operand;

static const gw_operation operations[] = {
    [CXBinaryOperator_Mul] = GW_OP_MULTIPLY,    [CXBinaryOperator_MulAssign] = GW_OP_MULTIPLY,
    [CXBinaryOperator_Div] = GW_OP_DIVIDE,      [CXBinaryOperator_DivAssign] = GW_OP_DIVIDE,
    [CXBinaryOperator_Rem] = GW_OP_REMAINDER,   [CXBinaryOperator_RemAssign] = GW_OP_REMAINDER,
    [CXBinaryOperator_Add] = GW_OP_ADD,         [CXBinaryOperator_AddAssign] = GW_OP_ADD,
    [CXBinaryOperator_Sub] = GW_OP_SUBTRACT,    [CXBinaryOperator_SubAssign] = GW_OP_SUBTRACT,
    [CXBinaryOperator_Shl] = GW_OP_SHIFT_LEFT,  [CXBinaryOperator_ShlAssign] = GW_OP_SHIFT_LEFT,
    [CXBinaryOperator_Shr] = GW_OP_SHIFT_RIGHT, [CXBinaryOperator_ShrAssign] = GW_OP_SHIFT_RIGHT,
    [CXBinaryOperator_And] = GW_OP_AND,         [CXBinaryOperator_AndAssign] = GW_OP_AND,
    [CXBinaryOperator_Xor] = GW_OP_XOR,         [CXBinaryOperator_XorAssign] = GW_OP_XOR,
    [CXBinaryOperator_Or] = GW_OP_OR,           [CXBinaryOperator_OrAssign] = GW_OP_OR,
    [CXBinaryOperator_LT] = GW_OP_LESS,         [CXBinaryOperator_LE] = GW_OP_LESS_EQUAL,
    [CXBinaryOperator_GT] = GW_OP_GREATER,      [CXBinaryOperator_GE] = GW_OP_GREATER_EQUAL,
    [CXBinaryOperator_EQ] = GW_OP_EQUAL,        [CXBinaryOperator_NE] = GW_OP_NOT_EQUAL,
};

static operand lower_operand(gw_lowering *lowering, CXCursor expression) {
    return (operand){gw_lower_value(lowering, expression), gw_value_type(expression)};
}

static gw_register emit_unary(gw_lowering *lowering, gw_operation operation, gw_number_type type, gw_register value) {
    return gw_emit_value(lowering,
                         (gw_ir_instruction){.opcode = GW_IR_UNARY, .operation = operation, .type = type, .a = value});
}

static gw_register advance_pointer(gw_lowering *lowering, operand pointer, gw_register count, bool backwards) {
    if (backwards) {
        count = emit_unary(lowering, GW_OP_NEGATE, GW_TYPE_I64, count);
    }
    int64_t stride = gw_stride_of(gw_element_type(pointer.type));
    return gw_emit_value(lowering,
                         (gw_ir_instruction){.opcode = GW_IR_INDEX, .a = pointer.value, .b = count, .imm = stride});
}

static gw_register pointer_distance(gw_lowering *lowering, operand left, operand right) {
    gw_register bytes = gw_emit_binary(lowering, GW_OP_SUBTRACT, GW_TYPE_I64, left.value, right.value);
    gw_register stride = gw_emit_int(lowering, gw_stride_of(gw_element_type(left.type)), GW_TYPE_I64);
    return gw_emit_binary(lowering, GW_OP_DIVIDE, GW_TYPE_I64, bytes, stride);
}

/* The operands have been through the usual conversions, so the left one's type is the operation's. */
static gw_register apply(gw_lowering *lowering, gw_operation operation, operand left, operand right) {
    if (left.type.class != GW_TYPE_SCALAR || right.type.class != GW_TYPE_SCALAR) {
        return gw_emit_unknown(lowering);
    }
    if (operation == GW_OP_SUBTRACT && gw_is_pointer(right.type)) {
        return pointer_distance(lowering, left, right);
    }
    if (operation == GW_OP_ADD && gw_is_pointer(right.type)) {
        return advance_pointer(lowering, right, left.value, false);
    }
    if ((operation == GW_OP_ADD || operation == GW_OP_SUBTRACT) && gw_is_pointer(left.type)) {
        return advance_pointer(lowering, left, right.value, operation == GW_OP_SUBTRACT);
    }
    return gw_emit_binary(lowering, operation, left.type.scalar, left.value, right.value);
}

/* place = place `operation` right. Returns the new value, or the old one. */
static gw_register update(gw_lowering *lowering, gw_place place, gw_operation operation, operand right,
                          bool yields_old) {
    gw_register old = gw_load(lowering, place);
    bool keeps_type = gw_is_pointer(place.type) || operation == GW_OP_SHIFT_LEFT || operation == GW_OP_SHIFT_RIGHT;
    gw_c_type working_type = keeps_type ? place.type : right.type;
    operand left = {gw_convert(lowering, old, place.type, working_type), working_type};
    gw_register result = gw_convert(lowering, apply(lowering, operation, left, right), working_type, place.type);
    gw_store(lowering, place, result);
    return yields_old ? old : result;
}

static gw_register lower_step(gw_lowering *lowering, CXCursor target, gw_operation operation, bool yields_old) {
    gw_place place = gw_lower_place(lowering, target);
    operand one = {gw_emit_int(lowering, 1, GW_TYPE_I32), {.class = GW_TYPE_SCALAR, .scalar = GW_TYPE_I32}};
    if (!gw_is_pointer(place.type) && place.type.scalar > GW_TYPE_I32) {
        one = (operand){gw_convert(lowering, one.value, one.type, place.type), place.type};
    }
    return update(lowering, place, operation, one, yields_old);
}

static gw_register lower_prefix(gw_lowering *lowering, gw_operation operation, CXCursor expression) {
    operand inner = lower_operand(lowering, expression);
    if (inner.type.class != GW_TYPE_SCALAR) {
        return gw_emit_unknown(lowering);
    }
    return emit_unary(lowering, operation, operation == GW_OP_NOT ? GW_TYPE_I32 : inner.type.scalar, inner.value);
}

gw_register gw_lower_unary(gw_lowering *lowering, CXCursor expression) {
    CXCursor inner = gw_last_operand(expression);
    enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(expression);
    switch (kind) {
    case CXUnaryOperator_PostInc:
    case CXUnaryOperator_PreInc:
        return lower_step(lowering, inner, GW_OP_ADD, kind == CXUnaryOperator_PostInc);
    case CXUnaryOperator_PostDec:
    case CXUnaryOperator_PreDec:
        return lower_step(lowering, inner, GW_OP_SUBTRACT, kind == CXUnaryOperator_PostDec);
    case CXUnaryOperator_AddrOf:
        return gw_address_of(lowering, gw_lower_place(lowering, inner));
    case CXUnaryOperator_Plus:
        return gw_lower_value(lowering, inner);
    case CXUnaryOperator_Minus:
        return lower_prefix(lowering, GW_OP_NEGATE, inner);
    case CXUnaryOperator_Not:
        return lower_prefix(lowering, GW_OP_COMPLEMENT, inner);
    case CXUnaryOperator_LNot:
        return lower_prefix(lowering, GW_OP_NOT, inner);
    default:
        gw_lower_value(lowering, inner);
        return gw_emit_unknown(lowering);
    }
}

gw_register gw_lower_binary(gw_lowering *lowering, CXCursor expression) {
    enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(expression);
    if (kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr) {
        return gw_lower_truth(lowering, expression);
    }
    g_autoptr(GArray) operands = gw_operands(expression);
    CXCursor first = gw_cursor_at(operands, 0);
    CXCursor second = gw_cursor_at(operands, 1);
    if (kind == CXBinaryOperator_Assign) {
        gw_register value = gw_lower_value(lowering, second);
        gw_store(lowering, gw_lower_place(lowering, first), value);
        return value;
    }
    if (expression.kind == CXCursor_CompoundAssignOperator) {
        operand right = lower_operand(lowering, second);
        return update(lowering, gw_lower_place(lowering, first), operations[kind], right, false);
    }
    operand left = lower_operand(lowering, first);
    operand right = lower_operand(lowering, second);
    return kind == CXBinaryOperator_Comma ? right.value : apply(lowering, operations[kind], left, right);
}
