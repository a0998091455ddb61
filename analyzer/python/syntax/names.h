/* Interned texts: equal texts are one pointer, in all threads, until the process ends. */
#ifndef GRADWATCH_ANALYZER_PYTHON_SYNTAX_NAMES_H
#define GRADWATCH_ANALYZER_PYTHON_SYNTAX_NAMES_H

#include <stddef.h>

#define GW_PY_NAMES(X)                                                                                                 \
    X(annotations, "__annotations__")                                                                                  \
    X(backward, "backward")                                                                                            \
    X(manual_backward, "manual_backward")                                                                              \
    X(bases, "__bases__")                                                                                              \
    X(call, "__call__")                                                                                                \
    X(class_, "__class__")                                                                                             \
    X(contains, "__contains__")                                                                                        \
    X(delitem, "__delitem__")                                                                                          \
    X(dict, "__dict__")                                                                                                \
    X(enter, "__enter__")                                                                                              \
    X(exit, "__exit__")                                                                                                \
    X(file, "__file__")                                                                                                \
    X(forward, "forward")                                                                                              \
    X(get, "__get__")                                                                                                  \
    X(getattr, "__getattr__")                                                                                          \
    X(getitem, "__getitem__")                                                                                          \
    X(init, "__init__")                                                                                                \
    X(iter, "__iter__")                                                                                                \
    X(len, "__len__")                                                                                                  \
    X(module, "__module__")                                                                                            \
    X(mro, "__mro__")                                                                                                  \
    X(name, "__name__")                                                                                                \
    X(new_, "__new__")                                                                                                 \
    X(next, "__next__")                                                                                                \
    X(out, "out")                                                                                                      \
    X(qualname, "__qualname__")                                                                                        \
    X(set, "__set__")                                                                                                  \
    X(setattr, "__setattr__")                                                                                          \
    X(setitem, "__setitem__")                                                                                          \
    X(str, "__str__")                                                                                                  \
    X(super, "super")                                                                                                  \
    X(truth, "__bool__")

#define GW_PY_NAME_FIELD(field, text) char field[sizeof(text)];

/* The interned copies of the names that the evaluator often needs. */
extern const struct gw_py_names {
    GW_PY_NAMES(GW_PY_NAME_FIELD)
} gw_py_name;

const char *gw_py_intern(const char *text);
const char *gw_py_intern_part(const char *text, size_t length);
const char *gw_py_intern_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
