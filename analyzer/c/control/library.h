/* What the files that model the C library share. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_LIBRARY_H
#define GRADWATCH_ANALYZER_C_CONTROL_LIBRARY_H

#include "analyzer/c/control/call.h"

struct gw_library_function {
    const char *name;
    gw_value (*model)(gw_machine *machine, const gw_invocation *call);
    size_t arguments; /* at least */
};

typedef struct {
    const gw_library_function *functions; /* in the order of strcmp */
    size_t count;
} gw_library_part;

extern const gw_library_part gw_library_inputs, gw_library_texts, gw_library_numbers, gw_library_random;

/* A result that is unknown, but the same for the same arguments. */
gw_value gw_library_pure(gw_machine *machine, const gw_invocation *call);

#endif
