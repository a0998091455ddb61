/* Checking a project's Python. It goes in three rounds, each shared out among threads:
 *
 * 1. Every script is run from its first line.
 * 2. What no script reached is run by itself, with unknown arguments: each function or method that leads to a backward,
 *    and on one path, each layer with an in-place operation.
 * 3. The layers that this path did not clear are run on all paths, unless a script or a trainer reached them. That one
 *    knows better how they are used: it may freeze them, for one.
 */
#include "analyzer/parsing/threads.h"
#include "analyzer/project/evaluator.h"
#include "analyzer/project/paths.h"
#include "analyzer/python/entries/pins.h"
#include "analyzer/python/entries/recall.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Most scripts need one of the few rooms of evaluator/room.h. */
enum { MOST_SCRIPTS_AT_ONCE = 3, MOST_THREADS = 8 };

typedef enum { SCRIPTS, TRAINERS, LAYERS, ROUNDS } round_kind;

typedef struct {
    const gw_project *project;
    gw_py_shelf *shelf;
    gw_py_memory *memory; /* or NULL */
    gw_py_setup setup;
    gw_results *results;
    GHashTable *analysed;

    gw_py_review *reviews;
    size_t count;
    round_kind round;
    GPtrArray *queue; /* its reviews */
    atomic_size_t next, done;
    GHashTable *entered;   /* in the earlier rounds */
    GHashTable *entrances; /* from a path to a sum over the places in it that were entered */
} checking;

static bool is_touched(GHashTable *changed, GHashTable *observed) {
    GHashTableIter paths;
    gpointer path = NULL;
    bool found = false;
    for (g_hash_table_iter_init(&paths, observed); !found && g_hash_table_iter_next(&paths, &path, NULL);) {
        g_autofree char *folder = g_strdup(path);
        for (char *slash = folder + strlen(folder); slash && !found; slash = strrchr(folder, '/')) {
            *slash = 0;
            found = g_hash_table_contains(changed, folder);
        }
    }
    return found;
}

/* False if the review came from the memory. */
static bool review_file(const checking *c, gw_py_reader *reader, gw_py_review *review) {
    static void (*const reviewers[])(gw_py_review *) = {
        [SCRIPTS] = gw_py_review_script, [TRAINERS] = gw_py_review_trainers, [LAYERS] = gw_py_review_layers};
    review->setup = c->setup;
    review->setup.reader = reader;
    review->results = gw_results_fork(c->results);
    review->entered_earlier = c->entered;
    review->met_a_fault = false;
    g_hash_table_remove_all(reader->observed);
    g_autofree char *key =
        g_strdup_printf("%d %p %s", c->round, g_hash_table_lookup(c->entrances, review->path), review->path);
    bool is_new = !c->memory || !gw_py_recall(c->memory, key, review);
    if (is_new) {
        g_hash_table_remove_all(reader->observed);
        reviewers[c->round](review);
        if (c->memory) {
            gw_py_memorise(c->memory, key, review);
        }
    }
    if (c->project->changed && !is_touched(c->project->changed, reader->observed)) {
        g_clear_pointer(&review->results, gw_results_free);
        g_hash_table_remove_all(review->analysed);
    }
    return is_new;
}

/* While another thread is still in a long script, this one parses what the next round needs. */
static void *take_files(void *context) {
    checking *c = context;
    gw_py_reader reader;
    gw_py_reader_init(&reader, c->shelf);
    g_autoptr(GPtrArray) needed_next = g_ptr_array_new();
    for (size_t at; (at = c->next++) < c->queue->len; c->done++) {
        gw_py_review *review = c->queue->pdata[at];
        if (review_file(c, &reader, review) && (review->hints.may_train || review->hints.may_overwrite)) {
            g_ptr_array_add(needed_next, (gpointer)review->path);
        }
    }
    for (guint i = 0; i < needed_next->len && c->done < c->queue->len; i++) {
        gw_py_read_source(&reader, needed_next->pdata[i]);
    }
    gw_py_reader_clear(&reader);
    return NULL;
}

static void add_entrance(gpointer place, gpointer same, gpointer context) {
    const checking *c = context;
    (void)same;
    if (g_hash_table_add(c->entered, place)) {
        gpointer path = (gpointer)gw_py_intern(strchr(place, '/'));
        gsize hash = g_str_hash(place);
        gsize sum = GPOINTER_TO_SIZE(g_hash_table_lookup(c->entrances, path)) + hash * hash * hash;
        g_hash_table_insert(c->entrances, path, GSIZE_TO_POINTER(sum));
    }
}

static void add_analysed(gpointer path, gpointer same, gpointer context) {
    const checking *c = context;
    (void)same;
    if (g_hash_table_add(c->analysed, path)) {
        gw_results_analysed(c->results, path);
    }
}

/* Trainers take longest, so they start first, and the threads end together. */
static GPtrArray *queue_reviews(const checking *c) {
    GPtrArray *queue = g_ptr_array_new();
    for (gw_py_review *review = c->reviews; review < c->reviews + c->count; review++) {
        if (c->round == SCRIPTS || (c->round == TRAINERS && review->hints.may_train) || review->hints.may_overwrite) {
            g_ptr_array_insert(queue, review->hints.may_train ? 0 : -1, review);
        }
    }
    return queue;
}

/* The results are merged in the order of the files, so the threads' timing changes nothing. */
static void run_round(checking *c) {
    g_autoptr(GPtrArray) queue = c->queue = queue_reviews(c);
    c->next = c->done = 0;
    gw_run_threads(MIN(queue->len, c->round == SCRIPTS ? MOST_SCRIPTS_AT_ONCE : MOST_THREADS), take_files, c);
    for (gw_py_review *review = c->reviews; review < c->reviews + c->count; review++) {
        if (review->results) {
            gw_results_merge(c->results, g_steal_pointer(&review->results));
        }
        g_hash_table_foreach(review->analysed, add_analysed, c);
        g_hash_table_remove_all(review->analysed);
        g_hash_table_foreach(review->entered, add_entrance, c);
        g_hash_table_remove_all(review->entered);
    }
}

static bool is_named(const gw_project *project, const char *path) {
    return !project->changed && g_ptr_array_find_with_equal_func(project->paths, path, g_str_equal, NULL);
}

static void check_files(checking *c, const GPtrArray *files) {
    g_autofree gw_py_review *reviews = c->reviews = g_new(gw_py_review, c->count = files->len);
    g_autoptr(GHashTable) entered = c->entered = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) entrances = c->entrances = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) analysed = c->analysed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < files->len; i++) {
        reviews[i] = (gw_py_review){.path = gw_py_intern(files->pdata[i]),
                                    .is_named = is_named(c->project, files->pdata[i]),
                                    .entered = g_hash_table_new(NULL, NULL),
                                    .analysed = g_hash_table_new(NULL, NULL)};
    }
    for (c->round = SCRIPTS; c->round < ROUNDS; c->round++) {
        run_round(c);
    }
    for (guint i = 0; i < files->len; i++) {
        if (!c->project->changed || g_hash_table_contains(c->project->changed, reviews[i].path)) {
            add_analysed((gpointer)reviews[i].path, NULL, c);
        }
        g_hash_table_unref(reviews[i].entered);
        g_hash_table_unref(reviews[i].analysed);
    }
}

/* Another build has other models, and another Python another grammar. */
static gw_cache *open_cache(const char *library) {
    g_autofree char *interpreter = g_find_program_in_path(gw_py_interpreter());
    g_autofree char *context = g_strdup_printf("python %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT,
                                               gw_py_stamp_now("/proc/self/exe"), gw_py_stamp_now(library),
                                               gw_py_stamp_now(interpreter ? interpreter : ""));
    return gw_cache_open(context);
}

/* With --changed, every check is one of the whole project. */
static gw_py_memory *open_memory(const checking *c, gw_cache *cache) {
    const gw_py_setup *setup = &c->setup;
    g_autoptr(GString) subject = g_string_new(NULL);
    g_string_printf(subject, "%s\n%s\n%d %d %d", setup->root, setup->current_folder, setup->torch.oldest,
                    setup->torch.newest, setup->arguments != NULL);
    for (guint i = 0; !c->project->changed && i < c->project->paths->len; i++) {
        g_string_append_printf(subject, "\n%s", (const char *)c->project->paths->pdata[i]);
    }
    for (const char *const *word = setup->arguments; word && *word; word++) {
        g_string_append_printf(subject, "\n%zu %s", strlen(*word), *word);
    }
    return gw_py_memory_open(cache, c->shelf, subject->str);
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
        matters = is_named(project, files->pdata[i]) || (g_file_test(files->pdata[i], G_FILE_TEST_IS_REGULAR) &&
                                                         g_file_get_contents(files->pdata[i], &text, &size, NULL) &&
                                                         gw_py_hints_in(text, size, files->pdata[i], false).uses_torch);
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
    gw_cache *cache = project->request->use_cache ? open_cache(library) : NULL;
    int torch = project->config.torch;
    checking c = {.project = project,
                  .shelf = gw_py_shelf_new(library, project->config.time_limit, cache),
                  .results = results,
                  .setup = {.root = project->root,
                            .current_folder = current,
                            .arguments = project->script_arguments,
                            .torch = torch ? (gw_torch_range){torch, torch} : gw_py_pinned_torch(project->root)}};
    *error = try_parser(c.shelf);
    if (!*error) {
        c.memory = cache ? open_memory(&c, cache) : NULL;
        check_files(&c, files);
        gw_py_memory_close(c.memory);
    }
    gw_py_shelf_free(c.shelf);
    gw_cache_close(cache);
    return !*error;
}
