/* --fail-on, for `run` and `explain`. */
#ifndef GRADWATCH_CLI_GATE_H
#define GRADWATCH_CLI_GATE_H

#include "db/answers/outcome.h"

typedef enum { GW_GATE_OPEN, GW_GATE_WRONG, GW_GATE_ANY } gw_gate;

#define GW_GATE_USAGE "exit with 1 if a gradient was wrong or training broke; with `any`, on every conflict\n"

/* False after an error. */
bool gw_gate_parse(const char *value, gw_gate *gate);

/* The exit status. A run that passes although records are missing has not been shown to, so that is trouble. */
int gw_gate_status(gw_gate gate, gw_outcome outcome, bool lacks_records);

#endif
