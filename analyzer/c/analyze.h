/* The whole-program analysis: units and effects in; findings, notes and checked fixes out. */
#ifndef GRADWATCH_ANALYZER_C_ANALYZE_H
#define GRADWATCH_ANALYZER_C_ANALYZE_H

#include "analyzer/c/ir/ir.h"
#include "analyzer/findings/results.h"
#include "rules/effects/effects.h"

#include <glib.h>
#include <stdbool.h>

/* The units, linked. Each `main` makes a program with the units that it needs; the units that no program needs make a
 * library, which is analysed from each function that nothing calls. */
typedef struct gw_programs gw_programs;

/* The units must outlive the result. Takes time in proportion to their symbols. */
gw_programs *gw_programs_link(const gw_ir_unit *units, size_t count);
void gw_programs_free(gw_programs *programs);
size_t gw_programs_count(const gw_programs *programs);
/* The indices of a program's units; a unit may be in many programs. */
const uint32_t *gw_program_units(const gw_programs *programs, size_t program, size_t *count);

/* `selected` has a flag for each program. Reads source files only to word findings and edits. */
void gw_analyze(const gw_programs *programs, const gw_effects *effects, const bool *selected, gw_results *results);

#endif
