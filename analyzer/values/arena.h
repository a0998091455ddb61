/* Zeroed memory that is freed all at once. */
#ifndef GRADWATCH_ANALYZER_VALUES_ARENA_H
#define GRADWATCH_ANALYZER_VALUES_ARENA_H

#include <glib.h>

/* Starts as zeros. */
typedef struct {
    GSList *blocks;
    char *next;
    size_t left, total;
} gw_arena;

void *gw_arena_allocate(gw_arena *arena, size_t size);
char *gw_arena_copy_text(gw_arena *arena, const char *text);
void gw_arena_clear(gw_arena *arena);

/* Returns `items` with room for one more than `count`, for an array that only ever grows through this call. */
void *gw_arena_grow(gw_arena *arena, void *items, size_t count, size_t item_size);

#define GW_NEW(arena, type) ((type *)gw_arena_allocate(arena, sizeof(type)))
#define GW_APPEND(arena, items, count, ...)                                                                            \
    ((items) = gw_arena_grow(arena, items, count, sizeof *(items)), (items)[(count)] = (__VA_ARGS__), (void)(count)++)

#endif
