/* Usage: evaluate LIBRARY SCRIPT [ARGUMENT...]
 *
 * Runs a script in the evaluator, and prints what it prints, for tests to compare with real Python. A value that is
 * unknown, or differs between paths, is "<unknown>". With GW_TEST_NOTES set, notes and the run's cost go to stderr. */
#include "analyzer/parsing/threads.h"
#include "analyzer/project/paths.h"
#include "analyzer/python/entries/program.h"

#include <stdio.h>

enum { TIME_LIMIT = 600 };

static void print_notes(const gw_py_run *run) {
    for (guint i = 0; i < run->sim.notes->len; i++) {
        const gw_sim_note *note = &g_array_index(run->sim.notes, gw_sim_note, i);
        fprintf(stderr, "line %u: %s\n", note->trail ? note->trail->site->span.first_line : 0, note->message);
    }
    for (const gw_trail *call = run->last_failure; call; call = call->outer) {
        fprintf(stderr, "last raise or exit: %s:%u\n", call->site->span.file, call->site->span.first_line);
    }
    fprintf(stderr, "%" G_GUINT64_FORMAT " steps, %" G_GUINT64_FORMAT " on guards, %zu MiB, %u options' values%s\n",
            run->sim.space.cost, run->sim.space.guards.work, run->sim.space.arena.total >> 20, run->options->len,
            run->sim.stopped ? ", stopped" : "");
}

static int status;

static void *evaluate(void *context) {
    char **words = context;
    gw_py_shelf *shelf = gw_py_shelf_new(words[1], TIME_LIMIT, NULL);
    gw_py_reader reader;
    gw_py_reader_init(&reader, shelf);
    g_autofree char *path = gw_real_path(words[2], NULL);
    g_autofree char *current = gw_real_path(".", NULL);
    g_autofree char *own = g_path_get_dirname(path);
    g_autoptr(GString) printed = g_string_new(NULL);
    gw_py_program program = {
        .kind = GW_PY_SCRIPT,
        .file = gw_py_read_source(&reader, path),
        .setup = {.reader = &reader,
                  .root = gw_path_below(path, current) ? current : own,
                  .current_folder = current,
                  .arguments = words[3] ? (const char *const *)&words[3 + g_str_equal(words[3], "--")] : NULL,
                  .torch = {GW_TORCH_OLDEST, GW_TORCH_ANY_LATER},
                  .printed = printed}};
    if (program.file->tree) {
        gw_py_run *run = gw_py_run_program(&program);
        fputs(printed->str, stdout);
        status = GW_PY_PATH(run) == GW_NEVER;
        if (status || g_getenv("GW_TEST_NOTES")) {
            print_notes(run);
        }
        gw_py_run_free(run);
        gw_py_program_clear(&program);
    } else {
        status = fprintf(stderr, "%s:%u: %s\n", path, program.file->failure_line, program.file->failure) > 0;
    }
    gw_py_reader_clear(&reader);
    gw_py_shelf_free(shelf);
    return NULL;
}

int main(int count, char **words) {
    if (count < 3) {
        return 2;
    }
    gw_run_threads(1, evaluate, words);
    return status;
}
