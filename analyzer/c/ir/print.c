#include "analyzer/c/ir/image.h"
#include "analyzer/c/ir/validate.h"

#include <inttypes.h>

static const char *const operation_names[GW_OP_COUNT] = {"-", "!", "~", "+",  "-",  "*", "/",  "%", "<<", ">>",
                                                         "&", "|", "^", "==", "!=", "<", "<=", ">", ">="};
static const char *const type_names[GW_TYPE_COUNT] = {"bool", "i8",  "u8",  "i16", "u16", "i32",
                                                      "u32",  "i64", "u64", "f32", "f64", "address"};

static void print_call(const gw_ir_unit *unit, const gw_ir_call *call, FILE *out) {
    fprintf(out, " r%" PRIu32 "(", call->callee);
    for (uint32_t i = 0; i < call->argument_count; i++) {
        fprintf(out, "%sr%" PRIu32, i ? ", " : "", unit->arguments[call->first_argument + i].value);
    }
    fprintf(out, ") at line %" PRIu32, unit->ranges[call->range].first_line);
}

static void print_details(const gw_ir_unit *unit, const gw_ir_function *function, const gw_ir_instruction *at,
                          FILE *out) {
    switch (at->opcode) {
    case GW_IR_STRING:
        fprintf(out, " \"%s\"", unit->strings + at->imm);
        break;
    case GW_IR_LOCAL:
        fprintf(out, " %" PRId64 " %s", at->imm, unit->strings + unit->locals[function->first_local + at->imm].name);
        break;
    case GW_IR_SYMBOL:
        fprintf(out, " %s", unit->strings + unit->symbols[at->imm].name);
        break;
    case GW_IR_UNARY:
    case GW_IR_BINARY:
        fprintf(out, " %s %s", operation_names[at->operation], type_names[at->type]);
        break;
    case GW_IR_CONVERT:
    case GW_IR_LOAD:
    case GW_IR_STORE:
        fprintf(out, " %s", type_names[at->type]);
        break;
    case GW_IR_CALL:
        print_call(unit, &unit->calls[at->imm], out);
        break;
    case GW_IR_JUMP:
        fprintf(out, " to %" PRIu32, at->b);
        break;
    case GW_IR_BRANCH:
        fprintf(out, " to %" PRIu32 " else %" PRIu32, at->b, at->c);
        break;
    default:
        fprintf(out, " %" PRId64, at->imm);
    }
}

static void print_function(const gw_ir_unit *unit, const gw_ir_function *function, FILE *out) {
    fprintf(out, "%s:\n", unit->strings + unit->symbols[function->symbol].name);
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const gw_ir_instruction *at = &unit->instructions[function->first_instruction + i];
        const gw_ir_form *form = &gw_ir_forms[at->opcode];
        fprintf(out, "%6" PRIu32 "  ", i);
        if (form->dst || (at->opcode == GW_IR_CALL && at->dst != GW_IR_NONE)) {
            fprintf(out, "r%" PRIu32 " = ", at->dst);
        }
        fputs(form->name, out);
        if (form->a || (at->opcode == GW_IR_RETURN && at->a != GW_IR_NONE)) {
            fprintf(out, " r%" PRIu32, at->a);
        }
        if (form->b) {
            fprintf(out, " r%" PRIu32, at->b);
        }
        print_details(unit, function, at, out);
        fputc('\n', out);
    }
}

void gw_ir_print(const gw_ir_unit *unit, FILE *out) {
    for (uint32_t i = 0; i < unit->function_count; i++) {
        print_function(unit, &unit->functions[i], out);
    }
}
