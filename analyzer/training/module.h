/* Modules, DDP wrappers and optimizers. */
#ifndef GRADWATCH_ANALYZER_TRAINING_MODULE_H
#define GRADWATCH_ANALYZER_TRAINING_MODULE_H

#include "analyzer/training/graph.h"

typedef enum {
    GW_MODULE_LAYER,
    GW_MODULE_CUSTOM,
    GW_MODULE_SEQUENTIAL,
    GW_MODULE_WRAPPER, /* its one child is the wrapped module */
    GW_MODULE_OPAQUE,  /* made by unseen code: it has a parameter, and probably a buffer that its forward saves */
} gw_module_kind;

typedef struct {
    gw_member_kind kind;
    const char *name; /* NULL if it is not known */
    gw_value value;   /* 0 on the paths that lack it */
} gw_sim_member;

/* A module or a tensor somewhere under a module, on some of the current paths. */
typedef struct {
    void *pointer;
    gw_guard paths;
} gw_sim_part;

struct gw_sim_module {
    gw_module_kind kind;
    uint32_t serial;
    const gw_trail *made;
    gw_guard alive, training, synchronized;
    gw_value type;
    gw_sim_module *parent; /* the first one */
    const char *name;      /* in the parent */
    gw_sim_member *members;
    uint32_t member_count;
    bool is_busy; /* against cycles */

    gw_value user;
    void *own; /* its evaluator's */

    struct {
        gw_guard broadcasts, grad_sync, broadcast_due, armed, lost;
        gw_guard static_graph;
        gw_guard finds_unused; /* set by the evaluator, after wrapping */
        bool reduces_all;      /* for a trial: also parameters that were frozen or absent at the wrapping */
        bool is_joined;        /* ranks that finish early stand in for its collectives */
        bool averages_weights; /* the job does so itself, after steps on each rank's own gradients */
        gw_guard failed;       /* a backward through it has raised an error */
        gw_guard reached;      /* by the backward that is running */
        GArray *parameters;    /* of gw_sim_part: those that it reduces */
        const gw_trail *reduced_by;
        uint32_t reduced_at;
        uint32_t forward_serial, armed_at; /* of its latest forward, and of the one that armed it */
        gw_guard unfinished,
            was_reported;   /* the reducer has some gradients, and waits for others; a step has said so */
        const char *unused; /* their names */
        unsigned unused_facts;
        const gw_sim_tensor *first_ready;
    } ddp;
};

typedef struct {
    GArray *parameters; /* of gw_sim_part */
} gw_sim_optimizer;

gw_sim_module *gw_sim_module_new(gw_sim *sim, gw_module_kind kind);
gw_sim_module *gw_sim_opaque_module(gw_sim *sim);
/* The module that a value which is not a choice stands for, or NULL. An unknown is an opaque one, with a note. */
gw_sim_module *gw_sim_module_of(gw_sim *sim, gw_value value);
/* Replaces a member of that kind and name, on the current paths; with 0 or None, it is then absent. */
void gw_sim_add_member(gw_sim *sim, gw_sim_module *module, gw_member_kind kind, const char *name, gw_value value);
/* The module itself and all below it, or their parameters or buffers, in PyTorch's order. */
GArray *gw_sim_modules_under(gw_sim *sim, gw_value module);
GArray *gw_sim_tensors_under(gw_sim *sim, gw_value module, gw_member_kind kind);
/* Keeps an array until the run is over. */
GArray *gw_sim_keep(gw_sim *sim, GArray *array);
/* From the model's root, or from `root` if that is above it. NULL if it is not known. */
char *gw_sim_qualified_name(const gw_sim_module *holder, const char *name, const gw_sim_module *root);

/* These take one module. `name` may be qualified, or NULL if it is not known. */
gw_value gw_sim_find_member(gw_sim *sim, gw_sim_module *module, gw_member_kind kind, const char *name);
gw_value gw_sim_member_at(gw_sim *sim, gw_sim_module *module, gw_member_kind kind, gw_value index, bool named);
gw_value gw_sim_count_members(gw_sim *sim, gw_sim_module *module, gw_member_kind kind);

gw_value gw_sim_forward(gw_sim *sim, gw_value module, const gw_value *inputs, size_t count);
/* For an evaluator that runs a forward itself. The second takes what the first returned. */
const gw_trail *gw_sim_begin_forward(gw_sim *sim);
void gw_sim_end_forward(gw_sim *sim, const gw_trail *outer);
void gw_sim_write_members(gw_sim *sim, gw_value module, gw_member_kind kind, gw_rule rule);

typedef enum { GW_MODE_TRAINING, GW_MODE_SYNCHRONIZED } gw_module_mode;
/* For the module and all below it. */
void gw_sim_set_mode(gw_sim *sim, gw_value module, gw_module_mode mode, gw_guard on);

/* NULL for another module, which is a misuse unless the analysis did not see it being made. */
gw_sim_module *gw_sim_as_wrapper(gw_sim *sim, gw_sim_module *module);
void gw_sim_set_grad_sync(gw_sim *sim, gw_value wrapper, gw_guard on);
gw_value gw_sim_wrap(gw_sim *sim, gw_value module, gw_guard broadcasts);
/* The same with these gw_sim_parts, in place of all that the module holds. They are copied. */
gw_value gw_sim_wrap_parts(gw_sim *sim, gw_value module, const GArray *parameters, const GArray *buffers,
                           gw_guard broadcasts);
/* Around the forward of the wrapped module, and inside gw_sim_begin_forward. */
void gw_sim_before_forward(gw_sim *sim, gw_sim_module *wrapper);
void gw_sim_after_forward(gw_sim *sim, gw_sim_module *wrapper);
/* The first that the tensor has on any of these paths, or NULL. */
gw_sim_module *gw_sim_wrapper_of(gw_sim *sim, const gw_sim_storage *storage, gw_guard paths);
/* At the end of a backward that reached the wrapper's parameters. `is_whole`: the analysis knows all that it reached.
 */
void gw_sim_reduce(gw_sim *sim, gw_sim_module *wrapper, bool is_whole);

/* The tensors that a tensor, a module's parameters or an optimizer's come to. */
void gw_sim_add_parameters(gw_sim *sim, GArray *parts, gw_value owner);
void gw_sim_step(gw_sim *sim, gw_value optimizer);
void gw_sim_zero_grad(gw_sim *sim, gw_value owner);
/* These take gw_sim_parts, and act on the current paths. */
void gw_sim_step_parts(gw_sim *sim, const GArray *parameters, bool bumps);
/* The gradients become None on `to_none`, and zeros elsewhere. A step still writes a parameter with zeros. */
void gw_sim_zero_parts(gw_sim *sim, const GArray *parameters, gw_guard to_none);
/* 0 on the paths that have none. */
gw_value gw_sim_gradient(gw_sim *sim, gw_value tensor);
/* `tensor.grad = gradient`, which may be 0 or None. */
void gw_sim_set_gradient(gw_sim *sim, gw_value tensor, gw_value gradient);

/* Whether a collective of the job's own may have had this leaf's latest gradient. */
bool gw_sim_may_have_combined(const gw_sim *sim, const gw_sim_tensor *leaf);
/* `tensor.data = ...`, which overwrites nothing. */
void gw_sim_rebound(gw_sim *sim, gw_value tensor);

/* What the job's own collectives do to a tensor, which may be a gradient. Call them after any write. */
void gw_sim_reduced_by_hand(gw_sim *sim, gw_value tensor); /* it is all-reduced in place */
void gw_sim_gathered(gw_sim *sim, gw_value tensor);        /* it goes into an all-gather */
void gw_sim_made_equal(gw_sim *sim, gw_value tensor);      /* it is broadcast, or comes out of an all-gather */

#endif
