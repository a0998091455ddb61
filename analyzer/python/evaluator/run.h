/* One run of one Python program, on all of its paths at once.
 *
 * The evaluator walks the syntax tree with the current paths in `sim.space.path`. A branch narrows them, and they are
 * joined again after it; what a branch assigns becomes a choice:
 *
 *     if args.ddp:                   # the paths are now those with --ddp
 *         model = DDP(model)
 *     model(x)                       # all paths; `model` is a choice, so each alternative is called on its own paths
 *
 * `return`, `break` and `raise` take the current paths away and keep them for the statement that they lead to.
 * Generators are not suspended: `yield` calls the loop or the `with` that consumes the value. */
#ifndef GRADWATCH_ANALYZER_PYTHON_EVALUATOR_RUN_H
#define GRADWATCH_ANALYZER_PYTHON_EVALUATOR_RUN_H

#include "analyzer/fixes/fixes.h"
#include "analyzer/python/evaluator/object.h"
#include "analyzer/python/evaluator/room.h"

typedef struct gw_py_loop gw_py_loop;
typedef struct gw_py_frame gw_py_frame;
typedef struct gw_py_ops gw_py_ops;

struct gw_py_scope {
    gw_py_table *variables; /* `own`, or the attributes of a module or a class */
    gw_py_table own;
    gw_py_table outside; /* the names that `global` or `nonlocal` declared, each with true for `global` */
    gw_py_scope *outer;
    gw_py_object *module;
    gw_py_object *class_; /* whose body it is */
    gw_guard alive;
    bool is_captured, is_comprehension;
};

/* Takes the elements of an iteration, one at a time, on the paths that have the element. */
typedef struct {
    void (*take)(gw_py_run *run, gw_value element, void *context);
    void *context;
} gw_py_consumer;

struct gw_py_frame {
    gw_py_frame *outer;
    const gw_py_file *file;
    gw_py_scope *scope;
    const char *name;
    const gw_py_node *function;         /* or the class or the module */
    const gw_py_node *statement, *node; /* being run; `node` is what a call is blamed on */
    const gw_py_consumer *consumer;     /* of a generator */
    const gw_trail *consumer_trail;
    gw_value result;
    gw_guard returned, broken, continued;
    uint32_t depth;
    uint32_t first_outcome; /* the run's count of outcomes when the statement began */
    bool is_calling;        /* and so the trail has its node */
};

/* A `try`, or the evaluator's own wait for the exception `name`. */
typedef struct gw_py_handler {
    struct gw_py_handler *outer;
    const gw_py_node *statement;
    const char *name;
    uint32_t depth; /* of its frame */
    uint32_t first_raised;
} gw_py_handler;

/* An option of the program that does not have one value on all paths. */
typedef struct {
    const char *name;
    gw_guard guard;
    gw_value value;
    bool is_default, is_needed;
} gw_py_option;

typedef enum { GW_PY_VARY_NOTHING, GW_PY_VARY_NEEDED, GW_PY_VARY_ALL } gw_py_variation;

typedef struct {
    gw_py_reader *reader;
    const gw_py_ops *ops;
    const gw_py_native *const *natives; /* tables that end with a nameless row; and NULL */
    const char *root, *current_folder, *script;
    const char *const *arguments; /* or NULL */
    gw_torch_range torch;
    gw_py_variation variation;
    bool defers_globals; /* of the project's modules, which makes a large library quick to enter */
    bool samples_loops;  /* also those that build layers, of which a few then stand for all */
    bool is_a_layer;     /* by itself, under a backward that the program does not have */
    bool alone;
    uint64_t budget, guard_budget;
    GHashTable *followed; /* the functions whose tests of unknowns go both ways; NULL for all */
    GHashTable *forgiven; /* the statements that are taken not to end the program; or NULL */
    GHashTable *hurried;  /* from comparisons to the bounds that are lowered there; NULL unless it runs in a hurry */
    gw_trial *trial;      /* or NULL */
    GString *printed;     /* for tests; or NULL */
} gw_py_setup;

typedef enum {
    GW_PY_TYPE_OBJECT = GW_PY_OBJECT_KINDS,
    GW_PY_TYPE_INT,
    GW_PY_TYPE_FLOAT,
    GW_PY_TYPE_STR,
    GW_PY_TYPE_BOOL,
    GW_PY_TYPE_NONE,
    GW_PY_TYPE_LAYER,
    GW_PY_TYPE_TENSOR,
    GW_PY_TYPE_PARAMETER,
    GW_PY_TYPE_COUNT,
} gw_py_type_index;

struct gw_py_run {
    gw_sim sim; /* first, so that the training model's callbacks find the run */
    gw_py_setup setup;
    gw_py_frame *frame;
    gw_py_handler *handler;
    gw_py_loop *loop;
    gw_py_scope *free_scopes;
    gw_py_items raised;   /* exceptions on their way to a handler */
    gw_py_items extended; /* the lists that grew in the running loops */
    gw_py_table modules, models;
    gw_py_table tuple_keys, numbered; /* see mappings.c and comparisons.c */
    gw_py_object *builtins;
    gw_py_object *types[GW_PY_TYPE_COUNT]; /* by gw_py_object_kind, and then by gw_py_type_index */
    GArray *options;                       /* of gw_py_option */
    GHashTable *entered;  /* from the user's functions and calls of `backward` that ran to their files */
    GHashTable *unparsed; /* the needed gw_py_files that do not parse */
    GHashTable *spine;    /* the functions that led to a backward or a collective */
    gw_py_table outcome_guards;
    gw_guard wished_outcome; /* of a test that goes one way */
    uint32_t outcomes;
    gw_guard checks_saves;
    uint32_t backwards, forwards, training_loops;
    const gw_trail *last_failure; /* the latest `raise` or exit, or where the budget ran out */
    const gw_py_node *fatal;      /* the user's statement that began the latest of those */
    unsigned handling;            /* how many `except` clauses are running */
    const gw_trail *last_escape;  /* the latest call that gave a model to unseen code */
    gw_py_room room;
    bool is_over_budget;
    gw_py_table counts, periods; /* these four are for warm_up.c */
    GHashTable *bounds;
    bool met_period;
};

#define GW_PY_PATH(run) ((run)->sim.space.path)
#define GW_PY_GUARDS(run) (&(run)->sim.space.guards)
#define GW_PY_SPACE(run) (&(run)->sim.space)

gw_py_run *gw_py_run_new(const gw_py_setup *setup, const char *entry, gw_source_span entry_span);
void gw_py_run_free(gw_py_run *run);
/* False, with no paths left, once the run is past a limit. */
bool gw_py_may_go_on(gw_py_run *run);

/* The innermost frame that is not a model's, or else the outermost. */
const gw_py_frame *gw_py_users_frame(const gw_py_run *run);

/* See outcomes.c. */
gw_guard gw_py_outcome(gw_space *space, unsigned earlier_tests_of_term);
bool gw_py_follows_both_ways(const gw_py_run *run);
/* The running functions bear on training. */
void gw_py_mark_spine(gw_py_run *run);

/* After a run that never trained. Whether another is worth trying, with the changed setup: see warm_up.c. */
bool gw_py_prepare_hurry(gw_py_setup *setup, const gw_py_run *run);

/* Narrows the current paths to `guard`, and returns the others for gw_py_rejoin. */
static inline gw_guard gw_py_restrict(gw_py_run *run, gw_guard guard) {
    gw_guard others = gw_without(GW_PY_GUARDS(run), GW_PY_PATH(run), guard);
    GW_PY_PATH(run) = gw_on_path(GW_PY_SPACE(run), guard);
    return others;
}

static inline void gw_py_rejoin(gw_py_run *run, gw_guard others) {
    GW_PY_PATH(run) = run->sim.stopped ? GW_NEVER : gw_or(GW_PY_GUARDS(run), GW_PY_PATH(run), others);
}

gw_py_scope *gw_py_scope_new(gw_py_run *run, gw_py_scope *outer);
/* Unless a closure holds it. */
void gw_py_scope_release(gw_py_run *run, gw_py_scope *scope);
void gw_py_scope_capture(gw_py_scope *scope);
gw_value gw_py_read_variable(gw_py_run *run, const char *name);
void gw_py_write_variable(gw_py_run *run, const char *name, gw_value value);

void gw_py_push_frame(gw_py_run *run, gw_py_frame *frame, gw_py_code code, const char *name);
void gw_py_pop_frame(gw_py_run *run);

/* `name` differs from its default on some paths. See `option` in models/_gw.pyi. */
gw_value gw_py_option_value(gw_py_run *run, const char *name, gw_value usual, const gw_py_items *others,
                            bool is_needed);
/* The part of `paths` on which as many options as possible have their defaults. */
gw_guard gw_py_nearest_defaults(gw_py_run *run, gw_guard paths);
const char *gw_py_needed_options(gw_py_run *run, gw_guard paths);

#endif
