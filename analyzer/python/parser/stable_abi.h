/* The few functions of CPython's stable ABI that flatten.c calls. Declared here, one build serves every Python 3 and
 * needs none of its headers. The interpreter that loads the library provides them. */
#ifndef GRADWATCH_ANALYZER_PYTHON_PARSER_STABLE_ABI_H
#define GRADWATCH_ANALYZER_PYTHON_PARSER_STABLE_ABI_H

#include <sys/types.h>

typedef struct PyObject PyObject;

void Py_DecRef(PyObject *object);
PyObject *PyObject_Type(PyObject *object);
PyObject *PyObject_GetAttr(PyObject *object, PyObject *name);
PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
int PyObject_IsTrue(PyObject *object);
ssize_t PyList_Size(PyObject *list);
PyObject *PyList_GetItem(PyObject *list, ssize_t index);
PyObject *PyDict_New(void);
PyObject *PyDict_GetItem(PyObject *dict, PyObject *key);
int PyDict_SetItem(PyObject *dict, PyObject *key, PyObject *value);
PyObject *PyLong_FromLongLong(long long value);
long long PyLong_AsLongLong(PyObject *object);
long long PyLong_AsLongLongAndOverflow(PyObject *object, int *overflow);
double PyFloat_AsDouble(PyObject *object);
PyObject *PyUnicode_InternFromString(const char *text);
PyObject *PyUnicode_AsEncodedString(PyObject *text, const char *encoding, const char *errors);
char *PyBytes_AsString(PyObject *bytes);
PyObject *PyBytes_FromStringAndSize(const char *bytes, ssize_t size);
PyObject *PyErr_NoMemory(void);
void PyErr_Clear(void);

#endif
