#include "runtime/core/object.h"

#include <stdlib.h>

#include "runtime/core/error.h"

/* Objects that died while another was being destroyed wait here, which keeps the stack flat. */
static _Thread_local struct {
    gw_object *waiting;
    bool destroying;
} dead;

void *gw_object_new(size_t size, gw_destroy_fn *destroy) {
    gw_object *object = gw_calloc(1, size);
    if (object) {
        atomic_init(&object->references, 1);
        object->destroy = destroy;
    }
    return object;
}

void *gw_ref(void *object) {
    if (object) {
        atomic_fetch_add_explicit(&((gw_object *)object)->references, 1, memory_order_relaxed);
    }
    return object;
}

void gw_unref(void *object) {
    gw_object *dying = object;
    if (!dying || atomic_fetch_sub_explicit(&dying->references, 1, memory_order_acq_rel) != 1) {
        return;
    }
    dying->next_dead = dead.waiting;
    dead.waiting = dying;
    if (dead.destroying) {
        return;
    }
    dead.destroying = true;
    while (dead.waiting) {
        gw_object *next = dead.waiting;
        dead.waiting = next->next_dead;
        next->destroy(next);
        if (next->dispose) {
            next->dispose(next);
        } else {
            free(next);
        }
    }
    dead.destroying = false;
}

bool gw_is_last_ref(const void *object) {
    return object && atomic_load_explicit(&((const gw_object *)object)->references, memory_order_acquire) == 1;
}
