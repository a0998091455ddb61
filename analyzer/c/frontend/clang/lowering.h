/* What the files that lower a unit share. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_CLANG_LOWERING_H
#define GRADWATCH_ANALYZER_C_FRONTEND_CLANG_LOWERING_H

#include "analyzer/c/frontend/clang/ranges.h"
#include "analyzer/c/frontend/clang/types.h"

typedef uint32_t gw_register;
typedef uint32_t gw_label;

/* The innermost statement that the user wrote; those inside one use of a macro do not count. */
typedef struct {
    CXCursor cursor;
    bool in_block;
    bool conditional; /* the code at hand is under ?:, && or || */
    uint32_t range;   /* GW_IR_NONE until a call needs it */
    bool is_simple;   /* an expression or a declaration; known once `range` is */
} gw_statement;

/* Where `break` or `continue` goes, and how many cleanups are pending there. */
typedef struct {
    gw_label label;
    guint cleanup_count;
} gw_jump_target;

/* The function being lowered, which may be the initializer of a global. */
typedef struct {
    CXCursor declaration;
    gw_ir_function record;
    gw_register next_register;
    GHashTable *locals;     /* declaration -> its number */
    GHashTable *labels;     /* labelled statement or case -> gw_label */
    GArray *positions;      /* of each gw_label */
    GHashTable *for_shapes; /* see for_headers.c; NULL until needed */
    GArray *cleanups;       /* see cleanups.c */
    CXCursor block;         /* the innermost scope */
    gw_statement *statement;
    gw_jump_target on_break, on_continue;
} gw_function_state;

typedef struct {
    gw_ir_builder *builder;
    CXFile source_file;
    gw_ranges ranges;
    gw_layouts layouts;
    GHashTable *symbols;         /* canonical declaration -> its index */
    GHashTable *never_returns;   /* function -> whether it does not */
    GHashTable *label_addresses; /* labelled statement -> the number that stands for its address */
    GArray *pending;             /* of CXCursor: definitions still to be lowered */
    gw_function_state function;
    char *failure;
} gw_lowering;

/* An lvalue. */
typedef struct {
    gw_register address;
    gw_c_type type;
    uint8_t bit; /* as in gw_ir_instruction */
    int bit_width;
    bool is_member;
} gw_place;

/* emit.c */
void gw_begin_function(gw_lowering *lowering, CXCursor declaration, uint32_t symbol);
void gw_end_function(gw_lowering *lowering);
void gw_give_up(gw_lowering *lowering, CXCursor cursor, const char *reason);
gw_register gw_new_register(gw_lowering *lowering);
void gw_emit(gw_lowering *lowering, gw_ir_instruction instruction);
gw_register gw_emit_value(gw_lowering *lowering, gw_ir_instruction instruction); /* into a new register */
gw_register gw_emit_int(gw_lowering *lowering, int64_t value, gw_number_type type);
gw_register gw_emit_unknown(gw_lowering *lowering);
gw_register gw_emit_binary(gw_lowering *lowering, gw_operation operation, gw_number_type type, gw_register left,
                           gw_register right);
gw_register gw_emit_offset(gw_lowering *lowering, gw_register address, int64_t bytes);
void gw_emit_move(gw_lowering *lowering, gw_register target, gw_register source);
gw_label gw_new_label(gw_lowering *lowering);
gw_label gw_label_of(gw_lowering *lowering, CXCursor statement);
void gw_place_label(gw_lowering *lowering, gw_label label);
void gw_emit_jump(gw_lowering *lowering, gw_label target);
void gw_emit_branch(gw_lowering *lowering, gw_register condition, CXCursor source, gw_label if_true, gw_label if_false);
/* Goes to `target` if the condition holds, and otherwise on. */
void gw_emit_jump_if(gw_lowering *lowering, gw_register condition, CXCursor source, gw_label target);
/* A null declaration makes a temporary. Returns the local's number. */
uint32_t gw_new_local(gw_lowering *lowering, CXCursor declaration, gw_c_type type);
gw_register gw_emit_local(gw_lowering *lowering, uint32_t local);

/* symbols.c */
uint32_t gw_symbol_of(gw_lowering *lowering, CXCursor declaration);
/* Makes the symbol of a definition, unless it is a header's private one: those wait until they are used. */
void gw_declare_at_file_scope(gw_lowering *lowering, CXCursor declaration);
uint32_t gw_new_nameless_global(gw_lowering *lowering);
gw_register gw_emit_symbol(gw_lowering *lowering, uint32_t symbol);
bool gw_never_returns(gw_lowering *lowering, CXCursor function);

/* places.c */
bool gw_is_place(CXCursor expression);
gw_place gw_lower_place(gw_lowering *lowering, CXCursor expression);
gw_place gw_variable_place(gw_lowering *lowering, CXCursor declaration);
gw_place gw_member_place(gw_lowering *lowering, gw_register record, const gw_member *member);
/* For an address that the program goes on to use as a pointer. */
gw_register gw_address_of(gw_lowering *lowering, gw_place place);
gw_register gw_load(gw_lowering *lowering, gw_place place);
void gw_store(gw_lowering *lowering, gw_place place, gw_register value);
void gw_forget(gw_lowering *lowering, gw_place place);

/* expressions.c. The value of an aggregate is its address, and that of a void expression is unknown. */
gw_register gw_lower_value(gw_lowering *lowering, CXCursor expression);
gw_register gw_lower_value_as(gw_lowering *lowering, CXCursor expression, gw_c_type type);
gw_register gw_convert(gw_lowering *lowering, gw_register value, gw_c_type from, gw_c_type to);
/* The bytes of a string literal; NULL for a wide one. */
char *gw_string_literal_text(CXCursor literal);
gw_register gw_emit_string(gw_lowering *lowering, const char *text);

/* operators.c */
gw_register gw_lower_unary(gw_lowering *lowering, CXCursor expression);
gw_register gw_lower_binary(gw_lowering *lowering, CXCursor expression);

/* conditions.c */
void gw_lower_condition(gw_lowering *lowering, CXCursor condition, gw_label if_true, gw_label if_false);
gw_register gw_lower_truth(gw_lowering *lowering, CXCursor condition);
gw_register gw_lower_conditional(gw_lowering *lowering, CXCursor expression);
gw_register gw_lower_or_else(gw_lowering *lowering, CXCursor first, CXCursor second, gw_c_type type);
gw_register gw_lower_generic_selection(gw_lowering *lowering, CXCursor expression);

/* calls.c */
gw_register gw_lower_call(gw_lowering *lowering, CXCursor expression);
/* A call with one argument that the source only implies, at `site`. */
void gw_emit_implied_call(gw_lowering *lowering, CXCursor function, gw_register argument, CXCursor site);

/* initializers.c */
void gw_lower_initializer(gw_lowering *lowering, gw_place object, CXCursor initializer);

/* statements.c */
void gw_lower_statement(gw_lowering *lowering, CXCursor statement, bool in_block);
gw_register gw_lower_statement_expression(gw_lowering *lowering, CXCursor expression);

/* jumps.c */
void gw_lower_loop(gw_lowering *lowering, CXCursor loop);
void gw_lower_switch(gw_lowering *lowering, CXCursor statement);
void gw_lower_jump(gw_lowering *lowering, CXCursor statement); /* goto, break, continue or return */
gw_register gw_lower_label_address(gw_lowering *lowering, CXCursor expression);

/* for_headers.c. Parts that the loop omits are null cursors. */
typedef struct {
    CXCursor start, condition, step, body;
} gw_loop_parts;
gw_loop_parts gw_parts_of_for(gw_lowering *lowering, CXCursor loop);

/* cleanups.c: __attribute__((cleanup)) */
typedef struct {
    CXCursor variable, function, block;
} gw_cleanup;
typedef struct {
    CXCursor outer_block;
    guint cleanup_count;
} gw_scope_mark;
gw_scope_mark gw_enter_scope(gw_lowering *lowering, CXCursor block);
void gw_leave_scope(gw_lowering *lowering, gw_scope_mark mark);
void gw_note_cleanup(gw_lowering *lowering, CXCursor variable);
/* Runs the pending cleanups, newest first, but for the oldest `kept`. They stay pending for other paths. */
void gw_emit_cleanups(gw_lowering *lowering, guint kept);
guint gw_cleanups_pending_at(gw_lowering *lowering, CXCursor labelled_statement);

#endif
