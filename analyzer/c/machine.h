/* One run of one program, on all of its paths at once. docs/analysis.md explains the method. */
#ifndef GRADWATCH_ANALYZER_C_MACHINE_H
#define GRADWATCH_ANALYZER_C_MACHINE_H

#include "analyzer/c/control/reach.h"
#include "analyzer/values/arithmetic.h"
#include "analyzer/values/memory.h"
#include "rules/catalogue.h"

typedef struct gw_machine gw_machine;
typedef struct gw_detour gw_detour;
typedef struct gw_sim_module gw_sim_module;
typedef struct gw_sim_node gw_sim_node;
typedef struct gw_sim_storage gw_sim_storage;
typedef struct gw_backward_request gw_backward_request;

/* A call as it was made, and the calls that led to it. */
typedef struct gw_trail {
    const struct gw_trail *outer;
    const gw_symbol *caller;
    const gw_ir_call *call;
    const char *callee;
    const gw_symbol *function; /* the callee; NULL for an unknown pointer */
    const gw_value *arguments; /* NULL unless one of them may be a tensor or a module */
} gw_trail;

typedef struct {
    gw_symbol *callee; /* NULL for an unknown pointer */
    gw_value *arguments;
    size_t count;
    const gw_ir_argument *forms; /* NULL where the library calls back */
    gw_value result_address;
    uint32_t result_size;
    bool returns_address;
} gw_invocation;

/* A rule is broken. Like breaches are counted, and the first stands for all. */
typedef struct {
    gw_rule rule;
    bool certain; /* false if it depends on code that the analysis did not see */
    bool masked;  /* an earlier error stops the job before it gets there */
    const gw_trail *write, *saved, *forward, *backward;
    const gw_trail *first_forward;    /* GW005: of those before the backward; `forward` is the last */
    const gw_trail *earlier_backward; /* that ran through the save, or used up the reduction; or NULL */
    const char *what;                 /* saved the tensor; for GW007, the collective */
    const gw_sim_storage *storage;
    const char *tensor;         /* its qualified name at the time, or NULL */
    const gw_sim_module *model; /* the DDP wrapper, or NULL */
    unsigned tensor_count;
    uint32_t counted_at; /* the backward or step whose tensors are being counted */
    const gw_sim_storage *last_counted;
} gw_breach;

typedef struct {
    gw_note_kind kind;
    const gw_trail *trail; /* NULL for the entry */
    const char *message;
} gw_remark;

/* Lets a fix be tried without editing the program. */
typedef struct {
    /* Makes the call, or does something else in its place. */
    gw_value (*call)(gw_machine *machine, gw_invocation *call, void *user);
    /* Returns false to leave the backward out. */
    bool (*backward)(gw_machine *machine, gw_backward_request *request, void *user);
    void *user;
    bool alone; /* the job is one process */
} gw_interceptor;

/* A module's members of one kind, on these paths. */
typedef struct {
    const gw_sim_module *module;
    gw_member_kind kind;
    gw_guard paths;
    GArray *parts;
} gw_listing;

/* See detours.h. */
typedef struct {
    gw_detour *innermost;  /* or NULL */
    gw_opacity *costliest; /* of those that have ended, or NULL */
    uint64_t next_review;  /* a cost */
    unsigned restarts;
    bool are_watched; /* not in a trial, which must see the program as the run before it did */
    bool is_patient;  /* one operation on guards may take any time, since cutting it short did not help */
    bool must_restart;
} gw_detours;

struct gw_machine {
    gw_space space;
    gw_linker *linker;
    gw_symbol *entry;
    const gw_interceptor *interceptor; /* or NULL */
    const gw_trail *trail;             /* the call being made */
    uint32_t depth, marks;
    gw_object *free_objects;
    bool stopped; /* by a limit */
    gw_detours detours;

    /* Holds where unseen code does what it usually does. A finding must hold both with and without it. */
    gw_guard guess;
    gw_guard abandoned; /* paths that end the job with a failure, or were not followed to their end */

    gw_value rank, world_size;
    bool reads_world_size;
    bool random_differs_by_rank; /* the C library's generator was seeded from the rank */

    uint64_t exact_cost; /* spent on iterations that were run only to keep totals exact */
    uint64_t effects;    /* how many were carried out that bear on training */
    bool ran_backward;
    gw_guard began_training; /* the paths that had such an effect before any backward */
    gw_guard grad_enabled;
    bool copies_on_write;    /* for a trial: in-place ops leave the old value to whoever saved it */
    const gw_trail *forward; /* the outermost one that is running */
    uint32_t forward_serial;
    GArray *collectives;
    gw_listing listing; /* the latest that was asked for */
    GPtrArray *arrays;  /* that modules and optimizers hold */

    GPtrArray *breaches;
    GArray *remarks;
    GHashTable *breach_index, *remarked;
    unsigned reducers; /* wrappers that have averaged gradients */
    unsigned misuses;  /* calls that the runtime would refuse */
};

/* The limits of one run, besides those in guard.h. */
enum { GW_MAX_MEMORY = 1 << 30, GW_MAX_DEPTH = 20000 };

/* Runs `entry`, in the linker's current program. Needs a stack of GW_MACHINE_STACK bytes. */
#define GW_MACHINE_STACK ((size_t)1 << 30)
gw_machine *gw_machine_run(gw_linker *linker, gw_symbol *entry, const gw_interceptor *interceptor);
void gw_machine_free(gw_machine *machine);

/* Stops the run with a note once it is past a limit. */
bool gw_machine_may_go_on(gw_machine *machine);
/* Ends the current paths without a verdict on what would follow. */
void gw_machine_abandon(gw_machine *machine, gw_guard paths);

/* Once for each call in the source. */
void gw_machine_note(gw_machine *machine, const gw_trail *trail, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Records that the rule is broken on these paths, if there are any. Returns whether there are. */
bool gw_machine_report(gw_machine *machine, gw_guard paths, gw_breach breach);

const gw_ir_range *gw_trail_range(const gw_trail *trail);
/* Whether the callee is declared with an effect of this kind. */
bool gw_trail_does(const gw_trail *trail, gw_effect_kind kind);
/* Equal for breaches that make one finding, also across runs. */
guint gw_breach_hash(gconstpointer breach);
gboolean gw_breach_equal(gconstpointer a, gconstpointer b);

#endif
