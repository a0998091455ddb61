#include "analyzer/values/arena.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_BLOCK = 16 << 10, LARGEST_BLOCK = 1 << 20, SMALLEST_ARRAY = 2 };

/* One system call costs less than a fault for each page. A kernel that lacks it just faults later. */
static void fault_in(char *block, size_t size) {
#ifdef MADV_POPULATE_WRITE
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t skipped = page - (uintptr_t)block % page;
    if (size == LARGEST_BLOCK && skipped < size) {
        madvise(block + skipped, (size - skipped) / page * page, MADV_POPULATE_WRITE);
    }
#else
    (void)block, (void)size;
#endif
}

void *gw_arena_allocate(gw_arena *arena, size_t size) {
    size = (MAX(size, 1) + 7) & ~(size_t)7;
    if (size > arena->left) {
        arena->left = MAX(size, CLAMP(arena->total, SMALLEST_BLOCK, LARGEST_BLOCK));
        arena->total += arena->left;
        arena->next = g_malloc(arena->left);
        fault_in(arena->next, arena->left);
        memset(arena->next, 0, arena->left);
        arena->blocks = g_slist_prepend(arena->blocks, arena->next);
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

char *gw_arena_copy_text(gw_arena *arena, const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(gw_arena_allocate(arena, size), text, size);
}

void gw_arena_clear(gw_arena *arena) {
    g_slist_free_full(arena->blocks, g_free);
    *arena = (gw_arena){0};
}

/* The capacity is not stored: it is the next power of two. */
void *gw_arena_grow(gw_arena *arena, void *items, size_t count, size_t item_size) {
    if (count == 0) {
        return gw_arena_allocate(arena, SMALLEST_ARRAY * item_size);
    }
    if (count < SMALLEST_ARRAY || (count & (count - 1)) != 0) {
        return items;
    }
    return memcpy(gw_arena_allocate(arena, 2 * count * item_size), items, count * item_size);
}
