/* Seeded mutations of an IR image and of declarations of effects. The sanitizers watch over their readers. */
#include "analyzer/c/ir/image.h"
#include "rules/effects/effects.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { IMAGES = 20000, MUTATIONS_OF_A_DECLARATION = 20 };

#define APPEND(array, type, ...) g_array_append_vals(array, &(type){__VA_ARGS__}, 1)

/* int f(int x) { return x ? f("f") : x; }, which has a record of every kind. */
static GBytes *small_image(void) {
    gw_ir_builder *builder = gw_ir_builder_new("/f.c");
    gw_ir_text name = gw_ir_intern(builder, "f");
    const gw_ir_instruction code[] = {
        {.opcode = GW_IR_LOCAL},
        {.opcode = GW_IR_LOAD, .type = GW_TYPE_I32},
        {.opcode = GW_IR_BRANCH, .b = 3, .c = 6},
        {.opcode = GW_IR_SYMBOL, .dst = 1},
        {.opcode = GW_IR_STRING, .imm = name},
        {.opcode = GW_IR_CALL},
        {.opcode = GW_IR_RETURN},
    };
    g_array_append_vals(builder->instructions, code, G_N_ELEMENTS(code));
    APPEND(builder->ranges, gw_ir_range, .file = builder->path, .first_line = 1);
    APPEND(builder->calls, gw_ir_call, .callee = 1, .argument_count = 1, .result_address = GW_IR_NONE);
    APPEND(builder->arguments, gw_ir_argument, .value = 0);
    APPEND(builder->locals, gw_ir_local, .name = name, .size = 4);
    APPEND(builder->fields, gw_ir_field, .name = name);
    APPEND(builder->symbols, gw_ir_symbol, .name = name, .flags = GW_IR_SYMBOL_FUNCTION, .field_count = 1);
    APPEND(builder->functions, gw_ir_function, .instruction_count = G_N_ELEMENTS(code), .local_count = 1,
           .parameter_count = 1, .register_count = 2);
    return gw_ir_builder_finish(builder);
}

static void an_image_that_opens_can_be_listed(G_GNUC_UNUSED void **state) {
    g_autoptr(GBytes) image = small_image();
    size_t size = 0;
    const void *bytes = g_bytes_get_data(image, &size);
    gw_ir_unit unit;
    assert_true(gw_ir_open(bytes, size, &unit));
    for (size_t length = 0; length < size; length++) {
        g_autofree void *start = g_memdup2(bytes, length);
        assert_false(gw_ir_open(start, length, &unit));
    }

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    FILE *sink = fopen("/dev/null", "w");
    assert_non_null(sink);
    int opened = 0;
    for (int round = 0; round < IMAGES; round++) {
        g_autofree uint8_t *copy = g_memdup2(bytes, size);
        for (int left = g_rand_int_range(random, 1, 4); left > 0; left--) {
            int bound = g_rand_boolean(random) ? GW_IR_OPCODE_COUNT : UINT8_MAX + 1;
            copy[g_rand_int_range(random, 0, (int)size)] = (uint8_t)g_rand_int_range(random, 0, bound);
        }
        if (gw_ir_open(copy, size, &unit)) {
            gw_ir_print(&unit, sink);
            opened++;
        }
    }
    fclose(sink);
    assert_in_range(opened, 1, IMAGES - 1);
}

static json_t *stray_value(GRand *random) {
    static const char *const texts[] = {"null",    "true",    "-1",      "1e300", "[]",
                                        "{}",      "[[]]",    "\"\"",    "\"$\"", "\"$0\"",
                                        "\"$99\"", "\"$1.\"", "\"$0[\"", "\"x\"", "[\"$0\", 7]"};
    return json_loads(texts[g_rand_int_range(random, 0, G_N_ELEMENTS(texts))], JSON_DECODE_ANY, NULL);
}

/* A copy in which a few values are replaced, left out or misspelt. */
static json_t *mutated(GRand *random, json_t *value) {
    if (g_rand_int_range(random, 0, 12) == 0) {
        return g_rand_boolean(random) ? stray_value(random) : NULL;
    }
    if (json_string_length(value) > 0 && g_rand_int_range(random, 0, 8) == 0) {
        g_autofree char *text = g_strdup(json_string_value(value));
        text[g_rand_int_range(random, 0, (int)json_string_length(value))] = (char)g_rand_int_range(random, ' ', '~');
        return json_string(text);
    }
    json_t *copy = json_is_object(value) ? json_object() : json_is_array(value) ? json_array() : json_incref(value);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(value, key, member) {
        json_object_set_new(copy, key, mutated(random, member));
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_array_append_new(copy, mutated(random, json_array_get(value, i)));
    }
    return copy;
}

static void a_declaration_is_either_taken_or_refused_with_a_message(G_GNUC_UNUSED void **state) {
    static const char *const files[] = {EFFECTS "/functional.json", EFFECTS "/modules.json", EFFECTS "/tensors.json",
                                        EFFECTS "/training.json"};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    gw_effects *effects = gw_effects_new();
    int counts[2] = {0, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        json_t *functions = json_load_file(files[i], 0, NULL);
        const char *name = NULL;
        json_t *declaration = NULL;
        json_object_foreach(functions, name, declaration) {
            for (int round = 0; round < MUTATIONS_OF_A_DECLARATION; round++) {
                json_t *added = json_pack("{s:o?}", "mine", mutated(random, declaration));
                g_autofree char *error = NULL;
                bool taken = gw_effects_add(effects, added, &error);
                assert_true(taken ? !error && gw_effects_find(effects, "mine") : error && *error);
                counts[taken]++;
                json_decref(added);
            }
        }
        json_decref(functions);
    }
    gw_effects_free(effects);
    assert_true(counts[false] > 0 && counts[true] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_that_opens_can_be_listed),
        cmocka_unit_test(a_declaration_is_either_taken_or_refused_with_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
