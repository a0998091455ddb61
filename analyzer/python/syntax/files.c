#include "analyzer/python/syntax/files.h"

#include "analyzer/parsing/worker.h"
#include "analyzer/python/syntax/embedded.h"
#include "analyzer/python/syntax/image.h"
#include "analyzer/python/syntax/names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_FILE = 64 << 20, COMMAND_WORDS = 7, KIND_BITS = 3 };

struct gw_py_shelf {
    GMutex lock;
    GHashTable *files;         /* by interned path */
    GHashTable *stamps;        /* as each path was when it was first looked at */
    GAsyncQueue *idle_parsers; /* of gw_worker: starting Python takes as long as parsing some dozen files */
    const char *command[COMMAND_WORDS];
    double time_limit;
    gw_cache *cache;
};

static int compare_embedded(const void *path, const void *file) {
    return strcmp(path, ((const gw_py_embedded_file *)file)->path);
}

const char *gw_py_embedded(const char *path) {
    const gw_py_embedded_file *found =
        bsearch(path, gw_py_embedded_files, gw_py_embedded_count, sizeof *found, compare_embedded);
    return found ? found->text : NULL;
}

const char *gw_py_interpreter(void) {
    const char *chosen = g_getenv("GRADWATCH_PYTHON");
    return chosen && *chosen ? chosen : "python3";
}

static void free_file(gw_py_file *file) {
    g_free(file->failure);
    g_free(file->image);
    g_free(file);
}

static void free_parser(gpointer parser) {
    gw_worker_stop(parser);
    g_free(parser);
}

/* -I and -S keep the project's folder and the environment's start-up hooks from being imported. */
gw_py_shelf *gw_py_shelf_new(const char *library, double time_limit, gw_cache *cache) {
    gw_py_shelf *shelf = g_new(gw_py_shelf, 1);
    *shelf = (gw_py_shelf){
        .files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)free_file),
        .stamps = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .idle_parsers = g_async_queue_new_full(free_parser),
        .command = {gw_py_interpreter(), "-I", "-S", "-c", gw_py_embedded("parser/serve.py"), gw_py_intern(library)},
        .time_limit = time_limit,
        .cache = cache};
    g_mutex_init(&shelf->lock);
    return shelf;
}

void gw_py_shelf_free(gw_py_shelf *shelf) {
    g_hash_table_unref(shelf->files);
    g_hash_table_unref(shelf->stamps);
    g_async_queue_unref(shelf->idle_parsers);
    g_mutex_clear(&shelf->lock);
    g_free(shelf);
}

void gw_py_reader_init(gw_py_reader *reader, gw_py_shelf *shelf) {
    *reader = (gw_py_reader){.shelf = shelf,
                             .sites = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             .observed = g_hash_table_new(NULL, NULL)};
}

void gw_py_reader_clear(gw_py_reader *reader) {
    g_hash_table_unref(reader->sites);
    g_hash_table_unref(reader->observed);
}

static GBytes *ask_idle_parser(gw_py_shelf *shelf, GBytes *source, char **failure) {
    gw_worker *parser = g_async_queue_try_pop(shelf->idle_parsers);
    if (!parser) {
        parser = g_new(gw_worker, 1);
        *parser = (gw_worker){.command = shelf->command,
                              .parser = "Python's parser",
                              .cannot_load = "Python cannot be started: set GRADWATCH_PYTHON to its path",
                              .time_limit = shelf->time_limit};
    }
    GBytes *reply = gw_worker_ask(parser, source, failure);
    g_async_queue_push_front(shelf->idle_parsers, parser);
    return reply;
}

static GBytes *ask_parser(gw_py_reader *reader, GBytes *source, char **failure) {
    gw_cache *cache = reader->shelf->cache;
    g_autofree char *key = cache ? gw_cache_key(cache, "tree", source) : NULL;
    GBytes *reply = cache ? gw_cache_find(cache, key) : NULL;
    if (!reply) {
        reply = ask_idle_parser(reader->shelf, source, failure);
        if (cache && reply) {
            gw_cache_store(cache, key, reply);
        }
    }
    return reply;
}

static gw_py_file *parse(gw_py_reader *reader, const char *path, const char *text, size_t size) {
    gw_py_file *file = g_new0(gw_py_file, 1);
    file->path = path;
    g_autoptr(GBytes) source = g_bytes_new_static(text, size);
    g_autoptr(GBytes) reply = ask_parser(reader, source, &file->failure);
    const char *bytes = reply ? g_bytes_get_data(reply, &size) : NULL;
    if (bytes && size > 1 && bytes[0] == 'E') {
        g_autofree char *message = g_strndup(bytes + 1, size - 1);
        char *reason = NULL;
        file->failure_line = (unsigned)strtoul(message, &reason, 10);
        file->failure = g_strdup(g_strchug(reason));
    } else if (bytes && size > 1) {
        file->image = g_memdup2(bytes + 1, size - 1);
        file->tree = gw_py_open_image(file->image, size - 1);
    }
    if (!file->tree && !file->failure) {
        file->failure = g_strdup("the parser's answer is damaged");
    }
    return file;
}

static gw_py_file *shelved(gw_py_shelf *shelf, const char *path) {
    g_mutex_lock(&shelf->lock);
    gw_py_file *file = g_hash_table_lookup(shelf->files, path);
    g_mutex_unlock(&shelf->lock);
    return file;
}

/* If another thread was quicker, its file is the one. */
static const gw_py_file *shelve(gw_py_shelf *shelf, gw_py_file *file) {
    g_mutex_lock(&shelf->lock);
    gw_py_file *kept = g_hash_table_lookup(shelf->files, file->path);
    if (kept) {
        free_file(file);
    } else {
        g_hash_table_insert(shelf->files, (gpointer)file->path, kept = file);
    }
    g_mutex_unlock(&shelf->lock);
    return kept;
}

uint64_t gw_py_stamp_now(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        return GW_PY_NO_SUCH_PATH;
    }
    const uint64_t facts[] = {status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_ctim.tv_sec,
                              (uint64_t)status.st_ctim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        stamp = (stamp ^ facts[i]) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return stamp << 2 | (S_ISDIR(status.st_mode) ? GW_PY_A_FOLDER : GW_PY_A_FILE);
}

uint64_t gw_py_first_stamp(gw_py_shelf *shelf, const char *path) {
    g_mutex_lock(&shelf->lock);
    uint64_t *stamp = g_hash_table_lookup(shelf->stamps, path);
    if (!stamp) {
        stamp = g_new(uint64_t, 1);
        *stamp = gw_py_stamp_now(path);
        g_hash_table_insert(shelf->stamps, (gpointer)path, stamp);
    }
    g_mutex_unlock(&shelf->lock);
    return *stamp;
}

/* The stamp is taken before the path is read, so a change in between is seen by the next check. */
static void observe(gw_py_reader *reader, const char *path) {
    if (g_hash_table_add(reader->observed, (gpointer)path)) {
        gw_py_first_stamp(reader->shelf, path);
    }
}

char *gw_py_read_bytes(gw_py_reader *reader, const char *path, size_t *size) {
    observe(reader, gw_py_intern(path));
    struct stat status;
    char *bytes = NULL;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_FILE) {
        g_file_get_contents(path, &bytes, size, NULL);
    }
    return bytes;
}

static gw_py_file *read_and_parse(gw_py_reader *reader, const char *path) {
    size_t size = 0;
    g_autofree char *text = gw_py_read_bytes(reader, path, &size);
    if (text) {
        return parse(reader, gw_py_intern(path), text, size);
    }
    gw_py_file *file = g_new0(gw_py_file, 1);
    file->path = gw_py_intern(path);
    file->failure = access(path, R_OK) != 0 ? g_strdup_printf("it cannot be read: %s", g_strerror(errno))
                                            : g_strdup("it is not a regular file of at most 64 MiB");
    return file;
}

const gw_py_file *gw_py_read_source(gw_py_reader *reader, const char *path) {
    path = gw_py_intern(path);
    observe(reader, path);
    const gw_py_file *file = shelved(reader->shelf, path);
    return file ? file : shelve(reader->shelf, read_and_parse(reader, path));
}

static const gw_py_file *read_unplaced(gw_py_reader *reader, const char *key, const char *text) {
    const gw_py_file *known = shelved(reader->shelf, key);
    if (known) {
        return known;
    }
    gw_py_file *file = parse(reader, key, text, strlen(text));
    file->is_model = true;
    return shelve(reader->shelf, file);
}

const gw_py_file *gw_py_read_model(gw_py_reader *reader, const char *name) {
    g_autofree char *path = g_strconcat("models/", name, NULL);
    const char *text = gw_py_embedded(path);
    return text ? read_unplaced(reader, gw_py_intern(path), text) : NULL;
}

const gw_py_file *gw_py_parse_text(gw_py_reader *reader, const char *text) {
    return read_unplaced(reader, gw_py_intern_format("<text>%s", text), text);
}

gw_py_path_kind gw_py_probe(gw_py_reader *reader, const char *path) {
    path = gw_py_intern(path);
    gw_py_path_kind kind = (gw_py_path_kind)(gw_py_first_stamp(reader->shelf, path) & KIND_BITS);
    if (kind != GW_PY_A_FOLDER) { /* a folder changes with each file in it */
        observe(reader, path);
    }
    return kind;
}

static gint compare_names(gconstpointer a, gconstpointer b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GPtrArray *gw_py_list_folder(gw_py_reader *reader, const char *path) {
    observe(reader, gw_py_intern(path));
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    GPtrArray *names = listing ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_ptr_array_add(names, g_strdup(name));
    }
    if (names) {
        g_ptr_array_sort(names, compare_names);
    }
    return names;
}
