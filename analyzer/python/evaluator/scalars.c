/* The number in a tensor of one element, which is how a layer keeps a flag or a count:
 *
 *     if not self.initted:           # a buffer: unknown at first, since it may come from a checkpoint
 *         ...
 *         self.initted.fill_(1)      # 1 on these paths, so the next forward passes the branch by
 *
 * Any other write makes it unknown again. A number that differs by rank is never kept. */
#include "analyzer/python/evaluator/evaluate.h"

#include <math.h>
#include <string.h>

static gw_value scalar_of_one(gw_py_run *run, const gw_value *value, const void *context) {
    (void)context;
    if (value->kind == GW_VALUE_TENSOR) {
        const gw_value *number = ((const gw_sim_tensor *)value->pointer)->storage->number;
        return number ? gw_narrow(GW_PY_SPACE(run), *number) : GW_PY_NONE;
    }
    gw_value number = gw_py_number(*value);
    return number.kind == GW_VALUE_INT || number.kind == GW_VALUE_REAL ? number : GW_PY_NONE;
}

gw_value gw_py_scalar(gw_py_run *run, gw_value value) {
    return gw_py_each(run, value, scalar_of_one, NULL);
}

static gw_value has_one_element(gw_py_run *run, const gw_value *value, const void *context) {
    (void)run, (void)context;
    return gw_py_bool(value->kind == GW_VALUE_TENSOR && ((const gw_sim_tensor *)value->pointer)->storage->number);
}

bool gw_py_is_scalar(gw_py_run *run, gw_value value) {
    return gw_py_where(run, gw_py_each(run, value, has_one_element, NULL), GW_PY_TRUE) == GW_PY_PATH(run);
}

static gw_value content_of_one(gw_py_run *run, const gw_value *value, const void *context) {
    (void)context;
    gw_value tensor = *value;
    gw_value kept = gw_py_scalar(run, tensor);
    gw_guard unknown = gw_py_where(run, kept, GW_PY_NONE);
    if (unknown == GW_NEVER) {
        return kept;
    }
    gw_value read = gw_sim_read_number(&run->sim, tensor, gw_int(0));
    if (read.kind == GW_VALUE_UNKNOWN && gw_py_is_scalar(run, tensor) &&
        ((const gw_sim_tensor *)tensor.pointer)->storage->holder) {
        gw_term_limit(GW_PY_SPACE(run), read.term, 0, INFINITY); /* or a count could come to 0 in a later forward */
    }
    return unknown == GW_PY_PATH(run) ? read : gw_choose(GW_PY_SPACE(run), unknown, read, kept);
}

gw_value gw_py_content(gw_py_run *run, gw_value tensor) {
    return gw_py_each(run, tensor, content_of_one, NULL);
}

static gw_value set_one(gw_py_run *run, const gw_value *tensor, const void *context) {
    gw_value number = *(const gw_value *)context;
    if (tensor->kind != GW_VALUE_TENSOR) {
        return GW_PY_NONE;
    }
    gw_sim_tensor *one = tensor->pointer;
    if (!one->storage->number) {
        one->storage->number = GW_NEW(&run->sim.space.arena, gw_value);
        *one->storage->number = GW_PY_NONE;
    }
    bool is_shared = gw_differs_by_rank(GW_PY_SPACE(run), number) == GW_NEVER;
    gw_py_store(run, one->storage->number, is_shared ? number : GW_PY_NONE, GW_ALWAYS);
    return GW_PY_NONE;
}

void gw_py_set_scalar(gw_py_run *run, gw_value tensor, gw_value number) {
    gw_py_each(run, tensor, set_one, &number);
}

gw_value gw_py_scalar_after(gw_py_run *run, const char *op, gw_value input, const gw_py_arguments *arguments) {
    static const char *const keeping[] = {"clone", "any", "all", "sum", NULL};
    static const char *const negating[] = {"logical_not", "logical_not_", "bitwise_not", NULL};
    static const char *const replacing[] = {"fill_", "copy_", "__setitem__", NULL};
    static const struct {
        const char *op;
        gw_py_operator operator_;
    } counting[] = {{"add", GW_PY_ADD}, {"add_", GW_PY_ADD}, {"sub", GW_PY_SUBTRACT}, {"remainder", GW_PY_REMAINDER}};
    gw_value last = gw_py_nth(run, &arguments->positional, -1);
    if (g_strv_contains(keeping, op)) {
        return gw_py_scalar(run, input);
    }
    if (g_strv_contains(negating, op)) {
        return gw_py_scalar(run, gw_py_unary(run, GW_PY_NOT, input));
    }
    if (g_strv_contains(replacing, op)) {
        return gw_py_scalar(run, gw_py_argument(run, arguments, op[0] == '_' ? 2 : 1, NULL));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(counting) && last.kind == GW_VALUE_INT && !arguments->keywords.count; i++) {
        if (strcmp(op, counting[i].op) == 0) {
            return gw_py_binary(run, counting[i].operator_, gw_py_content(run, input), last);
        }
    }
    return strcmp(op, "zero_") == 0 ? gw_int(0) : GW_PY_NONE;
}
