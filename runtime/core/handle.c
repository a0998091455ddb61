#include "runtime/core/handle.h"

#include <stdio.h>
#include <string.h>

#include "runtime/core/site.h"
#include "runtime/core/trace.h"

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

typedef struct {
    char text[1024];
} phrase;

/* A site's strings need only last until gw_shutdown. */
static phrase call_at(const char *lead, gw_call_site site) {
    phrase call = {""};
    if (site.file && gw_running_process()) {
        snprintf(call.text, sizeof call.text, "%s %s at %s:%d", lead, site.function, site.file, site.line);
    }
    return call;
}

bool gw_fail_ended(const gw_handle *handle, const char *name) {
    if (gw_failed()) {
        return false;
    }
    phrase what;
    handle->kind->describe(handle, what.text, sizeof what.text);
    gw_record_conflict(&(gw_conflict){.rule = GW_RULE_USE_AFTER_SCOPE,
                                      .tensor = what.text,
                                      .ndim = -1,
                                      .saved = gw_site_of(handle->made),
                                      .backward = gw_site_of(handle->ended),
                                      .write = gw_site_of(gw_current_site())});
    return gw_fail(GW_ERR_STATE, "%s: `%s` is used after its scope has ended. It was %s%s%s%s. To keep it, %s",
                   gw_rule_code(GW_RULE_USE_AFTER_SCOPE), name, what.text, call_at(" from", handle->made).text,
                   call_at(", freed by", handle->ended).text,
                   handle->is_reused ? " (or else something that ended many steps earlier)" : "",
                   handle->kind->how_to_keep);
}
