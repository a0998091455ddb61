#include "analyzer/c/control/detours.h"

enum {
    FIRST_BUDGET = 1500000, /* for all the costly times that one detour is taken; enough for parsing many options */
    LATER_BUDGET = 300000,  /* once a part of it has run away */
    CHEAP = 10000,          /* it may be taken any number of times at this cost */
    REVIEW_EVERY = 20000,
    CROWDED_GUARDS = GW_MAX_GUARD_NODES / 4,
    MAX_DEMOTED_PARTS = 2, /* of one detour; in place of a further one, the detour itself is demoted */
    CAREFUL_RESTARTS = 16  /* after these, the outermost detour is */
};

/* What is known of a function or a loop in one program. It outlasts restarts. */
struct gw_opacity {
    const gw_program *program;
    gw_opacity *next;
    bool is_detour, is_loop, is_brief, is_opaque, has_run_away;
    unsigned demoted_parts;
    const gw_targets *targets; /* of a loop, once they are needed */
    uint32_t run;
    uint64_t spent; /* in that run */
};

static gw_opacity *opacity_in(gw_linker *linker, gw_opacity **list, gw_passage passage) {
    while (*list && (*list)->program != linker->program) {
        list = &(*list)->next;
    }
    if (!*list) {
        *list = GW_NEW(&linker->arena, gw_opacity);
        **list = (gw_opacity){.program = linker->program, .is_detour = !gw_passage_names_training(linker, passage)};
    }
    if ((*list)->run != linker->run) {
        (*list)->run = linker->run;
        (*list)->spent = 0;
    }
    return *list;
}

static bool must_be_followed(gw_machine *machine, gw_detour *detour) {
    if (detour->footprint.frame && !detour->opacity->targets) {
        detour->opacity->targets = gw_loop_targets(machine->linker, detour->footprint.passage);
    }
    detour->footprint.targets = detour->opacity->targets;
    detour->must_be_followed = detour->must_be_followed || machine->effects != detour->effects_before ||
                               gw_footprint_trains(machine, &detour->footprint);
    return detour->must_be_followed;
}

/* A single operation on guards can run away too, and no review gets in between. */
static void limit_guards(gw_machine *machine) {
    const gw_detours *detours = &machine->detours;
    gw_guards *guards = &machine->sim.space.guards;
    bool is_limited = detours->innermost && detours->are_watched && !detours->is_patient;
    guards->work_limit = is_limited ? MIN(guards->work + FIRST_BUDGET, GW_MAX_COST) : GW_MAX_COST;
}

static gw_detour_kind begin(gw_machine *machine, gw_footprint footprint, gw_opacity **opacities, gw_detour *detour) {
    gw_opacity *opacity = opacity_in(machine->linker, opacities, footprint.passage);
    *detour = (gw_detour){machine->detours.innermost,         footprint,        opacity,
                          gw_total_cost(&machine->sim.space), machine->effects, false};
    opacity->is_loop = footprint.frame;
    if (!opacity->is_detour) {
        return GW_NO_DETOUR;
    }
    if (opacity->is_opaque && !must_be_followed(machine, detour)) {
        return GW_DETOUR_OPAQUE;
    }
    if (footprint.call && footprint.call->callee->state.active > 0) {
        return GW_NO_DETOUR; /* the outermost call stands for the recursion */
    }
    machine->detours.innermost = detour;
    limit_guards(machine);
    return opacity->is_brief && !must_be_followed(machine, detour) ? GW_DETOUR_BRIEF : GW_DETOUR_BEGUN;
}

gw_detour_kind gw_detour_of_call(gw_machine *machine, const gw_invocation *call, gw_detour *detour) {
    return begin(machine, gw_footprint_of_call(call), &call->callee->opacities, detour);
}

gw_detour_kind gw_detour_of_loop(gw_frame *frame, const gw_loop *loop, gw_detour *detour) {
    gw_footprint footprint = {.passage = {frame->function, loop->head, loop->last + 1}, .frame = frame};
    return loop->exits > 0 ? begin(frame->machine, footprint, loop->opacities, detour) : GW_NO_DETOUR;
}

void gw_detour_end(gw_machine *machine, const gw_detour *detour) {
    gw_detours_review(machine);
    uint64_t cost = gw_total_cost(&machine->sim.space) - detour->cost_before;
    detour->opacity->spent += cost > CHEAP ? cost : 0;
    gw_opacity **costliest = &machine->detours.costliest;
    bool could_go = !detour->opacity->is_opaque && machine->effects == detour->effects_before;
    if (could_go && detour->opacity->spent > (*costliest ? 2 * (*costliest)->spent : 0)) {
        *costliest = detour->opacity;
    }
    machine->detours.innermost = detour->outer;
    limit_guards(machine);
}

static uint64_t cost_of(const gw_machine *machine, const gw_detour *detour) {
    return gw_total_cost(&machine->sim.space) - detour->cost_before + detour->opacity->spent;
}

static bool could_be_opaque(gw_machine *machine, gw_detour *detour, uint64_t least_cost) {
    return cost_of(machine, detour) >= least_cost && !detour->opacity->is_opaque && !must_be_followed(machine, detour);
}

/* The outermost one that is over its budget, or NULL. */
static gw_detour *find_runaway(gw_machine *machine) {
    gw_detour *found = NULL;
    for (gw_detour *detour = machine->detours.innermost; detour; detour = detour->outer) {
        if (could_be_opaque(machine, detour, detour->opacity->has_run_away ? LATER_BUDGET : FIRST_BUDGET)) {
            found = detour;
        }
    }
    return found;
}

/* One iteration of a loop keeps what belongs together, such as two settings that one option changes. */
static void demote(gw_opacity *opacity) {
    opacity->is_opaque = opacity->is_brief || !opacity->is_loop;
    opacity->is_brief = opacity->is_loop;
}

/* Blames as little as it can, so that a function which calls a parser and checks the settings is still followed. */
static void demote_a_part(gw_machine *machine, gw_detour *runaway) {
    g_autoptr(GPtrArray) suspects = g_ptr_array_new(); /* the innermost first */
    for (gw_detour *detour = machine->detours.innermost; detour != runaway; detour = detour->outer) {
        if (could_be_opaque(machine, detour, cost_of(machine, runaway) / 2)) {
            g_ptr_array_add(suspects, detour->opacity);
        }
    }
    g_ptr_array_add(suspects, runaway->opacity);
    gw_opacity **chain = (gw_opacity **)suspects->pdata;
    guint blamed = machine->detours.restarts < CAREFUL_RESTARTS ? 0 : suspects->len - 1;
    while (blamed + 1 < suspects->len && !chain[blamed]->is_brief &&
           chain[blamed + 1]->demoted_parts++ == MAX_DEMOTED_PARTS) {
        blamed++;
    }
    demote(chain[blamed]);
    for (guint i = blamed; i < suspects->len; i++) {
        chain[i]->has_run_away = true;
    }
}

void gw_detours_review(gw_machine *machine) {
    gw_detours *detours = &machine->detours;
    bool was_cut_short = machine->sim.space.guards.exhausted && detours->innermost && !detours->is_patient;
    if (!detours->are_watched || machine->sim.stopped ||
        (gw_total_cost(&machine->sim.space) < detours->next_review && !was_cut_short)) {
        return;
    }
    gw_detour *runaway = find_runaway(machine);
    /* A detour that ended in time may still have left guards that slow all that comes after it. */
    bool is_crowded = !runaway && detours->costliest && machine->sim.space.guards.count > CROWDED_GUARDS;
    if (runaway) {
        demote_a_part(machine, runaway);
    } else if (is_crowded) {
        demote(detours->costliest);
    }
    detours->is_patient |= was_cut_short && !runaway && !is_crowded;
    machine->sim.stopped = detours->must_restart = runaway || is_crowded || was_cut_short;
    detours->next_review = gw_total_cost(&machine->sim.space) + REVIEW_EVERY;
    limit_guards(machine);
}

gw_detours gw_detours_after_restart(const gw_detours *detours) {
    return (gw_detours){.restarts = detours->restarts + 1, .are_watched = true, .is_patient = detours->is_patient};
}
