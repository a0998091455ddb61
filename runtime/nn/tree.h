/* The tree of modules, for the files that implement module.h. */
#ifndef GRADWATCH_RUNTIME_NN_TREE_H
#define GRADWATCH_RUNTIME_NN_TREE_H

#include "runtime/core/handle.h"
#include "runtime/nn/module.h"

typedef enum { GW_MEMBER_PARAMETER, GW_MEMBER_BUFFER, GW_MEMBER_CHILD, GW_MEMBER_KIND_COUNT } gw_member_kind;

typedef struct {
    char *name;
    void *object; /* a tensor or a module; the member holds a reference */
    bool primary; /* the first holder of a shared object, which gives it its name in messages and in the trace */
} gw_member;

typedef struct {
    gw_member *items;
    size_t count, capacity;
} gw_members;

typedef struct {
    gw_tensor_list list;
    uint64_t valid_at; /* the tree clock when the list was last known to be right; 0 for never */
} gw_cached_list;

struct gw_module {
    gw_handle handle;
    const gw_module_class *kind;
    const char *type_name;
    char label[128]; /* as a model: "ResNet", and "ResNet#2" for the next one that is made */
    bool training;
    atomic_uint_fast64_t graph_forwards;

    gw_members members[GW_MEMBER_KIND_COUNT];
    gw_module *parent; /* its primary holder; not a reference */
    const char *name;  /* in `parent` */
    uint64_t changed_at;
    gw_cached_list lists[GW_TENSOR_SET_COUNT];

    void *load_report;
    void *state;
};

gw_module *gw_module_create_named(const gw_module_class *kind, const char *type_name, size_t state_size);

static inline gw_module *gw_child(const gw_module *module, size_t index) {
    return module->members[GW_MEMBER_CHILD].items[index].object;
}

static inline size_t gw_child_count(const gw_module *module) {
    return module->members[GW_MEMBER_CHILD].count;
}

/* members.c */
void gw_members_free(gw_module *module);

/* names.c */
bool gw_member_publish_names(gw_module *holder, gw_member_kind kind, const gw_member *member);
void gw_tree_changed(gw_module *module);
void gw_tensor_lists_free(gw_module *module);

#endif
