/* An image is a header and then each array, padded to 8 bytes. */
#include "analyzer/c/ir/image.h"

#include "analyzer/c/ir/validate.h"

#include <string.h>

enum { STRINGS, INSTRUCTIONS, RANGES, CALLS, ARGUMENTS, LOCALS, FUNCTIONS, SYMBOLS, FIELDS, SECTION_COUNT };

static const size_t record_sizes[SECTION_COUNT] = {
    [STRINGS] = 1,
    [INSTRUCTIONS] = sizeof(gw_ir_instruction),
    [RANGES] = sizeof(gw_ir_range),
    [CALLS] = sizeof(gw_ir_call),
    [ARGUMENTS] = sizeof(gw_ir_argument),
    [LOCALS] = sizeof(gw_ir_local),
    [FUNCTIONS] = sizeof(gw_ir_function),
    [SYMBOLS] = sizeof(gw_ir_symbol),
    [FIELDS] = sizeof(gw_ir_field),
};

typedef struct {
    char magic[4];
    uint32_t format;
    gw_ir_text path;
    uint32_t counts[SECTION_COUNT];
} image_header;

_Static_assert(sizeof(image_header) % 8 == 0, "the sections must stay aligned");

static size_t padded(size_t size) {
    return (size + 7) & ~(size_t)7;
}

static GArray *new_section(int section) {
    return g_array_new(FALSE, TRUE, (guint)record_sizes[section]);
}

gw_ir_builder *gw_ir_builder_new(const char *path) {
    gw_ir_builder *builder = g_new(gw_ir_builder, 1);
    *builder = (gw_ir_builder){
        .instructions = new_section(INSTRUCTIONS),
        .ranges = new_section(RANGES),
        .calls = new_section(CALLS),
        .arguments = new_section(ARGUMENTS),
        .locals = new_section(LOCALS),
        .functions = new_section(FUNCTIONS),
        .symbols = new_section(SYMBOLS),
        .fields = new_section(FIELDS),
        .strings = g_string_new_len("", 1),
        .interned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    builder->path = gw_ir_intern(builder, path);
    return builder;
}

gw_ir_text gw_ir_intern(gw_ir_builder *builder, const char *text) {
    gw_ir_text offset = GPOINTER_TO_UINT(g_hash_table_lookup(builder->interned, text));
    if (offset == 0 && *text) {
        offset = (gw_ir_text)builder->strings->len;
        g_string_append_len(builder->strings, text, (gssize)strlen(text) + 1);
        g_hash_table_insert(builder->interned, g_strdup(text), GUINT_TO_POINTER(offset));
    }
    return offset;
}

static void append_padded(GByteArray *image, const void *data, size_t size) {
    static const guint8 zeros[8];
    g_byte_array_append(image, data, (guint)size);
    g_byte_array_append(image, zeros, (guint)(padded(size) - size));
}

GBytes *gw_ir_builder_finish(gw_ir_builder *builder) {
    GArray *sections[SECTION_COUNT] = {
        [INSTRUCTIONS] = builder->instructions, [RANGES] = builder->ranges, [CALLS] = builder->calls,
        [ARGUMENTS] = builder->arguments,       [LOCALS] = builder->locals, [FUNCTIONS] = builder->functions,
        [SYMBOLS] = builder->symbols,           [FIELDS] = builder->fields,
    };
    image_header header = {{'G', 'W', 'I', 'R'}, GW_IR_FORMAT, builder->path, {(uint32_t)builder->strings->len}};
    for (int section = INSTRUCTIONS; section < SECTION_COUNT; section++) {
        header.counts[section] = sections[section]->len;
    }
    GByteArray *image = g_byte_array_new();
    append_padded(image, &header, sizeof header);
    append_padded(image, builder->strings->str, builder->strings->len);
    for (int section = INSTRUCTIONS; section < SECTION_COUNT; section++) {
        append_padded(image, sections[section]->data, sections[section]->len * record_sizes[section]);
        g_array_unref(sections[section]);
    }
    g_string_free(builder->strings, TRUE);
    g_hash_table_unref(builder->interned);
    g_free(builder);
    return g_byte_array_free_to_bytes(image);
}

bool gw_ir_open(const void *image, size_t size, gw_ir_unit *unit) {
    const image_header *header = image;
    if (size < sizeof *header || (uintptr_t)image % 8 != 0 || memcmp(header->magic, "GWIR", 4) != 0 ||
        header->format != GW_IR_FORMAT || header->path >= header->counts[STRINGS]) {
        return false;
    }
    const void *sections[SECTION_COUNT];
    size_t offset = sizeof *header;
    for (int section = 0; section < SECTION_COUNT; section++) {
        size_t length = padded(header->counts[section] * record_sizes[section]);
        if (length > size - offset) {
            return false;
        }
        sections[section] = (const char *)image + offset;
        offset += length;
    }
    *unit = (gw_ir_unit){
        .path = (const char *)sections[STRINGS] + header->path,
        .strings = sections[STRINGS],
        .instructions = sections[INSTRUCTIONS],
        .ranges = sections[RANGES],
        .calls = sections[CALLS],
        .arguments = sections[ARGUMENTS],
        .locals = sections[LOCALS],
        .functions = sections[FUNCTIONS],
        .symbols = sections[SYMBOLS],
        .fields = sections[FIELDS],
        .string_bytes = header->counts[STRINGS],
        .instruction_count = header->counts[INSTRUCTIONS],
        .range_count = header->counts[RANGES],
        .call_count = header->counts[CALLS],
        .argument_count = header->counts[ARGUMENTS],
        .local_count = header->counts[LOCALS],
        .function_count = header->counts[FUNCTIONS],
        .symbol_count = header->counts[SYMBOLS],
        .field_count = header->counts[FIELDS],
    };
    return offset == size && gw_ir_is_valid(unit);
}
