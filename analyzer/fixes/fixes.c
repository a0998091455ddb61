/* The search for fixes. For each finding and each remedy, a patch is proposed and the program is run with it. If a like
 * finding is then left, it gets the same remedy, and the trial is repeated. For example, in
 *
 *     a = model(x); b = model(y); c = model(z); backward(a + b + c);
 *
 * `inner-module` at the second call leaves the broadcast of the third, so that is patched too. A remedy is offered if a
 * trial ends without the finding and with no new one. */
#include "analyzer/fixes/trial.h"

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

/* For the findings of one run. */
typedef struct {
    gw_results *results;
    const gw_runner *runner;
    void *program;
    gw_sim *baseline;
    GArray *automatic; /* of gw_patch: those that --fix will apply together */
    uint64_t cost;     /* of the trials so far */
} fix_search;

static bool propose(const fix_search *fixer, gw_sim *sim, const gw_sim_finding *finding, gw_remedy remedy,
                    unsigned level, gw_patch *patch) {
    return (fixer->runner->propose ? fixer->runner->propose : gw_propose_patch)(sim, finding, remedy, level, patch);
}

/* Whether the patches also suit a job of one process, in which many programs leave their model unwrapped. */
static bool hold_alone(const fix_search *fixer, void *program, const gw_sim *baseline, const GArray *patches) {
    if (!baseline->reads_world_size) {
        return true;
    }
    gw_trial_result trial = gw_run_trial(fixer->runner, program, patches, true);
    fixer->runner->release(trial.sim);
    return !trial.unsound;
}

static bool has_time(const fix_search *fixer) {
    return fixer->cost < MAX(fixer->runner->least_budget ? fixer->runner->least_budget : LEAST_BUDGET,
                             BUDGET_IN_RUNS * gw_total_cost(&fixer->baseline->space));
}

static bool is_same_call(const gw_trail *a, const gw_trail *b) {
    return a && b && a->site == b->site;
}

static bool was_there(const gw_sim *baseline, const gw_sim_finding *finding) {
    for (guint i = 0; i < baseline->findings->len; i++) {
        const gw_sim_finding *old = baseline->findings->pdata[i];
        if (gw_sim_finding_equal(old, finding) && (old->certain || !finding->certain) &&
            (!old->is_idle || finding->is_idle)) {
            return true;
        }
    }
    return false;
}

/* A silent fault in the same forwards, which the error has so far kept from doing harm. */
static bool lurks_behind(const gw_sim_finding *fixed, const gw_sim_finding *left) {
    bool is_silent = gw_rule_of(left->rule)->is_silent;
    return is_silent && fixed->rule != GW_RULE_UNREDUCED_GRADIENTS &&
           (is_same_call(left->forward, fixed->forward) || is_same_call(left->forward, fixed->write));
}

/* Gradients that are no longer averaged are a fault even where no step is in sight to give GW005. */
static bool went_wrong(const gw_trial_result *trial, const gw_sim *baseline) {
    return trial->unsound || trial->sim->stopped || trial->sim->reducers < baseline->reducers ||
           (trial->sim->misuses > 0 && baseline->misuses == 0);
}

static bool add_patch(GArray *patches, const gw_patch *patch) {
    for (guint i = 0; i < patches->len; i++) {
        const gw_patch *known = &g_array_index(patches, gw_patch, i);
        if (known->remedy == patch->remedy && known->site == patch->site && known->argument == patch->argument &&
            known->within == patch->within && known->other == patch->other) {
            return false;
        }
    }
    g_array_append_vals(patches, patch, 1);
    return true;
}

typedef enum { SOLVED, EXTENDED, FAILED } trial_outcome;

/* With one of several like faults patched, the next comes to light, and gets the same remedy. */
static trial_outcome judge(const fix_search *fixer, const gw_sim_finding *fixed, gw_sim *trial, unsigned level,
                           GArray *patches) {
    gw_remedy remedy = g_array_index(patches, gw_patch, 0).remedy;
    bool objection = false;
    bool extended = false;
    for (guint i = 0; i < trial->findings->len; i++) {
        const gw_sim_finding *left = trial->findings->pdata[i];
        if (!left->is_idle &&
            (gw_sim_finding_equal(left, fixed) || !was_there(fixer->baseline, left) || lurks_behind(fixed, left))) {
            gw_patch patch;
            objection = true;
            extended |= left->rule == fixed->rule && propose(fixer, trial, left, remedy, level, &patch) &&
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
    return files ? files : (left->span.begin > right->span.begin) - (left->span.begin < right->span.begin);
}

static GPtrArray *outermost_first(const gw_trail *trail) {
    GPtrArray *calls = g_ptr_array_new();
    for (; trail; trail = trail->outer) {
        g_ptr_array_insert(calls, 0, (gpointer)trail);
    }
    return calls;
}

/* In f(g(), h()) the compiler picks the order, so no edit can name the first forward or the second. */
static bool depends_on_open_order(const gw_sim_finding *finding, gw_remedy remedy) {
    g_autoptr(GPtrArray) saves = outermost_first(finding->saved);
    g_autoptr(GPtrArray) writes = outermost_first(finding->write);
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
    return !nested && gw_share_statement(save->site, write->site);
}

static solution solve_at(fix_search *fixer, const gw_sim_finding *finding, const gw_patch *first, unsigned level) {
    solution found = {g_array_new(FALSE, FALSE, sizeof(gw_patch)), g_array_new(FALSE, FALSE, sizeof(gw_text_edit))};
    add_patch(found.patches, first);
    trial_outcome outcome = EXTENDED;
    bool mechanical = true;
    while (outcome == EXTENDED && has_time(fixer)) {
        gw_trial_result trial = gw_run_trial(fixer->runner, fixer->program, found.patches, false);
        outcome = went_wrong(&trial, fixer->baseline) ? FAILED : judge(fixer, finding, trial.sim, level, found.patches);
        mechanical = !trial.crowded && !(fixer->runner->order_is_open && depends_on_open_order(finding, first->remedy));
        fixer->cost += gw_total_cost(&trial.sim->space);
        fixer->runner->release(trial.sim);
    }
    if (outcome != SOLVED) {
        clear_solution(&found);
        return found;
    }
    for (guint i = 0; mechanical && i < found.patches->len; i++) {
        mechanical = fixer->runner->edit(fixer->program, fixer->results, &g_array_index(found.patches, gw_patch, i),
                                         found.edits);
    }
    mechanical = mechanical && hold_alone(fixer, fixer->program, fixer->baseline, found.patches);
    g_array_set_size(found.edits, mechanical ? found.edits->len : 0);
    g_array_sort(found.edits, compare_edits);
    return found;
}

/* The innermost level that works, or a further one if that is mechanical. */
static solution solve(fix_search *fixer, const gw_sim_finding *finding, gw_remedy remedy) {
    solution best = {NULL, NULL};
    gw_patch patch;
    for (unsigned level = 0; level < MAX_LEVELS && propose(fixer, fixer->baseline, finding, remedy, level, &patch);
         level++) {
        if (best.patches && (best.edits->len > 0 || patch.within)) {
            break;
        }
        solution found = solve_at(fixer, finding, &patch, level);
        bool better = found.patches && (!best.patches || found.edits->len > 0);
        clear_solution(better ? &best : &found);
        best = better ? found : best;
    }
    return best;
}

static bool does_no_harm(fix_search *fixer, void *program, const gw_sim *baseline, const GArray *patches) {
    gw_trial_result trial = gw_run_trial(fixer->runner, program, patches, false);
    bool harmless = !went_wrong(&trial, baseline);
    for (guint i = 0; harmless && i < trial.sim->findings->len; i++) {
        const gw_sim_finding *left = trial.sim->findings->pdata[i];
        harmless = left->is_idle || was_there(baseline, left);
    }
    fixer->cost += gw_total_cost(&trial.sim->space);
    fixer->runner->release(trial.sim);
    return harmless && hold_alone(fixer, program, baseline, patches);
}

static bool spares_other_programs(fix_search *fixer, const GArray *patches) {
    if (!fixer->runner->sharing) {
        return true;
    }
    g_autoptr(GPtrArray) others = fixer->runner->sharing(fixer->program, patches);
    bool spares = others->len <= MAX_OTHER_PROGRAMS;
    for (guint i = 0; spares && i < others->len; i++) {
        gw_sim *baseline = fixer->runner->run(others->pdata[i], NULL, false);
        spares = does_no_harm(fixer, others->pdata[i], baseline, patches);
        fixer->runner->release(baseline);
    }
    return spares;
}

/* --fix applies one fix for each finding at once, also to files that other programs use. */
static bool make_automatic(fix_search *fixer, const GArray *patches) {
    g_autoptr(GArray) together = g_array_copy(fixer->automatic);
    for (guint i = 0; i < patches->len; i++) {
        add_patch(together, &g_array_index(patches, gw_patch, i));
    }
    bool already_tried = together->len == patches->len || together->len == fixer->automatic->len;
    if (!(already_tried || does_no_harm(fixer, fixer->program, fixer->baseline, together)) ||
        !spares_other_programs(fixer, patches)) {
        return false;
    }
    g_array_unref(fixer->automatic);
    fixer->automatic = g_steal_pointer(&together);
    return true;
}

/* Returns false if there was no time left to try every remedy. */
static bool find_fixes(fix_search *fixer, const gw_sim_finding *finding, gw_finding *described) {
    g_autoptr(GArray) fixes = g_array_new(FALSE, FALSE, sizeof(gw_checked_fix));
    gw_remedy_case known = {.rule = finding->rule, .framework = described->framework};
    bool has_automatic = false;
    for (int keeps_gradients = 1; keeps_gradients >= 0; keeps_gradients--) {
        for (gw_remedy remedy = GW_REMEDY_NONE + 1; remedy < GW_REMEDY_END; remedy++) {
            bool is_due = gw_remedy_keeps_gradients(remedy) == keeps_gradients && gw_remedy_applies(remedy, &known);
            solution found = is_due ? solve(fixer, finding, remedy) : (solution){0};
            if (!found.patches) {
                continue;
            }
            const gw_patch *first = &g_array_index(found.patches, gw_patch, 0);
            gw_checked_fix fix = {
                .remedy = remedy,
                .span = gw_results_span(fixer->results, (first->within ? first->within : first->site)->span),
                .edits = gw_results_keep(fixer->results, found.edits),
                .edit_count = found.edits->len};
            fix.automatic =
                keeps_gradients && fix.edit_count > 0 && !has_automatic && make_automatic(fixer, found.patches);
            has_automatic |= fix.automatic;
            g_array_append_val(fixes, fix);
            clear_solution(&found);
        }
    }
    described->fixes = gw_results_keep(fixer->results, fixes);
    described->fix_count = fixes->len;
    return has_time(fixer);
}

static const char *why_in_doubt(gw_results *results, const gw_sim *sim, gw_rule rule) {
    const char *reason = rule < G_N_ELEMENTS(sim->depends_on) ? sim->depends_on[rule] : NULL;
    return reason ? gw_results_text(results, ", since it depends on %s", reason)
                  : " without the code that the analysis did not see";
}

static void report_finding(fix_search *fixer, const gw_sim_finding *found) {
    gw_results *results = fixer->results;
    gw_finding finding = gw_describe_finding(results, fixer->baseline, found);
    const char *code = gw_rule_code(finding.rule);
    if (results->filter && !results->filter(&finding, results->user)) {
        return;
    }
    if (found->is_idle) {
        if (found->certain) {
            gw_results_note(results, finding.write.span, gw_results_text(results, "%s: %s", code, finding.message));
        }
    } else if (!found->certain) {
        gw_results_note(results, finding.write.span,
                        gw_results_text(results, "%s cannot be ruled out%s: it may be that %s", code,
                                        why_in_doubt(results, fixer->baseline, finding.rule), finding.message));
    } else if (gw_results_claim(results, &finding)) {
        if (!fixer->baseline->stopped && !find_fixes(fixer, found, &finding)) {
            gw_results_note(results, finding.write.span,
                            "not every fix for this finding was tried; check again when the earlier ones are fixed");
        }
        g_array_append_val(results->findings, finding);
    }
}

static void report_coverage(gw_results *results, const gw_sim *sim) {
    GHashTableIter backwards;
    gpointer site = NULL;
    gpointer is_checked = NULL;
    g_hash_table_iter_init(&backwards, sim->backwards);
    while (g_hash_table_iter_next(&backwards, &site, &is_checked)) {
        gw_results_count_backward(results, ((const gw_call_site *)site)->span,
                                  is_checked && !sim->stopped ? GW_BACKWARD_CHECKED : GW_BACKWARD_NOT_FOLLOWED);
    }
}

void gw_report_run(gw_results *results, const gw_runner *runner, void *program, gw_sim *sim) {
    fix_search fixer = {results, runner, program, sim, g_array_new(FALSE, FALSE, sizeof(gw_patch)), 0};
    /* Of two ways to one finding the first is reported, so one that needs no options goes first. */
    for (int needs_options = 0; needs_options <= 1; needs_options++) {
        for (guint i = 0; i < sim->findings->len; i++) {
            const gw_sim_finding *found = sim->findings->pdata[i];
            const gw_sim_host *host = sim->setup.host;
            if (!found->masked && (host && host->needs && host->needs(sim, found->paths)) == needs_options) {
                report_finding(&fixer, found);
            }
        }
    }
    for (guint i = 0; i < sim->notes->len; i++) {
        const gw_sim_note *note = &g_array_index(sim->notes, gw_sim_note, i);
        gw_source_span span = note->trail ? note->trail->site->span : sim->setup.entry_span;
        (note->kind == GW_NOTE_LIMIT ? gw_results_omit : gw_results_note)(results, span, note->message);
    }
    report_coverage(results, sim);
    results->runs++;
    g_array_unref(fixer.automatic);
}
