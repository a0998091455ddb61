/* Reading and setting attributes, with descriptors and `__getattr__`. */
#include "analyzer/python/evaluator/evaluate.h"

#include <string.h>

static gw_value member_from(gw_py_run *run, const gw_py_object *class_, uint32_t first, const char *name) {
    for (uint32_t i = first; class_ && i < class_->class_.order_count; i++) {
        const gw_value *found = gw_py_find(&class_->class_.order[i]->attributes, gw_py_text(name));
        if (found && !gw_py_is_absent(*found)) {
            return gw_narrow(GW_PY_SPACE(run), *found);
        }
    }
    return GW_PY_ABSENT;
}

gw_value gw_py_class_member(gw_py_run *run, const gw_py_object *class_, const char *name) {
    return member_from(run, class_, 0, name);
}

static bool is_method(gw_value member, bool is_on_tensor) {
    return gw_py_as_either(member, GW_PY_IS_FUNCTION, GW_PY_IS_NATIVE) ||
           (is_on_tensor && gw_py_as(member, GW_PY_IS_OP));
}

static gw_value descriptor_method(gw_py_run *run, gw_value member, const char *name) {
    const gw_py_object *instance = gw_py_as(member, GW_PY_IS_INSTANCE);
    return instance ? gw_py_class_member(run, instance->type, name) : GW_PY_ABSENT;
}

/* `self` is None for a member that is read from its class. */
typedef struct {
    gw_value self, class_;
} binding;

static gw_value bind_member(gw_py_run *run, const gw_value *member, const void *context) {
    const binding *b = context;
    if (is_method(*member, b->self.kind == GW_VALUE_TENSOR) && b->self.kind != GW_VALUE_NONE) {
        gw_py_object *method = gw_py_new(run, GW_PY_IS_METHOD);
        method->method.function = *member;
        method->method.self = b->self;
        return gw_py_value(method);
    }
    gw_value getter = descriptor_method(run, *member, gw_py_name.get);
    return gw_py_is_absent(getter) ? *member : GW_PY_CALL(run, getter, *member, b->self, b->class_);
}

static gw_value bind(gw_py_run *run, gw_value member, gw_value self, const gw_py_object *class_) {
    return gw_py_each(run, member, bind_member, &(binding){self, class_ ? gw_py_value(class_) : GW_PY_NONE});
}

static gw_value type_member(gw_py_run *run, gw_value owner, const char *name) {
    gw_value member = gw_py_class_member(run, gw_py_type_of(run, owner), name);
    return gw_py_is_absent(member) && owner.kind == GW_VALUE_TENSOR ? gw_py_find_tensor_op(run, name) : member;
}

gw_value gw_py_special(gw_py_run *run, gw_value owner, const char *name) {
    gw_value member = type_member(run, owner, name);
    return gw_py_is_absent(member) ? member : bind(run, member, owner, gw_py_type_of(run, owner));
}

static const gw_py_object *holder_of(gw_value owner) {
    if (owner.kind == GW_VALUE_TENSOR) {
        return ((const gw_sim_tensor *)owner.pointer)->own;
    }
    return owner.kind == GW_VALUE_OBJECT ? owner.pointer : NULL;
}

static gw_value own_attribute(gw_py_run *run, gw_value owner, const char *name) {
    const gw_py_object *holder = holder_of(owner);
    const gw_value *found = holder ? gw_py_find(&holder->attributes, gw_py_text(name)) : NULL;
    return found ? gw_narrow(GW_PY_SPACE(run), *found) : GW_PY_ABSENT;
}

bool gw_py_find_method(gw_py_run *run, gw_value owner, const char *name, gw_value *function) {
    if (owner.kind == GW_VALUE_CHOICE) {
        *function = gw_py_tensor_paths(run, owner) == GW_PY_PATH(run) ? gw_py_tensor_member(run, name) : GW_PY_ABSENT;
        return is_method(*function, true);
    }
    if (gw_py_as_either(owner, GW_PY_IS_CLASS, GW_PY_IS_MODULE) || gw_py_as(owner, GW_PY_IS_SUPER) ||
        name == gw_py_name.new_ || !gw_py_is_absent(own_attribute(run, owner, name))) {
        return false;
    }
    *function = type_member(run, owner, name);
    return is_method(*function, owner.kind == GW_VALUE_TENSOR);
}

static gw_value class_property(gw_py_run *run, const gw_py_object *class_, const char *name) {
    if (name == gw_py_name.name || name == gw_py_name.qualname) {
        return gw_py_text(class_->class_.name);
    }
    if (name == gw_py_name.module && class_->class_.code.scope) {
        return gw_py_text(class_->class_.code.scope->module->module.name);
    }
    if (name != gw_py_name.mro) {
        return name == gw_py_name.bases ? class_->class_.bases : GW_PY_ABSENT;
    }
    gw_py_object *order = gw_py_new(run, GW_PY_IS_TUPLE);
    for (uint32_t i = 0; i < class_->class_.order_count; i++) {
        gw_py_append(run, order, gw_py_value(class_->class_.order[i]));
    }
    return gw_py_value(order);
}

static gw_value method_property(gw_py_run *run, const gw_py_object *method, const char *name) {
    if (strcmp(name, "__self__") == 0) {
        return method->method.self;
    }
    return strcmp(name, "__func__") == 0 ? method->method.function : gw_py_lookup(run, method->method.function, name);
}

static gw_value bound_property(const gw_py_object *range, const char *name) {
    static const char *const names[] = {"start", "stop", "step"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            return range->bounds[i];
        }
    }
    return GW_PY_ABSENT;
}

/* What CPython keeps outside of any dict. */
static gw_value built_in_property(gw_py_run *run, gw_value owner, const char *name) {
    gw_py_object *object = owner.kind == GW_VALUE_OBJECT ? owner.pointer : NULL;
    if (name == gw_py_name.class_) {
        return gw_py_type_of(run, owner) ? gw_py_value(gw_py_type_of(run, owner)) : GW_PY_ABSENT;
    }
    if (!object || object->kind == GW_PY_IS_CONSTANT) {
        return GW_PY_ABSENT;
    }
    if (name == gw_py_name.dict) {
        return gw_py_attribute_view(run, object);
    }
    const gw_py_code *code = object->kind == GW_PY_IS_FUNCTION ? &object->function.code : NULL;
    if (code && (name == gw_py_name.name || name == gw_py_name.qualname)) {
        return code->node->has_text ? gw_py_text(code->node->text) : gw_py_new_text("<lambda>");
    }
    if (code && name == gw_py_name.module) {
        return gw_py_text(code->scope->module->module.name);
    }
    if (gw_py_as_either(owner, GW_PY_IS_RANGE, GW_PY_IS_SLICE)) {
        return bound_property(object, name);
    }
    return object->kind == GW_PY_IS_CLASS    ? class_property(run, object, name)
           : object->kind == GW_PY_IS_METHOD ? method_property(run, object, name)
                                             : GW_PY_ABSENT;
}

static gw_value from_unknown_base(gw_py_run *run, const gw_py_object *class_, gw_value owner, const char *name) {
    const gw_value *base = class_ ? class_->class_.unknown_base : NULL;
    return base ? gw_py_unknown_attribute(run, gw_py_derive(run, gw_py_name.super, *base, owner), name) : GW_PY_ABSENT;
}

static gw_value lookup_after(gw_py_run *run, const gw_py_object *proxy, const char *name) {
    gw_value self = proxy->method.self;
    gw_py_object *start = gw_py_as(proxy->method.function, GW_PY_IS_CLASS);
    gw_py_object *as_class = gw_py_as(self, GW_PY_IS_CLASS);
    bool is_on_class = as_class && gw_py_inherits(as_class, start);
    gw_py_object *class_ = is_on_class ? as_class : gw_py_type_of(run, self);
    class_ = gw_py_inherits(class_, start) ? class_ : start;
    uint32_t position = 0;
    while (class_ && class_->class_.order[position++] != start) {
    }
    gw_value member = member_from(run, class_, position, name);
    if (gw_py_is_absent(member) && self.kind == GW_VALUE_TENSOR) {
        member = gw_py_find_tensor_op(run, name);
    }
    if (gw_py_is_absent(member)) {
        return from_unknown_base(run, class_, self, name);
    }
    return bind(run, member, is_on_class || name == gw_py_name.new_ ? GW_PY_NONE : self, class_);
}

static gw_value lookup_on_class(gw_py_run *run, gw_py_object *class_, const char *name) {
    gw_value member = gw_py_class_member(run, class_, name);
    if (gw_py_is_absent(member) && gw_py_inherits(class_, run->types[GW_PY_TYPE_TENSOR])) {
        member = gw_py_find_tensor_op(run, name);
    }
    if (!gw_py_is_absent(member)) {
        return bind(run, member, GW_PY_NONE, class_);
    }
    member = built_in_property(run, gw_py_value(class_), name);
    return gw_py_is_absent(member) ? gw_py_special(run, gw_py_value(class_), name) : member;
}

gw_value gw_py_lookup_plainly(gw_py_run *run, gw_value owner, const char *name) {
    if (gw_py_as(owner, GW_PY_IS_CLASS)) {
        return lookup_on_class(run, owner.pointer, name);
    }
    gw_value own = own_attribute(run, owner, name);
    gw_guard others = gw_py_restrict(run, gw_py_where(run, own, GW_PY_ABSENT));
    gw_value inherited = GW_PY_ABSENT;
    if (GW_PY_PATH(run) != GW_NEVER) {
        inherited = built_in_property(run, owner, name);
        inherited = gw_py_is_absent(inherited) ? gw_py_special(run, owner, name) : inherited;
    }
    gw_py_rejoin(run, others);
    return gw_py_or_else(run, own, inherited);
}

static gw_value fall_back(gw_py_run *run, gw_value owner, const char *name) {
    const gw_py_object *class_ = gw_py_as(owner, GW_PY_IS_CLASS) ? owner.pointer : gw_py_type_of(run, owner);
    gw_value hook = gw_py_special(run, owner, gw_py_name.getattr);
    if (gw_py_is_absent(hook) || g_str_has_prefix(name, "__")) {
        return from_unknown_base(run, class_, owner, name);
    }
    gw_py_handler handler;
    gw_py_await(run, &handler, "AttributeError");
    gw_value found = GW_PY_CALL(run, hook, gw_py_text(name));
    gw_guard missing = gw_py_stop_awaiting(run, &handler);
    gw_py_rejoin(run, missing);
    if (missing == GW_NEVER) {
        return found;
    }
    gw_value instead = from_unknown_base(run, class_, owner, name);
    return missing == GW_PY_PATH(run) ? instead : gw_choose(GW_PY_SPACE(run), missing, instead, found);
}

static gw_value lookup_one(gw_py_run *run, const gw_value *owner, const void *name) {
    if (owner->kind == GW_VALUE_UNKNOWN) {
        return gw_py_unknown_attribute(run, *owner, name);
    }
    if (gw_py_as(*owner, GW_PY_IS_SUPER)) {
        return lookup_after(run, owner->pointer, name);
    }
    if (gw_py_as(*owner, GW_PY_IS_MODULE) && name != gw_py_name.dict) {
        return gw_py_module_member(run, owner->pointer, name);
    }
    gw_value found = gw_py_lookup_plainly(run, *owner, name);
    gw_guard missing = gw_py_where(run, found, GW_PY_ABSENT);
    if (missing == GW_NEVER) {
        return found;
    }
    gw_guard others = gw_py_restrict(run, missing);
    gw_value instead = fall_back(run, *owner, name);
    gw_py_rejoin(run, others);
    return gw_py_or_else(run, found, instead);
}

gw_value gw_py_lookup(gw_py_run *run, gw_value owner, const char *name) {
    return gw_py_each(run, owner, lookup_one, name);
}

gw_value gw_py_without_none(gw_py_run *run, gw_value value) {
    gw_guard none = value.kind == GW_VALUE_CHOICE ? gw_py_where(run, value, GW_PY_NONE) : GW_NEVER;
    if (none == GW_NEVER || none == GW_PY_PATH(run)) {
        return none == GW_NEVER ? value : GW_PY_NONE;
    }
    gw_guard others = gw_py_restrict(run, none);
    if (!gw_py_raise_if_awaited(run, "AttributeError")) {
        gw_sim_abandon(&run->sim, none);
    }
    gw_py_rejoin(run, others);
    return gw_simplify(GW_PY_SPACE(run), value);
}

/* A missing attribute more likely shows a gap in a model, or in what the analysis knows, than a crash. */
static gw_value attribute_of_one(gw_py_run *run, const gw_value *owner, const void *name) {
    gw_value found = lookup_one(run, owner, name);
    gw_guard missing = gw_py_where(run, found, GW_PY_ABSENT);
    if (missing == GW_NEVER) {
        return found;
    }
    gw_guard others = gw_py_restrict(run, missing);
    if (!gw_py_raise_if_awaited(run, "AttributeError") && others != GW_NEVER) {
        gw_sim_abandon(&run->sim, missing);
    }
    gw_py_rejoin(run, others);
    return others == GW_NEVER ? gw_py_missing_attribute(run, *owner, name) : gw_simplify(GW_PY_SPACE(run), found);
}

gw_value gw_py_attribute(gw_py_run *run, gw_value owner, const char *name) {
    return gw_py_each(run, gw_py_without_none(run, owner), attribute_of_one, name);
}

void gw_py_store_attribute(gw_py_run *run, gw_value owner, const char *name, gw_value value) {
    bool is_class = gw_py_as(owner, GW_PY_IS_CLASS) != NULL;
    gw_value member = is_class ? GW_PY_ABSENT : gw_py_class_member(run, gw_py_type_of(run, owner), name);
    gw_value setter = descriptor_method(run, member, gw_py_name.set);
    if (!gw_py_is_absent(setter)) {
        if (!gw_py_is_absent(value)) {
            GW_PY_CALL(run, setter, member, owner, value);
        }
        return;
    }
    gw_py_object *holder = owner.kind == GW_VALUE_TENSOR    ? gw_py_tensor_object(run, owner.pointer)
                           : owner.kind == GW_VALUE_UNKNOWN ? gw_py_make_stand_in(run, owner)
                                                            : (gw_py_object *)holder_of(owner);
    if (!holder || holder->kind == GW_PY_IS_CONSTANT || holder->kind == GW_PY_IS_OP) { /* all runs share these */
        return;
    }
    if (name == gw_py_name.dict && gw_py_as(value, GW_PY_IS_DICT) && holder->kind == GW_PY_IS_DICT) {
        gw_py_mapping_update(run, gw_py_attribute_view(run, holder).pointer, value);
        ((gw_py_object *)value.pointer)->dict.table = &holder->attributes; /* as in `self.__dict__ = self` */
    } else if (name == gw_py_name.dict) {
        gw_py_mapping_update(run, gw_py_attribute_view(run, holder).pointer, value);
    } else if (name == gw_py_name.class_ && gw_py_as(value, GW_PY_IS_CLASS)) {
        holder->type = value.pointer;
    } else if ((is_class || holder->kind == GW_PY_IS_MODULE) && !gw_py_is_absent(value)) {
        gw_py_bind(run, &holder->attributes, name, value, holder->alive);
    } else {
        gw_py_store(run, gw_py_slot(run, &holder->attributes, gw_py_text(name)), value, holder->alive);
    }
    if (holder->kind == GW_PY_IS_INSTANCE && holder->layer) {
        gw_py_update_member(run, holder, name, value);
    }
}

static gw_value set_one(gw_py_run *run, const gw_value *values, const void *name) {
    gw_value owner = values[0];
    if (owner.kind == GW_VALUE_UNKNOWN && gw_py_is_tensor_attribute(run, owner, name)) {
        owner = gw_py_tensors(run, owner, true);
    }
    gw_value hook = gw_py_class_member(run, gw_py_type_of(run, owner), gw_py_name.setattr);
    if (gw_py_is_absent(hook) || gw_py_as(hook, GW_PY_IS_NATIVE) || gw_py_is_absent(values[1])) {
        gw_py_store_attribute(run, owner, name, values[1]);
    } else {
        GW_PY_CALL(run, gw_py_special(run, owner, gw_py_name.setattr), gw_py_text(name), values[1]);
    }
    return GW_PY_NONE;
}

void gw_py_set_attribute(gw_py_run *run, gw_value owner, const char *name, gw_value value) {
    gw_py_spread(run, (gw_value[]){owner, value}, (gw_py_spreading){set_one, name, 2, 1, 0});
}
