/* A Python file's syntax tree, flat enough to be cached. It follows CPython's `ast`, and a node's children lie side by
 * side. In the table below, `[field]` is one child, a list; `*field` adds the list's elements as children; `$field` is
 * the node's text; and `^field` its operator. A field that is None is a GW_PY_NOTHING child. So `f(x, y=1)` is
 *
 *     CALL: NAME "f", NAME "x", KEYWORD "y"
 *     KEYWORD "y": INTEGER 1
 */
#ifndef GRADWATCH_ANALYZER_PYTHON_SYNTAX_TREE_H
#define GRADWATCH_ANALYZER_PYTHON_SYNTAX_TREE_H

#include <stdint.h>

/* Each row is the kind, CPython's class, and the fields. */
#define GW_PY_SYNTAX(X)                                                                                                \
    X(MODULE, "Module", "*body")                                                                                       \
    X(DEF, "FunctionDef", "$name args [body] *decorator_list")                                                         \
    X(ASYNC_DEF, "AsyncFunctionDef", "$name args [body] *decorator_list")                                              \
    X(LAMBDA, "Lambda", "args body")                                                                                   \
    X(PARAMETERS, "arguments", "[posonlyargs] [args] [defaults] vararg [kwonlyargs] [kw_defaults] kwarg")              \
    X(PARAMETER, "arg", "$arg annotation")                                                                             \
    X(CLASS, "ClassDef", "$name [bases] [body] [keywords] *decorator_list")                                            \
    X(RETURN, "Return", "value")                                                                                       \
    X(DELETE, "Delete", "*targets")                                                                                    \
    X(ASSIGN, "Assign", "value *targets")                                                                              \
    X(AUGMENT, "AugAssign", "^op target value")                                                                        \
    X(ANNOTATE, "AnnAssign", "target annotation value")                                                                \
    X(FOR, "For", "iter [body] [orelse] target")                                                                       \
    X(WHILE, "While", "test [body] [orelse]")                                                                          \
    X(IF, "If", "test [body] [orelse]")                                                                                \
    X(WITH, "With", "[body] *items")                                                                                   \
    X(WITH_ITEM, "withitem", "context_expr optional_vars")                                                             \
    X(MATCH, "Match", "subject *cases")                                                                                \
    X(CASE, "match_case", "pattern guard [body]")                                                                      \
    X(MATCH_VALUE, "MatchValue", "value")                                                                              \
    X(MATCH_SINGLETON, "MatchSingleton", "value")                                                                      \
    X(MATCH_OR, "MatchOr", "*patterns")                                                                                \
    X(MATCH_AS, "MatchAs", "$name pattern")                                                                            \
    X(MATCH_CLASS, "MatchClass", "cls [patterns] [kwd_attrs] [kwd_patterns]")                                          \
    X(MATCH_SEQUENCE, "MatchSequence", "*patterns")                                                                    \
    X(RAISE, "Raise", "exc")                                                                                           \
    X(TRY, "Try", "[body] [orelse] [finalbody] *handlers")                                                             \
    X(TRY_STAR, "TryStar", "[body] [orelse] [finalbody] *handlers")                                                    \
    X(HANDLER, "ExceptHandler", "$name type [body]")                                                                   \
    X(ASSERT, "Assert", "test")                                                                                        \
    X(IMPORT, "Import", "*names")                                                                                      \
    X(IMPORT_FROM, "ImportFrom", "$module level *names")                                                               \
    X(ALIAS, "alias", "$name asname")                                                                                  \
    X(GLOBAL, "Global", "*names")                                                                                      \
    X(NONLOCAL, "Nonlocal", "*names")                                                                                  \
    X(EXPRESSION, "Expr", "value")                                                                                     \
    X(PASS, "Pass", "")                                                                                                \
    X(BREAK, "Break", "")                                                                                              \
    X(CONTINUE, "Continue", "")                                                                                        \
    X(LOGICAL, "BoolOp", "^op *values")                                                                                \
    X(WALRUS, "NamedExpr", "target value")                                                                             \
    X(BINARY, "BinOp", "^op left right")                                                                               \
    X(UNARY, "UnaryOp", "^op operand")                                                                                 \
    X(CONDITIONAL, "IfExp", "test body orelse")                                                                        \
    X(DICT, "Dict", "[keys] [values]")                                                                                 \
    X(SET, "Set", "*elts")                                                                                             \
    X(LIST, "List", "*elts")                                                                                           \
    X(TUPLE, "Tuple", "*elts")                                                                                         \
    X(LIST_OF, "ListComp", "[generators] elt")                                                                         \
    X(SET_OF, "SetComp", "[generators] elt")                                                                           \
    X(GENERATOR_OF, "GeneratorExp", "[generators] elt")                                                                \
    X(DICT_OF, "DictComp", "[generators] key value")                                                                   \
    X(CLAUSE, "comprehension", "iter target *ifs")                                                                     \
    X(YIELD, "Yield", "value")                                                                                         \
    X(YIELD_FROM, "YieldFrom", "value")                                                                                \
    X(COMPARE, "Compare", "[ops] left *comparators")                                                                   \
    X(CALL, "Call", "func *args *keywords")                                                                            \
    X(KEYWORD, "keyword", "$arg value")                                                                                \
    X(FORMATTED, "FormattedValue", "value format_spec conversion")                                                     \
    X(JOINED, "JoinedStr", "*values")                                                                                  \
    X(ATTRIBUTE, "Attribute", "$attr value")                                                                           \
    X(SUBSCRIPT, "Subscript", "value slice")                                                                           \
    X(STARRED, "Starred", "value")                                                                                     \
    X(NAME, "Name", "$id")                                                                                             \
    X(SLICE, "Slice", "lower upper step")

/* Each row is the operator, CPython's class, and the name in its special methods. */
#define GW_PY_OPERATORS(X)                                                                                             \
    X(ADD, "Add", "add")                                                                                               \
    X(SUBTRACT, "Sub", "sub")                                                                                          \
    X(MULTIPLY, "Mult", "mul")                                                                                         \
    X(MATRIX_MULTIPLY, "MatMult", "matmul")                                                                            \
    X(DIVIDE, "Div", "truediv")                                                                                        \
    X(FLOOR_DIVIDE, "FloorDiv", "floordiv")                                                                            \
    X(REMAINDER, "Mod", "mod")                                                                                         \
    X(POWER, "Pow", "pow")                                                                                             \
    X(SHIFT_LEFT, "LShift", "lshift")                                                                                  \
    X(SHIFT_RIGHT, "RShift", "rshift")                                                                                 \
    X(BIT_OR, "BitOr", "or")                                                                                           \
    X(BIT_XOR, "BitXor", "xor")                                                                                        \
    X(BIT_AND, "BitAnd", "and")                                                                                        \
    X(INVERT, "Invert", "invert")                                                                                      \
    X(PLUS, "UAdd", "pos")                                                                                             \
    X(NEGATE, "USub", "neg")                                                                                           \
    X(NOT, "Not", "")                                                                                                  \
    X(AND, "And", "")                                                                                                  \
    X(OR, "Or", "")                                                                                                    \
    X(EQUAL, "Eq", "eq")                                                                                               \
    X(NOT_EQUAL, "NotEq", "ne")                                                                                        \
    X(LESS, "Lt", "lt")                                                                                                \
    X(LESS_EQUAL, "LtE", "le")                                                                                         \
    X(GREATER, "Gt", "gt")                                                                                             \
    X(GREATER_EQUAL, "GtE", "ge")                                                                                      \
    X(IS, "Is", "")                                                                                                    \
    X(IS_NOT, "IsNot", "")                                                                                             \
    X(IN, "In", "")                                                                                                    \
    X(NOT_IN, "NotIn", "")

#define GW_PY_ENUMERATE(name, class_name, detail) GW_PY_##name,

typedef enum {
    GW_PY_NOTHING,  /* also the constant None, if it has a line */
    GW_PY_SEQUENCE, /* a list of nodes */
    GW_PY_TEXT,
    GW_PY_INTEGER,
    GW_PY_REAL,
    GW_PY_BOOLEAN,
    GW_PY_ELLIPSIS,
    GW_PY_OPERATOR,
    GW_PY_OTHER, /* what the evaluator does not follow, such as `await` or a complex number */
    GW_PY_SYNTAX(GW_PY_ENUMERATE) GW_PY_KIND_COUNT
} gw_py_syntax_kind;

typedef enum { GW_PY_OPERATORS(GW_PY_ENUMERATE) GW_PY_OPERATOR_COUNT } gw_py_operator;

enum { GW_PY_YIELDS = 1 }; /* a function's `detail` */

typedef struct {
    union {
        const char *text; /* interned, so that equal texts are one pointer; or NULL */
        int64_t integer;  /* in an image, also the number of the text, counted from 1 */
        double real;
    };
    uint32_t children; /* how many nodes further on they start */
    uint32_t count;
    uint32_t line, last_line;    /* from 1; 0 for a node without a place */
    uint16_t column, end_column; /* from 0, in bytes of UTF-8 */
    uint8_t kind;
    uint8_t detail; /* the gw_py_operator, or a flag */
    uint8_t has_text;
} gw_py_node;

/* An image is this, the nodes with the module first, and the texts, each with a NUL. */
typedef struct {
    uint32_t node_count, text_count;
} gw_py_image_header;

static inline const gw_py_node *gw_py_child(const gw_py_node *node, uint32_t index) {
    return node + node->children + index;
}

/* False for an optional part that was left out. */
static inline int gw_py_is_written(const gw_py_node *node) {
    return node->kind != GW_PY_NOTHING || node->line != 0;
}

#endif
