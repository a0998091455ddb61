/* GW007. Between two calls that every rank reaches, all ranks must make the same sequence of collectives. They may do
 * so from different branches:
 *
 *     if (rank == 0) { save(); barrier(); } else { barrier(); }
 *
 * So each collective is given its position in its rank's sequence, under a guard. A call is alone where some rank makes
 * it, and some other rank makes no call of that kind at that position. */
#include "analyzer/training/collective.h"

#include <math.h>
#include <string.h>

typedef struct {
    const gw_trail *trail;
    const char *what;
    uint32_t channel;
    gw_guard reached, paths;
} collective;

/* A collective that is number `position` in its rank's sequence on `paths`. */
typedef struct {
    const collective *call;
    guint position;
    gw_guard paths;
} placement;

typedef struct {
    gw_sim *sim;
    gw_guards *guards;
    gw_guard scope;     /* the paths on which no rank gives up */
    GArray *placements; /* in the order of the run */
    GHashTable *broken; /* wrappers that have gone out of step: what follows from that is not reported */
    GArray *lengths;    /* of gw_guard: the paths whose sequence has each length from 1 up */
} pairing;

static gw_value choose_by_rank(gw_sim *sim, const gw_value values[1 << GW_RANK_BITS]) {
    gw_space *space = &sim->space;
    gw_guard odd = space->rank_bits[0];
    gw_guard has_third = gw_not(&space->guards, gw_term_at_most(space, sim->world_size.term, 2));
    gw_guard has_fourth = gw_not(&space->guards, gw_term_at_most(space, sim->world_size.term, 3));
    gw_value low = gw_choose(space, odd, values[1], values[0]);
    gw_value high = gw_choose(space, gw_and(&space->guards, odd, has_fourth), values[3], values[2]);
    return gw_choose(space, gw_and(&space->guards, space->rank_bits[1], has_third), high, low);
}

void gw_ranks_begin(gw_sim *sim) {
    gw_space *space = &sim->space;
    sim->world_size = gw_unknown(space);
    space->world_size = sim->world_size.term;
    sim->collectives = g_array_new(FALSE, FALSE, sizeof(collective));
    if (sim->setup.alone) {
        gw_term_limit(space, sim->world_size.term, 1, 1);
        return;
    }
    gw_term_limit(space, sim->world_size.term, 2, INFINITY);
    sim->rank = choose_by_rank(sim, (gw_value[]){gw_int(0), gw_int(1), gw_int(2), gw_int(3)});
}

gw_value gw_unknown_for_each_rank(gw_sim *sim) {
    gw_value values[1 << GW_RANK_BITS];
    for (size_t rank = 0; rank < G_N_ELEMENTS(values); rank++) {
        values[rank] = gw_unknown(&sim->space);
    }
    return choose_by_rank(sim, values);
}

gw_guard gw_rank_divergence(gw_sim *sim, gw_guard guard) {
    gw_guards *guards = &sim->space.guards;
    return gw_for_some_rank(&sim->space, gw_without(guards, gw_for_some_rank(&sim->space, guard), guard));
}

bool gw_depends_on_rank(gw_sim *sim, gw_value value) {
    gw_alternatives alternatives;
    gw_alternatives_of(&sim->space, value, &alternatives);
    for (size_t i = 0; i < alternatives.count; i++) {
        if (gw_is_number(alternatives.items[i].value) && gw_varies_by_rank(&sim->space, alternatives.items[i].guard)) {
            return true;
        }
    }
    return false;
}

void gw_sim_collective(gw_sim *sim, const char *what, uint32_t channel, gw_guard paths) {
    collective call = {sim->trail, what, channel, sim->space.path, paths};
    g_array_append_val(sim->collectives, call);
}

static void place(pairing *p, const collective *call) {
    gw_guard paths = gw_and(p->guards, call->paths, p->scope);
    gw_guard none = GW_NEVER;
    g_array_append_val(p->lengths, none);
    gw_guard *lengths = &g_array_index(p->lengths, gw_guard, 0);
    for (guint position = p->lengths->len; position-- > 0 && paths != GW_NEVER;) {
        placement here = {call, position, position ? gw_and(p->guards, paths, lengths[position - 1]) : paths};
        if (here.paths != GW_NEVER) {
            g_array_append_val(p->placements, here);
            paths = gw_without(p->guards, paths, here.paths);
            lengths[position] = gw_or(p->guards, lengths[position], here.paths);
            if (position > 0) {
                lengths[position - 1] = gw_without(p->guards, lengths[position - 1], here.paths);
            }
        }
    }
    g_array_set_size(p->lengths, p->lengths->len - (lengths[p->lengths->len - 1] == GW_NEVER));
}

static gw_guard paired_with(const pairing *p, const placement *one) {
    gw_guard paired = GW_NEVER;
    for (guint i = 0; i < p->placements->len; i++) {
        const placement *other = &g_array_index(p->placements, placement, i);
        if (other->position == one->position && other->call->channel == one->call->channel &&
            strcmp(other->call->what, one->call->what) == 0) {
            paired = gw_or(p->guards, paired, other->paths);
        }
    }
    return paired;
}

/* A rank that was not followed to its end may yet make the call, and unseen code may have made it. */
static gw_guard lacked_by_some(const pairing *p, const placement *one) {
    gw_guard excused = gw_or(p->guards, p->sim->cut_off, p->sim->unseen_collectives);
    return gw_for_some_rank(&p->sim->space, gw_not(p->guards, gw_or(p->guards, paired_with(p, one), excused)));
}

/* On `paths`, reports the first call that some rank does not match, and starts the sequences again. */
static void settle(pairing *p, gw_guard paths) {
    gw_guard open = paths;
    for (guint i = 0; i < p->placements->len && open != GW_NEVER; i++) {
        const placement *one = &g_array_index(p->placements, placement, i);
        gw_guard alone = gw_and(p->guards, open, gw_for_some_rank(&p->sim->space, one->paths));
        alone = alone == GW_NEVER ? alone : gw_and(p->guards, alone, lacked_by_some(p, one));
        gw_sim_finding finding = {
            .rule = GW_RULE_RANK_DIVERGENT_COLLECTIVE, .write = one->call->trail, .what = one->call->what};
        gpointer channel = GUINT_TO_POINTER(one->call->channel);
        if (alone != GW_NEVER && (!channel || g_hash_table_add(p->broken, channel))) {
            gw_sim_report(p->sim, alone, finding);
        }
        open = gw_without(p->guards, open, alone);
    }
    guint kept = 0;
    for (guint i = 0; i < p->placements->len; i++) {
        placement one = g_array_index(p->placements, placement, i);
        one.paths = gw_without(p->guards, one.paths, paths);
        g_array_index(p->placements, placement, kept) = one;
        kept += one.paths != GW_NEVER;
    }
    g_array_set_size(p->placements, kept);
    g_array_set_size(p->lengths, kept ? p->lengths->len : 0);
    for (guint i = 0; i < p->lengths->len; i++) {
        gw_guard *length = &g_array_index(p->lengths, gw_guard, i);
        *length = gw_without(p->guards, *length, paths);
    }
}

void gw_check_collectives(gw_sim *sim) {
    gw_guards *guards = &sim->space.guards;
    g_autoptr(GArray) placements = g_array_new(FALSE, FALSE, sizeof(placement));
    g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof(gw_guard));
    g_autoptr(GHashTable) broken = g_hash_table_new(NULL, NULL);
    gw_guard fails = gw_or(guards, gw_without(guards, sim->abandoned, sim->cut_off), sim->space.undefined);
    pairing p = {sim, guards, gw_not(guards, gw_for_some_rank(&sim->space, fails)), placements, broken, lengths};
    for (guint i = 0; i < sim->collectives->len; i++) {
        const collective *call = &g_array_index(sim->collectives, collective, i);
        if (placements->len == 0 && gw_rank_divergence(sim, gw_and(guards, call->paths, p.scope)) == GW_NEVER) {
            continue;
        }
        gw_guard by_all = gw_without(guards, call->reached, gw_rank_divergence(sim, call->reached));
        settle(&p, by_all);
        place(&p, call);
        settle(&p, by_all);
    }
    settle(&p, GW_ALWAYS);
}
