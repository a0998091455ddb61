#include "analyzer/python/evaluator/evaluate.h"

#include "analyzer/python/evaluator/sites.h"

#include <string.h>

enum { DEEPEST_RECURSION = 64, DEEPEST_UNTESTED_RECURSION = 2 };

static const char *name_of(const gw_py_node *function) {
    return function->has_text ? function->text : "<lambda>";
}

static gw_value run_body(gw_py_run *run, gw_py_code code, const gw_py_consumer *consumer) {
    const gw_trail *outer = gw_py_enter_site(run);
    gw_py_frame frame;
    gw_py_push_frame(run, &frame, code, name_of(code.node));
    frame.consumer = consumer;
    frame.consumer_trail = outer;
    if (!code.file->is_model) {
        g_hash_table_insert(run->entered, (gpointer)code.node, (gpointer)code.file);
    }
    gw_value result = GW_PY_NONE;
    if (code.node->kind == GW_PY_LAMBDA) {
        result = gw_py_evaluate(run, gw_py_child(code.node, 1));
    } else {
        gw_py_execute_block(run, gw_py_child(code.node, 1));
    }
    if (frame.returned != GW_NEVER) {
        result = gw_choose(GW_PY_SPACE(run), GW_PY_PATH(run), GW_PY_NONE, frame.result);
        gw_py_rejoin(run, frame.returned);
    }
    gw_py_pop_frame(run);
    run->sim.trail = outer;
    return result.kind == GW_VALUE_CHOICE ? gw_simplify(GW_PY_SPACE(run), result) : result;
}

static bool has_unknown_made_since(gw_py_run *run, const gw_py_arguments *arguments, uint32_t serial) {
    for (uint32_t i = 0; i < arguments->positional.count; i++) {
        gw_alternatives all;
        gw_alternatives_of(GW_PY_SPACE(run), arguments->positional.items[i].value, &all);
        for (size_t j = 0; j < all.count; j++) {
            gw_value value = all.items[j].value;
            if (value.kind == GW_VALUE_UNKNOWN && value.term->serial > serial && !gw_sim_is_tensor(value)) {
                return true;
            }
        }
    }
    return false;
}

/* A function that walks nested data, such as a batch, would call itself for ever on the parts of an unknown. */
static gw_value stop_recursion(gw_py_run *run, const gw_py_object *function, const gw_py_arguments *arguments) {
    uint32_t running = function->function.running;
    bool may_go_on = function->function.entered_at_outcome != run->outcomes || running > DEEPEST_UNTESTED_RECURSION;
    if (running && !function->function.code.file->is_model && may_go_on &&
        has_unknown_made_since(run, arguments, function->function.entered_at)) {
        return gw_py_call_unknown(run, gw_py_unknown(run), arguments);
    }
    if (running >= DEEPEST_RECURSION) {
        return gw_py_call_unknown(run, gw_py_unseen(run, name_of(function->function.code.node)), arguments);
    }
    return GW_PY_ABSENT;
}

/* Notes the call in the function, for stop_recursion. */
static gw_value run_function(gw_py_run *run, gw_py_object *function, gw_py_code code, const gw_py_consumer *consumer) {
    uint32_t outer_serial = function->function.entered_at;
    uint32_t outer_outcome = function->function.entered_at_outcome;
    function->function.entered_at = run->sim.space.serial;
    function->function.entered_at_outcome = run->outcomes;
    function->function.running++;
    gw_value result = run_body(run, code, consumer);
    function->function.running--;
    function->function.entered_at = outer_serial;
    function->function.entered_at_outcome = outer_outcome;
    gw_py_scope_release(run, code.scope);
    return result;
}

static gw_value call_function(gw_py_run *run, gw_py_object *function, const gw_py_arguments *arguments) {
    gw_py_code code = function->function.code;
    gw_value result = stop_recursion(run, function, arguments);
    if (!gw_py_is_absent(result) || code.node->kind == GW_PY_ASYNC_DEF) {
        return gw_py_is_absent(result) ? gw_py_unknown(run) : result;
    }
    code.scope = gw_py_scope_new(run, code.scope);
    gw_py_bind_parameters(run, code.scope, function, arguments);
    if (code.node->detail == GW_PY_YIELDS) {
        gw_py_object *generator = gw_py_new(run, GW_PY_IS_GENERATOR);
        generator->generator.code = code;
        generator->generator.source = gw_py_value(function);
        gw_py_scope_capture(code.scope);
        return gw_py_value(generator);
    }
    return run_function(run, function, code, NULL);
}

static void yield_element(gw_py_run *run, gw_value element, void *context) {
    (void)context;
    gw_py_yield(run, element);
}

/* Each pass starts the generator afresh. */
void gw_py_run_generator(gw_py_run *run, const gw_py_object *generator, gw_py_consumer consumer) {
    gw_py_code code = generator->generator.code;
    if (code.node->kind != GW_PY_GENERATOR_OF) {
        const gw_py_table *parameters = code.scope->variables;
        code.scope = gw_py_scope_new(run, code.scope->outer);
        for (uint32_t i = 0; i < parameters->count; i++) {
            *gw_py_slot(run, code.scope->variables, parameters->entries[i].key) = parameters->entries[i].value;
        }
        run_function(run, generator->generator.source.pointer, code, &consumer);
        return;
    }
    gw_py_frame frame;
    gw_py_push_frame(run, &frame, code, run->frame->name);
    frame.consumer = &consumer;
    frame.consumer_trail = run->sim.trail;
    gw_py_run_comprehension(run, code.node, generator->generator.source, (gw_py_consumer){yield_element, NULL});
    gw_py_pop_frame(run);
}

static gw_value call_native(gw_py_run *run, const gw_py_native *native, const gw_py_arguments *arguments) {
    gw_value values[GW_PY_MAX_SPREAD];
    unsigned count = 0;
    for (const char *next = native->parameters; *next; count++) {
        size_t length = strcspn(next, " ");
        const char *name = arguments->keywords.count ? gw_py_intern_part(next, length) : NULL;
        values[count] = gw_py_argument(run, arguments, count, name);
        next += length + (next[length] == ' ');
    }
    gw_py_spreading how = {native->function, native, count, native->spread,
                           native->is_pure ? GW_PY_FEW_COMBINATIONS : 0};
    return gw_py_spread(run, values, how);
}

gw_value gw_py_allocate(gw_py_run *run, gw_py_object *class_) {
    gw_py_object_kind kind = class_->class_.instance_kind;
    gw_py_object *object =
        kind == GW_PY_IS_DICT || kind == GW_PY_IS_SET ? gw_py_new_mapping(run, kind) : gw_py_new(run, kind);
    object->type = kind != GW_PY_IS_INSTANCE && class_ == run->types[kind] ? NULL : class_;
    if (class_->class_.is_layer && kind == GW_PY_IS_INSTANCE) {
        object->layer = gw_sim_module_new(&run->sim, GW_MODULE_CUSTOM);
        object->layer->own = object;
        object->layer->type = gw_py_text(class_->class_.name);
    }
    return gw_py_value(object);
}

typedef struct {
    gw_py_object *class_;
    const gw_py_arguments *arguments;
} construction;

static gw_value initialise(gw_py_run *run, const gw_value *object, const void *context) {
    const construction *c = context;
    const gw_py_object *type = object->kind == GW_VALUE_OBJECT ? gw_py_type_of(run, *object) : NULL;
    gw_value method = gw_py_inherits(type, c->class_) ? gw_py_class_member(run, type, gw_py_name.init) : GW_PY_ABSENT;
    if (!gw_py_is_absent(method)) {
        gw_py_call_with_self(run, method, *object, c->arguments);
    }
    return *object;
}

gw_value gw_py_instantiate(gw_py_run *run, gw_py_object *class_, const gw_py_arguments *arguments) {
    gw_value maker = gw_py_class_member(run, class_, gw_py_name.new_);
    bool is_plain = gw_py_is_absent(maker) || gw_py_as(maker, GW_PY_IS_NATIVE);
    gw_value object = is_plain ? gw_py_allocate(run, class_)
                               : gw_py_call_with_self(run, gw_py_lookup(run, gw_py_value(class_), gw_py_name.new_),
                                                      gw_py_value(class_), arguments);
    return gw_py_each(run, object, initialise, &(construction){class_, arguments});
}

static gw_value call_object(gw_py_run *run, gw_value callee, const gw_py_arguments *arguments) {
    gw_py_object *object = callee.pointer;
    gw_value method = gw_py_class_member(run, object->type, gw_py_name.call);
    if (object->kind == GW_PY_IS_CLASS && (gw_py_is_absent(method) || !object->type)) {
        return gw_py_instantiate(run, object, arguments);
    }
    if (gw_py_as(method, GW_PY_IS_FUNCTION)) {
        return gw_py_call_with_self(run, method, callee, arguments);
    }
    method = gw_py_is_absent(method) ? gw_py_attribute(run, callee, gw_py_name.call)
                                     : gw_py_special(run, callee, gw_py_name.call);
    return gw_py_call(run, method, arguments);
}

static gw_value call_one(gw_py_run *run, const gw_value *callee, const void *arguments) {
    gw_py_object *object = callee->kind == GW_VALUE_OBJECT ? callee->pointer : NULL;
    if (!object || object->kind == GW_PY_IS_CONSTANT) {
        return gw_py_call_unknown(run, callee->kind == GW_VALUE_UNKNOWN ? *callee : gw_py_unknown(run), arguments);
    }
    switch (object->kind) {
    case GW_PY_IS_FUNCTION:
        return call_function(run, object, arguments);
    case GW_PY_IS_NATIVE:
        return call_native(run, object->native, arguments);
    case GW_PY_IS_OP:
        return gw_py_call_op(run, object->op, arguments);
    case GW_PY_IS_METHOD:
        return gw_py_call_with_self(run, object->method.function, object->method.self, arguments);
    default:
        return call_object(run, *callee, arguments);
    }
}

gw_value gw_py_call(gw_py_run *run, gw_value callee, const gw_py_arguments *arguments) {
    if (!gw_py_may_go_on(run) || GW_PY_PATH(run) == GW_NEVER) {
        return GW_PY_NONE;
    }
    if (!run->frame->file->is_model && !run->frame->is_calling) {
        return gw_py_call_from_site(run, callee, arguments);
    }
    run->sim.depth++;
    run->sim.space.cost += 2;
    gw_value result = gw_py_each(run, gw_py_without_none(run, callee), call_one, arguments);
    run->sim.depth--;
    return result;
}

gw_value gw_py_call_with_self(gw_py_run *run, gw_value callee, gw_value self, const gw_py_arguments *arguments) {
    gw_py_arguments all;
    gw_py_arguments_init(&all);
    gw_py_add_argument(run, &all, self);
    for (uint32_t i = 0; i < arguments->positional.count; i++) {
        gw_py_items_add(run, &all.positional, arguments->positional.items[i].guard,
                        arguments->positional.items[i].value);
    }
    all.keywords = arguments->keywords;
    all.filler = arguments->filler;
    all.has_unknown_keywords = arguments->has_unknown_keywords;
    return gw_py_call(run, callee, &all);
}

gw_value gw_py_call_values(gw_py_run *run, gw_value callee, const gw_value *values, size_t count) {
    gw_py_arguments arguments;
    gw_py_arguments_init(&arguments);
    for (size_t i = 0; i < count; i++) {
        gw_py_add_argument(run, &arguments, values[i]);
    }
    return gw_py_call(run, callee, &arguments);
}

/* `super()` finds its class and its object in the method around it. */
static gw_value plain_super(gw_py_run *run) {
    const gw_py_scope *method = run->frame->scope;
    while (method->outer && !method->outer->class_) {
        method = method->outer;
    }
    if (!method->outer || method->variables->count == 0) {
        return gw_py_unseen(run, gw_py_name.super);
    }
    gw_py_object *proxy = gw_py_new(run, GW_PY_IS_SUPER);
    proxy->method.function = gw_py_value(method->outer->class_);
    proxy->method.self = gw_narrow(GW_PY_SPACE(run), method->variables->entries[0].value);
    return gw_py_value(proxy);
}

static gw_value is_known_number(gw_py_run *run, const gw_value *value, const void *context) {
    (void)run, (void)context;
    return gw_py_bool(value->kind == GW_VALUE_INT || value->kind == GW_VALUE_REAL);
}

/* A sum of no losses has no backward. Without those paths the others make one call, which sees all that they use. */
static gw_value without_numbers(gw_py_run *run, gw_value loss) {
    gw_guard numbers = gw_py_where(run, gw_py_each(run, loss, is_known_number, NULL), GW_PY_TRUE);
    if (numbers == GW_NEVER || numbers == GW_PY_PATH(run)) {
        return loss;
    }
    gw_sim_abandon(&run->sim, numbers);
    return gw_simplify(GW_PY_SPACE(run), loss);
}

gw_value gw_py_evaluate_call(gw_py_run *run, const gw_py_node *node) {
    const gw_py_node *named = gw_py_child(node, 0);
    if (named->kind == GW_PY_NAME && named->text == gw_py_name.super && node->count == 1) {
        return plain_super(run);
    }
    gw_py_arguments arguments;
    gw_py_arguments_init(&arguments);
    gw_value callee = gw_py_evaluate(run, named->kind == GW_PY_ATTRIBUTE ? gw_py_child(named, 0) : named);
    if (named->kind == GW_PY_ATTRIBUTE) {
        gw_value owner = gw_py_without_none(run, callee);
        run->frame->node = named;
        if ((named->text == gw_py_name.backward || named->text == gw_py_name.manual_backward) &&
            !run->frame->file->is_model) {
            g_hash_table_insert(run->entered, (gpointer)node, (gpointer)run->frame->file);
            owner = without_numbers(run, owner);
        }
        if (gw_py_find_method(run, owner, named->text, &callee)) {
            gw_py_add_argument(run, &arguments, owner);
            arguments.has_receiver = true;
        } else {
            callee = gw_py_attribute(run, owner, named->text);
        }
    }
    gw_py_evaluate_arguments(run, &arguments, node, 1);
    run->frame->node = node;
    return gw_py_call(run, callee, &arguments);
}

gw_value gw_py_helper(gw_py_run *run, const char *name) {
    return gw_py_attribute(run, gw_py_import_model(run, gw_py_intern("_helpers")), gw_py_intern(name));
}

gw_value gw_py_builtin(gw_py_run *run, const char *name) {
    return gw_py_global(run, run->builtins, gw_py_intern(name));
}
