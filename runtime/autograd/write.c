/* Each storage lists the saves that pending backwards hold of it. A write tells those that no write of its rule has
 * hit:
 *
 *     y = gw_mul(x, w);         saves x at version 0
 *     gw_add_scalar_(x, 1);     copies the old x for that save, and becomes its first GW003 write; version 1
 *     gw_add_scalar_(x, 1);     finds the newest save already hit, and stops there; version 2
 *
 * Nothing is judged here, since that backward may never run. */
#include "runtime/autograd/write.h"

#include "runtime/autograd/saved.h"
#include "runtime/core/site.h"
#include "runtime/tensor/compute.h"
#include "runtime/tensor/identity.h"

static atomic_uint_fast64_t latest_overwrite;
static atomic_int_fast64_t copies;

uint64_t gw_latest_overwrite(void) {
    return atomic_load_explicit(&latest_overwrite, memory_order_relaxed);
}

int64_t gw_saved_tensor_copies(void) {
    return copies;
}

/* Saves are listed newest first, so after the first that this rule has already hit, it has hit them all. */
static gw_saved *if_not_yet_hit(gw_saved *saved, int rule_index) {
    return saved && !saved->first_write[rule_index] ? saved : NULL;
}

/* Every policy needs the old value: `protect` to use it, the others to tell whether it really changed. */
static bool copy_old_values(gw_storage *storage, int rule_index) {
    gw_scope *scope = gw_scope_begin();
    const gw_saved *copied = NULL;
    gw_saved *saved = if_not_yet_hit(LIST_FIRST(&storage->saves), rule_index);
    for (; saved; saved = if_not_yet_hit(LIST_NEXT(saved, link), rule_index)) {
        if (saved->old_value || saved->readers == GW_READ_BY_NONE) {
            continue;
        }
        if (copied && gw_layout_equal(&copied->layout, &saved->layout)) {
            saved->old_value = gw_ref(copied->old_value);
            continue;
        }
        saved->old_value = gw_ref(gw_dense_copy(gw_tensor_alias(storage, &saved->layout, saved->dtype)));
        if (!saved->old_value) {
            break;
        }
        copied = saved;
        copies++;
    }
    gw_scope_end(scope);
    return !saved;
}

static void destroy_overwrite(gw_object *object) {
    (void)object;
}

static void tell_saves(gw_storage *storage, int rule_index, gw_overwrite *overwrite) {
    overwrite->site = gw_current_site();
    overwrite->serial = ++latest_overwrite;
    gw_saved *saved = if_not_yet_hit(LIST_FIRST(&storage->saves), rule_index);
    for (; saved; saved = if_not_yet_hit(LIST_NEXT(saved, link), rule_index)) {
        saved->first_write[rule_index] = gw_ref(overwrite);
    }
}

static bool write_storage(gw_storage *storage, gw_cause cause) {
    int rule_index = (int)gw_rule_of_cause(cause) - GW_RULE_BUFFER_BROADCAST;
    gw_overwrite *overwrite = NULL;
    if (if_not_yet_hit(LIST_FIRST(&storage->saves), rule_index)) {
        overwrite = copy_old_values(storage, rule_index) ? gw_object_new(sizeof *overwrite, destroy_overwrite) : NULL;
        if (!overwrite) {
            return false;
        }
    }

    bool bumps = cause != GW_CAUSE_RUNNING_STATS_UPDATE;
    storage->version += bumps;
    bool recorded = storage->role != GW_ROLE_BOOKKEEPING || storage->was_saved;
    int64_t position = recorded ? gw_trace_write(storage, cause, bumps) : 0;

    if (overwrite) {
        overwrite->cause = cause;
        overwrite->bumped = bumps;
        overwrite->trace_position = position;
        tell_saves(storage, rule_index, overwrite);
        gw_unref(overwrite);
    }
    return true;
}

bool gw_write(gw_tensor *x, gw_cause cause) {
    if (!gw_given(x, "x")) {
        return false;
    }
    gw_graph_lock();
    bool ok = write_storage(x->storage, cause);
    gw_graph_unlock();
    return ok;
}
