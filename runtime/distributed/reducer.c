/* Say that a model has the parameters a, b and c, and that the buckets are [c, b] and [a]:
 *
 *     backward reaches c     c is copied into bucket 0
 *     backward reaches b     bucket 0 is full, and is sent while backward goes on
 *     backward reaches a     bucket 1 is sent
 *     backward ends          both have arrived, and the averages replace the gradients
 *
 * If a is never reached, bucket 1 waits: for another backward, or in vain. With find_unused, the graph was searched
 * after the forward, and a counts as ready, with zeros, from the start. */
#include "runtime/distributed/reducer.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/autograd/engine.h"
#include "runtime/autograd/leaf.h"
#include "runtime/distributed/buckets.h"
#include "runtime/distributed/replicas.h"
#include "runtime/distributed/unreduced.h"
#include "runtime/nn/module.h"
#include "support/text.h"

enum { NAMES_IN_A_MESSAGE = 8 };

typedef struct {
    gw_grad_hook hook; /* first, so that a hook is its member */
    gw_reducer *reducer;
    bool is_ready;
} member;

struct gw_reducer {
    gw_object object;
    gw_unreduced_watch *watch;
    gw_replicas replicas;
    bool find_unused;

    /* For each parameter. */
    size_t count;
    gw_tensor **parameters;
    member *members;
    bool *in_graph; /* whether the output of the latest forward that was searched depends on it */
    int64_t *used;  /* whether it got a gradient since the last reduction; then, whether it did on any rank */

    gw_buckets buckets;
    bool buckets_follow_backward;

    uint64_t forwards; /* that armed it */
    bool is_armed;
    bool finish_is_queued;
    int64_t *ready_order;
    size_t ready_count;
};

static const char *name_of(const gw_tensor *parameter) {
    return parameter->storage->name ? parameter->storage->name : "a parameter";
}

static void start_over(gw_reducer *reducer) {
    for (size_t i = 0; i < reducer->count; i++) {
        reducer->members[i].is_ready = false;
    }
    reducer->ready_count = 0;
    reducer->is_armed = false;
    gw_buckets_empty(&reducer->buckets);
}

static bool exchange_list(const gw_reducer *reducer, gw_purpose purpose, gw_move move, int64_t *list) {
    const gw_transfer transfer = {.move = move, .type = GW_WIRE_INT64, .count = (int64_t)reducer->count};
    return gw_collective_run_on_host(&(gw_signature){purpose, transfer, reducer->buckets.model}, list);
}

/* A parameter that no rank used keeps the gradient that it had, or its lack of one. */
static bool store_averages(gw_reducer *reducer) {
    if (reducer->find_unused && !exchange_list(reducer, GW_FOR_USED_PARAMETERS, GW_MOVE_ALL_REDUCE, reducer->used)) {
        return false;
    }
    for (size_t i = 0; i < reducer->count; i++) {
        if (reducer->used[i] && !gw_buckets_store(&reducer->buckets, i)) {
            return false;
        }
        reducer->used[i] = 0;
        reducer->parameters[i]->grad_unreduced = false;
    }
    gw_unreduced_note_reduction(reducer->watch);
    gw_replicas_note_reduction(&reducer->replicas);
    return true;
}

/* The first buckets guess that backward meets the parameters last to first. After one backward, rank 0 knows. */
static void rearrange_buckets_once(gw_reducer *reducer) {
    if (reducer->buckets_follow_backward || reducer->find_unused || reducer->buckets.count == 1) {
        return;
    }
    reducer->buckets_follow_backward = true;
    if (exchange_list(reducer, GW_FOR_BUCKET_ORDER, GW_MOVE_BROADCAST, reducer->ready_order)) {
        gw_buckets_arrange(&reducer->buckets, reducer->ready_order);
    }
}

static char *list_the_missing(const gw_reducer *reducer) {
    char *text = NULL;
    size_t size = 0, listed = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) {
        return NULL;
    }
    for (size_t i = 0; i < reducer->count && listed < NAMES_IN_A_MESSAGE; i++) {
        if (!reducer->members[i].is_ready) {
            fprintf(out, "%s%s", listed++ > 0 ? ", " : "", name_of(reducer->parameters[i]));
        }
    }
    if (reducer->count - reducer->ready_count > listed) {
        fprintf(out, " and %zu more", reducer->count - reducer->ready_count - listed);
    }
    return gw_text_finish(out, &text);
}

/* Whether the parameters that got no gradient are just those that a search from the forward's output would find. */
static bool can_find_the_missing(const gw_reducer *reducer) {
    bool can = !reducer->find_unused;
    for (size_t i = 0; can && reducer->forwards == 1 && i < reducer->count; i++) {
        can = reducer->in_graph[i] == reducer->members[i].is_ready;
    }
    return can;
}

/* No bucket is ever in flight between backwards. */
static void finish_backward(void *user) {
    gw_reducer *reducer = user;
    reducer->finish_is_queued = false;
    if (!gw_buckets_wait(&reducer->buckets) || gw_failed()) {
        start_over(reducer);
    } else if (reducer->ready_count == reducer->count) {
        if (store_averages(reducer)) {
            rearrange_buckets_once(reducer);
        }
        start_over(reducer);
    } else {
        gw_unreduced_note_unfinished(reducer->watch, list_the_missing(reducer), can_find_the_missing(reducer));
    }
    gw_unref(reducer);
}

static bool mark_ready(gw_reducer *reducer, size_t index) {
    if (reducer->members[index].is_ready) {
        return gw_fail(GW_ERR_STATE,
                       "Expected to mark a variable ready only once. DDP has already taken the gradient of %s for this "
                       "reduction. Either two backwards reached it while other parameters still had none, or it was "
                       "used outside the wrapper's forward, where find_unused_parameters does not look",
                       name_of(reducer->parameters[index]));
    }
    reducer->members[index].is_ready = true;
    reducer->ready_order[reducer->ready_count++] = (int64_t)index;
    return gw_buckets_fill(&reducer->buckets, index);
}

static bool mark_unused_ready(gw_reducer *reducer) {
    for (size_t i = 0; i < reducer->count; i++) {
        if (!reducer->in_graph[i] && !mark_ready(reducer, i)) {
            return false;
        }
    }
    return true;
}

static void on_gradient(gw_grad_hook *hook, gw_tensor *leaf) {
    (void)leaf;
    gw_reducer *reducer = ((member *)hook)->reducer;
    const size_t index = (size_t)((member *)hook - reducer->members);
    reducer->used[index] = 1;
    if (!reducer->is_armed) {
        return;
    }
    if (!reducer->finish_is_queued) {
        if (!gw_after_backward(finish_backward, reducer)) {
            return;
        }
        gw_ref(reducer);
        reducer->finish_is_queued = true;
    }
    if (!reducer->find_unused || reducer->ready_count > 0 || mark_unused_ready(reducer)) {
        mark_ready(reducer, index);
    }
}

bool gw_reducer_check_finished(const gw_reducer *reducer) {
    if (reducer->ready_count == 0) {
        return true;
    }
    gw_unreduced_report_unfinished(reducer->watch);
    char *missing = list_the_missing(reducer);
    gw_fail(GW_ERR_STATE,
            "Expected to have finished reduction in the prior iteration before starting a new one. The last backward "
            "gave no gradient to %s, so none of this model's gradients were averaged. %s",
            missing ? missing : "some parameters",
            can_find_the_missing(reducer) ? "Set find_unused_parameters in gw_ddp_options, or freeze them before gw_ddp"
                                          : "Make the loss depend on them, or freeze them before gw_ddp");
    free(missing);
    return false;
}

bool gw_reducer_after_forward(gw_reducer *reducer, gw_tensor *output, bool grad_sync) {
    gw_replicas_note_forward(&reducer->replicas);
    if (!gw_unreduced_note_forward(reducer->watch, grad_sync)) {
        return false;
    }
    if (!output || !grad_sync) {
        return true;
    }
    reducer->is_armed = true;
    /* The first graph is always searched, since most unused parameters show at once, and the search decides the fix. */
    const bool searches = ++reducer->forwards == 1 || reducer->find_unused;
    return !searches || gw_graph_reaches(output, reducer->parameters, reducer->count, reducer->in_graph);
}

const int64_t *gw_reducer_order(const gw_reducer *reducer, size_t *count) {
    *count = reducer->buckets_follow_backward ? reducer->count : 0;
    return *count > 0 ? reducer->buckets.order : NULL;
}

bool gw_reducer_set_order(gw_reducer *reducer, const int64_t *order, size_t count) {
    bool *is_listed = gw_calloc(count, sizeof *is_listed);
    if (!is_listed) {
        return false;
    }
    bool fits = count == reducer->count && reducer->ready_count == 0;
    for (size_t i = 0; fits && i < count; i++) {
        fits = (uint64_t)order[i] < count && !is_listed[order[i]];
        is_listed[fits ? order[i] : 0] = true;
    }
    free(is_listed);
    reducer->buckets_follow_backward |= fits;
    return !fits || gw_buckets_arrange(&reducer->buckets, order);
}

static void destroy(gw_object *object) {
    gw_reducer *reducer = (gw_reducer *)object;
    gw_replicas_stop(&reducer->replicas);
    gw_buckets_free(&reducer->buckets);
    for (size_t i = 0; i < reducer->count; i++) {
        gw_grad_hook_remove(&reducer->members[i].hook);
        gw_unref(reducer->parameters[i]);
    }
    gw_unreduced_watch_free(reducer->watch);
    free(reducer->parameters);
    free(reducer->members);
    free(reducer->in_graph);
    free(reducer->used);
    free(reducer->ready_order);
}

static bool take_parameters(gw_reducer *reducer, const gw_tensor_list *list) {
    reducer->parameters = gw_calloc(list->count, sizeof *reducer->parameters);
    reducer->members = gw_calloc(list->count, sizeof *reducer->members);
    reducer->in_graph = gw_calloc(list->count, sizeof *reducer->in_graph);
    reducer->used = gw_calloc(list->count, sizeof *reducer->used);
    reducer->ready_order = gw_calloc(list->count, sizeof *reducer->ready_order);
    if (!reducer->parameters || !reducer->members || !reducer->in_graph || !reducer->used || !reducer->ready_order) {
        return false;
    }
    for (size_t i = 0; i < list->count; i++) {
        if (!gw_requires_grad(list->tensors[i])) {
            continue;
        }
        reducer->members[reducer->count] = (member){.hook.ready = on_gradient, .reducer = reducer};
        if (!gw_grad_hook_add(list->tensors[i], &reducer->members[reducer->count].hook)) {
            return false;
        }
        reducer->parameters[reducer->count++] = gw_ref(list->tensors[i]);
    }
    return true;
}

static bool make_first_buckets(gw_reducer *reducer, double cap_mb, int number) {
    reducer->buckets = (gw_buckets){.parameters = reducer->parameters,
                                    .parameter_count = reducer->count,
                                    .cap_bytes = cap_mb * (1 << 20),
                                    .model = number};
    for (size_t i = 0; i < reducer->count; i++) {
        reducer->ready_order[i] = (int64_t)(reducer->count - 1 - i);
    }
    return gw_buckets_arrange(&reducer->buckets, reducer->ready_order);
}

gw_reducer *gw_reducer_new(gw_module *module, const gw_ddp_options *options, int number) {
    const gw_tensor_list *list = gw_module_tensors(module, GW_PARAMETERS);
    gw_reducer *reducer = list ? gw_object_new(sizeof *reducer, destroy) : NULL;
    if (!reducer) {
        return NULL;
    }
    reducer->find_unused = options->find_unused_parameters;
    reducer->watch = gw_unreduced_watch_new(module);
    if (!reducer->watch || !take_parameters(reducer, list) || !gw_replicas_start(&reducer->replicas, module, number) ||
        !make_first_buckets(reducer, options->bucket_cap_mb, number)) {
        gw_unref(reducer);
        return NULL;
    }
    return reducer;
}
