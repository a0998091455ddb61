/* Tensors and their autograd graph, without any numbers. Each fact holds on the paths of its guard. */
#ifndef GRADWATCH_ANALYZER_TRAINING_GRAPH_H
#define GRADWATCH_ANALYZER_TRAINING_GRAPH_H

#include "analyzer/training/sim.h"

typedef struct gw_sim_tensor gw_sim_tensor;

/* What a tensor's numbers come from, as far as a rule cares. It passes from an op's inputs to its output. */
typedef struct {
    gw_guard by_rank;    /* data that differs between the ranks */
    gw_guard unreduced;  /* a gradient that was not averaged, */
    gw_sim_tensor *leaf; /* such as this one's */
} gw_sim_origin;

typedef struct gw_sim_write {
    gw_guard paths;
    uint32_t serial;
    gw_rule rule;     /* that it breaks if it hits a saved tensor */
    bool bumps;       /* the version, so that a backward raises */
    bool syncs;       /* it leaves all ranks with the same value */
    uint32_t counter; /* that it bumps */
    const gw_trail *trail;
    const struct gw_sim_write *older;
} gw_sim_write;

/* What a tensor shares with its views: memory and version. */
struct gw_sim_storage {
    gw_sim_write *writes;        /* newest first */
    gw_guard lost;               /* where unseen code has had hold of its model */
    const gw_sim_module *holder; /* of a parameter or a buffer */
    const char *name;
    gw_value wrapper; /* the DDP wrapper around its holder, or 0 */
    gw_sim_origin origin;
    gw_sim_tensor *gradient_of;
    gw_sim_storage *may_be;     /* for a reshape that is taken to copy, although it may not */
    gw_sim_storage *cast_from;  /* likewise for a change of type or device */
    bool is_bucket;             /* it holds the gradients of several leaves */
    gw_sim_finding *own_update; /* of a parameter: see gradients.c */
    gw_value *number;           /* of a tensor with one element, None where it is not known; or NULL */
    uint32_t stepped_alone_at;  /* the serial of the latest step that gave the parameter an unreduced gradient */
    bool is_restored;
    bool came_late;              /* into a model that was already wrapped */
    uint32_t counted_at;         /* in a finding's tensor_count, */
    const gw_trail *counted_for; /* which has this write */

    uint32_t judged_at; /* scratch for one backward: where a newer save already stands for this tensor */
    gw_guard judged[GW_RULE_RUNNING_STATS_UPDATE + 1];
};

typedef struct {
    gw_guard paths;
    gw_sim_node *node;
} gw_sim_edge;

typedef struct {
    gw_sim_storage *storage;
    gw_guard paths, read; /* `read`: where backward uses the value, and not only the version */
    uint32_t serial, counter;
} gw_sim_save;

struct gw_sim_node {
    uint32_t serial; /* edges lead to smaller ones */
    uint32_t edge_count, save_count;
    gw_sim_edge *edges;
    gw_sim_save *saves;
    gw_sim_tensor *leaf;
    const char *what;
    const gw_trail *trail, *forward;
    gw_guard records; /* where it has any edge */
    gw_guard holds;   /* where it has saved anything, so that a backward frees it */
    gw_guard freed;
    gw_guard cut;            /* where a fix that is being tried has taken it out of the graph */
    const gw_trail *run_by;  /* the latest backward through it */
    bool is_guessed;         /* it stands for unseen code, so a backward through it is not checked */
    bool additive;           /* its output is a linear function of its inputs */
    uint32_t newest_forward; /* the serial of the latest forward that its output's value comes from */

    gw_sim_origin origin;
    gw_sim_node *older;
    const gw_trail *checkpoint; /* the reentrant one that it was made in, which runs a backward of its own; or NULL */
    bool is_checkpoint;         /* it stands for such a one, whose inputs get their gradients from outside it */

    uint32_t mark; /* scratch for one backward */
    gw_guard reached, leads;
    const gw_trail *last_forward, *first_forward; /* that the gradient comes through */
};

typedef enum { GW_VIEW_WHOLE, GW_VIEW_MAY_BE_PART, GW_VIEW_PART } gw_view_extent;

struct gw_sim_tensor {
    gw_sim_storage *storage;
    gw_sim_node *node; /* NULL for a leaf that no op has used */
    gw_guard requires_grad, alive;
    gw_sim_tensor *base; /* of a view that shares its base's history */
    uint32_t rewrites;   /* of the history; a view is out of date if its base has more */
    uint32_t newest_forward;
    uint32_t counter;         /* of versions: 0 for that of its storage */
    uint32_t serial, used_at; /* when it was made, and last was an op's input */
    bool strided, is_stand_in;
    bool is_threshold;   /* it says whether some numbers are above or below a bound */
    bool was_waited_for; /* by a reducer, in vain */
    gw_view_extent extent;
    gw_guard is_shard; /* a view of a part that depends on the rank */
    void *own;         /* its evaluator's */

    gw_guard has_gradient, unreduced;
    gw_guard is_reduced, is_ready; /* a wrapper's reducer has taken it on; and has its gradient, for this reduction */
    uint32_t backward_serial, parts_combined; /* of the latest backward, and since then */
    gw_sim_tensor *gradient;
    const gw_trail *backward, *last_forward, *first_forward; /* that left the gradient */
};

gw_sim_tensor *gw_sim_tensor_new(gw_sim *sim);
/* Whether a value that is not a choice is known as a tensor. */
bool gw_sim_is_tensor(gw_value value);
/* The tensor that such a value stands for, or NULL. An unknown is a tensor that needs no gradient. */
gw_sim_tensor *gw_sim_tensor_of(gw_sim *sim, gw_value value);
/* The tensors that any value may be. */
void gw_sim_tensors_of(gw_sim *sim, gw_value value, gw_alternatives *tensors);
gw_guard gw_sim_requires_grad(gw_sim *sim, gw_value value);
void gw_sim_set_requires_grad(gw_sim *sim, gw_sim_tensor *tensor, gw_guard paths, gw_guard on);
gw_sim_node *gw_sim_history(gw_sim *sim, gw_sim_tensor *tensor);

/* The current paths on which its numbers differ between the ranks, and so does what `.item()` gives. */
gw_guard gw_sim_by_rank(gw_sim *sim, gw_value tensor);
/* Says on which of the current paths they do: where its seed, file or shard comes from the rank. */
void gw_sim_set_by_rank(gw_sim *sim, gw_value tensor, gw_guard on);
/* A number that is read from the tensor. It is the same unknown for the same `question` until the tensor is written. */
gw_value gw_sim_read_number(gw_sim *sim, gw_value tensor, gw_value question);

/* An op makes a node, gives it all its inputs, and ends with gw_sim_output or gw_sim_overwrite. */
gw_sim_node *gw_sim_node_new(gw_sim *sim, const char *what);
void gw_sim_add_edge(gw_sim *sim, gw_sim_node *node, gw_sim_node *input, gw_guard paths);
/* The gradient flows to it on these paths. */
void gw_sim_add_input(gw_sim *sim, gw_sim_node *node, gw_value input, gw_guard paths);
void gw_sim_add_save(gw_sim *sim, gw_sim_node *node, gw_value tensor, gw_guard paths, gw_guard read);
gw_value gw_sim_output(gw_sim *sim, gw_sim_node *node);
void gw_sim_overwrite(gw_sim *sim, gw_sim_node *node, gw_value target);
/* After an overwrite that keeps nothing of the old numbers, as copy_ or zero_ does. `source` may be a number. */
void gw_sim_replaced(gw_sim *sim, gw_value target, gw_value source);

void gw_sim_write_storage(gw_sim *sim, gw_sim_storage *storage, gw_guard paths, gw_rule rule, bool bumps);
void gw_sim_write_tensor(gw_sim *sim, gw_value tensor, gw_rule rule, bool bumps);

typedef struct {
    bool detach, strided, may_copy;
    gw_view_extent extent;
    gw_guard is_shard;
    bool own_counter; /* as `.data`: its writes do not bump the source, nor those of the source it */
} gw_view_kind;

gw_value gw_sim_view(gw_sim *sim, gw_value tensor, gw_view_kind kind);
gw_value gw_sim_clone(gw_sim *sim, gw_value tensor);
/* The part of `paths` on which a fact about this tensor can be trusted. */
gw_guard gw_sim_trusted(gw_sim *sim, const gw_sim_storage *storage, gw_guard paths);

struct gw_backward_request {
    GArray *roots;          /* of gw_sim_edge */
    const gw_value *inputs; /* whose gradients alone are asked for; or none */
    size_t input_count;
    bool accumulates; /* into the inputs, which otherwise get no gradient */
    gw_guard retain, create;
    bool reaches_all; /* for a trial: the loss depends on every parameter */
};

void gw_sim_add_roots(gw_sim *sim, GArray *roots, gw_value loss);
/* The nodes that the roots lead to, in the order in which a backward runs them, each with `reached` set. */
GPtrArray *gw_sim_plan_backward(gw_sim *sim, const GArray *roots);
/* Checks the saves, then leaves gradients and reduces them. Returns what stands for any input's gradient. */
gw_value gw_sim_backward(gw_sim *sim, const gw_backward_request *request);

#endif
