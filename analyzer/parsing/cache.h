/* The parsers' replies, kept between runs in the user's cache folder. Every failure is a miss, never an error. */
#ifndef GRADWATCH_ANALYZER_PARSING_CACHE_H
#define GRADWATCH_ANALYZER_PARSING_CACHE_H

#include <glib.h>

typedef struct gw_cache gw_cache;

/* `context` names the parser's build and environment: another one sees other entries. NULL if there can be no cache. */
gw_cache *gw_cache_open(const char *context);
/* Removes the least recently used entries if the folder has grown past its bound. Accepts NULL. */
void gw_cache_close(gw_cache *cache);

/* The rest may be called from several threads. */

/* The key covers the context, a text and some bytes, such as a source's digest and the request. */
char *gw_cache_key(const gw_cache *cache, const char *content, GBytes *request);
/* The reply, if the entry is whole. */
GBytes *gw_cache_find(gw_cache *cache, const char *key);
void gw_cache_store(gw_cache *cache, const char *key, GBytes *reply);

#endif
