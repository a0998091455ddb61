/* C's types, as the IR sees them.
 *
 * libclang reports a parameter that is written as an array or a function with that type, not as the pointer that it is,
 * and so too every expression made from it. Values are addresses either way, so only gw_variable_type has to care. */
#ifndef GRADWATCH_ANALYZER_C_FRONTEND_CLANG_TYPES_H
#define GRADWATCH_ANALYZER_C_FRONTEND_CLANG_TYPES_H

#include "analyzer/c/frontend/clang/cursors.h"
#include "analyzer/c/ir/ir.h"

typedef enum {
    GW_TYPE_VOID,
    GW_TYPE_SCALAR,
    GW_TYPE_RECORD,
    GW_TYPE_ARRAY,
    GW_TYPE_FUNCTION,
    GW_TYPE_OPAQUE, /* complex numbers, vectors and wide integers: their values are unknown */
} gw_type_class;

typedef struct {
    gw_type_class class;
    gw_number_type scalar; /* GW_TYPE_ADDRESS for all that is not a number */
    CXType clang;          /* canonical */
} gw_c_type;

gw_c_type gw_classify(CXType type);
gw_c_type gw_type_of(CXCursor cursor);
gw_c_type gw_variable_type(CXCursor declaration);
/* The type of an expression's value: arrays and functions count as pointers. */
gw_c_type gw_value_type(CXCursor expression);

bool gw_is_pointer(gw_c_type type);
bool gw_is_real(gw_c_type type);
bool gw_is_union(gw_c_type type);
bool gw_points_to_const(gw_c_type type);
/* What a pointer points to, or an array's element. */
gw_c_type gw_element_type(gw_c_type type);
int64_t gw_size_of(gw_c_type type);      /* 0 if it is not fixed */
int64_t gw_stride_of(gw_c_type element); /* how far apart such elements lie */
int64_t gw_length_of(gw_c_type array);   /* 0 if it is not fixed */

typedef struct {
    CXCursor declaration;
    gw_c_type type;
    int64_t bit_offset;
    int bit_width;  /* 0 unless it is a bit-field */
    bool anonymous; /* a struct or union whose members count as the parent's */
} gw_member;

/* Remembers the members of records, which libclang is slow to lay out. */
typedef struct {
    GHashTable *numbers;
    GPtrArray *members;
} gw_layouts;

gw_layouts gw_layouts_new(void);
void gw_layouts_clear(gw_layouts *layouts);
/* An array of gw_member, without the unnamed bit-fields. */
const GArray *gw_members(gw_layouts *layouts, gw_c_type record);
/* The index of the member that is `field`, or is anonymous and holds it; or -1. */
int gw_member_index(gw_layouts *layouts, gw_c_type record, CXCursor field);

#endif
