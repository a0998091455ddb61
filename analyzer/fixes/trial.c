/* Running a program with patches: the remedies that change one call. */
#include "analyzer/fixes/trial.h"

static gw_value call_with(gw_trial *trial, gw_trial_call *call, uint32_t argument, gw_value replacement) {
    gw_value original = call->arguments[argument];
    call->arguments[argument] = replacement;
    gw_value result = gw_make(trial->result.sim, call);
    call->arguments[argument] = original;
    return result;
}

static gw_sim_module *module_in(gw_value value) {
    return value.kind == GW_VALUE_MODULE ? value.pointer : NULL;
}

static gw_value inner_of(void *context, gw_value value) {
    const gw_sim_module *module = module_in(value);
    bool is_wrapper = module && module->kind == GW_MODULE_WRAPPER;
    ((gw_trial *)context)->result.unsound |= !is_wrapper;
    return is_wrapper ? module->members[0].value : value;
}

static gw_value wrapper_of(void *context, gw_value value) {
    const gw_sim_module *module = module_in(value);
    bool is_wrapped = module && module->parent && module->parent->kind == GW_MODULE_WRAPPER;
    ((gw_trial *)context)->result.unsound |= !is_wrapped;
    return is_wrapped ? gw_reference(GW_VALUE_MODULE, module->parent) : value;
}

static gw_value call_other_module(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    gw_visit_fn *other = patch->remedy == GW_REMEDY_CALL_WRAPPER ? wrapper_of : inner_of;
    gw_value module = gw_for_each(&trial->result.sim->space, call->arguments[patch->argument], other, trial);
    return call_with(trial, call, patch->argument, module);
}

static gw_value call_with_sync(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    gw_sim *sim = trial->result.sim;
    gw_value model = call->arguments[patch->argument];
    unsigned misuses = sim->misuses;
    gw_sim_set_grad_sync(sim, model, patch->remedy == GW_REMEDY_SYNC_LAST ? GW_ALWAYS : GW_NEVER);
    trial->result.unsound |= sim->misuses > misuses;
    gw_value result = gw_make(sim, call);
    gw_sim_set_grad_sync(sim, model, GW_ALWAYS);
    return result;
}

static gw_value call_in_eval(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    gw_sim_set_mode(trial->result.sim, call->arguments[patch->argument], GW_MODE_TRAINING, GW_NEVER);
    return gw_make(trial->result.sim, call);
}

static gw_value leave_unwrapped(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    gw_sim *sim = trial->result.sim;
    gw_value module = call->arguments[patch->argument];
    g_ptr_array_add(trial->unwrapped, gw_sim_keep(sim, gw_sim_tensors_under(sim, module, GW_MEMBER_PARAMETER)));
    return module;
}

static gw_value wrap_synchronized(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    gw_sim_set_mode(trial->result.sim, call->arguments[patch->argument], GW_MODE_SYNCHRONIZED, GW_ALWAYS);
    return gw_make(trial->result.sim, call);
}

static gw_value wrap_without_broadcast(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    (void)patch;
    gw_value wrapper = gw_make(trial->result.sim, call);
    if (module_in(wrapper)) {
        module_in(wrapper)->ddp.broadcasts = GW_NEVER;
    }
    return wrapper;
}

static gw_value wrap_finding_unused(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    gw_value result = gw_make(trial->result.sim, call);
    gw_sim_module *wrapper = module_in(result);
    if (!wrapper || wrapper->kind != GW_MODULE_WRAPPER) {
        return result;
    }
    wrapper->ddp.finds_unused = GW_ALWAYS;
    wrapper->ddp.static_graph = patch->remedy == GW_REMEDY_STATIC_GRAPH ? GW_ALWAYS : wrapper->ddp.static_graph;
    wrapper->ddp.reduces_all = patch->remedy == GW_REMEDY_WRAP_AGAIN || patch->remedy == GW_REMEDY_WRAP_LAST;
    return result;
}

static const gw_sim_storage *storage_in(gw_value value) {
    return value.kind == GW_VALUE_TENSOR ? ((gw_sim_tensor *)value.pointer)->storage : NULL;
}

/* A copy changes what the program computes if the call writes to its argument, or returns it. */
static gw_value call_with_copy(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    gw_sim *sim = trial->result.sim;
    bool of_result = patch->argument == GW_NO_ARGUMENT;
    gw_value copy = of_result ? gw_int(0) : gw_sim_clone(sim, call->arguments[patch->argument]);
    gw_value result = of_result ? gw_make(sim, call) : call_with(trial, call, patch->argument, copy);
    const gw_sim_storage *returned = storage_in(result);
    for (size_t i = 0; of_result && i < call->count; i++) {
        trial->result.unsound |= returned && returned == storage_in(call->arguments[i]);
    }
    trial->result.unsound |= !of_result && (storage_in(copy)->writes || storage_in(copy) == returned);
    return of_result ? gw_sim_clone(sim, result) : result;
}

static gw_value call_out_of_place(gw_trial *trial, gw_trial_call *call, const gw_patch *patch) {
    (void)patch;
    gw_sim *sim = trial->result.sim;
    sim->copies_on_write = true;
    gw_value result = gw_make(sim, call);
    sim->copies_on_write = false;
    return result;
}

static gw_patched_call *const patched_calls[GW_REMEDY_END] = {
    [GW_REMEDY_UNWRAP_FROZEN] = leave_unwrapped,     [GW_REMEDY_NO_SYNC_FIRST] = call_with_sync,
    [GW_REMEDY_INNER_MODULE] = call_other_module,    [GW_REMEDY_BACKWARD_EACH] = gw_backward_first,
    [GW_REMEDY_CLONE_SAVED] = call_with_copy,        [GW_REMEDY_BROADCAST_OFF] = wrap_without_broadcast,
    [GW_REMEDY_SYNC_BATCH_NORM] = wrap_synchronized, [GW_REMEDY_STEP_AFTER_BACKWARD] = gw_postpone,
    [GW_REMEDY_FORWARD_AGAIN] = gw_forward_after,    [GW_REMEDY_OUT_OF_PLACE] = call_out_of_place,
    [GW_REMEDY_WRITE_AFTER_BACKWARD] = gw_postpone,  [GW_REMEDY_STAY_IN_EVAL] = call_in_eval,
    [GW_REMEDY_CALL_WRAPPER] = call_other_module,    [GW_REMEDY_SYNC_LAST] = call_with_sync,
    [GW_REMEDY_LOCAL_FORWARD] = call_other_module,   [GW_REMEDY_WRAP_AGAIN] = wrap_finding_unused,
    [GW_REMEDY_STATIC_GRAPH] = wrap_finding_unused,  [GW_REMEDY_WRAP_LAST] = wrap_finding_unused,
    [GW_REMEDY_FIND_UNUSED] = wrap_finding_unused,   [GW_REMEDY_FREEZE_UNUSED] = wrap_finding_unused,
};

const gw_patch *gw_trial_patch(const gw_trial *trial, const gw_trail *trail) {
    for (guint i = 0; i < trial->patches->len; i++) {
        const gw_patch *patch = &g_array_index(trial->patches, gw_patch, i);
        const gw_trail *outer = patch->site == trail->site ? trail : NULL;
        while (outer && patch->within && outer->site != patch->within) {
            outer = outer->outer;
        }
        if (outer) {
            return patch;
        }
    }
    return NULL;
}

void gw_trial_reject(gw_trial *trial) {
    trial->result.unsound = true;
}

bool gw_share_statement(const gw_call_site *a, const gw_call_site *b) {
    return a != b && a->statement.file && g_strcmp0(a->statement.file, b->statement.file) == 0 &&
           a->statement.first_line == b->statement.first_line && a->statement.first_column == b->statement.first_column;
}

static void drop_statistics(gw_value result) {
    gw_sim_module *module = module_in(result);
    for (uint32_t i = 0; module && module->kind == GW_MODULE_LAYER && i < module->member_count; i++) {
        if (module->members[i].kind == GW_MEMBER_BUFFER) {
            module->members[i] = (gw_sim_member){GW_MEMBER_BUFFER, "", gw_int(0)};
        }
    }
}

gw_value gw_trial_make_call(gw_trial *trial, gw_sim *sim, gw_trial_call *call) {
    const gw_trail *trail = sim->trail;
    trial->result.sim = sim;
    gw_remedy remedy = g_array_index(trial->patches, gw_patch, 0).remedy;
    if (remedy == GW_REMEDY_SAME_CALLS) {
        sim->rank = gw_int(0);
        sim->space.ranks_agree = true;
    }
    uint64_t forwards = sim->forwards_begun;
    const gw_patch *patch = gw_trial_patch(trial, trail);
    gw_patched_call *patched = patch ? patched_calls[patch->remedy] : NULL;
    gw_value result = patched ? patched(trial, call, patch) : gw_make(sim, call);
    for (guint i = 0; sim->forwards_begun != forwards && i < trial->patches->len; i++) {
        const gw_patch *one = &g_array_index(trial->patches, gw_patch, i);
        trial->result.crowded |= one->remedy == GW_REMEDY_NO_SYNC_FIRST && gw_share_statement(one->site, trail->site);
    }
    if (remedy == GW_REMEDY_NO_RUNNING_STATS && (trail->did & GW_DID_MAKE_LAYER)) {
        drop_statistics(result);
    }
    gw_reorder_after_call(trial, call, result);
    sim->stopped |= trial->result.unsound;
    return result;
}

gw_value gw_trial_backward(gw_trial *trial, gw_sim *sim, gw_backward_request *request) {
    if (trial) {
        trial->result.sim = sim;
    }
    bool runs = !trial || gw_reorder_backward(trial, request, gw_trial_patch(trial, sim->trail));
    return runs ? gw_sim_backward(sim, request) : gw_int(0);
}

bool gw_any_was_trained(const GArray *parameters) {
    bool trained = false;
    for (guint i = 0; i < parameters->len; i++) {
        trained |= ((const gw_sim_tensor *)g_array_index(parameters, gw_sim_part, i).pointer)->backward != NULL;
    }
    return trained;
}

gw_trial_result gw_run_trial(const gw_runner *runner, void *program, const GArray *patches, bool alone) {
    g_autoptr(GArray) forwards = g_array_new(FALSE, FALSE, sizeof(gw_kept_call));
    g_autoptr(GArray) postponed = g_array_new(FALSE, FALSE, sizeof(gw_kept_call));
    g_autoptr(GArray) saved_roots = g_array_new(FALSE, FALSE, sizeof(gw_sim_edge));
    g_autoptr(GHashTable) splits = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) unwrapped = g_ptr_array_new();
    gw_trial trial = {{NULL}, patches, forwards, postponed, saved_roots, splits, unwrapped, false, false};
    trial.result.sim = runner->run(program, &trial, alone);
    for (guint i = 0; i < unwrapped->len; i++) {
        trial.result.unsound |= gw_any_was_trained(unwrapped->pdata[i]);
    }
    trial.result.unsound |= saved_roots->len > 0;
    return trial.result;
}
