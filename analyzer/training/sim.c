#include "analyzer/training/sim.h"

#include "analyzer/training/collective.h"
#include "analyzer/training/module.h"

/* Each way of getting to the write is kept apart, since a comment may silence only one of them. */
static gboolean is_same_way(gconstpointer a, gconstpointer b) {
    const gw_trail *left = ((const gw_sim_finding *)a)->write;
    const gw_trail *right = ((const gw_sim_finding *)b)->write;
    while (left && right && left->site == right->site) {
        left = left->outer;
        right = right->outer;
    }
    return left == right && gw_sim_finding_equal(a, b);
}

static const char *passed_limit(const gw_sim *sim) {
    if (gw_total_cost(&sim->space) > GW_MAX_COST) {
        return "the program takes more than 200 million steps to follow";
    }
    if (sim->space.arena.total > GW_MAX_MEMORY) {
        return "the program takes more than 1 GiB of memory to follow";
    }
    if (sim->space.guards.exhausted) {
        return "the program's conditions combine in more than 4 million ways";
    }
    return sim->depth > GW_MAX_DEPTH ? "calls and loops nest more than 20,000 deep" : NULL;
}

static const gw_call_site *site_of(const gw_trail *trail) {
    return trail ? trail->site : NULL;
}

/* One step or collective is one finding, whichever backward came before it. */
static const gw_call_site *backward_key(const gw_sim_finding *finding) {
    return gw_rule_is_overwrite(finding->rule) ? site_of(finding->backward) : NULL;
}

guint gw_sim_finding_hash(gconstpointer finding) {
    const gw_sim_finding *key = finding;
    const uint64_t words[] = {key->rule, (uintptr_t)site_of(key->write), (uintptr_t)backward_key(key)};
    return gw_hash_words(words, G_N_ELEMENTS(words));
}

gboolean gw_sim_finding_equal(gconstpointer a, gconstpointer b) {
    const gw_sim_finding *left = a;
    const gw_sim_finding *right = b;
    return left->rule == right->rule && site_of(left->write) == site_of(right->write) &&
           backward_key(left) == backward_key(right);
}

/* A model may later become part of another, which changes its tensors' names. */
static gw_sim_finding named(gw_sim *sim, gw_sim_finding finding) {
    const gw_sim_storage *storage = finding.storage;
    g_autofree char *name =
        storage && storage->holder ? gw_sim_qualified_name(storage->holder, storage->name, NULL) : NULL;
    finding.tensor = name ? gw_arena_copy_text(&sim->space.arena, name) : storage ? storage->name : NULL;
    return finding;
}

void gw_sim_abandon(gw_sim *sim, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    sim->abandoned = gw_or(guards, sim->abandoned, paths);
    sim->space.path = gw_without(guards, sim->space.path, paths);
}

void gw_sim_cut_off(gw_sim *sim, gw_guard paths) {
    sim->cut_off = gw_or(&sim->space.guards, sim->cut_off, paths);
    gw_sim_abandon(sim, paths);
}

void gw_sim_add_note(gw_sim *sim, const gw_trail *trail, const char *format, ...) {
    if (!g_hash_table_add(sim->noted, trail ? (gpointer)trail->site : NULL)) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    gw_sim_note note = {GW_NOTE_LOST_TRACK, trail, gw_arena_copy_text(&sim->space.arena, message)};
    g_array_append_val(sim->notes, note);
}

void gw_sim_init(gw_sim *sim, gw_sim_setup setup) {
    *sim = (gw_sim){
        .setup = setup,
        .grad_enabled = GW_ALWAYS,
        .arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .wrappers = g_ptr_array_new(),
        .findings = g_ptr_array_new(),
        .notes = g_array_new(FALSE, FALSE, sizeof(gw_sim_note)),
        .finding_index = g_hash_table_new(gw_sim_finding_hash, is_same_way),
        .noted = g_hash_table_new(NULL, NULL),
        .backwards = g_hash_table_new(NULL, NULL),
    };
    gw_space_init(&sim->space);
    sim->guess = gw_guard_variable(&sim->space.guards);
    gw_ranks_begin(sim);
}

void gw_sim_clear(gw_sim *sim) {
    g_array_unref(sim->collectives);
    g_clear_pointer(&sim->listing.parts, g_array_unref);
    g_ptr_array_unref(sim->arrays);
    g_ptr_array_unref(sim->wrappers);
    g_ptr_array_unref(sim->findings);
    g_array_unref(sim->notes);
    g_hash_table_unref(sim->finding_index);
    g_hash_table_unref(sim->noted);
    g_hash_table_unref(sim->backwards);
    gw_space_clear(&sim->space);
}

bool gw_sim_may_go_on(gw_sim *sim) {
    const char *limit = sim->stopped ? NULL : passed_limit(sim);
    if (limit) {
        gw_sim_note note = {GW_NOTE_LIMIT, NULL, limit};
        g_array_append_val(sim->notes, note);
        sim->stopped = true;
    }
    if (sim->stopped) {
        sim->space.path = GW_NEVER;
    }
    return !sim->stopped;
}

const gw_trail *gw_sim_enter_call(gw_sim *sim, gw_trail call) {
    gw_trail *trail = GW_NEW(&sim->space.arena, gw_trail);
    *trail = call;
    trail->outer = sim->trail;
    return sim->trail = trail;
}

gw_guard gw_sim_certain(gw_sim *sim, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    return gw_not(guards, gw_guard_for_some(guards, gw_not(guards, paths), sim->guess));
}

void gw_sim_count_backward(gw_sim *sim, bool is_checked) {
    gpointer site = (gpointer)site_of(sim->trail);
    if (site && (!is_checked || !g_hash_table_contains(sim->backwards, site))) {
        g_hash_table_insert(sim->backwards, site, is_checked ? site : NULL);
    }
}

/* Of like findings, the weightiest stands for all. */
static int weight_of(const gw_sim_finding *finding) {
    return 4 * !finding->is_idle + 2 * finding->certain + !finding->masked;
}

gw_sim_finding *gw_sim_report(gw_sim *sim, gw_guard paths, gw_sim_finding finding) {
    if (paths == GW_NEVER || sim->space.guards.exhausted) {
        return NULL;
    }
    gw_guard certain = gw_sim_certain(sim, paths);
    finding.certain = certain != GW_NEVER;
    finding.paths = finding.certain ? certain : paths;
    finding.tensor_count = 1;
    bool is_counted = finding.storage && finding.storage->counted_at == finding.counted_at &&
                      finding.storage->counted_for == finding.write;
    if (finding.storage && finding.certain) {
        finding.storage->counted_at = finding.counted_at;
        finding.storage->counted_for = finding.write;
    }
    gw_sim_finding *known = g_hash_table_lookup(sim->finding_index, &finding);
    if (!known) {
        known = GW_NEW(&sim->space.arena, gw_sim_finding);
        *known = named(sim, finding);
        g_hash_table_add(sim->finding_index, known);
        g_ptr_array_add(sim->findings, known);
    } else if (weight_of(&finding) > weight_of(known)) {
        *known = named(sim, finding);
    } else if (finding.certain && finding.is_idle == known->is_idle) {
        known->harm = MAX(known->harm, finding.harm);
        known->facts |= finding.facts;
        if (sim->setup.host && sim->setup.host->needs) {
            known->paths = gw_or(&sim->space.guards, known->paths, finding.paths);
        }
        known->tensor_count += known->counted_at == finding.counted_at && !is_counted;
    }
    return known;
}
