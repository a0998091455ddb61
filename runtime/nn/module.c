/* A module's life, its mode and its forward. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/autograd/node.h"
#include "runtime/core/site.h"
#include "runtime/core/trace.h"
#include "runtime/nn/tree.h"

/* Type names live as long as the process, with a count that tells two models of one type apart. */
typedef struct module_type {
    SLIST_ENTRY(module_type) link;
    int64_t instances;
    char name[];
} module_type;

static SLIST_HEAD(, module_type) types = SLIST_HEAD_INITIALIZER(types);
static pthread_mutex_t types_lock = PTHREAD_MUTEX_INITIALIZER;

static module_type *find_or_add_type(const char *name) {
    module_type *type;
    SLIST_FOREACH(type, &types, link) {
        if (strcmp(type->name, name) == 0) {
            return type;
        }
    }
    size_t bytes = strlen(name) + 1;
    type = gw_calloc(1, sizeof *type + bytes);
    if (type) {
        memcpy(type->name, name, bytes);
        SLIST_INSERT_HEAD(&types, type, link);
    }
    return type;
}

static bool set_type(gw_module *module, const char *name) {
    pthread_mutex_lock(&types_lock);
    module_type *type = find_or_add_type(name);
    int64_t ordinal = type ? ++type->instances : 0;
    pthread_mutex_unlock(&types_lock);
    if (!type) {
        return false;
    }
    module->type_name = type->name;
    snprintf(module->label, sizeof module->label, ordinal == 1 ? "%.100s" : "%.100s#%" PRId64, name, ordinal);
    return true;
}

static void destroy_module(gw_object *object) {
    gw_module *module = (gw_module *)object;
    if (module->state && module->kind->destroy) {
        module->kind->destroy(module->state);
    }
    gw_members_free(module);
    gw_tensor_lists_free(module);
    gw_unref(module->load_report);
    free(module->state);
    module->state = NULL;
}

static void describe_module(const gw_handle *ended, char *text, size_t size) {
    snprintf(text, size, "a module (%s)", ((const gw_module *)ended)->type_name);
}

static gw_handle_kind module_kind = {.size = sizeof(gw_module),
                                     .destroy = destroy_module,
                                     .describe = describe_module,
                                     .how_to_keep = "make it outside that scope, or call gw_module_retain",
                                     .lock = PTHREAD_MUTEX_INITIALIZER};

gw_module *gw_module_create_named(const gw_module_class *kind, const char *type_name, size_t state_size) {
    gw_module *module = gw_running() ? gw_handle_new(&module_kind) : NULL;
    if (!module) {
        return NULL;
    }
    module->kind = kind;
    module->training = true;
    module->state = gw_calloc(1, state_size);
    if (!module->state || !set_type(module, type_name)) {
        gw_unref(module);
        return NULL;
    }
    return gw_scope_adopt(module);
}

gw_module *gw_module_create(const gw_module_class *kind, size_t state_size) {
    return gw_module_create_named(kind, kind->type_name, state_size);
}

void *gw_module_state(gw_module *module, const gw_module_class *kind) {
    return module && module->kind == kind ? module->state : NULL;
}

gw_module *gw_module_retain(gw_module *module) {
    return gw_handle_retain(module, "module");
}

void gw_module_release(gw_module *module) {
    gw_handle_release(module, "module");
}

const char *gw_module_type_name(gw_module *module) {
    return gw_given(module, "module") ? module->type_name : "";
}

static bool inputs_fit(const gw_module *module, gw_tensor *const *inputs, size_t count) {
    if (!module->kind->forward_many && count != 1) {
        return gw_fail(GW_ERR_ARGUMENT, "%s takes one input, but got %zu", module->type_name, count);
    }
    if (count > 0 && !gw_given(inputs, "inputs")) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!gw_given(inputs[i], "the input")) {
            return false;
        }
    }
    return true;
}

gw_tensor *gw_forward_many(gw_module *module, gw_tensor *const *inputs, size_t count) {
    if (!gw_given(module, "module") || !inputs_fit(module, inputs, count)) {
        return NULL;
    }
    const gw_module_class *kind = module->kind;
    if (gw_is_grad_enabled()) {
        atomic_fetch_add_explicit(&module->graph_forwards, 1, memory_order_relaxed);
    }
    if (gw_forward_enter() && !kind->wrapper) {
        gw_trace_event(GW_EVENT_FORWARD, gw_module_model(module), NULL, 0);
    }
    gw_tensor *output = kind->forward_many ? kind->forward_many(module, inputs, count, module->state)
                                           : kind->forward(module, inputs[0], module->state);
    gw_forward_leave();
    if (!output) {
        gw_fail(GW_ERR_STATE, "the forward of %s returned NULL", module->type_name);
        return NULL;
    }
    return gw_given(output, "the forward's result") ? output : NULL;
}

gw_tensor *gw_forward(gw_module *module, gw_tensor *x) {
    return gw_forward_many(module, &x, 1);
}

gw_module *gw_module_holder(const gw_module *module) {
    return module->parent;
}

void gw_module_set_load_report(gw_module *module, void *report) {
    gw_unref(module->load_report);
    module->load_report = report;
}

void *gw_module_load_report(const gw_module *module) {
    return module->load_report;
}

uint64_t gw_module_graph_forwards(gw_module *module) {
    return module->graph_forwards;
}

static void set_training(gw_module *module, bool training) {
    module->training = training;
    for (size_t i = 0; i < gw_child_count(module); i++) {
        set_training(gw_child(module, i), training);
    }
}

void gw_train(gw_module *module) {
    if (gw_given(module, "module")) {
        set_training(module, true);
    }
}

void gw_eval(gw_module *module) {
    if (gw_given(module, "module")) {
        set_training(module, false);
    }
}

bool gw_module_is_training(gw_module *module) {
    return gw_given(module, "module") && module->training;
}

void gw_module_set_requires_grad(gw_module *module, bool on) {
    const gw_tensor_list *parameters = gw_module_tensors(module, GW_PARAMETERS);
    for (size_t i = 0; parameters && i < parameters->count; i++) {
        gw_set_requires_grad(parameters->tensors[i], on);
    }
}

void gw_module_zero_grad(gw_module *module) {
    const gw_tensor_list *parameters = gw_module_tensors(module, GW_PARAMETERS);
    for (size_t i = 0; parameters && i < parameters->count; i++) {
        gw_tensor_zero_grad(parameters->tensors[i]);
    }
}
