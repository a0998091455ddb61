/* All that the evaluator reads from outside: sources as syntax trees, models, configs and folders. Nothing is run. */
#ifndef GRADWATCH_ANALYZER_PYTHON_SYNTAX_FILES_H
#define GRADWATCH_ANALYZER_PYTHON_SYNTAX_FILES_H

#include "analyzer/parsing/cache.h"
#include "analyzer/python/syntax/tree.h"

#include <stdbool.h>

typedef struct {
    const char *path;       /* interned */
    const gw_py_node *tree; /* NULL if it cannot be read or parsed */
    char *failure;          /* then, why */
    unsigned failure_line;
    bool is_model; /* or other code that has no place in the user's files */
    void *image;
} gw_py_file;

/* Shared by all threads. */
typedef struct gw_py_shelf gw_py_shelf;

/* One for each thread. */
typedef struct {
    gw_py_shelf *shelf;
    GHashTable *sites;    /* see evaluator/sites.h */
    GHashTable *observed; /* the interned paths that were looked at since it was last emptied */
} gw_py_reader;

/* `library` is the one that parser/serve.py loads. `cache` may be NULL. */
gw_py_shelf *gw_py_shelf_new(const char *library, double time_limit, gw_cache *cache);
void gw_py_shelf_free(gw_py_shelf *shelf);
/* The interpreter that parses. */
const char *gw_py_interpreter(void);

void gw_py_reader_init(gw_py_reader *reader, gw_py_shelf *shelf);
void gw_py_reader_clear(gw_py_reader *reader);

/* These last as long as the shelf. */
const gw_py_file *gw_py_read_source(gw_py_reader *reader, const char *path);
/* By its path below models/; NULL if there is none. */
const gw_py_file *gw_py_read_model(gw_py_reader *reader, const char *name);
/* The argument of `eval` or `exec`. */
const gw_py_file *gw_py_parse_text(gw_py_reader *reader, const char *text);

/* A number that changes whenever a file or a folder does. */
uint64_t gw_py_stamp_now(const char *path);
/* The same as of the first look at the interned path. */
uint64_t gw_py_first_stamp(gw_py_shelf *shelf, const char *path);

typedef enum { GW_PY_NO_SUCH_PATH, GW_PY_A_FILE, GW_PY_A_FOLDER } gw_py_path_kind;
gw_py_path_kind gw_py_probe(gw_py_reader *reader, const char *path);
/* For g_free; NULL if it is no regular file, or is very large. */
char *gw_py_read_bytes(gw_py_reader *reader, const char *path, size_t *size);
/* Sorted; NULL if it is no folder. */
GPtrArray *gw_py_list_folder(gw_py_reader *reader, const char *path);

#endif
