/* The versions of PyTorch that a project asks for. */
#ifndef GRADWATCH_ANALYZER_PYTHON_ENTRIES_PINS_H
#define GRADWATCH_ANALYZER_PYTHON_ENTRIES_PINS_H

#include "analyzer/training/sim.h"

/* From the lists of requirements in its root. Without a pin it is all from 1.13 on; an older pin counts as 1.13. */
gw_torch_range gw_py_pinned_torch(const char *root);

#endif
