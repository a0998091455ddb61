/* The inside of a module, for the built-in layers and the DDP wrapper. */
#ifndef GRADWATCH_RUNTIME_NN_MODULE_H
#define GRADWATCH_RUNTIME_NN_MODULE_H

#include "gradwatch/nn.h"

/* What the modules of one kind share. It has static storage, and its address identifies the kind. */
typedef struct {
    const char *type_name;
    /* Set one of the two. `user` is the module's state. The inputs are not NULL. */
    gw_forward_fn *forward;
    gw_forward_many_fn *forward_many;
    /* Frees what the state points to, before the members are released. May be NULL. */
    gw_destructor_fn *destroy;
    /* The module has one child, "module", which adds nothing to qualified names and answers look-ups by name. */
    bool wrapper;
    /* The forward runs no code of the user's, so nothing else can have seen the tensors that it made. */
    bool self_contained;
} gw_module_class;

/* A new module in the innermost scope, with `state_size` zeroed bytes of state. Give it members with gw_module_add_*.
 */
gw_module *gw_module_create(const gw_module_class *kind, size_t state_size);
/* The state, or NULL (and no failure) if `module` is NULL or of another kind. */
void *gw_module_state(gw_module *module, const gw_module_class *kind);

/* The `model` of the trace: the label of the outermost module around this one that is not a wrapper. */
const char *gw_module_model(const gw_module *module);

gw_module *gw_module_holder(const gw_module *module); /* the first that took it as a child, or NULL */

/* A counted object of checkpoint/'s, which says what the latest load left out. The module takes over the reference. */
void gw_module_set_load_report(gw_module *module, void *report);
void *gw_module_load_report(const gw_module *module);

/* How many forwards of this module ran with grad enabled. */
uint64_t gw_module_graph_forwards(gw_module *module);

/* A tensor of this very module, or NULL (and no failure) if it has none of that name. */
gw_tensor *gw_own_parameter(const gw_module *module, const char *name);
gw_tensor *gw_own_buffer(const gw_module *module, const char *name);

typedef enum {
    GW_PARAMETERS, /* named_parameters() */
    GW_BUFFERS,    /* named_buffers() */
    GW_STATE_DICT, /* both, in state_dict()'s order, and a shared tensor under each of its names */
    GW_TENSOR_SET_COUNT
} gw_tensor_set;

/* Tensors of a module and all below it, with names relative to that module. */
typedef struct {
    size_t count;
    gw_tensor **tensors;
    char **names;
    uint64_t made_at; /* of a module's list: never 0, and changes whenever the list is made anew */
} gw_tensor_list;

void gw_tensor_list_clear(gw_tensor_list *list); /* frees the names and both arrays; the list holds no references */

/* Cached, so cheap enough for every forward. Valid until something is added to one of these modules. NULL on failure.
 */
const gw_tensor_list *gw_module_tensors(gw_module *module, gw_tensor_set set);

#endif
