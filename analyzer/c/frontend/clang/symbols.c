/* Functions and globals. A symbol is made at its first mention, which also queues its definition. */
#include "analyzer/c/frontend/clang/lowering.h"

#include <string.h>

static bool is_in_source_file(const gw_lowering *lowering, CXCursor declaration) {
    CXFile file = NULL;
    clang_getExpansionLocation(clang_getCursorLocation(declaration), &file, NULL, NULL, NULL);
    return clang_File_isEqual(file, lowering->source_file);
}

/* Build tools pass libraries with -isystem, gradwatch among them, so the header's kind is not enough. */
static bool is_from_the_system(CXCursor declaration, const char *name) {
    if (g_str_has_prefix(name, "__builtin_") || g_str_has_prefix(name, "__sync_")) {
        return true;
    }
    if (g_str_has_prefix(name, "gw_") || !clang_Location_isInSystemHeader(clang_getCursorLocation(declaration))) {
        return false;
    }
    g_autofree char *type = gw_take_string(clang_getTypeSpelling(gw_type_of(declaration).clang));
    return !strstr(type, "gw_");
}

static void add_fields(gw_lowering *lowering, uint32_t parameter, gw_c_type record, int64_t base) {
    const GArray *members = gw_members(&lowering->layouts, record);
    for (guint i = 0; i < members->len; i++) {
        const gw_member *member = &g_array_index(members, gw_member, i);
        int64_t offset = base + member->bit_offset / 8;
        if (member->anonymous) {
            add_fields(lowering, parameter, member->type, offset);
        } else if (member->type.class == GW_TYPE_SCALAR && member->bit_width == 0) {
            g_autofree char *name = gw_take_string(clang_getCursorSpelling(member->declaration));
            gw_ir_field field = {parameter, gw_ir_intern(lowering->builder, name), (uint32_t)offset,
                                 member->type.scalar};
            g_array_append_val(lowering->builder->fields, field);
        }
    }
}

static void add_fields_behind(gw_lowering *lowering, uint32_t parameter, CXType declared) {
    gw_c_type type = gw_classify(declared);
    if (gw_is_pointer(type)) {
        type = gw_element_type(type);
    }
    if (type.class == GW_TYPE_RECORD && gw_size_of(type) > 0) {
        add_fields(lowering, parameter, type, 0);
    }
}

/* Defined functions get these too, because a user's effects may describe one whose source is at hand. */
static void add_signature_fields(gw_lowering *lowering, CXCursor function, gw_ir_symbol *symbol) {
    CXType type = clang_getCursorType(function);
    symbol->first_field = lowering->builder->fields->len;
    for (int i = 0; i < clang_getNumArgTypes(type); i++) {
        add_fields_behind(lowering, (uint32_t)i, clang_getArgType(type, (unsigned)i));
    }
    add_fields_behind(lowering, GW_IR_NONE, clang_getResultType(type));
    symbol->field_count = lowering->builder->fields->len - symbol->first_field;
}

static uint32_t function_flags(const gw_lowering *lowering, CXCursor definition, uint32_t flags) {
    flags |= GW_IR_SYMBOL_FUNCTION;
    /* The C library's inline versions of its own functions would hide what they do from the interpreter. */
    if (clang_Cursor_isNull(definition) || (flags & GW_IR_SYMBOL_SYSTEM && !(flags & GW_IR_SYMBOL_PRIVATE))) {
        return flags;
    }
    /* Each unit that includes an inline function has its own copy. */
    if (clang_Cursor_isFunctionInlined(definition) && !is_in_source_file(lowering, definition)) {
        flags |= GW_IR_SYMBOL_PRIVATE;
    }
    return (flags | GW_IR_SYMBOL_DEFINED) & ~(uint32_t)GW_IR_SYMBOL_SYSTEM;
}

static uint32_t variable_flags(CXCursor declaration, CXCursor definition, uint32_t flags) {
    if (!clang_Cursor_isNull(definition) || !clang_Cursor_hasVarDeclExternalStorage(declaration)) {
        flags |= GW_IR_SYMBOL_DEFINED;
    }
    CXType type = gw_type_of(declaration).clang;
    if (clang_isConstQualifiedType(type) && !clang_isVolatileQualifiedType(type)) {
        flags |= GW_IR_SYMBOL_CONSTANT;
    }
    return flags;
}

static uint32_t add_symbol(gw_lowering *lowering, gw_ir_symbol symbol) {
    symbol.function = GW_IR_NONE;
    g_array_append_val(lowering->builder->symbols, symbol);
    return lowering->builder->symbols->len - 1;
}

uint32_t gw_symbol_of(gw_lowering *lowering, CXCursor declaration) {
    CXCursor canonical = clang_getCanonicalCursor(declaration);
    uint32_t index = 0;
    if (gw_cursor_map_get(lowering->symbols, canonical, &index)) {
        return index;
    }
    g_autofree char *name = gw_take_string(clang_getCursorSpelling(declaration));
    gw_ir_symbol symbol = {.name = gw_ir_intern(lowering->builder, name)};
    symbol.flags |= clang_getCursorLinkage(declaration) == CXLinkage_External ? 0 : GW_IR_SYMBOL_PRIVATE;
    symbol.flags |= is_from_the_system(declaration, name) ? GW_IR_SYMBOL_SYSTEM : 0;

    CXCursor definition = clang_getCursorDefinition(declaration);
    if (declaration.kind == CXCursor_FunctionDecl) {
        symbol.flags = function_flags(lowering, definition, symbol.flags);
        add_signature_fields(lowering, declaration, &symbol);
    } else {
        symbol.flags = variable_flags(declaration, definition, symbol.flags);
    }
    if (symbol.flags & GW_IR_SYMBOL_DEFINED && !clang_Cursor_isNull(definition)) {
        g_array_append_val(lowering->pending, definition);
    }
    index = add_symbol(lowering, symbol);
    gw_cursor_map_put(lowering->symbols, canonical, index);
    return index;
}

uint32_t gw_new_nameless_global(gw_lowering *lowering) {
    return add_symbol(lowering, (gw_ir_symbol){.flags = GW_IR_SYMBOL_DEFINED | GW_IR_SYMBOL_PRIVATE});
}

gw_register gw_emit_symbol(gw_lowering *lowering, uint32_t symbol) {
    return gw_emit_value(lowering, (gw_ir_instruction){.opcode = GW_IR_SYMBOL, .imm = symbol});
}

/* libclang has no query for this. GNU's attribute is part of the type, and the standard ones of the declaration. */
static bool is_declared_noreturn(CXCursor function) {
    g_autofree char *name = gw_take_string(clang_getCursorSpelling(function));
    g_autofree char *type = gw_take_string(clang_getTypeSpelling(gw_type_of(function).clang));
    if (g_str_has_suffix(type, "((noreturn))") || g_str_equal(name, "__builtin_unreachable") ||
        g_str_equal(name, "__builtin_trap")) {
        return true;
    }
    g_autofree char *text = clang_Cursor_hasAttrs(function) ? gw_printed(function, false) : NULL;
    return text && (strstr(text, "_Noreturn") || strstr(text, "[[noreturn]]"));
}

bool gw_never_returns(gw_lowering *lowering, CXCursor function) {
    uint32_t answer = 0;
    if (!gw_cursor_map_get(lowering->never_returns, function, &answer)) {
        answer = is_declared_noreturn(function) || is_declared_noreturn(clang_getCanonicalCursor(function));
        gw_cursor_map_put(lowering->never_returns, function, answer);
    }
    return answer;
}

void gw_declare_at_file_scope(gw_lowering *lowering, CXCursor declaration) {
    bool defines = declaration.kind == CXCursor_FunctionDecl
                       ? clang_isCursorDefinition(declaration)
                       : clang_isCursorDefinition(declaration) || !clang_Cursor_hasVarDeclExternalStorage(declaration);
    if (!defines) {
        return;
    }
    bool is_exported =
        clang_getCursorLinkage(declaration) == CXLinkage_External && !clang_Cursor_isFunctionInlined(declaration);
    if (is_exported || is_in_source_file(lowering, declaration)) {
        gw_symbol_of(lowering, declaration);
    }
}
