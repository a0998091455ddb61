/* Putting what a run recorded into words. */
#include "analyzer/findings/results.h"

#include <string.h>

static gw_finding_site site_of(gw_results *results, const gw_trail *trail, const char *detail) {
    if (!trail) {
        return (gw_finding_site){.detail = NULL};
    }
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(gw_path_step));
    for (const gw_trail *call = trail; call; call = call->outer) {
        gw_path_step step = {gw_results_span(results, call->site->span), gw_results_text(results, "%s", call->caller),
                             gw_results_text(results, "%s", call->callee)};
        g_array_prepend_val(path, step);
    }
    return (gw_finding_site){gw_results_span(results, trail->site->span), detail, gw_results_keep(results, path),
                             path->len};
}

static const char *subject_of(gw_results *results, const gw_finding *finding, const char *nameless) {
    const char *first = finding->tensor ? finding->tensor : nameless;
    unsigned more = finding->tensor_count - 1;
    return more ? gw_results_text(results, "%s and %u more tensor%s", first, more, more > 1 ? "s" : "") : first;
}

static const char *unreduced_message(gw_results *results, const gw_sim_finding *found) {
    static const char step[] = "this step applies gradients of a DDP model that were not averaged over the ranks";
    if (found->unused && (found->facts & GW_FACT_AT_NEXT_FORWARD)) {
        return gw_results_text(
            results,
            "this forward fails, because DDP still waits for the gradient of %s, which the last backward did not reach",
            found->unused);
    }
    if (found->unused) {
        return gw_results_text(results, "%s: DDP waits for the unused %s, and the next forward fails", step,
                               found->unused);
    }
    if (found->facts & (GW_FACT_FROZEN_WHEN_WRAPPED | GW_FACT_REPLACED_PARAMETER)) {
        return gw_results_text(results, "%s: %s was %s the model was wrapped", step,
                               found->tensor ? found->tensor : "a parameter",
                               found->facts & GW_FACT_FROZEN_WHEN_WRAPPED ? "frozen when" : "added after");
    }
    return step;
}

static const char *message_of(gw_results *results, const gw_sim_finding *found, const gw_finding *finding) {
    if (found->message) {
        return gw_results_text(results, "%s", found->message);
    }
    switch (found->rule) {
    case GW_RULE_BUFFER_BROADCAST:
        return gw_results_text(
            results, "before this forward, DDP's buffer broadcast overwrites %s, which a pending backward needs",
            subject_of(results, finding, "a buffer"));
    case GW_RULE_STEP_BEFORE_BACKWARD:
        return gw_results_text(results, "this step overwrites %s, which a pending backward needs",
                               subject_of(results, finding, "a parameter"));
    case GW_RULE_INPLACE_WRITE:
        return gw_results_text(results, "%s overwrites %s, which a pending backward needs", found->write->callee,
                               subject_of(results, finding, "a tensor"));
    case GW_RULE_RUNNING_STATS_UPDATE:
        return gw_results_text(
            results, "this train-mode forward updates %s, which the backward of an eval-mode forward will read",
            subject_of(results, finding, "a running statistic"));
    case GW_RULE_UNREDUCED_GRADIENTS:
        return unreduced_message(results, found);
    case GW_RULE_FREED_GRAPH:
        return "this backward runs through a graph that an earlier backward freed";
    case GW_RULE_USE_AFTER_SCOPE:
        return gw_results_text(results,
                               "%s uses the tensor that %s made at line %u, but its scope has ended and freed it",
                               found->write->callee, found->what, found->saved->site->span.first_line);
    case GW_RULE_READY_TWICE:
        return gw_results_text(results, "in this backward, DDP's reducer gets the gradient of %s twice",
                               found->tensor ? found->tensor : "a parameter");
    default:
        return gw_results_text(results, "only some ranks reach %s here, so the job hangs or pairs the wrong calls",
                               found->what);
    }
}

static const char *backward_detail(gw_rule rule) {
    if (rule == GW_RULE_UNREDUCED_GRADIENTS) {
        return "this backward leaves the gradients without reducing them";
    }
    if (rule == GW_RULE_USE_AFTER_SCOPE) {
        return "its scope ends here";
    }
    return rule == GW_RULE_FREED_GRAPH ? "this backward frees the graph" : "needed by this backward";
}

static const char *saving_detail(gw_results *results, const gw_sim_finding *found) {
    if (!found->saved || !found->what) {
        return NULL;
    }
    return gw_results_text(results, "%s by %s",
                           found->rule == GW_RULE_USE_AFTER_SCOPE ? "made"
                           : found->rule == GW_RULE_READY_TWICE   ? "used"
                                                                  : "saved",
                           found->what + (g_str_has_prefix(found->what, "gw_") ? strlen("gw_") : 0));
}

/* What follows from a write depends on the version, and PyTorch's users need to know which. */
static const char *outcome_of(const gw_sim *sim, const gw_sim_finding *found) {
    if (!sim->setup.is_pytorch || !gw_rule_is_overwrite(found->rule) || gw_rule_of(found->rule)->is_silent) {
        return "";
    }
    if (found->is_idle) {
        return "; that neither raises nor changes a gradient on this version of PyTorch";
    }
    if (!found->raises) {
        return "; nothing raises, and the gradients are wrong";
    }
    if (found->rule != GW_RULE_BUFFER_BROADCAST || sim->setup.torch.newest < GW_TORCH_SILENT_BROADCAST) {
        return "";
    }
    return found->harm == GW_HARM_HARMLESS
               ? "; that raises before PyTorch 2.12, and is harmless from then on"
               : "; that raises before PyTorch 2.12, and from then on can silently give wrong gradients";
}

gw_finding gw_describe_finding(gw_results *results, gw_sim *sim, const gw_sim_finding *found) {
    const gw_sim_setup *setup = &sim->setup;
    const char *needs = setup->host && setup->host->needs ? setup->host->needs(sim, found->paths) : NULL;
    bool names_tensors = gw_rule_of(found->rule)->unnamed_tensor != NULL;
    gw_finding finding = {
        .rule = found->rule,
        .harm = found->harm,
        .framework = {setup->is_pytorch, setup->torch.oldest / GW_TORCH(1, 0), setup->torch.oldest % GW_TORCH(1, 0)},
        .needs = needs ? gw_results_text(results, "%s", needs) : NULL,
        .tensor = names_tensors && found->tensor ? gw_results_text(results, "%s", found->tensor) : NULL,
        .tensor_count = names_tensors ? found->tensor_count : 0,
        .write = site_of(results, found->write, NULL),
        .saved = site_of(results, found->saved, saving_detail(results, found)),
        .backward = site_of(results, found->backward, backward_detail(found->rule)),
        .forward = site_of(results, found->forward,
                           found->rule == GW_RULE_READY_TWICE ? "and used again here"
                           : found->saved                     ? "in this forward"
                                                              : "the gradients come from this forward"),
        .entry = gw_results_text(results, "%s", setup->entry),
        .entry_file = gw_results_span(results, setup->entry_span).file,
    };
    finding.message = gw_results_text(results, "%s%s", message_of(results, found, &finding), outcome_of(sim, found));
    return finding;
}
