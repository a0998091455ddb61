/* The operations on numbers, and the types in which they are carried out. */
#ifndef GRADWATCH_ANALYZER_VALUES_OPERATION_H
#define GRADWATCH_ANALYZER_VALUES_OPERATION_H

/* Logical "and" and "or" are conditions, not operations. The difference of two addresses is in bytes. */
typedef enum {
    GW_OP_NEGATE,
    GW_OP_NOT,
    GW_OP_COMPLEMENT,
    GW_OP_ADD,
    GW_OP_SUBTRACT,
    GW_OP_MULTIPLY,
    GW_OP_DIVIDE,
    GW_OP_REMAINDER,
    GW_OP_SHIFT_LEFT,
    GW_OP_SHIFT_RIGHT,
    GW_OP_AND,
    GW_OP_OR,
    GW_OP_XOR,
    GW_OP_EQUAL,
    GW_OP_NOT_EQUAL,
    GW_OP_LESS,
    GW_OP_LESS_EQUAL,
    GW_OP_GREATER,
    GW_OP_GREATER_EQUAL,
    GW_OP_COUNT
} gw_operation;

typedef enum {
    GW_TYPE_BOOL,
    GW_TYPE_I8,
    GW_TYPE_U8,
    GW_TYPE_I16,
    GW_TYPE_U16,
    GW_TYPE_I32,
    GW_TYPE_U32,
    GW_TYPE_I64,
    GW_TYPE_U64,
    GW_TYPE_F32,
    GW_TYPE_F64,
    GW_TYPE_ADDRESS,
    GW_TYPE_COUNT
} gw_number_type;

#endif
