/* The remedies that move a call, repeat one, or split or join backwards. They keep a call when the program makes it,
 * and act on it when the patch's other call comes. For step-after-backward in
 *
 *     backward(loss_d); step(opt_d); backward(loss_g);
 *
 * the step is kept and not made, and is made right after the second backward. */
#include "analyzer/fixes/trial.h"

#include <string.h>

static gw_kept_call keep(gw_sim *sim, const gw_trial_call *call, const gw_patch *patch, gw_value result) {
    gw_kept_call kept = {patch, sim->trail, memcpy(gw_arena_allocate(&sim->space.arena, call->size), call, call->size),
                         sim->space.path, result};
    size_t size = call->count * sizeof *call->arguments;
    kept.call->arguments = memcpy(gw_arena_allocate(&sim->space.arena, size), call->arguments, size);
    return kept;
}

/* Runs `action` for each kept call of the patch, on the paths that it shares with the current ones, and drops it there,
 * unless the graph of a repeated forward is used again.
 */
static void consume(gw_trial *trial, GArray *calls, const gw_patch *patch, void (*action)(gw_trial *, gw_kept_call *)) {
    gw_sim *sim = trial->result.sim;
    gw_guard path = sim->space.path;
    const gw_trail *trail = sim->trail;
    for (guint i = 0; i < calls->len;) {
        gw_kept_call *entry = &g_array_index(calls, gw_kept_call, i);
        gw_kept_call kept = *entry;
        sim->space.path = kept.patch == patch ? gw_and(&sim->space.guards, path, kept.paths) : GW_NEVER;
        bool stays = patch->remedy == GW_REMEDY_FORWARD_AGAIN && trial->has_retained;
        entry->paths = gw_without(&sim->space.guards, entry->paths, stays ? GW_NEVER : sim->space.path);
        if (entry->paths == GW_NEVER) {
            g_array_remove_index(calls, i);
        } else {
            i++;
        }
        if (sim->space.path != GW_NEVER) {
            sim->trail = kept.trail;
            action(trial, &kept);
        }
    }
    sim->space.path = path;
    sim->trail = trail;
}

static void make_call(gw_trial *trial, gw_kept_call *kept) {
    gw_make(trial->result.sim, kept->call);
}

gw_value gw_postpone(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    gw_kept_call kept = keep(trial->result.sim, call, patch, gw_int(0));
    g_array_append_val(trial->postponed, kept);
    return call->returns_first && call->count > 0 ? call->arguments[0] : gw_int(0);
}

static GArray *roots_of(gw_sim *sim, gw_value output) {
    GArray *roots = g_array_new(FALSE, FALSE, sizeof(gw_sim_edge));
    gw_sim_add_roots(sim, roots, output);
    return roots;
}

/* The output stands for its term of the loss, and is then cut out of the later backward. */
static void run_backward_early(gw_trial *trial, gw_kept_call *forward) {
    gw_sim *sim = trial->result.sim;
    g_autoptr(GArray) roots = roots_of(sim, forward->result);
    for (guint i = roots->len; i-- > 0;) {
        if (g_array_index(roots, gw_sim_edge, i).node->run_by) {
            g_array_remove_index(roots, i);
        }
    }
    gw_sim_backward(sim, &(gw_backward_request){.roots = roots});
    uint32_t serial = sim->forward ? sim->forward_serial : sim->space.serial;
    for (guint i = 0; i < roots->len; i++) {
        const gw_sim_edge *root = &g_array_index(roots, gw_sim_edge, i);
        root->node->cut = gw_or(&sim->space.guards, root->node->cut, root->paths);
        g_hash_table_insert(trial->splits, root->node, GUINT_TO_POINTER(serial));
    }
}

gw_value gw_backward_first(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    consume(trial, trial->forwards, patch, run_backward_early);
    return gw_make(trial->result.sim, call);
}

/* The old output's node becomes a mere link to the new output. */
static void repeat_forward(gw_trial *trial, gw_kept_call *forward) {
    gw_sim *sim = trial->result.sim;
    g_autoptr(GArray) old = roots_of(sim, forward->result);
    g_autoptr(GArray) fresh = roots_of(sim, gw_make(sim, forward->call));
    trial->result.unsound |= old->len != 1 || fresh->len != 1;
    if (!trial->result.unsound) {
        gw_sim_node *link = g_array_index(old, gw_sim_edge, 0).node;
        const gw_sim_edge *output = &g_array_index(fresh, gw_sim_edge, 0);
        trial->result.unsound |= link->leaf || link->freed != GW_NEVER;
        *link = (gw_sim_node){.additive = true, .older = link->older};
        gw_sim_add_edge(sim, link, output->node, output->paths);
    }
}

gw_value gw_forward_after(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    gw_value result = gw_make(trial->result.sim, call);
    consume(trial, trial->forwards, patch, repeat_forward);
    return result;
}

void gw_reorder_after_call(gw_trial *trial, const gw_trial_call *call, gw_value result) {
    gw_sim *sim = trial->result.sim;
    const gw_trail *trail = sim->trail;
    bool uses_gradients = trail->did & GW_DID_USE_GRADIENTS;
    trial->result.unsound |= uses_gradients && trial->saved_roots->len > 0;
    for (guint i = 0; i < trial->patches->len; i++) {
        const gw_patch *patch = &g_array_index(trial->patches, gw_patch, i);
        if (patch->other != trail->site) {
            continue;
        }
        if (patch->remedy == GW_REMEDY_BACKWARD_EACH || patch->remedy == GW_REMEDY_FORWARD_AGAIN) {
            gw_kept_call kept = keep(sim, call, patch, result);
            g_array_append_val(trial->forwards, kept);
        } else {
            consume(trial, trial->postponed, patch, make_call);
        }
    }
}

/* A term could have been computed early unless it is mixed, other than by adding, with a later forward's values. */
static bool is_separable(const gw_trial *trial, const GPtrArray *plan, bool asks_for_one_input) {
    g_autoptr(GHashTable) mixed_with = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        guint newest = GPOINTER_TO_UINT(g_hash_table_lookup(mixed_with, node));
        guint split = GPOINTER_TO_UINT(g_hash_table_lookup(trial->splits, node));
        if (split && (newest >= split || asks_for_one_input)) {
            return false;
        }
        newest = node->additive ? newest : MAX(newest, node->newest_forward);
        for (uint32_t j = 0; j < node->edge_count && !split; j++) {
            gw_sim_node *input = node->edges[j].node;
            if (newest > GPOINTER_TO_UINT(g_hash_table_lookup(mixed_with, input))) {
                g_hash_table_insert(mixed_with, input, GUINT_TO_POINTER(newest));
            }
        }
    }
    return true;
}

/* Detaching is no fix if some parameter then gets no gradient at all. */
static bool starves_a_parameter(const GPtrArray *plan) {
    bool starves = false;
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        starves |= node->reached == GW_NEVER && (i == 0 || (node->leaf && node->leaf->storage->holder));
    }
    return starves;
}

static void run_and_detach(gw_trial *trial, const gw_backward_request *request, const GPtrArray *plan) {
    gw_sim *sim = trial->result.sim;
    gw_sim_backward(sim, request);
    for (guint i = 0; i < plan->len; i++) {
        gw_sim_node *node = plan->pdata[i];
        node->cut = node->leaf ? GW_NEVER : gw_or(&sim->space.guards, node->cut, node->reached);
    }
    trial->has_detached = true;
}

static void join_saved_roots(gw_trial *trial, gw_backward_request *request) {
    for (guint i = 0; i < trial->patches->len; i++) {
        const gw_patch *patch = &g_array_index(trial->patches, gw_patch, i);
        if (patch->remedy == GW_REMEDY_ONE_BACKWARD && patch->other == trial->result.sim->trail->site) {
            g_array_append_vals(request->roots, trial->saved_roots->data, trial->saved_roots->len);
            g_array_set_size(trial->saved_roots, 0);
        }
    }
}

bool gw_reorder_backward(gw_trial *trial, gw_backward_request *request, const gw_patch *patch) {
    gw_remedy remedy = patch ? patch->remedy : GW_REMEDY_NONE;
    bool asks_for_one_input = request->input_count > 0;
    guint own_roots = request->roots->len;
    join_saved_roots(trial, request);
    trial->result.unsound |=
        asks_for_one_input && (remedy == GW_REMEDY_ONE_BACKWARD || request->roots->len > own_roots);
    if (remedy == GW_REMEDY_ONE_BACKWARD) {
        g_array_append_vals(trial->saved_roots, request->roots->data, request->roots->len);
        return false;
    }
    request->reaches_all = remedy == GW_REMEDY_USE_IN_LOSS;
    trial->has_retained = request->retain != GW_NEVER;
    request->retain = remedy == GW_REMEDY_RETAIN_GRAPH ? GW_ALWAYS : request->retain;
    if (remedy != GW_REMEDY_DETACH_CARRIED && !trial->has_detached && g_hash_table_size(trial->splits) == 0) {
        return true;
    }
    g_autoptr(GPtrArray) plan = gw_sim_plan_backward(trial->result.sim, request->roots);
    trial->result.unsound |=
        !is_separable(trial, plan, asks_for_one_input) || (trial->has_detached && starves_a_parameter(plan));
    if (remedy == GW_REMEDY_DETACH_CARRIED) {
        run_and_detach(trial, request, plan);
    }
    return remedy != GW_REMEDY_DETACH_CARRIED;
}
