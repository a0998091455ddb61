#include "analyzer/c/analyze.h"

#include "analyzer/c/edits.h"
#include "analyzer/parsing/threads.h"

typedef struct {
    gw_linker *linker;
    const gw_program *program;
    gw_symbol *entry;
} entry_point;

static gw_sim *run(void *program, gw_trial *trial, bool alone) {
    const entry_point *point = program;
    point->linker->program = point->program;
    return &gw_machine_run(point->linker, point->entry, trial, alone)->sim;
}

static void release(gw_sim *sim) {
    gw_machine_free(gw_machine_of(sim));
}

static bool holds_patched_unit(const gw_program *program, const GArray *patches) {
    bool holds = false;
    for (guint i = 0; i < patches->len; i++) {
        holds |= gw_program_has_unit(program,
                                     gw_c_site_of(g_array_index(patches, gw_patch, i).site)->caller->definition.unit);
    }
    return holds;
}

static GPtrArray *sharing(void *program, const GArray *patches) {
    const entry_point *own = program;
    gw_linker *linker = own->linker;
    GPtrArray *others = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < linker->programs->programs->len; i++) {
        linker->program = &g_array_index(linker->programs->programs, gw_program, i);
        if (linker->program == own->program || linker->program->main.unit == GW_IR_NONE ||
            !holds_patched_unit(linker->program, patches)) {
            continue;
        }
        g_autoptr(GPtrArray) entries = gw_linker_entries(linker);
        if (entries->len > 0) {
            entry_point other = {linker, linker->program, entries->pdata[0]};
            g_ptr_array_add(others, g_memdup2(&other, sizeof other));
        }
    }
    return others;
}

static const gw_runner runner = {
    .run = run, .release = release, .edit = gw_c_edit, .sharing = sharing, .order_is_open = true};

typedef struct {
    gw_linker linker;
    const bool *selected;
    gw_results *results;
    bool *is_counted; /* for each unit: its backward calls */
} session;

static bool is_backward(const gw_declaration *declaration) {
    bool found = false;
    for (size_t i = 0; declaration && i < declaration->effects.count; i++) {
        found |= declaration->effects.items[i].kind == GW_EFFECT_BACKWARD ||
                 is_backward(declaration->effects.items[i].callee);
    }
    return found;
}

/* A direct call has its callee in a register that a symbol was last put in. */
static void count_backward_calls(session *s, const gw_ir_unit *unit) {
    g_autofree bool *runs_backward = g_new(bool, unit->symbol_count + 1);
    for (uint32_t i = 0; i < unit->symbol_count; i++) {
        runs_backward[i] = is_backward(gw_effects_find(s->linker.effects, unit->strings + unit->symbols[i].name));
    }
    uint32_t callee = GW_IR_NONE;
    for (const gw_ir_instruction *at = unit->instructions; at < unit->instructions + unit->instruction_count; at++) {
        if (at->opcode == GW_IR_CALL && unit->calls[at->imm].callee == callee) {
            gw_results_count_backward(s->results, gw_span_of_range(unit, unit->calls[at->imm].range),
                                      GW_BACKWARD_NOT_REACHED);
        }
        if (at->opcode == GW_IR_SYMBOL && runs_backward[at->imm]) {
            callee = at->dst;
        } else if (at->dst == callee) {
            callee = GW_IR_NONE;
        }
    }
}

static void analyze_program(session *s, const gw_program *program) {
    s->linker.program = program;
    g_autoptr(GPtrArray) entries = gw_linker_entries(&s->linker);
    for (guint i = 0; i < entries->len; i++) {
        entry_point point = {&s->linker, program, entries->pdata[i]};
        gw_sim *sim = run(&point, NULL, false);
        gw_report_run(s->results, &runner, &point, sim);
        release(sim);
    }
    for (guint i = 0; i < program->units->len; i++) {
        uint32_t unit = g_array_index(program->units, uint32_t, i);
        if (!s->is_counted[unit]) {
            s->is_counted[unit] = true;
            count_backward_calls(s, &s->linker.programs->units[unit]);
        }
    }
}

static void *analyze_programs(void *context) {
    session *s = context;
    const GArray *programs = s->linker.programs->programs;
    for (guint i = 0; i < programs->len; i++) {
        if (s->selected[i]) {
            analyze_program(s, &g_array_index(programs, gw_program, i));
        }
    }
    return NULL;
}

void gw_analyze(const gw_programs *programs, const gw_effects *effects, const bool *selected, gw_results *results) {
    g_autofree bool *is_counted = g_new0(bool, programs->unit_count + 1);
    session s = {.selected = selected, .results = results, .is_counted = is_counted};
    gw_linker_init(&s.linker, programs, effects);
    gw_run_threads(1, analyze_programs, &s);
    gw_linker_clear(&s.linker);
}
