/* Backward, gradients and steps. */
#include "analyzer/python/intrinsics/intrinsics.h"

#include "analyzer/project/paths.h"
#include "analyzer/python/evaluator/loop.h"

static void note_gap(gw_py_run *run, const gw_trail *unseen, const char *with_what, gw_guard paths) {
    const gw_source_span *at = &unseen->site->span;
    const char *place = gw_path_below(at->file, run->setup.root);
    const char *needs = gw_py_needed_options(run, paths);
    gw_sim_add_note(
        &run->sim, run->sim.trail,
        "this backward is checked only in part: the analysis cannot see what %s does%s at %s:%u. %s%sThat code's "
        "source in the project, or the script's arguments after `--`, may settle it; so will `gradwatch run`",
        unseen->callee, with_what, place ? place : at->file, at->first_line, needs ? needs : "", needs ? " " : "");
}

/* Names the first unseen code that the gradient meets, or else the last that got hold of a model. */
static void explain_gap(gw_py_run *run, const GArray *roots) {
    g_autoptr(GPtrArray) plan = gw_sim_plan_backward(&run->sim, roots);
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        if (node->is_guessed && node->reached != GW_NEVER && node->trail) {
            note_gap(run, node->trail, "", node->reached);
            return;
        }
    }
    if (run->last_escape) {
        note_gap(run, run->last_escape, " with the model", GW_PY_PATH(run));
    }
}

/* A loop over the parts of one forward's output may free the graph in its last iteration, as in
 * `retain_graph=start + size < count`. Which one that is cannot always be told. */
static gw_guard retained(gw_py_run *run, gw_value retain) {
    gw_guard on = gw_py_is_on(run, retain, false);
    bool shares_graph = run->loop && run->loop->forwards == run->forwards;
    if (on == GW_NEVER || on == GW_PY_PATH(run) || !shares_graph) {
        return on;
    }
    run->sim.depends_on[GW_RULE_FREED_GRAPH] = "which iteration of a loop is its last";
    return gw_or(GW_PY_GUARDS(run), on, gw_not(GW_PY_GUARDS(run), run->sim.guess));
}

static gw_value run_backward(gw_py_run *run, const gw_value *in, bool accumulates) {
    gw_py_items losses = {0};
    gw_py_items inputs = {0};
    gw_py_gather_tensors(run, &losses, in[0], true);
    gw_py_gather_tensors(run, &inputs, in[1], true);
    if (!run->sim.trail || GW_PY_PATH(run) == GW_NEVER) {
        return gw_py_new_tensor(run);
    }
    g_autoptr(GArray) roots = g_array_new(FALSE, FALSE, sizeof(gw_sim_edge));
    for (uint32_t i = 0; i < losses.count; i++) {
        gw_guard others = gw_py_restrict(run, losses.items[i].guard);
        gw_sim_add_roots(&run->sim, roots, losses.items[i].value);
        gw_py_rejoin(run, others);
    }
    g_autofree gw_value *wanted = g_new(gw_value, inputs.count + 1);
    for (uint32_t i = 0; i < inputs.count; i++) {
        wanted[i] = gw_choose(GW_PY_SPACE(run), inputs.items[i].guard, inputs.items[i].value, GW_PY_NONE);
    }
    gw_backward_request request = {
        .roots = roots, .inputs = wanted, .input_count = inputs.count, .accumulates = accumulates};
    request.retain = retained(run, in[2]);
    request.create = gw_py_is_on(run, in[3], false);
    run->backwards++;
    gw_py_mark_spine(run);
    gw_value gradient = gw_trial_backward(run->setup.trial, &run->sim, &request);
    if (!run->setup.trial && !g_hash_table_lookup(run->sim.backwards, run->sim.trail->site)) {
        explain_gap(run, roots);
    }
    return gradient.kind == GW_VALUE_TENSOR ? gradient : gw_py_new_tensor(run);
}

GW_PY_INTRINSIC(backward) {
    run_backward(run, in, true);
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(grad) {
    return run_backward(run, in, false);
}

/* The graph inside is made again for backward, so only the arguments' versions are checked. */
GW_PY_INTRINSIC(reentrant_checkpoint) {
    gw_py_items inputs = {0};
    gw_py_gather_tensors(run, &inputs, in[1], false);
    gw_sim_node *node = gw_sim_node_new(&run->sim, "checkpoint");
    for (uint32_t i = 0; run->sim.trail && i < inputs.count; i++) {
        gw_sim_add_input(&run->sim, node, inputs.items[i].value, inputs.items[i].guard);
    }
    gw_guard grad_enabled = run->sim.grad_enabled;
    gw_guard checks_saves = run->checks_saves;
    const gw_trail *outer = run->sim.checkpoint;
    gw_guard entered = GW_PY_PATH(run);
    gw_set_flag(GW_PY_SPACE(run), &run->sim.grad_enabled, node->records);
    run->checks_saves = GW_NEVER;
    const gw_patch *patch =
        run->setup.trial && run->sim.trail ? gw_trial_patch(run->setup.trial, run->sim.trail) : NULL;
    run->sim.checkpoint = patch && patch->remedy == GW_REMEDY_NON_REENTRANT ? outer : run->sim.trail;
    node->is_checkpoint = true;
    gw_value outputs = gw_py_apply(run, in[0], in[1], GW_PY_ABSENT);
    run->sim.checkpoint = outer;
    run->checks_saves = checks_saves;
    run->sim.grad_enabled = gw_guard_select(GW_PY_GUARDS(run), entered, grad_enabled, run->sim.grad_enabled);
    for (uint32_t i = 0; i < inputs.count; i++) {
        gw_py_save(run, node, inputs.items[i].value, inputs.items[i].guard, true);
    }
    g_autoptr(GArray) parts = gw_py_parts_in(run, outputs);
    for (guint i = 0; i < parts->len; i++) {
        gw_sim_part part = g_array_index(parts, gw_sim_part, i);
        gw_sim_tensor *output = part.pointer;
        if (output->node && !output->node->leaf && output->node->serial > node->serial) {
            gw_sim_add_edge(&run->sim, output->node, node, gw_and(GW_PY_GUARDS(run), part.paths, node->records));
        }
    }
    return outputs;
}

static gw_value none_for_zero(gw_py_run *run, const gw_value *value, const void *context) {
    (void)run, (void)context;
    return value->kind == GW_VALUE_INT ? GW_PY_NONE : *value;
}

GW_PY_INTRINSIC(gradient) {
    return gw_py_each(run, gw_sim_gradient(&run->sim, gw_py_tensors(run, in[0], true)), none_for_zero, NULL);
}

GW_PY_INTRINSIC(set_gradient) {
    gw_value gradient = in[1].kind == GW_VALUE_UNKNOWN ? gw_py_tensors(run, in[1], true) : in[1];
    gw_sim_set_gradient(&run->sim, gw_py_tensors(run, in[0], true), gradient);
    return GW_PY_NONE;
}

/* Such as the class centres of a margin loss. It is only a note, since each rank may be meant to have its own. */
static void note_unwrapped(gw_py_run *run, const GArray *parts) {
    gw_guard wrapped = GW_NEVER;
    const gw_sim_tensor *outside = NULL;
    for (guint i = 0; run->sim.reducers && i < parts->len; i++) {
        gw_sim_part part = g_array_index(parts, gw_sim_part, i);
        const gw_sim_tensor *parameter = part.pointer;
        if (parameter->storage->wrapper.kind != GW_VALUE_INT) {
            wrapped = wrapped == GW_NEVER ? gw_and(GW_PY_GUARDS(run), part.paths, parameter->is_reduced) : wrapped;
        } else if (!outside && parameter->storage->holder && parameter->storage->name &&
                   parameter->storage->lost == GW_NEVER && parameter->has_gradient != GW_NEVER &&
                   !gw_sim_may_have_combined(&run->sim, parameter)) {
            outside = parameter;
        }
    }
    if (outside && gw_and(GW_PY_GUARDS(run), wrapped, outside->has_gradient) != GW_NEVER) {
        g_autofree char *name = gw_sim_qualified_name(outside->storage->holder, outside->storage->name, NULL);
        gw_sim_add_note(&run->sim, run->sim.trail,
                        "this step trains %s beside a DDP model, but no wrapper averages its gradient, so each rank "
                        "learns its own. Unless that is meant, wrap its module too",
                        name ? name : outside->storage->name);
    }
}

GW_PY_INTRINSIC(step) {
    g_autoptr(GArray) parts = gw_py_parts_in(run, in[0]);
    if (run->sim.trail) {
        note_unwrapped(run, parts);
        gw_sim_step_parts(&run->sim, parts, gw_py_is_on(run, in[1], true) != GW_NEVER);
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(zero_grad) {
    g_autoptr(GArray) parts = gw_py_parts_in(run, in[0]);
    gw_sim_zero_parts(&run->sim, parts, gw_py_truth(run, in[1]));
    return GW_PY_NONE;
}

const gw_py_native gw_py_backward_intrinsics[] = {
    {"backward", "roots inputs retain create", backward, 0, false},
    {"grad", "roots inputs retain create", grad, 0, false},
    {"reentrant_checkpoint", "function arguments", reentrant_checkpoint, 0, false},
    {"gradient", "tensor", gradient, 0, false},
    {"set_gradient", "tensor gradient", set_gradient, 2, false},
    {"step", "parameters bumps", step, 0, false},
    {"zero_grad", "parameters to_none", zero_grad, 0, false},
    {0},
};
