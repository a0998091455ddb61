/* `def`, `lambda` and `class`. */
#include "analyzer/python/evaluator/evaluate.h"

#include <string.h>

gw_value gw_py_make_function(gw_py_run *run, const gw_py_node *node) {
    const gw_py_node *positional = gw_py_child(gw_py_child(node, 0), 2);
    const gw_py_node *keyword = gw_py_child(gw_py_child(node, 0), 5);
    gw_py_object *function = gw_py_new(run, GW_PY_IS_FUNCTION);
    function->function.code = (gw_py_code){node, run->frame->file, run->frame->scope};
    gw_py_scope_capture(run->frame->scope);
    size_t count = (size_t)positional->count + keyword->count;
    gw_value *defaults = count ? gw_arena_allocate(&run->sim.space.arena, count * sizeof *defaults) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        const gw_py_node *given =
            i < positional->count ? gw_py_child(positional, i) : gw_py_child(keyword, i - positional->count);
        defaults[i] = gw_py_is_written(given) ? gw_py_evaluate(run, given) : GW_PY_ABSENT;
    }
    function->function.defaults = defaults;
    return gw_py_value(function);
}

const char *gw_py_defined_name(gw_py_run *run, const char *name) {
    size_t length = strlen(name);
    bool is_builtin = run->frame->scope->module == run->builtins && !run->frame->scope->outer;
    return is_builtin && name[length - 1] == '_' && name[0] != '_' ? gw_py_intern_part(name, length - 1) : name;
}

static void add_ancestor(gw_py_run *run, gw_py_object *class_, gw_py_object *ancestor) {
    gw_py_object **order = class_->class_.order;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < class_->class_.order_count; i++) {
        order[kept] = order[i];
        kept += order[i] != ancestor;
    }
    class_->class_.order_count = kept;
    class_->class_.order = gw_arena_allocate(&run->sim.space.arena, (kept + 1) * sizeof *order);
    if (order) {
        memcpy(class_->class_.order, order, kept * sizeof *order);
    }
    class_->class_.order[class_->class_.order_count++] = ancestor;
}

/* Each ancestor keeps its last place among the orders of the bases, which is Python's order in all but odd cases. */
static void inherit(gw_py_run *run, gw_py_object *class_, gw_py_object *base) {
    for (uint32_t i = 0; i < base->class_.order_count; i++) {
        add_ancestor(run, class_, base->class_.order[i]);
    }
    class_->class_.is_layer |= base->class_.is_layer;
    class_->class_.instance_kind = MAX(class_->class_.instance_kind, base->class_.instance_kind);
    class_->class_.unknown_base = class_->class_.unknown_base ? class_->class_.unknown_base : base->class_.unknown_base;
    class_->type = class_->type ? class_->type : base->type;
}

/* A base that depends on the options is the one of the defaults. */
static gw_value usual_alternative(gw_py_run *run, gw_value value) {
    if (value.kind != GW_VALUE_CHOICE) {
        return value;
    }
    gw_alternatives all = {0};
    gw_alternatives_add(GW_PY_SPACE(run), &all, gw_py_nearest_defaults(run, GW_PY_PATH(run)), value);
    return all.items[0].value;
}

gw_py_object *gw_py_make_class(gw_py_run *run, const char *name, gw_value bases, gw_py_object *metaclass) {
    gw_py_object *class_ = gw_py_new(run, GW_PY_IS_CLASS);
    class_->type = metaclass == run->types[GW_PY_IS_CLASS] ? NULL : metaclass;
    class_->class_.name = name;
    class_->class_.bases = bases;
    add_ancestor(run, class_, class_);
    const gw_py_items *items = &gw_py_elements(run, bases)->list.items;
    for (uint32_t i = 0; i < items->count; i++) {
        gw_value base = usual_alternative(run, items->items[i].value);
        if (gw_py_as(base, GW_PY_IS_CLASS)) {
            inherit(run, class_, base.pointer);
        } else if (base.kind == GW_VALUE_UNKNOWN) {
            class_->class_.unknown_base = GW_NEW(&run->sim.space.arena, gw_value);
            *class_->class_.unknown_base = base;
        }
    }
    if (run->types[GW_PY_TYPE_OBJECT]) {
        add_ancestor(run, class_, run->types[GW_PY_TYPE_OBJECT]);
    }
    return class_;
}

/* A class with a forward and a base from an unseen library is a torch.nn.Module in all likelihood. */
static void assume_layer(gw_py_run *run, gw_py_object *class_) {
    const gw_value *base = class_->class_.unknown_base;
    if (!base || !gw_py_is_unseen(*base) || class_->class_.is_layer ||
        !gw_py_find(&class_->attributes, gw_py_text(gw_py_name.forward))) {
        return;
    }
    gw_value layer = gw_py_attribute(run, gw_py_import_model(run, gw_py_intern("torch.nn")), gw_py_intern("Module"));
    if (gw_py_as(layer, GW_PY_IS_CLASS)) {
        inherit(run, class_, layer.pointer);
    }
}

static void run_class_body(gw_py_run *run, gw_py_object *class_, const gw_py_node *statement) {
    gw_py_scope *scope = gw_py_scope_new(run, run->frame->scope);
    scope->variables = &class_->attributes;
    scope->class_ = class_;
    gw_py_scope_capture(scope);
    class_->class_.code = (gw_py_code){statement, run->frame->file, scope};
    gw_py_frame frame;
    gw_py_push_frame(run, &frame, class_->class_.code, class_->class_.name);
    gw_py_execute_block(run, gw_py_child(statement, 1));
    gw_py_pop_frame(run);
}

static bool has_own_metaclass(gw_py_run *run, const gw_py_object *class_) {
    return class_->type && gw_py_inherits(class_->type, run->types[GW_PY_IS_CLASS]);
}

static bool needs_announcing(gw_py_run *run, const gw_py_object *class_) {
    const char *set_name = gw_py_intern("__set_name__");
    for (uint32_t i = 0; i < class_->attributes.count; i++) {
        const gw_py_object *member = gw_py_as(class_->attributes.entries[i].value, GW_PY_IS_INSTANCE);
        if (member && !gw_py_is_absent(gw_py_class_member(run, member->type, set_name))) {
            return true;
        }
    }
    const char *hook = gw_py_intern("__init_subclass__");
    for (uint32_t i = 1; i + 1 < class_->class_.order_count; i++) {
        if (gw_py_find(&class_->class_.order[i]->attributes, gw_py_text(hook))) {
            return true;
        }
    }
    return has_own_metaclass(run, class_);
}

static gw_value define_class(gw_py_run *run, const gw_py_node *statement) {
    gw_py_arguments arguments;
    gw_py_arguments_init(&arguments);
    gw_py_evaluate_arguments(run, &arguments, gw_py_child(statement, 0), 0);
    gw_py_object *bases = gw_py_new(run, GW_PY_IS_TUPLE);
    gw_py_add_between(run, &bases->list.items, &arguments.positional, 0, INT64_MAX);
    gw_py_evaluate_arguments(run, &arguments, gw_py_child(statement, 2), 0);
    const gw_value *metaclass =
        arguments.keywords.count ? gw_py_find(&arguments.keywords, gw_py_new_text("metaclass")) : NULL;
    gw_py_object *class_ = gw_py_make_class(run, gw_py_defined_name(run, statement->text), gw_py_value(bases),
                                            metaclass ? gw_py_as(*metaclass, GW_PY_IS_CLASS) : NULL);
    run_class_body(run, class_, statement);
    assume_layer(run, class_);
    if (run->frame->scope->module == run->builtins || !needs_announcing(run, class_)) {
        return gw_py_value(class_);
    }
    arguments.positional.count = 0;
    return gw_py_call_with_self(run, gw_py_helper(run, "announce_class"), gw_py_value(class_), &arguments);
}

typedef struct {
    gw_value defined;
    bool is_class;
} decoration;

/* An unknown decorator leaves a definition as it is. Unseen code might turn gradients off in a function. */
static gw_value decorate(gw_py_run *run, const gw_value *decorator, const void *context) {
    const decoration *d = context;
    if (decorator->kind != GW_VALUE_UNKNOWN) {
        return GW_PY_CALL(run, *decorator, d->defined);
    }
    if (d->is_class || !gw_py_is_unseen(*decorator) || !gw_py_as(d->defined, GW_PY_IS_FUNCTION)) {
        return d->defined;
    }
    return GW_PY_CALL(run, gw_py_helper(run, "run_within"), *decorator, d->defined);
}

/* Where one class of a library is checked alone, working out its docstrings would cost more than all the rest. */
static bool only_annotates(const gw_py_run *run, const gw_py_node *decorator) {
    const gw_py_node *named = decorator->kind == GW_PY_CALL ? gw_py_child(decorator, 0) : decorator;
    return run->setup.defers_globals && !run->frame->file->is_model && named->has_text &&
           (strstr(named->text, "doc") || strstr(named->text, "deprecat"));
}

void gw_py_execute_definition(gw_py_run *run, const gw_py_node *statement) {
    bool is_class = statement->kind == GW_PY_CLASS;
    uint32_t first = is_class ? 3 : 2;
    uint32_t count = statement->count - first;
    g_autofree gw_value *decorators = g_new(gw_value, count);
    for (uint32_t i = 0; i < count; i++) {
        const gw_py_node *decorator = gw_py_child(statement, first + i);
        decorators[i] = only_annotates(run, decorator) ? gw_py_unknown(run) : gw_py_evaluate(run, decorator);
    }
    decoration d = {is_class ? define_class(run, statement) : gw_py_make_function(run, statement), is_class};
    while (count-- > 0) {
        run->frame->node = gw_py_child(statement, first + count);
        d.defined = gw_py_each(run, decorators[count], decorate, &d);
    }
    gw_py_write_variable(run, statement->text, d.defined);
}
