/* The places that code may write, judged without running it: each address is followed from the variable that it came
 * from. One that is stored, returned or passed to unseen code may be written later, and counts. */
#ifndef GRADWATCH_ANALYZER_C_CONTROL_TARGETS_H
#define GRADWATCH_ANALYZER_C_CONTROL_TARGETS_H

#include "analyzer/c/control/symbols.h"

typedef struct {
    gw_symbol *global;  /* or NULL */
    uint32_t local;     /* if it is not in a global. The parameters come first */
    bool in_pointee;    /* in what the local points to, and not in the local */
    int64_t begin, end; /* `end` may be GW_WHOLE_OBJECT */
    bool itself;        /* the range is written */
    bool beyond;        /* so is what the pointers in the range lead to */
    bool is_kept;       /* its address may outlive the write */
    bool gets_constant; /* only that is stored there */
    bool in_prologue;   /* it is written only there */
} gw_target;

struct gw_targets {
    gw_target *items;
    uint32_t count;
};

/* These have what callees write through their arguments, but not the globals that only callees name. A function's
 * leave out its locals, apart from what its parameters point to. */
const gw_targets *gw_symbol_targets(gw_linker *linker, gw_symbol *function);
const gw_targets *gw_loop_targets(gw_linker *linker, gw_passage loop);

#endif
