/* Instances of torch.nn.Module. Each has a twin in the training model, which learns of its members as they are set. */
#include "analyzer/python/evaluator/evaluate.h"

#include "analyzer/training/unseen.h"

enum { DEEPEST_ESCAPE = 4 };

bool gw_py_is_module_class(gw_py_run *run, const gw_py_object *class_) {
    return class_->class_.order_count > 1 && class_->class_.order[1] == run->types[GW_PY_TYPE_LAYER];
}

gw_value gw_py_layer_of(const gw_sim_module *module) {
    return module->own ? gw_py_value(module->own) : module->user;
}

/* What is assigned to an attribute may be a tokenizer as well as a model, so its parameter is only a guess. */
static gw_sim_module *unseen_model(gw_py_run *run, gw_value unknown, bool is_certain) {
    gw_sim_module *module = unknown.term->stand_ins[GW_STAND_IN_MODULE];
    bool is_new = !module;
    if (is_new) {
        module = unknown.term->stand_ins[GW_STAND_IN_MODULE] = gw_sim_opaque_module(&run->sim);
        module->user = unknown;
        gw_py_object *stand_in = gw_py_make_stand_in(run, unknown);
        stand_in->stand_in.unseen =
            stand_in->stand_in.unseen ? stand_in->stand_in.unseen : "a model that was not seen being made";
        stand_in->stand_in.is_result = true;
    }
    gw_sim_tensor *parameter = module->members[0].value.pointer;
    if (is_new || parameter->requires_grad == run->sim.guess) {
        gw_sim_set_requires_grad(&run->sim, parameter, GW_ALWAYS, is_certain ? GW_ALWAYS : run->sim.guess);
    }
    return module;
}

static gw_value as_sim_module(gw_py_run *run, const gw_value *value, const void *context) {
    (void)context;
    const gw_py_object *instance = gw_py_as(*value, GW_PY_IS_INSTANCE);
    if (value->kind == GW_VALUE_UNKNOWN) {
        gw_sim_module *known = value->term->stand_ins[GW_STAND_IN_MODULE];
        return gw_reference(GW_VALUE_MODULE, known && known->parent ? known : unseen_model(run, *value, true));
    }
    return instance && instance->layer ? gw_reference(GW_VALUE_MODULE, instance->layer) : GW_PY_NONE;
}

gw_value gw_py_sim_modules(gw_py_run *run, gw_value value) {
    return gw_py_each(run, value, as_sim_module, NULL);
}

static bool has_member(const gw_sim_module *module, gw_member_kind kind, const char *name) {
    for (uint32_t i = 0; i < module->member_count; i++) {
        if (module->members[i].name == name && module->members[i].kind == kind) {
            return true;
        }
    }
    return false;
}

typedef struct {
    const gw_sim_module *holder;
    gw_member_kind kind;
    const char *name;
} membership;

static gw_value as_member(gw_py_run *run, const gw_value *value, const void *context) {
    const membership *m = context;
    bool is_parameter =
        value->kind == GW_VALUE_TENSOR && gw_py_inherits(gw_py_type_of(run, *value), run->types[GW_PY_TYPE_PARAMETER]);
    if (m->kind == GW_MEMBER_PARAMETER) {
        return is_parameter ? *value : GW_PY_NONE;
    }
    if (m->kind == GW_MEMBER_BUFFER) {
        return has_member(m->holder, m->kind, m->name) && !is_parameter ? gw_py_tensors(run, *value, true) : GW_PY_NONE;
    }
    if (value->kind != GW_VALUE_UNKNOWN) {
        return as_sim_module(run, value, NULL);
    }
    bool may_be_model =
        gw_py_is_unseen(*value) && gw_py_stand_in(*value)->stand_in.is_result && !gw_sim_is_tensor(*value);
    return may_be_model && !run->sim.forward ? gw_reference(GW_VALUE_MODULE, unseen_model(run, *value, false))
                                             : GW_PY_NONE;
}

void gw_py_update_member(gw_py_run *run, gw_py_object *layer, const char *name, gw_value value) {
    gw_guard path = GW_PY_PATH(run);
    gw_guard whole = gw_py_paths_within(run, layer->alive) == GW_ALWAYS ? layer->layer->alive : path;
    static const gw_member_kind kinds[] = {GW_MEMBER_PARAMETER, GW_MEMBER_BUFFER, GW_MEMBER_CHILD};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) && path != GW_NEVER; i++) {
        gw_value member = gw_py_each(run, value, as_member, &(membership){layer->layer, kinds[i], name});
        if (member.kind != GW_VALUE_NONE || has_member(layer->layer, kinds[i], name)) {
            GW_PY_PATH(run) = whole;
            gw_sim_add_member(&run->sim, layer->layer, kinds[i], name, member);
            GW_PY_PATH(run) = path;
        }
    }
}

static bool carries_gradient(const gw_sim_tensor *tensor) {
    return tensor->storage->gradient_of || tensor->storage->origin.unreduced != GW_NEVER;
}

static void escape(gw_py_run *run, gw_value value, int depth);

static gw_value escape_one(gw_py_run *run, const gw_value *value, const void *context) {
    int depth = *(const int *)context + 1;
    const gw_py_object *object = value->kind == GW_VALUE_OBJECT ? value->pointer : NULL;
    if (value->kind == GW_VALUE_TENSOR &&
        gw_py_inherits(gw_py_type_of(run, *value), run->types[GW_PY_TYPE_PARAMETER])) {
        gw_sim_lose_track(&run->sim, *value);
        run->last_escape = run->sim.trail;
    } else if (value->kind == GW_VALUE_TENSOR && carries_gradient(value->pointer)) {
        gw_sim_escape(&run->sim, *value, true);
    } else if (value->kind == GW_VALUE_TENSOR && !run->sim.forward) { /* it may be reduced in place */
        gw_sim_set_by_rank(&run->sim, *value, GW_NEVER);
        ((gw_sim_tensor *)value->pointer)->storage->number = NULL;
    } else if (object && object->kind == GW_PY_IS_INSTANCE && object->layer) {
        gw_sim_lose_track(&run->sim, gw_reference(GW_VALUE_MODULE, object->layer));
        run->last_escape = run->sim.trail;
    } else if (object && gw_py_as_sequence(*value)) {
        for (uint32_t i = 0; i < object->list.items.count; i++) {
            escape(run, object->list.items.items[i].value, depth);
        }
    } else if (object && (object->kind == GW_PY_IS_INSTANCE || object->kind == GW_PY_IS_DICT)) {
        const gw_py_table *table = object->kind == GW_PY_IS_DICT ? object->dict.table : &object->attributes;
        for (uint32_t i = 0; i < table->count; i++) {
            escape(run, table->entries[i].value, depth);
        }
    }
    return GW_PY_NONE;
}

static void escape(gw_py_run *run, gw_value value, int depth) {
    run->sim.space.cost++;
    if (depth <= DEEPEST_ESCAPE && value.kind >= GW_VALUE_OBJECT && gw_py_may_go_on(run)) {
        gw_py_each(run, value, escape_one, &depth);
    }
}

void gw_py_escape(gw_py_run *run, gw_value value) {
    if (run->sim.forward && gw_py_tensor_paths(run, value) == GW_PY_PATH(run)) {
        return; /* a kernel that gets a weight only reads it */
    }
    escape(run, value, 0);
}
