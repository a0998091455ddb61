/* The C evaluator: one run of one program over the training state. */
#ifndef GRADWATCH_ANALYZER_C_MACHINE_H
#define GRADWATCH_ANALYZER_C_MACHINE_H

#include "analyzer/c/control/reach.h"
#include "analyzer/c/memory/memory.h"
#include "analyzer/fixes/fixes.h"

typedef struct gw_machine gw_machine;
typedef struct gw_detour gw_detour;

/* A call site, and where it is in the IR. */
typedef struct {
    gw_call_site site;
    const gw_symbol *caller;
    const gw_ir_call *form;
} gw_c_site;

static inline const gw_c_site *gw_c_site_of(const gw_call_site *site) {
    return (const gw_c_site *)site;
}

typedef struct {
    gw_symbol *callee; /* NULL for an unknown pointer */
    gw_value *arguments;
    size_t count;
    const gw_ir_argument *forms; /* NULL where the library calls back */
    gw_value result_address;
    uint32_t result_size;
    bool returns_address, is_void;
} gw_invocation;

/* A call of unseen code that may have switched grad mode off: see absent.c. */
typedef struct {
    const gw_trail *call; /* or NULL */
    uint32_t serial;
    bool is_void;
    gw_value argument; /* its first */
} gw_switch;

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
    gw_sim sim; /* first: see gw_machine_of */
    gw_linker *linker;
    gw_symbol *entry;
    gw_trial *trial; /* or NULL */
    gw_object *free_objects;
    gw_detours detours;
    bool random_differs_by_rank[2]; /* the C library's generators were seeded from the rank: rand's, and drand48's */
    gw_guard seed_differs_by_rank;  /* and the runtime's */
    gw_value process_id;            /* an unknown, once it was asked for */
    gw_value scope;                 /* the innermost: see scopes.c */
    gw_switch last_switch;
    gw_object **exported; /* the globals that other files can name */
    uint32_t exported_count;

    uint64_t exact_cost;     /* spent on iterations that were run only to keep totals exact */
    uint64_t effects;        /* how many were carried out that bear on training */
    gw_guard began_training; /* the paths that had such an effect before any backward */
};

static inline gw_machine *gw_machine_of(gw_sim *sim) {
    return (gw_machine *)sim;
}

/* Runs `entry`, in the linker's current program. Needs a stack from gw_run_threads. */
gw_machine *gw_machine_run(gw_linker *linker, gw_symbol *entry, gw_trial *trial, bool alone);
void gw_machine_free(gw_machine *machine);

/* gw_sim_may_go_on, after a look at the detours. */
bool gw_machine_may_go_on(gw_machine *machine);

gw_source_span gw_span_of_range(const gw_ir_unit *unit, uint32_t range);
/* The same address for one call in all runs. */
const gw_call_site *gw_site_of_call(gw_linker *linker, const gw_symbol *caller, const gw_ir_call *form);

#endif
