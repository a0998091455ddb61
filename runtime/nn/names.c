/* Qualified names: those that tensors carry into messages and the trace, and the lists that callers iterate over. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/nn/tree.h"
#include "runtime/tensor/tensor.h"
#include "support/array.h"

/* Ticks whenever any module gains a member, so that a cached list is normally checked by one comparison. */
static atomic_uint_fast64_t tree_clock = 1;

/* The qualified name of a member of `holder`, whose own is `prefix`. The caller frees it. */
static char *member_path(const gw_module *holder, const char *prefix, const char *name) {
    char *path = NULL;
    const char *last = holder->kind->wrapper ? "" : name;
    if (asprintf(&path, "%s%s%s", prefix, prefix[0] && last[0] ? "." : "", last) < 0) {
        gw_fail_memory();
        return NULL;
    }
    return path;
}

static char *path_from_root(const gw_module *module) {
    if (!module->parent) {
        return gw_calloc(1, 1);
    }
    char *prefix = path_from_root(module->parent);
    char *path = prefix ? member_path(module->parent, prefix, module->name) : NULL;
    free(prefix);
    return path;
}

static bool has_members(const gw_module *module) {
    size_t count = 0;
    for (gw_member_kind kind = 0; kind < GW_MEMBER_KIND_COUNT; kind++) {
        count += module->members[kind].count;
    }
    return count > 0;
}

const char *gw_module_model(const gw_module *module) {
    const gw_module *model = module;
    while (model->kind->wrapper && gw_child_count(model) > 0) {
        model = gw_child(model, 0);
    }
    for (const gw_module *above = model->parent; above; above = above->parent) {
        model = above->kind->wrapper ? model : above;
    }
    /* The trace keeps every label, so a bare activation that is made anew in each step must not get a number. */
    return has_members(model) ? model->label : model->type_name;
}

static bool publish(const gw_module *holder, const char *prefix, gw_member_kind kind, const gw_member *member) {
    if (!member->primary) {
        return true;
    }
    char *path = member_path(holder, prefix, member->name);
    bool ok = path != NULL;
    if (ok && kind == GW_MEMBER_CHILD) {
        const gw_module *child = member->object;
        for (gw_member_kind inner = 0; inner < GW_MEMBER_KIND_COUNT; inner++) {
            for (size_t i = 0; ok && i < child->members[inner].count; i++) {
                ok = publish(child, path, inner, &child->members[inner].items[i]);
            }
        }
    } else if (ok) {
        gw_role role = kind == GW_MEMBER_BUFFER ? GW_ROLE_BUFFER : GW_ROLE_PARAMETER;
        ok = gw_tensor_set_name(member->object, role, gw_module_model(holder), path);
    }
    free(path);
    return ok;
}

bool gw_member_publish_names(gw_module *holder, gw_member_kind kind, const gw_member *member) {
    char *prefix = path_from_root(holder);
    bool ok = prefix && publish(holder, prefix, kind, member);
    free(prefix);
    return ok;
}

void gw_tree_changed(gw_module *module) {
    module->changed_at = ++tree_clock;
}

static bool changed_since(const gw_module *module, uint64_t time) {
    bool changed = module->changed_at > time;
    for (size_t i = 0; !changed && i < gw_child_count(module); i++) {
        changed = changed_since(gw_child(module, i), time);
    }
    return changed;
}

void gw_tensor_list_clear(gw_tensor_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->names[i]);
    }
    free(list->names);
    free(list->tensors);
    *list = (gw_tensor_list){0};
}

void gw_tensor_lists_free(gw_module *module) {
    for (gw_tensor_set set = 0; set < GW_TENSOR_SET_COUNT; set++) {
        gw_tensor_list_clear(&module->lists[set].list);
    }
}

typedef struct {
    gw_tensor_set set;
    gw_tensor_list *list;
    size_t tensor_capacity, name_capacity;
} list_builder;

static bool is_listed(const gw_tensor_list *list, const gw_tensor *x) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->tensors[i] == x) {
            return true;
        }
    }
    return false;
}

static bool list_members(list_builder *builder, const gw_module *module, const char *prefix, gw_member_kind kind) {
    gw_tensor_list *list = builder->list;
    for (size_t i = 0; i < module->members[kind].count; i++) {
        const gw_member *member = &module->members[kind].items[i];
        if (builder->set != GW_STATE_DICT && is_listed(list, member->object)) {
            continue;
        }
        if (!GW_RESERVE(list->tensors, builder->tensor_capacity, list->count + 1) ||
            !GW_RESERVE(list->names, builder->name_capacity, list->count + 1)) {
            return gw_fail_memory();
        }
        char *name = member_path(module, prefix, member->name);
        if (!name) {
            return false;
        }
        list->tensors[list->count] = member->object;
        list->names[list->count++] = name;
    }
    return true;
}

static bool list_tree(list_builder *builder, const gw_module *module, const char *prefix) {
    bool ok = (builder->set == GW_BUFFERS || list_members(builder, module, prefix, GW_MEMBER_PARAMETER)) &&
              (builder->set == GW_PARAMETERS || list_members(builder, module, prefix, GW_MEMBER_BUFFER));
    for (size_t i = 0; ok && i < gw_child_count(module); i++) {
        char *path = member_path(module, prefix, module->members[GW_MEMBER_CHILD].items[i].name);
        ok = path && list_tree(builder, gw_child(module, i), path);
        free(path);
    }
    return ok;
}

const gw_tensor_list *gw_module_tensors(gw_module *module, gw_tensor_set set) {
    if (!gw_given(module, "module")) {
        return NULL;
    }
    gw_cached_list *cached = &module->lists[set];
    uint64_t now = tree_clock;
    if (cached->valid_at == now) {
        return &cached->list;
    }
    if (cached->valid_at == 0 || changed_since(module, cached->valid_at)) {
        gw_tensor_list_clear(&cached->list);
        cached->valid_at = 0;
        list_builder builder = {.set = set, .list = &cached->list};
        if (!list_tree(&builder, module, "")) {
            return NULL;
        }
        cached->list.made_at = now;
    }
    cached->valid_at = now;
    return &cached->list;
}

static size_t count_of(gw_module *module, gw_tensor_set set) {
    const gw_tensor_list *list = gw_module_tensors(module, set);
    return list ? list->count : 0;
}

static const gw_tensor_list *list_with(gw_module *module, gw_tensor_set set, size_t index) {
    const gw_tensor_list *list = gw_module_tensors(module, set);
    if (list && index >= list->count) {
        gw_fail(GW_ERR_ARGUMENT, "index %zu is out of range for %zu %s", index, list->count,
                set == GW_BUFFERS ? "buffers" : "parameters");
        return NULL;
    }
    return list;
}

size_t gw_module_parameter_count(gw_module *module) {
    return count_of(module, GW_PARAMETERS);
}

gw_tensor *gw_module_parameter_at(gw_module *module, size_t index) {
    const gw_tensor_list *list = list_with(module, GW_PARAMETERS, index);
    return list ? list->tensors[index] : NULL;
}

const char *gw_module_parameter_name(gw_module *module, size_t index) {
    const gw_tensor_list *list = list_with(module, GW_PARAMETERS, index);
    return list ? list->names[index] : "";
}

size_t gw_module_buffer_count(gw_module *module) {
    return count_of(module, GW_BUFFERS);
}

gw_tensor *gw_module_buffer_at(gw_module *module, size_t index) {
    const gw_tensor_list *list = list_with(module, GW_BUFFERS, index);
    return list ? list->tensors[index] : NULL;
}

const char *gw_module_buffer_name(gw_module *module, size_t index) {
    const gw_tensor_list *list = list_with(module, GW_BUFFERS, index);
    return list ? list->names[index] : "";
}
