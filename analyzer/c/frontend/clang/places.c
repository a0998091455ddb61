/* Lvalues: variables, members, elements, dereferences and compound literals. */
#include "analyzer/c/frontend/clang/lowering.h"

bool gw_is_place(CXCursor expression) {
    expression = gw_without_parentheses(expression);
    switch (expression.kind) {
    case CXCursor_DeclRefExpr:
        return clang_getCursorReferenced(expression).kind != CXCursor_EnumConstantDecl;
    case CXCursor_UnaryOperator:
        return clang_getCursorUnaryOperatorKind(expression) == CXUnaryOperator_Deref;
    case CXCursor_MemberRefExpr:
    case CXCursor_ArraySubscriptExpr:
    case CXCursor_CompoundLiteralExpr:
        return true;
    default:
        return false;
    }
}

gw_place gw_variable_place(gw_lowering *lowering, CXCursor declaration) {
    gw_place place = {.type = gw_variable_type(declaration)};
    uint32_t local = 0;
    if (gw_cursor_map_get(lowering->function.locals, declaration, &local)) {
        place.address = gw_emit_local(lowering, local);
    } else {
        place.address = gw_emit_symbol(lowering, gw_symbol_of(lowering, declaration));
    }
    return place;
}

gw_place gw_member_place(gw_lowering *lowering, gw_register record, const gw_member *member) {
    return (gw_place){.address = gw_emit_offset(lowering, record, member->bit_offset / 8),
                      .type = member->type,
                      .bit = (uint8_t)(member->bit_width ? 1 + member->bit_offset % 8 : 0),
                      .bit_width = member->bit_width,
                      .is_member = true};
}

/* base.field or base->field. libclang leaves out the anonymous members in between. */
static gw_place lower_member(gw_lowering *lowering, CXCursor expression) {
    CXCursor base = gw_last_operand(expression);
    CXCursor field = clang_getCursorReferenced(expression);
    gw_place place = {.address = gw_lower_value(lowering, base), .type = gw_value_type(base)};
    if (gw_is_pointer(place.type)) {
        place.type = gw_element_type(place.type);
    }
    for (int index;
         place.type.class == GW_TYPE_RECORD && (index = gw_member_index(&lowering->layouts, place.type, field)) >= 0;) {
        const gw_member *member = &g_array_index(gw_members(&lowering->layouts, place.type), gw_member, index);
        place = gw_member_place(lowering, place.address, member);
        if (clang_equalCursors(member->declaration, field)) {
            return place;
        }
    }
    return (gw_place){.address = gw_emit_unknown(lowering), .type = gw_type_of(expression)};
}

/* 0 unless the expression is an array that has decayed. */
static uint32_t known_length(CXCursor pointer) {
    CXCursor array = gw_without_implicit_casts(pointer);
    if (!gw_is_place(array)) {
        return 0;
    }
    bool is_variable = array.kind == CXCursor_DeclRefExpr;
    int64_t length = gw_length_of(is_variable ? gw_variable_type(clang_getCursorReferenced(array)) : gw_type_of(array));
    /* A last member of length 1 is the old way to write a flexible array. */
    bool may_be_flexible = array.kind == CXCursor_MemberRefExpr && length == 1;
    return may_be_flexible || length >= UINT32_MAX ? 0 : (uint32_t)length;
}

/* pointer[index] or index[pointer] */
static gw_place lower_element(gw_lowering *lowering, CXCursor expression) {
    g_autoptr(GArray) operands = gw_operands(expression);
    gw_register values[] = {gw_lower_value(lowering, gw_cursor_at(operands, 0)), 0};
    values[1] = gw_lower_value(lowering, gw_cursor_at(operands, 1));
    guint pointer = gw_is_pointer(gw_value_type(gw_cursor_at(operands, 1))) ? 1 : 0;
    gw_place place = {.type = gw_type_of(expression)};
    place.address = gw_emit_value(
        lowering, (gw_ir_instruction){.opcode = GW_IR_INDEX,
                                      .type = gw_is_real(place.type) ? place.type.scalar : GW_TYPE_ADDRESS,
                                      .a = values[pointer],
                                      .b = values[1 - pointer],
                                      .c = known_length(gw_cursor_at(operands, pointer)),
                                      .imm = gw_stride_of(place.type)});
    return place;
}

/* (type){...}, which in the initializer of a global lives as long as the global. */
static gw_place lower_compound_literal(gw_lowering *lowering, CXCursor expression) {
    gw_place place = {.type = gw_type_of(expression)};
    if (lowering->function.declaration.kind == CXCursor_VarDecl) {
        place.address = gw_emit_symbol(lowering, gw_new_nameless_global(lowering));
    } else {
        place.address = gw_emit_local(lowering, gw_new_local(lowering, clang_getNullCursor(), place.type));
    }
    gw_lower_initializer(lowering, place, gw_last_operand(expression));
    return place;
}

gw_place gw_lower_place(gw_lowering *lowering, CXCursor expression) {
    expression = gw_without_parentheses(expression);
    gw_c_type type = gw_type_of(expression);
    if (!gw_is_place(expression)) {
        /* A string literal is its own address. The rest, such as `__real__ z`, have none that we know. */
        gw_register value = gw_lower_value(lowering, expression);
        bool is_address = type.class != GW_TYPE_SCALAR && type.class != GW_TYPE_OPAQUE;
        return (gw_place){.address = is_address ? value : gw_emit_unknown(lowering), .type = type};
    }
    switch (expression.kind) {
    case CXCursor_DeclRefExpr:
        return gw_variable_place(lowering, clang_getCursorReferenced(expression));
    case CXCursor_MemberRefExpr:
        return lower_member(lowering, expression);
    case CXCursor_ArraySubscriptExpr:
        return lower_element(lowering, expression);
    case CXCursor_CompoundLiteralExpr:
        return lower_compound_literal(lowering, expression);
    default:
        return (gw_place){.address = gw_lower_value(lowering, gw_last_operand(expression)), .type = type};
    }
}

gw_register gw_address_of(gw_lowering *lowering, gw_place place) {
    bool may_be_flexible = place.type.class == GW_TYPE_ARRAY && gw_length_of(place.type) <= 1;
    if (!place.is_member || may_be_flexible) {
        return place.address;
    }
    return gw_emit_value(
        lowering, (gw_ir_instruction){.opcode = GW_IR_MEMBER, .a = place.address, .imm = gw_size_of(place.type)});
}

gw_register gw_load(gw_lowering *lowering, gw_place place) {
    switch (place.type.class) {
    case GW_TYPE_SCALAR:
        return gw_emit_value(
            lowering,
            (gw_ir_instruction){.opcode = GW_IR_LOAD, .type = place.type.scalar, .bit = place.bit, .a = place.address});
    case GW_TYPE_VOID:
    case GW_TYPE_OPAQUE:
        return gw_emit_unknown(lowering);
    case GW_TYPE_ARRAY:
        return gw_address_of(lowering, place);
    default:
        return place.address;
    }
}

/* What a bit-field keeps of a value. */
static gw_register fit_to_width(gw_lowering *lowering, gw_place place, gw_register value) {
    gw_number_type type = place.type.scalar;
    if (type == GW_TYPE_BOOL || place.bit_width >= gw_size_of(place.type) * 8) {
        return value;
    }
    uint64_t sign = UINT64_C(1) << (place.bit_width - 1);
    value = gw_emit_binary(lowering, GW_OP_AND, type, value, gw_emit_int(lowering, (int64_t)(2 * sign - 1), type));
    if (type == GW_TYPE_I8 || type == GW_TYPE_I16 || type == GW_TYPE_I32 || type == GW_TYPE_I64) {
        gw_register sign_bit = gw_emit_int(lowering, (int64_t)sign, type);
        value = gw_emit_binary(lowering, GW_OP_XOR, type, value, sign_bit);
        value = gw_emit_binary(lowering, GW_OP_SUBTRACT, type, value, sign_bit);
    }
    return value;
}

void gw_store(gw_lowering *lowering, gw_place place, gw_register value) {
    if (place.type.class == GW_TYPE_SCALAR) {
        value = place.bit_width ? fit_to_width(lowering, place, value) : value;
        gw_emit(
            lowering,
            (gw_ir_instruction){
                .opcode = GW_IR_STORE, .type = place.type.scalar, .bit = place.bit, .a = place.address, .b = value});
    } else if (place.type.class == GW_TYPE_OPAQUE) {
        gw_forget(lowering, place);
    } else {
        gw_emit(lowering, (gw_ir_instruction){
                              .opcode = GW_IR_COPY, .a = place.address, .b = value, .imm = gw_size_of(place.type)});
    }
}

void gw_forget(gw_lowering *lowering, gw_place place) {
    gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_FORGET, .a = place.address, .imm = gw_size_of(place.type)});
}
