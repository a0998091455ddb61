/* Reads safetensors files, and trusts nothing in them. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/checkpoint/elements.h"
#include "runtime/checkpoint/safetensors.h"
#include "support/text.h"

enum { LENGTH_BYTES = 8, LARGEST_HEADER = 100 * 1000 * 1000 /* the format's own limit */ };

typedef struct {
    const char *type_name;
    json_t *shape;
    json_int_t begin, end;
} entry;

gw_printable_name gw_printable(const char *text) {
    gw_printable_name result = {{0}};
    FILE *stream = fmemopen(result.text, sizeof result.text - 1, "w");
    if (stream) {
        gw_text_print(stream, text);
        fclose(stream);
    }
    return result;
}

static bool fail_to_read(const gw_safetensors *file, const char *reason) {
    return gw_fail(GW_ERR_IO, "cannot read %s: %s", file->path, reason);
}

static bool fail_damaged(const gw_safetensors *file, const char *subject, const char *problem) {
    return gw_fail(GW_ERR_IO, "%s is damaged or not a safetensors file: %s %s", file->path, gw_printable(subject).text,
                   gw_printable(problem).text);
}

static bool fail_truncated(const gw_safetensors *file, int64_t size, uint64_t needed) {
    return gw_fail(GW_ERR_IO, "%s is truncated: it has %" PRId64 " bytes, and needs at least %" PRIu64, file->path,
                   size, needed);
}

static bool read_at(const gw_safetensors *file, void *buffer, size_t bytes, int64_t offset) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pread(file->descriptor, (char *)buffer + done, bytes - done, offset + (int64_t)done);
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EINTR) {
            return fail_to_read(file, count == 0 ? "it was truncated meanwhile" : strerror(errno));
        }
    }
    return true;
}

static bool read_header(gw_safetensors *file, int64_t size) {
    uint64_t length;
    if (size < LENGTH_BYTES) {
        return fail_truncated(file, size, LENGTH_BYTES);
    }
    if (!read_at(file, &length, LENGTH_BYTES, 0)) {
        return false;
    }
    if (length > LARGEST_HEADER) {
        return fail_damaged(file, "its header", "is impossibly long");
    }
    file->data_start = LENGTH_BYTES + (int64_t)length;
    if (file->data_start > size) {
        return fail_truncated(file, size, (uint64_t)file->data_start);
    }
    char *text = gw_calloc(length, 1);
    bool ok = text && read_at(file, text, length, LENGTH_BYTES);
    json_error_t error;
    file->entries = ok ? json_loadb(text, length, JSON_REJECT_DUPLICATES, &error) : NULL;
    free(text);
    if (ok && !json_is_object(file->entries)) {
        return fail_damaged(file, "its header is no JSON object:", file->entries ? "it is an array" : error.text);
    }
    return ok;
}

static bool unpack_entry(json_t *value, entry *result) {
    return json_unpack(value, "{s:s, s:o, s:[II!]}", "dtype", &result->type_name, "shape", &result->shape,
                       "data_offsets", &result->begin, &result->end) == 0 &&
           json_is_array(result->shape) && result->begin >= 0 && result->end >= result->begin;
}

/* A type that we do not know is an error only if that tensor is loaded. */
static bool length_agrees(const entry *stored) {
    const gw_stored_type *type = gw_stored_type_named(stored->type_name);
    json_int_t bytes = type ? (json_int_t)type->size : 0;
    for (size_t dim = 0; dim < json_array_size(stored->shape); dim++) {
        const json_t *size = json_array_get(stored->shape, dim);
        if (!json_is_integer(size) || json_integer_value(size) < 0 ||
            __builtin_mul_overflow(bytes, json_integer_value(size), &bytes)) {
            return false;
        }
    }
    return !type || bytes == stored->end - stored->begin;
}

static int by_position(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    if (a->begin != b->begin) {
        return a->begin < b->begin ? -1 : 1;
    }
    return (a->end > b->end) - (a->end < b->end);
}

static bool entries_cover_data(const gw_safetensors *file, entry *entries, size_t count, int64_t size) {
    qsort(entries, count, sizeof *entries, by_position);
    json_int_t covered = 0;
    for (size_t i = 0; i < count; i++) {
        if (entries[i].begin != covered) {
            return fail_damaged(file, "its tensors", "overlap or leave a gap");
        }
        covered = entries[i].end;
    }
    if (covered > size - file->data_start) {
        return fail_truncated(file, size, (uint64_t)file->data_start + (uint64_t)covered);
    }
    return covered == size - file->data_start || fail_damaged(file, "it", "has bytes after the last tensor");
}

static bool check_entries(const gw_safetensors *file, int64_t size) {
    entry *entries = gw_calloc(json_object_size(file->entries), sizeof *entries);
    bool ok = entries != NULL;
    size_t count = 0;
    for (void *at = json_object_iter(file->entries); ok && at; at = json_object_iter_next(file->entries, at)) {
        const char *name = json_object_iter_key(at);
        entry *stored = &entries[count++];
        ok = (unpack_entry(json_object_iter_value(at), stored) ||
              fail_damaged(file, name, "lacks a valid dtype, shape or data_offsets")) &&
             (length_agrees(stored) || fail_damaged(file, name, "has a shape that disagrees with its length"));
    }
    ok = ok && entries_cover_data(file, entries, count, size);
    free(entries);
    return ok;
}

bool gw_safetensors_open(gw_safetensors *file, const char *path) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    *file = (gw_safetensors){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0) {
        return fail_to_read(file, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return fail_to_read(file, "it is not a regular file");
    }
    if (!read_header(file, status.st_size)) {
        return false;
    }
    file->metadata = json_incref(json_object_get(file->entries, GW_SAFETENSORS_METADATA));
    json_object_del(file->entries, GW_SAFETENSORS_METADATA);
    return check_entries(file, status.st_size);
}

void gw_safetensors_close(gw_safetensors *file) {
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    json_decref(file->entries);
    json_decref(file->metadata);
}

static bool shape_matches(const gw_safetensors *file, const char *name, const entry *stored, const gw_shape *wanted) {
    size_t ndim = json_array_size(stored->shape);
    if (ndim > GW_MAX_DIMS) {
        return gw_fail(GW_ERR_SHAPE, "%s: %s has more than %d dimensions", file->path, name, GW_MAX_DIMS);
    }
    gw_shape shape = {.ndim = (int)ndim};
    for (size_t dim = 0; dim < ndim; dim++) {
        shape.dims[dim] = json_integer_value(json_array_get(stored->shape, dim));
    }
    return gw_shape_equal(&shape, wanted) ||
           gw_fail(GW_ERR_SHAPE, "%s: size mismatch for %s: the file has %s, and %s is needed", file->path, name,
                   gw_shape_text(&shape).text, gw_shape_text(wanted).text);
}

static bool upload_converted(gw_tensor *x, const gw_stored_type *type, const char *stored) {
    size_t count = (size_t)gw_shape_count(&x->layout.shape);
    size_t bytes = count * gw_dtype_size(x->dtype);
    if (type == gw_stored_type_of(x->dtype)) {
        return GW_KERNEL(upload, gw_data(x), stored, bytes);
    }
    void *converted = gw_calloc(bytes, 1);
    for (size_t i = 0; converted && i < count; i++) {
        if (x->dtype == GW_INT64) {
            ((int64_t *)converted)[i] = type->to_int64(stored + i * type->size);
        } else {
            ((float *)converted)[i] = type->to_float(stored + i * type->size);
        }
    }
    bool ok = converted && GW_KERNEL(upload, gw_data(x), converted, bytes);
    free(converted);
    return ok;
}

static bool find_entry(const gw_safetensors *file, const char *name, const gw_shape *shape, entry *stored) {
    if (!unpack_entry(json_object_get(file->entries, name), stored)) {
        gw_fail(GW_ERR_ARGUMENT, "%s lacks %s", file->path, name);
        return false;
    }
    return shape_matches(file, name, stored, shape);
}

static bool fail_type(const gw_safetensors *file, const char *name, const entry *stored, const char *wanted) {
    return gw_fail(GW_ERR_ARGUMENT, "%s: type mismatch for %s: the file has %s, which does not load as %s", file->path,
                   name, gw_printable(stored->type_name).text, wanted);
}

gw_tensor *gw_safetensors_read(const gw_safetensors *file, const char *name, const gw_shape *shape, gw_dtype dtype) {
    entry stored;
    if (!find_entry(file, name, shape, &stored)) {
        return NULL;
    }
    const gw_stored_type *type = gw_stored_type_named(stored.type_name);
    if (!type || (dtype == GW_INT64 ? !type->to_int64 : !type->to_float)) {
        fail_type(file, name, &stored, gw_stored_type_of(dtype)->name);
        return NULL;
    }
    size_t length = (size_t)(stored.end - stored.begin);
    gw_tensor *x = gw_tensor_new(shape, dtype);
    char *bytes = x ? gw_calloc(length, 1) : NULL;
    bool ok =
        bytes && read_at(file, bytes, length, file->data_start + stored.begin) && upload_converted(x, type, bytes);
    free(bytes);
    return ok ? x : NULL;
}

bool gw_safetensors_read_double(const gw_safetensors *file, const char *name, double *value) {
    entry stored;
    return find_entry(file, name, &GW_SCALAR_SHAPE, &stored) &&
           (strcmp(stored.type_name, "F64") == 0 || fail_type(file, name, &stored, "a double")) &&
           read_at(file, value, sizeof *value, file->data_start + stored.begin);
}

int64_t gw_safetensors_length(const gw_safetensors *file, const char *name) {
    entry stored;
    const bool is_vector =
        unpack_entry(json_object_get(file->entries, name), &stored) && json_array_size(stored.shape) == 1;
    return is_vector ? json_integer_value(json_array_get(stored.shape, 0)) : -1;
}

json_t *gw_names_under(json_t *names, const char *prefix) {
    const size_t length = strlen(prefix);
    json_t *under = json_object();
    bool ok = under != NULL;
    for (void *at = json_object_iter(names); ok && at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        ok = strncmp(name, prefix, length) != 0 ||
             json_object_set_nocheck(under, name + length, json_object_iter_value(at)) == 0;
    }
    if (!ok) {
        json_decref(under);
        gw_fail_memory();
    }
    return ok ? under : NULL;
}
