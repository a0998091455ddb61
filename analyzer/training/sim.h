/* The training state of one run of one program, on all of its paths at once. An evaluator embeds one, sets its path and
 * its trail as it goes, and tells it what the program does to tensors (graph.h), modules (module.h) and ranks
 * (collective.h). Runs share nothing, so each thread may have its own. docs/analysis.md explains the method. */
#ifndef GRADWATCH_ANALYZER_TRAINING_SIM_H
#define GRADWATCH_ANALYZER_TRAINING_SIM_H

#include "analyzer/training/site.h"
#include "analyzer/values/arithmetic.h"
#include "rules/catalogue.h"
#include "rules/effects/member.h"

#include <limits.h>

typedef struct gw_sim gw_sim;
typedef struct gw_sim_module gw_sim_module;
typedef struct gw_sim_node gw_sim_node;
typedef struct gw_sim_storage gw_sim_storage;
typedef struct gw_backward_request gw_backward_request;
typedef struct gw_sim_combining gw_sim_combining;

/* The versions of PyTorch that the program may run on, ends included. The C runtime behaves as 1.13. */
#define GW_TORCH(major, minor) ((major) * 1000 + (minor))
enum { GW_TORCH_OLDEST = GW_TORCH(1, 13), GW_TORCH_SILENT_BROADCAST = GW_TORCH(2, 12), GW_TORCH_ANY_LATER = INT_MAX };
typedef struct {
    int oldest, newest;
} gw_torch_range;

/* What the model asks of its evaluator. Each may be NULL. */
typedef struct {
    /* Runs a GW_MODULE_LAYER or a GW_MODULE_CUSTOM for gw_sim_forward. */
    gw_value (*forward)(gw_sim *sim, gw_sim_module *module, const gw_value *inputs, size_t count);
    /* What follows the name of a callee that was not followed: why, and what would settle it. */
    const char *(*why_unseen)(gw_sim *sim, const gw_trail *call);
    /* A sentence on the options that some of these paths need, or NULL if the defaults reach one. */
    const char *(*needs)(gw_sim *sim, gw_guard paths);
} gw_sim_host;

typedef struct {
    const gw_sim_host *host;
    const char *entry;         /* the name of what is run, such as "main" */
    gw_source_span entry_span; /* its file is the program */
    bool is_pytorch;           /* and not the C runtime: for the wording */
    gw_torch_range torch;
    /* A parameter counts as unused also where only some paths leave it out. An evaluator that knows too little of the
     * conditions in forwards leaves this false. */
    bool trusts_conditions;
    bool alone; /* the job is one process */
} gw_sim_setup;

/* A rule is broken. Like findings are counted, and the first stands for all. */
typedef struct {
    gw_rule rule;
    gw_guard paths;
    bool certain;   /* false if it depends on code that the analysis did not see */
    bool masked;    /* an earlier error stops the job before it gets there */
    bool is_idle;   /* it neither raises nor harms on the versions in use, so it is only a note */
    unsigned facts; /* GW_FACT_* */
    gw_harm harm;
    bool raises;
    const gw_trail *write, *saved, *forward, *backward;
    const gw_trail *first_forward;    /* GW005: of those before the backward; `forward` is the last */
    const gw_trail *earlier_backward; /* that ran through the save, or used up the reduction; or NULL */
    const char *unused;               /* GW005: the names of the parameters that the reducer waits for */
    const char *message;              /* in place of the rule's usual one; or NULL */
    const char *what;                 /* saved the tensor; for GW007, the collective */
    gw_sim_storage *storage;
    const char *tensor;         /* its qualified name at the time, or NULL */
    const gw_sim_module *model; /* the DDP wrapper, or NULL */
    unsigned tensor_count;
    uint32_t counted_at; /* the backward or step whose tensors are being counted */
} gw_sim_finding;

typedef enum {
    GW_NOTE_LOST_TRACK, /* of a model, or of what a call does to it; does not change the exit status */
    GW_NOTE_LIMIT,      /* a stated limit stopped the analysis, so the program counts as not analysed */
} gw_note_kind;

typedef struct {
    gw_note_kind kind;
    const gw_trail *trail; /* NULL for the entry */
    const char *message;
} gw_sim_note;

/* A module's members of one kind, on these paths. */
typedef struct {
    const gw_sim_module *module;
    gw_member_kind kind;
    gw_guard paths;
    GArray *parts;
} gw_listing;

struct gw_sim {
    gw_space space;
    gw_sim_setup setup;
    const gw_trail *trail; /* the call being made */
    uint32_t depth;        /* of calls and loops, which the evaluator counts */
    uint32_t marks;
    bool stopped; /* by a limit */

    /* Holds where unseen code does what it usually does. A finding must hold both with and without it. */
    gw_guard guess;
    /* For a rule that something other than unseen code has put in doubt: what it depends on. */
    const char *depends_on[GW_RULE_READY_TWICE + 1];
    gw_guard unseen_collectives; /* where unseen code that only some ranks call may have made one */
    gw_guard cut_off;            /* those of the next that were only not followed further */
    gw_guard abandoned;          /* paths that end the job with a failure, or were not followed to their end */

    gw_value rank, world_size;
    bool reads_world_size;

    gw_guard grad_enabled;
    bool copies_on_write;       /* for a trial: in-place ops leave the old value to whoever saved it */
    const gw_trail *forward;    /* the outermost one that is running */
    const gw_trail *checkpoint; /* the reentrant one that is running */
    uint32_t forward_serial;
    uint64_t forwards_begun;
    gw_sim_node *newest_node;
    /* The serial at which the evaluator last left out code that may have used a parameter. See gw_sim_leave_out. */
    uint32_t left_out_at;
    GPtrArray *wrappers;
    const gw_sim_combining *combinings; /* newest first: see gradients.c */
    GArray *collectives;
    gw_listing listing; /* the latest that was asked for */
    GPtrArray *arrays;  /* that modules and optimizers hold */

    GPtrArray *findings; /* of gw_sim_finding */
    GArray *notes;       /* of gw_sim_note */
    GHashTable *finding_index, *noted;
    bool ran_backward;
    GHashTable *backwards; /* from the site of each backward to whether its whole graph was always followed */
    unsigned reducers;     /* wrappers that have averaged gradients */
    unsigned misuses;      /* calls that the framework would refuse */
};

/* The limits of one run, besides those in guard.h. */
enum { GW_MAX_MEMORY = 1 << 30, GW_MAX_DEPTH = 20000 };

/* The state must not move afterwards. */
void gw_sim_init(gw_sim *sim, gw_sim_setup setup);
void gw_sim_clear(gw_sim *sim);

/* Stops the run with a note once it is past a limit. */
bool gw_sim_may_go_on(gw_sim *sim);
/* Ends these paths, and says nothing about what would follow on them. */
void gw_sim_abandon(gw_sim *sim, gw_guard paths);

/* The same for paths that would go on, as in a loop. Unlike a rank that fails, they may wait for others in vain. */
void gw_sim_cut_off(gw_sim *sim, gw_guard paths);

/* Makes a copy of `call` the current trail, inside the present one. The caller later sets the trail to its `outer`. */
const gw_trail *gw_sim_enter_call(gw_sim *sim, gw_trail call);

static inline void gw_sim_did(gw_sim *sim, uint32_t deed) {
    if (sim->trail) {
        ((gw_trail *)sim->trail)->did |= deed;
    }
}

/* Says that code was stepped over, such as iterations of a loop over layers. No parameter then counts as unused in the
 * forwards that have begun. */
static inline void gw_sim_leave_out(gw_sim *sim) {
    sim->left_out_at = ++sim->space.serial;
}

/* Once for each site. */
void gw_sim_add_note(gw_sim *sim, const gw_trail *trail, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Records that the rule is broken on these paths, if there are any. Returns what stands for it, or NULL. */
gw_sim_finding *gw_sim_report(gw_sim *sim, gw_guard paths, gw_sim_finding finding);
/* The part of `paths` that holds whatever unseen code does. */
gw_guard gw_sim_certain(gw_sim *sim, gw_guard paths);
/* Counts the current call as a backward. gw_sim_backward does so itself. */
void gw_sim_count_backward(gw_sim *sim, bool is_checked);

/* Equal for those that are reported as one, also across runs. */
guint gw_sim_finding_hash(gconstpointer finding);
gboolean gw_sim_finding_equal(gconstpointer a, gconstpointer b);

#endif
