/* Checksums can be compared only if the ranks take them at the same moment of training. A job may have no optimizer
 * whose steps could be counted, and rank 0 may do things of its own, such as trying other weights in an evaluation. So
 * a moment is numbered by two counts:
 *
 *     reductions   DDP's, which all ranks make together
 *     updates      changes of the parameters since then that no reduction came before
 *
 * A healthy job passes (1, 0), (2, 0), (3, 0). One that never syncs passes (0, 1), (0, 2), (0, 3), whatever updates it.
 * An evaluation on rank 0 may add a (2, 1) that no other rank has, and then all meet again at (3, 0).
 *
 * A checksum waits for the device, so they are taken ever more rarely. Replicas that have parted stay apart. */
#include "runtime/distributed/replicas.h"

#include "runtime/core/trace.h"
#include "runtime/nn/module.h"
#include "runtime/tensor/checksum.h"

enum { UPDATE_BITS = 24, AT_THE_END = 1 << (UPDATE_BITS - 1) };
enum { SAMPLES_FOR_EACH_DOUBLING = 2, LONGEST_GAP = 4096, LONG_WITHOUT_SYNC = 64 };

/* 0 to 4, 6, 8, 12, 16, 24 and so on. */
static bool is_sampled(int64_t count) {
    int64_t gap = 1;
    while (gap < LONGEST_GAP && 2 * gap * SAMPLES_FOR_EACH_DOUBLING <= count) {
        gap *= 2;
    }
    return count % gap == 0;
}

static void record_checksums(const gw_replicas *replicas, int64_t updates) {
    gw_recorder *recorder = gw_trace_recorder();
    const gw_tensor_list *list = recorder && !gw_failed() ? gw_module_tensors(replicas->module, GW_PARAMETERS) : NULL;
    for (size_t i = 0; list && i < list->count; i++) {
        gw_tensor *parameter = list->tensors[i];
        const gw_shape *shape = &parameter->layout.shape;
        gw_checksum checksum = {.replica_set = replicas->wrapper,
                                .label = gw_recorder_label(recorder, gw_module_model(replicas->module), list->names[i],
                                                           shape->dims, shape->ndim),
                                .round = replicas->reductions << UPDATE_BITS | updates,
                                .site = gw_trace_current_site()};
        if (!gw_checksum_of(parameter, &checksum.value)) {
            gw_check(); /* looking on must not fail the job */
            gw_note_recovery();
            gw_recorder_note(recorder, NULL, "Some parameters could not be read, so the replicas were not compared.");
            return;
        }
        gw_recorder_checksum(recorder, &checksum);
    }
}

/* How often the parameters were written since the last call. */
static int64_t take_new_writes(gw_replicas *replicas) {
    const gw_tensor_list *list = gw_module_tensors(replicas->module, GW_PARAMETERS);
    const int64_t before = replicas->versions;
    replicas->versions = 0;
    for (size_t i = 0; list && i < list->count; i++) {
        replicas->versions += list->tensors[i]->storage->version;
    }
    return replicas->versions - before;
}

void gw_replicas_note_forward(gw_replicas *replicas) {
    if (!replicas->module || take_new_writes(replicas) == 0) {
        return;
    }
    if (replicas->was_reduced) {
        replicas->was_reduced = false;
        return;
    }
    const int64_t updates = ++replicas->updates_since;
    if (updates < AT_THE_END && is_sampled(updates) &&
        (is_sampled(replicas->reductions) || updates >= LONG_WITHOUT_SYNC)) {
        record_checksums(replicas, updates);
    }
}

void gw_replicas_note_reduction(gw_replicas *replicas) {
    replicas->was_reduced = true;
    replicas->updates_since = 0;
    if (replicas->module && is_sampled(++replicas->reductions)) {
        record_checksums(replicas, 0);
    }
}

static void on_gradient(gw_grad_hook *hook, gw_tensor *leaf) {
    (void)leaf;
    gw_replicas_note_forward((gw_replicas *)hook);
}

bool gw_replicas_start(gw_replicas *replicas, gw_module *module, int wrapper) {
    if (gw_world_size() == 1 || !gw_trace_recorder()) {
        return true;
    }
    const gw_tensor_list *list = gw_module_tensors(module, GW_PARAMETERS);
    if (!list) {
        return false;
    }
    *replicas = (gw_replicas){.hook.ready = on_gradient, .module = module, .wrapper = wrapper, .was_reduced = true};
    for (size_t i = 0; i < list->count; i++) {
        if (gw_requires_grad(list->tensors[i])) {
            replicas->hooked = gw_grad_hook_add(list->tensors[i], &replicas->hook) ? gw_ref(list->tensors[i]) : NULL;
            return replicas->hooked != NULL;
        }
    }
    return true;
}

/* After training one rank may load the best weights. The number of writes is part of this last moment's number, so that
 * only ranks which did the same are compared. */
void gw_replicas_stop(gw_replicas *replicas) {
    if (replicas->module && replicas->versions > 0) {
        record_checksums(replicas, AT_THE_END | (take_new_writes(replicas) & (AT_THE_END - 1)));
    }
    if (replicas->hooked) {
        gw_grad_hook_remove(&replicas->hook);
        gw_unref(replicas->hooked);
    }
    *replicas = (gw_replicas){0};
}
