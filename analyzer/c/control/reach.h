/* What a function may lead to, judged from the names in its code and without running it. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_REACH_H
#define GRADWATCH_ANALYZER_C_CONTROL_REACH_H

#include "analyzer/c/control/symbols.h"

/* Whether running it may lead to a call with effects. A call through a pointer may. */
bool gw_symbol_trains(gw_linker *linker, gw_symbol *symbol);
/* The same, unless it is handed the pointer: whether it or anything that it names, names such a call. */
bool gw_symbol_names_training(gw_linker *linker, gw_symbol *symbol);
bool gw_symbol_names_backward(gw_linker *linker, gw_symbol *symbol);
bool gw_passage_trains(gw_linker *linker, gw_passage passage);
bool gw_passage_names_training(gw_linker *linker, gw_passage passage);
/* All that it names, directly or through others. */
GPtrArray *gw_symbols_named(gw_linker *linker, gw_passage passage);
/* The functions that the current program is analysed from. None if it has nothing to do with training. */
GPtrArray *gw_linker_entries(gw_linker *linker);

#endif
