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

static const char *or_else(const char *text, const char *usual) {
    return text ? text : usual;
}

static const char *subject_of(gw_results *results, const gw_sim_finding *found) {
    const gw_rule_record *rule = gw_rule_of(found->rule);
    const char *first =
        or_else(found->tensor, or_else(rule->prediction.unnamed_tensor, or_else(rule->unnamed_tensor, "")));
    unsigned more = rule->is_overwrite ? found->tensor_count - 1 : 0;
    return more ? gw_results_text(results, "%s and %u more tensor%s", first, more, more > 1 ? "s" : "") : first;
}

/* Where it is known why a reducer left gradients alone, the message says that too. */
static const char *with_reason(gw_results *results, const gw_sim_finding *found, const char *step) {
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

static const char *message_of(gw_results *results, const gw_sim_finding *found) {
    if (found->message) {
        return gw_results_text(results, "%s", found->message);
    }
    g_autoptr(GString) text = g_string_new(gw_rule_of(found->rule)->prediction.message);
    g_string_replace(text, "{line}",
                     gw_results_text(results, "%u", found->saved ? found->saved->site->span.first_line : 0), 1);
    g_string_replace(text, "{op}", or_else(found->what, ""), 1);
    g_string_replace(text, "{call}", found->write->callee, 1);
    g_string_replace(text, "{tensor}", subject_of(results, found), 1);
    return with_reason(results, found, gw_results_text(results, "%s", text->str));
}

static const char *saving_detail(gw_results *results, const gw_sim_finding *found) {
    if (!found->saved || !found->what) {
        return NULL;
    }
    return gw_results_text(results, "%s by %s", or_else(gw_rule_of(found->rule)->prediction.saved, "saved"),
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
    const gw_prediction *wording = &gw_rule_of(found->rule)->prediction;
    gw_finding finding = {
        .rule = found->rule,
        .harm = found->harm,
        .framework = {setup->is_pytorch, setup->torch.oldest / GW_TORCH(1, 0), setup->torch.oldest % GW_TORCH(1, 0)},
        .needs = needs ? gw_results_text(results, "%s", needs) : NULL,
        .tensor = names_tensors && found->tensor ? gw_results_text(results, "%s", found->tensor) : NULL,
        .tensor_count = names_tensors ? found->tensor_count : 0,
        .write = site_of(results, found->write, NULL),
        .saved = site_of(results, found->saved, saving_detail(results, found)),
        .backward = site_of(results, found->backward, or_else(wording->backward, "needed by this backward")),
        .forward = site_of(results, found->forward, or_else(wording->forward, "in this forward")),
        .entry = gw_results_text(results, "%s", setup->entry),
        .entry_file = gw_results_span(results, setup->entry_span).file,
    };
    finding.message = gw_results_text(results, "%s%s", message_of(results, found), outcome_of(sim, found));
    return finding;
}
