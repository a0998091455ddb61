/* Access through addresses, which may be choices. */
#include "analyzer/c/memory/memory.h"

#include "analyzer/c/memory/stores.h"
#include "analyzer/values/arithmetic.h"

#include <string.h>

/* An unknown index into an array of at most this many elements is spelled out as a choice. */
enum { MAX_SPELLED_LENGTH = 64, MAX_TEXT = 256 };
static const gw_access byte_access = {.type = GW_TYPE_I8};

typedef struct {
    gw_space *space;
    gw_value address, value;
    gw_access access;
    int64_t size, length;
    const gw_term *content;
    bool only_numbers, is_shard;
} request;

static bool is_sane(int64_t offset) {
    return offset > -GW_WHOLE_OBJECT && offset < GW_WHOLE_OBJECT;
}

static gw_value advance(gw_space *space, gw_value address, gw_value bytes) {
    if (address.kind == GW_VALUE_ADDRESS || address.kind == GW_VALUE_TEXT || gw_is_number(address)) {
        return gw_binary(space, GW_OP_ADD, GW_TYPE_I64, address, bytes);
    }
    return address.kind == GW_VALUE_INSIDE || bytes.number == 0 ? address : gw_unknown(space);
}

gw_extent gw_extent_of(gw_value address) {
    gw_extent member = {(int64_t)address.member_begin, (int64_t)address.member_end};
    bool holds = member.begin <= address.number && address.number < member.end;
    return holds ? member : (gw_extent){0, GW_WHOLE_OBJECT};
}

static gw_value within(gw_value address, gw_extent member) {
    const uint64_t largest = (UINT64_C(1) << GW_MEMBER_BITS) - 1;
    if (member.begin >= 0 && member.begin < member.end && (uint64_t)member.end <= largest) {
        address.number = member.begin;
        address.member_begin = (uint64_t)member.begin & largest;
        address.member_end = (uint64_t)member.end & largest;
    }
    return address;
}

/* An address with a trend is in another member in each iteration. */
static gw_value mark_member(void *context, gw_value address) {
    const request *r = context;
    bool is_fixed = address.kind == GW_VALUE_ADDRESS && !address.trend && is_sane(address.number) && is_sane(r->size);
    return is_fixed ? within(address, (gw_extent){address.number, address.number + r->size}) : address;
}

gw_value gw_member_address(gw_space *space, gw_value address, int64_t size) {
    request r = {space, .size = size};
    return gw_for_each(space, address, mark_member, &r);
}

/* Cuts an unknown size down to what is left of the member. */
static int64_t size_at(gw_value address, int64_t size) {
    gw_extent extent = gw_extent_of(address);
    return size == GW_WHOLE_OBJECT && extent.end != GW_WHOLE_OBJECT ? extent.end - address.number : size;
}

static gw_value index_by(void *context, gw_value index) {
    const request *r = context;
    if (index.kind == GW_VALUE_INT) {
        return advance(r->space, r->address, gw_binary(r->space, GW_OP_MULTIPLY, GW_TYPE_I64, index, gw_int(r->size)));
    }
    if (r->address.kind != GW_VALUE_ADDRESS || index.kind != GW_VALUE_UNKNOWN) {
        bool inside = r->address.kind == GW_VALUE_INSIDE;
        gw_value moved = r->address;
        moved.is_shard |= r->is_shard;
        return inside ? moved : gw_opaque_result(r->space, GW_TERM_OPERATION + GW_OP_ADD, r->address, index);
    }
    int64_t length = r->length;
    if (length == 0 && r->size > 0 && is_sane(r->address.number)) {
        length = (r->address.object->size - r->address.number) / r->size;
    }
    if (length <= 0 || length > MAX_SPELLED_LENGTH || r->size < 0 || r->size > INT32_MAX) {
        gw_value inside = gw_reference(GW_VALUE_INSIDE, r->address.object);
        inside.is_shard = r->is_shard;
        gw_extent extent = gw_extent_of(r->address);
        return extent.end == GW_WHOLE_OBJECT ? inside : within(inside, extent);
    }
    gw_value element = advance(r->space, r->address, gw_int((length - 1) * r->size));
    for (int64_t i = length - 2; i >= 0; i--) {
        gw_guard here = gw_compare(r->space, GW_OP_LESS_EQUAL, GW_TYPE_I64, index, gw_int(i));
        element = gw_choose(r->space, here, advance(r->space, r->address, gw_int(i * r->size)), element);
    }
    return element;
}

static gw_value index_into(void *context, gw_value address) {
    request r = *(request *)context;
    r.address = address;
    return gw_for_each(r.space, r.value, index_by, &r);
}

/* Known indices give addresses of their own, so only an unknown one would hide that it depends on the rank. */
static bool has_unknown(gw_value value) {
    for (; value.kind == GW_VALUE_CHOICE; value = value.choice->otherwise) {
        if (value.choice->then.kind != GW_VALUE_INT) {
            return true;
        }
    }
    return value.kind == GW_VALUE_UNKNOWN;
}

gw_value gw_index(gw_space *space, gw_value address, gw_value index, int64_t stride, int64_t length) {
    request r = {space, .value = gw_merge_unknowns(space, index, 1), .size = stride, .length = length};
    r.is_shard = index.kind == GW_VALUE_CHOICE && has_unknown(index) && gw_differs_by_rank(space, index) != GW_NEVER;
    return gw_for_each(space, address, index_into, &r);
}

gw_value gw_offset(gw_space *space, gw_value address, int64_t bytes) {
    if (address.kind == GW_VALUE_ADDRESS && !address.trend) {
        address.number = (int64_t)((uint64_t)address.number + (uint64_t)bytes);
        return address;
    }
    return gw_index(space, address, gw_int(bytes), 1, 0);
}

/* NULL unless the offset is known too. */
static gw_object *exact_object(gw_space *space, gw_value address) {
    return address.kind != GW_VALUE_INSIDE && is_sane(address.number) ? gw_object_at(space, address) : NULL;
}

bool gw_points_to_shard(gw_space *space, gw_value address) {
    if (address.kind == GW_VALUE_INSIDE) {
        return address.is_shard || address.object->holds_shard;
    }
    const gw_object *object =
        address.kind == GW_VALUE_UNKNOWN ? address.term->stand_ins[GW_STAND_IN_OBJECT] : gw_object_at(space, address);
    if (!object || address.kind == GW_VALUE_UNKNOWN) {
        return object && object->holds_shard;
    }
    uint32_t at = gw_first_cell_from(object, address.number);
    bool is_cell = at < object->cell_count && object->cells[at].offset == address.number;
    gw_access access = is_cell ? object->cells[at].access : (gw_access){.type = GW_TYPE_U8};
    return gw_differs_by_rank(space, gw_object_read(space, address.object, address.number, access)) != GW_NEVER;
}

static gw_value load_one(void *context, gw_value address) {
    const request *r = context;
    if (address.kind == GW_VALUE_TEXT && gw_access_size(r->access) == 1 && address.number >= 0 &&
        (size_t)address.number <= strlen(address.text)) {
        gw_watch_decision(r->space, address.trend, true);
        return gw_convert(r->space, r->access.type, gw_int((unsigned char)address.text[address.number]));
    }
    gw_object *object = exact_object(r->space, address);
    if (!object) {
        bool differs = gw_is_data_type(r->access.type) && gw_points_to_shard(r->space, address);
        return differs ? gw_unknown_by_rank(r->space) : gw_unknown(r->space);
    }
    gw_value value = gw_simplify(r->space, gw_object_read(r->space, object, address.number, r->access));
    bool is_blank = value.kind == GW_VALUE_UNKNOWN || (value.kind == GW_VALUE_INT && object->cell_count == 0);
    if (address.trend && !is_blank && !gw_is_real_type(r->access.type)) {
        gw_watch_decision(r->space, address.trend, true);
    }
    return r->access.type == GW_TYPE_BOOL && value.kind != GW_VALUE_INT ? gw_convert(r->space, GW_TYPE_BOOL, value)
                                                                        : value;
}

gw_value gw_load(gw_space *space, gw_value address, gw_access access) {
    request r = {space, .access = access};
    return gw_for_each(space, address, load_one, &r);
}

static gw_value fill_one(void *context, gw_value address) {
    const request *r = context;
    gw_object *object = exact_object(r->space, address);
    if (object) {
        gw_fill fill = {
            .begin = address.number, .end = address.number + size_at(address, r->size), .content = r->content};
        gw_object_fill(r->space, object, fill, r->only_numbers);
        object->holds_shard = r->content && r->content->holds_data;
    } else if (address.kind == GW_VALUE_INSIDE) {
        gw_extent extent = gw_extent_of(address);
        gw_object_forget_numbers(r->space, address.object, extent.begin, extent.end);
        address.object->holds_shard |= r->content && r->content->holds_data;
    }
    return address;
}

static void fill(gw_space *space, gw_value address, int64_t size, const gw_term *content, bool only_numbers) {
    request r = {space, .size = CLAMP(size, 0, GW_WHOLE_OBJECT), .content = content, .only_numbers = only_numbers};
    gw_for_each(space, address, fill_one, &r);
}

void gw_zero(gw_space *space, gw_value address, int64_t size) {
    fill(space, address, size, NULL, false);
}

void gw_forget(gw_space *space, gw_value address, int64_t size) {
    fill(space, address, size, gw_term_fresh(space), false);
}

static gw_value forget_numbers_at(void *context, gw_value address) {
    const request *r = context;
    const gw_object *object = gw_object_at(r->space, address);
    return object && !object->constant ? fill_one(context, address) : address;
}

void gw_forget_numbers(gw_space *space, gw_value address, int64_t size) {
    gw_fill_numbers(space, address, size, gw_term_fresh(space));
}

void gw_fill_numbers(gw_space *space, gw_value address, int64_t size, const gw_term *content) {
    request r = {space, .size = CLAMP(size, 0, GW_WHOLE_OBJECT), .content = content, .only_numbers = true};
    gw_for_each(space, address, forget_numbers_at, &r);
}

static gw_value store_one(void *context, gw_value address) {
    const request *r = context;
    gw_object *object = exact_object(r->space, address);
    if (object) {
        if (r->access.type == GW_TYPE_ADDRESS) {
            gw_watch_decision(r->space, address.trend, true);
        }
        gw_watch_store(r->space, object, address, r->access);
        gw_object_write(r->space, object, address.number, r->access, r->value);
    } else if (address.kind == GW_VALUE_INSIDE) {
        gw_extent extent = gw_extent_of(address);
        gw_object_forget_type(r->space, address.object, extent.begin, extent.end, r->access);
    }
    return address;
}

void gw_store(gw_space *space, gw_value address, gw_access access, gw_value value) {
    request r = {space, .value = value, .access = access};
    gw_for_each(space, address, store_one, &r);
}

/* Repeats in the target what lies under the cells of the source, oldest first. */
static void copy_fills(gw_space *space, gw_object *target, const gw_fill *fills, size_t count, gw_fill window) {
    gw_guard path = space->path;
    while (count-- > 0) {
        gw_fill fill = fills[count];
        fill.begin = MAX(fill.begin + window.shift, window.begin);
        fill.end = MIN(fill.end + window.shift, window.end);
        fill.shift += window.shift;
        space->path = gw_and(&space->guards, path, fill.guard);
        if (fill.begin < fill.end && space->path != GW_NEVER) {
            gw_object_fill(space, target, fill, false);
        }
    }
    space->path = path;
}

/* Takes a snapshot first, since the two may be one object. */
static void copy_object(gw_space *space, gw_value target, gw_object *source, int64_t from, int64_t size) {
    uint32_t first = gw_first_cell_from(source, from);
    uint32_t cell_count = gw_first_cell_from(source, from + size) - first;
    g_autofree gw_cell *cells = cell_count ? g_memdup2(source->cells + first, cell_count * sizeof *cells) : NULL;
    gw_fill fills[GW_MAX_FILLS + 2];
    size_t fill_count = 0;
    bool covered = false;
    for (const gw_fill *fill = source->fills; fill && !covered; fill = fill->older) {
        fills[fill_count++] = *fill;
        covered = fill->begin <= from && fill->end >= from + size && gw_on_path(space, fill->guard) == space->path;
    }
    if (!covered) {
        fills[fill_count++] = (gw_fill){from, from + size, 0, GW_ALWAYS, gw_object_content(space, source), NULL};
    }
    gw_fill window = {.begin = target.number, .end = target.number + size, .shift = target.number - from};
    gw_object *object = gw_object_at(space, target);
    for (uint32_t i = 0; i < cell_count; i++) {
        gw_watch_store(space, object, gw_offset(space, target, cells[i].offset - from), cells[i].access);
    }
    copy_fills(space, object, fills, fill_count, window);
    for (uint32_t i = 0; i < cell_count; i++) {
        gw_store(space, gw_offset(space, target, cells[i].offset - from), cells[i].access,
                 gw_simplify(space, cells[i].value));
    }
    space->cost += cell_count;
}

static gw_value copy_from(void *context, gw_value source) {
    const request *r = context;
    gw_object *object = exact_object(r->space, source);
    if (object && exact_object(r->space, r->address)) {
        if (object->cell_count > 0) {
            gw_watch_decision(r->space, source.trend, true);
        }
        copy_object(r->space, r->address, object, source.number,
                    MIN(size_at(source, r->size), size_at(r->address, r->size)));
    } else if (source.kind == GW_VALUE_TEXT && r->size <= MAX_TEXT) {
        for (int64_t i = 0; i < r->size; i++) {
            gw_value byte = gw_load(r->space, gw_offset(r->space, source, i), byte_access);
            gw_store(r->space, gw_offset(r->space, r->address, i), byte_access, byte);
        }
    } else {
        gw_forget(r->space, r->address, r->size);
    }
    return source;
}

static gw_value copy_to(void *context, gw_value target) {
    request r = *(request *)context;
    r.address = target;
    gw_for_each(r.space, r.value, copy_from, &r);
    return target;
}

void gw_copy(gw_space *space, gw_value target, gw_value source, int64_t size) {
    request r = {space, .value = source, .size = CLAMP(size, 0, GW_WHOLE_OBJECT)};
    gw_for_each(space, target, copy_to, &r);
}

const char *gw_read_text(gw_space *space, gw_value address) {
    address = gw_narrow(space, address);
    if (address.kind == GW_VALUE_TEXT) {
        bool inside = address.number >= 0 && (size_t)address.number <= strlen(address.text);
        return inside ? address.text + address.number : NULL;
    }
    char text[MAX_TEXT];
    for (size_t length = 0; address.kind == GW_VALUE_ADDRESS && length < MAX_TEXT; length++) {
        gw_value byte = gw_load(space, gw_offset(space, address, (int64_t)length), byte_access);
        if (byte.kind != GW_VALUE_INT) {
            break;
        }
        gw_watch_decision(space, byte.trend, true);
        text[length] = (char)byte.number;
        if (text[length] == '\0') {
            return gw_arena_copy_text(&space->arena, text);
        }
    }
    return NULL;
}

/* The first byte carries the trend of whatever number the text was formatted from. */
void gw_write_text(gw_space *space, gw_value address, const char *text, const gw_trend *trend) {
    int64_t size = (int64_t)strlen(text) + 1;
    for (int64_t i = 0; i < size; i++) {
        gw_value byte = gw_int(text[i]);
        byte.trend = i == 0 ? trend : NULL;
        gw_value at = gw_offset(space, address, i);
        if (at.kind == GW_VALUE_ADDRESS && is_sane(at.number)) {
            gw_object_write(space, at.object, at.number, byte_access, byte);
        } else {
            gw_store(space, at, byte_access, byte);
        }
    }
}
