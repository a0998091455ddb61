#include "rules/remedy.h"

#include <string.h>

/* With the broadcast gone, the update of the statistics would still spoil the backward, and silently. */
static bool hides_no_update(const gw_remedy_case *known) {
    return !(known->any_facts & GW_FACT_STATISTICS_UPDATED);
}

static bool is_frozen_model(const gw_remedy_case *known) {
    return (known->all_facts & GW_FACT_FROZEN_MODEL) && hides_no_update(known);
}

static bool is_statistic(const gw_remedy_case *known) {
    return known->rule == GW_RULE_RUNNING_STATS_UPDATE || (known->all_facts & GW_FACT_NORM_STATISTIC);
}

/* In eval mode SyncBatchNorm is plain batch norm. */
static bool is_train_mode_statistic(const gw_remedy_case *known) {
    return is_statistic(known) && !(known->any_facts & GW_FACT_SAVED_IN_EVAL);
}

static bool is_written_by_op(const gw_remedy_case *known) {
    return known->cause == GW_CAUSE_INPLACE_OP || known->cause == GW_CAUSE_NONE;
}

static bool is_state(const gw_remedy_case *known) {
    return known->any_facts & (GW_FACT_BUFFER | GW_FACT_PARAMETER);
}

static bool can_be_copied(const gw_remedy_case *known) {
    bool is_buffer = known->rule == GW_RULE_BUFFER_BROADCAST || (known->all_facts & GW_FACT_BUFFER);
    bool is_reused_memory = known->cause == GW_CAUSE_UNTRACKED_WRITE && !is_state(known);
    return (is_buffer || is_reused_memory) && !(known->any_facts & GW_FACT_NORM_STATISTIC);
}

static bool is_op_on_activation(const gw_remedy_case *known) {
    return is_written_by_op(known) && !is_state(known);
}

static bool can_write_later(const gw_remedy_case *known) {
    return !is_op_on_activation(known);
}

static bool changes_the_model(const gw_remedy_case *known) {
    return known->rule == GW_RULE_STEP_BEFORE_BACKWARD || (known->any_facts & GW_FACT_PARAMETER) ||
           !is_written_by_op(known);
}

static bool follows_a_backward(const gw_remedy_case *known) {
    return known->rule == GW_RULE_FREED_GRAPH || (known->any_facts & GW_FACT_GRAPH_RETAINED);
}

static bool was_unfrozen(const gw_remedy_case *known) {
    return known->any_facts & GW_FACT_FROZEN_WHEN_WRAPPED;
}

static bool was_replaced(const gw_remedy_case *known) {
    return known->any_facts & GW_FACT_REPLACED_PARAMETER;
}

static bool is_unused(const gw_remedy_case *known) {
    return known->any_facts & GW_FACT_UNUSED_PARAMETER;
}

/* DDP searches from the forward's outputs, so it misses what only the loss leaves out. */
static bool is_unused_by_forward(const gw_remedy_case *known) {
    return is_unused(known) && !(known->any_facts & GW_FACT_OUTPUT_NOT_IN_LOSS);
}

static bool is_outside_ddp(const gw_remedy_case *known) {
    return known->any_facts & GW_FACT_OUTSIDE_DDP;
}

static bool were_assigned(const gw_remedy_case *known) {
    return known->any_facts & GW_FACT_ASSIGNED_GRADIENTS;
}

/* No change to the forward's call helps a parameter that the reducer lacks, or waits for in vain. */
static bool lies_with_the_forward(const gw_remedy_case *known) {
    return !was_unfrozen(known) && !was_replaced(known) && !is_unused(known) && !is_outside_ddp(known) &&
           !were_assigned(known);
}

static bool may_have_bypassed_wrapper(const gw_remedy_case *known) {
    return lies_with_the_forward(known) && !(known->all_facts & GW_FACT_SYNC_DISABLED);
}

static bool may_have_had_no_sync(const gw_remedy_case *known) {
    return lies_with_the_forward(known) && !(known->all_facts & GW_FACT_BYPASSED_WRAPPER);
}

/* Only the PyTorch recorder can tell. */
static bool may_be_evaluating(const gw_remedy_case *known) {
    return !known->framework.pytorch || (known->any_facts & GW_FACT_IN_EVALUATION);
}

/* The other ranks train on while one evaluates, and that is no matter of uneven inputs. */
static bool is_training(const gw_remedy_case *known) {
    return (known->any_facts & GW_FACT_IN_TRAINING) && !(known->any_facts & GW_FACT_IN_EVALUATION);
}

static bool is_one_backward(const gw_remedy_case *known) {
    return !(known->all_facts & GW_FACT_GRAPH_RETAINED);
}

static bool may_be_checkpointed(const gw_remedy_case *known) {
    return (known->any_facts & GW_FACT_IN_CHECKPOINT) ||
           (is_one_backward(known) && !(known->all_facts & GW_FACT_BYPASSED_WRAPPER));
}

static bool may_be_used_outside(const gw_remedy_case *known) {
    return (known->any_facts & GW_FACT_BYPASSED_WRAPPER) ||
           (is_one_backward(known) && !(known->all_facts & GW_FACT_IN_CHECKPOINT));
}

static bool can_be_protected(const gw_remedy_case *known) {
    return !(known->all_facts & GW_FACT_PROTECTED) && !(known->any_facts & GW_FACT_UNPROTECTED);
}

static const gw_remedy_record remedies[GW_REMEDY_END] = {
    {0},
#define GW_REMEDY(name, ...) {__VA_ARGS__},
#include "rules/records/remedies.def"
#undef GW_REMEDY
};

const gw_remedy_record *gw_remedy_of(gw_remedy remedy) {
    return &remedies[remedy];
}

gw_remedy gw_remedy_find(const char *id) {
    for (gw_remedy remedy = GW_REMEDY_NONE + 1; remedy < GW_REMEDY_END; remedy++) {
        if (strcmp(id, remedies[remedy].id) == 0) {
            return remedy;
        }
    }
    return GW_REMEDY_NONE;
}

const char *gw_remedy_id(gw_remedy remedy) {
    return remedies[remedy].id;
}

const char *gw_remedy_action(gw_remedy remedy, gw_framework framework) {
    const gw_remedy_record *record = &remedies[remedy];
    if (!framework.pytorch) {
        return record->action;
    }
    bool is_newer = framework.major != record->newer.major ? framework.major > record->newer.major
                                                           : framework.minor >= record->newer.minor;
    if (record->newer.action && is_newer) {
        return record->newer.action;
    }
    return record->python_action ? record->python_action : record->action;
}

const char *gw_remedy_cost(gw_remedy remedy) {
    return remedies[remedy].cost;
}

bool gw_remedy_keeps_gradients(gw_remedy remedy) {
    return remedies[remedy].keeps_gradients;
}

bool gw_remedy_applies(gw_remedy remedy, const gw_remedy_case *known) {
    const gw_remedy_record *record = &remedies[remedy];
    return (record->rules & GW_RULE_BIT(known->rule)) && !(record->needs_several_ranks && known->world_size == 1);
}

bool gw_remedy_fits(gw_remedy remedy, const gw_remedy_case *known) {
    return gw_remedy_applies(remedy, known) && (!remedies[remedy].fits || remedies[remedy].fits(known));
}
