#include "analyzer/c/frontend/clang/types.h"

/* Rows of a variable length only have to stay apart. */
enum { VARIABLE_ROW_STRIDE = 1 << 20 };

static gw_c_type integer_type(CXType type, bool is_signed) {
    switch (clang_Type_getSizeOf(type)) {
    case 1:
        return (gw_c_type){GW_TYPE_SCALAR, is_signed ? GW_TYPE_I8 : GW_TYPE_U8, type};
    case 2:
        return (gw_c_type){GW_TYPE_SCALAR, is_signed ? GW_TYPE_I16 : GW_TYPE_U16, type};
    case 4:
        return (gw_c_type){GW_TYPE_SCALAR, is_signed ? GW_TYPE_I32 : GW_TYPE_U32, type};
    case 8:
        return (gw_c_type){GW_TYPE_SCALAR, is_signed ? GW_TYPE_I64 : GW_TYPE_U64, type};
    default:
        return (gw_c_type){GW_TYPE_OPAQUE, GW_TYPE_I64, type};
    }
}

gw_c_type gw_classify(CXType type) {
    type = clang_getCanonicalType(type);
    if (type.kind >= CXType_Char_U && type.kind <= CXType_Int128) {
        return integer_type(type, type.kind >= CXType_Char_S);
    }
    switch (type.kind) {
    case CXType_Void:
        return (gw_c_type){GW_TYPE_VOID, GW_TYPE_ADDRESS, type};
    case CXType_Bool:
        return (gw_c_type){GW_TYPE_SCALAR, GW_TYPE_BOOL, type};
    case CXType_Float:
        return (gw_c_type){GW_TYPE_SCALAR, GW_TYPE_F32, type};
    case CXType_Double:
    case CXType_LongDouble:
        return (gw_c_type){GW_TYPE_SCALAR, GW_TYPE_F64, type};
    case CXType_Pointer:
    case CXType_NullPtr:
        return (gw_c_type){GW_TYPE_SCALAR, GW_TYPE_ADDRESS, type};
    case CXType_Enum:
        return gw_classify(clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type)));
    case CXType_Atomic:
        return gw_classify(clang_Type_getValueType(type));
    case CXType_Record:
        return (gw_c_type){GW_TYPE_RECORD, GW_TYPE_ADDRESS, type};
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
    case CXType_VariableArray:
        return (gw_c_type){GW_TYPE_ARRAY, GW_TYPE_ADDRESS, type};
    case CXType_FunctionProto:
    case CXType_FunctionNoProto:
        return (gw_c_type){GW_TYPE_FUNCTION, GW_TYPE_ADDRESS, type};
    default:
        return (gw_c_type){GW_TYPE_OPAQUE, GW_TYPE_I64, type};
    }
}

gw_c_type gw_type_of(CXCursor cursor) {
    return gw_classify(clang_getCursorType(cursor));
}

gw_c_type gw_value_type(CXCursor expression) {
    gw_c_type type = gw_type_of(expression);
    if (type.class == GW_TYPE_ARRAY || type.class == GW_TYPE_FUNCTION) {
        type.class = GW_TYPE_SCALAR;
    }
    return type;
}

gw_c_type gw_variable_type(CXCursor declaration) {
    gw_c_type type = gw_type_of(declaration);
    if (type.class != GW_TYPE_ARRAY && type.class != GW_TYPE_FUNCTION) {
        return type;
    }
    /* `typeof(parameter) copy = parameter` is a pointer too. No true array is initialised by a conversion. */
    bool is_pointer =
        declaration.kind == CXCursor_ParmDecl || gw_is_implicit_cast(clang_Cursor_getVarDeclInitializer(declaration));
    return is_pointer ? gw_value_type(declaration) : type;
}

bool gw_is_pointer(gw_c_type type) {
    return type.class == GW_TYPE_SCALAR && type.scalar == GW_TYPE_ADDRESS;
}

bool gw_is_real(gw_c_type type) {
    return type.scalar == GW_TYPE_F32 || type.scalar == GW_TYPE_F64;
}

bool gw_is_union(gw_c_type type) {
    return type.class == GW_TYPE_RECORD && clang_getTypeDeclaration(type.clang).kind == CXCursor_UnionDecl;
}

bool gw_points_to_const(gw_c_type type) {
    CXType target = type.clang.kind == CXType_Pointer ? clang_getPointeeType(type.clang) : type.clang;
    return gw_is_pointer(type) && clang_isConstQualifiedType(target);
}

gw_c_type gw_element_type(gw_c_type type) {
    bool is_pointer = type.clang.kind == CXType_Pointer;
    return gw_classify(is_pointer ? clang_getPointeeType(type.clang) : clang_getArrayElementType(type.clang));
}

int64_t gw_size_of(gw_c_type type) {
    if (gw_is_pointer(type) && type.clang.kind != CXType_Pointer) {
        return sizeof(void *);
    }
    int64_t size = clang_Type_getSizeOf(type.clang);
    return MAX(size, 0);
}

int64_t gw_stride_of(gw_c_type element) {
    int64_t size = gw_size_of(element);
    if (size == 0) {
        return element.class == GW_TYPE_ARRAY ? VARIABLE_ROW_STRIDE : 1;
    }
    return size;
}

int64_t gw_length_of(gw_c_type array) {
    int64_t length = array.class == GW_TYPE_ARRAY ? clang_getArraySize(array.clang) : 0;
    return MAX(length, 0);
}

gw_layouts gw_layouts_new(void) {
    return (gw_layouts){gw_cursor_map_new(), g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
}

void gw_layouts_clear(gw_layouts *layouts) {
    g_hash_table_unref(layouts->numbers);
    g_ptr_array_unref(layouts->members);
}

static enum CXVisitorResult add_member(CXCursor field, CXClientData members) {
    gw_member member = {.declaration = field, .type = gw_type_of(field)};
    member.bit_offset = clang_Cursor_getOffsetOfField(field);
    member.anonymous = member.type.class == GW_TYPE_RECORD &&
                       clang_Cursor_isAnonymousRecordDecl(clang_getTypeDeclaration(member.type.clang));
    if (clang_Cursor_isBitField(field)) {
        g_autofree char *name = gw_take_string(clang_getCursorSpelling(field));
        if (!*name) {
            return CXVisit_Continue;
        }
        member.bit_width = clang_getFieldDeclBitWidth(field);
    }
    g_array_append_val((GArray *)members, member);
    return CXVisit_Continue;
}

const GArray *gw_members(gw_layouts *layouts, gw_c_type record) {
    CXCursor declaration = clang_getTypeDeclaration(record.clang);
    uint32_t number = layouts->members->len;
    if (!gw_cursor_map_get(layouts->numbers, declaration, &number)) {
        GArray *members = g_array_new(FALSE, FALSE, sizeof(gw_member));
        clang_Type_visitFields(record.clang, add_member, members);
        g_ptr_array_add(layouts->members, members);
        gw_cursor_map_put(layouts->numbers, declaration, number);
    }
    return layouts->members->pdata[number];
}

int gw_member_index(gw_layouts *layouts, gw_c_type record, CXCursor field) {
    const GArray *members = gw_members(layouts, record);
    for (guint i = 0; i < members->len; i++) {
        const gw_member *member = &g_array_index(members, gw_member, i);
        if (clang_equalCursors(member->declaration, field) ||
            (member->anonymous && gw_member_index(layouts, member->type, field) >= 0)) {
            return (int)i;
        }
    }
    return -1;
}
