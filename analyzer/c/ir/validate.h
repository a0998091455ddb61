/* The shape of each instruction, and the check that a unit keeps to it. */
#ifndef GRADWATCH_ANALYZER_C_IR_VALIDATE_H
#define GRADWATCH_ANALYZER_C_IR_VALIDATE_H

#include "analyzer/c/ir/ir.h"

#include <stdbool.h>

/* Which fields are registers that the instruction must have. Calls and returns may have more. */
typedef struct {
    const char *name;
    bool dst, a, b;
} gw_ir_form;

extern const gw_ir_form gw_ir_forms[GW_IR_OPCODE_COUNT];

bool gw_ir_is_valid(const gw_ir_unit *unit);

/* A call has a `dst` only if its result is used. */
static inline bool gw_ir_writes_register(const gw_ir_instruction *at) {
    return gw_ir_forms[at->opcode].dst || (at->opcode == GW_IR_CALL && at->dst != GW_IR_NONE);
}

#endif
