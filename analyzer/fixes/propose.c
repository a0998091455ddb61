/* Where each remedy would be applied. Whether it works is for the trial to say. */
#include "analyzer/fixes/patch.h"

#include "analyzer/training/module.h"

typedef struct {
    gw_sim *sim;
    const gw_sim_finding *finding;
    unsigned level;
    gw_patch *patch;
} proposal;

typedef bool argument_test(const gw_sim_finding *finding, gw_value value);

static bool is_the_wrapper(const gw_sim_finding *finding, gw_value value) {
    const gw_sim_module *module = value.kind == GW_VALUE_MODULE ? value.pointer : NULL;
    return module && module->kind == GW_MODULE_WRAPPER && (!finding->model || module == finding->model);
}

static bool is_wrapped(const gw_sim_finding *finding, gw_value value) {
    return value.kind == GW_VALUE_MODULE && ((gw_sim_module *)value.pointer)->parent == finding->model;
}

static bool is_module(const gw_sim_finding *finding, gw_value value) {
    (void)finding;
    return value.kind == GW_VALUE_MODULE;
}

static bool is_the_tensor(const gw_sim_finding *finding, gw_value value) {
    return value.kind == GW_VALUE_TENSOR && ((gw_sim_tensor *)value.pointer)->storage == finding->storage;
}

static uint32_t find_argument(const proposal *p, const gw_trail *trail, argument_test *test) {
    for (uint32_t i = 0; trail->arguments && i < trail->argument_count; i++) {
        gw_alternatives values;
        values.count = 0;
        gw_alternatives_add(&p->sim->space, &values, GW_ALWAYS, trail->arguments[i]);
        for (size_t j = 0; j < values.count; j++) {
            if (test(p->finding, values.items[j].value)) {
                return i;
            }
        }
    }
    return GW_NO_ARGUMENT;
}

static void set_call(const proposal *p, const gw_trail *trail, uint32_t argument) {
    p->patch->site = trail->site;
    p->patch->argument = argument;
    p->patch->function = trail->function;
}

/* For a remedy that has one level. */
static bool at_call(const proposal *p, const gw_trail *trail, uint32_t argument, const gw_trail *other) {
    if (!trail || p->level > 0) {
        return false;
    }
    set_call(p, trail, argument);
    p->patch->other = other ? other->site : NULL;
    return true;
}

/* Level 0 is the innermost call that takes the model. Each next one is a call further out: it either passes the model
 * too, or only tells this use of a helper from its other uses. */
static bool at_model(const proposal *p, const gw_trail *trail, argument_test *test) {
    while (trail && find_argument(p, trail, test) == GW_NO_ARGUMENT) {
        trail = trail->outer;
    }
    const gw_trail *outer = trail;
    for (unsigned level = 0; outer && level < p->level; level++) {
        outer = outer->outer;
    }
    if (!outer) {
        return false;
    }
    const gw_trail *chosen = find_argument(p, outer, test) == GW_NO_ARGUMENT ? trail : outer;
    set_call(p, chosen, find_argument(p, chosen, test));
    p->patch->within = chosen == outer ? NULL : outer->site;
    p->patch->function = trail->function;
    return true;
}

static bool is_statistic(const gw_sim_finding *finding) {
    return finding->storage->holder && finding->storage->holder->kind == GW_MODULE_LAYER;
}

static bool at_layer(const proposal *p) {
    return is_statistic(p->finding) && at_call(p, p->finding->storage->holder->made, GW_NO_ARGUMENT, NULL);
}

static bool at_wrap(const proposal *p) {
    const gw_trail *wrap = p->finding->model ? p->finding->model->made : NULL;
    uint32_t argument = wrap ? find_argument(p, wrap, is_module) : GW_NO_ARGUMENT;
    return argument != GW_NO_ARGUMENT && at_call(p, wrap, argument, NULL);
}

static bool at_save(const proposal *p) {
    return at_call(p, p->finding->saved, find_argument(p, p->finding->saved, is_the_tensor), NULL);
}

static bool for_broadcast(const proposal *p) {
    const gw_sim_finding *finding = p->finding;

    switch (p->patch->remedy) {
    case GW_REMEDY_NO_SYNC_FIRST:
        return at_model(p, finding->saved, is_the_wrapper);
    case GW_REMEDY_INNER_MODULE:
        return at_model(p, finding->write, is_the_wrapper);
    case GW_REMEDY_BACKWARD_EACH:
        return finding->forward && at_call(p, finding->write, GW_NO_ARGUMENT, finding->forward);
    case GW_REMEDY_CLONE_SAVED:
        return !is_statistic(finding) && at_save(p);
    case GW_REMEDY_SYNC_BATCH_NORM:
        return is_statistic(finding) && at_wrap(p);
    case GW_REMEDY_UNWRAP_FROZEN:
        return finding->model && !gw_any_was_trained(finding->model->ddp.parameters) && at_wrap(p);
    case GW_REMEDY_BROADCAST_OFF:
        return at_wrap(p);
    case GW_REMEDY_NO_RUNNING_STATS:
        return at_layer(p);
    default:
        return false;
    }
}

static bool for_overwrite(const proposal *p) {
    const gw_sim_finding *finding = p->finding;
    bool is_step = finding->rule == GW_RULE_STEP_BEFORE_BACKWARD;
    bool is_state = finding->storage->holder != NULL;
    bool is_op = (finding->write->did & GW_DID_OVERWRITE) || (finding->write->did & GW_DID_FORWARD);
    switch (p->patch->remedy) {
    case GW_REMEDY_STEP_AFTER_BACKWARD:
        return is_step && at_call(p, finding->write, GW_NO_ARGUMENT, finding->backward);
    case GW_REMEDY_WRITE_AFTER_BACKWARD:
        return !is_step && is_state && !(finding->write->did & GW_DID_WRAP) &&
               !(finding->write->did & GW_DID_FORWARD) && at_call(p, finding->write, GW_NO_ARGUMENT, finding->backward);
    case GW_REMEDY_FORWARD_AGAIN:
        return is_state && finding->forward && at_call(p, finding->write, GW_NO_ARGUMENT, finding->forward);
    case GW_REMEDY_DETACH_CARRIED:
        return is_step && at_call(p, finding->earlier_backward, GW_NO_ARGUMENT, NULL);
    case GW_REMEDY_CLONE_SAVED:
        return !is_step && at_save(p);
    case GW_REMEDY_OUT_OF_PLACE:
        return !is_state && is_op && at_call(p, finding->write, GW_NO_ARGUMENT, NULL);
    default:
        return false;
    }
}

static bool for_statistics(const proposal *p) {
    const gw_sim_finding *finding = p->finding;
    switch (p->patch->remedy) {
    case GW_REMEDY_BACKWARD_EACH:
        return finding->forward && at_call(p, finding->write, GW_NO_ARGUMENT, finding->forward);
    case GW_REMEDY_STAY_IN_EVAL:
        return p->level == 0 && (finding->write->did & GW_DID_FORWARD) && at_model(p, finding->write, is_module);
    case GW_REMEDY_NO_RUNNING_STATS:
        return at_layer(p);
    default:
        return false;
    }
}

static bool for_two_backwards(const proposal *p, const gw_trail *later) {
    const gw_trail *earlier = p->finding->earlier_backward;
    if (p->patch->remedy == GW_REMEDY_ONE_BACKWARD) {
        return earlier && earlier->site != later->site && at_call(p, earlier, GW_NO_ARGUMENT, later);
    }
    bool suits = p->patch->remedy == GW_REMEDY_RETAIN_GRAPH || p->patch->remedy == GW_REMEDY_DETACH_CARRIED;
    return suits && p->finding->rule == GW_RULE_FREED_GRAPH && at_call(p, earlier, GW_NO_ARGUMENT, NULL);
}

/* Freezing suits only parameters that no step uses. */
static bool unused_are_never_used(const gw_sim_module *wrapper) {
    bool never = true;
    for (guint i = 0; i < wrapper->ddp.parameters->len; i++) {
        const gw_sim_tensor *parameter = g_array_index(wrapper->ddp.parameters, gw_sim_part, i).pointer;
        never &= !parameter->was_waited_for || !parameter->backward;
    }
    return never;
}

/* The reducer lacks a parameter, or waits for one in vain. */
static bool for_reducer(const proposal *p) {
    const gw_sim_finding *finding = p->finding;
    gw_remedy remedy = p->patch->remedy;
    if (!finding->model ||
        !gw_remedy_fits(remedy, &(gw_remedy_case){
                                    .rule = finding->rule, .any_facts = finding->facts, .all_facts = finding->facts})) {
        return false;
    }
    if (remedy == GW_REMEDY_USE_IN_LOSS) {
        return at_call(p, finding->backward, GW_NO_ARGUMENT, NULL);
    }
    return (remedy == GW_REMEDY_WRAP_AGAIN || remedy == GW_REMEDY_WRAP_LAST || remedy == GW_REMEDY_FIND_UNUSED ||
            (remedy == GW_REMEDY_FREEZE_UNUSED && unused_are_never_used(finding->model))) &&
           at_wrap(p);
}

bool gw_propose_patch(gw_sim *sim, const gw_sim_finding *finding, gw_remedy remedy, unsigned level, gw_patch *patch) {
    *patch = (gw_patch){.remedy = remedy};
    proposal p = {sim, finding, level, patch};
    switch (finding->rule) {
    case GW_RULE_BUFFER_BROADCAST:
        return for_broadcast(&p);
    case GW_RULE_RUNNING_STATS_UPDATE:
        return for_statistics(&p);
    case GW_RULE_UNREDUCED_GRADIENTS:
        if (finding->facts) {
            return for_reducer(&p);
        }
        if (remedy == GW_REMEDY_CALL_WRAPPER) {
            return at_model(&p, finding->first_forward, is_wrapped);
        }
        if (remedy == GW_REMEDY_SYNC_LAST) {
            return at_model(&p, finding->forward, is_the_wrapper);
        }
        return for_two_backwards(&p, finding->backward);
    case GW_RULE_FREED_GRAPH:
        return for_two_backwards(&p, finding->write);
    case GW_RULE_RANK_DIVERGENT_COLLECTIVE:
        if (remedy == GW_REMEDY_LOCAL_FORWARD) {
            return (finding->write->did & GW_DID_FORWARD) && at_model(&p, finding->write, is_the_wrapper);
        }
        return remedy == GW_REMEDY_SAME_CALLS && at_call(&p, finding->write, GW_NO_ARGUMENT, NULL);
    case GW_RULE_READY_TWICE:
        return remedy == GW_REMEDY_NON_REENTRANT ? at_call(&p, finding->saved, GW_NO_ARGUMENT, NULL)
                                                 : remedy == GW_REMEDY_STATIC_GRAPH && at_wrap(&p);
    case GW_RULE_USE_AFTER_SCOPE:
        return remedy == GW_REMEDY_RETAIN_TENSOR && at_call(&p, finding->saved, GW_NO_ARGUMENT, NULL);
    default:
        return gw_rule_is_overwrite(finding->rule) && for_overwrite(&p);
    }
}
