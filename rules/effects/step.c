/* Reading one effect. */
#include "rules/effects/reader.h"

#include <string.h>

static const char *const role_names[GW_ROLE_COUNT] = {
    [GW_ROLE_WHEN] = "when",
    [GW_ROLE_UNLESS] = "unless",
    [GW_ROLE_OF] = "of",
    [GW_ROLE_INPUTS] = "inputs",
    [GW_ROLE_READS] = "reads",
    [GW_ROLE_INTO] = "into",
    [GW_ROLE_ADDITIVE] = "additive",
    [GW_ROLE_KEEPS] = "keeps",
    [GW_ROLE_DETACH] = "detach",
    [GW_ROLE_STRIDED] = "strided",
    [GW_ROLE_MAY_COPY] = "may_copy",
    [GW_ROLE_STATISTICS] = "statistics",
    [GW_ROLE_RETAIN] = "retain",
    [GW_ROLE_CREATE] = "create",
    [GW_ROLE_CALLBACK] = "callback",
    [GW_ROLE_USER] = "user",
    [GW_ROLE_MANY] = "many",
    [GW_ROLE_TYPE] = "type",
    [GW_ROLE_CHILDREN] = "children",
    [GW_ROLE_NAME] = "name",
    [GW_ROLE_INDEX] = "index",
    [GW_ROLE_VALUE] = "value",
    [GW_ROLE_BROADCAST_BUFFERS] = "broadcast_buffers",
    [GW_ROLE_KIND] = "kind",
    [GW_ROLE_REDUCES] = "reduces",
    [GW_ROLE_WITH] = "with",
    [GW_ROLE_RANDOM] = "random",
    [GW_ROLE_REPLACES] = "replaces",
    [GW_ROLE_MAY_BE] = "may_be",
    [GW_ROLE_PART] = "part",
    [GW_ROLE_MAY_BE_PART] = "may_be_part",
    [GW_ROLE_FIND_UNUSED] = "find_unused",
    [GW_ROLE_GATHERS] = "gathers",
    [GW_ROLE_EQUALIZES] = "equalizes",
};

static const char *const member_names[GW_MEMBER_KIND_COUNT] = {"child", "parameter", "buffer"};

static const char *const property_names[GW_PROPERTY_COUNT] = {
    [GW_PROPERTY_GRAD_ENABLED] = "grad_enabled",
    [GW_PROPERTY_REQUIRES_GRAD] = "requires_grad",
    [GW_PROPERTY_TRAINABLE] = "trainable",
    [GW_PROPERTY_TRAINING] = "training",
    [GW_PROPERTY_GRAD_SYNC] = "grad_sync",
    [GW_PROPERTY_SYNCHRONIZED] = "synchronized",
    [GW_PROPERTY_GRADIENT] = "gradient",
    [GW_PROPERTY_SEED] = "seed",
    [GW_PROPERTY_VALUE] = "value",
    [GW_PROPERTY_WRAPPED] = "wrapped",
    [GW_PROPERTY_USER] = "user",
    [GW_PROPERTY_TYPE] = "type",
    [GW_PROPERTY_RANK] = "rank",
    [GW_PROPERTY_WORLD_SIZE] = "world_size",
};

enum { MAX_REQUIRED = 4, MAX_OPTIONAL = 9 };

static const char *const common_keys[] = {"do", "when", "unless", "as"};

static const struct {
    const char *name;
    const char *required[MAX_REQUIRED];
    const char *optional[MAX_OPTIONAL];
} kinds[GW_EFFECT_KIND_COUNT] = {
    [GW_EFFECT_COMPUTE] = {"compute",
                           {NULL},
                           {"inputs", "reads", "saves", "keeps", "into", "additive", "random", "replaces", "may_be"}},
    [GW_EFFECT_VIEW] = {"view", {"of"}, {"detach", "strided", "may_copy", "part", "may_be_part", "may_be"}},
    [GW_EFFECT_WRITE] = {"write", {"into"}, {"statistics"}},
    [GW_EFFECT_BACKWARD] = {"backward", {"of"}, {"inputs", "retain", "create"}},
    [GW_EFFECT_FUNCTION] = {"function", {"callback", "inputs"}, {"user"}},
    [GW_EFFECT_SAVE] = {"save", {"of", "value"}, {NULL}},
    [GW_EFFECT_MODULE] = {"module", {NULL}, {"type", "callback", "user", "many", "children"}},
    [GW_EFFECT_LAYER] = {"layer", {"forward"}, {"type", "parameters", "buffers"}},
    [GW_EFFECT_ADD] = {"add", {"of", "member", "value"}, {"name"}},
    [GW_EFFECT_FIND] = {"find", {"of", "member"}, {"name", "index"}},
    [GW_EFFECT_NAME] = {"name", {"of", "member", "index"}, {NULL}},
    [GW_EFFECT_COUNT] = {"count", {"of", "member"}, {NULL}},
    [GW_EFFECT_FORWARD] = {"forward", {"of", "inputs"}, {NULL}},
    [GW_EFFECT_LOAD_STATE] = {"load_state", {"of"}, {NULL}},
    [GW_EFFECT_WRAP] = {"wrap", {"of"}, {"broadcast_buffers", "find_unused"}},
    [GW_EFFECT_COLLECTIVE] = {"collective", {"kind"}, {"reduces", "gathers", "equalizes"}},
    [GW_EFFECT_OPTIMIZER] = {"optimizer", {"of"}, {NULL}},
    [GW_EFFECT_STEP] = {"step", {"of"}, {NULL}},
    [GW_EFFECT_ZERO_GRAD] = {"zero_grad", {"of"}, {NULL}},
    [GW_EFFECT_GET] = {"get", {"property"}, {"of"}},
    [GW_EFFECT_SET] = {"set", {"property", "value"}, {"of"}},
    [GW_EFFECT_STORE] = {"store", {"into"}, {"value", "of"}},
    [GW_EFFECT_CALL] = {"call", {"function"}, {"with"}},
    [GW_EFFECT_BEGIN_SCOPE] = {"begin_scope", {NULL}, {NULL}},
    [GW_EFFECT_END_SCOPE] = {"end_scope", {"of"}, {NULL}},
    [GW_EFFECT_RETAIN] = {"retain", {"of"}, {NULL}},
};

static int index_of(const char *word, const char *const *words, int count) {
    for (int i = 0; word && i < count && words[i]; i++) {
        if (strcmp(word, words[i]) == 0) {
            return i;
        }
    }
    return -1;
}

/* Leaves `index` alone if the key is absent. */
static bool read_word(gw_effects_reader *reader, json_t *json, const char *key, const char *const *words, int count,
                      int *index) {
    json_t *value = json_object_get(json, key);
    int found = index_of(json_string_value(value), words, count);
    if (!value || found >= 0) {
        *index = value ? found : *index;
        return true;
    }
    g_autoptr(GString) choices = g_string_new(words[0]);
    for (int i = 1; i < count; i++) {
        g_string_append_printf(choices, ", %s", words[i]);
    }
    return gw_reader_fail(reader, "\"%s\" must be one of: %s", key, choices->str);
}

static bool read_kind(gw_effects_reader *reader, json_t *json, gw_effect *effect) {
    const char *names[GW_EFFECT_KIND_COUNT];
    for (int i = 0; i < GW_EFFECT_KIND_COUNT; i++) {
        names[i] = kinds[i].name;
    }
    int kind = -1;
    if (!read_word(reader, json, "do", names, GW_EFFECT_KIND_COUNT, &kind)) {
        return false;
    }
    effect->kind = (gw_effect_kind)MAX(kind, 0);
    return kind >= 0 || gw_reader_fail(reader, "an effect is an object with the key \"do\"");
}

static bool check_keys(gw_effects_reader *reader, json_t *json, gw_effect_kind kind) {
    for (int i = 0; i < MAX_REQUIRED && kinds[kind].required[i]; i++) {
        if (gw_json_list_size(json_object_get(json, kinds[kind].required[i])) == 0) {
            return gw_reader_fail(reader, "\"%s\" needs \"%s\"", kinds[kind].name, kinds[kind].required[i]);
        }
    }
    const char *key;
    json_t *value;
    json_object_foreach(json, key, value) {
        if (index_of(key, common_keys, G_N_ELEMENTS(common_keys)) < 0 &&
            index_of(key, kinds[kind].required, MAX_REQUIRED) < 0 &&
            index_of(key, kinds[kind].optional, MAX_OPTIONAL) < 0) {
            return gw_reader_fail(reader, "\"%s\" takes no \"%s\"", kinds[kind].name, key);
        }
    }
    return true;
}

static bool read_save(gw_effects_reader *reader, json_t *json, gw_effect_save *save) {
    if (!json_is_object(json)) {
        return gw_read_operand(reader, json, &save->tensor);
    }
    static const char *const keys[] = {"tensor", "for", "read_for", "read_when"};
    const char *key;
    json_t *value;
    json_object_foreach(json, key, value) {
        if (index_of(key, keys, G_N_ELEMENTS(keys)) < 0) {
            return gw_reader_fail(reader, "a save takes no \"%s\"", key);
        }
    }
    return gw_read_operand(reader, json_object_get(json, "tensor"), &save->tensor) &&
           gw_read_operands(reader, json_object_get(json, "for"), &save->needed_for) &&
           gw_read_operands(reader, json_object_get(json, "read_for"), &save->read_for) &&
           gw_read_operands(reader, json_object_get(json, "read_when"), &save->read_when);
}

static bool read_saves(gw_effects_reader *reader, json_t *json, gw_effect *effect) {
    effect->save_count = gw_json_list_size(json);
    gw_effect_save *saves = effect->save_count ? gw_reader_allocate(reader, effect->save_count, sizeof *saves) : NULL;
    effect->saves = saves;
    for (size_t i = 0; i < effect->save_count; i++) {
        if (!read_save(reader, gw_json_list_item(json, i), &saves[i])) {
            return false;
        }
    }
    return true;
}

static bool read_layer_tensors(gw_effects_reader *reader, json_t *json, gw_member_kind kind, gw_layer_tensor *tensors,
                               size_t *count) {
    if (json && !json_is_object(json)) {
        return gw_reader_fail(reader, "\"%ss\" maps each name to whether the layer has it", member_names[kind]);
    }
    const char *name;
    json_t *present;
    json_object_foreach(json, name, present) {
        gw_layer_tensor *tensor = &tensors[(*count)++];
        *tensor = (gw_layer_tensor){.name = gw_reader_copy(reader, name), .kind = kind};
        if (!gw_read_operand(reader, present, &tensor->present) || !gw_reader_add_slot(reader, name, &tensor->slot)) {
            return false;
        }
    }
    return true;
}

static bool read_layer(gw_effects_reader *reader, json_t *json, gw_effect *effect) {
    json_t *parameters = json_object_get(json, "parameters");
    json_t *buffers = json_object_get(json, "buffers");
    gw_layer *layer = gw_reader_allocate(reader, 1, sizeof *layer);
    gw_layer_tensor *tensors =
        gw_reader_allocate(reader, json_object_size(parameters) + json_object_size(buffers), sizeof *tensors);
    layer->tensors = tensors;
    layer->result_slot = gw_reader_find_slot(reader, "result");
    effect->layer = layer;
    return read_layer_tensors(reader, parameters, GW_MEMBER_PARAMETER, tensors, &layer->tensor_count) &&
           read_layer_tensors(reader, buffers, GW_MEMBER_BUFFER, tensors, &layer->tensor_count) &&
           gw_reader_add_slot(reader, "input", &layer->input_slot) &&
           gw_reader_add_slot(reader, "training", &layer->training_slot) &&
           gw_reader_add_slot(reader, "synchronized", &layer->synchronized_slot) &&
           gw_read_effects(reader, json_object_get(json, "forward"), &layer->forward);
}

/* A callee must be declared first, so declarations cannot recurse. */
static bool read_callee(gw_effects_reader *reader, json_t *json, gw_effect *effect) {
    const char *name = json_string_value(json_object_get(json, "function"));
    effect->callee = name ? gw_effects_find(reader->effects, name) : NULL;
    if (!effect->callee) {
        return gw_reader_fail(reader, "\"function\" must name a function that is declared earlier");
    }
    return effect->roles[GW_ROLE_WITH].count == (size_t)effect->callee->argument_count ||
           gw_reader_fail(reader, "%s takes %d arguments", name, effect->callee->argument_count);
}

static bool read_result(gw_effects_reader *reader, json_t *json, gw_effect *effect) {
    json_t *as = json_object_get(json, "as");
    const char *name = as ? json_string_value(as) : "result";
    if (!name) {
        return gw_reader_fail(reader, "\"as\" takes a name");
    }
    effect->result_slot = gw_reader_find_slot(reader, name);
    return effect->result_slot != GW_EFFECT_NO_SLOT || gw_reader_add_slot(reader, name, &effect->result_slot);
}

static bool read_effect(gw_effects_reader *reader, json_t *json, gw_effect *effect) {
    int member = 0;
    int property = 0;
    if (!read_kind(reader, json, effect) || !check_keys(reader, json, effect->kind) ||
        !read_word(reader, json, "member", member_names, GW_MEMBER_KIND_COUNT, &member) ||
        !read_word(reader, json, "property", property_names, GW_PROPERTY_COUNT, &property)) {
        return false;
    }
    effect->member = (gw_member_kind)member;
    effect->property = (gw_property)property;
    if (effect->kind == GW_EFFECT_SET && property >= GW_PROPERTY_FIRST_READ_ONLY) {
        return gw_reader_fail(reader, "\"%s\" cannot be set", property_names[property]);
    }
    for (int role = 0; role < GW_ROLE_COUNT; role++) {
        if (!gw_read_operands(reader, json_object_get(json, role_names[role]), &effect->roles[role])) {
            return false;
        }
    }
    return read_result(reader, json, effect) && read_saves(reader, json_object_get(json, "saves"), effect) &&
           (effect->kind != GW_EFFECT_LAYER || read_layer(reader, json, effect)) &&
           (effect->kind != GW_EFFECT_CALL || read_callee(reader, json, effect));
}

bool gw_read_effects(gw_effects_reader *reader, json_t *json, gw_effect_list *list) {
    size_t count = gw_json_list_size(json);
    gw_effect *items = gw_reader_allocate(reader, count, sizeof *items);
    *list = (gw_effect_list){items, count};
    for (size_t i = 0; i < count; i++) {
        if (!read_effect(reader, gw_json_list_item(json, i), &items[i])) {
            return false;
        }
    }
    return true;
}
