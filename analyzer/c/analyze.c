#include "analyzer/c/analyze.h"

#include "analyzer/c/fixes/fixes.h"

#include <pthread.h>

typedef struct {
    const gw_analysis_options *options;
    gw_linker linker;
    gw_reporter reporter;
    GHashTable *reported; /* the keys of findings */
} session;

static void report_breach(session *s, gw_fixer *fixer, const gw_sim_finding *breach) {
    const gw_machine *machine = fixer->baseline;
    gw_finding finding = gw_describe_breach(&s->reporter, machine, breach);
    if (s->options->wanted && !s->options->wanted(&finding, s->options->user)) {
        return;
    }
    if (!breach->certain) {
        const char *doubt = gw_reporter_text(
            &s->reporter, "%s cannot be ruled out without the code that the analysis did not see: it may be that %s",
            finding.rule, finding.message);
        gw_add_note(&s->reporter, machine, (gw_sim_note){GW_NOTE_LOST_TRACK, breach->write, doubt});
        return;
    }
    if (!g_hash_table_add(s->reported, (gpointer)gw_finding_key(&s->reporter, &finding))) {
        return;
    }
    if (!machine->sim.stopped && !gw_find_fixes(fixer, breach, &finding)) {
        const char *message = "not every fix for this finding was tried; check again when the earlier ones are fixed";
        gw_add_note(&s->reporter, machine, (gw_sim_note){GW_NOTE_LOST_TRACK, breach->write, message});
    }
    g_array_append_val(s->reporter.analysis->findings, finding);
}

static void analyze_entry(session *s, gw_symbol *entry) {
    gw_machine *machine = gw_machine_run(&s->linker, entry, NULL);
    gw_fixer fixer;
    gw_fixer_init(&fixer, &s->reporter, machine);
    for (guint i = 0; i < machine->sim.findings->len; i++) {
        const gw_sim_finding *breach = machine->sim.findings->pdata[i];
        if (!breach->masked) {
            report_breach(s, &fixer, breach);
        }
    }
    for (guint i = 0; i < machine->sim.notes->len; i++) {
        gw_add_note(&s->reporter, machine, g_array_index(machine->sim.notes, gw_sim_note, i));
    }
    gw_fixer_clear(&fixer);
    gw_machine_free(machine);
}

static void *analyze_programs(void *context) {
    session *s = context;
    const GArray *programs = s->linker.programs->programs;
    for (guint i = 0; i < programs->len; i++) {
        if (s->options->selected && !s->options->selected[i]) {
            continue;
        }
        s->linker.program = &g_array_index(programs, gw_program, i);
        g_autoptr(GPtrArray) entries = gw_linker_entries(&s->linker);
        for (guint j = 0; j < entries->len; j++) {
            analyze_entry(s, entries->pdata[j]);
        }
    }
    return NULL;
}

/* The interpreter recurses as deep as the program does, so it gets a large stack where the system allows one. */
static void run_with_large_stack(session *s) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, GW_MACHINE_STACK) == 0 &&
        pthread_create(&thread, &attributes, analyze_programs, s) == 0) {
        pthread_join(thread, NULL);
    } else {
        analyze_programs(s);
    }
    pthread_attr_destroy(&attributes);
}

gw_analysis *gw_analyze(const gw_programs *programs, const gw_analysis_options *options) {
    g_autoptr(GHashTable) reported = g_hash_table_new(NULL, NULL);
    session s = {.options = options, .reported = reported};
    gw_linker_init(&s.linker, programs, options->effects);
    gw_reporter_init(&s.reporter);
    run_with_large_stack(&s);
    gw_linker_clear(&s.linker);
    return gw_reporter_finish(&s.reporter);
}
