/* The linked units, as the interpreter sees them. */
#ifndef GRADWATCH_ANALYZER_C_PROGRAMS_H
#define GRADWATCH_ANALYZER_C_PROGRAMS_H

#include "analyzer/c/analyze.h"

typedef struct {
    uint32_t unit, symbol;
} gw_definition;

typedef struct {
    gw_definition main;    /* its unit is GW_IR_NONE for the library */
    GHashTable *in_main;   /* from a name that the main unit exports to its symbol + 1 */
    GHashTable *has_unit;  /* the set of unit + 1 */
    GArray *units;         /* of uint32_t */
    uint32_t library_size; /* the first units of the library, which no program needs */
} gw_program;

struct gw_programs {
    const gw_ir_unit *units;
    size_t unit_count;
    GHashTable *exported; /* from a name to its gw_definitions in units without a main, ordered by path */
    GArray *programs;     /* of gw_program */
};

typedef enum { GW_RESOLVED, GW_ABSENT, GW_AMBIGUOUS } gw_resolution;

/* Replaces a unit's symbol with the definition that it stands for in this program, if there is one. */
gw_resolution gw_program_resolve(const gw_programs *programs, const gw_program *program, gw_definition *symbol);
bool gw_program_has_unit(const gw_program *program, uint32_t unit);

#endif
