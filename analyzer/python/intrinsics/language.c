/* What Python's built-in functions need: classes, attributes, functions and unknowns. */
#include "analyzer/python/intrinsics/intrinsics.h"

GW_PY_INTRINSIC(unknown) {
    return gw_py_unknown(run);
}

GW_PY_INTRINSIC(unknown_from) {
    return gw_py_derive(run, in[0].text, in[1], gw_py_is_absent(in[2]) ? GW_PY_NONE : in[2]);
}

GW_PY_INTRINSIC(unseen) {
    return gw_py_unseen(run, in[0].kind == GW_VALUE_TEXT ? in[0].text : "code whose name is not known");
}

GW_PY_INTRINSIC(unseen_object) {
    gw_value object = gw_py_derive(run, gw_py_name.call, unseen(run, in, context), gw_int(++run->sim.space.serial));
    gw_py_stand_in(object)->stand_in.is_result = true;
    return object;
}

GW_PY_INTRINSIC(is_known) {
    return gw_py_bool(in[0].kind != GW_VALUE_UNKNOWN);
}

GW_PY_INTRINSIC(is_unseen) {
    return gw_py_bool(gw_py_is_unseen(in[0]));
}

GW_PY_INTRINSIC(is_unseen_model) {
    return gw_py_bool(gw_py_is_unseen(in[0]) && in[0].term->stand_ins[GW_STAND_IN_MODULE]);
}

GW_PY_INTRINSIC(note) {
    if (in[0].kind == GW_VALUE_TEXT) {
        gw_py_note(run, in[0].text);
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(fail) {
    gw_py_raise_if_awaited(run, in[0].text);
    return gw_py_unknown(run);
}

GW_PY_INTRINSIC(is_printing) {
    return gw_py_bool(run->setup.printed != NULL);
}

GW_PY_INTRINSIC(print) {
    g_string_append(run->setup.printed, in[0].kind == GW_VALUE_TEXT ? in[0].text : "<unknown>");
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(type_of) {
    const gw_py_object *type = gw_py_type_of(run, in[0]);
    type = !type && gw_sim_is_tensor(in[0]) && !gw_py_is_unseen(in[0]) ? run->types[GW_PY_TYPE_TENSOR] : type;
    return type ? gw_py_value(type) : gw_py_derive(run, gw_py_name.class_, in[0], GW_PY_NONE);
}

GW_PY_INTRINSIC(is_instance) {
    return gw_py_flag(run, gw_py_is_instance(run, in[0], in[1]));
}

GW_PY_INTRINSIC(make_class) {
    gw_py_object *metaclass = gw_py_as(in[2], GW_PY_IS_CLASS);
    const char *name = in[0].kind == GW_VALUE_TEXT ? in[0].text : gw_py_intern("<class>");
    return gw_py_value(gw_py_make_class(run, name, in[1], metaclass));
}

GW_PY_INTRINSIC(allocate) {
    return gw_py_as(in[0], GW_PY_IS_CLASS) ? gw_py_allocate(run, in[0].pointer) : gw_py_unknown(run);
}

GW_PY_INTRINSIC(instantiate) {
    gw_py_arguments arguments;
    gw_py_arguments_init(&arguments);
    gw_py_add_starred(run, &arguments, in[1]);
    gw_py_add_keywords(run, &arguments, in[2]);
    return gw_py_as(in[0], GW_PY_IS_CLASS) ? gw_py_instantiate(run, in[0].pointer, &arguments) : gw_py_unknown(run);
}

GW_PY_INTRINSIC(make_super) {
    gw_py_object *proxy = gw_py_new(run, GW_PY_IS_SUPER);
    proxy->method.function = gw_py_as(in[0], GW_PY_IS_CLASS) ? in[0] : type_of(run, &in[1], context);
    proxy->method.self = in[1];
    return gw_py_as(proxy->method.function, GW_PY_IS_CLASS) ? gw_py_value(proxy) : gw_py_unknown(run);
}

GW_PY_INTRINSIC(bind) {
    gw_py_object *method = gw_py_new(run, GW_PY_IS_METHOD);
    method->method.function = in[0];
    method->method.self = in[1];
    return gw_py_value(method);
}

/* A name that is unknown stands for itself, so `setattr(self, f"b{size}", block)` is found again. */
static const char *name_in(gw_value name) {
    if (name.kind != GW_VALUE_UNKNOWN) {
        return gw_py_text_in(name);
    }
    return gw_py_intern_format("<name %u%+" G_GINT64_FORMAT ">", name.term->serial, name.number);
}

/* With a name that is unknown, an attribute of a module or a model may be any code at all. */
static gw_value attribute_by_unknown(gw_py_run *run, gw_value owner, gw_value name) {
    const gw_py_object *instance = gw_py_as(owner, GW_PY_IS_INSTANCE);
    bool holds_code = gw_py_as_either(owner, GW_PY_IS_MODULE, GW_PY_IS_CLASS) || (instance && instance->layer);
    return gw_py_derive(run, gw_py_name.getattr,
                        holds_code ? gw_py_unseen(run, "an attribute whose name is not known") : owner, name);
}

/* An unknown has an attribute on some paths. So has an object whose `__getattr__` makes up unknowns. */
static gw_guard is_made_up(gw_py_run *run, gw_value owner, gw_value found) {
    const gw_py_object *stand_in = gw_py_stand_in(found);
    bool is_vague = stand_in && stand_in->stand_in.attribute &&
                    (gw_same_value(stand_in->stand_in.owner, owner) || gw_py_as(owner, GW_PY_IS_INSTANCE));
    if (!is_vague || (gw_py_as(owner, GW_PY_IS_INSTANCE) && gw_py_find(&((gw_py_object *)owner.pointer)->attributes,
                                                                       gw_py_text(stand_in->stand_in.attribute)))) {
        return GW_NEVER;
    }
    bool is_model = owner.kind == GW_VALUE_UNKNOWN && owner.term->stand_ins[GW_STAND_IN_MODULE];
    if (is_model && g_str_equal(stand_in->stand_in.attribute, "module")) {
        return GW_ALWAYS; /* it is taken not to be a wrapper */
    }
    return gw_py_truth(run, gw_py_derive(run, gw_py_name.contains, found, GW_PY_NONE));
}

GW_PY_INTRINSIC(get_attribute) {
    if (in[1].kind != GW_VALUE_TEXT) {
        gw_value known = name_in(in[1]) && in[0].kind == GW_VALUE_OBJECT
                             ? gw_py_lookup_plainly(run, in[0], name_in(in[1]))
                             : GW_PY_ABSENT;
        return gw_py_or_else(run, known, attribute_by_unknown(run, in[0], in[1]));
    }
    if (gw_py_is_absent(in[2])) {
        return gw_py_attribute(run, in[0], in[1].text);
    }
    const gw_py_object *instance = gw_py_as(in[0], GW_PY_IS_INSTANCE);
    bool is_plain =
        instance && !gw_py_is_absent(gw_py_class_member(run, instance->type, gw_py_intern("_prefers_defaults")));
    return gw_py_or_else(run, (is_plain ? gw_py_lookup_plainly : gw_py_lookup)(run, in[0], in[1].text), in[2]);
}

GW_PY_INTRINSIC(has_attribute) {
    if (in[1].kind != GW_VALUE_TEXT) {
        return gw_py_derive(run, gw_py_name.contains, in[0], in[1]);
    }
    gw_value found = gw_py_lookup(run, in[0], in[1].text);
    gw_guard missing = gw_or(GW_PY_GUARDS(run), gw_py_where(run, found, GW_PY_ABSENT), is_made_up(run, in[0], found));
    return gw_py_flag(run, gw_not(GW_PY_GUARDS(run), missing));
}

GW_PY_INTRINSIC(plain_attribute) {
    gw_value found = in[1].kind == GW_VALUE_TEXT ? gw_py_lookup_plainly(run, in[0], in[1].text) : GW_PY_ABSENT;
    gw_guard others = gw_py_restrict(run, gw_py_where(run, found, GW_PY_ABSENT));
    gw_py_raise_if_awaited(run, "AttributeError");
    gw_py_rejoin(run, others);
    return gw_py_or_else(run, found, gw_py_unknown(run));
}

/* Without a value, these two delete. */
GW_PY_INTRINSIC(set_attribute) {
    gw_py_object *instance = gw_py_as(in[0], GW_PY_IS_INSTANCE);
    if (instance && in[1].kind == GW_VALUE_UNKNOWN && in[2].kind == GW_VALUE_UNKNOWN) {
        gw_py_forget_ranks(run, &instance->attributes, instance->alive);
    }
    if (name_in(in[1])) {
        gw_py_set_attribute(run, in[0], name_in(in[1]), in[2]);
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(store_attribute) {
    if (in[1].kind == GW_VALUE_TEXT) {
        gw_py_store_attribute(run, in[0], in[1].text, in[2]);
    }
    return GW_PY_NONE;
}

GW_PY_INTRINSIC(is_callable) {
    const gw_py_object *object = in[0].kind == GW_VALUE_OBJECT ? in[0].pointer : NULL;
    if (in[0].kind == GW_VALUE_UNKNOWN) {
        return gw_py_is_unseen(in[0]) ? GW_PY_TRUE : gw_py_derive(run, gw_py_name.call, in[0], GW_PY_TRUE);
    }
    bool is_code =
        object && object->kind != GW_PY_IS_MODULE && object->kind >= GW_PY_IS_CLASS && object->kind <= GW_PY_IS_METHOD;
    return gw_py_bool(is_code || (object && !gw_py_is_absent(gw_py_class_member(run, object->type, gw_py_name.call))));
}

static void add_parameter(gw_py_run *run, gw_py_object *list, const gw_py_node *parameter, const char *kind,
                          gw_value usual) {
    if (gw_py_is_written(parameter)) {
        bool has_default = !gw_py_is_absent(usual);
        gw_py_append(run, list,
                     GW_PY_TUPLE_OF(run, gw_py_text(parameter->text), gw_py_new_text(kind), gw_py_bool(has_default),
                                    has_default ? usual : GW_PY_NONE));
    }
}

GW_PY_INTRINSIC(signature) {
    const gw_py_object *method = gw_py_as(in[0], GW_PY_IS_METHOD);
    const gw_py_object *function = gw_py_as(method ? method->method.function : in[0], GW_PY_IS_FUNCTION);
    gw_py_object *list = gw_py_new(run, GW_PY_IS_LIST);
    const gw_py_node *parameters = function ? gw_py_child(function->function.code.node, 0) : NULL;
    if (!parameters) {
        return gw_py_value(list);
    }
    uint32_t first_count = gw_py_child(parameters, 0)->count;
    uint32_t count = first_count + gw_py_child(parameters, 1)->count;
    uint32_t default_count = gw_py_child(parameters, 2)->count;
    const gw_value *defaults = function->function.defaults;
    for (uint32_t i = method != NULL; i < count; i++) {
        add_parameter(run, list,
                      gw_py_child(gw_py_child(parameters, i >= first_count), i < first_count ? i : i - first_count),
                      "positional", i + default_count >= count ? defaults[i + default_count - count] : GW_PY_ABSENT);
    }
    add_parameter(run, list, gw_py_child(parameters, 3), "*", GW_PY_ABSENT);
    for (uint32_t i = 0; i < gw_py_child(parameters, 4)->count; i++) {
        add_parameter(run, list, gw_py_child(gw_py_child(parameters, 4), i), "keyword", defaults[default_count + i]);
    }
    add_parameter(run, list, gw_py_child(parameters, 6), "**", GW_PY_ABSENT);
    return gw_py_value(list);
}

GW_PY_INTRINSIC(generator_context) {
    gw_py_object *manager = gw_py_new(run, GW_PY_IS_CONTEXT);
    manager->context = gw_py_as(in[0], GW_PY_IS_GENERATOR);
    return manager->context ? gw_py_value(manager) : in[0];
}

/* The scope of the code that called the built-in function. */
static gw_py_scope *callers_scope(gw_py_run *run) {
    const gw_py_frame *frame = run->frame;
    while (frame->outer && frame->scope->module == run->builtins) {
        frame = frame->outer;
    }
    return frame->scope;
}

GW_PY_INTRINSIC(globals) {
    return gw_py_attribute_view(run, callers_scope(run)->module);
}

/* Unlike a look at the module's `__dict__`, this runs none of its deferred definitions. */
GW_PY_INTRINSIC(global_names) {
    gw_py_object *module = gw_py_as(in[0], GW_PY_IS_MODULE);
    if (!module || module->module.is_model || module->module.starred.count) {
        return GW_PY_NONE;
    }
    gw_py_object *names = gw_py_new(run, GW_PY_IS_LIST);
    for (uint32_t i = 0; i < module->attributes.count; i++) {
        if (!gw_py_is_absent(module->attributes.entries[i].value)) {
            gw_py_append(run, names, module->attributes.entries[i].key);
        }
    }
    return gw_py_value(names);
}

GW_PY_INTRINSIC(locals) {
    const gw_py_scope *scope = callers_scope(run);
    if (!scope->outer) {
        return globals(run, in, context);
    }
    gw_py_object *copy = gw_py_new_mapping(run, GW_PY_IS_DICT);
    for (uint32_t i = 0; i < scope->variables->count; i++) {
        gw_py_mapping_set(run, copy, scope->variables->entries[i].key, scope->variables->entries[i].value);
    }
    return gw_py_value(copy);
}

/* For `eval` and `exec`. With a dict, the text's variables are its entries. */
GW_PY_INTRINSIC(run_text) {
    const gw_py_file *file = in[0].kind == GW_VALUE_TEXT ? gw_py_parse_text(run->setup.reader, in[0].text) : NULL;
    if (!file || !file->tree) {
        bool has_raised = file && gw_py_raise_if_awaited(run, "SyntaxError");
        return has_raised ? GW_PY_NONE
                          : gw_py_derive(run, gw_py_name.call, gw_py_unseen(run, "a text that is run as code"), in[0]);
    }
    gw_py_scope *scope = callers_scope(run);
    const gw_py_object *variables = gw_py_as(in[1], GW_PY_IS_DICT);
    if (variables) {
        scope = gw_py_scope_new(run, scope);
        scope->variables = variables->dict.table;
        scope->alive = variables->alive;
    }
    gw_py_frame frame;
    gw_py_push_frame(run, &frame, (gw_py_code){file->tree, file, scope}, "<text>");
    gw_value result = GW_PY_NONE;
    if (file->tree->count == 1 && gw_py_child(file->tree, 0)->kind == GW_PY_EXPRESSION) {
        result = gw_py_evaluate(run, gw_py_child(gw_py_child(file->tree, 0), 0));
    } else {
        gw_py_execute_block(run, file->tree);
    }
    gw_py_pop_frame(run);
    return result;
}

GW_PY_INTRINSIC(import_module) {
    return in[0].kind == GW_VALUE_TEXT ? gw_py_import(run, in[0].text)
                                       : gw_py_unseen(run, "a module whose name is not known");
}

GW_PY_INTRINSIC(imported_modules) {
    gw_py_object *view = gw_py_new(run, GW_PY_IS_DICT);
    view->alive = GW_ALWAYS;
    view->dict.table = &run->modules;
    return gw_py_value(view);
}

const gw_py_native gw_py_language_intrinsics[] = {
    {"unknown", "", unknown, 0, false},
    {"unknown_from", "how first second", unknown_from, 6, true},
    {"unseen", "name", unseen, 1, false},
    {"unseen_object", "name", unseen_object, 1, false},
    {"is_known", "value", is_known, 1, false},
    {"is_unseen", "value", is_unseen, 1, false},
    {"is_unseen_model", "value", is_unseen_model, 1, false},
    {"note", "message", note, 1, false},
    {"fail", "exception", fail, 0, false},
    {"is_printing", "", is_printing, 0, false},
    {"print", "text", print, 0, false},
    {"type_of", "value", type_of, 1, false},
    {"is_instance", "value classes", is_instance, 0, false},
    {"make_class", "name bases metaclass", make_class, 5, false},
    {"allocate", "cls", allocate, 1, false},
    {"instantiate", "cls arguments keywords", instantiate, 1, false},
    {"make_super", "cls instance", make_super, 3, false},
    {"bind", "function instance", bind, 0, false},
    {"get_attribute", "owner name default", get_attribute, 3, false},
    {"has_attribute", "owner name", has_attribute, 3, false},
    {"plain_attribute", "owner name", plain_attribute, 3, false},
    {"set_attribute", "owner name value", set_attribute, 2, false},
    {"store_attribute", "owner name value", store_attribute, 3, false},
    {"is_callable", "value", is_callable, 1, false},
    {"signature", "function", signature, 1, false},
    {"generator_context", "generator", generator_context, 1, false},
    {"globals", "", globals, 0, false},
    {"global_names", "module", global_names, 1, false},
    {"locals", "", locals, 0, false},
    {"run_text", "text variables", run_text, 3, false},
    {"import_module", "name", import_module, 1, false},
    {"imported_modules", "", imported_modules, 0, false},
    {0},
};
