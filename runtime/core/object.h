/* Reference counting, and the scopes that hold the references to new objects. */
#ifndef GRADWATCH_RUNTIME_CORE_OBJECT_H
#define GRADWATCH_RUNTIME_CORE_OBJECT_H

#include <stdatomic.h>

#include "gradwatch/core.h"

/* The first member of every counted struct. */
typedef struct gw_object gw_object;
typedef void gw_destroy_fn(gw_object *object); /* drops what the object holds, but not its memory */
struct gw_object {
    atomic_long references;
    gw_destroy_fn *destroy;
    void (*dispose)(gw_object *object); /* takes the memory after that; NULL frees it */
    gw_object *next_dead;
};

/* Allocates `size` zeroed bytes with one reference, which is the caller's. */
void *gw_object_new(size_t size, gw_destroy_fn *destroy);

/* These accept NULL. Destruction is iterative, so a chain of any length is safe. */
void *gw_ref(void *object);
void gw_unref(void *object);
bool gw_is_last_ref(const void *object);

/* Gives the caller's reference to the innermost scope. Returns the object, or drops it and returns NULL. */
void *gw_scope_adopt(void *object);

/* Ends `scope`, and hands `result`, which may be NULL, to the scope around it. Frees a composite op's temporaries. */
void *gw_scope_end_keeping(gw_scope *scope, void *result);

/* Ends all of this thread's scopes. */
void gw_scope_end_all(void);

#endif
