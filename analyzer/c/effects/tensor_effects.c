/* The effects on tensors and their graph. */
#include "analyzer/c/control/call.h"
#include "analyzer/c/effects/effect.h"
#include "analyzer/c/effects/scopes.h"

static gw_guard any_requires_grad(gw_effect_frame *frame, gw_operands tensors) {
    gw_guard any = tensors.count ? GW_NEVER : GW_ALWAYS;
    for (size_t i = 0; i < tensors.count; i++) {
        gw_guard one = gw_sim_requires_grad(&frame->machine->sim, gw_operand_value(frame, &tensors.items[i]));
        any = gw_or(&frame->machine->sim.space.guards, any, one);
    }
    return any;
}

static bool names_result(const gw_effect *effect, const gw_operand *operand) {
    return operand->kind == GW_OPERAND_SLOT && operand->slot == effect->result_slot;
}

/* `result` is NULL for the saves that come before the op's write. */
static void add_saves(gw_effect_frame *frame, const gw_effect *effect, gw_sim_node *node, const gw_value *result) {
    gw_machine *machine = frame->machine;
    for (size_t i = 0; i < effect->save_count && node->records != GW_NEVER; i++) {
        const gw_effect_save *save = &effect->saves[i];
        if (names_result(effect, &save->tensor) != (result != NULL)) {
            continue;
        }
        gw_guard needed = any_requires_grad(frame, save->needed_for);
        gw_guard read = gw_and(&machine->sim.space.guards, any_requires_grad(frame, save->read_for),
                               gw_operands_truth(frame, save->read_when));
        gw_values tensors =
            result ? (gw_values){(gw_value *)result, 1} : gw_operands_values(frame, (gw_operands){&save->tensor, 1});
        for (size_t j = 0; j < tensors.count; j++) {
            gw_sim_add_save(&machine->sim, node, tensors.items[j], needed, read);
        }
    }
}

static void add_inputs(gw_machine *machine, gw_sim_node *node, gw_values inputs, gw_guard paths) {
    for (size_t i = 0; i < inputs.count; i++) {
        gw_sim_add_input(&machine->sim, node, inputs.items[i], paths);
    }
}

/* Where a seed, a number or memory that the call takes comes from the rank. Only an op without inputs reads memory. */
static gw_guard own_shard(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_space *space = &machine->sim.space;
    if (gw_role_truth(frame, effect, GW_ROLE_RANDOM) != GW_NEVER) {
        return machine->seed_differs_by_rank;
    }
    bool reads_memory = effect->kind == GW_EFFECT_COMPUTE && !effect->roles[GW_ROLE_INPUTS].count &&
                        !effect->roles[GW_ROLE_READS].count;
    return frame->call ? gw_arguments_hold_shard(space, frame->call->arguments, frame->call->count, reads_memory)
                       : GW_NEVER;
}

static void replace_target(gw_effect_frame *frame, const gw_effect *effect, gw_value target, gw_guard is_shard) {
    gw_sim *sim = &frame->machine->sim;
    gw_operands inputs = effect->roles[GW_ROLE_INPUTS];
    gw_sim_replaced(sim, target, inputs.count > 1 ? gw_operand_value(frame, &inputs.items[1]) : gw_int(0));
    if (is_shard != GW_NEVER) {
        gw_sim_set_by_rank(sim, target, is_shard);
    }
}

gw_value gw_do_compute(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_sim_node *node = gw_sim_node_new(&machine->sim, frame->what);
    add_inputs(machine, node, gw_operands_values(frame, effect->roles[GW_ROLE_INPUTS]), GW_ALWAYS);
    add_inputs(machine, node, gw_operands_values(frame, effect->roles[GW_ROLE_READS]), GW_NEVER);
    gw_guard is_shard = own_shard(frame, effect);
    node->origin.by_rank = gw_or(&machine->sim.space.guards, node->origin.by_rank, is_shard);
    node->additive = gw_role_truth(frame, effect, GW_ROLE_ADDITIVE) != GW_NEVER;
    node->holds = gw_and(&machine->sim.space.guards, node->records, gw_role_truth(frame, effect, GW_ROLE_KEEPS));
    add_saves(frame, effect, node, NULL);
    gw_value result = gw_role_value(frame, effect, GW_ROLE_INTO);
    if (effect->roles[GW_ROLE_INTO].count) {
        gw_sim_overwrite(&machine->sim, node, result);
    } else {
        result = gw_sim_output(&machine->sim, node);
    }
    if (gw_role_truth(frame, effect, GW_ROLE_REPLACES) != GW_NEVER) {
        replace_target(frame, effect, result, is_shard);
    }
    if (effect->roles[GW_ROLE_MAY_BE].count) {
        gw_tie_lifetime(machine, result, gw_role_value(frame, effect, GW_ROLE_MAY_BE), true);
    }
    add_saves(frame, effect, node, &result);
    return result;
}

gw_value gw_do_view(gw_effect_frame *frame, const gw_effect *effect) {
    gw_view_kind kind = {.detach = gw_role_truth(frame, effect, GW_ROLE_DETACH) != GW_NEVER,
                         .strided = gw_role_truth(frame, effect, GW_ROLE_STRIDED) != GW_NEVER,
                         .may_copy = gw_role_truth(frame, effect, GW_ROLE_MAY_COPY) != GW_NEVER};
    kind.is_shard = own_shard(frame, effect);
    kind.extent = gw_role_truth(frame, effect, GW_ROLE_PART) == frame->machine->sim.space.path ? GW_VIEW_PART
                  : gw_role_truth(frame, effect, GW_ROLE_MAY_BE_PART) != GW_NEVER              ? GW_VIEW_MAY_BE_PART
                                                                                               : GW_VIEW_WHOLE;
    gw_value source = gw_role_value(frame, effect, GW_ROLE_OF);
    gw_value view = gw_sim_view(&frame->machine->sim, source, kind);
    if (!kind.detach) {
        gw_tie_lifetime(frame->machine, view, source, effect->roles[GW_ROLE_MAY_BE].count > 0);
    }
    return view;
}

gw_value gw_do_write(gw_effect_frame *frame, const gw_effect *effect) {
    bool statistics = gw_role_truth(frame, effect, GW_ROLE_STATISTICS) != GW_NEVER;
    gw_values targets = gw_operands_values(frame, effect->roles[GW_ROLE_INTO]);
    for (size_t i = 0; i < targets.count; i++) {
        gw_sim_write_tensor(&frame->machine->sim, targets.items[i],
                            statistics ? GW_RULE_RUNNING_STATS_UPDATE : GW_RULE_INPLACE_WRITE, !statistics);
    }
    return gw_int(0);
}

gw_value gw_do_backward(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    g_autoptr(GArray) roots = g_array_new(FALSE, FALSE, sizeof(gw_sim_edge));
    gw_values losses = gw_operands_values(frame, effect->roles[GW_ROLE_OF]);
    for (size_t i = 0; i < losses.count; i++) {
        gw_sim_add_roots(&machine->sim, roots, losses.items[i]);
    }
    gw_values inputs = gw_operands_values(frame, effect->roles[GW_ROLE_INPUTS]);
    gw_backward_request request = {.roots = roots,
                                   .inputs = inputs.items,
                                   .input_count = inputs.count,
                                   .retain = gw_role_truth(frame, effect, GW_ROLE_RETAIN),
                                   .create = gw_role_truth(frame, effect, GW_ROLE_CREATE)};
    request.retain = gw_or(&machine->sim.space.guards, request.retain, request.create);
    machine->last_switch.call = NULL;
    return gw_trial_backward(machine->trial, &machine->sim, &request);
}

typedef struct {
    gw_machine *machine;
    gw_sim_node *node;
} function_call;

static gw_value attach_output(void *context, gw_value returned) {
    const function_call *call = context;
    gw_value output = gw_sim_output(&call->machine->sim, call->node);
    if (returned.kind == GW_VALUE_TENSOR) {
        ((gw_sim_tensor *)output.pointer)->storage = ((gw_sim_tensor *)returned.pointer)->storage;
    }
    return output;
}

/* The context that the callback gets is the node. What it saves counts as saved when it returns. */
gw_value gw_do_function(gw_effect_frame *frame, const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_values inputs = gw_operands_values(frame, effect->roles[GW_ROLE_INPUTS]);
    function_call call = {machine, gw_sim_node_new(&machine->sim, frame->what)};
    add_inputs(machine, call.node, inputs, GW_ALWAYS);
    gw_value arguments[] = {gw_reference(GW_VALUE_CONTEXT, call.node), gw_array_of(machine, inputs.items, inputs.count),
                            gw_role_value(frame, effect, GW_ROLE_USER)};
    gw_guard grad_enabled = machine->sim.grad_enabled;
    machine->sim.grad_enabled = GW_NEVER;
    gw_value returned =
        gw_call_back(machine, gw_role_value(frame, effect, GW_ROLE_CALLBACK), arguments, G_N_ELEMENTS(arguments));
    machine->sim.grad_enabled = grad_enabled;
    for (uint32_t i = 0; i < call.node->save_count; i++) {
        call.node->saves[i].serial = machine->sim.space.serial;
    }
    return gw_for_each(&machine->sim.space, returned, attach_output, &call);
}

gw_value gw_do_save(gw_effect_frame *frame, const gw_effect *effect) {
    gw_value context = gw_role_value(frame, effect, GW_ROLE_OF);
    if (context.kind == GW_VALUE_CONTEXT) {
        gw_sim_add_save(&frame->machine->sim, context.pointer, gw_role_value(frame, effect, GW_ROLE_VALUE), GW_ALWAYS,
                        GW_ALWAYS);
    }
    return context;
}
