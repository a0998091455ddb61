/* Splitting units into programs. A folder may define a name many times, once for each program; a program takes the
 * definition that is nearest to its main in the tree of folders. */
#include "analyzer/c/programs.h"

#include <string.h>

static const char *name_of(const gw_ir_unit *unit, uint32_t symbol) {
    return unit->strings + unit->symbols[symbol].name;
}

static bool is_exported(const gw_ir_symbol *symbol) {
    return (symbol->flags & (GW_IR_SYMBOL_DEFINED | GW_IR_SYMBOL_PRIVATE)) == GW_IR_SYMBOL_DEFINED;
}

static uint32_t find_main(const gw_ir_unit *unit) {
    for (uint32_t i = 0; i < unit->symbol_count; i++) {
        const gw_ir_symbol *symbol = &unit->symbols[i];
        if (is_exported(symbol) && (symbol->flags & GW_IR_SYMBOL_FUNCTION) && symbol->function != GW_IR_NONE &&
            strcmp(name_of(unit, i), "main") == 0) {
            return i;
        }
    }
    return GW_IR_NONE;
}

bool gw_program_has_unit(const gw_program *program, uint32_t unit) {
    return g_hash_table_contains(program->has_unit, GUINT_TO_POINTER(unit + 1));
}

static size_t shared_folders(const char *a, const char *b) {
    size_t count = 0;
    for (; *a && *a == *b; a++, b++) {
        count += *a == '/';
    }
    return count;
}

static const char *path_at(const gw_programs *programs, const GArray *candidates, size_t index) {
    return programs->units[g_array_index(candidates, gw_definition, index).unit].path;
}

/* In order of path, the candidates nearest to `anchor` are neighbours. */
static void find_nearest(const gw_programs *programs, const GArray *candidates, const char *anchor, size_t *first,
                         size_t *end) {
    size_t low = 0;
    size_t high = candidates->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(path_at(programs, candidates, middle), anchor) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    size_t before = low > 0 ? shared_folders(path_at(programs, candidates, low - 1), anchor) : 0;
    size_t after = low < candidates->len ? shared_folders(path_at(programs, candidates, low), anchor) : 0;
    size_t best = MAX(before, after);
    while (low > 0 && shared_folders(path_at(programs, candidates, low - 1), anchor) == best) {
        low--;
    }
    while (high < candidates->len && shared_folders(path_at(programs, candidates, high), anchor) == best) {
        high++;
    }
    *first = low;
    *end = high;
}

static gw_resolution choose_candidate(const gw_programs *programs, const gw_program *program, const GArray *candidates,
                                      gw_definition *symbol) {
    uint32_t anchor = program->main.unit == GW_IR_NONE ? symbol->unit : program->main.unit;
    size_t first;
    size_t end;
    find_nearest(programs, candidates, programs->units[anchor].path, &first, &end);
    gw_definition chosen = *symbol;
    int best = -1;
    bool tied = false;
    for (size_t i = first; i < end; i++) {
        gw_definition candidate = g_array_index(candidates, gw_definition, i);
        bool has_body = programs->units[candidate.unit].symbols[candidate.symbol].function != GW_IR_NONE;
        int score = 2 * gw_program_has_unit(program, candidate.unit) + has_body;
        tied = score == best ? has_body : tied && score < best;
        if (score > best) {
            best = score;
            chosen = candidate;
        }
    }
    if (!tied) {
        *symbol = chosen;
    }
    return tied ? GW_AMBIGUOUS : GW_RESOLVED;
}

gw_resolution gw_program_resolve(const gw_programs *programs, const gw_program *program, gw_definition *symbol) {
    const gw_ir_unit *unit = &programs->units[symbol->unit];
    const gw_ir_symbol *own = &unit->symbols[symbol->symbol];
    bool defined = own->flags & GW_IR_SYMBOL_DEFINED;
    if ((own->flags & GW_IR_SYMBOL_PRIVATE) || (defined && own->function != GW_IR_NONE)) {
        return defined ? GW_RESOLVED : GW_ABSENT;
    }
    const char *name = name_of(unit, symbol->symbol);
    uint32_t in_main = GPOINTER_TO_UINT(g_hash_table_lookup(program->in_main, name));
    if (in_main) {
        *symbol = (gw_definition){program->main.unit, in_main - 1};
        return GW_RESOLVED;
    }
    const GArray *candidates = g_hash_table_lookup(programs->exported, name);
    if (!candidates) {
        return defined ? GW_RESOLVED : GW_ABSENT;
    }
    return choose_candidate(programs, program, candidates, symbol);
}

static void add_unit(gw_program *program, uint32_t unit) {
    if (g_hash_table_add(program->has_unit, GUINT_TO_POINTER(unit + 1))) {
        g_array_append_val(program->units, unit);
    }
}

static void add_needed_units(const gw_programs *programs, gw_program *program) {
    for (uint32_t i = 0; i < program->units->len; i++) {
        uint32_t unit = g_array_index(program->units, uint32_t, i);
        for (uint32_t index = 0; index < programs->units[unit].symbol_count; index++) {
            gw_definition symbol = {unit, index};
            if (gw_program_resolve(programs, program, &symbol) == GW_RESOLVED && symbol.unit != unit) {
                add_unit(program, symbol.unit);
            }
        }
    }
}

static gw_program new_program(gw_definition main) {
    return (gw_program){.main = main,
                        .in_main = g_hash_table_new(g_str_hash, g_str_equal),
                        .has_unit = g_hash_table_new(NULL, NULL),
                        .units = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
}

static void clear_program(gpointer pointer) {
    gw_program *program = pointer;
    g_hash_table_unref(program->in_main);
    g_hash_table_unref(program->has_unit);
    g_array_unref(program->units);
}

static void export_symbol(gw_programs *programs, const char *name, gw_definition definition) {
    GArray *candidates = g_hash_table_lookup(programs->exported, name);
    if (!candidates) {
        candidates = g_array_sized_new(FALSE, FALSE, sizeof definition, 1);
        g_hash_table_insert(programs->exported, (gpointer)name, candidates);
    }
    g_array_append_val(candidates, definition);
}

static void register_unit(gw_programs *programs, uint32_t index) {
    const gw_ir_unit *unit = &programs->units[index];
    gw_definition main = {index, find_main(unit)};
    gw_program program = {0};
    if (main.symbol != GW_IR_NONE) {
        program = new_program(main);
        add_unit(&program, index);
        g_array_append_val(programs->programs, program);
    }
    for (uint32_t symbol = 0; symbol < unit->symbol_count; symbol++) {
        if (!is_exported(&unit->symbols[symbol])) {
            continue;
        }
        if (program.in_main) {
            g_hash_table_insert(program.in_main, (gpointer)name_of(unit, symbol), GUINT_TO_POINTER(symbol + 1));
        } else {
            export_symbol(programs, name_of(unit, symbol), (gw_definition){index, symbol});
        }
    }
}

static gint compare_paths(gconstpointer a, gconstpointer b, gpointer units) {
    const gw_ir_unit *all = units;
    return strcmp(all[*(const uint32_t *)a].path, all[*(const uint32_t *)b].path);
}

static void add_library(gw_programs *programs, const GArray *order, const bool *needed) {
    gw_program library = new_program((gw_definition){GW_IR_NONE, GW_IR_NONE});
    for (size_t i = 0; i < order->len; i++) {
        uint32_t unit = g_array_index(order, uint32_t, i);
        if (!needed[unit]) {
            add_unit(&library, unit);
        }
    }
    library.library_size = library.units->len;
    add_needed_units(programs, &library);
    if (library.library_size > 0) {
        g_array_append_val(programs->programs, library);
    } else {
        clear_program(&library);
    }
}

gw_programs *gw_programs_link(const gw_ir_unit *units, size_t count) {
    gw_programs *programs = g_new(gw_programs, 1);
    *programs =
        (gw_programs){units, count, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
                      g_array_new(FALSE, FALSE, sizeof(gw_program))};
    g_array_set_clear_func(programs->programs, clear_program);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t unit = 0; unit < count; unit++) {
        g_array_append_val(order, unit);
    }
    g_array_sort_with_data(order, compare_paths, (gpointer)units);
    for (size_t i = 0; i < count; i++) {
        register_unit(programs, g_array_index(order, uint32_t, i));
    }
    g_autofree bool *needed = g_new0(bool, count + 1);
    for (size_t i = 0; i < programs->programs->len; i++) {
        gw_program *program = &g_array_index(programs->programs, gw_program, i);
        add_needed_units(programs, program);
        for (size_t j = 0; j < program->units->len; j++) {
            needed[g_array_index(program->units, uint32_t, j)] = true;
        }
    }
    add_library(programs, order, needed);
    return programs;
}

void gw_programs_free(gw_programs *programs) {
    if (programs) {
        g_hash_table_unref(programs->exported);
        g_array_unref(programs->programs);
        g_free(programs);
    }
}

size_t gw_programs_count(const gw_programs *programs) {
    return programs->programs->len;
}

const uint32_t *gw_program_units(const gw_programs *programs, size_t program, size_t *count) {
    const GArray *units = g_array_index(programs->programs, gw_program, program).units;
    *count = units->len;
    return &g_array_index(units, uint32_t, 0);
}
