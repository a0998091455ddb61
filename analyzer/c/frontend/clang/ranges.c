#include "analyzer/c/frontend/clang/ranges.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    CXFile handle;
    gw_ir_text name;
    const char *text;
    size_t size;
} source_file;

typedef struct {
    const source_file *file;
    unsigned begin, end;
} stretch;

typedef void locate_fn(CXSourceLocation location, CXFile *file, unsigned *line, unsigned *column, unsigned *offset);

gw_ranges gw_ranges_new(CXTranslationUnit unit, gw_ir_builder *builder) {
    return (gw_ranges){unit, builder, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void gw_ranges_clear(gw_ranges *ranges) {
    g_hash_table_unref(ranges->files);
}

static const source_file *file_for(gw_ranges *ranges, CXFile handle) {
    source_file *file = g_hash_table_lookup(ranges->files, handle);
    if (file) {
        return file;
    }
    file = g_new(source_file, 1);
    *file = (source_file){.handle = handle, .name = ranges->builder->path, .text = ""};
    if (handle) {
        g_autofree char *name = gw_take_string(clang_getFileName(handle));
        g_autofree char *real_name = realpath(name, NULL);
        file->name = gw_ir_intern(ranges->builder, real_name ? real_name : name);
        file->text = clang_getFileContents(ranges->unit, handle, &file->size);
    }
    g_hash_table_insert(ranges->files, handle, file);
    return file;
}

static char byte_at(const source_file *file, unsigned offset) {
    return (char)(offset < file->size ? file->text[offset] : '\0');
}

/* The end of the macro use that starts at `offset`; or `offset` if none does. */
static unsigned end_of_macro_use(const gw_ranges *ranges, const source_file *file, unsigned offset) {
    if (g_ascii_isalpha(byte_at(file, offset)) || byte_at(file, offset) == '_') {
        CXCursor use = clang_getCursor(ranges->unit, clang_getLocationForOffset(ranges->unit, file->handle, offset));
        if (use.kind == CXCursor_MacroExpansion) {
            clang_getFileLocation(clang_getRangeEnd(clang_getCursorExtent(use)), NULL, NULL, NULL, &offset);
        }
    }
    return offset;
}

static stretch stretch_of(gw_ranges *ranges, CXCursor cursor, locate_fn *locate) {
    CXSourceRange extent = clang_getCursorExtent(cursor);
    CXFile first_file = NULL;
    CXFile last_file = NULL;
    stretch found = {0};
    locate(clang_getRangeStart(extent), &first_file, NULL, NULL, &found.begin);
    locate(clang_getRangeEnd(extent), &last_file, NULL, NULL, &found.end);
    found.file = file_for(ranges, first_file);
    if (!clang_File_isEqual(first_file, last_file) || found.end < found.begin) {
        found.end = found.begin;
    }
    /* An end inside nested macros is reported as the start of a macro's use. */
    found.end = end_of_macro_use(ranges, found.file, found.end);
    return found;
}

/* The first offset from `offset` on that is neither white space nor in a comment. */
static unsigned skip_blanks(const source_file *file, unsigned offset) {
    while (offset < file->size) {
        char next = byte_at(file, offset + 1);
        if (g_ascii_isspace(file->text[offset])) {
            offset++;
        } else if (file->text[offset] == '/' && (next == '*' || next == '/')) {
            const char *closer = next == '*' ? "*/" : "\n";
            const char *end = memmem(file->text + offset + 2, file->size - offset - 2, closer, strlen(closer));
            offset = (unsigned)(end ? (size_t)(end - file->text) + strlen(closer) : file->size);
        } else {
            break;
        }
    }
    return offset;
}

static void line_and_column(const gw_ranges *ranges, const source_file *file, unsigned offset, uint32_t *line,
                            uint32_t *column) {
    clang_getFileLocation(clang_getLocationForOffset(ranges->unit, file->handle, offset), NULL, line, column, NULL);
}

static uint32_t add_stretch(gw_ranges *ranges, stretch found) {
    gw_ir_range range = {found.file->name, 1, 1, 1, 1, found.begin, found.end};
    if (found.file->handle) {
        line_and_column(ranges, found.file, found.begin, &range.first_line, &range.first_column);
        line_and_column(ranges, found.file, found.end, &range.last_line, &range.end_column);
    }
    g_array_append_val(ranges->builder->ranges, range);
    return ranges->builder->ranges->len - 1;
}

uint32_t gw_range_add(gw_ranges *ranges, CXCursor cursor) {
    return add_stretch(ranges, stretch_of(ranges, cursor, clang_getFileLocation));
}

uint32_t gw_range_add_statement(gw_ranges *ranges, CXCursor statement) {
    stretch found = stretch_of(ranges, statement, clang_getExpansionLocation);
    unsigned next = skip_blanks(found.file, found.end);
    if (byte_at(found.file, found.end - 1) != ';' && byte_at(found.file, next) == ';') {
        found.end = next + 1;
    }
    return add_stretch(ranges, found);
}

bool gw_is_one_macro_use(gw_ranges *ranges, CXCursor statement) {
    stretch found = stretch_of(ranges, statement, clang_getExpansionLocation);
    return end_of_macro_use(ranges, found.file, found.begin) == found.end;
}

bool gw_start_together(CXCursor a, CXCursor b) {
    CXFile files[2];
    unsigned offsets[2];
    clang_getExpansionLocation(clang_getCursorLocation(a), &files[0], NULL, NULL, &offsets[0]);
    clang_getExpansionLocation(clang_getCursorLocation(b), &files[1], NULL, NULL, &offsets[1]);
    return offsets[0] == offsets[1] && clang_File_isEqual(files[0], files[1]);
}

bool gw_call_is_written_out(gw_ranges *ranges, CXCursor call, CXCursor callee) {
    stretch whole = stretch_of(ranges, call, clang_getFileLocation);
    unsigned open = skip_blanks(whole.file, stretch_of(ranges, callee, clang_getFileLocation).end);
    return open < whole.end && byte_at(whole.file, open) == '(' && byte_at(whole.file, whole.end - 1) == ')';
}

bool gw_has_ellipsis_between(gw_ranges *ranges, CXCursor first, CXCursor second) {
    stretch before = stretch_of(ranges, first, clang_getFileLocation);
    stretch after = stretch_of(ranges, second, clang_getFileLocation);
    unsigned next = skip_blanks(before.file, before.end);
    return next < after.begin && byte_at(before.file, next) == '.';
}
