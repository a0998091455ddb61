/* Everything on disk that a parse depended on, as a list of facts that can be checked again later.
 *
 * A fact is the text "<kind><state> <path>" and a NUL. A list is the facts end to end. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_INPUTS_H
#define GRADWATCH_ANALYZER_C_FRONTEND_INPUTS_H

#include <glib.h>
#include <stdbool.h>

typedef enum {
    GW_INPUT_SOURCE = 's',   /* the content of one of the user's files */
    GW_INPUT_SYSTEM = 'y',   /* the content of a system header */
    GW_INPUT_PRESENCE = 'p', /* whether there is a file in a place where an #include may look */
    GW_INPUT_STAMP = 't',    /* the size and time of a file that is too large to read on each run */
} gw_input_kind;

/* The fact that holds for `path` now. */
char *gw_input_observe(gw_input_kind kind, const char *path);
/* The fact that holds while `path` has the content whose gw_digest is `digest`. */
char *gw_input_with_digest(gw_input_kind kind, const char *path, const char *digest);
char *gw_digest(const void *data, size_t size);

/* The paths of the user's files in the list. */
GStrv gw_inputs_sources(GBytes *facts);

/* Checks lists against the disk, looking at each file once. Several threads may share one. */
typedef struct gw_input_checker gw_input_checker;
gw_input_checker *gw_input_checker_new(void);
void gw_input_checker_free(gw_input_checker *checker);
bool gw_inputs_hold(gw_input_checker *checker, GBytes *facts);

#endif
