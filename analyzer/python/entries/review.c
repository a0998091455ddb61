#include "analyzer/python/entries/review.h"

#include "analyzer/project/paths.h"
#include "analyzer/python/evaluator/search.h"
#include "analyzer/python/evaluator/sites.h"

static gpointer place_of(const gw_py_file *file, const gw_py_node *node) {
    return (gpointer)gw_py_intern_format("%u:%u:%s", node->line, node->column, file->path);
}

static bool was_entered(const gw_py_review *review, const gw_py_file *file, const gw_py_node *node) {
    gpointer place = place_of(file, node);
    return g_hash_table_contains(review->entered_earlier, place) || g_hash_table_contains(review->entered, place);
}

static void add_entered(gpointer node, gpointer file, gpointer places) {
    g_hash_table_add(places, place_of(file, node));
}

static void omit_file(gpointer unparsed, gpointer same, gpointer results) {
    const gw_py_file *file = unparsed;
    unsigned line = file->failure_line;
    (void)same;
    gw_results_omit(results, (gw_source_span){file->path, line, line > 0, line, line > 0, 0, 0}, file->failure);
}

static void list_analysed(const gw_py_review *review, gw_py_run *run) {
    for (uint32_t i = 0; i < run->modules.count; i++) {
        const gw_py_object *module = gw_py_as(run->modules.entries[i].value, GW_PY_IS_MODULE);
        if (module && module->module.file && !module->module.is_model) {
            g_hash_table_add(review->analysed, (gpointer)module->module.file->path);
        }
    }
}

/* It is an error only in a script that is known to train. A trainer's arguments were made up, and may be the cause. */
static void refuse(const gw_py_review *review, const gw_py_program *program, const gw_py_run *run) {
    const gw_source_span *at = run->last_failure ? &run->last_failure->site->span : &run->sim.setup.entry_span;
    const char *place = gw_path_below(at->file, review->setup.root);
    const char *message = gw_results_text(
        review->results,
        "the program takes too many steps, or too much memory, to follow; the analysis stopped at %s:%u",
        place ? place : at->file, at->first_line);
    bool matters = review->is_named || (program->kind == GW_PY_SCRIPT && (review->hints.may_train || run->backwards));
    (matters ? gw_results_omit : gw_results_note)(review->results, run->sim.setup.entry_span, message);
}

static void report(gw_py_review *review, gw_py_program *program, gw_py_run *run) {
    bool uses_torch = review->hints.uses_torch || gw_py_find(&run->models, gw_py_new_text("torch"));
    if (!uses_torch && !review->is_named) {
        return;
    }
    list_analysed(review, run);
    if (program->kind != GW_PY_LAYERS) {
        g_hash_table_foreach(run->unparsed, omit_file, review->results);
    }
    if (run->is_over_budget) {
        refuse(review, program, run);
    }
    if (!run->backwards && !run->sim.stopped && program->kind != GW_PY_LAYERS && GW_PY_PATH(run) == GW_NEVER &&
        run->last_failure) {
        gw_sim_add_note(&run->sim, run->last_failure,
                        "every path that the analysis followed ends, as here, before its first backward, so this "
                        "training is not checked. If a script needs arguments, give them after `--`");
    }
    for (guint i = 0; i < run->sim.findings->len; i++) {
        review->met_a_fault |= !((const gw_sim_finding *)run->sim.findings->pdata[i])->masked;
    }
    bool trains =
        run->backwards || run->sim.findings->len || run->sim.collectives->len || program->kind == GW_PY_TRAINER;
    if (trains || run->sim.stopped || (review->is_named && run->sim.notes->len)) {
        gw_report_run(review->results, &gw_py_runner, program, &run->sim);
    }
}

/* A script that only runs layers has not shown that they can be trained. */
static gboolean is_forward(gpointer node, gpointer file, gpointer context) {
    (void)file, (void)context;
    return ((const gw_py_node *)node)->kind == GW_PY_DEF && ((const gw_py_node *)node)->text == gw_py_name.forward;
}

static void check_program(gw_py_review *review, gw_py_program program) {
    program.setup = review->setup;
    program.setup.arguments = program.kind == GW_PY_SCRIPT ? review->setup.arguments : NULL;
    gw_py_run *run = gw_py_run_program(&program);
    if (!run->backwards && program.kind == GW_PY_SCRIPT) {
        g_hash_table_foreach_remove(run->entered, is_forward, NULL);
    }
    if (program.kind != GW_PY_LAYERS) {
        g_hash_table_foreach(run->entered, add_entered, review->entered);
    }
    report(review, &program, run);
    gw_py_run_free(run);
    gw_py_program_clear(&program);
}

/* NULL if it does not parse. That is an error only if the file is known to matter. */
static const gw_py_file *read_source(const gw_py_review *review) {
    const gw_py_file *file = gw_py_read_source(review->setup.reader, review->path);
    if (!file->tree && (review->is_named || (review->hints.uses_torch && review->hints.may_train))) {
        omit_file((gpointer)file, NULL, review->results);
    }
    return file->tree ? file : NULL;
}

void gw_py_review_script(gw_py_review *review) {
    size_t size = 0;
    g_autofree char *text = gw_py_read_bytes(review->setup.reader, review->path, &size);
    review->hints =
        gw_py_hints_in(text ? text : "", size, review->path, gw_py_is_in_package(review->setup.reader, review->path));
    const gw_py_file *file = review->hints.may_be_script || review->is_named ? read_source(review) : NULL;
    gw_py_target command = {NULL, file ? gw_py_main_function(file) : NULL};
    if (file && (gw_py_is_script(file) || command.function || review->is_named)) {
        check_program(review, (gw_py_program){GW_PY_SCRIPT, file, &command, command.function != NULL, {0}});
    }
}

static void check_trainer(gw_py_review *review, const gw_py_file *file, gw_py_target target) {
    if (!was_entered(review, file, target.function)) {
        check_program(review, (gw_py_program){GW_PY_TRAINER, file, &target, 1, {0}});
        g_hash_table_add(review->entered, place_of(file, target.function));
    }
}

static void check_trainers(gw_py_review *review, const gw_py_file *file) {
    g_autoptr(GArray) steps = gw_py_classes_with(file, "training_step", false);
    for (guint i = 0; i < steps->len; i++) {
        gw_py_target step = g_array_index(steps, gw_py_target, i);
        if (!was_entered(review, file, step.function)) {
            check_trainer(review, file, gw_py_outermost_caller(file, step));
        }
    }
    g_autoptr(GArray) calls = gw_py_backward_calls(file);
    for (guint i = 0; i < calls->len; i++) {
        gw_py_backward_call call = g_array_index(calls, gw_py_backward_call, i);
        if (call.within.function && !was_entered(review, file, call.within.function)) {
            check_trainer(review, file, gw_py_outermost_caller(file, call.within));
            check_trainer(review, file, call.within);
        }
        /* With its arguments given, what a script does not reach is no part of the job. */
        if (!review->setup.arguments && !was_entered(review, file, call.call)) {
            gw_results_count_backward(review->results, gw_py_span(file, call.call), GW_BACKWARD_NOT_REACHED);
        }
    }
}

/* Of gw_py_target. */
static GArray *doubtful_layers(gw_py_review *review, const gw_py_file *file) {
    g_autoptr(GArray) targets = gw_py_classes_with(file, "forward", true);
    for (guint i = targets->len; i-- > 0;) {
        if (was_entered(review, file, g_array_index(targets, gw_py_target, i).function)) {
            g_array_remove_index(targets, i);
        }
    }
    GArray *doubtful = g_array_new(FALSE, FALSE, sizeof(gw_py_target));
    if (targets->len) {
        gw_py_program all = {GW_PY_LAYERS, file, (gw_py_target *)targets->data, targets->len, review->setup};
        all.setup.arguments = NULL;
        gw_py_run *sample = gw_py_sift_layers(&all, doubtful);
        list_analysed(review, sample);
        gw_py_run_free(sample);
    }
    return doubtful;
}

void gw_py_review_trainers(gw_py_review *review) {
    const gw_py_file *file = read_source(review);
    if (file && review->hints.may_train) {
        check_trainers(review, file);
    }
    g_autoptr(GArray) doubtful = file && review->hints.may_overwrite ? doubtful_layers(review, file) : NULL;
    review->hints.may_overwrite = doubtful && doubtful->len;
}

void gw_py_review_layers(gw_py_review *review) {
    const gw_py_file *file = read_source(review);
    g_autoptr(GArray) doubtful = file ? doubtful_layers(review, file) : NULL;
    if (doubtful && doubtful->len) {
        check_program(review, (gw_py_program){GW_PY_LAYERS, file, (gw_py_target *)doubtful->data, doubtful->len, {0}});
    }
}
