/* Reading the image of a syntax tree. */
#ifndef GRADWATCH_ANALYZER_PYTHON_SYNTAX_IMAGE_H
#define GRADWATCH_ANALYZER_PYTHON_SYNTAX_IMAGE_H

#include "analyzer/python/syntax/tree.h"

#include <stddef.h>

/* Interns the texts in place, and returns the module's node; or NULL if the image is damaged. */
const gw_py_node *gw_py_open_image(void *image, size_t size);

#endif
