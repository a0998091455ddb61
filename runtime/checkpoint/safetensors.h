/* The safetensors format: 8 bytes with the length of a JSON header, the header, then all data, little-endian.
 *
 *     {"__metadata__": {"format": "pt"}, "0.weight": {"dtype": "F32", "shape": [4, 3], "data_offsets": [0, 48]}}
 *
 * Offsets count from the end of the header, and together cover the data with no gap and no overlap. */
#ifndef GRADWATCH_RUNTIME_CHECKPOINT_SAFETENSORS_H
#define GRADWATCH_RUNTIME_CHECKPOINT_SAFETENSORS_H

#include <jansson.h>

#include "runtime/tensor/tensor.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "checkpoints are read and written without swapping bytes");

#define GW_SAFETENSORS_METADATA "__metadata__"

typedef struct {
    char *name;
    gw_tensor *tensor; /* not a reference */
    bool is_double;    /* the tensor is int64, and holds the bits of doubles */
} gw_content;

/* What is to be written. It starts as zero. */
typedef struct {
    gw_content *items;
    size_t count, capacity;
    json_t *metadata; /* NULL, or an object of strings */
} gw_contents;

/* The name is `prefix` and then `name`. `x` may be NULL after a failure. */
bool gw_contents_add(gw_contents *contents, const char *prefix, const char *name, gw_tensor *x);
bool gw_contents_note(gw_contents *contents, const char *prefix, const char *name, const char *text);
void gw_contents_free(gw_contents *contents);

/* Replaces `path` atomically. */
bool gw_safetensors_write(const char *path, const gw_contents *contents);

typedef struct {
    const char *path;
    int descriptor;
    int64_t data_start;
    json_t *entries;  /* by tensor name; each is well formed and lies inside the file */
    json_t *metadata; /* may be NULL */
} gw_safetensors;

/* Checks the whole header. Close the file even if this fails. */
bool gw_safetensors_open(gw_safetensors *file, const char *path);
void gw_safetensors_close(gw_safetensors *file);

/* A new tensor with the values of `name`, which must exist, have that shape, and convert to `dtype`. */
gw_tensor *gw_safetensors_read(const gw_safetensors *file, const char *name, const gw_shape *shape, gw_dtype dtype);
bool gw_safetensors_read_double(const gw_safetensors *file, const char *name, double *value);
/* The number of elements of a vector, or -1 if `name` is absent or no vector. */
int64_t gw_safetensors_length(const gw_safetensors *file, const char *name);

/* A new object with the members of `names` that start with `prefix`, and without it. `names` may be NULL. */
json_t *gw_names_under(json_t *names, const char *prefix);

/* Text from a file, cut short and with control characters spelt out, for a message. */
typedef struct {
    char text[128];
} gw_printable_name;
gw_printable_name gw_printable(const char *text);

#endif
