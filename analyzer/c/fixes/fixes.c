#include "analyzer/c/fixes/fixes.h"

#include "analyzer/c/fixes/edits.h"

enum {
    MAX_LEVELS = 4,
    MAX_PATCHES = 12,        /* for one fix, as where many forwards come before one backward */
    MAX_OTHER_PROGRAMS = 16, /* that an automatic fix in a shared file is checked against */
    LEAST_BUDGET = 50 * 1000 * 1000,
    BUDGET_IN_RUNS = 24,
};

typedef struct {
    GArray *patches, *edits; /* `edits` is empty unless all patches are mechanical */
} solution;

void gw_fixer_init(gw_fixer *fixer, gw_reporter *reporter, gw_machine *baseline) {
    *fixer = (gw_fixer){reporter, baseline, g_array_new(FALSE, FALSE, sizeof(gw_patch)), 0};
}

void gw_fixer_clear(gw_fixer *fixer) {
    g_array_unref(fixer->automatic);
}

static bool has_time(const gw_fixer *fixer) {
    return fixer->cost < MAX(LEAST_BUDGET, BUDGET_IN_RUNS * gw_total_cost(&fixer->baseline->sim.space));
}

static bool is_same_call(const gw_trail *a, const gw_trail *b) {
    return a && b && gw_c_site_of(a->site)->form == gw_c_site_of(b->site)->form;
}

static bool was_there(const gw_machine *baseline, const gw_sim_finding *breach) {
    for (guint i = 0; i < baseline->sim.findings->len; i++) {
        const gw_sim_finding *old = baseline->sim.findings->pdata[i];
        if (gw_sim_finding_equal(old, breach) && (old->certain || !breach->certain)) {
            return true;
        }
    }
    return false;
}

/* A silent fault in the same forwards, which the error has so far kept from doing harm. */
static bool lurks_behind(const gw_sim_finding *fixed, const gw_sim_finding *left) {
    bool is_silent = left->rule == GW_RULE_RUNNING_STATS_UPDATE || left->rule == GW_RULE_UNREDUCED_GRADIENTS;
    return is_silent && fixed->rule != GW_RULE_UNREDUCED_GRADIENTS &&
           (is_same_call(left->forward, fixed->forward) || is_same_call(left->forward, fixed->write));
}

/* Gradients that are no longer averaged are a fault even where no step is in sight to give GW005. */
static bool went_wrong(const gw_trial_result *trial, const gw_machine *baseline) {
    return trial->unsound || trial->machine->sim.stopped || trial->machine->sim.reducers < baseline->sim.reducers ||
           (trial->machine->sim.misuses > 0 && baseline->sim.misuses == 0);
}

static bool add_patch(GArray *patches, const gw_patch *patch) {
    for (guint i = 0; i < patches->len; i++) {
        const gw_patch *known = &g_array_index(patches, gw_patch, i);
        if (known->remedy == patch->remedy && known->call == patch->call && known->argument == patch->argument &&
            known->within == patch->within && known->other == patch->other) {
            return false;
        }
    }
    g_array_append_vals(patches, patch, 1);
    return true;
}

typedef enum { SOLVED, EXTENDED, FAILED } verdict;

/* With one of several like faults patched, the next comes to light, and gets the same remedy. */
static verdict judge(const gw_fixer *fixer, const gw_sim_finding *fixed, gw_machine *trial, unsigned level,
                     GArray *patches) {
    gw_remedy remedy = g_array_index(patches, gw_patch, 0).remedy;
    bool objection = false;
    bool extended = false;
    for (guint i = 0; i < trial->sim.findings->len; i++) {
        const gw_sim_finding *left = trial->sim.findings->pdata[i];
        if (gw_sim_finding_equal(left, fixed) || !was_there(fixer->baseline, left) || lurks_behind(fixed, left)) {
            gw_patch patch;
            objection = true;
            extended |= left->rule == fixed->rule && gw_propose_patch(trial, left, remedy, level, &patch) &&
                        add_patch(patches, &patch);
        }
    }
    return !objection ? SOLVED : extended && patches->len <= MAX_PATCHES ? EXTENDED : FAILED;
}

static void clear_solution(solution *found) {
    g_clear_pointer(&found->patches, g_array_unref);
    g_clear_pointer(&found->edits, g_array_unref);
}

static gint compare_edits(gconstpointer a, gconstpointer b) {
    const gw_text_edit *left = a;
    const gw_text_edit *right = b;
    int files = g_strcmp0(left->span.file, right->span.file);
    return files ? files : (left->begin > right->begin) - (left->begin < right->begin);
}

static GPtrArray *outermost_first(const gw_trail *trail) {
    GPtrArray *calls = g_ptr_array_new();
    for (; trail; trail = trail->outer) {
        g_ptr_array_insert(calls, 0, (gpointer)trail);
    }
    return calls;
}

/* In f(g(), h()) the compiler picks the order, so no edit can name the first forward or the second. */
static bool depends_on_open_order(const gw_sim_finding *breach, gw_remedy remedy) {
    g_autoptr(GPtrArray) saves = outermost_first(breach->saved);
    g_autoptr(GPtrArray) writes = outermost_first(breach->write);
    guint depth = 0;
    while (depth < saves->len && depth < writes->len && saves->pdata[depth] == writes->pdata[depth]) {
        depth++;
    }
    if ((remedy != GW_REMEDY_NO_SYNC_FIRST && remedy != GW_REMEDY_INNER_MODULE) ||
        depth == MIN(saves->len, writes->len)) {
        return false;
    }
    const gw_trail *save = saves->pdata[depth];
    const gw_trail *write = writes->pdata[depth];
    bool nested = write->site->span.begin < save->site->span.begin && save->site->span.end < write->site->span.end;
    return !nested && gw_shares_statement(gw_c_site_of(save->site)->caller, gw_c_site_of(save->site)->form, write);
}

static solution solve_at(gw_fixer *fixer, const gw_sim_finding *breach, const gw_patch *first, unsigned level) {
    solution found = {g_array_new(FALSE, FALSE, sizeof(gw_patch)), g_array_new(FALSE, FALSE, sizeof(gw_text_edit))};
    add_patch(found.patches, first);
    verdict outcome = EXTENDED;
    bool mechanical = true;
    while (outcome == EXTENDED && has_time(fixer)) {
        gw_trial_result trial = gw_run_trial(fixer->baseline->linker, fixer->baseline->entry, found.patches);
        outcome =
            went_wrong(&trial, fixer->baseline) ? FAILED : judge(fixer, breach, trial.machine, level, found.patches);
        mechanical = !trial.crowded && !depends_on_open_order(breach, first->remedy);
        fixer->cost += gw_total_cost(&trial.machine->sim.space);
        gw_machine_free(trial.machine);
    }
    if (outcome != SOLVED) {
        clear_solution(&found);
        return found;
    }
    for (guint i = 0; mechanical && i < found.patches->len; i++) {
        mechanical = gw_patch_edits(fixer->reporter, &g_array_index(found.patches, gw_patch, i), found.edits);
    }
    mechanical = mechanical && gw_patches_hold_alone(fixer->baseline, found.patches);
    g_array_set_size(found.edits, mechanical ? found.edits->len : 0);
    g_array_sort(found.edits, compare_edits);
    return found;
}

/* The innermost level that works, or a further one if that is mechanical. */
static solution solve(gw_fixer *fixer, const gw_sim_finding *breach, gw_remedy remedy) {
    solution best = {NULL, NULL};
    gw_patch patch;
    for (unsigned level = 0; level < MAX_LEVELS && gw_propose_patch(fixer->baseline, breach, remedy, level, &patch);
         level++) {
        if (best.patches && (best.edits->len > 0 || patch.within)) {
            break;
        }
        solution found = solve_at(fixer, breach, &patch, level);
        bool better = found.patches && (!best.patches || found.edits->len > 0);
        clear_solution(better ? &best : &found);
        best = better ? found : best;
    }
    return best;
}

static bool does_no_harm(gw_fixer *fixer, const gw_machine *baseline, const GArray *patches) {
    gw_trial_result trial = gw_run_trial(baseline->linker, baseline->entry, patches);
    bool harmless = !went_wrong(&trial, baseline) && gw_patches_hold_alone(baseline, patches);
    for (guint i = 0; harmless && i < trial.machine->sim.findings->len; i++) {
        harmless = was_there(baseline, trial.machine->sim.findings->pdata[i]);
    }
    fixer->cost += gw_total_cost(&trial.machine->sim.space);
    gw_machine_free(trial.machine);
    return harmless;
}

static bool contains_patched_unit(const gw_program *program, const GArray *patches) {
    bool contains = false;
    for (guint i = 0; i < patches->len; i++) {
        contains |= gw_program_has_unit(program, g_array_index(patches, gw_patch, i).caller->definition.unit);
    }
    return contains;
}

static bool spares_other_programs(gw_fixer *fixer, const GArray *patches) {
    gw_linker *linker = fixer->baseline->linker;
    const gw_program *own = linker->program;
    bool spares = true;
    unsigned checked = 0;
    for (guint i = 0; spares && i < linker->programs->programs->len; i++) {
        linker->program = &g_array_index(linker->programs->programs, gw_program, i);
        if (linker->program == own || linker->program->main.unit == GW_IR_NONE ||
            !contains_patched_unit(linker->program, patches)) {
            continue;
        }
        g_autoptr(GPtrArray) entries = gw_linker_entries(linker);
        if (entries->len == 0) {
            continue;
        }
        gw_machine *other = gw_machine_run(linker, entries->pdata[0], NULL);
        spares = ++checked <= MAX_OTHER_PROGRAMS && does_no_harm(fixer, other, patches);
        gw_machine_free(other);
    }
    linker->program = own;
    return spares;
}

/* --fix applies one fix for each finding at once, also to files that other programs use. */
static bool make_automatic(gw_fixer *fixer, const GArray *patches) {
    g_autoptr(GArray) together = g_array_copy(fixer->automatic);
    for (guint i = 0; i < patches->len; i++) {
        add_patch(together, &g_array_index(patches, gw_patch, i));
    }
    bool already_tried = together->len == patches->len || together->len == fixer->automatic->len;
    if (!(already_tried || does_no_harm(fixer, fixer->baseline, together)) || !spares_other_programs(fixer, patches)) {
        return false;
    }
    g_array_unref(fixer->automatic);
    fixer->automatic = g_steal_pointer(&together);
    return true;
}

bool gw_find_fixes(gw_fixer *fixer, const gw_sim_finding *breach, gw_finding *finding) {
    g_autoptr(GArray) fixes = g_array_new(FALSE, FALSE, sizeof(gw_checked_fix));
    bool has_automatic = false;
    for (int keeps_gradients = 1; keeps_gradients >= 0; keeps_gradients--) {
        for (gw_remedy remedy = GW_REMEDY_NONE + 1; remedy < GW_REMEDY_END; remedy++) {
            solution found =
                gw_remedy_keeps_gradients(remedy) == keeps_gradients ? solve(fixer, breach, remedy) : (solution){0};
            if (!found.patches) {
                continue;
            }
            const gw_patch *first = &g_array_index(found.patches, gw_patch, 0);
            gw_checked_fix fix = {.remedy = gw_remedy_id(remedy),
                                  .span = gw_reporter_span(fixer->reporter, first->place_unit, first->place),
                                  .edits = gw_reporter_keep(fixer->reporter, found.edits),
                                  .edit_count = found.edits->len};
            fix.automatic =
                keeps_gradients && fix.edit_count > 0 && !has_automatic && make_automatic(fixer, found.patches);
            has_automatic |= fix.automatic;
            g_array_append_val(fixes, fix);
            clear_solution(&found);
        }
    }
    finding->fixes = gw_reporter_keep(fixer->reporter, fixes);
    finding->fix_count = fixes->len;
    return has_time(fixer);
}
