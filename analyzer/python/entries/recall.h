/* What the last check of the same paths learned: its reviews that met no fault, in one entry of the cache. A review
 * holds as long as all that it looked at on disk is unchanged. */
#ifndef GRADWATCH_ANALYZER_PYTHON_ENTRIES_RECALL_H
#define GRADWATCH_ANALYZER_PYTHON_ENTRIES_RECALL_H

#include "analyzer/python/entries/review.h"

typedef struct gw_py_memory gw_py_memory;

/* `subject` tells one check from another. */
gw_py_memory *gw_py_memory_open(gw_cache *cache, gw_py_shelf *shelf, const char *subject);
/* Keeps the reviews that were recalled or memorised, for the next check. Accepts NULL. */
void gw_py_memory_close(gw_py_memory *memory);

/* The rest may be called from several threads. */

/* Fills in the review, and what its reader has observed. False if the memory has nothing that holds. */
bool gw_py_recall(gw_py_memory *memory, const char *key, gw_py_review *review);
void gw_py_memorise(gw_py_memory *memory, const char *key, const gw_py_review *review);

#endif
