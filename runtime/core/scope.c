/* Each thread has one stack of references; a scope is a mark on it. What lies below the first mark belongs to the
 * thread's outermost scope, which ends with the thread or with gw_shutdown. */
#include <pthread.h>
#include <stdlib.h>

#include "runtime/core/handle.h"
#include "support/array.h"

typedef struct {
    uintptr_t id;
    size_t first_object;
} scope_mark;

typedef struct {
    void **objects;
    size_t object_count, object_capacity;
    scope_mark *marks;
    size_t mark_count, mark_capacity;
    bool ends_with_thread;
} scope_stack;

static _Thread_local scope_stack stack;
static pthread_key_t thread_end_key;

/* A handle is a number that is never used twice, so a scope that has ended is refused instead of ending another. */
static atomic_uintptr_t next_id = 1;

static void on_thread_end(void *unused) {
    (void)unused;
    gw_scope_end_all();
}

static void create_thread_end_key(void) {
    pthread_key_create(&thread_end_key, on_thread_end);
}

static scope_stack *this_threads_stack(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!stack.ends_with_thread) {
        pthread_once(&once, create_thread_end_key);
        stack.ends_with_thread = pthread_setspecific(thread_end_key, &stack) == 0;
    }
    return &stack;
}

static void drop_objects_above(size_t first) {
    while (stack.object_count > first) {
        gw_unref(stack.objects[--stack.object_count]);
    }
}

void *gw_scope_adopt(void *object) {
    if (!object) {
        return NULL;
    }
    scope_stack *own = this_threads_stack();
    if (!GW_RESERVE(own->objects, own->object_capacity, own->object_count + 1)) {
        gw_unref(object);
        gw_fail_memory();
        return NULL;
    }
    own->objects[own->object_count++] = object;
    return object;
}

gw_scope *gw_scope_begin(void) {
    scope_stack *own = this_threads_stack();
    if (!GW_RESERVE(own->marks, own->mark_capacity, own->mark_count + 1)) {
        gw_fail_memory();
        return NULL;
    }
    uintptr_t id = atomic_fetch_add_explicit(&next_id, 1, memory_order_relaxed);
    own->marks[own->mark_count++] = (scope_mark){id, own->object_count};
    return (gw_scope *)id; // NOLINT(performance-no-int-to-ptr): the handle is never dereferenced
}

void gw_scope_end(gw_scope *scope) {
    if (!scope) {
        return;
    }
    for (size_t depth = stack.mark_count; depth-- > 0;) {
        if (stack.marks[depth].id == (uintptr_t)scope) {
            stack.mark_count = depth;
            gw_note_scope_size(stack.object_count - stack.marks[depth].first_object);
            drop_objects_above(stack.marks[depth].first_object);
            return;
        }
    }
    gw_fail(GW_ERR_STATE, "this scope has already ended, or belongs to another thread");
}

void *gw_scope_end_keeping(gw_scope *scope, void *result) {
    gw_ref(result);
    gw_scope_end(scope);
    return gw_scope_adopt(result);
}

void gw_scope_end_all(void) {
    drop_objects_above(0);
    free(stack.objects);
    free(stack.marks);
    stack = (scope_stack){0};
}
