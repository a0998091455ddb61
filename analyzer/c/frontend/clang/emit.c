/* Appending instructions, labels and locals to the function at hand. */
#include "analyzer/c/frontend/clang/lowering.h"

void gw_begin_function(gw_lowering *lowering, CXCursor declaration, uint32_t symbol) {
    lowering->function = (gw_function_state){
        .declaration = declaration,
        .record = {.symbol = symbol,
                   .range = gw_range_add(&lowering->ranges, declaration),
                   .first_instruction = lowering->builder->instructions->len,
                   .first_local = lowering->builder->locals->len},
        .locals = gw_cursor_map_new(),
        .labels = gw_cursor_map_new(),
        .positions = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .cleanups = g_array_new(FALSE, FALSE, sizeof(gw_cleanup)),
    };
}

static uint32_t next_position(const gw_lowering *lowering) {
    return lowering->builder->instructions->len - lowering->function.record.first_instruction;
}

/* Until now, jumps have held labels. */
static void resolve_labels(gw_lowering *lowering) {
    GArray *code = lowering->builder->instructions;
    const GArray *positions = lowering->function.positions;
    for (guint i = lowering->function.record.first_instruction; i < code->len; i++) {
        gw_ir_instruction *at = &g_array_index(code, gw_ir_instruction, i);
        if (at->opcode == GW_IR_JUMP || at->opcode == GW_IR_BRANCH) {
            at->b = g_array_index(positions, uint32_t, at->b);
        }
        if (at->opcode == GW_IR_BRANCH) {
            at->c = g_array_index(positions, uint32_t, at->c);
        }
    }
}

void gw_end_function(gw_lowering *lowering) {
    gw_function_state *function = &lowering->function;
    gw_ir_builder *builder = lowering->builder;
    gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_RETURN, .a = GW_IR_NONE});
    resolve_labels(lowering);
    function->record.instruction_count = next_position(lowering);
    g_array_index(builder->symbols, gw_ir_symbol, function->record.symbol).function = builder->functions->len;
    g_array_append_val(builder->functions, function->record);

    g_hash_table_unref(function->locals);
    g_hash_table_unref(function->labels);
    g_array_unref(function->positions);
    g_array_unref(function->cleanups);
    g_clear_pointer(&function->for_shapes, g_hash_table_unref);
}

void gw_give_up(gw_lowering *lowering, CXCursor cursor, const char *reason) {
    if (!lowering->failure) {
        uint32_t index = gw_range_add(&lowering->ranges, cursor);
        const gw_ir_range *range = &g_array_index(lowering->builder->ranges, gw_ir_range, index);
        lowering->failure = g_strdup_printf("%s:%u:%u: error: %s", lowering->builder->strings->str + range->file,
                                            range->first_line, range->first_column, reason);
    }
}

gw_register gw_new_register(gw_lowering *lowering) {
    gw_function_state *function = &lowering->function;
    function->record.register_count = MAX(function->record.register_count, function->next_register + 1);
    return function->next_register++;
}

void gw_emit(gw_lowering *lowering, gw_ir_instruction instruction) {
    if (instruction.opcode != GW_IR_BRANCH && instruction.opcode != GW_IR_CALL) {
        instruction.range = GW_IR_NONE;
    }
    g_array_append_val(lowering->builder->instructions, instruction);
}

gw_register gw_emit_value(gw_lowering *lowering, gw_ir_instruction instruction) {
    instruction.dst = gw_new_register(lowering);
    gw_emit(lowering, instruction);
    return instruction.dst;
}

gw_register gw_emit_int(gw_lowering *lowering, int64_t value, gw_number_type type) {
    return gw_emit_value(lowering, (gw_ir_instruction){.opcode = GW_IR_INT, .type = type, .imm = value});
}

gw_register gw_emit_unknown(gw_lowering *lowering) {
    return gw_emit_value(lowering, (gw_ir_instruction){.opcode = GW_IR_UNKNOWN, .type = GW_TYPE_I64});
}

gw_register gw_emit_binary(gw_lowering *lowering, gw_operation operation, gw_number_type type, gw_register left,
                           gw_register right) {
    return gw_emit_value(
        lowering,
        (gw_ir_instruction){.opcode = GW_IR_BINARY, .operation = operation, .type = type, .a = left, .b = right});
}

gw_register gw_emit_offset(gw_lowering *lowering, gw_register address, int64_t bytes) {
    if (bytes == 0) {
        return address;
    }
    return gw_emit_value(lowering, (gw_ir_instruction){.opcode = GW_IR_OFFSET, .a = address, .imm = bytes});
}

void gw_emit_move(gw_lowering *lowering, gw_register target, gw_register source) {
    gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_MOVE, .dst = target, .a = source});
}

gw_label gw_new_label(gw_lowering *lowering) {
    uint32_t unplaced = GW_IR_NONE;
    g_array_append_val(lowering->function.positions, unplaced);
    return lowering->function.positions->len - 1;
}

gw_label gw_label_of(gw_lowering *lowering, CXCursor statement) {
    gw_label label = 0;
    if (!gw_cursor_map_get(lowering->function.labels, statement, &label)) {
        label = gw_new_label(lowering);
        gw_cursor_map_put(lowering->function.labels, statement, label);
    }
    return label;
}

void gw_place_label(gw_lowering *lowering, gw_label label) {
    g_array_index(lowering->function.positions, uint32_t, label) = next_position(lowering);
}

void gw_emit_jump(gw_lowering *lowering, gw_label target) {
    gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_JUMP, .b = target});
}

void gw_emit_branch(gw_lowering *lowering, gw_register condition, CXCursor source, gw_label if_true,
                    gw_label if_false) {
    uint32_t range = gw_range_add(&lowering->ranges, source);
    gw_emit(lowering,
            (gw_ir_instruction){.opcode = GW_IR_BRANCH, .a = condition, .b = if_true, .c = if_false, .range = range});
}

void gw_emit_jump_if(gw_lowering *lowering, gw_register condition, CXCursor source, gw_label target) {
    gw_label onward = gw_new_label(lowering);
    gw_emit_branch(lowering, condition, source, target, onward);
    gw_place_label(lowering, onward);
}

uint32_t gw_new_local(gw_lowering *lowering, CXCursor declaration, gw_c_type type) {
    uint32_t number = lowering->function.record.local_count++;
    int64_t size = gw_size_of(type);
    gw_ir_local local = {.size = size > UINT32_MAX ? 0 : (uint32_t)size,
                         .aggregate = type.class == GW_TYPE_RECORD || type.class == GW_TYPE_ARRAY};
    if (!clang_Cursor_isNull(declaration)) {
        g_autofree char *name = gw_take_string(clang_getCursorSpelling(declaration));
        local.name = gw_ir_intern(lowering->builder, name);
        gw_cursor_map_put(lowering->function.locals, declaration, number);
    }
    g_array_append_val(lowering->builder->locals, local);
    return number;
}

gw_register gw_emit_local(gw_lowering *lowering, uint32_t local) {
    return gw_emit_value(lowering, (gw_ir_instruction){.opcode = GW_IR_LOCAL, .imm = local});
}
