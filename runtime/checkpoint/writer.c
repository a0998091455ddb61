/* Writes safetensors files. */
#include <stdlib.h>
#include <string.h>

#include "runtime/checkpoint/elements.h"
#include "runtime/checkpoint/replacement.h"
#include "runtime/checkpoint/safetensors.h"
#include "runtime/tensor/compute.h"
#include "support/array.h"
#include "support/text.h"

/* With the wider type first and the header padded, every tensor is aligned for readers that map the file. */
static const gw_dtype type_order[] = {GW_INT64, GW_FLOAT32};
enum { HEADER_ALIGNMENT = 8 };

bool gw_contents_add(gw_contents *contents, const char *prefix, const char *name, gw_tensor *x) {
    char *full_name = gw_text_format("%s%s", prefix, name);
    if (!x || !full_name || !GW_RESERVE(contents->items, contents->capacity, contents->count + 1)) {
        free(full_name);
        return gw_fail_memory();
    }
    contents->items[contents->count++] = (gw_content){.name = full_name, .tensor = x};
    return gw_tensor_arg(x, full_name);
}

bool gw_contents_note(gw_contents *contents, const char *prefix, const char *name, const char *text) {
    char *full_name = gw_text_format("%s%s", prefix, name);
    contents->metadata = contents->metadata ? contents->metadata : json_object();
    const bool ok = json_object_set_new(contents->metadata, full_name, json_string(text)) == 0;
    free(full_name);
    return ok || gw_fail_memory();
}

void gw_contents_free(gw_contents *contents) {
    for (size_t i = 0; i < contents->count; i++) {
        free(contents->items[i].name);
    }
    free(contents->items);
    json_decref(contents->metadata);
}

static bool add_entry(json_t *header, const gw_content *content, json_int_t *offset) {
    const char *name = content->name;
    const gw_tensor *x = content->tensor;
    const char *type = content->is_double ? "F64" : gw_stored_type_of(x->dtype)->name;
    json_t *shape = json_array();
    bool ok = shape != NULL;
    for (int dim = 0; ok && dim < x->layout.shape.ndim; dim++) {
        ok = json_array_append_new(shape, json_integer(x->layout.shape.dims[dim])) == 0;
    }
    json_int_t begin = *offset;
    *offset += (json_int_t)gw_tensor_bytes(x);
    json_t *entry =
        ok ? json_pack("{s:s, s:O, s:[II]}", "dtype", type, "shape", shape, "data_offsets", begin, *offset) : NULL;
    json_decref(shape);
    if (!entry) {
        return gw_fail_memory();
    }
    return (json_object_set_new(header, name, entry) == 0 && strcmp(name, GW_SAFETENSORS_METADATA) != 0) ||
           gw_fail(GW_ERR_ARGUMENT, "the name %s is reserved, or is not UTF-8", gw_printable(name).text);
}

static char *header_text(const gw_contents *contents) {
    json_t *metadata = contents->metadata;
    json_t *header = json_pack("{s:{s:s}}", GW_SAFETENSORS_METADATA, "format", "pt");
    bool ok =
        header && (!metadata || json_object_update(json_object_get(header, GW_SAFETENSORS_METADATA), metadata) == 0);
    json_int_t offset = 0;
    for (size_t type = 0; type < GW_COUNT_OF(type_order); type++) {
        for (size_t i = 0; ok && i < contents->count; i++) {
            const gw_content *content = &contents->items[i];
            ok = content->tensor->dtype != type_order[type] || add_entry(header, content, &offset);
        }
    }
    char *text = ok ? json_dumps(header, JSON_COMPACT) : NULL;
    json_decref(header);
    if (!text) {
        gw_fail_memory();
    }
    return text;
}

static bool write_header(gw_replacement *file, const char *text) {
    size_t length = strlen(text);
    size_t padding = (HEADER_ALIGNMENT - length % HEADER_ALIGNMENT) % HEADER_ALIGNMENT;
    uint64_t padded_length = length + padding;
    return gw_replacement_write(file, &padded_length, sizeof padded_length) &&
           gw_replacement_write(file, text, length) && gw_replacement_write(file, "        ", padding);
}

static bool write_tensor(gw_replacement *file, gw_tensor *x) {
    void *host = gw_calloc(gw_tensor_bytes(x), 1);
    bool ok = host && gw_download(x, x->dtype, host) && gw_replacement_write(file, host, gw_tensor_bytes(x));
    free(host);
    return ok;
}

bool gw_safetensors_write(const char *path, const gw_contents *contents) {
    char *header = header_text(contents);
    if (!header) {
        return false;
    }
    gw_replacement file;
    bool ok = gw_replacement_begin(&file, path) && write_header(&file, header);
    free(header);
    for (size_t type = 0; type < GW_COUNT_OF(type_order); type++) {
        for (size_t i = 0; ok && i < contents->count; i++) {
            gw_tensor *x = contents->items[i].tensor;
            ok = x->dtype != type_order[type] || write_tensor(&file, x);
        }
    }
    return gw_replacement_end(&file, ok);
}
