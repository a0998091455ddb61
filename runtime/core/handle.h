/* The objects that the user's code points to: tensors, modules, optimizers and checkpoints.
 *
 * A program may use one after it has ended, so its memory never goes back to the allocator. It stays as a tombstone
 * that says what it was, where it was made and where it ended, and every public function looks for that first:
 *
 *     h = gw_detach(out);      line 16
 *     gw_scope_end(scope);     line 20: the tensor's data is freed, and its tombstone joins a queue
 *     gw_add(x, h);            fails: `b` was a [2, 4] tensor from line 16, freed at line 20
 *
 * The oldest tombstone is used again only when the queue is long, several times as long as any scope has been. So
 * memory stays flat, and whatever ended in one step is still recognised in the next. */
#ifndef GRADWATCH_RUNTIME_CORE_HANDLE_H
#define GRADWATCH_RUNTIME_CORE_HANDLE_H

#include <pthread.h>

#include "runtime/core/error.h"
#include "runtime/core/object.h"

typedef struct gw_handle gw_handle;

/* It has static storage. Set the fields before `lock`, and that to PTHREAD_MUTEX_INITIALIZER. */
typedef struct {
    size_t size;
    gw_destroy_fn *destroy;
    /* Writes "a [2, 4] tensor", from what `destroy` has left. */
    void (*describe)(const gw_handle *ended, char *text, size_t size);
    const char *how_to_keep; /* "call gw_retain" */

    pthread_mutex_t lock;
    gw_handle *oldest, *newest;
    size_t tombstones;
} gw_handle_kind;

/* The first member of each such struct. */
struct gw_handle {
    gw_object object;
    gw_handle_kind *kind;
    atomic_int retains; /* how many of the references are the user's own */
    bool has_ended;
    bool is_reused;
    gw_call_site made, ended;
};

/* Zeroed, with one reference, which is the caller's. */
void *gw_handle_new(gw_handle_kind *kind);

/* For gw_retain, gw_release and their like. Both accept NULL. */
void *gw_handle_retain(void *handle, const char *name);
void gw_handle_release(void *handle, const char *name);

void gw_note_scope_size(size_t objects);

bool gw_fail_ended(const gw_handle *handle, const char *name);

/* A NULL normally comes from an earlier failure, which then stays the pending one. */
static inline bool gw_pointer_given(const void *pointer, const char *name) {
    if (!pointer) {
        gw_fail_null(name);
        return false;
    }
    return true;
}

static inline bool gw_handle_given(const void *handle, const char *name) {
    return gw_pointer_given(handle, name) && (!((const gw_handle *)handle)->has_ended || gw_fail_ended(handle, name));
}

/* Checks an argument, and fails with its name: it is not NULL, and if it is a handle, it has not ended. */
#define gw_given(pointer, name)                                                                                        \
    _Generic((pointer),                                                                                                \
        gw_tensor *: gw_handle_given,                                                                                  \
        const gw_tensor *: gw_handle_given,                                                                            \
        gw_module *: gw_handle_given,                                                                                  \
        const gw_module *: gw_handle_given,                                                                            \
        gw_optimizer *: gw_handle_given,                                                                               \
        gw_checkpoint *: gw_handle_given,                                                                              \
        default: gw_pointer_given)(pointer, name)

#endif
