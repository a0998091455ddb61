#include "analyzer/c/ir/validate.h"

const gw_ir_form gw_ir_forms[GW_IR_OPCODE_COUNT] = {
    [GW_IR_INT] = {"int", .dst = true},
    [GW_IR_FLOAT] = {"float", .dst = true},
    [GW_IR_STRING] = {"string", .dst = true},
    [GW_IR_UNKNOWN] = {"unknown", .dst = true},
    [GW_IR_LOCAL] = {"local", .dst = true},
    [GW_IR_SYMBOL] = {"symbol", .dst = true},
    [GW_IR_MOVE] = {"move", .dst = true, .a = true},
    [GW_IR_CONVERT] = {"convert", .dst = true, .a = true},
    [GW_IR_UNARY] = {"unary", .dst = true, .a = true},
    [GW_IR_BINARY] = {"binary", .dst = true, .a = true, .b = true},
    [GW_IR_OFFSET] = {"offset", .dst = true, .a = true},
    [GW_IR_INDEX] = {"index", .dst = true, .a = true, .b = true},
    [GW_IR_MEMBER] = {"member", .dst = true, .a = true},
    [GW_IR_LOAD] = {"load", .dst = true, .a = true},
    [GW_IR_STORE] = {"store", .a = true, .b = true},
    [GW_IR_COPY] = {"copy", .a = true, .b = true},
    [GW_IR_ZERO] = {"zero", .a = true},
    [GW_IR_FORGET] = {"forget", .a = true},
    [GW_IR_CALL] = {.name = "call"},
    [GW_IR_JUMP] = {.name = "jump"},
    [GW_IR_BRANCH] = {"branch", .a = true},
    [GW_IR_RETURN] = {.name = "return"},
    [GW_IR_HALT] = {.name = "halt"},
    [GW_IR_VARIADIC] = {"variadic", .dst = true},
};

enum { MAX_REGISTERS = 1 << 24 };

static bool is_optional(uint32_t index, uint32_t count) {
    return index == GW_IR_NONE || index < count;
}

static bool is_slice(uint32_t first, uint32_t length, uint32_t count) {
    return length == 0 || (uint64_t)first + length <= count;
}

static bool is_valid_call(const gw_ir_unit *unit, const gw_ir_call *call, uint32_t registers) {
    if (call->callee >= registers || !is_optional(call->result_address, registers) ||
        call->range >= unit->range_count || !is_optional(call->statement, unit->range_count) ||
        !is_slice(call->first_argument, call->argument_count, unit->argument_count)) {
        return false;
    }
    for (uint32_t i = 0; i < call->argument_count; i++) {
        const gw_ir_argument *argument = &unit->arguments[call->first_argument + i];
        if (argument->value >= registers || !is_optional(argument->range, unit->range_count)) {
            return false;
        }
    }
    return true;
}

static bool is_valid_instruction(const gw_ir_unit *unit, const gw_ir_function *function, const gw_ir_instruction *at) {
    if (at->opcode >= GW_IR_OPCODE_COUNT || at->operation >= GW_OP_COUNT || at->type >= GW_TYPE_COUNT || at->bit > 8) {
        return false;
    }
    const gw_ir_form *form = &gw_ir_forms[at->opcode];
    uint32_t registers = function->register_count;
    if ((form->dst && at->dst >= registers) || (form->a && at->a >= registers) || (form->b && at->b >= registers)) {
        return false;
    }
    uint64_t index = (uint64_t)at->imm;
    switch (at->opcode) {
    case GW_IR_STRING:
        return index < unit->string_bytes;
    case GW_IR_LOCAL:
        return index < function->local_count;
    case GW_IR_SYMBOL:
        return index < unit->symbol_count;
    case GW_IR_CALL:
        return index < unit->call_count && is_optional(at->dst, registers) &&
               is_valid_call(unit, &unit->calls[index], registers);
    case GW_IR_JUMP:
        return at->b < function->instruction_count;
    case GW_IR_BRANCH:
        return at->b < function->instruction_count && at->c < function->instruction_count &&
               is_optional(at->range, unit->range_count);
    case GW_IR_RETURN:
        return is_optional(at->a, registers);
    default:
        return true;
    }
}

static bool is_valid_function(const gw_ir_unit *unit, const gw_ir_function *function) {
    if (function->symbol >= unit->symbol_count || !is_optional(function->range, unit->range_count) ||
        function->instruction_count == 0 || function->parameter_count > function->local_count ||
        function->register_count > MAX_REGISTERS ||
        !is_slice(function->first_instruction, function->instruction_count, unit->instruction_count) ||
        !is_slice(function->first_local, function->local_count, unit->local_count)) {
        return false;
    }
    const gw_ir_instruction *code = unit->instructions + function->first_instruction;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        if (!is_valid_instruction(unit, function, &code[i])) {
            return false;
        }
    }
    uint8_t last = code[function->instruction_count - 1].opcode;
    return last == GW_IR_JUMP || last == GW_IR_BRANCH || last == GW_IR_RETURN || last == GW_IR_HALT;
}

bool gw_ir_is_valid(const gw_ir_unit *unit) {
    bool valid = unit->string_bytes > 0 && unit->strings[unit->string_bytes - 1] == '\0';
    for (uint32_t i = 0; valid && i < unit->range_count; i++) {
        valid = unit->ranges[i].file < unit->string_bytes;
    }
    for (uint32_t i = 0; valid && i < unit->local_count; i++) {
        valid = unit->locals[i].name < unit->string_bytes;
    }
    for (uint32_t i = 0; valid && i < unit->field_count; i++) {
        valid = unit->fields[i].name < unit->string_bytes && unit->fields[i].type < GW_TYPE_COUNT;
    }
    for (uint32_t i = 0; valid && i < unit->symbol_count; i++) {
        const gw_ir_symbol *symbol = &unit->symbols[i];
        valid = symbol->name < unit->string_bytes && is_optional(symbol->function, unit->function_count) &&
                is_slice(symbol->first_field, symbol->field_count, unit->field_count);
    }
    for (uint32_t i = 0; valid && i < unit->function_count; i++) {
        valid = is_valid_function(unit, &unit->functions[i]);
    }
    return valid;
}
