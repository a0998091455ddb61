#include "analyzer/c/control/symbols.h"

#include "analyzer/c/control/call.h"

#include <string.h>

void gw_linker_init(gw_linker *linker, const gw_programs *programs, const gw_effects *effects) {
    *linker = (gw_linker){.programs = programs, .effects = effects};
    linker->symbols = gw_arena_allocate(&linker->arena, programs->unit_count * sizeof(gw_symbol *));
    linker->sites = gw_arena_allocate(&linker->arena, programs->unit_count * sizeof *linker->sites);
}

void gw_linker_clear(gw_linker *linker) {
    gw_arena_clear(&linker->arena);
}

static gw_symbol *symbol_at(gw_linker *linker, gw_definition definition) {
    const gw_ir_unit *unit = &linker->programs->units[definition.unit];
    if (!linker->symbols[definition.unit]) {
        linker->symbols[definition.unit] = gw_arena_allocate(&linker->arena, unit->symbol_count * sizeof(gw_symbol));
    }
    gw_symbol *symbol = &linker->symbols[definition.unit][definition.symbol];
    if (!symbol->unit) {
        const gw_ir_symbol *form = &unit->symbols[definition.symbol];
        *symbol = (gw_symbol){.name = unit->strings + form->name, .unit = unit, .form = form, .definition = definition};
        if (form->flags & GW_IR_SYMBOL_FUNCTION) {
            symbol->declaration = gw_effects_find(linker->effects, symbol->name);
            symbol->library_function = symbol->declaration ? NULL : gw_library_find(symbol->name);
        }
    }
    return symbol;
}

gw_symbol *gw_linker_find(gw_linker *linker, gw_definition definition) {
    gw_symbol *symbol = symbol_at(linker, definition);
    if (symbol->program != linker->program) {
        symbol->program = linker->program;
        memset(&symbol->reach, 0, sizeof symbol->reach);
        symbol->target = symbol;
        symbol->resolution =
            symbol->declaration ? GW_ABSENT : gw_program_resolve(linker->programs, linker->program, &definition);
        if (symbol->resolution == GW_RESOLVED) {
            symbol->target = gw_linker_find(linker, definition);
        }
    }
    return symbol->target;
}

gw_symbol *gw_linker_enter(gw_linker *linker, gw_symbol *symbol) {
    if (symbol->run != linker->run) {
        symbol->run = linker->run;
        memset(&symbol->state, 0, sizeof symbol->state);
    }
    return symbol;
}

gw_symbol *gw_linker_resolve(gw_linker *linker, uint32_t unit, uint32_t symbol) {
    return gw_linker_enter(linker, gw_linker_find(linker, (gw_definition){unit, symbol}));
}

const gw_ir_function *gw_symbol_function(const gw_symbol *symbol) {
    bool has_one = symbol->form->function != GW_IR_NONE && !symbol->declaration;
    return has_one ? &symbol->unit->functions[symbol->form->function] : NULL;
}

const gw_code *gw_symbol_code(gw_linker *linker, gw_symbol *symbol) {
    if (!symbol->code && gw_symbol_function(symbol)) {
        symbol->code = gw_code_prepare(&linker->arena, symbol->unit, gw_symbol_function(symbol));
    }
    return symbol->code;
}

gw_passage gw_whole_function(gw_symbol *symbol) {
    const gw_ir_function *function = gw_symbol_function(symbol);
    return (gw_passage){symbol, 0, function ? function->instruction_count : 0};
}
