#include "analyzer/c/frontend/clang/cursors.h"

char *gw_take_string(CXString string) {
    const char *text = clang_getCString(string);
    char *copy = g_strdup(text ? text : "");
    clang_disposeString(string);
    return copy;
}

static GArray *new_cursors(void) {
    return g_array_new(FALSE, FALSE, sizeof(CXCursor));
}

static enum CXChildVisitResult collect_child(CXCursor cursor, G_GNUC_UNUSED CXCursor parent, CXClientData cursors) {
    g_array_append_val((GArray *)cursors, cursor);
    return CXChildVisit_Continue;
}

static enum CXChildVisitResult collect_operand(CXCursor cursor, CXCursor parent, CXClientData cursors) {
    return clang_isExpression(cursor.kind) ? collect_child(cursor, parent, cursors) : CXChildVisit_Continue;
}

static enum CXChildVisitResult keep_operand(CXCursor cursor, G_GNUC_UNUSED CXCursor parent, CXClientData last) {
    if (clang_isExpression(cursor.kind)) {
        *(CXCursor *)last = cursor;
    }
    return CXChildVisit_Continue;
}

GArray *gw_children(CXCursor parent) {
    GArray *cursors = new_cursors();
    clang_visitChildren(parent, collect_child, cursors);
    return cursors;
}

GArray *gw_operands(CXCursor parent) {
    GArray *cursors = new_cursors();
    clang_visitChildren(parent, collect_operand, cursors);
    return cursors;
}

CXCursor gw_cursor_at(const GArray *cursors, guint index) {
    return index < cursors->len ? g_array_index(cursors, CXCursor, index) : clang_getNullCursor();
}

CXCursor gw_last_operand(CXCursor parent) {
    CXCursor last = clang_getNullCursor();
    clang_visitChildren(parent, keep_operand, &last);
    return last;
}

typedef struct {
    enum CXCursorKind kind, barrier;
    GArray *found;
} descendant_search;

static enum CXChildVisitResult collect_descendant(CXCursor cursor, G_GNUC_UNUSED CXCursor parent, CXClientData data) {
    descendant_search *search = data;
    if (cursor.kind == search->kind) {
        g_array_append_val(search->found, cursor);
    }
    return cursor.kind == search->barrier ? CXChildVisit_Continue : CXChildVisit_Recurse;
}

GArray *gw_descendants(CXCursor root, enum CXCursorKind kind, enum CXCursorKind barrier) {
    descendant_search search = {kind, barrier, new_cursors()};
    clang_visitChildren(root, collect_descendant, &search);
    return search.found;
}

/* libclang lumps implicit casts with rarer things, such as va_arg. Only a cast has no text of its own. */
bool gw_is_implicit_cast(CXCursor expression) {
    if (expression.kind != CXCursor_UnexposedExpr) {
        return false;
    }
    CXCursor operand = gw_last_operand(expression);
    return !clang_Cursor_isNull(operand) &&
           clang_equalLocations(clang_getCursorLocation(expression), clang_getCursorLocation(operand));
}

CXCursor gw_without_parentheses(CXCursor expression) {
    while (expression.kind == CXCursor_ParenExpr ||
           (expression.kind == CXCursor_UnaryOperator &&
            clang_getCursorUnaryOperatorKind(expression) == CXUnaryOperator_Extension)) {
        expression = gw_last_operand(expression);
    }
    return expression;
}

CXCursor gw_without_implicit_casts(CXCursor expression) {
    expression = gw_without_parentheses(expression);
    while (gw_is_implicit_cast(expression)) {
        expression = gw_without_parentheses(gw_last_operand(expression));
    }
    return expression;
}

static bool evaluate(CXCursor expression, CXEvalResultKind kind, int64_t *integer, double *real) {
    CXEvalResult result = clang_Cursor_Evaluate(expression);
    if (!result) {
        return false;
    }
    bool matches = clang_EvalResult_getKind(result) == kind;
    if (matches && kind == CXEval_Int) {
        *integer = clang_EvalResult_getAsLongLong(result);
    } else if (matches) {
        *real = clang_EvalResult_getAsDouble(result);
    }
    clang_EvalResult_dispose(result);
    return matches;
}

bool gw_integer_constant(CXCursor expression, int64_t *value) {
    return evaluate(expression, CXEval_Int, value, NULL);
}

bool gw_real_constant(CXCursor expression, double *value) {
    return evaluate(expression, CXEval_Float, NULL, value);
}

char *gw_printed(CXCursor declaration, bool with_body) {
    CXPrintingPolicy policy = clang_getCursorPrintingPolicy(declaration);
    clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, !with_body);
    clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_SuppressInitializers, !with_body);
    clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_AnonymousTagLocations, false);
    clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_Indentation, 0);
    char *text = gw_take_string(clang_getCursorPrettyPrinted(declaration, policy));
    clang_PrintingPolicy_dispose(policy);
    return text;
}

static guint hash_cursor(gconstpointer cursor) {
    return clang_hashCursor(*(const CXCursor *)cursor);
}

/* Two cursors for one statement differ if they were reached by different ways, but their places do not. */
static gboolean same_cursor(gconstpointer a, gconstpointer b) {
    CXCursor left = *(const CXCursor *)a;
    CXCursor right = *(const CXCursor *)b;
    if (clang_isDeclaration(left.kind)) {
        return clang_equalCursors(left, right) != 0;
    }
    return left.kind == right.kind &&
           clang_equalLocations(clang_getCursorLocation(left), clang_getCursorLocation(right));
}

GHashTable *gw_cursor_map_new(void) {
    return g_hash_table_new_full(hash_cursor, same_cursor, g_free, g_free);
}

void gw_cursor_map_put(GHashTable *map, CXCursor key, uint32_t value) {
    g_hash_table_insert(map, g_memdup2(&key, sizeof key), g_memdup2(&value, sizeof value));
}

bool gw_cursor_map_get(GHashTable *map, CXCursor key, uint32_t *value) {
    const uint32_t *stored = g_hash_table_lookup(map, &key);
    if (stored) {
        *value = *stored;
    }
    return stored != NULL;
}
