/* Walks a backward's plan, and describes to the judge each save that was written since it was made. */
#include "runtime/autograd/conflicts.h"

#include "rules/judge/judge.h"
#include "runtime/autograd/saved.h"
#include "runtime/core/site.h"
#include "runtime/tensor/compute.h"
#include "runtime/tensor/identity.h"

static gw_answer is_read(const gw_saved *saved, const gw_node *node, const bool *needed) {
    bool has_reader = saved->readers == GW_READ_BY_ALL;
    for (size_t i = 0; !has_reader && i < node->input_count && i < 64; i++) {
        has_reader = needed[i] && (saved->readers & GW_READ_BY(i));
    }
    if (!has_reader) {
        return GW_NO;
    }
    return node->op->reads_unknown ? GW_MAYBE : GW_YES;
}

/* Waits for the device. */
static bool compare_with_old_value(const gw_saved *saved, gw_answer *changed) {
    gw_scope *scope = gw_scope_begin();
    bool same = false;
    bool compared =
        gw_same_bytes(saved->old_value, gw_tensor_alias(saved->storage, &saved->layout, saved->dtype), &same);
    gw_scope_end(scope);
    *changed = same ? GW_NO : GW_YES;
    return compared;
}

static unsigned facts_of(const gw_saved *saved, const gw_node *node) {
    const gw_storage *storage = saved->storage;
    bool saved_in_eval = saved->is_statistic && saved->readers != GW_READ_BY_NONE;
    return (storage->role == GW_ROLE_BUFFER ? GW_FACT_BUFFER : 0) |
           (storage->role == GW_ROLE_PARAMETER ? GW_FACT_PARAMETER : 0) |
           (saved->is_statistic ? GW_FACT_NORM_STATISTIC : 0) | (saved_in_eval ? GW_FACT_SAVED_IN_EVAL : 0) |
           (storage->model_frozen ? GW_FACT_FROZEN_MODEL : 0) |
           (gw_conflict_policy() == GW_ON_CONFLICT_PROTECT ? GW_FACT_PROTECTED : 0) |
           (node->has_run ? GW_FACT_GRAPH_RETAINED : 0);
}

static gw_conflict describe_save(const gw_saved *saved, const gw_node *node) {
    gw_storage *storage = saved->storage;
    return (gw_conflict){
        .facts = facts_of(saved, node),
        .tensor_id = gw_trace_id(storage),
        .model = storage->model,
        .tensor = storage->name,
        .dims = storage->shape.dims,
        .ndim = storage->shape.ndim,
        .expected_version = saved->version,
        .actual_version = storage->version,
        .type_name = gw_torch_type_name(saved->dtype),
        .saved_by = node->name,
        .saved = gw_site_of(node->site),
        .forward = gw_site_of(node->forward_site),
        .backward = gw_site_of(gw_current_site()),
        .saved_seq = saved->trace_position,
    };
}

static bool check_save(gw_judge *judge, const gw_saved *saved, const gw_node *node, const bool *needed,
                       uint64_t since) {
    gw_observed_write writes[GW_OVERWRITE_RULES];
    size_t count = 0;
    for (int i = 0; i < GW_OVERWRITE_RULES; i++) {
        const gw_overwrite *write = saved->first_write[i];
        if (write && write->serial > since) {
            writes[count++] = (gw_observed_write){.cause = write->cause,
                                                  .bumped = write->bumped,
                                                  .site = gw_site_of(write->site),
                                                  .seq = write->trace_position};
        }
    }
    if (count == 0) {
        return true;
    }
    const gw_stale_save save = {.description = describe_save(saved, node), .is_read = is_read(saved, node, needed)};
    gw_answer changed = GW_MAYBE;
    if (save.is_read != GW_NO && !compare_with_old_value(saved, &changed)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        writes[i].changed = changed;
    }
    return gw_judge_save(judge, &save, writes, count) || gw_fail_memory();
}

static bool add_freed_graph(gw_judge *judge, const gw_node *node) {
    gw_conflict conflict = {.rule = GW_RULE_FREED_GRAPH,
                            .saved_by = node->name,
                            .saved = gw_site_of(node->site),
                            .forward = gw_site_of(node->forward_site),
                            .write = gw_site_of(gw_current_site()),
                            .backward = gw_site_of(node->freed_at)};
    return gw_judge_failure(judge, &conflict) || gw_fail_memory();
}

static bool collect(gw_judge *judge, const gw_plan *plan, size_t first, size_t end, uint64_t since) {
    bool found_freed = false;
    for (size_t position = first; position < end; position++) {
        const gw_plan_entry *entry = &plan->entries[plan->order[position]];
        const gw_node *node = entry->node;
        if (!entry->runs) {
            continue;
        }
        if (node->freed && !found_freed && !add_freed_graph(judge, node)) {
            return false;
        }
        found_freed = found_freed || node->freed;
        for (size_t slot = 0; slot < node->save_count; slot++) {
            const gw_saved *saved = &node->saves[slot];
            if (saved->storage && !check_save(judge, saved, node, &plan->edge_needed[entry->first_edge], since)) {
                return false;
            }
        }
    }
    return true;
}

static bool report(const gw_judge *judge) {
    if (judge->count > 0) {
        gw_status failure = judge->conflicts->rule == GW_RULE_FREED_GRAPH ? GW_ERR_FREED_GRAPH : GW_ERR_STALE_TENSOR;
        gw_report_conflicts(judge->conflicts, judge->count, judge->fails ? failure : GW_OK);
    }
    return !judge->fails;
}

bool gw_check_saves(const gw_plan *plan, size_t first, size_t end, uint64_t since) {
    gw_judge judge = {.checks_versions = true, .stops_wrong_gradients = gw_conflict_policy() == GW_ON_CONFLICT_STOP};
    gw_graph_lock();
    bool ok = collect(&judge, plan, first, end, since);
    gw_graph_unlock();
    ok = ok && (gw_judge_conclude(&judge) || gw_fail_memory()) && report(&judge);
    gw_judge_free(&judge);
    return ok;
}
