/* A declaration that cannot fit its function would make the analysis lose the model without a word. */
#include "analyzer/c/effects/effect.h"

typedef enum { ANYTHING, A_TENSOR, A_MODULE, AN_OPTIMIZER } expectation;

static const char *const expected_names[] = {"", "a tensor", "a module", "an optimizer"};

static expectation expected_of(const gw_effect *effect, gw_effect_role role) {
    if (role != GW_ROLE_OF) {
        bool is_tensor = role == GW_ROLE_INPUTS || role == GW_ROLE_READS || role == GW_ROLE_REDUCES ||
                         (role == GW_ROLE_INTO && effect->kind != GW_EFFECT_STORE);
        return is_tensor ? A_TENSOR : ANYTHING;
    }
    switch (effect->kind) {
    case GW_EFFECT_VIEW:
    case GW_EFFECT_BACKWARD:
        return A_TENSOR;
    case GW_EFFECT_ADD:
    case GW_EFFECT_FIND:
    case GW_EFFECT_NAME:
    case GW_EFFECT_COUNT:
    case GW_EFFECT_FORWARD:
    case GW_EFFECT_LOAD_STATE:
    case GW_EFFECT_WRAP:
        return A_MODULE;
    case GW_EFFECT_STEP:
        return AN_OPTIMIZER;
    default:
        return ANYTHING;
    }
}

/* NULL if the value may be what is expected. Memory may be another framework's tensor, which is then not followed. */
static const char *mismatch(expectation expected, gw_value value) {
    while (value.kind == GW_VALUE_CHOICE) {
        value = value.choice->then;
    }
    expectation kind = value.kind == GW_VALUE_TENSOR      ? A_TENSOR
                       : value.kind == GW_VALUE_MODULE    ? A_MODULE
                       : value.kind == GW_VALUE_OPTIMIZER ? AN_OPTIMIZER
                                                          : ANYTHING;
    if (kind != ANYTHING) {
        return kind == expected ? NULL : expected_names[kind];
    }
    bool is_number = value.kind == GW_VALUE_REAL || (value.kind == GW_VALUE_INT && value.number != 0);
    return expected == A_TENSOR ? NULL : is_number ? "a number" : value.kind == GW_VALUE_TEXT ? "a string" : NULL;
}

static char *misfit_in(const gw_declaration *declaration, const gw_effect *effect, gw_effect_role role,
                       const gw_invocation *call) {
    expectation expected = expected_of(effect, role);
    for (size_t i = 0; expected != ANYTHING && i < effect->roles[role].count; i++) {
        const gw_operand *operand = &effect->roles[role].items[i];
        if (operand->kind != GW_OPERAND_SLOT || operand->slot >= declaration->argument_count ||
            operand->length_slot != GW_EFFECT_NO_SLOT) {
            continue;
        }
        bool is_given = (size_t)operand->slot < call->count;
        if (!is_given && i == 0) {
            return g_strdup_printf("the effects of %s do not fit it: they take argument %d for %s, but it has only %zu",
                                   declaration->name, operand->slot + 1, expected_names[expected], call->count);
        }
        const char *found = is_given ? mismatch(expected, call->arguments[operand->slot]) : NULL;
        if (found) {
            return g_strdup_printf("the effects of %s do not fit it: they take argument %d for %s, but here it is %s",
                                   declaration->name, operand->slot + 1, expected_names[expected], found);
        }
    }
    return NULL;
}

char *gw_misfit_of(const gw_declaration *declaration, const gw_invocation *call) {
    char *misfit = NULL;
    for (size_t i = 0; !misfit && i < declaration->effects.count; i++) {
        for (gw_effect_role role = 0; !misfit && role < GW_ROLE_COUNT; role++) {
            misfit = misfit_in(declaration, &declaration->effects.items[i], role, call);
        }
    }
    return misfit;
}
