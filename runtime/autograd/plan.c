/* A plan is made in three passes. For z = exp(x); y = z * w; loss = sum(y + z), and only the gradient of w wanted:
 *
 *     discover           finds each node, and counts the edges into it: exp has two
 *     put_in_order       takes the newest node whose count has fallen to 0: sum, add, mul, w, exp, x
 *     choose_what_runs   goes back through that order, and keeps what leads to w: mul, add, sum */
#include "runtime/autograd/plan.h"

#include <stdlib.h>

#include "runtime/autograd/engine.h"
#include "support/array.h"

static uint64_t latest_plan_id; /* under the graph lock */

static bool add_entry(gw_plan *plan, gw_node *node) {
    if (!GW_RESERVE(plan->entries, plan->capacity, plan->count + 1)) {
        return gw_fail_memory();
    }
    node->plan_id = latest_plan_id;
    node->plan_index = plan->count;
    plan->entries[plan->count++] = (gw_plan_entry){.node = node};
    return true;
}

static bool is_in_latest_plan(const gw_node *node) {
    return node && node->plan_id == latest_plan_id;
}

/* Breadth first, with the entries as the queue. */
static bool discover(gw_plan *plan, gw_node *root) {
    latest_plan_id++;
    if (!add_entry(plan, root)) {
        return false;
    }
    for (size_t index = 0; index < plan->count; index++) {
        gw_node *node = plan->entries[index].node;
        if (!GW_RESERVE(plan->edge_targets, plan->edge_capacity, plan->edge_count + node->input_count)) {
            return gw_fail_memory();
        }
        plan->entries[index].first_edge = plan->edge_count;
        plan->most_inputs = node->input_count > plan->most_inputs ? node->input_count : plan->most_inputs;
        for (size_t i = 0; i < node->input_count; i++) {
            gw_node *input = node->inputs[i];
            if (input && !is_in_latest_plan(input) && !add_entry(plan, input)) {
                return false;
            }
            plan->edge_targets[plan->edge_count++] = input ? input->plan_index : 0;
            if (input) {
                plan->entries[input->plan_index].waiting_for++;
            }
        }
    }
    return true;
}

/* A binary heap of the entries that are ready, newest node on top. */
typedef struct {
    const gw_plan_entry *entries;
    size_t *items;
    size_t count;
} ready_heap;

static bool is_newer(const ready_heap *heap, size_t a, size_t b) {
    return heap->entries[a].node->sequence > heap->entries[b].node->sequence;
}

static void heap_push(ready_heap *heap, size_t item) {
    size_t place = heap->count++;
    for (; place > 0 && is_newer(heap, item, heap->items[(place - 1) / 2]); place = (place - 1) / 2) {
        heap->items[place] = heap->items[(place - 1) / 2];
    }
    heap->items[place] = item;
}

static size_t heap_pop(ready_heap *heap) {
    size_t top = heap->items[0];
    size_t last = heap->items[--heap->count];
    size_t place = 0;
    for (size_t child = 1; child < heap->count; child = 2 * place + 1) {
        if (child + 1 < heap->count && is_newer(heap, heap->items[child + 1], heap->items[child])) {
            child++;
        }
        if (!is_newer(heap, heap->items[child], last)) {
            break;
        }
        heap->items[place] = heap->items[child];
        place = child;
    }
    heap->items[place] = last;
    return top;
}

static bool put_in_order(gw_plan *plan) {
    ready_heap ready = {.entries = plan->entries, .items = gw_calloc(plan->count, sizeof(size_t))};
    plan->order = gw_calloc(plan->count, sizeof *plan->order);
    if (!ready.items || !plan->order) {
        free(ready.items);
        return false;
    }
    heap_push(&ready, 0);
    for (size_t position = 0; ready.count > 0; position++) {
        plan->order[position] = heap_pop(&ready);
        const gw_plan_entry *entry = &plan->entries[plan->order[position]];
        for (size_t i = 0; i < entry->node->input_count; i++) {
            size_t target = plan->edge_targets[entry->first_edge + i];
            if (entry->node->inputs[i] && --plan->entries[target].waiting_for == 0) {
                heap_push(&ready, target);
            }
        }
    }
    free(ready.items);
    return true;
}

/* From the leaves up, so that each node's inputs are decided before it is. */
static bool choose_what_runs(gw_plan *plan, bool everything) {
    plan->edge_needed = gw_calloc(plan->edge_count, sizeof *plan->edge_needed);
    if (!plan->edge_needed) {
        return false;
    }
    for (size_t position = plan->count; position-- > 0;) {
        gw_plan_entry *entry = &plan->entries[plan->order[position]];
        entry->runs = everything;
        for (size_t i = 0; i < entry->node->input_count; i++) {
            const gw_plan_entry *target = &plan->entries[plan->edge_targets[entry->first_edge + i]];
            if (entry->node->inputs[i] && (target->runs || target == plan->wanted)) {
                plan->edge_needed[entry->first_edge + i] = entry->runs = true;
            }
        }
    }
    return true;
}

bool gw_plan_make(gw_plan *plan, gw_node *root, gw_node *wanted) {
    *plan = (gw_plan){0};
    gw_graph_lock();
    bool found = discover(plan, root);
    if (found && is_in_latest_plan(wanted)) {
        plan->wanted = &plan->entries[wanted->plan_index];
    }
    gw_graph_unlock();
    return found && put_in_order(plan) && choose_what_runs(plan, !wanted);
}

void gw_plan_free(gw_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        gw_unref(plan->entries[i].grad);
    }
    free(plan->entries);
    free(plan->order);
    free(plan->edge_targets);
    free(plan->edge_needed);
}

bool gw_graph_reaches(gw_tensor *output, gw_tensor *const *leaves, size_t count, bool *reached) {
    gw_node *root = gw_tensor_node(output);
    gw_plan plan = {0};
    gw_graph_lock();
    bool ok = !root || discover(&plan, root);
    for (size_t i = 0; i < count; i++) {
        reached[i] = root && is_in_latest_plan(gw_tensor_node(leaves[i]));
    }
    gw_graph_unlock();
    gw_plan_free(&plan);
    return ok;
}
