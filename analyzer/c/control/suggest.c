/* The declaration that would settle a call of an absent function, if the function does the usual thing. */
#include "analyzer/c/control/call.h"
#include "analyzer/training/graph.h"

typedef struct {
    GString *names, *tensors, *stores;
    uint32_t model; /* the number of the argument, from 1; or 0 */
} survey;

static void append_item(GString *list, const char *before, uint32_t number, const char *after) {
    g_string_append_printf(list, "%s%s\"a%u\"%s", list->len ? ", " : "", before, number, after);
}

static void survey_argument(gw_sim *sim, const gw_trail *call, uint32_t index, survey *found) {
    const gw_c_site *site = gw_c_site_of(call->site);
    gw_alternatives values;
    values.count = 0;
    gw_alternatives_add(&sim->space, &values, GW_ALWAYS, call->arguments[index]);
    bool is_tensor = false;
    bool is_memory = false;
    for (size_t i = 0; i < values.count; i++) {
        is_tensor |= gw_sim_is_tensor(values.items[i].value);
        is_memory |= values.items[i].value.kind == GW_VALUE_ADDRESS;
        found->model = values.items[i].value.kind == GW_VALUE_MODULE ? index + 1 : found->model;
    }
    append_item(found->names, "", index + 1, "");
    if (is_tensor) {
        append_item(found->tensors, "", index + 1, "");
    } else if (is_memory &&
               !(site->caller->unit->arguments[site->form->first_argument + index].flags & GW_IR_ARGUMENT_READ_ONLY)) {
        append_item(found->stores, "{\"do\": \"store\", \"into\": ", index + 1, "}");
    }
}

/* Sets `assumption` to what the declaration says. */
static char *declaration_for(gw_sim *sim, const gw_trail *call, const char **assumption) {
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) tensors = g_string_new(NULL);
    g_autoptr(GString) stores = g_string_new(NULL);
    survey found = {names, tensors, stores, 0};
    for (uint32_t i = 0; call->arguments && i < call->argument_count; i++) {
        survey_argument(sim, call, i, &found);
    }
    bool returns_tensor = tensors->len > 0 && (gw_c_site_of(call->site)->form->flags & GW_IR_CALL_RETURNS_ADDRESS);
    if (returns_tensor && found.model) {
        *assumption = "runs the model's forward";
        return g_strdup_printf("{\"arguments\": [%s], \"do\": \"forward\", \"of\": \"a%u\", \"inputs\": [%s]}",
                               names->str, found.model, tensors->str);
    }
    if (returns_tensor) {
        *assumption = "computes its result from its tensors";
        return g_strdup_printf("{\"arguments\": [%s], \"do\": \"compute\", \"inputs\": [%s]}", names->str,
                               tensors->str);
    }
    *assumption = "does nothing to training";
    return stores->len ? g_strdup_printf("{\"arguments\": [%s], \"effects\": [%s]}", names->str, stores->str)
                       : g_strdup("{}");
}

const char *gw_why_absent(gw_sim *sim, const gw_trail *call) {
    const gw_symbol *function = call->function;
    if (!function) {
        return "called through a pointer that the analysis could not follow";
    }
    if (function->resolution == GW_AMBIGUOUS) {
        return "which several files define. Check this program with its own files only";
    }
    if (g_hash_table_contains(sim->noted, call->site)) {
        return "";
    }
    const char *assumption = NULL;
    g_autofree char *declaration = declaration_for(sim, call, &assumption);
    g_autofree char *text = g_strdup_printf("whose source was not given. Add its file to the check, or, if it %s, put "
                                            "this in gradwatch.json: {\"effects\": {\"%s\": %s}}",
                                            assumption, function->name, declaration);
    return gw_arena_copy_text(&sim->space.arena, text);
}

const char *gw_why_model_absent(gw_sim *sim, const gw_trail *call) {
    const gw_symbol *function = call->function;
    return function && function->resolution != GW_AMBIGUOUS
               ? "whose source was not given. Add its file to the check, or declare its effects"
               : gw_why_absent(sim, call);
}
