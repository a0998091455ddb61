/* Carrying out a record of the op table. */
#include "analyzer/python/evaluator/evaluate.h"

#include "analyzer/python/evaluator/op_table.h"

enum { INLINE_TENSORS = 2 };

static gw_value callable_of(const gw_py_op *op) {
    return op ? gw_py_value(&op->callable) : GW_PY_ABSENT;
}

gw_value gw_py_find_op(gw_py_run *run, const char *name) {
    return callable_of(g_hash_table_lookup(run->setup.ops->by_name, name));
}

gw_value gw_py_find_tensor_op(gw_py_run *run, const char *method) {
    return callable_of(g_hash_table_lookup(run->setup.ops->by_method, method));
}

typedef struct {
    gw_py_run *run;
    const gw_py_op *op;
    gw_sim_node *node;
    gw_py_items tensors[GW_PY_MAX_OP_ARGUMENTS];
    gw_alternative room[GW_PY_MAX_OP_ARGUMENTS][INLINE_TENSORS];
} application;

static void gather_arguments(application *a, const gw_py_arguments *arguments) {
    const gw_py_op *op = a->op;
    for (int i = 0; i < op->argument_count; i++) {
        bool is_expected = op->tensors >> i & 1 || i == op->writes || i == op->view;
        a->tensors[i] = (gw_py_items){a->room[i], 0, INLINE_TENSORS};
        uint32_t end = i == op->variadic ? MAX(arguments->positional.count, (uint32_t)i + 1) : (uint32_t)i + 1;
        for (uint32_t at = (uint32_t)i; at < end; at++) {
            bool is_after_variadic = op->variadic != GW_PY_NO_INDEX && i > op->variadic;
            gw_value value = gw_py_argument(a->run, arguments, is_after_variadic ? UINT32_MAX : at, op->arguments[i]);
            gw_py_gather_tensors(a->run, &a->tensors[i], value, is_expected);
        }
    }
}

/* The argument as one value. It is a new tensor where it is none. */
static gw_value whole(const application *a, int argument) {
    const gw_py_items *tensors = &a->tensors[argument];
    if (tensors->count && tensors->items[0].guard == GW_PY_PATH(a->run)) {
        return tensors->items[0].value;
    }
    gw_value value = gw_py_new_tensor(a->run);
    for (uint32_t i = 0; i < tensors->count; i++) {
        value = gw_choose(GW_PY_SPACE(a->run), tensors->items[i].guard, tensors->items[i].value, value);
    }
    return gw_simplify(GW_PY_SPACE(a->run), value);
}

static gw_guard paths_that_need(const application *a, const gw_py_op_save *save) {
    gw_sim *sim = &a->run->sim;
    /* A finding must hold on all the versions that the program may run on. */
    if (sim->setup.torch.oldest < save->since || sim->setup.torch.newest > save->until) {
        return GW_NEVER;
    }
    gw_guard paths = save->needed_for ? GW_NEVER : GW_ALWAYS;
    for (int i = 0; i < a->op->argument_count; i++) {
        for (uint32_t j = 0; save->needed_for >> i & 1 && j < a->tensors[i].count; j++) {
            gw_alternative one = a->tensors[i].items[j];
            paths = gw_or(&sim->space.guards, paths,
                          gw_and(&sim->space.guards, one.guard, gw_sim_requires_grad(sim, one.value)));
        }
    }
    return paths;
}

static void record(application *a, gw_guard *needs) {
    const gw_py_op *op = a->op;
    gw_guards *guards = GW_PY_GUARDS(a->run);
    a->node = gw_sim_node_new(&a->run->sim, op->name);
    a->node->additive = op->is_linear;
    for (int i = 0; i < op->argument_count; i++) {
        for (uint32_t j = 0; op->differentiable >> i & 1 && j < a->tensors[i].count; j++) {
            gw_sim_add_input(&a->run->sim, a->node, a->tensors[i].items[j].value, a->tensors[i].items[j].guard);
        }
    }
    for (int i = 0; i < op->save_count; i++) {
        const gw_py_op_save *save = &op->saves[i];
        needs[i] = a->node->records == GW_NEVER ? GW_NEVER : paths_that_need(a, save);
        for (uint32_t j = 0; save->argument != GW_PY_NO_INDEX && j < a->tensors[save->argument].count; j++) {
            gw_alternative one = a->tensors[save->argument].items[j];
            if (!save->if_dense || !((const gw_sim_tensor *)one.value.pointer)->strided) {
                gw_py_save(a->run, a->node, one.value, gw_and(guards, needs[i], one.guard), save->is_read);
            }
        }
    }
    a->node->holds = op->holds ? a->node->records : a->node->holds;
}

/* It needs no gradient, but differs by rank where an argument does. */
static gw_value plain_result(const application *a) {
    gw_value result = gw_py_new_tensor(a->run);
    gw_guard *by_rank = &((gw_sim_tensor *)result.pointer)->storage->origin.by_rank;
    for (int i = 0; i < a->op->argument_count; i++) {
        for (uint32_t j = 0; j < a->tensors[i].count; j++) {
            gw_alternative one = a->tensors[i].items[j];
            gw_guard differs = ((const gw_sim_tensor *)one.value.pointer)->storage->origin.by_rank;
            *by_rank = gw_or(GW_PY_GUARDS(a->run), *by_rank, gw_and(GW_PY_GUARDS(a->run), differs, one.guard));
        }
    }
    return result;
}

static gw_value result_at(const application *a, int index) {
    const gw_py_op *op = a->op;
    if (index == 0 && op->writes != GW_PY_NO_INDEX) {
        gw_value target = whole(a, op->writes);
        gw_sim_overwrite(&a->run->sim, a->node, target);
        bool copies = g_str_has_suffix(op->name, "copy_") && op->argument_count > 1;
        if (copies || g_str_has_suffix(op->name, "zero_")) {
            gw_sim_replaced(&a->run->sim, target, copies ? whole(a, 1) : GW_PY_NONE);
        }
        return target;
    }
    return op->results[index] == GW_PY_GIVES_TENSOR  ? gw_sim_output(&a->run->sim, a->node)
           : op->results[index] == GW_PY_GIVES_PLAIN ? plain_result(a)
                                                     : gw_py_unknown(a->run);
}

static gw_value compute(application *a) {
    const gw_py_op *op = a->op;
    gw_guard needs[GW_PY_MAX_OP_SAVES] = {0};
    gw_value results[GW_PY_MAX_OP_RESULTS] = {GW_PY_NONE};
    record(a, needs);
    for (int i = 0; i < op->result_count; i++) {
        results[i] = result_at(a, i);
    }
    for (int i = 0; i < op->save_count; i++) {
        if (op->saves[i].result != GW_PY_NO_INDEX && op->saves[i].result < op->result_count) {
            gw_py_save(a->run, a->node, results[op->saves[i].result], gw_on_path(GW_PY_SPACE(a->run), needs[i]),
                       op->saves[i].is_read);
        }
    }
    if (op->result_count <= 1) {
        return results[0];
    }
    gw_py_object *tuple = gw_py_sequence_of(a->run, GW_PY_IS_TUPLE, results, (size_t)op->result_count).pointer;
    for (int i = 0; i < op->result_count && op->fields[i]; i++) {
        *gw_py_slot(a->run, &tuple->attributes, gw_py_text(op->fields[i])) = results[i];
    }
    return gw_py_value(tuple);
}

static gw_value scalar_result(const application *a, const gw_py_arguments *arguments) {
    bool may_be = a->op->argument_count > 0 && a->op->view == GW_PY_NO_INDEX && a->tensors[0].count &&
                  ((const gw_sim_tensor *)a->tensors[0].items[0].value.pointer)->storage->number;
    gw_value input = may_be ? whole(a, 0) : GW_PY_NONE;
    return may_be && gw_py_is_scalar(a->run, input) ? gw_py_scalar_after(a->run, a->op->name, input, arguments)
                                                    : GW_PY_NONE;
}

static gw_value apply(gw_py_run *run, const gw_py_op *op, const gw_py_arguments *arguments) {
    application a;
    a.run = run;
    a.op = op;
    gather_arguments(&a, arguments);
    gw_value number = scalar_result(&a, arguments);
    gw_value result = op->view == GW_PY_NO_INDEX
                          ? compute(&a)
                          : gw_sim_view(&run->sim, whole(&a, op->view),
                                        (gw_view_kind){.strided = op->is_strided, .may_copy = op->may_copy});
    if (number.kind != GW_VALUE_NONE) {
        gw_py_set_scalar(run, result, number);
    }
    const gw_value *out =
        arguments->keywords.count ? gw_py_find(&arguments->keywords, gw_py_text(gw_py_name.out)) : NULL;
    if (out && gw_py_tensor_paths(run, *out) == GW_PY_PATH(run)) {
        gw_sim_write_tensor(&run->sim, *out, GW_RULE_INPLACE_WRITE, true);
        return *out;
    }
    if (op->gives_many) {
        gw_py_object *parts = gw_py_new(run, GW_PY_IS_TUPLE);
        gw_py_leave_open(run, parts, result);
        return gw_py_value(parts);
    }
    return result;
}

/* An `inplace` that is unknown is taken to be off. */
static gw_value is_set(gw_py_run *run, const gw_value *flag, const void *context) {
    (void)context;
    return flag->kind == GW_VALUE_UNKNOWN || gw_py_is_absent(*flag) ? GW_PY_FALSE
                                                                    : gw_py_flag(run, gw_py_truth(run, *flag));
}

gw_value gw_py_call_op(gw_py_run *run, const gw_py_op *op, const gw_py_arguments *arguments) {
    if (!run->sim.trail) {
        return gw_py_new_tensor(run); /* at the top level of a model */
    }
    const gw_py_op *in_place =
        op->inplace_flag == GW_PY_NO_INDEX ? NULL : g_hash_table_lookup(run->setup.ops->by_op, op->inplace);
    gw_value flag = in_place
                        ? gw_py_argument(run, arguments, (uint32_t)op->inplace_flag, op->arguments[op->inplace_flag])
                        : GW_PY_ABSENT;
    gw_guard overwrites = gw_py_where(run, gw_py_each(run, flag, is_set, NULL), GW_PY_TRUE);
    if (!in_place || overwrites == GW_NEVER) {
        return apply(run, op, arguments);
    }
    if (overwrites == GW_PY_PATH(run)) {
        return apply(run, in_place, arguments);
    }
    gw_guard others = gw_py_restrict(run, overwrites);
    gw_value overwritten = apply(run, in_place, arguments);
    GW_PY_PATH(run) = others;
    gw_value made = apply(run, op, arguments);
    gw_py_rejoin(run, overwrites);
    return gw_choose(GW_PY_SPACE(run), overwrites, overwritten, made);
}
