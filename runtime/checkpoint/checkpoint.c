/* Saying what belongs to a checkpoint. */
#include "runtime/checkpoint/checkpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tensor/tensor.h"
#include "support/array.h"
#include "support/text.h"

static bool is_object(gw_part_kind kind) {
    return kind != GW_PART_INT64 && kind != GW_PART_DOUBLE;
}

static void destroy_checkpoint(gw_object *object) {
    gw_checkpoint *checkpoint = (gw_checkpoint *)object;
    for (size_t i = 0; i < checkpoint->count; i++) {
        const gw_checkpoint_part *part = &checkpoint->parts[i];
        gw_unref(is_object(part->kind) ? part->target : NULL);
        free(part->name);
        free(part->prefix);
    }
    free(checkpoint->parts);
}

static void describe_checkpoint(const gw_handle *ended, char *text, size_t size) {
    (void)ended;
    snprintf(text, size, "a checkpoint");
}

static gw_handle_kind checkpoint_kind = {.size = sizeof(gw_checkpoint),
                                         .destroy = destroy_checkpoint,
                                         .describe = describe_checkpoint,
                                         .how_to_keep = "make it outside that scope",
                                         .lock = PTHREAD_MUTEX_INITIALIZER};

gw_checkpoint *gw_checkpoint_new(void) {
    return gw_running() ? gw_scope_adopt(gw_handle_new(&checkpoint_kind)) : NULL;
}

static bool name_is_usable(const gw_checkpoint *checkpoint, const char *name) {
    if (name[0] == '\0' || name[0] == '@' || strchr(name, '.')) {
        return gw_fail(GW_ERR_ARGUMENT, "the name \"%s\" is empty, starts with '@' or has a dot", name);
    }
    for (size_t i = 0; i < checkpoint->count; i++) {
        if (strcmp(checkpoint->parts[i].name, name) == 0) {
            return gw_fail(GW_ERR_ARGUMENT, "the checkpoint already has a \"%s\"", name);
        }
    }
    return true;
}

static void add(gw_checkpoint *checkpoint, const char *name, gw_part_kind kind, void *target) {
    if (!gw_given(checkpoint, "checkpoint") || !gw_given(name, "name") || !name_is_usable(checkpoint, name)) {
        return;
    }
    const gw_checkpoint_part part = {kind, strdup(name), gw_text_format("%s.", name), target};
    if (!part.name || !part.prefix || !GW_RESERVE(checkpoint->parts, checkpoint->capacity, checkpoint->count + 1)) {
        free(part.name);
        free(part.prefix);
        gw_fail_memory();
        return;
    }
    gw_ref(is_object(kind) ? target : NULL);
    checkpoint->parts[checkpoint->count++] = part;
}

void gw_checkpoint_add_module(gw_checkpoint *checkpoint, const char *name, gw_module *module) {
    if (gw_given(module, "module")) {
        add(checkpoint, name, GW_PART_MODULE, module);
    }
}

void gw_checkpoint_add_optimizer(gw_checkpoint *checkpoint, const char *name, gw_optimizer *optimizer) {
    if (gw_given(optimizer, "optimizer")) {
        add(checkpoint, name, GW_PART_OPTIMIZER, optimizer);
    }
}

void gw_checkpoint_add_tensor(gw_checkpoint *checkpoint, const char *name, gw_tensor *x) {
    if (gw_tensor_arg(x, "x")) {
        add(checkpoint, name, GW_PART_TENSOR, x);
    }
}

void gw_checkpoint_add_int64(gw_checkpoint *checkpoint, const char *name, int64_t *variable) {
    if (gw_given(variable, "variable")) {
        add(checkpoint, name, GW_PART_INT64, variable);
    }
}

void gw_checkpoint_add_double(gw_checkpoint *checkpoint, const char *name, double *variable) {
    if (gw_given(variable, "variable")) {
        add(checkpoint, name, GW_PART_DOUBLE, variable);
    }
}
