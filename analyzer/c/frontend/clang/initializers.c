/* Initializers. libclang gives lists as they are written, so positions, designators and omitted braces are worked out
 * here, with a stack of the aggregates that the next value is inside (C11 6.7.9). */
#include "analyzer/c/frontend/clang/lowering.h"

#include <string.h>

/* Tables of numbers and ranges of elements that are longer than this are left unknown. */
enum { MAX_TABLE_ENTRIES = 256 };

typedef struct {
    gw_c_type type;
    int64_t offset; /* from the start of the list's object */
    int64_t index;  /* of the member or element that comes next */
} level;

typedef struct {
    gw_lowering *lowering;
    gw_register object;
    GArray *levels;
} list_walk;

static bool is_aggregate(gw_c_type type) {
    return type.class == GW_TYPE_RECORD || type.class == GW_TYPE_ARRAY;
}

static bool is_character_array(gw_c_type type) {
    return type.class == GW_TYPE_ARRAY && gw_element_type(type).scalar < GW_TYPE_F32;
}

static bool is_string_for(gw_c_type type, CXCursor value) {
    return is_character_array(type) && gw_without_implicit_casts(value).kind == CXCursor_StringLiteral;
}

static level *innermost(const list_walk *walk) {
    return &g_array_index(walk->levels, level, walk->levels->len - 1);
}

static int64_t entry_count(const list_walk *walk, gw_c_type type) {
    if (type.class == GW_TYPE_RECORD) {
        return gw_members(&walk->lowering->layouts, type)->len;
    }
    return type.clang.kind == CXType_IncompleteArray ? INT64_MAX : gw_length_of(type);
}

/* The next member or element, with its offset counted from the start of the list's object. */
static gw_member next_entry(const list_walk *walk) {
    const level *at = innermost(walk);
    gw_member entry = {0};
    if (at->type.class == GW_TYPE_RECORD) {
        entry = g_array_index(gw_members(&walk->lowering->layouts, at->type), gw_member, at->index);
    } else {
        entry.type = gw_element_type(at->type);
        entry.bit_offset = at->index * gw_size_of(entry.type) * 8;
    }
    entry.bit_offset += at->offset * 8;
    return entry;
}

static bool has_next_entry(const list_walk *walk) {
    return innermost(walk)->index < entry_count(walk, innermost(walk)->type);
}

static void descend(list_walk *walk) {
    gw_member entry = next_entry(walk);
    level inner = {entry.type, entry.bit_offset / 8, 0};
    g_array_append_val(walk->levels, inner);
}

static void advance(list_walk *walk) {
    for (;;) {
        level *at = innermost(walk);
        at->index = gw_is_union(at->type) ? INT64_MAX : at->index + 1;
        if (walk->levels->len == 1 || has_next_entry(walk)) {
            return;
        }
        g_array_set_size(walk->levels, walk->levels->len - 1);
    }
}

static bool fills_whole(gw_c_type type, CXCursor value) {
    if (!is_aggregate(type) || value.kind == CXCursor_InitListExpr || is_string_for(type, value)) {
        return true;
    }
    gw_c_type given = gw_type_of(value);
    return type.class == GW_TYPE_RECORD && given.class == GW_TYPE_RECORD &&
           clang_equalCursors(clang_getTypeDeclaration(type.clang), clang_getTypeDeclaration(given.clang));
}

static void put_value(list_walk *walk, CXCursor value) {
    while (has_next_entry(walk) && !fills_whole(next_entry(walk).type, value)) {
        descend(walk);
    }
    if (has_next_entry(walk)) {
        gw_member entry = next_entry(walk);
        gw_register first_free = walk->lowering->function.next_register;
        gw_lower_initializer(walk->lowering, gw_member_place(walk->lowering, walk->object, &entry), value);
        walk->lowering->function.next_register = first_free;
        advance(walk);
    }
}

static void select_member(list_walk *walk, CXCursor field) {
    for (;;) {
        level *at = innermost(walk);
        int index = at->type.class == GW_TYPE_RECORD ? gw_member_index(&walk->lowering->layouts, at->type, field) : -1;
        at->index = index < 0 ? INT64_MAX : index;
        if (index < 0 || clang_equalCursors(next_entry(walk).declaration, field)) {
            return;
        }
        descend(walk);
    }
}

/* libclang shows `[first ... last]` just as it shows `[first][last]`. */
static bool starts_range(const list_walk *walk, const GArray *parts, guint position) {
    CXCursor following = gw_cursor_at(parts, position + 1);
    return position + 2 < parts->len && following.kind != CXCursor_MemberRef &&
           (next_entry(walk).type.class != GW_TYPE_ARRAY ||
            gw_has_ellipsis_between(&walk->lowering->ranges, gw_cursor_at(parts, position), following));
}

static void put_designated(list_walk *walk, const GArray *parts, guint position);

/* Goes on after the designator that ends at `position`. */
static void put_rest(list_walk *walk, const GArray *parts, guint position) {
    if (position + 2 == parts->len) {
        put_value(walk, gw_cursor_at(parts, position + 1));
    } else if (has_next_entry(walk)) {
        descend(walk);
        put_designated(walk, parts, position + 1);
    }
}

/* The value is evaluated once, and the other elements are copies of the first. */
static void put_range(list_walk *walk, const GArray *parts, guint position) {
    gw_lowering *lowering = walk->lowering;
    guint depth = walk->levels->len;
    level array = *innermost(walk);
    gw_member first = next_entry(walk);
    int64_t last = array.index;
    gw_integer_constant(gw_cursor_at(parts, position + 1), &last);
    g_autoptr(GArray) outer_levels = g_array_copy(walk->levels);
    put_rest(walk, parts, position + 1);

    gw_place source = gw_member_place(lowering, walk->object, &first);
    int64_t size = gw_size_of(first.type);
    if (last - array.index > MAX_TABLE_ENTRIES) {
        gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_FORGET,
                                              .a = gw_emit_offset(lowering, source.address, size),
                                              .imm = (last - array.index) * size});
    }
    for (int64_t i = 1; i <= last - array.index && last - array.index <= MAX_TABLE_ENTRIES; i++) {
        gw_register target = gw_emit_offset(lowering, source.address, i * size);
        gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_COPY, .a = target, .b = source.address, .imm = size});
    }
    g_array_set_size(walk->levels, 0);
    g_array_append_vals(walk->levels, outer_levels->data, depth);
    innermost(walk)->index = last;
    advance(walk);
}

/* `parts` are the designators and then the value. */
static void put_designated(list_walk *walk, const GArray *parts, guint position) {
    CXCursor designator = gw_cursor_at(parts, position);
    if (designator.kind == CXCursor_MemberRef) {
        select_member(walk, clang_getCursorReferenced(designator));
    } else if (gw_integer_constant(designator, &innermost(walk)->index) && starts_range(walk, parts, position)) {
        put_range(walk, parts, position);
        return;
    }
    put_rest(walk, parts, position);
}

static bool is_designated(CXCursor item) {
    return item.kind == CXCursor_UnexposedExpr && gw_type_of(item).class == GW_TYPE_VOID;
}

static bool is_long_table_of_numbers(gw_c_type type, CXCursor list) {
    while (type.class == GW_TYPE_ARRAY) {
        type = gw_element_type(type);
    }
    if (type.class != GW_TYPE_SCALAR || gw_is_pointer(type)) {
        return false;
    }
    g_autoptr(GArray) calls = gw_descendants(list, CXCursor_CallExpr, CXCursor_InvalidCode);
    g_autoptr(GArray) integers = gw_descendants(list, CXCursor_IntegerLiteral, CXCursor_InvalidCode);
    g_autoptr(GArray) reals = gw_descendants(list, CXCursor_FloatingLiteral, CXCursor_InvalidCode);
    return calls->len == 0 && integers->len + reals->len > MAX_TABLE_ENTRIES;
}

static void zero(gw_lowering *lowering, gw_place object) {
    gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_ZERO, .a = object.address, .imm = gw_size_of(object.type)});
}

static void initialize_from_list(gw_lowering *lowering, gw_place object, CXCursor list) {
    g_autoptr(GArray) items = gw_operands(list);
    CXCursor first = gw_cursor_at(items, 0);
    if (items->len > 0 && (!is_aggregate(object.type) || is_string_for(object.type, first))) {
        gw_lower_initializer(lowering, object, first);
        return;
    }
    if (gw_size_of(object.type) > MAX_TABLE_ENTRIES && is_long_table_of_numbers(object.type, list)) {
        gw_forget(lowering, object);
        return;
    }
    zero(lowering, object);
    g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(level));
    level outermost = {.type = object.type};
    g_array_append_val(levels, outermost);
    list_walk walk = {lowering, object.address, levels};
    for (guint i = 0; i < items->len; i++) {
        CXCursor item = gw_cursor_at(items, i);
        if (is_designated(item)) {
            g_autoptr(GArray) parts = gw_children(item);
            g_array_set_size(levels, 1);
            put_designated(&walk, parts, 0);
        } else {
            put_value(&walk, item);
        }
    }
}

static void initialize_from_string(gw_lowering *lowering, gw_place object, CXCursor literal) {
    g_autofree char *text = gw_string_literal_text(literal);
    if (!text) {
        gw_forget(lowering, object);
        return;
    }
    zero(lowering, object);
    gw_emit(lowering, (gw_ir_instruction){.opcode = GW_IR_COPY,
                                          .a = object.address,
                                          .b = gw_emit_string(lowering, text),
                                          .imm = MIN((int64_t)strlen(text) + 1, gw_size_of(object.type))});
}

void gw_lower_initializer(gw_lowering *lowering, gw_place object, CXCursor initializer) {
    if (initializer.kind == CXCursor_InitListExpr) {
        initialize_from_list(lowering, object, initializer);
    } else if (is_string_for(object.type, initializer)) {
        initialize_from_string(lowering, object, gw_without_implicit_casts(initializer));
    } else {
        gw_store(lowering, object, gw_lower_value_as(lowering, initializer, object.type));
    }
}
