/* The records of ops/ops.json, whose keys ops/generate.py describes. All runs share them. */
#ifndef GRADWATCH_ANALYZER_PYTHON_EVALUATOR_OP_TABLE_H
#define GRADWATCH_ANALYZER_PYTHON_EVALUATOR_OP_TABLE_H

#include "analyzer/python/evaluator/run.h"

enum { GW_PY_MAX_OP_ARGUMENTS = 16, GW_PY_MAX_OP_SAVES = 16, GW_PY_MAX_OP_RESULTS = 4, GW_PY_NO_INDEX = -1 };

typedef struct {
    int argument, result; /* one of the two is GW_PY_NO_INDEX */
    unsigned needed_for;  /* a bit for each argument; 0 for any */
    int since, until;
    bool is_read, if_dense;
} gw_py_op_save;

typedef enum { GW_PY_GIVES_TENSOR, GW_PY_GIVES_PLAIN, GW_PY_GIVES_VALUE } gw_py_op_result;

struct gw_py_op {
    gw_py_object callable;
    const char *name;
    const char *arguments[GW_PY_MAX_OP_ARGUMENTS];
    int argument_count, variadic, writes, view, inplace_flag;
    unsigned tensors, differentiable; /* a bit for each argument */
    gw_py_op_save saves[GW_PY_MAX_OP_SAVES];
    int save_count, result_count;
    gw_py_op_result results[GW_PY_MAX_OP_RESULTS];
    const char *fields[GW_PY_MAX_OP_RESULTS];
    const char *inplace;
    bool holds, is_linear, may_copy, is_strided, gives_many;
};

/* The keys are interned. */
struct gw_py_ops {
    GHashTable *by_name, *by_method, *by_op;
};

const gw_py_ops *gw_py_op_table(void);

#endif
