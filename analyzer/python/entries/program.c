#include "analyzer/python/entries/program.h"

#include "analyzer/python/entries/edits.h"
#include "analyzer/python/evaluator/op_table.h"
#include "analyzer/python/intrinsics/intrinsics.h"
#include "analyzer/training/collective.h"

enum {
    STEPS = 20 * 1000 * 1000,
    GUARD_WORK = 2 * 1000 * 1000,
    STEPS_FOR_A_LAYER = 150 * 1000,
    MOST_FORGIVEN = 6,
    MOST_HURRIES = 3
};

/* Where a program takes too long to follow, it is tried again with fewer paths. */
typedef enum { EVERYWHERE, ON_THE_SPINE, NOWHERE } branching;
static const struct {
    gw_py_variation variation;
    branching tests;
    uint64_t steps, guard_work;
    bool samples_layers;
} attempts[] = {
    {GW_PY_VARY_ALL, EVERYWHERE, STEPS / 4, GUARD_WORK / 8, false},
    {GW_PY_VARY_ALL, ON_THE_SPINE, STEPS / 2, GUARD_WORK / 2, false},
    {GW_PY_VARY_NEEDED, ON_THE_SPINE, STEPS / 2, GUARD_WORK, false},
    {GW_PY_VARY_NEEDED, NOWHERE, STEPS, GUARD_WORK, false},
    {GW_PY_VARY_NEEDED, NOWHERE, STEPS / 2, GUARD_WORK, true},
};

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

/* A layer's arguments are unknown, so only what happens whatever they are is a finding. False if none is left. */
static bool keep_plain_overwrites(gw_py_run *run, guint first) {
    bool is_any_left = false;
    gw_guard reached = GW_PY_PATH(run);
    for (guint i = first; i < run->sim.findings->len; i++) {
        gw_sim_finding *finding = run->sim.findings->pdata[i];
        finding->masked |= finding->rule != GW_RULE_INPLACE_WRITE || !finding->certain || !finding->raises ||
                           run->sim.stopped || gw_without(GW_PY_GUARDS(run), reached, finding->paths) != GW_NEVER;
        for (guint j = 0; j < first && !finding->masked; j++) { /* a layer may be part of one that was checked before */
            const gw_sim_finding *earlier = run->sim.findings->pdata[j];
            finding->masked = !earlier->masked && earlier->write->site == finding->write->site;
        }
        is_any_left |= !finding->masked;
    }
    return is_any_left;
}

/* `doubtful`, if there is one, gets the layers that were not seen to get through without an overwrite. */
static void check_layers(gw_py_run *run, gw_py_object *module, const gw_py_program *program, GArray *doubtful) {
    for (size_t i = 0; i < program->target_count && !GW_PY_GUARDS(run)->exhausted; i++) {
        guint first = run->sim.findings->len;
        GW_PY_PATH(run) = run->sim.grad_enabled = run->checks_saves = GW_ALWAYS;
        run->sim.abandoned = GW_NEVER;
        run->sim.stopped = run->is_over_budget = false;
        run->setup.budget = run->sim.space.cost + STEPS_FOR_A_LAYER;
        run->setup.guard_budget = GW_PY_GUARDS(run)->work + STEPS_FOR_A_LAYER / 4;
        GW_PY_GUARDS(run)->work_limit = run->setup.guard_budget + GUARD_WORK;
        drive(run, module, "check_layer", &program->targets[i]);
        /* Another path may get past the layer's own check of its arguments. Past a library's, there are too many. */
        bool has_failed = GW_PY_PATH(run) == GW_NEVER && !run->sim.stopped &&
                          (!run->last_failure || run->last_failure->site->span.file == program->file->path);
        if ((keep_plain_overwrites(run, first) || has_failed) && doubtful) {
            g_array_append_val(doubtful, program->targets[i]);
        }
    }
    run->sim.stopped = run->is_over_budget = false;
    g_array_set_size(run->sim.notes, 0);
    g_hash_table_remove_all(run->sim.backwards);
}

static gw_py_run *new_run(const gw_py_program *program, gw_trial *trial, bool alone) {
    gw_py_setup setup = program->setup;
    setup.ops = gw_py_op_table();
    setup.natives = gw_py_intrinsics;
    setup.script = program->file->path;
    setup.defers_globals = program->kind != GW_PY_SCRIPT;
    setup.samples_loops |= program->kind == GW_PY_LAYERS;
    setup.is_a_layer = program->kind == GW_PY_LAYERS;
    setup.trial = trial;
    setup.alone = alone;
    const gw_py_node *start = program->kind == GW_PY_TRAINER ? program->targets->function : NULL;
    return gw_py_run_new(&setup, entry_name(program), gw_py_span(program->file, start));
}

static gw_py_run *run_once(const gw_py_program *program, gw_trial *trial, bool alone) {
    gw_py_run *run = new_run(program, trial, alone);
    gw_py_object *module =
        gw_py_run_script(run, program->file, program->kind == GW_PY_SCRIPT ? gw_py_intern("__main__") : NULL);
    if (program->kind == GW_PY_LAYERS) {
        check_layers(run, module, program, NULL);
        return run;
    }
    if (program->target_count && GW_PY_PATH(run) != GW_NEVER &&
        !g_hash_table_contains(run->entered, program->targets->function)) {
        drive(run, module, program->kind == GW_PY_SCRIPT ? "run_command" : "check_trainer", program->targets);
    }
    if (gw_py_may_go_on(run)) {
        gw_check_collectives(&run->sim);
    }
    return run;
}

static bool has_free_options(const gw_py_run *run) {
    bool found = false;
    for (guint i = 0; i < run->options->len; i++) {
        found |= !g_array_index(run->options, gw_py_option, i).is_needed;
    }
    return found;
}

/* Trials must see the same paths, so the choice stays in the program. */
static void prepare_attempt(gw_py_program *program, size_t attempt, const gw_py_run *failed) {
    gw_py_setup *setup = &program->setup;
    setup->variation = program->kind == GW_PY_LAYERS ? GW_PY_VARY_NOTHING : attempts[attempt].variation;
    setup->budget = program->kind == GW_PY_LAYERS ? STEPS_FOR_A_LAYER : attempts[attempt].steps;
    setup->guard_budget = attempts[attempt].guard_work;
    setup->samples_loops = attempts[attempt].samples_layers;
    if (!failed) {
        return;
    }
    setup->followed = setup->followed ? setup->followed : g_hash_table_new(NULL, NULL);
    GHashTableIter functions;
    gpointer function = NULL;
    for (g_hash_table_iter_init(&functions, failed->spine); g_hash_table_iter_next(&functions, &function, NULL);) {
        g_hash_table_add(setup->followed, function);
    }
    if (attempts[attempt].tests == NOWHERE) {
        g_hash_table_remove_all(setup->followed);
    }
}

/* A program that always stops before it trains has most likely missed its data, which the analysis does not have. */
static gw_py_run *run_past_checks(gw_py_program *program) {
    for (;;) {
        gw_py_run *run = run_once(program, NULL, false);
        for (int i = 0; i < MOST_HURRIES && program->kind != GW_PY_LAYERS && gw_py_prepare_hurry(&program->setup, run);
             i++) {
            gw_py_run_free(run);
            run = run_once(program, NULL, false);
        }
        GHashTable **forgiven = &program->setup.forgiven;
        *forgiven = *forgiven ? *forgiven : g_hash_table_new(NULL, NULL);
        if (program->kind == GW_PY_LAYERS || GW_PY_PATH(run) != GW_NEVER || run->backwards || run->sim.stopped ||
            !run->fatal || g_hash_table_size(*forgiven) == MOST_FORGIVEN ||
            !g_hash_table_add(*forgiven, (gpointer)run->fatal)) {
            return run;
        }
        gw_py_run_free(run);
    }
}

gw_py_run *gw_py_run_program(gw_py_program *program) {
    gw_py_run *run = NULL;
    bool dropped_options = false;
    for (size_t attempt = 0; attempt < G_N_ELEMENTS(attempts) && (!run || run->sim.stopped); attempt++) {
        bool has_few_paths = run && run->options->len == 0 && GW_PY_GUARDS(run)->work < GUARD_WORK / 100;
        if (run && attempts[attempt].samples_layers && !run->forwards) {
            break; /* a runaway loop, and no large model */
        }
        attempt = has_few_paths ? MAX(attempt, G_N_ELEMENTS(attempts) - 2) : attempt;
        dropped_options |= run && attempts[attempt].variation != GW_PY_VARY_ALL && has_free_options(run);
        prepare_attempt(program, attempt, run);
        g_clear_pointer(&run, gw_py_run_free);
        run = run_past_checks(program);
    }
    bool is_narrow = dropped_options || (program->setup.followed && g_hash_table_size(program->setup.followed) == 0);
    if (program->setup.samples_loops && !run->sim.stopped && run->backwards) {
        gw_sim_add_note(&run->sim, NULL, "this model is too large to follow, so a few of its layers stand for all");
    } else if (is_narrow && !run->sim.stopped && run->backwards) {
        gw_sim_add_note(
            &run->sim, NULL, "this program has too many paths to follow them all, so %s",
            dropped_options
                ? "most options were left at their defaults. To check others, give the script's arguments after `--`"
                : "each test of an unknown value was taken one way");
    }
    return run;
}

gw_py_run *gw_py_sift_layers(const gw_py_program *program, GArray *doubtful) {
    g_autoptr(GHashTable) nowhere = g_hash_table_new(NULL, NULL);
    gw_py_program sample = *program;
    prepare_attempt(&sample, 0, NULL);
    sample.setup.followed = nowhere;
    gw_py_run *run = new_run(&sample, NULL, false);
    check_layers(run, gw_py_run_script(run, program->file, NULL), &sample, doubtful);
    run->setup.followed = NULL;
    return run;
}

void gw_py_program_clear(gw_py_program *program) {
    g_clear_pointer(&program->setup.followed, g_hash_table_unref);
    g_clear_pointer(&program->setup.hurried, g_hash_table_unref);
    g_clear_pointer(&program->setup.forgiven, g_hash_table_unref);
}

static gw_sim *run_trial(void *program, gw_trial *trial, bool alone) {
    return &run_once(program, trial, alone)->sim;
}

static void release(gw_sim *sim) {
    gw_py_run_free((gw_py_run *)sim);
}

const gw_runner gw_py_runner = {
    .run = run_trial, .release = release, .edit = gw_py_edit, .propose = gw_py_propose, .least_budget = STEPS / 4};
