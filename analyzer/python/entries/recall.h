/* Reviews that met no fault, kept in the cache. One holds as long as all that it looked at on disk is unchanged. */
#ifndef GRADWATCH_ANALYZER_PYTHON_ENTRIES_RECALL_H
#define GRADWATCH_ANALYZER_PYTHON_ENTRIES_RECALL_H

#include "analyzer/python/entries/review.h"

/* Fills in the review's results, and what its reader has observed. False if the cache has nothing that holds. */
bool gw_py_recall(gw_cache *cache, const char *key, gw_py_review *review);
void gw_py_memorise(gw_cache *cache, const char *key, const gw_py_review *review);

#endif
