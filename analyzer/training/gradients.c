/* GW005: gradients of a DDP model that reach its parameters without having been averaged.
 *
 * A backward marks each gradient that it leaves as unreduced. The wrapper's reducer takes the mark off (ddp.c), and so
 * do the job's own collectives, as rules/judge/averaging.h defines. Sizes are not known here, so a gradient counts as
 * two elements, a part of it as one, and a tensor that comes from a forward, such as a loss, as too small to hold it.
 *
 * The mark passes through ops with the rest of a tensor's origin. That finds optimizers that are written by hand:
 *
 *     p.sub_(0.1 * sign(p.grad))
 *
 * is a step. The finding is taken back if the parameter is later stepped, copied to or averaged, because then the write
 * was only a probe, as in sharpness-aware minimisation.
 *
 * Local SGD steps on each rank's own gradients, and averages the parameters now and then. Once a parameter that was
 * stepped so is all-reduced, or replaced after some other collective, GW005 for its model is only a note. */
#include "analyzer/training/gradients.h"

#include "rules/judge/averaging.h"

enum { ELEMENTS = 2 };

/* A collective of the job's own on a tensor that is no gradient. */
struct gw_sim_combining {
    gw_guard paths;
    uint32_t serial;
    int64_t elements;
    const gw_sim_combining *older;
};

gw_sim_origin gw_origin_of(gw_sim *sim, const gw_sim_tensor *tensor) {
    gw_sim_origin origin = tensor->storage->origin;
    gw_sim_tensor *leaf = tensor->storage->gradient_of;
    origin.by_rank = gw_or(&sim->space.guards, origin.by_rank, tensor->is_shard);
    return leaf ? (gw_sim_origin){GW_NEVER, leaf->unreduced, leaf} : origin;
}

void gw_origin_add(gw_sim *sim, gw_sim_origin *origin, gw_sim_origin more, gw_guard paths) {
    if (more.by_rank == GW_NEVER && more.unreduced == GW_NEVER) {
        return;
    }
    gw_guards *guards = &sim->space.guards;
    origin->by_rank = gw_or(guards, origin->by_rank, gw_and(guards, more.by_rank, paths));
    origin->unreduced = gw_or(guards, origin->unreduced, gw_and(guards, more.unreduced, paths));
    origin->leaf = more.unreduced == GW_NEVER ? origin->leaf : more.leaf;
}

gw_guard gw_sim_by_rank(gw_sim *sim, gw_value tensor) {
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, tensor, &tensors);
    gw_sim_origin origin = {0};
    for (size_t i = 0; i < tensors.count; i++) {
        gw_origin_add(sim, &origin, gw_origin_of(sim, tensors.items[i].value.pointer), tensors.items[i].guard);
    }
    return gw_on_path(&sim->space, origin.by_rank);
}

void gw_sim_set_by_rank(gw_sim *sim, gw_value tensor, gw_guard on) {
    gw_guards *guards = &sim->space.guards;
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_tensor *one = tensors.items[i].value.pointer;
        gw_guard *by_rank = &one->storage->origin.by_rank;
        *by_rank = gw_guard_select(guards, tensors.items[i].guard, on, *by_rank);
        one->is_shard = gw_without(guards, one->is_shard, tensors.items[i].guard);
    }
}

gw_value gw_sim_read_number(gw_sim *sim, gw_value tensor, gw_value question) {
    gw_space *space = &sim->space;
    gw_value number = gw_unknown(space);
    if (tensor.kind == GW_VALUE_TENSOR) {
        const gw_sim_write *writes = ((const gw_sim_tensor *)tensor.pointer)->storage->writes;
        number = gw_opaque_result(space, GW_TERM_FUNCTION, question, gw_reference(GW_VALUE_OBJECT, writes));
        number = gw_opaque_result(space, GW_TERM_FUNCTION, number, tensor);
    }
    gw_guard differs = gw_sim_by_rank(sim, tensor);
    if (differs == GW_NEVER) {
        return number;
    }
    return gw_narrow(space,
                     gw_choose(space, differs, gw_opaque_result(space, GW_TERM_BY_RANK, number, gw_int(0)), number));
}

static unsigned facts_of(gw_sim *sim, const gw_sim_tensor *parameter, const gw_sim_module *wrapper, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    if (wrapper && gw_and(guards, paths, wrapper->ddp.unfinished) != GW_NEVER) {
        return wrapper->ddp.unused_facts;
    }
    if (gw_and(guards, paths, parameter->is_reduced) != GW_NEVER) {
        return 0;
    }
    return parameter->storage->came_late ? GW_FACT_REPLACED_PARAMETER : GW_FACT_FROZEN_WHEN_WRAPPED;
}

gw_sim_finding *gw_report_unreduced(gw_sim *sim, const gw_sim_tensor *parameter, gw_guard paths, uint32_t counted_at) {
    gw_guards *guards = &sim->space.guards;
    paths = gw_sim_trusted(sim, parameter->storage, paths);
    if (paths == GW_NEVER) {
        return NULL;
    }
    gw_sim_module *wrapper = gw_sim_wrapper_of(sim, parameter->storage, paths);
    gw_sim_finding finding = {.rule = GW_RULE_UNREDUCED_GRADIENTS,
                              .facts = facts_of(sim, parameter, wrapper, paths),
                              .harm = sim->setup.is_pytorch ? GW_HARM_WRONG_GRADIENT : GW_HARM_NONE,
                              .masked = wrapper && gw_without(guards, paths, wrapper->ddp.failed) == GW_NEVER,
                              .write = sim->trail,
                              .forward = parameter->last_forward,
                              .first_forward = parameter->first_forward,
                              .backward = parameter->backward,
                              .earlier_backward = wrapper ? wrapper->ddp.reduced_by : NULL,
                              .storage = parameter->storage,
                              .model = wrapper,
                              .counted_at = counted_at};
    if (wrapper && wrapper->ddp.averages_weights && finding.facts == 0) {
        paths = gw_and(guards, paths, sim->guess);
    }
    if (wrapper && (finding.facts & GW_FACT_UNUSED_PARAMETER)) {
        finding.unused = wrapper->ddp.unused;
        wrapper->ddp.was_reported = gw_or(guards, wrapper->ddp.was_reported, paths);
    }
    return gw_sim_report(sim, paths, finding);
}

void gw_parameter_restored(gw_sim_storage *storage) {
    if (storage->own_update) {
        storage->own_update->masked = storage->is_restored = true;
    }
}

static void weight_averaged(gw_sim *sim, const gw_sim_storage *storage) {
    gw_sim_module *wrapper = storage->stepped_alone_at ? gw_sim_wrapper_of(sim, storage, sim->space.path) : NULL;
    if (!wrapper || wrapper->ddp.averages_weights) {
        return;
    }
    wrapper->ddp.averages_weights = true;
    sim->depends_on[GW_RULE_UNREDUCED_GRADIENTS] = "whether the job's own averaging of the weights is meant for that";
    for (guint i = 0; i < sim->findings->len; i++) {
        gw_sim_finding *finding = sim->findings->pdata[i];
        finding->certain &= finding->rule != GW_RULE_UNREDUCED_GRADIENTS || finding->model != wrapper || finding->facts;
    }
}

static void weight_replaced(gw_sim *sim, const gw_sim_storage *storage) {
    for (const gw_sim_combining *at = storage->stepped_alone_at ? sim->combinings : NULL;
         at && at->serial > storage->stepped_alone_at; at = at->older) {
        if (at->elements == ELEMENTS) {
            weight_averaged(sim, storage);
            return;
        }
    }
}

void gw_sim_rebound(gw_sim *sim, gw_value tensor) {
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        weight_replaced(sim, ((gw_sim_tensor *)tensors.items[i].value.pointer)->storage);
    }
}

bool gw_sim_may_have_combined(const gw_sim *sim, const gw_sim_tensor *leaf) {
    const gw_sim_combining *at = sim->combinings;
    while (at && at->serial > leaf->backward_serial && at->elements != ELEMENTS) {
        at = at->older;
    }
    return leaf->parts_combined || (at && at->serial > leaf->backward_serial);
}

static void averaged(gw_sim *sim, gw_sim_tensor *leaf, gw_guard paths) {
    leaf->unreduced = gw_without(&sim->space.guards, leaf->unreduced, paths);
}

static void gradient_written(gw_sim *sim, gw_sim_tensor *leaf, gw_guard paths, bool replaces) {
    gw_guards *guards = &sim->space.guards;
    for (const gw_sim_combining *at = sim->combinings;
         at && at->serial > leaf->backward_serial && gw_and(guards, leaf->unreduced, paths) != GW_NEVER;
         at = at->older) {
        gw_gradient_handling handling = {.elements = ELEMENTS,
                                         .combined_elsewhere = at->elements,
                                         .unreduced_elements = ELEMENTS,
                                         .was_replaced = replaces,
                                         .was_written = true};
        averaged(sim, leaf, gw_is_averaged_by_hand(&handling) ? gw_and(guards, paths, at->paths) : GW_NEVER);
        sim->space.cost++;
    }
}

void gw_origin_written(gw_sim *sim, gw_sim_tensor *target, gw_sim_origin origin, gw_guard paths) {
    gw_sim_storage *storage = target->storage;
    if (storage->gradient_of) {
        gradient_written(sim, storage->gradient_of, paths, false);
    } else if (!origin.leaf || origin.leaf->storage != storage) {
        gw_origin_add(sim, &storage->origin, origin, storage->holder ? GW_NEVER : paths);
    } else if (!storage->is_restored) {
        gw_sim_finding *finding = gw_report_unreduced(
            sim, origin.leaf, gw_and(&sim->space.guards, origin.unreduced, paths), ++sim->space.serial);
        if (finding && storage->own_update && storage->own_update != finding && storage->own_update->certain) {
            finding->masked = true; /* the first write stands for both, so that both are taken back with it */
        } else if (finding) {
            storage->own_update = finding;
        }
    }
}

void gw_sim_replaced(gw_sim *sim, gw_value target, gw_value source) {
    gw_guards *guards = &sim->space.guards;
    gw_sim_origin origin = {0};
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, source, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_origin_add(sim, &origin, gw_origin_of(sim, tensors.items[i].value.pointer), tensors.items[i].guard);
    }
    gw_sim_tensors_of(sim, target, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_storage *storage = ((gw_sim_tensor *)tensors.items[i].value.pointer)->storage;
        gw_guard paths = tensors.items[i].guard;
        if (storage->gradient_of) {
            gradient_written(sim, storage->gradient_of, paths, true);
            averaged(sim, storage->gradient_of, gw_without(guards, paths, origin.unreduced));
        } else if (origin.unreduced == GW_NEVER) {
            gw_parameter_restored(storage);
            weight_replaced(sim, storage);
        }
        if (((gw_sim_tensor *)tensors.items[i].value.pointer)->extent != GW_VIEW_PART) {
            storage->origin.by_rank = gw_guard_select(guards, paths, origin.by_rank, storage->origin.by_rank);
            storage->origin.unreduced =
                gw_without(guards, storage->origin.unreduced, gw_without(guards, paths, origin.unreduced));
        }
    }
}

static gw_value gradient_of(void *context, gw_value value) {
    gw_sim *sim = context;
    gw_sim_tensor *leaf = gw_sim_tensor_of(sim, value);
    if (!leaf || leaf->is_stand_in) {
        return gw_unknown(&sim->space);
    }
    if (!leaf->gradient) {
        leaf->gradient = gw_sim_tensor_new(sim);
        leaf->gradient->storage->gradient_of = leaf;
    }
    return gw_choose(&sim->space, leaf->has_gradient, gw_reference(GW_VALUE_TENSOR, leaf->gradient), gw_int(0));
}

gw_value gw_sim_gradient(gw_sim *sim, gw_value tensor) {
    return gw_for_each(&sim->space, tensor, gradient_of, sim);
}

void gw_sim_set_gradient(gw_sim *sim, gw_value tensor, gw_value gradient) {
    gw_guards *guards = &sim->space.guards;
    gw_alternatives leaves;
    gw_alternatives given;
    gw_sim_tensors_of(sim, tensor, &leaves);
    gw_sim_tensors_of(sim, gradient, &given);
    gw_guard is_given = GW_NEVER;
    gw_sim_origin origin = {0};
    for (size_t i = 0; i < given.count; i++) {
        is_given = gw_or(guards, is_given, given.items[i].guard);
        gw_origin_add(sim, &origin, gw_origin_of(sim, given.items[i].value.pointer), given.items[i].guard);
    }
    for (size_t i = 0; i < leaves.count; i++) {
        gw_sim_tensor *leaf = leaves.items[i].value.pointer;
        gw_guard paths = leaves.items[i].guard;
        gradient_written(sim, leaf, paths, true);
        averaged(sim, leaf, gw_without(guards, paths, origin.unreduced));
        leaf->has_gradient = gw_guard_select(guards, paths, is_given, leaf->has_gradient);
        if (given.count == 1) {
            leaf->gradient = given.items[0].value.pointer;
            for (gw_sim_storage *storage = leaf->gradient->storage; storage; storage = storage->may_be) {
                storage->is_bucket |= storage->gradient_of && storage->gradient_of != leaf;
                storage->gradient_of = leaf;
            }
        }
    }
}

static void average_bucket(gw_sim *sim, const gw_sim_storage *bucket, gw_guard paths) {
    for (guint i = 0; i < sim->wrappers->len; i++) {
        const GArray *parameters = ((const gw_sim_module *)sim->wrappers->pdata[i])->ddp.parameters;
        for (guint j = 0; j < parameters->len; j++) {
            gw_sim_tensor *leaf = g_array_index(parameters, gw_sim_part, j).pointer;
            const gw_sim_storage *storage = leaf->gradient ? leaf->gradient->storage : NULL;
            averaged(sim, leaf, storage && (storage == bucket || storage->may_be == bucket) ? paths : GW_NEVER);
        }
        sim->space.cost += parameters->len;
    }
}

static void combine(gw_sim *sim, const gw_sim_tensor *tensor, gw_guard paths, bool in_place) {
    gw_sim_storage *storage = tensor->storage;
    gw_sim_tensor *leaf = storage->gradient_of;
    if (leaf && in_place && storage->is_bucket) {
        average_bucket(sim, storage, paths);
    } else if (leaf && in_place) {
        leaf->parts_combined += tensor->extent == GW_VIEW_WHOLE ? ELEMENTS : 1;
        bool is_whole = gw_is_averaged_by_hand(
            &(gw_gradient_handling){.elements = ELEMENTS, .combined_in_place = leaf->parts_combined});
        gw_guard in_doubt =
            tensor->extent == GW_VIEW_PART ? GW_NEVER : gw_without(&sim->space.guards, paths, sim->guess);
        averaged(sim, leaf, is_whole ? paths : in_doubt);
    } else {
        weight_averaged(sim, storage);
        gw_sim_combining *combining = GW_NEW(&sim->space.arena, gw_sim_combining);
        *combining =
            (gw_sim_combining){paths, ++sim->space.serial, tensor->newest_forward ? 1 : ELEMENTS, sim->combinings};
        sim->combinings = combining;
    }
}

void gw_write_synced(const gw_sim *sim, gw_sim_storage *storage) {
    if (storage->writes && storage->writes->trail == sim->trail) {
        storage->writes->syncs = true;
    }
}

void gw_sim_made_equal(gw_sim *sim, gw_value tensor) {
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_sim_storage *storage = ((gw_sim_tensor *)tensors.items[i].value.pointer)->storage;
        storage->origin.unreduced = gw_without(&sim->space.guards, storage->origin.unreduced, tensors.items[i].guard);
        gw_write_synced(sim, storage);
        gw_parameter_restored(storage);
    }
    gw_sim_set_by_rank(sim, tensor, GW_NEVER);
}

static void combine_each(gw_sim *sim, gw_value tensor, bool in_place) {
    gw_alternatives tensors;
    gw_sim_tensors_of(sim, tensor, &tensors);
    for (size_t i = 0; i < tensors.count; i++) {
        combine(sim, tensors.items[i].value.pointer, tensors.items[i].guard, in_place);
    }
}

void gw_sim_reduced_by_hand(gw_sim *sim, gw_value tensor) {
    combine_each(sim, tensor, true);
    gw_sim_made_equal(sim, tensor);
}

void gw_sim_gathered(gw_sim *sim, gw_value tensor) {
    combine_each(sim, tensor, false);
}
