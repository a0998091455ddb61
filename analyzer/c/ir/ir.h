/* The analyzer's intermediate representation: what the front end says about one C file and its includes.
 *
 * A unit is a few arrays of fixed-size records that refer to each other by index, so it is written and mapped as it is.
 * Code is a list of instructions over numbered registers, with jumps for all control flow. A register holds a number,
 * an address or a function for the length of one statement, and may be assigned on several branches. Every variable is
 * memory. Memory is objects, and an address is an object and an offset: a
 * number of bytes. An aggregate (a struct, a union or an array) is never in a register: its address is. */
#ifndef GRADWATCH_ANALYZER_C_IR_IR_H
#define GRADWATCH_ANALYZER_C_IR_IR_H

#include "analyzer/values/operation.h"

#include <stdint.h>

#define GW_IR_NONE UINT32_MAX /* no register, no record */

typedef uint32_t gw_ir_text; /* the offset of a terminated string in the unit's strings; 0 is "" */

typedef enum {
    GW_IR_INT,      /* dst = imm; a null pointer is 0 */
    GW_IR_FLOAT,    /* dst = the double whose bits are imm */
    GW_IR_STRING,   /* dst = the address of the constant text imm */
    GW_IR_UNKNOWN,  /* dst = any value: for whatever the front end cannot express */
    GW_IR_LOCAL,    /* dst = the address of this function's local number imm */
    GW_IR_SYMBOL,   /* dst = the address of the global or function that is symbol imm */
    GW_IR_MOVE,     /* dst = a */
    GW_IR_CONVERT,  /* dst = a as `type` */
    GW_IR_UNARY,    /* dst = `operation` a, in `type` */
    GW_IR_BINARY,   /* dst = a `operation` b, in `type`, which for a comparison is the type of the operands */
    GW_IR_OFFSET,   /* dst = the address a + imm */
    GW_IR_INDEX,    /* dst = the address a + b * imm; c is the array's length, or 0 if a is only a pointer;
                     * `type` is that of the elements, if they are real numbers */
    GW_IR_MEMBER,   /* dst = the address a, which is that of a struct's member of imm bytes */
    GW_IR_LOAD,     /* dst = the `type` at address a */
    GW_IR_STORE,    /* the `type` at address a = b */
    GW_IR_COPY,     /* the imm bytes at address a = those at address b */
    GW_IR_ZERO,     /* the imm bytes at address a = 0 */
    GW_IR_FORGET,   /* the imm bytes at address a = unknown; also what a declaration without a value does */
    GW_IR_CALL,     /* dst = the call that record imm describes */
    GW_IR_JUMP,     /* go to b; jump targets count from the function's first instruction */
    GW_IR_BRANCH,   /* go to b if a is not 0, else to c; a switch is a chain of these */
    GW_IR_RETURN,   /* return a, or nothing; if imm is not 0, a is the address of an aggregate of that size */
    GW_IR_HALT,     /* the path ends: after a call that never returns */
    GW_IR_VARIADIC, /* dst = the function's next variadic argument */
    GW_IR_OPCODE_COUNT
} gw_ir_opcode;

typedef struct {
    uint8_t opcode, operation, type;
    uint8_t bit; /* loads and stores: 0, or for a bit-field 1 + its first bit within the byte that `a` points to */
    uint32_t dst, a, b, c;
    uint32_t range; /* for branches, the condition; may be GW_IR_NONE elsewhere */
    int64_t imm;
} gw_ir_instruction;

/* A stretch of one file. Lines and columns count from 1, and columns and offsets are in bytes of the file as it is on
 * disk. The end is just past the last byte. */
typedef struct {
    gw_ir_text file; /* absolute */
    uint32_t first_line, first_column, last_line, end_column;
    uint32_t begin, end;
} gw_ir_range;

typedef enum {
    GW_IR_CALL_FROM_MACRO = 1, /* the call's text is not what is in the file at its range, so it cannot be edited */
    GW_IR_CALL_IN_BLOCK = 2,   /* `statement` is an expression or a declaration directly in a block */
    GW_IR_CALL_RETURNS_ADDRESS = 4,
    GW_IR_CALL_CONDITIONAL = 8, /* under ?:, && or || within its statement */
} gw_ir_call_flags;

typedef struct {
    uint32_t callee; /* a register */
    uint32_t first_argument, argument_count;
    uint32_t result_address; /* a register: where an aggregate result goes; else GW_IR_NONE */
    uint32_t result_size;    /* of an aggregate result */
    uint32_t range;
    uint32_t statement; /* the range of the innermost statement around the call, with its semicolon */
    uint32_t flags;
} gw_ir_call;

typedef enum {
    GW_IR_ARGUMENT_READ_ONLY = 1, /* the parameter points to const */
} gw_ir_argument_flags;

typedef struct {
    uint32_t value; /* a register */
    uint32_t size;  /* of an aggregate passed by value, whose address `value` holds; else 0 */
    uint32_t range; /* or GW_IR_NONE */
    uint32_t flags;
} gw_ir_argument;

/* A parameter, a variable or a nameless temporary, such as a compound literal. */
typedef struct {
    gw_ir_text name;
    uint32_t size;      /* 0 if it is not fixed */
    uint32_t aggregate; /* 1 if it is one: a call then copies the argument's `size` bytes */
} gw_ir_local;

/* The parameters are the first locals. The last instruction is a jump, a branch, a return or a halt. */
typedef struct {
    uint32_t symbol;
    uint32_t range;
    uint32_t first_instruction, instruction_count;
    uint32_t first_local, local_count, parameter_count;
    uint32_t register_count;
} gw_ir_function;

typedef enum {
    GW_IR_SYMBOL_FUNCTION = 1, /* else a global, or a static local */
    GW_IR_SYMBOL_DEFINED = 2,  /* in this unit */
    GW_IR_SYMBOL_PRIVATE = 4,  /* to this unit; others are linked by name */
    GW_IR_SYMBOL_SYSTEM = 8,   /* declared in a system header, so it knows nothing of tensors */
    GW_IR_SYMBOL_CONSTANT = 16,
} gw_ir_symbol_flags;

/* A global starts as zeros, and then its `function`, if it has one, stores its initial value. */
typedef struct {
    gw_ir_text name;
    uint32_t flags;
    uint32_t function;
    uint32_t first_field, field_count;
} gw_ir_symbol;

/* For a function that is only declared: a scalar field of a struct that a parameter is or points to, or that it
 * returns. The effects name options by these. */
typedef struct {
    uint32_t parameter; /* counting from 0; GW_IR_NONE for the result */
    gw_ir_text name;
    uint32_t offset;
    uint32_t type;
} gw_ir_field;

/* A view of a unit; it owns nothing. */
typedef struct {
    const char *path; /* of the source file, absolute */
    const char *strings;
    const gw_ir_instruction *instructions;
    const gw_ir_range *ranges;
    const gw_ir_call *calls;
    const gw_ir_argument *arguments;
    const gw_ir_local *locals;
    const gw_ir_function *functions;
    const gw_ir_symbol *symbols;
    const gw_ir_field *fields;
    uint32_t string_bytes, instruction_count, range_count, call_count, argument_count, local_count, function_count,
        symbol_count, field_count;
} gw_ir_unit;

#endif
