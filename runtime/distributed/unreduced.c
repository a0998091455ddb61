/* Each gradient of a DDP model is marked as this rank's own when a backward adds to it. The reducer clears the mark,
 * and so does dropping the gradient. A step that meets a mark asks whether the job has averaged that gradient itself,
 * for which the watch counts what the job's collectives and writes have done since the backward:
 *
 *     gw_backward(loss, 0);                   sync is off: weight [4, 4] and bias [4] are marked
 *     gw_all_reduce_(weight_grad, AVG);       weight: 16 of 16 elements combined in place
 *     gw_optim_step(optimizer);               bias: 0 of 4, so GW005
 *
 * The rest of this file finds out why nothing reduced the gradient, which decides the fixes. */
#include "runtime/distributed/unreduced.h"

#include <pthread.h>
#include <stdlib.h>

#include "gradwatch/autograd.h"
#include "rules/judge/averaging.h"
#include "runtime/autograd/leaf.h"
#include "runtime/core/site.h"
#include "runtime/core/trace.h"
#include "runtime/nn/module.h"
#include "support/array.h"
#include "support/text.h"

typedef struct {
    gw_grad_hook hook; /* first, so that a hook is its entry */
    gw_tensor *parameter;
    unsigned never_reduced; /* the fact that says why the reducer does not have it, or 0 */

    /* The latest backward that reached it, and what happened since. */
    gw_call_site backward;
    int64_t combined_in_place, combined_elsewhere;
    int64_t version_before; /* of the gradient, at the first collective elsewhere */
} entry;

struct gw_unreduced_watch {
    gw_module *module;
    uint64_t list_seen; /* the `made_at` of the module's parameters, when each last had an entry */
    entry **entries;
    size_t count, capacity;

    /* Since the last reduction. */
    uint64_t expected_forwards; /* the module's count, if only the wrapper has called it */
    bool sync_was_off;
    struct unfinished_reduction {
        unsigned facts; /* 0 if there is none */
        char *names;
        gw_call_site backward;
        bool was_reported;
    } unfinished;

    LIST_ENTRY(gw_unreduced_watch) link;
};

static pthread_mutex_t watches_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, gw_unreduced_watch) watches;

static void mark(gw_grad_hook *hook, gw_tensor *leaf) {
    entry *marked = (entry *)hook;
    leaf->grad_unreduced = true;
    marked->backward = gw_current_site();
    marked->combined_in_place = marked->combined_elsewhere = 0;
}

static bool has_entry(const gw_unreduced_watch *watch, const gw_tensor *parameter) {
    for (size_t i = 0; i < watch->count; i++) {
        if (watch->entries[i]->parameter == parameter) {
            return true;
        }
    }
    return false;
}

static bool add_entry(gw_unreduced_watch *watch, gw_tensor *parameter, unsigned never_reduced) {
    entry *added = gw_calloc(1, sizeof *added);
    if (!added || !(GW_RESERVE(watch->entries, watch->capacity, watch->count + 1) || gw_fail_memory()) ||
        !gw_grad_hook_add(parameter, &added->hook)) {
        free(added);
        return false;
    }
    added->hook.ready = mark;
    added->parameter = gw_ref(parameter);
    added->never_reduced = never_reduced;
    watch->entries[watch->count++] = added;
    return true;
}

static bool add_new_parameters(gw_unreduced_watch *watch) {
    const gw_tensor_list *list = gw_module_tensors(watch->module, GW_PARAMETERS);
    if (!list || list->made_at == watch->list_seen) {
        return list != NULL;
    }
    const bool is_wrapping = watch->list_seen == 0;
    bool ok = true;
    pthread_mutex_lock(&watches_lock);
    for (size_t i = 0; ok && i < list->count; i++) {
        gw_tensor *parameter = list->tensors[i];
        if (is_wrapping) {
            ok = add_entry(watch, parameter, gw_requires_grad(parameter) ? 0 : GW_FACT_FROZEN_WHEN_WRAPPED);
        } else if (!has_entry(watch, parameter)) {
            ok = add_entry(watch, parameter, GW_FACT_REPLACED_PARAMETER);
        }
    }
    pthread_mutex_unlock(&watches_lock);
    watch->list_seen = list->made_at;
    return ok;
}

static void forget_forwards(gw_unreduced_watch *watch) {
    watch->expected_forwards = gw_module_graph_forwards(watch->module);
    watch->sync_was_off = false;
}

gw_unreduced_watch *gw_unreduced_watch_new(gw_module *module) {
    gw_unreduced_watch *watch = gw_calloc(1, sizeof *watch);
    if (!watch) {
        return NULL;
    }
    watch->module = module;
    forget_forwards(watch);
    pthread_mutex_lock(&watches_lock);
    LIST_INSERT_HEAD(&watches, watch, link);
    pthread_mutex_unlock(&watches_lock);
    if (!add_new_parameters(watch)) {
        gw_unreduced_watch_free(watch);
        return NULL;
    }
    return watch;
}

void gw_unreduced_watch_free(gw_unreduced_watch *watch) {
    if (!watch) {
        return;
    }
    pthread_mutex_lock(&watches_lock);
    LIST_REMOVE(watch, link);
    pthread_mutex_unlock(&watches_lock);
    for (size_t i = 0; i < watch->count; i++) {
        entry *gone = watch->entries[i];
        gw_grad_hook_remove(&gone->hook);
        gone->parameter->grad_unreduced = false;
        gw_unref(gone->parameter);
        free(gone);
    }
    free(watch->entries);
    free(watch->unfinished.names);
    free(watch);
}

bool gw_unreduced_note_forward(gw_unreduced_watch *watch, bool grad_sync) {
    watch->expected_forwards++;
    watch->sync_was_off |= !grad_sync;
    return add_new_parameters(watch);
}

void gw_unreduced_note_reduction(gw_unreduced_watch *watch) {
    forget_forwards(watch);
    free(watch->unfinished.names);
    watch->unfinished = (struct unfinished_reduction){0};
}

void gw_unreduced_note_unfinished(gw_unreduced_watch *watch, char *names, bool can_be_found) {
    free(watch->unfinished.names);
    watch->unfinished = (struct unfinished_reduction){.facts = GW_FACT_UNUSED_PARAMETER |
                                                               (can_be_found ? 0 : GW_FACT_OUTPUT_NOT_IN_LOSS),
                                                      .names = names,
                                                      .backward = gw_current_site()};
}

static bool is_marked(const gw_tensor *parameter) {
    return parameter->grad && parameter->grad_unreduced;
}

static int64_t elements_of(const gw_tensor *x) {
    return gw_shape_count(&x->layout.shape);
}

/* Exact if `x` is dense, as the gradient is, and otherwise no fewer than there are. */
static int64_t elements_shared(const gw_tensor *x, const gw_tensor *grad) {
    if (x->storage != grad->storage) {
        return 0;
    }
    const int64_t start = x->layout.offset > grad->layout.offset ? x->layout.offset : grad->layout.offset;
    const int64_t x_end = gw_layout_end(&x->layout), grad_end = gw_layout_end(&grad->layout);
    const int64_t span = (x_end < grad_end ? x_end : grad_end) - start;
    return span < 0 ? 0 : span < elements_of(x) ? span : elements_of(x);
}

static bool count_in_place(const gw_unreduced_watch *watch, const gw_tensor *x) {
    bool is_gradient = false;
    for (size_t i = 0; i < watch->count; i++) {
        entry *counted = watch->entries[i];
        const int64_t shared = is_marked(counted->parameter) ? elements_shared(x, counted->parameter->grad) : 0;
        counted->combined_in_place += shared;
        is_gradient |= shared > 0;
    }
    return is_gradient;
}

static void count_elsewhere(const gw_unreduced_watch *watch, const gw_tensor *x) {
    for (size_t i = 0; i < watch->count; i++) {
        entry *counted = watch->entries[i];
        if (!is_marked(counted->parameter)) {
            continue;
        }
        if (counted->combined_elsewhere == 0) {
            gw_storage *gradient = counted->parameter->grad->storage;
            counted->version_before = gradient->version;
            gradient->replaced_elements = 0;
        }
        counted->combined_elsewhere += elements_of(x);
    }
}

void gw_note_combined(const gw_tensor *x, bool in_place) {
    pthread_mutex_lock(&watches_lock);
    gw_unreduced_watch *watch = NULL;
    bool is_gradient = false;
    LIST_FOREACH(watch, &watches, link) {
        is_gradient |= in_place && count_in_place(watch, x);
    }
    for (watch = LIST_FIRST(&watches); watch && !is_gradient; watch = LIST_NEXT(watch, link)) {
        count_elsewhere(watch, x);
    }
    pthread_mutex_unlock(&watches_lock);
}

static bool is_stepped_with_mark(const entry *candidate) {
    return candidate->parameter->is_in_step && is_marked(candidate->parameter);
}

static bool is_averaged_by_hand(const entry *marked, int64_t unreduced_elements) {
    const gw_tensor *grad = marked->parameter->grad;
    return gw_is_averaged_by_hand(
        &(gw_gradient_handling){.elements = elements_of(grad),
                                .combined_in_place = marked->combined_in_place,
                                .combined_elsewhere = marked->combined_elsewhere,
                                .unreduced_elements = unreduced_elements,
                                .was_replaced = grad->storage->replaced_elements >= elements_of(grad),
                                .was_written = grad->storage->version != marked->version_before});
}

static const char *name_of(const entry *named) {
    return named->parameter->storage->name ? named->parameter->storage->name : "a parameter";
}

/* Takes over `detail`. */
static void report(const gw_unreduced_watch *watch, unsigned facts, gw_call_site backward, char *detail) {
    const gw_conflict conflict = {.rule = GW_RULE_UNREDUCED_GRADIENTS,
                                  .facts = facts,
                                  .model = gw_module_model(watch->module),
                                  .detail = detail,
                                  .write = gw_site_of(gw_current_site()),
                                  .backward = gw_site_of(backward)};
    gw_report_conflicts(&conflict, 1, GW_OK);
    free(detail);
}

static void report_unfinished(gw_unreduced_watch *watch, unsigned more_facts) {
    struct unfinished_reduction *unfinished = &watch->unfinished;
    unfinished->was_reported = true;
    report(watch, unfinished->facts | more_facts, unfinished->backward,
           gw_text_format("No gradient reached %s.", unfinished->names ? unfinished->names : "some parameters"));
}

void gw_unreduced_report_unfinished(gw_unreduced_watch *watch) {
    if (watch->unfinished.facts && !watch->unfinished.was_reported) {
        report_unfinished(watch, GW_FACT_AT_NEXT_FORWARD);
    }
}

static void report_step(gw_unreduced_watch *watch, const entry *found, bool job_averages_some) {
    if (found->never_reduced) {
        const char *why = found->never_reduced == GW_FACT_FROZEN_WHEN_WRAPPED
                              ? "was frozen when the model was wrapped"
                              : "was added or replaced after the model was wrapped";
        report(watch, found->never_reduced, found->backward,
               gw_text_format("%s %s, so DDP never reduces it.", name_of(found), why));
    } else if (watch->unfinished.facts) {
        report_unfinished(watch, 0);
    } else {
        const bool bypassed = gw_module_graph_forwards(watch->module) != watch->expected_forwards;
        report(watch, (bypassed ? GW_FACT_BYPASSED_WRAPPER : 0) | (watch->sync_was_off ? GW_FACT_SYNC_DISABLED : 0),
               found->backward,
               job_averages_some
                   ? gw_text_format("The job's own collectives do not cover all of the gradient of %s.", name_of(found))
                   : NULL);
    }
}

static void check_step(gw_unreduced_watch *watch) {
    int64_t unreduced_elements = 0;
    for (size_t i = 0; i < watch->count; i++) {
        unreduced_elements += is_stepped_with_mark(watch->entries[i]) ? elements_of(watch->entries[i]->parameter) : 0;
    }
    const entry *found = NULL;
    bool job_averages_some = false;
    for (size_t i = 0; unreduced_elements > 0 && i < watch->count; i++) {
        const entry *marked = watch->entries[i];
        if (!is_stepped_with_mark(marked)) {
            continue;
        }
        const bool is_averaged = is_averaged_by_hand(marked, unreduced_elements);
        marked->parameter->grad_unreduced = !is_averaged;
        job_averages_some |= is_averaged || marked->combined_in_place > 0;
        /* A replaced parameter also leaves the reducer waiting for the old one, and is the better reason. */
        if (!is_averaged && (!found || (marked->never_reduced && !found->never_reduced))) {
            found = marked;
        }
    }
    if (found) {
        report_step(watch, found, job_averages_some);
        watch->unfinished.was_reported = true;
    }
    if (unreduced_elements > 0) {
        forget_forwards(watch);
    }
}

static void set_in_step(gw_tensor *const *parameters, size_t count, bool on) {
    for (size_t i = 0; i < count; i++) {
        parameters[i]->is_in_step = on;
    }
}

void gw_check_gradients_reduced(gw_tensor *const *parameters, size_t count) {
    size_t reduced = 0;
    while (reduced < count && !is_marked(parameters[reduced])) {
        reduced++;
    }
    if (reduced == count) {
        return;
    }
    pthread_mutex_lock(&watches_lock);
    set_in_step(parameters, count, true);
    gw_unreduced_watch *watch = NULL;
    LIST_FOREACH(watch, &watches, link) {
        check_step(watch);
    }
    set_in_step(parameters, count, false);
    pthread_mutex_unlock(&watches_lock);
}
