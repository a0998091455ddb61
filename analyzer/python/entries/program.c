#include "analyzer/python/entries/program.h"

#include "analyzer/python/entries/edits.h"
#include "analyzer/python/evaluator/op_table.h"
#include "analyzer/python/intrinsics/intrinsics.h"
#include "analyzer/training/collective.h"

enum { BUDGET = 40 * 1000 * 1000, BUDGET_WITH_ALL_OPTIONS = 15 * 1000 * 1000, BUDGET_FOR_A_LAYER = 150 * 1000 };

static const char *entry_name(const gw_py_program *program) {
    const gw_py_target *target = program->targets;
    if (program->kind != GW_PY_TRAINER) {
        return program->kind == GW_PY_SCRIPT ? "__main__" : "forward";
    }
    return target->owner ? gw_py_intern_format("%s.%s", target->owner->text, target->function->text)
                         : target->function->text;
}

/* Calls a function of models/_alone.py as if from the target's first line. */
static void drive(gw_py_run *run, gw_py_object *module, const char *driver, const gw_py_target *target) {
    gw_py_scope *scope = gw_py_scope_new(run, NULL);
    scope->module = module;
    gw_py_frame frame;
    gw_py_push_frame(run, &frame, (gw_py_code){target->function, module->module.file, scope}, "<module>");
    gw_value function = gw_py_attribute(run, gw_py_import_model(run, gw_py_intern("_alone")), gw_py_intern(driver));
    gw_value owner =
        target->owner ? gw_py_attribute(run, gw_py_value(module), target->owner->text) : gw_py_value(module);
    GW_PY_CALL(run, function, owner, gw_py_text(target->function->text));
    gw_py_pop_frame(run);
}

/* A layer's arguments are unknown, so only what happens whatever they are is a finding. */
static void keep_plain_overwrites(gw_py_run *run, guint first) {
    gw_guard reached = GW_PY_PATH(run);
    for (guint i = first; i < run->sim.findings->len; i++) {
        gw_sim_finding *finding = run->sim.findings->pdata[i];
        finding->masked |= finding->rule != GW_RULE_INPLACE_WRITE || !finding->certain || !finding->raises ||
                           run->sim.stopped || gw_without(GW_PY_GUARDS(run), reached, finding->paths) != GW_NEVER;
    }
}

static void check_layers(gw_py_run *run, gw_py_object *module, const gw_py_program *program) {
    for (size_t i = 0; i < program->target_count && !GW_PY_GUARDS(run)->exhausted; i++) {
        guint first = run->sim.findings->len;
        GW_PY_PATH(run) = run->sim.grad_enabled = run->checks_saves = GW_ALWAYS;
        run->sim.abandoned = GW_NEVER;
        run->sim.stopped = run->is_over_budget = false;
        run->setup.budget = gw_total_cost(GW_PY_SPACE(run)) + BUDGET_FOR_A_LAYER;
        drive(run, module, "check_layer", &program->targets[i]);
        keep_plain_overwrites(run, first);
    }
    run->sim.stopped = run->is_over_budget = false;
    g_array_set_size(run->sim.notes, 0);
    g_hash_table_remove_all(run->sim.backwards);
}

static gw_py_run *run_once(const gw_py_program *program, gw_trial *trial, bool alone) {
    gw_py_setup setup = program->setup;
    setup.ops = gw_py_op_table();
    setup.natives = gw_py_intrinsics;
    setup.script = program->file->path;
    setup.defers_globals = program->kind == GW_PY_LAYERS;
    setup.budget = setup.variation == GW_PY_VARY_ALL ? BUDGET_WITH_ALL_OPTIONS : BUDGET;
    setup.trial = trial;
    setup.alone = alone;
    const gw_py_node *start = program->kind == GW_PY_TRAINER ? program->targets->function : NULL;
    gw_py_run *run = gw_py_run_new(&setup, entry_name(program), gw_py_span(program->file, start));
    gw_py_object *module =
        gw_py_run_script(run, program->file, program->kind == GW_PY_SCRIPT ? gw_py_intern("__main__") : NULL);
    if (program->kind == GW_PY_LAYERS) {
        check_layers(run, module, program);
        return run;
    }
    if (program->kind == GW_PY_TRAINER && GW_PY_PATH(run) != GW_NEVER) {
        drive(run, module, "check_trainer", program->targets);
    }
    if (gw_py_may_go_on(run)) {
        gw_check_collectives(&run->sim);
    }
    return run;
}

static bool varies_more_than(const gw_py_run *run, gw_py_variation variation) {
    bool varies = false;
    for (guint i = 0; i < run->options->len; i++) {
        varies |= variation == GW_PY_VARY_NOTHING || !g_array_index(run->options, gw_py_option, i).is_needed;
    }
    return varies;
}

gw_py_run *gw_py_run_program(gw_py_program *program) {
    program->setup.variation = program->kind == GW_PY_LAYERS ? GW_PY_VARY_NOTHING : GW_PY_VARY_ALL;
    gw_py_run *run = run_once(program, NULL, false);
    bool was_cut_down = false;
    while (run->sim.stopped && run->options->len > 0) {
        if (varies_more_than(run, --program->setup.variation)) {
            gw_py_run_free(run);
            run = run_once(program, NULL, false);
            was_cut_down = true;
        }
    }
    if (was_cut_down && !run->sim.stopped && run->backwards) {
        gw_sim_add_note(&run->sim, NULL,
                        "following all of this script's options at once takes too long, so most were left at their "
                        "defaults. To check others, give the script's arguments after `--`");
    }
    return run;
}

static gw_sim *run_trial(void *program, gw_trial *trial, bool alone) {
    return &run_once(program, trial, alone)->sim;
}

static void release(gw_sim *sim) {
    gw_py_run_free((gw_py_run *)sim);
}

const gw_runner gw_py_runner = {.run = run_trial, .release = release, .edit = gw_py_edit, .propose = gw_py_propose};
