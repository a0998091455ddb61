/* Calls, with what a fix needs to know about their text. */
#include "analyzer/c/frontend/clang/lowering.h"

static gw_ir_argument lower_argument(gw_lowering *lowering, CXCursor expression) {
    gw_c_type type = gw_value_type(expression);
    gw_ir_argument argument = {.value = gw_lower_value(lowering, expression)};
    argument.size = type.class == GW_TYPE_RECORD ? (uint32_t)gw_size_of(type) : 0;
    argument.range = gw_range_add(&lowering->ranges, expression);
    argument.flags = gw_points_to_const(type) ? GW_IR_ARGUMENT_READ_ONLY : 0;
    return argument;
}

static void describe_statement(gw_lowering *lowering, gw_ir_call *call) {
    gw_statement *statement = lowering->function.statement;
    CXCursor cursor = statement->cursor;
    if (statement->range == GW_IR_NONE) {
        statement->range = gw_range_add_statement(&lowering->ranges, cursor);
        statement->is_simple = clang_isExpression(cursor.kind) || cursor.kind == CXCursor_DeclStmt ||
                               gw_is_one_macro_use(&lowering->ranges, cursor);
    }
    call->statement = statement->range;
    call->flags |= statement->in_block && statement->is_simple ? GW_IR_CALL_IN_BLOCK : 0;
    call->flags |= statement->conditional ? GW_IR_CALL_CONDITIONAL : 0;
}

static gw_register emit_call(gw_lowering *lowering, gw_ir_call call, const gw_ir_argument *arguments,
                             gw_c_type result) {
    gw_ir_builder *builder = lowering->builder;
    call.first_argument = builder->arguments->len;
    g_array_append_vals(builder->arguments, arguments, call.argument_count);
    call.flags |= gw_is_pointer(result) ? GW_IR_CALL_RETURNS_ADDRESS : 0;
    call.result_address = GW_IR_NONE;
    if (result.class == GW_TYPE_RECORD) {
        call.result_address = gw_emit_local(lowering, gw_new_local(lowering, clang_getNullCursor(), result));
        call.result_size = (uint32_t)gw_size_of(result);
    }
    g_array_append_val(builder->calls, call);

    gw_register value = result.class == GW_TYPE_SCALAR ? gw_new_register(lowering) : GW_IR_NONE;
    gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_CALL,
                                          .type = result.scalar,
                                          .dst = value,
                                          .range = call.range,
                                          .imm = builder->calls->len - 1});
    if (result.class == GW_TYPE_SCALAR) {
        return value;
    }
    return result.class == GW_TYPE_RECORD ? call.result_address : gw_emit_unknown(lowering);
}

gw_register gw_lower_call(gw_lowering *lowering, CXCursor expression) {
    g_autoptr(GArray) operands = gw_operands(expression);
    CXCursor callee = gw_cursor_at(operands, 0);
    gw_ir_call call = {.callee = gw_lower_value(lowering, callee), .argument_count = operands->len - 1};
    g_autofree gw_ir_argument *arguments = g_new(gw_ir_argument, call.argument_count);
    for (uint32_t i = 0; i < call.argument_count; i++) {
        arguments[i] = lower_argument(lowering, gw_cursor_at(operands, i + 1));
    }
    call.range = gw_range_add(&lowering->ranges, expression);
    call.flags = gw_call_is_written_out(&lowering->ranges, expression, callee) ? 0 : GW_IR_CALL_FROM_MACRO;
    describe_statement(lowering, &call);
    gw_register result = emit_call(lowering, call, arguments, gw_value_type(expression));

    CXCursor name = gw_without_implicit_casts(callee);
    CXCursor function = name.kind == CXCursor_DeclRefExpr ? clang_getCursorReferenced(name) : name;
    if (function.kind == CXCursor_FunctionDecl && gw_never_returns(lowering, function)) {
        gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_HALT});
    }
    return result;
}

void gw_emit_implied_call(gw_lowering *lowering, CXCursor function, gw_register argument, CXCursor site) {
    gw_ir_call call = {.callee = gw_emit_symbol(lowering, gw_symbol_of(lowering, function)),
                       .argument_count = 1,
                       .range = gw_range_add(&lowering->ranges, site),
                       .statement = GW_IR_NONE,
                       .flags = GW_IR_CALL_FROM_MACRO};
    emit_call(lowering, call, &(gw_ir_argument){.value = argument, .range = GW_IR_NONE},
              gw_classify(clang_getCursorResultType(function)));
}
