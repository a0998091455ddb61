/* Functions and globals, resolved and prepared on first use. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_SYMBOLS_H
#define GRADWATCH_ANALYZER_C_CONTROL_SYMBOLS_H

#include "analyzer/c/programs.h"
#include "analyzer/training/site.h"

typedef struct gw_library_function gw_library_function;
typedef struct gw_summary gw_summary;
typedef struct gw_targets gw_targets;
typedef struct gw_opacity gw_opacity;

/* The instructions from a target of backward jumps to the last such jump. Loops nest properly. */
typedef struct gw_loop {
    uint32_t head, last;
    unsigned exits; /* jumps from it to the instruction after it */
    const struct gw_loop *outer;
    gw_opacity **opacities;
} gw_loop;

typedef struct {
    const gw_ir_function *function;
    const gw_ir_instruction *instructions;
    bool *is_target;       /* for each instruction */
    const gw_loop **loops; /* for each instruction, the innermost one around it; NULL if there are none at all */
    bool *outlives_block;  /* for each register */
    uint32_t prologue;     /* how many instructions come before the first branch, jump or loop */
} gw_code;

typedef enum { GW_MAY_TRAIN, GW_NAMES_TRAINING, GW_NAMES_BACKWARD, GW_REACH_QUESTIONS } gw_reach_question;
typedef enum { GW_NOT_ASKED, GW_NO, GW_YES } gw_answer;

typedef struct gw_symbol {
    const char *name;
    const gw_ir_unit *unit;
    const gw_ir_symbol *form;
    gw_definition definition;
    const gw_declaration *declaration;
    const gw_library_function *library_function;
    gw_code *code;
    gw_opacity *opacities;

    /* These hold in one program. */
    const gw_program *program;
    struct gw_symbol *target;
    gw_resolution resolution;
    struct {
        gw_answer answers[GW_REACH_QUESTIONS];
        const gw_targets *targets;
        bool is_being_scanned;
    } reach;
    uint32_t visit;

    /* And these in one run. */
    uint32_t run;
    struct {
        gw_object *object;
        uint32_t active, narrowings; /* calls that have not returned, and those on fewer paths than the one before */
        gw_guard path;               /* of the newest such call */
        uint64_t cost_before;        /* the oldest */
        bool too_costly;
        gw_summary *summary;
    } state;
} gw_symbol;

/* The instructions of a function from `first` up to `end`. */
typedef struct {
    gw_symbol *function;
    uint32_t first, end;
} gw_passage;

typedef struct {
    const gw_programs *programs;
    const gw_effects *effects;
    const gw_program *program;
    gw_symbol **symbols;         /* for each unit, once it is used */
    const gw_call_site ***sites; /* for each unit and call, likewise */
    gw_arena arena;
    uint32_t run, visits;
} gw_linker;

void gw_linker_init(gw_linker *linker, const gw_programs *programs, const gw_effects *effects);
void gw_linker_clear(gw_linker *linker);

/* The definition that a unit's symbol stands for; the symbol itself if it is absent or has declared effects. */
gw_symbol *gw_linker_find(gw_linker *linker, gw_definition definition);
/* Returns the symbol, with the state that it has in the current run. */
gw_symbol *gw_linker_enter(gw_linker *linker, gw_symbol *symbol);
/* Both of the above. */
gw_symbol *gw_linker_resolve(gw_linker *linker, uint32_t unit, uint32_t symbol);
/* The body of a function, or the initializer of a global. NULL if there is none. */
const gw_ir_function *gw_symbol_function(const gw_symbol *symbol);
const gw_code *gw_symbol_code(gw_linker *linker, gw_symbol *symbol);
gw_passage gw_whole_function(gw_symbol *symbol);

gw_code *gw_code_prepare(gw_arena *arena, const gw_ir_unit *unit, const gw_ir_function *function);

#endif
