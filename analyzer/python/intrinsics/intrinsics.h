/* The functions of the module `_gw`, which models/_gw.pyi describes. Each file here has a table of them. */
#ifndef GRADWATCH_ANALYZER_PYTHON_INTRINSICS_INTRINSICS_H
#define GRADWATCH_ANALYZER_PYTHON_INTRINSICS_INTRINSICS_H

#include "analyzer/python/evaluator/sites.h"

/* Its arguments are `in[0]` and so on, in the order of its row's parameters. */
#define GW_PY_INTRINSIC(name)                                                                                          \
    static gw_value name(G_GNUC_UNUSED gw_py_run *run, G_GNUC_UNUSED const gw_value *in,                               \
                         G_GNUC_UNUSED const void *context)

extern const gw_py_native gw_py_language_intrinsics[], gw_py_container_intrinsics[], gw_py_text_intrinsics[],
    gw_py_copy_intrinsics[], gw_py_job_intrinsics[], gw_py_config_intrinsics[], gw_py_tensor_intrinsics[],
    gw_py_backward_intrinsics[], gw_py_layer_intrinsics[];

/* Ends with NULL. */
extern const gw_py_native *const gw_py_intrinsics[];

static inline const char *gw_py_text_in(gw_value value) {
    return value.kind == GW_VALUE_TEXT ? value.text : NULL;
}

/* The current paths on which an optional argument is true. */
static inline gw_guard gw_py_is_on(gw_py_run *run, gw_value flag, bool usual) {
    return gw_py_truth(run, gw_py_or_else(run, flag, gw_py_bool(usual)));
}

/* Calls the function with a tuple of arguments and a dict of keywords, which may be absent. */
gw_value gw_py_apply(gw_py_run *run, gw_value function, gw_value positional, gw_value keywords);
/* The tensors in a value, as gw_sim_parts. */
GArray *gw_py_parts_in(gw_py_run *run, gw_value value);

#endif
