/* Checking a project's Python. It goes in two rounds, each shared out among threads:
 *
 * 1. Every script is run from its first line.
 * 2. What no script reached is run by itself, with unknown arguments: each function or method that leads to a backward,
 *    and each layer with an in-place operation.
 */
#include "analyzer/parsing/threads.h"
#include "analyzer/project/evaluator.h"
#include "analyzer/project/paths.h"
#include "analyzer/python/entries/pins.h"
#include "analyzer/python/entries/survey.h"
#include "analyzer/python/evaluator/search.h"
#include "analyzer/python/evaluator/sites.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path;
    bool is_named;
    gw_py_hints hints;
    gw_results *results;
    GHashTable *entered; /* by its script */
} source;

typedef struct checking {
    const gw_project *project;
    gw_py_shelf *shelf;
    gw_py_setup setup;
    source *sources;
    size_t count;
    GHashTable *entered; /* by any script */
    void (*step)(const struct checking *c, gw_py_reader *reader, source *s);
    atomic_size_t next;
} checking;

static void add_all(GHashTable *set, GHashTable *more) {
    GHashTableIter members;
    gpointer member = NULL;
    for (g_hash_table_iter_init(&members, more); g_hash_table_iter_next(&members, &member, NULL);) {
        g_hash_table_add(set, member);
    }
}

/* Whether --changed asks for what was read since the reader's record was last emptied. */
static bool is_wanted(const checking *c, const gw_py_reader *reader) {
    GHashTableIter paths;
    gpointer path = NULL;
    bool is_touched = !c->project->changed;
    for (g_hash_table_iter_init(&paths, reader->observed);
         !is_touched && g_hash_table_iter_next(&paths, &path, NULL);) {
        g_autofree char *folder = g_strdup(path);
        for (char *slash = folder + strlen(folder); slash && !is_touched; slash = strrchr(folder, '/')) {
            *slash = 0;
            is_touched = g_hash_table_contains(c->project->changed, folder);
        }
    }
    return is_touched;
}

static void omit_file(gw_results *results, const gw_py_file *file) {
    unsigned line = file->failure_line;
    gw_results_omit(results, (gw_source_span){file->path, line, line > 0, line, line > 0, 0, 0}, file->failure);
}

static void list_analysed(gw_results *results, gw_py_run *run) {
    for (uint32_t i = 0; i < run->modules.count; i++) {
        const gw_py_object *module = gw_py_as(run->modules.entries[i].value, GW_PY_IS_MODULE);
        if (module && module->module.file && !module->module.is_model) {
            gw_results_analysed(results, module->module.file->path);
        }
    }
}

static void explain_silence(gw_py_run *run) {
    if (GW_PY_PATH(run) == GW_NEVER && run->last_failure) {
        gw_sim_add_note(&run->sim, run->last_failure,
                        "every path that the analysis followed ends, as here, before its first backward, so this "
                        "script's training is not checked. If it needs arguments, give them after `--`");
    }
}

static void report(const checking *c, source *s, gw_py_program *program, gw_py_run *run) {
    bool uses_torch = gw_py_find(&run->models, gw_py_new_text("torch")) != NULL;
    bool trains = run->backwards || run->sim.findings->len || run->sim.collectives->len;
    if (!is_wanted(c, program->setup.reader) || !(uses_torch || s->hints.uses_torch || s->is_named)) {
        return;
    }
    list_analysed(s->results, run);
    GHashTableIter unparsed;
    gpointer file = NULL;
    for (g_hash_table_iter_init(&unparsed, run->unparsed);
         program->kind != GW_PY_LAYERS && g_hash_table_iter_next(&unparsed, &file, NULL);) {
        omit_file(s->results, file);
    }
    if (run->is_over_budget) {
        const gw_source_span *at = run->last_failure ? &run->last_failure->site->span : &run->sim.setup.entry_span;
        const char *place = gw_path_below(at->file, c->project->root);
        gw_results_omit(
            s->results, run->sim.setup.entry_span,
            gw_results_text(
                s->results,
                "the program takes too many steps, or too much memory, to follow; the analysis stopped at %s:%u",
                place ? place : at->file, at->first_line));
    }
    if (!run->backwards && !run->sim.stopped && program->kind == GW_PY_SCRIPT) {
        explain_silence(run);
    }
    if (trains || run->sim.stopped || (s->is_named && run->sim.notes->len)) {
        gw_report_run(s->results, &gw_py_runner, program, &run->sim);
    }
}

/* A file that only tries out its own layers has not shown that they can be trained. */
static void forget_own_layers(gw_py_run *run, const gw_py_file *file) {
    g_autoptr(GArray) layers = gw_py_classes_with(file, "forward", true);
    for (guint i = 0; i < layers->len; i++) {
        g_hash_table_remove(run->entered, g_array_index(layers, gw_py_target, i).function);
    }
}

static void check_program(const checking *c, gw_py_reader *reader, source *s, gw_py_program program) {
    program.setup = c->setup;
    program.setup.reader = reader;
    program.setup.arguments = program.kind == GW_PY_SCRIPT ? c->setup.arguments : NULL;
    g_hash_table_remove_all(reader->observed);
    g_hash_table_add(reader->observed, (gpointer)program.file->path);
    gw_py_run *run = gw_py_run_program(&program);
    if (!run->backwards && program.kind == GW_PY_SCRIPT) {
        forget_own_layers(run, program.file);
    }
    add_all(s->entered, run->entered);
    report(c, s, &program, run);
    gw_py_run_free(run);
    gw_py_program_clear(&program);
}

/* NULL if it does not parse. That is an error only if the file is known to matter. */
static const gw_py_file *read_source(const checking *c, gw_py_reader *reader, source *s) {
    g_hash_table_remove_all(reader->observed);
    const gw_py_file *file = gw_py_read_source(reader, s->path);
    if (!file->tree && is_wanted(c, reader) && (s->is_named || (s->hints.uses_torch && s->hints.may_train))) {
        omit_file(s->results, file);
    }
    return file->tree ? file : NULL;
}

static void check_script(const checking *c, gw_py_reader *reader, source *s) {
    size_t size = 0;
    g_autofree char *text = gw_py_read_bytes(reader, s->path, &size);
    s->hints = gw_py_hints_in(text ? text : "", size, gw_py_is_in_package(reader, s->path));
    const gw_py_file *file = s->hints.may_be_script || s->is_named ? read_source(c, reader, s) : NULL;
    gw_py_target main = {NULL, file ? gw_py_main_function(file) : NULL};
    if (file && (gw_py_is_script(file) || main.function || s->is_named)) {
        check_program(c, reader, s, (gw_py_program){GW_PY_SCRIPT, file, &main, main.function != NULL, {0}});
    }
}

static bool was_entered(const checking *c, const source *s, const gw_py_node *node) {
    return g_hash_table_contains(c->entered, node) || g_hash_table_contains(s->entered, node);
}

static void check_trainer(const checking *c, gw_py_reader *reader, source *s, const gw_py_file *file,
                          gw_py_target target) {
    if (!was_entered(c, s, target.function)) {
        check_program(c, reader, s,
                      (gw_py_program){.kind = GW_PY_TRAINER, .file = file, .targets = &target, .target_count = 1});
        g_hash_table_add(s->entered, (gpointer)target.function);
    }
}

static void check_trainers(const checking *c, gw_py_reader *reader, source *s, const gw_py_file *file) {
    g_autoptr(GArray) steps = gw_py_classes_with(file, "training_step", false);
    for (guint i = 0; i < steps->len; i++) {
        check_trainer(c, reader, s, file, gw_py_outermost_caller(file, g_array_index(steps, gw_py_target, i)));
    }
    g_autoptr(GArray) calls = gw_py_backward_calls(file);
    for (guint i = 0; i < calls->len; i++) {
        gw_py_backward_call call = g_array_index(calls, gw_py_backward_call, i);
        if (call.within.function && !was_entered(c, s, call.within.function)) {
            check_trainer(c, reader, s, file, gw_py_outermost_caller(file, call.within));
            check_trainer(c, reader, s, file, call.within);
        }
        bool is_listed = !c->project->changed || g_hash_table_contains(c->project->changed, s->path);
        if (is_listed && !c->setup.arguments && !was_entered(c, s, call.call)) {
            gw_results_count_backward(s->results, gw_py_span(file, call.call), GW_BACKWARD_NOT_REACHED);
        }
    }
}

static void check_layers(const checking *c, gw_py_reader *reader, source *s, const gw_py_file *file) {
    g_autoptr(GArray) targets = gw_py_classes_with(file, "forward", true);
    for (guint i = targets->len; i-- > 0;) {
        if (was_entered(c, s, g_array_index(targets, gw_py_target, i).function)) {
            g_array_remove_index(targets, i);
        }
    }
    if (targets->len) {
        check_program(c, reader, s,
                      (gw_py_program){.kind = GW_PY_LAYERS,
                                      .file = file,
                                      .targets = (gw_py_target *)targets->data,
                                      .target_count = targets->len});
    }
}

static void check_rest(const checking *c, gw_py_reader *reader, source *s) {
    bool may_train = s->hints.may_train && (s->hints.uses_torch || g_hash_table_size(c->entered));
    const gw_py_file *file = may_train || s->hints.may_overwrite ? read_source(c, reader, s) : NULL;
    if (file && may_train) {
        check_trainers(c, reader, s, file);
    }
    if (file && s->hints.may_overwrite) {
        check_layers(c, reader, s, file);
    }
    if (!c->project->changed) {
        gw_results_analysed(s->results, s->path);
    }
}

static void *take_sources(void *context) {
    checking *c = context;
    gw_py_reader reader;
    gw_py_reader_init(&reader, c->shelf);
    for (size_t at; (at = c->next++) < c->count;) {
        c->step(c, &reader, &c->sources[at]);
    }
    gw_py_reader_clear(&reader);
    return NULL;
}

static void run_round(checking *c, void (*step)(const checking *c, gw_py_reader *reader, source *s)) {
    c->step = step;
    c->next = 0;
    gw_run_threads(c->count, take_sources, c);
}

static void check_sources(checking *c, const GPtrArray *files, gw_results *results) {
    g_autofree source *sources = c->sources = g_new(source, c->count = files->len);
    g_autoptr(GHashTable) entered = c->entered = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < files->len; i++) {
        bool is_named = !c->project->changed &&
                        g_ptr_array_find_with_equal_func(c->project->paths, files->pdata[i], g_str_equal, NULL);
        sources[i] = (source){
            gw_py_intern(files->pdata[i]), is_named, {0}, gw_results_fork(results), g_hash_table_new(NULL, NULL)};
    }
    run_round(c, check_script);
    for (guint i = 0; i < files->len; i++) {
        add_all(entered, sources[i].entered);
    }
    run_round(c, check_rest);
    for (guint i = 0; i < files->len; i++) {
        gw_results_merge(results, sources[i].results);
        g_hash_table_unref(sources[i].entered);
    }
}

/* NULL if it works. */
static char *try_parser(gw_py_shelf *shelf) {
    gw_py_reader reader;
    gw_py_reader_init(&reader, shelf);
    const gw_py_file *builtins = gw_py_read_model(&reader, "builtins.py");
    gw_py_reader_clear(&reader);
    return builtins->tree
               ? NULL
               : g_strdup_printf(
                     "checking Python needs Python 3.9 or later with ctypes, as python3 or in GRADWATCH_PYTHON. "
                     "With %s, %s",
                     gw_py_interpreter(), builtins->failure);
}

static bool any_matters(const gw_project *project, const GPtrArray *files) {
    bool matters = false;
    for (guint i = 0; i < files->len && !matters; i++) {
        g_autofree char *text = NULL;
        gsize size = 0;
        matters =
            (!project->changed &&
             g_ptr_array_find_with_equal_func(project->paths, files->pdata[i], g_str_equal, NULL)) ||
            (g_file_test(files->pdata[i], G_FILE_TEST_IS_REGULAR) &&
             g_file_get_contents(files->pdata[i], &text, &size, NULL) && gw_py_hints_in(text, size, false).uses_torch);
    }
    return matters;
}

gw_check_fn gw_check_python;

bool gw_check_python(const gw_project *project, const GPtrArray *files, gw_results *results, char **error) {
    if (!any_matters(project, files)) { /* so a C project's scripts need no Python at all */
        return true;
    }
    g_autofree char *library = project->request->installed_path(GRADWATCH_HELPER_FOLDER "/gradwatch-flatten.so");
    if (!library) {
        *error = g_strdup("the installation lacks gradwatch-flatten.so, which reads Python");
        return false;
    }
    g_autofree char *current = gw_real_path(".", NULL);
    g_autofree char *interpreter = g_find_program_in_path(gw_py_interpreter());
    g_autofree char *context = g_strdup_printf("python %s %s", GRADWATCH_VERSION, interpreter ? interpreter : "");
    gw_cache *cache = project->request->use_cache ? gw_cache_open(context) : NULL;
    int torch = project->config.torch;
    checking c = {.project = project,
                  .shelf = gw_py_shelf_new(library, project->config.time_limit, cache),
                  .setup = {.root = project->root,
                            .current_folder = current,
                            .arguments = project->script_arguments,
                            .torch = torch ? (gw_torch_range){torch, torch} : gw_py_pinned_torch(project->root)}};
    *error = try_parser(c.shelf);
    if (!*error) {
        check_sources(&c, files, results);
    }
    gw_py_shelf_free(c.shelf);
    gw_cache_close(cache);
    return !*error;
}
