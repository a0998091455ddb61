/* Numbers distinct keys from 1 up. One key type serves all the tables. */
#ifndef GRADWATCH_DB_RECORDING_INTERN_H
#define GRADWATCH_DB_RECORDING_INTERN_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *scope; /* compared but not hashed: a site's file, a label's model. Either text may be NULL */
    const char *name;
    const int64_t *numbers;
    int number_count; /* may be negative, which is no numbers, yet differs from 0 */
} gw_key;

/* Entries neither move nor change, apart from the last one's `next`, so another thread may read those it was told of.
 */
typedef struct gw_interned {
    gw_key key;
    uint32_t id;
    uint64_t hash;
    struct gw_interned *next;
    int64_t storage[];
} gw_interned;

typedef struct {
    gw_interned **slots;
    size_t slot_count;
    gw_interned *first, *last;
} gw_intern_table;

/* 0 for lack of memory. */
uint32_t gw_intern(gw_intern_table *table, const gw_key *key);
void gw_intern_table_free(gw_intern_table *table);

#endif
