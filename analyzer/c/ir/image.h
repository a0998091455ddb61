/* A unit as one block of bytes: built by a front end, stored as it is, and opened without copying. */
#ifndef GRADWATCH_ANALYZER_C_IR_IMAGE_H
#define GRADWATCH_ANALYZER_C_IR_IMAGE_H

#include "analyzer/c/ir/ir.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum { GW_IR_FORMAT = 2 }; /* changes with the records or their meaning */

/* A front end appends records to these arrays, whose element types are those of gw_ir_unit. */
typedef struct {
    GArray *instructions, *ranges, *calls, *arguments, *locals, *functions, *symbols, *fields;
    GString *strings;
    GHashTable *interned;
    gw_ir_text path;
} gw_ir_builder;

gw_ir_builder *gw_ir_builder_new(const char *path);
gw_ir_text gw_ir_intern(gw_ir_builder *builder, const char *text);
/* Frees the builder. The image's size is a multiple of 8. */
GBytes *gw_ir_builder_finish(gw_ir_builder *builder);

/* Points `unit` into the image, which must be aligned to 8 bytes and outlive it. Checks every index, so that the
 * interpreter need not; returns false for anything but a well-formed image. */
bool gw_ir_open(const void *image, size_t size, gw_ir_unit *unit);

/* A listing, for whoever works on a front end. */
void gw_ir_print(const gw_ir_unit *unit, FILE *out);

#endif
