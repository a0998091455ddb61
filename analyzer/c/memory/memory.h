/* Objects, and reading and writing them on the current paths. */
#ifndef GRADWATCH_ANALYZER_C_MEMORY_MEMORY_H
#define GRADWATCH_ANALYZER_C_MEMORY_MEMORY_H

#include "analyzer/values/operation.h"
#include "analyzer/values/value.h"

typedef struct {
    uint8_t type; /* gw_number_type */
    uint8_t bit;  /* as in gw_ir_instruction */
} gw_access;

typedef struct {
    int64_t offset;
    gw_access access;
    gw_value value;
} gw_cell;

/* What a range holds where it has no cell: zeros, or a copy of the unknown memory `content` moved by `shift`. */
typedef struct gw_fill {
    int64_t begin, end, shift;
    gw_guard guard;
    const gw_term *content;
    struct gw_fill *older;
} gw_fill;

struct gw_object {
    gw_cell *cells; /* by offset */
    uint32_t cell_count, cell_capacity;
    gw_fill *fills;         /* newest first */
    const gw_term *content; /* under all fills; made when it is first needed */
    int64_t size;           /* 0 if it is not known */
    gw_guard alive;         /* no other path ever sees it, so a write on all of these needs no choice */
    uint32_t serial, mark;
    bool constant;
    bool holds_shard; /* it was last filled from a file that differs by rank, or stands for such a file */
    bool is_variable; /* a local or a global */
    gw_object *next_free;
};

#define GW_WHOLE_OBJECT (INT64_MAX / 4)

uint32_t gw_access_size(gw_access access);

/* Its content is unknown. */
gw_object *gw_object_new(gw_space *space, int64_t size);
/* The object that an address which is not a choice points into, or NULL. An unknown pointer gets one of its own. */
gw_object *gw_object_at(gw_space *space, gw_value address);

/* These two do not tell the running loops. */
gw_value gw_object_read(gw_space *space, gw_object *object, int64_t offset, gw_access access);
void gw_object_write(gw_space *space, gw_object *object, int64_t offset, gw_access access, gw_value value);
/* Makes the numbers in a range unknown. Addresses, functions, tensors and modules stay. */
void gw_object_forget_numbers(gw_space *space, gw_object *object, int64_t begin, int64_t end);
/* For stores of this kind that went somewhere in a range. Cells of other types stay. */
void gw_object_forget_type(gw_space *space, gw_object *object, int64_t begin, int64_t end, gw_access access);

/* address + index * stride, in an array of `length` elements, or 0 if that is not known. In a long
 * array, an unknown index leads to an unknown place. */
gw_value gw_index(gw_space *space, gw_value address, gw_value index, int64_t stride, int64_t length);
gw_value gw_offset(gw_space *space, gw_value address, int64_t bytes);
/* The same address, as that of a struct's member. */
gw_value gw_member_address(gw_space *space, gw_value address, int64_t size);

typedef struct {
    int64_t begin, end;
} gw_extent;

/* The part of its object that an address may move in: its member, or else the whole. */
gw_extent gw_extent_of(gw_value address);

gw_value gw_load(gw_space *space, gw_value address, gw_access access);
void gw_store(gw_space *space, gw_value address, gw_access access, gw_value value);
void gw_copy(gw_space *space, gw_value target, gw_value source, int64_t size);
void gw_zero(gw_space *space, gw_value address, int64_t size);
void gw_forget(gw_space *space, gw_value address, int64_t size);
void gw_forget_numbers(gw_space *space, gw_value address, int64_t size);
/* The same, with `content` as what the memory then holds. */
void gw_fill_numbers(gw_space *space, gw_value address, int64_t size, const gw_term *content);

/* Whether the first number at an address, which is not a choice, differs by rank. */
bool gw_points_to_shard(gw_space *space, gw_value address);
/* Samples are reals or bytes. Other integers in a rank's own file, such as its length or the step of a checkpoint, are
 * as a rule the same on all ranks. */
static inline bool gw_is_data_type(gw_number_type type) {
    return type == GW_TYPE_F32 || type == GW_TYPE_F64 || type == GW_TYPE_U8;
}

/* The string at an address, if it is the same on all current paths; else NULL. It lasts as long as the space. */
const char *gw_read_text(gw_space *space, gw_value address);
void gw_write_text(gw_space *space, gw_value address, const char *text, const gw_trend *trend);

/* For the files behind this header. */
enum { GW_MAX_FILLS = 32 }; /* besides the newest; older ones are forgotten */
uint32_t gw_first_cell_from(const gw_object *object, int64_t offset);
void gw_object_fill(gw_space *space, gw_object *object, gw_fill fill, bool only_numbers);

const gw_term *gw_object_content(gw_space *space, gw_object *object);

#endif
