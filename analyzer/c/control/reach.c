#include "analyzer/c/control/reach.h"

/* Appends what it mentions. Returns whether it also calls through a pointer. */
static bool add_mentioned_in(gw_linker *linker, gw_passage passage, GPtrArray *mentioned) {
    const gw_symbol *symbol = passage.function;
    const gw_ir_function *function = gw_symbol_function(symbol);
    int64_t indirect_calls = 0;
    for (uint32_t i = passage.first; i < passage.end; i++) {
        const gw_ir_instruction *at = &symbol->unit->instructions[function->first_instruction + i];
        if (at->opcode == GW_IR_SYMBOL) {
            gw_symbol *other = gw_linker_find(linker, (gw_definition){symbol->definition.unit, (uint32_t)at->imm});
            g_ptr_array_add(mentioned, other);
            indirect_calls -= (other->form->flags & GW_IR_SYMBOL_FUNCTION) != 0;
        }
        indirect_calls += at->opcode == GW_IR_CALL;
    }
    return indirect_calls > 0;
}

static bool add_mentioned(gw_linker *linker, gw_symbol *symbol, GPtrArray *mentioned) {
    return add_mentioned_in(linker, gw_whole_function(symbol), mentioned);
}

static bool has_effect(const gw_declaration *declaration, gw_reach_question question) {
    bool found = false;
    for (size_t i = 0; declaration && i < declaration->effects.count; i++) {
        const gw_effect *effect = &declaration->effects.items[i];
        found |= question == GW_NAMES_BACKWARD ? effect->kind == GW_EFFECT_BACKWARD : gw_effect_trains(effect);
    }
    return found;
}

static bool reaches(gw_linker *linker, gw_symbol *symbol, gw_reach_question question) {
    gw_answer *answer = &symbol->reach.answers[question];
    if (*answer != GW_NOT_ASKED) {
        return *answer == GW_YES;
    }
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_add(queue, symbol);
    uint32_t visit = ++linker->visits;
    for (size_t i = 0; i < queue->len; i++) {
        gw_symbol *next = queue->pdata[i];
        if (next->visit == visit || next->reach.answers[question] == GW_NO) {
            continue;
        }
        next->visit = visit;
        if (has_effect(next->declaration, question) || next->reach.answers[question] == GW_YES ||
            (add_mentioned(linker, next, queue) && question == GW_MAY_TRAIN)) {
            *answer = GW_YES;
            return true;
        }
    }
    for (size_t i = 0; i < queue->len; i++) {
        ((gw_symbol *)queue->pdata[i])->reach.answers[question] = GW_NO;
    }
    return false;
}

bool gw_symbol_trains(gw_linker *linker, gw_symbol *symbol) {
    return reaches(linker, symbol, GW_MAY_TRAIN);
}

bool gw_symbol_names_training(gw_linker *linker, gw_symbol *symbol) {
    return reaches(linker, symbol, GW_NAMES_TRAINING);
}

bool gw_symbol_names_backward(gw_linker *linker, gw_symbol *symbol) {
    return reaches(linker, symbol, GW_NAMES_BACKWARD);
}

static bool passage_reaches(gw_linker *linker, gw_passage passage, gw_reach_question question) {
    g_autoptr(GPtrArray) mentioned = g_ptr_array_new();
    bool found = add_mentioned_in(linker, passage, mentioned) && question == GW_MAY_TRAIN;
    for (guint i = 0; !found && i < mentioned->len; i++) {
        found = reaches(linker, mentioned->pdata[i], question);
    }
    return found;
}

bool gw_passage_trains(gw_linker *linker, gw_passage passage) {
    return passage_reaches(linker, passage, GW_MAY_TRAIN);
}

bool gw_passage_names_training(gw_linker *linker, gw_passage passage) {
    return passage_reaches(linker, passage, GW_NAMES_TRAINING);
}

GPtrArray *gw_symbols_named(gw_linker *linker, gw_passage passage) {
    GPtrArray *named = g_ptr_array_new();
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    uint32_t visit = ++linker->visits;
    add_mentioned_in(linker, passage, queue);
    for (guint i = 0; i < queue->len; i++) {
        gw_symbol *next = queue->pdata[i];
        if (next->visit != visit) {
            next->visit = visit;
            g_ptr_array_add(named, next);
            add_mentioned(linker, next, queue);
        }
    }
    return named;
}

static void cover(gw_linker *linker, gw_symbol *entry, GHashTable *covered) {
    g_autoptr(GPtrArray) named = gw_symbols_named(linker, gw_whole_function(entry));
    g_hash_table_add(covered, entry);
    for (guint i = 0; i < named->len; i++) {
        g_hash_table_add(covered, named->pdata[i]);
    }
}

static void add_library_functions(gw_linker *linker, GPtrArray *functions) {
    for (uint32_t i = 0; i < linker->program->library_size; i++) {
        uint32_t index = g_array_index(linker->program->units, uint32_t, i);
        const gw_ir_unit *unit = &linker->programs->units[index];
        for (uint32_t j = 0; j < unit->function_count; j++) {
            gw_symbol *symbol = gw_linker_find(linker, (gw_definition){index, unit->functions[j].symbol});
            if ((symbol->form->flags & GW_IR_SYMBOL_FUNCTION) && gw_symbol_function(symbol)) {
                g_ptr_array_add(functions, symbol);
            }
        }
    }
}

/* First the functions that no other mentions, then those that these do not lead to, as in a cycle. */
GPtrArray *gw_linker_entries(gw_linker *linker) {
    GPtrArray *entries = g_ptr_array_new();
    if (linker->program->main.unit != GW_IR_NONE) {
        gw_symbol *main = gw_linker_find(linker, linker->program->main);
        if (gw_symbol_names_training(linker, main)) {
            g_ptr_array_add(entries, main);
        }
        return entries;
    }
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GPtrArray) mentions = g_ptr_array_new();
    g_autoptr(GHashTable) mentioned = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    add_library_functions(linker, functions);
    for (size_t i = 0; i < functions->len; i++) {
        add_mentioned(linker, functions->pdata[i], mentions);
    }
    for (size_t i = 0; i < mentions->len; i++) {
        gw_symbol *symbol = mentions->pdata[i];
        if (g_hash_table_add(mentioned, symbol) && !(symbol->form->flags & GW_IR_SYMBOL_FUNCTION)) {
            add_mentioned(linker, symbol, mentions);
        }
    }
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < functions->len; i++) {
            gw_symbol *function = functions->pdata[i];
            if (!g_hash_table_contains(pass == 0 ? mentioned : covered, function) &&
                gw_symbol_names_training(linker, function)) {
                g_ptr_array_add(entries, function);
                cover(linker, function, covered);
            }
        }
    }
    return entries;
}
