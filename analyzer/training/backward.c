/* Backward: GW001 to GW004 and GW006 are judged here, as the runtime judges them. */
#include "analyzer/training/module.h"

#include <string.h>

void gw_sim_add_roots(gw_machine *machine, GArray *roots, gw_value loss) {
    gw_alternatives tensors;
    gw_sim_tensors_of(machine, loss, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *tensor = tensors.items[i].value.pointer;
        gw_sim_node *node = gw_sim_history(machine, tensor);
        gw_sim_edge root = {gw_and(&machine->space.guards, tensors.items[i].guard, tensor->requires_grad), node};
        g_array_append_val(roots, root);
        if (root.paths == GW_NEVER && tensor->is_stand_in) {
            gw_machine_note(machine, machine->trail, "lost track of this loss, so this backward is not checked");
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

GPtrArray *gw_sim_plan_backward(gw_machine *machine, const GArray *roots) {
    GPtrArray *plan = g_ptr_array_new();
    uint32_t mark = ++machine->marks;
    for (guint i = 0; i < roots->len; i++) {
        const gw_sim_edge *root = &g_array_index(roots, gw_sim_edge, i);
        discover(plan, root->node, mark);
        flow(&machine->space.guards, root, machine->space.path, NULL);
    }
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        for (uint32_t j = 0; j < node->edge_count; j++) {
            discover(plan, node->edges[j].node, mark);
        }
        machine->space.cost += 2 + node->edge_count;
    }
    g_ptr_array_sort(plan, newest_first);
    for (guint i = 0; i < plan->len; i++) {
        const gw_sim_node *node = plan->pdata[i];
        for (uint32_t j = 0; j < node->edge_count; j++) {
            flow(&machine->space.guards, &node->edges[j], node->reached, node->forward);
        }
    }
    return plan;
}

/* For one input's gradient, only the nodes between it and the loss run. */
static void keep_paths_to(gw_machine *machine, GPtrArray *plan, gw_value input) {
    gw_guards *guards = &machine->space.guards;
    gw_alternatives targets;
    gw_sim_tensors_of(machine, input, &targets);
    for (size_t i = 0; i < targets.count; i++) {
        gw_sim_node *node = gw_sim_history(machine, targets.items[i].value.pointer);
        node->leads = gw_or(guards, node->mark == machine->marks ? node->leads : GW_NEVER, targets.items[i].guard);
    }
    for (guint i = plan->len; i-- > 0;) {
        gw_sim_node *node = plan->pdata[i];
        gw_guard below = GW_NEVER;
        for (uint32_t j = 0; j < node->edge_count; j++) {
            below = gw_or(guards, below, gw_and(guards, node->edges[j].paths, node->edges[j].node->leads));
        }
        node->leads = gw_or(guards, node->leads, below);
        node->reached = gw_and(guards, node->reached, below);
    }
}

typedef struct {
    gw_machine *machine;
    uint32_t serial;
    gw_guard found_freed, raises;
    GPtrArray *writes; /* scratch */
} judge;

/* Each tensor counts once for each rule: its newest stale save, and the first write after that. */
static void judge_save(judge *j, const gw_sim_node *node, const gw_sim_save *save, gw_guard runs) {
    gw_guards *guards = &j->machine->space.guards;
    gw_sim_storage *storage = save->storage;
    g_ptr_array_set_size(j->writes, 0);
    for (const gw_sim_write *write = storage->writes; write && write->serial > save->serial; write = write->older) {
        g_ptr_array_add(j->writes, (gpointer)write);
    }
    j->machine->space.cost += j->writes->len;
    if (storage->judged_at != j->serial) {
        storage->judged_at = j->serial;
        memset(storage->judged, 0, sizeof storage->judged);
    }
    for (guint i = j->writes->len; i-- > 0;) {
        const gw_sim_write *write = j->writes->pdata[i];
        gw_guard stale = gw_and(guards, gw_and(guards, runs, save->paths), write->paths);
        stale = write->rule == GW_RULE_RUNNING_STATS_UPDATE ? gw_and(guards, stale, save->read) : stale;
        stale = gw_without(guards, gw_sim_trusted(j->machine, storage, stale), storage->judged[write->rule]);
        gw_breach breach = {.rule = write->rule,
                            .write = write->trail,
                            .saved = node->trail,
                            .forward = node->forward,
                            .backward = j->machine->trail,
                            .earlier_backward = node->run_by,
                            .what = node->what,
                            .storage = storage,
                            .model = gw_sim_wrapper_of(j->machine, storage, stale),
                            .counted_at = j->serial};
        if (gw_machine_report(j->machine, stale, breach)) {
            storage->judged[write->rule] = gw_or(guards, storage->judged[write->rule], stale);
            j->raises = write->rule == GW_RULE_RUNNING_STATS_UPDATE ? j->raises : gw_or(guards, j->raises, stale);
        }
    }
}

static void judge_node(judge *j, const gw_sim_node *node) {
    gw_guards *guards = &j->machine->space.guards;
    gw_guard freed = gw_without(guards, gw_and(guards, node->reached, node->freed), j->found_freed);
    gw_breach breach = {.rule = GW_RULE_FREED_GRAPH,
                        .write = j->machine->trail,
                        .saved = node->trail,
                        .forward = node->forward,
                        .backward = node->run_by,
                        .earlier_backward = node->run_by,
                        .what = node->what};
    if (gw_machine_report(j->machine, freed, breach)) {
        j->found_freed = gw_or(guards, j->found_freed, freed);
        j->raises = gw_or(guards, j->raises, freed);
    }
    gw_guard runs = gw_without(guards, node->reached, node->freed);
    for (uint32_t i = 0; i < node->save_count && runs != GW_NEVER; i++) {
        judge_save(j, node, &node->saves[i], runs);
    }
}

static void accumulate(gw_machine *machine, const gw_sim_node *node, GPtrArray *wrappers) {
    gw_guards *guards = &machine->space.guards;
    gw_sim_tensor *leaf = node->leaf;
    gw_guard paths = gw_and(guards, node->reached, leaf->requires_grad);

    if (paths == GW_NEVER) {
        return;
    }
    leaf->has_gradient = gw_or(guards, leaf->has_gradient, paths);
    leaf->backward = machine->trail;
    leaf->last_forward = node->last_forward;
    leaf->first_forward = node->first_forward;
    gw_alternatives owners;
    owners.count = 0;
    gw_alternatives_add(&machine->space, &owners, paths, leaf->storage->wrapper);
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
    }
}

/* A gradient with a graph is taken to depend on all that the loss does. */
static gw_value input_gradient(gw_machine *machine, const gw_backward_request *request) {
    gw_sim_node *node = gw_sim_node_new(machine, machine->trail->callee);
    for (guint i = 0; i < request->roots->len; i++) {
        const gw_sim_edge *root = &g_array_index(request->roots, gw_sim_edge, i);
        gw_sim_add_edge(machine, node, root->node, gw_and(&machine->space.guards, root->paths, request->create));
        node->newest_forward = MAX(node->newest_forward, root->node->newest_forward);
    }
    return gw_sim_output(machine, node);
}

gw_value gw_sim_backward(gw_machine *machine, const gw_backward_request *request) {
    gw_guards *guards = &machine->space.guards;
    g_autoptr(GPtrArray) plan = gw_sim_plan_backward(machine, request->roots);
    g_autoptr(GPtrArray) writes = g_ptr_array_new();
    g_autoptr(GPtrArray) wrappers = g_ptr_array_new();
    if (!gw_same_value(request->input, gw_int(0))) {
        keep_paths_to(machine, plan, request->input);
    }
    machine->ran_backward = true;
    judge j = {machine, ++machine->space.serial, GW_NEVER, GW_NEVER, writes};
    for (guint i = 0; i < plan->len; i++) {
        gw_sim_node *node = plan->pdata[i];
        if (node->leaf) {
            gw_sim_module *wrapper = gw_sim_wrapper_of(machine, node->leaf->storage, j.raises);
            if (wrapper) {
                wrapper->ddp.failed = gw_or(guards, wrapper->ddp.failed, j.raises);
            }
            accumulate(machine, node, wrappers);
        } else if (node->reached != GW_NEVER) {
            judge_node(&j, node);
            gw_guard frees = gw_without(guards, gw_and(guards, node->reached, node->holds), request->retain);
            bool was_freed = gw_without(guards, node->reached, node->freed) == GW_NEVER;
            node->run_by = was_freed ? node->run_by : machine->trail;
            node->freed = gw_or(guards, node->freed, frees);
        }
    }
    for (guint i = 0; i < wrappers->len; i++) {
        gw_sim_reduce(machine, wrappers->pdata[i]);
    }
    return input_gradient(machine, request);
}
