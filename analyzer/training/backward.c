/* Backward: GW001 to GW004 and GW006 are judged here.
 *
 * Saves and writes get serials from one counter, and each holds on some paths. A backward first works out on which
 * paths it reaches each node. A save is then stale where the node is reached, the save was made, and a write with a
 * larger serial was made too:
 *
 *     y = x * w            save of w, serial 5, on all paths
 *     if (warm) step()     write of w, serial 8, where `warm`
 *     backward(y)          GW002 where `warm`
 *
 * That raises if the write bumped the version. It harms if backward reads the value and the write may have changed it.
 */
#include "analyzer/training/module.h"

#include <string.h>

void gw_sim_add_roots(gw_sim *sim, GArray *roots, gw_value loss) {
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, loss, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *tensor = tensors.items[i].value.pointer;
        gw_sim_node *node = gw_sim_history(sim, tensor);
        gw_sim_edge root = {gw_and(&sim->space.guards, tensors.items[i].guard, tensor->requires_grad), node};
        g_array_append_val(roots, root);
        if (root.paths == GW_NEVER && tensor->is_stand_in) {
            gw_sim_add_note(sim, sim->trail, "lost track of this loss, so this backward is not checked");
            gw_sim_count_backward(sim, false);
            gw_sim_leave_out(sim);
        }
    }
}

static void discover(GPtrArray *plan, gw_sim_node *node, uint32_t mark) {
    if (node->mark != mark) {
        node->mark = mark;
        node->reached = node->leads = GW_NEVER;
        node->last_forward = node->first_forward = NULL;
        g_ptr_array_add(plan, node);
    }
}

static gint newest_first(gconstpointer a, gconstpointer b) {
    uint32_t left = (*(gw_sim_node *const *)a)->serial;
    uint32_t right = (*(gw_sim_node *const *)b)->serial;
    return (left < right) - (left > right);
}

static void flow(gw_guards *guards, const gw_sim_edge *edge, gw_guard paths, const gw_trail *forward) {
    gw_sim_node *node = edge->node;
    paths = gw_without(guards, gw_and(guards, paths, edge->paths), node->cut);
    node->reached = gw_or(guards, node->reached, paths);
    if (paths != GW_NEVER && forward) {
        node->last_forward = node->last_forward ? node->last_forward : forward;
        node->first_forward = forward;
    }
}

GPtrArray *gw_sim_plan_backward(gw_sim *sim, const GArray *roots) {
    GPtrArray *plan = g_ptr_array_new();
    uint32_t mark = ++sim->marks;
    for (guint i = 0; i < roots->len; i++) {
        const gw_sim_edge *root = &g_array_index(roots, gw_sim_edge, i);
        discover(plan, root->node, mark);
        flow(&sim->space.guards, root, sim->space.path, NULL);
    }
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        for (uint32_t j = 0; j < node->edge_count; j++) {
            discover(plan, node->edges[j].node, mark);
        }
        sim->space.cost += 2 + node->edge_count;
    }
    g_ptr_array_sort(plan, newest_first);
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        for (uint32_t j = 0; j < node->edge_count; j++) {
            flow(&sim->space.guards, &node->edges[j], node->reached, node->forward);
        }
    }
    return plan;
}

/* For the gradients of some inputs, only the nodes between them and the loss run. */
static void keep_paths_to(gw_sim *sim, GPtrArray *plan, const gw_backward_request *request) {
    gw_guards *guards = &sim->space.guards;
    for (size_t input = 0; input < request->input_count; input++) {
        gw_alternatives targets;
        gw_sim_tensors_of(sim, request->inputs[input], &targets);
        for (size_t i = 0; i < targets.count; i++) {
            gw_sim_node *node = gw_sim_history(sim, targets.items[i].value.pointer);
            node->leads = gw_or(guards, node->mark == sim->marks ? node->leads : GW_NEVER, targets.items[i].guard);
        }
    }
    for (guint i = plan->len; i-- > 0;) {
        gw_sim_node *node = plan->pdata[i];
        gw_guard below = GW_NEVER;
        for (uint32_t j = 0; j < node->edge_count; j++) {
            below = gw_or(guards, below, gw_and(guards, node->edges[j].paths, node->edges[j].node->leads));
        }
        node->leads = gw_or(guards, node->leads, below);
        node->reached = gw_and(guards, node->reached, node->leaf && request->accumulates ? node->leads : below);
    }
}

typedef struct {
    gw_sim *sim;
    uint32_t serial;
    gw_guard found_freed, raises;
    GPtrArray *writes; /* scratch */
    bool is_checked;
} judge;

/* The part of `paths` on which the write may change the value. A broadcast of what all ranks hold already does not. */
static gw_guard may_change(gw_sim *sim, const gw_sim_write *write, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    gw_guard open = write->rule == GW_RULE_BUFFER_BROADCAST ? paths : GW_NEVER;
    for (const gw_sim_write *before = write->older; before && open != GW_NEVER; before = before->older) {
        paths = before->syncs ? gw_without(guards, paths, gw_and(guards, open, before->paths)) : paths;
        open = gw_without(guards, open, before->paths);
        sim->space.cost++;
    }
    return paths;
}

static gw_harm harm_on(gw_sim *sim, gw_guard harms) {
    if (harms == GW_NEVER) {
        return GW_HARM_HARMLESS;
    }
    return gw_sim_certain(sim, harms) == GW_NEVER ? GW_HARM_UNKNOWN : GW_HARM_WRONG_GRADIENT;
}

static void judge_write(judge *j, const gw_sim_node *node, const gw_sim_save *save, const gw_sim_write *write,
                        gw_guard needed) {
    gw_guards *guards = &j->sim->space.guards;
    gw_sim_storage *storage = save->storage;
    gw_guard stale = gw_and(guards, needed, write->paths);
    stale = write->rule == GW_RULE_RUNNING_STATS_UPDATE ? gw_and(guards, stale, save->read) : stale;
    stale = gw_without(guards, gw_sim_trusted(j->sim, storage, stale), storage->judged[write->rule]);
    if (stale == GW_NEVER) {
        return;
    }
    bool raises = write->bumps && write->counter == save->counter;
    gw_guard harms = may_change(j->sim, write, gw_and(guards, stale, save->read));
    gw_sim_finding finding = {.rule = write->rule,
                              .raises = raises,
                              .is_idle = !raises && harms == GW_NEVER,
                              .harm = harm_on(j->sim, harms),
                              .write = write->trail,
                              .saved = node->trail,
                              .forward = node->forward,
                              .backward = j->sim->trail,
                              .earlier_backward = node->run_by,
                              .what = node->what,
                              .storage = storage,
                              .model = gw_sim_wrapper_of(j->sim, storage, stale),
                              .counted_at = j->serial};
    gw_guard matters = raises ? stale : harms;
    gw_sim_report(j->sim, finding.is_idle ? stale : matters, finding);
    storage->judged[write->rule] = gw_or(guards, storage->judged[write->rule], matters);
    j->raises = raises ? gw_or(guards, j->raises, stale) : j->raises;
}

/* Each tensor counts once for each rule: its newest stale save, and the first write after that. */
static void judge_save(judge *j, const gw_sim_node *node, const gw_sim_save *save, gw_guard runs) {
    gw_guards *guards = &j->sim->space.guards;
    gw_sim_storage *storage = save->storage;
    g_ptr_array_set_size(j->writes, 0);
    for (const gw_sim_write *write = storage->writes; write && write->serial > save->serial; write = write->older) {
        g_ptr_array_add(j->writes, (gpointer)write);
    }
    j->sim->space.cost += j->writes->len;
    j->is_checked &= storage->lost == GW_NEVER || gw_and(guards, storage->lost, runs) == GW_NEVER;
    if (storage->judged_at != j->serial) {
        storage->judged_at = j->serial;
        memset(storage->judged, 0, sizeof storage->judged);
    }
    for (guint i = j->writes->len; i-- > 0;) {
        judge_write(j, node, save, j->writes->pdata[i], gw_and(guards, runs, save->paths));
    }
}

static void judge_node(judge *j, const gw_sim_node *node) {
    gw_guards *guards = &j->sim->space.guards;
    gw_guard freed = gw_without(guards, gw_and(guards, node->reached, node->freed), j->found_freed);
    gw_sim_finding finding = {.rule = GW_RULE_FREED_GRAPH,
                              .write = j->sim->trail,
                              .saved = node->trail,
                              .forward = node->forward,
                              .backward = node->run_by,
                              .earlier_backward = node->run_by,
                              .what = node->what};
    if (gw_sim_report(j->sim, freed, finding)) {
        j->found_freed = gw_or(guards, j->found_freed, freed);
        j->raises = gw_or(guards, j->raises, freed);
    }
    j->is_checked &= !node->is_guessed;
    gw_guard runs = gw_without(guards, node->reached, node->freed);
    for (uint32_t i = 0; i < node->save_count && runs != GW_NEVER; i++) {
        judge_save(j, node, &node->saves[i], runs);
    }
}

/* The first node of this backward that sends a gradient to some leaf. */
typedef struct {
    const gw_sim_node *node;
    gw_guard paths;
} sender;

static void judge_second_gradient(judge *j, const sender *first, const sender *second, gw_sim_storage *storage) {
    gw_guards *guards = &j->sim->space.guards;
    gw_guard twice = gw_sim_trusted(j->sim, storage, gw_and(guards, first->paths, second->paths));
    const gw_sim_module *wrapper = gw_sim_wrapper_of(j->sim, storage, twice);
    if (!wrapper) {
        return;
    }
    twice = gw_without(guards, gw_and(guards, twice, wrapper->ddp.armed), wrapper->ddp.static_graph);
    const gw_trail *earlier = second->node->checkpoint ? second->node->checkpoint : second->node->trail;
    const gw_trail *later = first->node->checkpoint ? first->node->checkpoint : first->node->trail;
    gw_sim_report(j->sim, twice,
                  (gw_sim_finding){.rule = GW_RULE_READY_TWICE,
                                   .facts = GW_FACT_IN_CHECKPOINT,
                                   .write = j->sim->trail,
                                   .backward = j->sim->trail,
                                   .saved = second->node->checkpoint ? earlier : later,
                                   .forward = second->node->checkpoint ? later : earlier,
                                   .what = "checkpoint",
                                   .storage = storage,
                                   .model = wrapper,
                                   .counted_at = j->serial});
    j->raises = gw_or(guards, j->raises, twice);
}

/* GW008: each reentrant checkpoint hands its part of a parameter's gradient to the reducer by itself. */
static void judge_checkpoints(judge *j, const GPtrArray *plan) {
    g_autoptr(GHashTable) senders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) passed_in = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        for (uint32_t k = 0; node->is_checkpoint && k < node->edge_count; k++) {
            g_hash_table_add(passed_in, node->edges[k].node);
        }
    }
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        for (uint32_t k = 0; k < node->edge_count; k++) {
            gw_sim_node *input = node->edges[k].node;
            if (!input->leaf || node->reached == GW_NEVER || g_hash_table_contains(passed_in, input)) {
                continue;
            }
            sender now = {node, gw_and(&j->sim->space.guards, node->reached, node->edges[k].paths)};
            const sender *first = g_hash_table_lookup(senders, input);
            if (!first) {
                g_hash_table_insert(senders, input, g_memdup2(&now, sizeof now));
            } else if (first->node->checkpoint != node->checkpoint) {
                judge_second_gradient(j, first, &now, input->leaf->storage);
            }
        }
    }
}

static bool has_checkpoint(const GPtrArray *plan) {
    guint i = 0;
    while (i < plan->len && !((const gw_sim_node *)plan->pdata[i])->checkpoint) {
        i++;
    }
    return i < plan->len;
}

static void accumulate(gw_sim *sim, const gw_sim_node *node, GPtrArray *wrappers) {
    gw_guards *guards = &sim->space.guards;
    gw_sim_tensor *leaf = node->leaf;
    gw_guard paths = gw_and(guards, node->reached, leaf->requires_grad);

    if (paths == GW_NEVER) {
        return;
    }
    leaf->has_gradient = gw_or(guards, leaf->has_gradient, paths);
    leaf->backward = sim->trail;
    leaf->backward_serial = sim->space.serial;
    leaf->parts_combined = 0;
    leaf->last_forward = node->last_forward;
    leaf->first_forward = node->first_forward;
    gw_alternatives owners;
    owners.count = 0;
    gw_alternatives_add(&sim->space, &owners, paths, leaf->storage->wrapper);
    for (size_t i = 0; i < owners.count; i++) {
        gw_sim_module *wrapper = owners.items[i].value.pointer;
        if (!wrapper) {
            continue;
        }
        if (wrapper->ddp.reached == GW_NEVER) {
            g_ptr_array_add(wrappers, wrapper);
        }
        wrapper->ddp.reached = gw_or(guards, wrapper->ddp.reached, owners.items[i].guard);
        leaf->unreduced = gw_or(guards, leaf->unreduced, owners.items[i].guard);
        leaf->is_ready = gw_or(guards, leaf->is_ready, gw_and(guards, owners.items[i].guard, wrapper->ddp.armed));
    }
}

/* A gradient with a graph is taken to depend on all that the loss does. */
static gw_value input_gradient(gw_sim *sim, const gw_backward_request *request) {
    gw_sim_node *node = gw_sim_node_new(sim, sim->trail->callee);
    for (guint i = 0; i < request->roots->len; i++) {
        const gw_sim_edge *root = &g_array_index(request->roots, gw_sim_edge, i);
        gw_sim_add_edge(sim, node, root->node, gw_and(&sim->space.guards, root->paths, request->create));
        node->newest_forward = MAX(node->newest_forward, root->node->newest_forward);
    }
    return gw_sim_output(sim, node);
}

gw_value gw_sim_backward(gw_sim *sim, const gw_backward_request *request) {
    gw_guards *guards = &sim->space.guards;
    g_autoptr(GPtrArray) plan = gw_sim_plan_backward(sim, request->roots);
    g_autoptr(GPtrArray) writes = g_ptr_array_new();
    g_autoptr(GPtrArray) wrappers = g_ptr_array_new();
    if (request->input_count > 0) {
        keep_paths_to(sim, plan, request);
    }
    sim->ran_backward = true;
    judge j = {sim, ++sim->space.serial, GW_NEVER, GW_NEVER, writes, true};
    if (request->input_count == 0 && sim->wrappers->len > 0 && has_checkpoint(plan)) {
        judge_checkpoints(&j, plan);
    }
    for (guint i = 0; i < plan->len; i++) {
        gw_sim_node *node = plan->pdata[i];
        if (node->leaf) {
            j.is_checked &= gw_and(guards, node->leaf->storage->lost, node->reached) == GW_NEVER;
            gw_sim_module *wrapper = gw_sim_wrapper_of(sim, node->leaf->storage, j.raises);
            if (wrapper) {
                wrapper->ddp.failed = gw_or(guards, wrapper->ddp.failed, j.raises);
            }
            accumulate(sim, node, wrappers);
        } else if (node->reached != GW_NEVER) {
            judge_node(&j, node);
            gw_guard frees = gw_without(guards, gw_and(guards, node->reached, node->holds), request->retain);
            bool was_freed = gw_without(guards, node->reached, node->freed) == GW_NEVER;
            node->run_by = was_freed ? node->run_by : sim->trail;
            node->freed = gw_or(guards, node->freed, frees);
        }
    }
    for (guint i = 0; i < wrappers->len; i++) {
        gw_sim_reduce(sim, wrappers->pdata[i], j.is_checked && !request->reaches_all);
    }
    gw_sim_count_backward(sim, j.is_checked);
    return input_gradient(sim, request);
}
