/* The table of declarations. */
#include "rules/effects/reader.h"

#include <string.h>

struct gw_effects {
    GHashTable *declarations;
    GPtrArray *storage;
};

extern const char gw_effects_of_tensors[], gw_effects_of_functional[], gw_effects_of_modules[],
    gw_effects_of_training[];

static bool read_arguments(gw_effects_reader *reader, json_t *json, gw_declaration *declaration) {
    for (size_t i = 0; i < gw_json_list_size(json); i++) {
        const char *name = json_string_value(gw_json_list_item(json, i));
        int slot;
        if (!name) {
            return gw_reader_fail(reader, "\"arguments\" is a list of names");
        }
        if (!gw_reader_add_slot(reader, name, &slot)) {
            return false;
        }
    }
    declaration->argument_count = reader->slot_count;
    return true;
}

static bool read_fields(gw_effects_reader *reader, json_t *json, gw_declaration *declaration) {
    if (json && !json_is_object(json)) {
        return gw_reader_fail(reader, "\"fields\" maps each argument.field to its value when the argument is null");
    }
    gw_effect_field *fields = gw_reader_allocate(reader, json_object_size(json), sizeof *fields);
    declaration->fields = fields;
    const char *path;
    json_t *value;
    json_object_foreach(json, path, value) {
        gw_effect_field *field = &fields[declaration->field_count++];
        const char *dot = strchr(path, '.');
        g_autofree char *argument = g_strndup(path, dot ? (size_t)(dot - path) : 0);
        field->argument = gw_reader_find_slot(reader, argument);
        gw_operand if_null;
        if (!dot || field->argument == GW_EFFECT_NO_SLOT) {
            return gw_reader_fail(reader, "the field \"%s\" does not start with an argument and a dot", path);
        }
        if (json_is_string(value)) {
            return gw_reader_fail(reader, "the default of \"%s\" must be an integer, true, false or null", path);
        }
        if (!gw_read_operand(reader, value, &if_null) || !gw_reader_add_slot(reader, path, &field->slot)) {
            return false;
        }
        field->name = gw_reader_copy(reader, dot + 1);
        field->if_null = if_null.number;
    }
    return true;
}

/* What is left of a declaration without its own keys is its one effect, unless it lists them. */
static bool read_body(gw_effects_reader *reader, json_t *json, gw_declaration *declaration) {
    json_t *rest = json_copy(json);
    static const char *const own_keys[] = {"arguments", "fields", "effects", "returns"};
    for (size_t i = 0; i < G_N_ELEMENTS(own_keys); i++) {
        json_object_del(rest, own_keys[i]);
    }
    json_t *effects = json_object_get(json, "effects");
    bool read;
    if (json_object_size(rest) == 0) {
        read = gw_read_effects(reader, effects, &declaration->effects);
    } else if (effects || !json_object_get(rest, "do")) {
        read = gw_reader_fail(reader, "unexpected key \"%s\"", json_object_iter_key(json_object_iter(rest)));
    } else {
        read = gw_read_effects(reader, rest, &declaration->effects);
    }
    json_decref(rest);
    return read;
}

static bool read_alias(gw_effects_reader *reader, json_t *json, gw_declaration *declaration) {
    const char *name = json_string_value(json_object_get(json, "like"));
    const gw_declaration *model = name ? gw_effects_find(reader->effects, name) : NULL;
    if (!model || json_object_size(json) != 1) {
        return gw_reader_fail(reader, "\"like\" stands alone, and names a function that is declared earlier");
    }
    *declaration = *model;
    return true;
}

static bool read_declaration(gw_effects_reader *reader, json_t *json, gw_declaration *declaration) {
    if (!json_is_object(json)) {
        return gw_reader_fail(reader, "a declaration is an object");
    }
    if (json_object_get(json, "like")) {
        return read_alias(reader, json, declaration);
    }
    bool read = read_arguments(reader, json_object_get(json, "arguments"), declaration) &&
                read_fields(reader, json_object_get(json, "fields"), declaration) &&
                gw_reader_add_slot(reader, "result", &declaration->result_slot) &&
                read_body(reader, json, declaration) &&
                gw_read_operands(reader, json_object_get(json, "returns"), &declaration->returns);
    declaration->slot_count = reader->slot_count;
    return read;
}

static bool add_declarations(gw_effects *effects, json_t *functions, bool built_in, char **error) {
    if (!json_is_object(functions)) {
        *error = g_strdup("the effects must be an object with a key for each function");
        return false;
    }
    const char *name;
    json_t *json;
    json_object_foreach(functions, name, json) {
        gw_effects_reader reader = {.effects = effects, .storage = effects->storage};
        gw_declaration *declaration = gw_reader_allocate(&reader, 1, sizeof *declaration);
        if (!read_declaration(&reader, json, declaration)) {
            *error = g_strdup_printf("the effects of %s: %s", name, reader.error);
            g_free(reader.error);
            return false;
        }
        declaration->name = gw_reader_copy(&reader, name);
        declaration->built_in = built_in;
        g_hash_table_replace(effects->declarations, (gpointer)declaration->name, declaration);
    }
    return true;
}

gw_effects *gw_effects_new(void) {
    gw_effects *effects = g_new(gw_effects, 1);
    effects->declarations = g_hash_table_new(g_str_hash, g_str_equal);
    effects->storage = g_ptr_array_new_with_free_func(g_free);
    const char *const parts[] = {gw_effects_of_tensors, gw_effects_of_functional, gw_effects_of_modules,
                                 gw_effects_of_training};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        json_error_t syntax;
        json_t *functions = json_loads(parts[i], JSON_REJECT_DUPLICATES, &syntax);
        char *error = NULL;
        if (!add_declarations(effects, functions, true, &error)) {
            g_error("the built-in effects are broken: %s", functions ? error : syntax.text);
        }
        json_decref(functions);
    }
    return effects;
}

void gw_effects_free(gw_effects *effects) {
    if (effects) {
        g_hash_table_unref(effects->declarations);
        g_ptr_array_unref(effects->storage);
        g_free(effects);
    }
}

bool gw_effects_add(gw_effects *effects, json_t *functions, char **error) {
    return add_declarations(effects, functions, false, error);
}

const gw_declaration *gw_effects_find(const gw_effects *effects, const char *function) {
    return g_hash_table_lookup(effects->declarations, function);
}

bool gw_effect_trains(const gw_effect *effect) {
    if (effect->kind == GW_EFFECT_COMPUTE) {
        return effect->roles[GW_ROLE_INPUTS].count > 0 || effect->roles[GW_ROLE_INTO].count > 0;
    }
    if (effect->kind == GW_EFFECT_GET || effect->kind == GW_EFFECT_SET) {
        return effect->property != GW_PROPERTY_RANK && effect->property != GW_PROPERTY_WORLD_SIZE &&
               effect->property != GW_PROPERTY_VALUE && effect->property != GW_PROPERTY_SEED;
    }
    return effect->kind != GW_EFFECT_STORE && effect->kind != GW_EFFECT_BEGIN_SCOPE &&
           effect->kind != GW_EFFECT_END_SCOPE;
}
