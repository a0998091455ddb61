#include "runtime/core/handle.h"

#include <stdio.h>
#include <string.h>

#include "runtime/core/process.h"
#include "runtime/core/site.h"

/* A backward makes a few temporaries for each tensor of its forward. A tensor's tombstone takes about 300 bytes. */
enum { FEWEST_TOMBSTONES = 1 << 14, MOST_TOMBSTONES = 1 << 18, TOMBSTONES_FOR_EACH_IN_A_SCOPE = 8 };

static atomic_size_t tombstones_kept = FEWEST_TOMBSTONES;

void gw_note_scope_size(size_t objects) {
    const size_t wanted = objects * TOMBSTONES_FOR_EACH_IN_A_SCOPE;
    if (wanted > atomic_load_explicit(&tombstones_kept, memory_order_relaxed)) {
        tombstones_kept = wanted < MOST_TOMBSTONES ? wanted : MOST_TOMBSTONES;
    }
}

static void bury(gw_object *object) {
    gw_handle *handle = (gw_handle *)object;
    gw_handle_kind *kind = handle->kind;
    handle->has_ended = true;
    handle->ended = gw_current_site();
    object->next_dead = NULL;
    pthread_mutex_lock(&kind->lock);
    if (kind->tombstones++ == 0) {
        kind->oldest = handle;
    } else {
        kind->newest->object.next_dead = object;
    }
    kind->newest = handle;
    pthread_mutex_unlock(&kind->lock);
}

static gw_handle *take_oldest_tombstone(gw_handle_kind *kind) {
    gw_handle *handle = NULL;
    pthread_mutex_lock(&kind->lock);
    if (kind->tombstones > atomic_load_explicit(&tombstones_kept, memory_order_relaxed)) {
        handle = kind->oldest;
        kind->oldest = (gw_handle *)handle->object.next_dead;
        kind->tombstones--;
        __builtin_prefetch(kind->oldest, 1);
    }
    pthread_mutex_unlock(&kind->lock);
    if (handle) {
        memset(handle, 0, kind->size);
        handle->is_reused = true;
    }
    return handle;
}

void *gw_handle_new(gw_handle_kind *kind) {
    gw_handle *handle = take_oldest_tombstone(kind);
    handle = handle ? handle : gw_calloc(1, kind->size);
    if (handle) {
        atomic_init(&handle->object.references, 1);
        handle->object.destroy = kind->destroy;
        handle->object.dispose = bury;
        handle->kind = kind;
        handle->made = gw_current_site();
    }
    return handle;
}

void *gw_handle_retain(void *handle, const char *name) {
    if (!handle || !gw_handle_given(handle, name)) {
        return NULL;
    }
    ((gw_handle *)handle)->retains++;
    return gw_ref(handle);
}

void gw_handle_release(void *handle, const char *name) {
    if (!handle || !gw_handle_given(handle, name)) {
        return;
    }
    atomic_int *retains = &((gw_handle *)handle)->retains;
    if ((*retains)-- > 0) {
        gw_unref(handle);
    } else {
        ++*retains;
        gw_fail(GW_ERR_STATE, "`%s` is released more often than it was retained; its scope frees it", name);
    }
}

static const char *how_it_ended(const char *function) {
    if (!function || strcmp(function, "gw_scope_end") == 0) {
        return "whose scope ended";
    }
    return strstr(function, "release") ? "which was released" : "whose scope has ended, and which was freed";
}

bool gw_fail_ended(const gw_handle *handle, const char *name) {
    enum { PART_BYTES = 1024 };
    char what[PART_BYTES], made[PART_BYTES] = "", ended[PART_BYTES] = "whose scope has ended";
    handle->kind->describe(handle, what, sizeof what);
    /* A site's strings need only last until gw_shutdown. */
    if (handle->made.file && gw_running_process()) {
        snprintf(made, sizeof made, " from %s at %s:%d", handle->made.function, handle->made.file, handle->made.line);
    }
    if (handle->ended.file && gw_running_process()) {
        snprintf(ended, sizeof ended, "%s at %s:%d", how_it_ended(handle->ended.function), handle->ended.file,
                 handle->ended.line);
    }
    return gw_fail(GW_ERR_STATE, "`%s` no longer exists: it is the %s%s, %s%s. To use it after its scope, %s", name,
                   what, made, ended, handle->is_reused ? " (or one that ended many steps before that)" : "",
                   handle->kind->how_to_keep);
}
