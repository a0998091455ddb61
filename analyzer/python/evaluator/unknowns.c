/* Values that the analysis cannot know. There are two sorts.
 *
 * Data, such as a batch or the result of NumPy, does nothing to training. Unseen code comes from a library that has no
 * model: a model that is passed to it is in doubt afterwards. If either is called with a tensor that needs a gradient,
 * the result is guessed to be computed from that tensor, and no finding rests on the guess. */
#include "analyzer/python/evaluator/sites.h"

#include "analyzer/python/evaluator/search.h"
#include "analyzer/training/unseen.h"

#include <string.h>

gw_value gw_py_unknown(gw_py_run *run) {
    return gw_unknown(GW_PY_SPACE(run));
}

gw_py_object *gw_py_stand_in(gw_value value) {
    return value.kind == GW_VALUE_UNKNOWN ? value.term->stand_ins[GW_STAND_IN_OBJECT] : NULL;
}

gw_py_object *gw_py_make_stand_in(gw_py_run *run, gw_value unknown) {
    if (!gw_py_stand_in(unknown)) {
        gw_py_object *made = unknown.term->stand_ins[GW_STAND_IN_OBJECT] = gw_py_new(run, GW_PY_IS_STAND_IN);
        made->alive = GW_ALWAYS;
    }
    return gw_py_stand_in(unknown);
}

bool gw_py_is_unseen(gw_value value) {
    return gw_py_stand_in(value) && gw_py_stand_in(value)->stand_in.unseen;
}

gw_value gw_py_derive(gw_py_run *run, const char *how, gw_value a, gw_value b) {
    gw_value derived = gw_opaque_result(GW_PY_SPACE(run), (uintptr_t)how, a, b);
    derived.term->by_rank &= how != gw_py_name.class_; /* the ranks' values differ, but not their types */
    derived.term->holds_data |=
        a.kind == GW_VALUE_UNKNOWN && a.term->holds_data && (how == gw_py_name.next || how == gw_py_name.getitem);
    if (gw_py_is_unseen(a) && !gw_py_is_unseen(derived)) {
        gw_py_make_stand_in(run, derived)->stand_in.unseen = gw_py_stand_in(a)->stand_in.unseen;
    }
    return derived;
}

gw_value gw_py_unseen(gw_py_run *run, const char *name) {
    name = gw_py_intern(name);
    gw_value unseen = gw_py_derive(run, gw_py_name.name, gw_py_text(name), GW_PY_NONE);
    gw_py_make_stand_in(run, unseen)->stand_in.unseen = name;
    return unseen;
}

bool gw_py_leaves_out_rank_0(gw_py_run *run, gw_guard paths) {
    gw_guard first = gw_py_where(run, run->sim.rank, gw_int(0));
    return paths != GW_NEVER && gw_and(GW_PY_GUARDS(run), paths, first) == GW_NEVER;
}

void gw_py_doubt_pairing(gw_py_run *run, const char *depends_on) {
    run->sim.depends_on[GW_RULE_RANK_DIVERGENT_COLLECTIVE] = depends_on;
    gw_guard paths = gw_for_some_rank(GW_PY_SPACE(run), GW_PY_PATH(run));
    run->sim.unseen_collectives =
        gw_or(GW_PY_GUARDS(run), run->sim.unseen_collectives, gw_without(GW_PY_GUARDS(run), paths, run->sim.guess));
}

void gw_py_forget_ranks(gw_py_run *run, gw_py_table *table, gw_guard alive) {
    for (uint32_t i = 0; i < table->count; i++) {
        gw_value *value = &table->entries[i].value;
        gw_guard is_true = gw_py_where(run, *value, GW_PY_TRUE);
        if (gw_differs_by_rank(GW_PY_SPACE(run), *value) != GW_NEVER || gw_varies_by_rank(GW_PY_SPACE(run), is_true)) {
            gw_py_store(run, value, gw_py_unknown(run), alive);
        }
    }
}

/* `metric = evaluate() if rank == 0 else None` is often followed by a broadcast that the analysis cannot tie to it.
 * Likewise a flag that rank 0 decides is the data that the others hold in its place: `if rank != 0: stop = sent[0]`. */
gw_value gw_py_settle(gw_py_run *run, gw_value value) {
    if (value.kind != GW_VALUE_CHOICE) {
        return value;
    }
    gw_alternatives all;
    gw_alternatives_of(GW_PY_SPACE(run), value, &all);
    const gw_alternative *first = NULL;
    gw_guard unknown = GW_NEVER;
    bool differ = false;
    for (size_t i = 0; i < all.count; i++) {
        const gw_alternative *one = &all.items[i];
        if (one->value.kind == GW_VALUE_UNKNOWN && !gw_is_by_rank(one->value) &&
            gw_varies_by_rank(GW_PY_SPACE(run), one->guard)) {
            first = first ? first : one;
            differ |= one->value.term != first->value.term;
            unknown = gw_or(GW_PY_GUARDS(run), unknown, one->guard);
        }
    }
    if (first && gw_py_leaves_out_rank_0(run, unknown)) {
        gw_guard flags =
            gw_or(GW_PY_GUARDS(run), gw_py_where(run, value, GW_PY_TRUE), gw_py_where(run, value, GW_PY_FALSE));
        flags = gw_and(GW_PY_GUARDS(run), flags, gw_for_some_rank(GW_PY_SPACE(run), unknown));
        differ |= flags != GW_NEVER;
        unknown = gw_or(GW_PY_GUARDS(run), unknown, flags);
    }
    return differ ? gw_choose(GW_PY_SPACE(run), unknown, first->value, value) : value;
}

static bool is_one_of(const char *name, const char *const *names) {
    return name && g_strv_contains(names, name);
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

bool gw_py_is_tensor_attribute(gw_py_run *run, gw_value unknown, const char *name) {
    bool is_model = unknown.term->stand_ins[GW_STAND_IN_MODULE] != NULL;
    bool is_telling = is_one_of(name, NAMES("backward", "requires_grad")) ||
                      (!gw_py_is_unseen(unknown) && strcmp(name, "requires_grad_") == 0);
    return !is_model && (gw_sim_is_tensor(unknown) || is_telling) && !gw_py_is_absent(gw_py_tensor_member(run, name));
}

static bool needs_gradient(gw_py_run *run, const gw_py_items *tensors) {
    for (uint32_t i = 0; i < tensors->count; i++) {
        if (gw_sim_requires_grad(&run->sim, tensors->items[i].value) != GW_NEVER) {
            return true;
        }
    }
    return false;
}

static gw_value *values_of(gw_py_run *run, const gw_py_items *tensors) {
    gw_value *values = gw_arena_allocate(&run->sim.space.arena, (tensors->count + 1) * sizeof *values);
    for (uint32_t i = 0; i < tensors->count; i++) {
        values[i] = gw_choose(GW_PY_SPACE(run), tensors->items[i].guard, tensors->items[i].value, GW_PY_NONE);
    }
    return values;
}

static gw_value guess_from(gw_py_run *run, gw_value result, const gw_py_items *tensors) {
    if (gw_sim_is_tensor(result) || !needs_gradient(run, tensors)) {
        return result;
    }
    const gw_trail *outer = gw_py_enter_site(run);
    if (run->sim.trail) {
        gw_sim_guess_result(&run->sim, result.term, values_of(run, tensors), tensors->count);
    }
    run->sim.trail = outer;
    return result;
}

static gw_value guess_part(gw_py_run *run, gw_value part, gw_value whole) {
    gw_py_items tensors = {0};
    gw_py_gather_tensors(run, &tensors, whole, false);
    return guess_from(run, part, &tensors);
}

static gw_value as_method_of(gw_py_run *run, gw_value owner, const char *name) {
    gw_value attribute = gw_py_derive(run, gw_py_name.getattr, owner, gw_py_text(name));
    gw_py_object *stand_in = gw_py_make_stand_in(run, attribute);
    const gw_py_object *outer = gw_py_stand_in(owner);
    if (!stand_in->stand_in.attribute && outer && outer->stand_in.unseen && !outer->stand_in.is_result) {
        stand_in->stand_in.unseen = gw_py_intern_format("%.200s.%s", outer->stand_in.unseen, name);
    }
    stand_in->stand_in.owner = owner;
    stand_in->stand_in.attribute = name;
    return attribute;
}

static gw_value stored_or(gw_py_run *run, gw_value unknown, const char *name, gw_value instead) {
    const gw_py_object *stand_in = gw_py_stand_in(unknown);
    const gw_value *stored = stand_in ? gw_py_find(&stand_in->attributes, gw_py_text(name)) : NULL;
    return stored ? gw_py_or_else(run, gw_narrow(GW_PY_SPACE(run), *stored), instead) : instead;
}

gw_value gw_py_unknown_attribute(gw_py_run *run, gw_value unknown, const char *name) {
    if (gw_py_is_tensor_attribute(run, unknown, name)) {
        return gw_py_lookup(run, gw_py_tensors(run, unknown, true), name);
    }
    gw_value attribute = as_method_of(run, unknown, name);
    return stored_or(run, unknown, name, gw_sim_is_tensor(unknown) ? guess_part(run, attribute, unknown) : attribute);
}

gw_value gw_py_unknown_item(gw_py_run *run, gw_value owner, gw_value key) {
    gw_value item = gw_py_derive(run, gw_py_name.getitem, owner, key);
    item = gw_sim_is_tensor(owner) ? guess_part(run, item, owner) : item;
    bool has_entries = key.kind == GW_VALUE_TEXT && gw_py_stand_in(owner) && gw_py_stand_in(owner)->attributes.count;
    return has_entries ? stored_or(run, owner, gw_py_intern_format("[%s]", key.text), item) : item;
}

gw_value gw_py_missing_attribute(gw_py_run *run, gw_value owner, const char *name) {
    const gw_py_object *module = gw_py_as(owner, GW_PY_IS_MODULE);
    const gw_py_object *instance = gw_py_as(owner, GW_PY_IS_INSTANCE);
    gw_value attribute = as_method_of(run, owner, name);
    gw_py_object *stand_in = gw_py_stand_in(attribute);
    if (module && !(module->module.is_model && gw_py_is_harmless(module->module.name))) {
        stand_in->stand_in.unseen = gw_py_intern_format("%s.%s", module->module.name, name);
    } else if (instance && instance->layer) {
        stand_in->stand_in.unseen = gw_py_intern_format("%s.%s", instance->type->class_.name, name);
    }
    return attribute;
}

gw_value gw_py_missing_item(gw_py_run *run, const gw_py_object *mapping, gw_value key) {
    gw_value item = gw_py_derive(run, gw_py_name.getitem, gw_py_value(mapping), key);
    const gw_py_table *table = mapping->dict.table;
    for (uint32_t i = 0; i < table->count; i++) {
        gw_value value = table->entries[i].value;
        const gw_py_object *instance = gw_py_as(value, GW_PY_IS_INSTANCE);
        if (gw_py_as_either(value, GW_PY_IS_CLASS, GW_PY_IS_FUNCTION) || (instance && instance->layer)) {
            gw_py_make_stand_in(run, item)->stand_in.unseen = "an entry whose key is not known";
            return item;
        }
    }
    return guess_part(run, item, gw_py_value(mapping));
}

static void for_each_argument(gw_py_run *run, const gw_py_arguments *arguments,
                              void (*visit)(gw_py_run *run, gw_value argument, void *context), void *context) {
    for (uint32_t i = 0; i < arguments->positional.count; i++) {
        visit(run, arguments->positional.items[i].value, context);
    }
    for (uint32_t i = 0; i < arguments->keywords.count; i++) {
        visit(run, arguments->keywords.entries[i].value, context);
    }
}

static void gather_argument(gw_py_run *run, gw_value argument, void *tensors) {
    gw_py_gather_tensors(run, tensors, argument, false);
}

static void escape_argument(gw_py_run *run, gw_value argument, void *context) {
    (void)context;
    gw_py_escape(run, argument);
}

/* The methods of a model or an optimizer that unseen code made. Absent for any other. */
static gw_value call_usual_method(gw_py_run *run, gw_value owner, const char *method) {
    if (is_one_of(method, NAMES("parameters", "named_parameters", "buffers", "named_buffers", "modules", "step"))) {
        return GW_PY_CALL(run, gw_py_helper(run, "call_method_of_unseen"), owner, gw_py_text(method));
    }
    bool is_idle = is_one_of(method, NAMES("zero_grad", "state_dict", "load_state_dict", "no_sync", "apply"));
    return is_idle ? gw_py_unknown(run) : GW_PY_ABSENT;
}

/* An unknown that is known to be a model: this one, or the one that it is a part of. */
static gw_value model_behind(gw_value callee) {
    while (callee.kind == GW_VALUE_UNKNOWN && !callee.term->stand_ins[GW_STAND_IN_MODULE]) {
        const gw_py_object *stand_in = gw_py_stand_in(callee);
        callee = stand_in && stand_in->stand_in.attribute ? stand_in->stand_in.owner : GW_PY_NONE;
    }
    return callee.kind == GW_VALUE_UNKNOWN ? callee : GW_PY_NONE;
}

static gw_value call_unseen(gw_py_run *run, gw_value callee, const gw_py_arguments *arguments,
                            const gw_py_items *tensors) {
    gw_value result = gw_py_derive(run, gw_py_name.call, callee, gw_int(++run->sim.space.serial));
    gw_py_stand_in(result)->stand_in.is_result = true;
    result.term->source = run->sim.trail;
    const char *name = gw_py_stand_in(callee)->stand_in.unseen;
    if (!g_str_has_suffix(name, "Scheduler") && !g_str_has_suffix(name, "LR")) { /* these only set learning rates */
        for_each_argument(run, arguments, escape_argument, NULL);
    }
    gw_value model = model_behind(callee);
    if (model.kind == GW_VALUE_NONE || arguments->positional.count + arguments->keywords.count == 0 ||
        !run->sim.trail) {
        return guess_from(run, result, tensors);
    }
    run->forwards += !run->sim.forward;
    gw_value output = gw_sim_forward(&run->sim, gw_py_sim_modules(run, model), values_of(run, tensors), tensors->count);
    result.term->stand_ins[GW_STAND_IN_TENSOR] = output.kind == GW_VALUE_TENSOR ? output.pointer : NULL;
    return result;
}

gw_value gw_py_call_unknown(gw_py_run *run, gw_value callee, const gw_py_arguments *arguments) {
    const gw_py_object *stand_in = gw_py_stand_in(callee);
    const char *method = stand_in ? stand_in->stand_in.attribute : NULL;
    gw_value owner = method ? stand_in->stand_in.owner : GW_PY_NONE;
    const gw_py_object *owner_stand_in = gw_py_stand_in(owner);
    bool is_library =
        gw_py_is_unseen(owner) && !owner_stand_in->stand_in.is_result && !owner_stand_in->stand_in.attribute;
    if (owner.kind == GW_VALUE_UNKNOWN && !is_library &&
        is_one_of(method, NAMES("to", "cuda", "cpu", "float", "half", "double", "bfloat16", "train", "eval",
                                "requires_grad_"))) {
        return owner;
    }
    gw_value usual = gw_py_is_unseen(owner) && !is_library ? call_usual_method(run, owner, method) : GW_PY_ABSENT;
    if (!gw_py_is_absent(usual)) {
        return usual;
    }
    gw_py_items tensors = {0};
    for_each_argument(run, arguments, gather_argument, &tensors);
    if (gw_py_is_unseen(callee)) {
        gw_py_gather_tensors(run, &tensors, owner, false);
        return call_unseen(run, callee, arguments, &tensors);
    }
    /* Data whose method takes a tensor, as in `adjacency.mm(x)`, is a tensor itself. A module's function is not. */
    bool is_of_module = owner.kind == GW_VALUE_UNKNOWN && owner.term->key.kind == (uintptr_t)gw_py_name.module;
    if (owner.kind == GW_VALUE_UNKNOWN && !is_of_module && needs_gradient(run, &tensors) &&
        !gw_py_is_absent(gw_py_tensor_member(run, method))) {
        return gw_py_call_with_self(run, gw_py_tensor_member(run, method), gw_py_tensors(run, owner, true), arguments);
    }
    gw_py_gather_tensors(run, &tensors, owner.kind == GW_VALUE_OBJECT ? GW_PY_NONE : owner, false);
    /* A method without arguments, such as `name.lower()`, gives the same answer each time. */
    bool is_stable =
        arguments->positional.count + arguments->keywords.count == 0 &&
        is_one_of(method, NAMES("lower", "upper", "strip", "size", "dim", "item", "keys", "values", "items"));
    gw_value result = gw_py_derive(run, gw_py_name.call, callee, gw_int(is_stable ? 0 : ++run->sim.space.serial));
    return guess_from(run, result, &tensors);
}
