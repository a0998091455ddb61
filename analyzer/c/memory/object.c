/* The cells and fills of one object. */
#include "analyzer/c/memory/memory.h"

#include <string.h>

enum { LARGEST_CELL = 8 };

uint32_t gw_access_size(gw_access access) {
    static const uint8_t sizes[GW_TYPE_COUNT] = {
        [GW_TYPE_BOOL] = 1, [GW_TYPE_I8] = 1,  [GW_TYPE_U8] = 1,  [GW_TYPE_I16] = 2,
        [GW_TYPE_U16] = 2,  [GW_TYPE_I32] = 4, [GW_TYPE_U32] = 4, [GW_TYPE_I64] = 8,
        [GW_TYPE_U64] = 8,  [GW_TYPE_F32] = 4, [GW_TYPE_F64] = 8, [GW_TYPE_ADDRESS] = 8};
    return access.bit ? 1 : sizes[access.type];
}

gw_object *gw_object_new(gw_space *space, int64_t size) {
    gw_object *object = GW_NEW(&space->arena, gw_object);
    *object = (gw_object){.size = size, .alive = space->path, .serial = ++space->serial};
    return object;
}

gw_object *gw_object_at(gw_space *space, gw_value address) {
    if (address.kind != GW_VALUE_UNKNOWN) {
        return address.kind == GW_VALUE_ADDRESS || address.kind == GW_VALUE_INSIDE ? address.object : NULL;
    }
    void **stand_in = &address.term->stand_ins[GW_STAND_IN_OBJECT];
    if (!*stand_in) {
        gw_object *object = *stand_in = GW_NEW(&space->arena, gw_object);
        *object = (gw_object){.content = address.term, .alive = GW_ALWAYS, .serial = address.term->serial};
    }
    return *stand_in;
}

const gw_term *gw_object_content(gw_space *space, gw_object *object) {
    if (!object->content) {
        object->content = gw_term_fresh(space);
    }
    return object->content;
}

uint32_t gw_first_cell_from(const gw_object *object, int64_t offset) {
    uint32_t low = 0;
    uint32_t high = object->cell_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (object->cells[middle].offset < offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static gw_value fill_value(gw_space *space, const gw_term *content, int64_t offset, gw_access access) {
    if (!content) {
        return gw_int(0);
    }
    bool by_rank = content->by_rank || (content->holds_data && gw_is_data_type(access.type));
    gw_term *term =
        gw_term_get(space, (gw_term_key){GW_TERM_CONTENT, {content}, {offset, access.bit + (by_rank ? UINT8_MAX : 0)}});
    term->by_rank = by_rank;
    term->source = content->source;
    return gw_reference(GW_VALUE_UNKNOWN, term);
}

static gw_value read_fills(gw_space *space, gw_object *object, const gw_fill *fill, int64_t offset, gw_access access) {
    while (fill && (offset < fill->begin || offset >= fill->end)) {
        fill = fill->older;
    }
    if (!fill) {
        return fill_value(space, gw_object_content(space, object), offset, access);
    }
    gw_value value = fill_value(space, fill->content, offset - fill->shift, access);
    if (fill->guard == GW_ALWAYS) {
        return value;
    }
    return gw_choose(space, fill->guard, value, read_fills(space, object, fill->older, offset, access));
}

static bool is_same_place(const gw_cell *cell, int64_t offset, gw_access access) {
    return cell->offset == offset && cell->access.bit == access.bit &&
           gw_access_size(cell->access) == gw_access_size(access);
}

static bool overlaps(const gw_cell *cell, int64_t offset, gw_access access) {
    if (cell->access.bit && access.bit) {
        return is_same_place(cell, offset, access);
    }
    return cell->offset < offset + gw_access_size(access) && offset < cell->offset + gw_access_size(cell->access);
}

/* The first cell that shares a byte with the access, or NULL. */
static gw_cell *find_overlap(gw_object *object, int64_t offset, gw_access access) {
    int64_t end = offset + gw_access_size(access);
    for (uint32_t i = gw_first_cell_from(object, offset - LARGEST_CELL + 1);
         i < object->cell_count && object->cells[i].offset < end; i++) {
        if (overlaps(&object->cells[i], offset, access)) {
            return &object->cells[i];
        }
    }
    return NULL;
}

gw_value gw_object_read(gw_space *space, gw_object *object, int64_t offset, gw_access access) {
    const gw_cell *cell = find_overlap(object, offset, access);
    if (!cell) {
        return read_fills(space, object, object->fills, offset, access);
    }
    return is_same_place(cell, offset, access) ? cell->value : gw_unknown(space);
}

static void remove_cell(gw_object *object, gw_cell *cell) {
    memmove(cell, cell + 1, (size_t)(object->cells + --object->cell_count - cell) * sizeof *cell);
}

static gw_cell *insert_cell(gw_space *space, gw_object *object, int64_t offset) {
    if (object->cell_count == object->cell_capacity) {
        object->cell_capacity = MAX(1, 2 * object->cell_capacity);
        gw_cell *cells = gw_arena_allocate(&space->arena, object->cell_capacity * sizeof *cells);
        object->cells = object->cell_count ? memcpy(cells, object->cells, object->cell_count * sizeof *cells) : cells;
    }
    uint32_t at = gw_first_cell_from(object, offset + 1);
    memmove(object->cells + at + 1, object->cells + at, (object->cell_count++ - at) * sizeof *object->cells);
    return &object->cells[at];
}

void gw_object_write(gw_space *space, gw_object *object, int64_t offset, gw_access access, gw_value value) {
    if (space->path != object->alive) {
        value = gw_assign(space, value, gw_object_read(space, object, offset, access), object->alive);
    }
    gw_cell *cell;
    while ((cell = find_overlap(object, offset, access)) && !is_same_place(cell, offset, access)) {
        remove_cell(object, cell);
    }
    *(cell ? cell : insert_cell(space, object, offset)) = (gw_cell){offset, access, value};
}

static gw_value forget_if_number(void *space, gw_value value) {
    return gw_is_number(value) ? gw_unknown(space) : value;
}

static void fill_gaps(gw_space *space, gw_object *object, gw_fill fill) {
    fill.guard = space->path == object->alive ? GW_ALWAYS : space->path;
    gw_fill *spare = NULL;
    size_t kept = 0;
    for (gw_fill **link = &object->fills; *link;) {
        gw_fill *old = *link;
        bool hidden =
            old->begin >= fill.begin && old->end <= fill.end && (fill.guard == GW_ALWAYS || fill.guard == old->guard);
        if (hidden || ++kept > GW_MAX_FILLS) {
            spare = old;
            *link = old->older;
        } else {
            link = &old->older;
        }
    }
    fill.older = object->fills;
    object->fills = spare ? spare : GW_NEW(&space->arena, gw_fill);
    *object->fills = fill;
}

void gw_object_fill(gw_space *space, gw_object *object, gw_fill fill, bool only_numbers) {
    fill.guard = space->path == object->alive ? GW_ALWAYS : space->path;
    uint32_t kept = gw_first_cell_from(object, fill.begin);
    uint32_t end = gw_first_cell_from(object, fill.end);
    for (uint32_t i = kept; i < end; i++) {
        gw_cell cell = object->cells[i];
        bool replaced = !only_numbers || gw_is_number(cell.value);
        if (!replaced || fill.guard != GW_ALWAYS) {
            gw_value value = replaced ? fill_value(space, fill.content, cell.offset - fill.shift, cell.access)
                                      : gw_for_each(space, cell.value, forget_if_number, space);
            cell.value = gw_choose(space, fill.guard, value, cell.value);
            object->cells[kept++] = cell;
        }
        space->cost++;
    }
    if (kept < end) {
        memmove(object->cells + kept, object->cells + end, (object->cell_count - end) * sizeof *object->cells);
        object->cell_count -= end - kept;
    }
    fill_gaps(space, object, fill);
}

void gw_object_forget_numbers(gw_space *space, gw_object *object, int64_t begin, int64_t end) {
    if (!object->constant) {
        gw_object_fill(space, object, (gw_fill){.begin = begin, .end = end, .content = gw_term_fresh(space)}, true);
    }
}

void gw_object_forget_type(gw_space *space, gw_object *object, int64_t begin, int64_t end, gw_access access) {
    gw_fill unknown = {.begin = begin, .end = end, .content = gw_term_fresh(space)};
    for (uint32_t i = gw_first_cell_from(object, begin); i < object->cell_count && object->cells[i].offset < end; i++) {
        gw_cell cell = object->cells[i];
        if (cell.access.type == access.type) {
            gw_object_write(space, object, cell.offset, cell.access,
                            fill_value(space, unknown.content, cell.offset, cell.access));
        }
        space->cost++;
    }
    fill_gaps(space, object, unknown);
}
