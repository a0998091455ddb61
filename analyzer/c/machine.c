#include "analyzer/c/machine.h"

#include "analyzer/c/control/call.h"
#include "analyzer/c/control/detours.h"
#include "analyzer/training/collective.h"
#include "analyzer/training/module.h"

static const gw_sim_host host = {.forward = gw_run_module, .why_unseen = gw_why_model_absent};

static gw_source_span entry_span(const gw_symbol *entry) {
    gw_source_span span = gw_span_of_range(entry->unit, entry->unit->functions[entry->form->function].range);
    return span.file ? span : (gw_source_span){entry->unit->path, 1, 1, 1, 1, 0, 0};
}

static gw_machine *new_machine(gw_linker *linker, gw_symbol *entry, gw_trial *trial, bool alone) {
    gw_machine *machine = g_new(gw_machine, 1);
    *machine = (gw_machine){.linker = linker, .entry = entry, .trial = trial};
    gw_sim_init(&machine->sim, (gw_sim_setup){.host = &host,
                                              .trusts_conditions = true,
                                              .entry = entry->name,
                                              .entry_span = entry_span(entry),
                                              .torch = {GW_TORCH_OLDEST, GW_TORCH_OLDEST},
                                              .alone = alone});
    linker->run++;
    return machine;
}

/* Silence must not pass for an all-clear where the analysis lost every path on the way. */
static void note_unreached_training(gw_machine *machine) {
    if (!machine->sim.ran_backward && machine->sim.findings->len == 0 &&
        gw_symbol_names_backward(machine->linker, machine->entry)) {
        gw_sim_add_note(&machine->sim, NULL,
                        "every path that the analysis followed fails before its first backward, so "
                        "this program's training is not checked");
    }
}

static void run_entry(gw_machine *machine) {
    gw_space *space = &machine->sim.space;
    gw_invocation call = {.callee = machine->entry};
    gw_value status = gw_call_defined(machine, &call);
    /* A failing status ends the job for all ranks. A library's result need not be a status, unless the ranks differ. */
    gw_guard fails = gw_truth(space, status);
    bool is_main = machine->linker->program->main.unit != GW_IR_NONE;
    bool always_fails = is_main && fails == space->path;
    bool is_status = is_main && !always_fails;
    gw_sim_abandon(&machine->sim, is_status ? fails : gw_rank_divergence(&machine->sim, fails));
    if (gw_machine_may_go_on(machine)) {
        gw_check_collectives(&machine->sim);
    }
    /* A path that succeeds without touching a model, as after --help, does not count. */
    bool training_fails = is_main && machine->sim.abandoned != GW_NEVER &&
                          gw_without(&space->guards, machine->began_training, machine->sim.abandoned) == GW_NEVER;
    if ((always_fails || training_fails) && !machine->sim.stopped) {
        note_unreached_training(machine);
    }
}

gw_machine *gw_machine_run(gw_linker *linker, gw_symbol *entry, gw_trial *trial, bool alone) {
    for (gw_detours detours = {.are_watched = !trial};;) {
        gw_machine *machine = new_machine(linker, entry, trial, alone);
        machine->detours = detours;
        run_entry(machine);
        if (!machine->detours.must_restart) {
            return machine;
        }
        detours = gw_detours_after_restart(&machine->detours);
        gw_machine_free(machine);
    }
}

void gw_machine_free(gw_machine *machine) {
    gw_sim_clear(&machine->sim);
    g_free(machine);
}

bool gw_machine_may_go_on(gw_machine *machine) {
    if (machine->detours.innermost || machine->detours.costliest) {
        gw_detours_review(machine);
    }
    return gw_sim_may_go_on(&machine->sim);
}

gw_source_span gw_span_of_range(const gw_ir_unit *unit, uint32_t range) {
    if (range == GW_IR_NONE) {
        return (gw_source_span){0};
    }
    const gw_ir_range *at = &unit->ranges[range];
    return (gw_source_span){unit->strings + at->file, at->first_line, at->first_column, at->last_line,
                            at->end_column,           at->begin,      at->end};
}

const gw_call_site *gw_site_of_call(gw_linker *linker, const gw_symbol *caller, const gw_ir_call *form) {
    const gw_ir_unit *unit = caller->unit;
    const gw_call_site ***sites = &linker->sites[caller->definition.unit];
    if (!*sites) {
        *sites = gw_arena_allocate(&linker->arena, unit->call_count * sizeof(gw_call_site *));
    }
    const gw_call_site **known = &(*sites)[form - unit->calls];
    if (!*known) {
        gw_site_argument *arguments = gw_arena_allocate(&linker->arena, form->argument_count * sizeof *arguments);
        for (uint32_t i = 0; i < form->argument_count; i++) {
            arguments[i].span = gw_span_of_range(unit, unit->arguments[form->first_argument + i].range);
        }
        gw_c_site *made = GW_NEW(&linker->arena, gw_c_site);
        *made = (gw_c_site){{gw_span_of_range(unit, form->range), gw_span_of_range(unit, form->statement), arguments,
                             form->argument_count},
                            caller,
                            form};
        *known = &made->site;
    }
    return *known;
}
