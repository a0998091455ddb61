/* Sources are related through the names that they define and use: first upwards, to whatever uses a touched source, and
 * then downwards, to whatever those need. */
#include "analyzer/c/project/changes.h"

#include "analyzer/project/paths.h"
#include "support/source_file.h"

#include <string.h>

typedef enum { USES, DEFINES } role;

/* Names belong to the units. */
typedef struct {
    GHashTable *by_name[2]; /* for each role, from a name to the sources that have it in that role */
    GHashTable *related;    /* sources */
    GPtrArray *in_order;    /* the same, as they were found */
    const gw_effects *effects;
} relations;

static bool is_changed(const char *path, GHashTable *changed) {
    g_autofree char *at = gw_real_path(path, NULL);
    for (char *slash = at + strlen(at); slash && slash > at; slash = strrchr(at, '/')) {
        *slash = '\0';
        if (g_hash_table_contains(changed, at)) {
            return true;
        }
    }
    return false;
}

bool gw_source_is_touched(const gw_source *source, GHashTable *changed) {
    bool touched = is_changed(source->path, changed);
    for (char **file = source->includes; !touched && file && *file; file++) {
        touched = is_changed(*file, changed);
    }
    return touched;
}

/* The name of a symbol that links sources to each other in this role, or NULL. */
static const char *linking_name(const gw_ir_unit *unit, uint32_t index, role wanted) {
    const gw_ir_symbol *symbol = &unit->symbols[index];
    const char *name = unit->strings + symbol->name;
    role own = symbol->flags & GW_IR_SYMBOL_DEFINED ? DEFINES : USES;
    return own != wanted || symbol->flags & GW_IR_SYMBOL_PRIVATE || g_str_equal(name, "main") ? NULL : name;
}

static GHashTable *index_names(const GPtrArray *sources, role wanted) {
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < sources->len; i++) {
        gw_source *source = sources->pdata[i];
        for (uint32_t symbol = 0; !source->failure && symbol < source->unit.symbol_count; symbol++) {
            const char *name = linking_name(&source->unit, symbol, wanted);
            if (name && !g_hash_table_contains(index, name)) {
                g_hash_table_insert(index, (char *)name, g_ptr_array_new());
            }
            if (name) {
                g_ptr_array_add(g_hash_table_lookup(index, name), source);
            }
        }
    }
    return index;
}

static void relate(relations *found, gw_source *source) {
    if (g_hash_table_add(found->related, source)) {
        g_ptr_array_add(found->in_order, source);
    }
}

/* Adds each source that has, in the other role, a name that a related source has in role `own`; and so on from there.
 * Returns the set of the names that were followed. */
static GHashTable *follow(relations *found, role own) {
    GHashTable *followed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < found->in_order->len; i++) {
        const gw_source *source = found->in_order->pdata[i];
        for (uint32_t symbol = 0; !source->failure && symbol < source->unit.symbol_count; symbol++) {
            const char *name = linking_name(&source->unit, symbol, own);
            if (!name || source->unit.symbols[symbol].flags & GW_IR_SYMBOL_SYSTEM ||
                gw_effects_find(found->effects, name) || !g_hash_table_add(followed, (char *)name)) {
                continue;
            }
            const GPtrArray *others = g_hash_table_lookup(found->by_name[own == USES ? DEFINES : USES], name);
            for (guint other = 0; others && other < others->len; other++) {
                relate(found, others->pdata[other]);
            }
        }
    }
    return followed;
}

static gboolean is_supplied(gpointer name, G_GNUC_UNUSED gpointer value, gpointer definitions) {
    return g_hash_table_contains(definitions, name);
}

/* Whether what follows a name reads like a function's definition, or like a global's at the start of a line. */
static bool reads_as_definition(const char *line, const char *after_name) {
    after_name += strspn(after_name, " \t");
    if (*after_name != '(') {
        return g_ascii_isalpha(*line) && !g_str_has_prefix(line, "extern") && strchr("=[;", *after_name);
    }
    for (int depth = 0; *after_name; after_name++) {
        depth += (*after_name == '(') - (*after_name == ')');
        if (depth == 0) {
            return after_name[1 + strspn(after_name + 1, " \t\r\n")] == '{';
        }
    }
    return false;
}

static bool is_name_character(char character) {
    return g_ascii_isalnum(character) || character == '_';
}

/* For a file that does not compile, the text is all that there is to go by. */
static bool text_suggests_relation(const char *path, GHashTable *exported, GHashTable *missing) {
    g_autofree char *text = gw_source_read(path, NULL);
    g_autoptr(GHashTable) mentioned = gw_string_set_new();
    g_autoptr(GHashTable) defined = gw_string_set_new();
    const char *line = text;
    for (const char *at = text; at && *at;) {
        const char *start = at;
        while (is_name_character(*at)) {
            at++;
        }
        if (at == start) {
            line = *at++ == '\n' ? at : line;
            continue;
        }
        g_autofree char *name = g_strndup(start, (gsize)(at - start));
        if (g_hash_table_contains(missing, name) && reads_as_definition(line, at)) {
            return true;
        }
        if (g_hash_table_contains(exported, name)) {
            g_hash_table_add(mentioned, g_strdup(name));
            if (reads_as_definition(line, at)) {
                g_hash_table_add(defined, g_strdup(name));
            }
        }
    }
    return g_hash_table_size(mentioned) > g_hash_table_size(defined);
}

GPtrArray *gw_sources_related(const GPtrArray *sources, GHashTable *changed, const gw_effects *effects) {
    g_autoptr(GHashTable) users = index_names(sources, USES);
    g_autoptr(GHashTable) definitions = index_names(sources, DEFINES);
    g_autoptr(GHashTable) related = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) in_order = g_ptr_array_new();
    relations found = {{[USES] = users, [DEFINES] = definitions}, related, in_order, effects};
    for (guint i = 0; i < sources->len; i++) {
        if (gw_source_is_touched(sources->pdata[i], changed)) {
            relate(&found, sources->pdata[i]);
        }
    }
    g_autoptr(GHashTable) exported = follow(&found, DEFINES);
    g_autoptr(GHashTable) missing = follow(&found, USES);
    g_hash_table_foreach_remove(missing, is_supplied, definitions);

    GPtrArray *kept = g_ptr_array_new();
    for (guint i = 0; i < sources->len; i++) {
        gw_source *source = sources->pdata[i];
        if (g_hash_table_contains(related, source) ||
            (source->failure && text_suggests_relation(source->path, exported, missing))) {
            g_ptr_array_add(kept, source);
        }
    }
    return kept;
}
