/* The functions of the C library on numbers. */
#include "analyzer/c/control/library.h"
#include "analyzer/training/collective.h"

#include <math.h>

static gw_value pick(gw_space *space, gw_guard first, gw_value a, gw_value b) {
    return gw_simplify(space, gw_choose(space, first, a, b));
}

static gw_value absolute_in(gw_space *space, gw_number_type type, gw_value x) {
    return pick(space, gw_compare(space, GW_OP_LESS, type, x, gw_int(0)), gw_unary(space, GW_OP_NEGATE, type, x), x);
}

static gw_value absolute(gw_machine *machine, const gw_invocation *call) {
    return absolute_in(&machine->sim.space, GW_TYPE_I64, call->arguments[0]);
}

static gw_value absolute_real(gw_machine *machine, const gw_invocation *call) {
    gw_value x = call->arguments[0];
    return x.kind == GW_VALUE_REAL ? absolute_in(&machine->sim.space, GW_TYPE_F64, x) : gw_library_pure(machine, call);
}

/* Between two unknowns, a choice would cost guards and tell nothing. */
static gw_value extreme(gw_machine *machine, const gw_invocation *call, gw_operation comparison) {
    gw_space *space = &machine->sim.space;
    gw_value a = call->arguments[0];
    gw_value b = call->arguments[1];
    if (a.kind != GW_VALUE_REAL && b.kind != GW_VALUE_REAL) {
        return gw_library_pure(machine, call);
    }
    return pick(space, gw_compare(space, comparison, GW_TYPE_F64, a, b), a, b);
}

static gw_value lesser(gw_machine *machine, const gw_invocation *call) {
    return extreme(machine, call, GW_OP_LESS);
}

static gw_value greater(gw_machine *machine, const gw_invocation *call) {
    return extreme(machine, call, GW_OP_GREATER);
}

/* A trend cannot pass through these functions, and without it a loop would take the result to stay as it is. */
static bool is_constant(gw_value value) {
    return value.kind == GW_VALUE_REAL && !value.trend;
}

static gw_value result_of(gw_machine *machine, const gw_invocation *call, double result) {
    bool is_single = g_str_has_suffix(call->callee->name, "f");
    return gw_convert(&machine->sim.space, is_single ? GW_TYPE_F32 : GW_TYPE_F64, gw_real(result));
}

static gw_value real_function(gw_machine *machine, const gw_invocation *call) {
    /* A name comes before those that it starts with. */
    static const struct {
        const char *name;
        double (*compute)(double);
    } known[] = {{"ceil", ceil}, {"cos", cos},     {"exp", exp}, {"floor", floor}, {"log10", log10}, {"log2", log2},
                 {"log", log},   {"round", round}, {"sin", sin}, {"sqrt", sqrt},   {"trunc", trunc}};
    for (size_t i = 0; is_constant(call->arguments[0]) && i < G_N_ELEMENTS(known); i++) {
        if (g_str_has_prefix(call->callee->library_function->name, known[i].name)) {
            return result_of(machine, call, known[i].compute(call->arguments[0].real));
        }
    }
    return gw_library_pure(machine, call);
}

static gw_value power(gw_machine *machine, const gw_invocation *call) {
    gw_value base = call->arguments[0];
    gw_value exponent = call->arguments[1];
    return is_constant(base) && is_constant(exponent) ? result_of(machine, call, pow(base.real, exponent.real))
                                                      : gw_library_pure(machine, call);
}

static const gw_library_function functions[] = {
    {"abs", absolute, 1},
    {"ceil", real_function, 1},
    {"ceilf", real_function, 1},
    {"cos", real_function, 1},
    {"cosf", real_function, 1},
    {"exp", real_function, 1},
    {"expf", real_function, 1},
    {"fabs", absolute_real, 1},
    {"fabsf", absolute_real, 1},
    {"floor", real_function, 1},
    {"floorf", real_function, 1},
    {"fmax", greater, 2},
    {"fmaxf", greater, 2},
    {"fmin", lesser, 2},
    {"fminf", lesser, 2},
    {"isfinite", gw_library_pure, 1},
    {"isinf_sign", gw_library_pure, 1},
    {"isnan", gw_library_pure, 1},
    {"labs", absolute, 1},
    {"llabs", absolute, 1},
    {"log", real_function, 1},
    {"log10", real_function, 1},
    {"log10f", real_function, 1},
    {"log2", real_function, 1},
    {"log2f", real_function, 1},
    {"logf", real_function, 1},
    {"pow", power, 2},
    {"powf", power, 2},
    {"round", real_function, 1},
    {"roundf", real_function, 1},
    {"sin", real_function, 1},
    {"sinf", real_function, 1},
    {"sqrt", real_function, 1},
    {"sqrtf", real_function, 1},
    {"trunc", real_function, 1},
    {"truncf", real_function, 1},
};

const gw_library_part gw_library_numbers = {functions, G_N_ELEMENTS(functions)};
