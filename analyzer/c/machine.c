#include "analyzer/c/machine.h"

#include "analyzer/c/control/call.h"
#include "analyzer/c/control/detours.h"
#include "analyzer/training/collective.h"
#include "analyzer/training/module.h"

/* Each way of getting to the write is kept apart, since a comment may silence only one of them. */
static gboolean is_same_breach(gconstpointer a, gconstpointer b) {
    const gw_trail *left = ((const gw_breach *)a)->write;
    const gw_trail *right = ((const gw_breach *)b)->write;
    while (left && right && left->call == right->call) {
        left = left->outer;
        right = right->outer;
    }
    return left == right && gw_breach_equal(a, b);
}

static gw_machine *new_machine(gw_linker *linker, gw_symbol *entry, const gw_interceptor *interceptor) {
    gw_machine *machine = g_new(gw_machine, 1);
    *machine = (gw_machine){
        .linker = linker,
        .entry = entry,
        .interceptor = interceptor,
        .grad_enabled = GW_ALWAYS,
        .arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .breaches = g_ptr_array_new(),
        .remarks = g_array_new(FALSE, FALSE, sizeof(gw_remark)),
        .breach_index = g_hash_table_new(gw_breach_hash, is_same_breach),
        .remarked = g_hash_table_new(NULL, NULL),
    };
    gw_space_init(&machine->space);
    machine->guess = gw_guard_variable(&machine->space.guards);
    gw_ranks_begin(machine);
    linker->run++;
    return machine;
}

/* Silence must not pass for a verdict where the analysis lost every path on the way. */
static void note_unreached_training(gw_machine *machine) {
    if (!machine->ran_backward && machine->breaches->len == 0 &&
        gw_symbol_names_backward(machine->linker, machine->entry)) {
        gw_machine_note(machine, NULL,
                        "every path that the analysis followed fails before its first backward, so "
                        "this program's training is not checked");
    }
}

static void run_entry(gw_machine *machine) {
    gw_space *space = &machine->space;
    gw_invocation call = {.callee = machine->entry};
    gw_value status = gw_call_defined(machine, &call);
    /* A failing status ends the job for all ranks. A library's result need not be a status, unless the ranks differ. */
    gw_guard fails = gw_truth(space, status);
    bool is_main = machine->linker->program->main.unit != GW_IR_NONE;
    bool always_fails = is_main && fails == space->path;
    bool is_status = is_main && !always_fails;
    gw_machine_abandon(machine, is_status ? fails : gw_rank_divergence(machine, fails));
    if (gw_machine_may_go_on(machine)) {
        gw_check_collectives(machine);
    }
    /* A path that succeeds without touching a model, as after --help, does not count. */
    bool training_fails = is_main && machine->abandoned != GW_NEVER &&
                          gw_without(&space->guards, machine->began_training, machine->abandoned) == GW_NEVER;
    if ((always_fails || training_fails) && !machine->stopped) {
        note_unreached_training(machine);
    }
}

gw_machine *gw_machine_run(gw_linker *linker, gw_symbol *entry, const gw_interceptor *interceptor) {
    for (gw_detours detours = {.are_watched = !interceptor};;) {
        gw_machine *machine = new_machine(linker, entry, interceptor);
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
    g_array_unref(machine->collectives);
    g_clear_pointer(&machine->listing.parts, g_array_unref);
    g_ptr_array_unref(machine->arrays);
    g_ptr_array_unref(machine->breaches);
    g_array_unref(machine->remarks);
    g_hash_table_unref(machine->breach_index);
    g_hash_table_unref(machine->remarked);
    gw_space_clear(&machine->space);
    g_free(machine);
}

static const char *passed_limit(const gw_machine *machine) {
    if (gw_total_cost(&machine->space) > GW_MAX_COST) {
        return "the program takes more than 200 million steps to follow";
    }
    if (machine->space.arena.total > GW_MAX_MEMORY) {
        return "the program takes more than 1 GiB of memory to follow";
    }
    if (machine->space.guards.exhausted) {
        return "the program's conditions combine in more than 4 million ways";
    }
    return machine->depth > GW_MAX_DEPTH ? "calls and loops nest more than 20,000 deep" : NULL;
}

bool gw_machine_may_go_on(gw_machine *machine) {
    if (machine->detours.innermost || machine->detours.costliest) {
        gw_detours_review(machine);
    }
    const char *limit = machine->stopped ? NULL : passed_limit(machine);
    if (limit) {
        gw_remark remark = {GW_NOTE_LIMIT, NULL, limit};
        g_array_append_val(machine->remarks, remark);
        machine->stopped = true;
    }
    if (machine->stopped) {
        machine->space.path = GW_NEVER;
    }
    return !machine->stopped;
}

void gw_machine_abandon(gw_machine *machine, gw_guard paths) {
    gw_guards *guards = &machine->space.guards;
    machine->abandoned = gw_or(guards, machine->abandoned, paths);
    machine->space.path = gw_without(guards, machine->space.path, paths);
}

void gw_machine_note(gw_machine *machine, const gw_trail *trail, const char *format, ...) {
    if (!g_hash_table_add(machine->remarked, trail ? (gpointer)trail->call : NULL)) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    gw_remark remark = {GW_NOTE_LOST_TRACK, trail, gw_arena_copy_text(&machine->space.arena, message)};
    g_array_append_val(machine->remarks, remark);
}

const gw_ir_range *gw_trail_range(const gw_trail *trail) {
    return &trail->caller->unit->ranges[trail->call->range];
}

static bool declares(const gw_declaration *declaration, gw_effect_kind kind) {
    bool found = false;
    for (size_t i = 0; declaration && i < declaration->effects.count; i++) {
        found |= declaration->effects.items[i].kind == kind || declares(declaration->effects.items[i].callee, kind);
    }
    return found;
}

bool gw_trail_does(const gw_trail *trail, gw_effect_kind kind) {
    return trail->function && declares(trail->function->declaration, kind);
}

static const gw_ir_call *call_of(const gw_trail *trail) {
    return trail ? trail->call : NULL;
}

/* One step or collective is one finding, whichever backward came before it. */
static const gw_ir_call *backward_key(const gw_breach *breach) {
    return gw_rule_is_overwrite(breach->rule) ? call_of(breach->backward) : NULL;
}

guint gw_breach_hash(gconstpointer breach) {
    const gw_breach *key = breach;
    const uint64_t words[] = {key->rule, (uintptr_t)call_of(key->write), (uintptr_t)backward_key(key)};
    return gw_hash_words(words, G_N_ELEMENTS(words));
}

gboolean gw_breach_equal(gconstpointer a, gconstpointer b) {
    const gw_breach *left = a;
    const gw_breach *right = b;
    return left->rule == right->rule && call_of(left->write) == call_of(right->write) &&
           backward_key(left) == backward_key(right);
}

/* A model may later become part of another, which changes its tensors' names. */
static gw_breach named(gw_machine *machine, gw_breach breach) {
    const gw_sim_storage *storage = breach.storage;
    g_autofree char *name =
        storage && storage->holder ? gw_sim_qualified_name(storage->holder, storage->name, NULL) : NULL;
    breach.tensor = name ? gw_arena_copy_text(&machine->space.arena, name) : storage ? storage->name : NULL;
    return breach;
}

bool gw_machine_report(gw_machine *machine, gw_guard paths, gw_breach breach) {
    gw_guards *guards = &machine->space.guards;
    if (paths == GW_NEVER || guards->exhausted) {
        return false;
    }
    breach.certain = gw_guard_for_some(guards, gw_not(guards, paths), machine->guess) != GW_ALWAYS;
    breach.tensor_count = 1;
    breach.last_counted = breach.storage;
    gw_breach *known = g_hash_table_lookup(machine->breach_index, &breach);
    if (!known) {
        known = GW_NEW(&machine->space.arena, gw_breach);
        *known = named(machine, breach);
        g_hash_table_add(machine->breach_index, known);
        g_ptr_array_add(machine->breaches, known);
    } else if ((breach.certain && !known->certain) ||
               (breach.certain == known->certain && known->masked && !breach.masked)) {
        *known = named(machine, breach);
    } else if (breach.certain && known->counted_at == breach.counted_at && known->last_counted != breach.storage) {
        known->tensor_count++;
        known->last_counted = breach.storage;
    }
    return true;
}
