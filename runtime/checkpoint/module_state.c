/* Saving and loading a module's state_dict(). */
#include <stdlib.h>

#include "runtime/autograd/write.h"
#include "runtime/checkpoint/matching.h"
#include "runtime/checkpoint/state.h"
#include "runtime/core/options.h"
#include "runtime/nn/module.h"
#include "runtime/tensor/compute.h"
#include "support/array.h"

bool gw_stage_write(gw_staged_writes *writes, const char *name, gw_tensor *target, gw_tensor *value) {
    if (!value || !gw_tensor_arg(target, name)) {
        return false;
    }
    if (gw_layout_repeats(&target->layout)) {
        return gw_fail(GW_ERR_STATE, "cannot load %s, an expanded tensor whose elements share memory", name);
    }
    if (!GW_RESERVE(writes->items, writes->capacity, writes->count + 1)) {
        return gw_fail_memory();
    }
    writes->items[writes->count++] = (struct gw_staged_write){target, value};
    return true;
}

bool gw_commit_writes(const gw_staged_writes *writes) {
    bool ok = true;
    for (size_t i = 0; ok && i < writes->count; i++) {
        gw_tensor *target = writes->items[i].target;
        ok = gw_write(target, GW_CAUSE_LOAD_STATE) && gw_copy_into(target, writes->items[i].value);
    }
    return ok;
}

/* Where the values come from: a file, or the tensors of another module. */
typedef struct {
    const char *label;
    json_t *names; /* an object; for a module, its values are indices into `tensors` */
    const gw_safetensors *file;
    const gw_tensor_list *tensors;
} state_source;

static gw_tensor *read_value(const state_source *source, json_t *matched, const char *name, const gw_tensor *target) {
    if (source->file) {
        gw_safetensors renamed = *source->file;
        renamed.entries = matched;
        return gw_safetensors_read(&renamed, name, &target->layout.shape, target->dtype);
    }
    const gw_tensor *value = source->tensors->tensors[json_integer_value(json_object_get(matched, name))];
    if (!gw_shape_equal(&value->layout.shape, &target->layout.shape) || value->dtype != target->dtype) {
        gw_fail(GW_ERR_SHAPE, "size or type mismatch for %s: the source has %s, and %s is needed", name,
                gw_shape_text(&value->layout.shape).text, gw_shape_text(&target->layout.shape).text);
        return NULL;
    }
    return gw_tensor_arg(value, name) ? gw_dense_copy(value) : NULL;
}

static bool stage(gw_staged_writes *writes, gw_module *module, const state_source *source,
                  const gw_load_options *options) {
    json_t *matched = gw_match_names(module, source->names, source->label, options);
    const gw_tensor_list *state = matched ? gw_module_tensors(module, GW_STATE_DICT) : NULL;
    bool ok = state != NULL;
    for (size_t i = 0; ok && i < state->count; i++) {
        const char *name = state->names[i];
        ok = !json_object_get(matched, name) ||
             gw_stage_write(writes, name, state->tensors[i], read_value(source, matched, name, state->tensors[i]));
    }
    json_decref(matched);
    return ok;
}

static state_source source_of(const gw_safetensors *file) {
    return (state_source){.label = file->path, .names = file->entries, .file = file};
}

bool gw_stage_module(gw_staged_writes *writes, gw_module *module, const gw_safetensors *file) {
    const state_source source = source_of(file);
    const gw_load_options strict = gw_load_defaults();
    return stage(writes, module, &source, &strict);
}

static void load(gw_module *module, state_source source, const gw_load_options *options) {
    gw_scope *scope = gw_scope_begin();
    gw_staged_writes writes = {0};
    if (scope && stage(&writes, module, &source, options)) {
        gw_commit_writes(&writes);
    }
    free(writes.items);
    gw_scope_end(scope);
}

bool gw_module_contents(gw_contents *contents, const char *prefix, gw_module *module) {
    const gw_tensor_list *state = gw_module_tensors(module, GW_STATE_DICT);
    bool ok = state != NULL;
    for (size_t i = 0; ok && i < state->count; i++) {
        ok = gw_contents_add(contents, prefix, state->names[i], state->tensors[i]);
    }
    return ok;
}

gw_status gw_module_save(gw_module *module, const char *path) {
    gw_contents contents = {0};
    if (!gw_failed() && gw_running() && gw_module_contents(&contents, "", module) && gw_given(path, "path")) {
        gw_safetensors_write(path, &contents);
    }
    gw_contents_free(&contents);
    return gw_check();
}

static bool begin_load(gw_module *module, gw_load_options *chosen, const gw_load_options *given) {
    if (gw_failed() || !gw_running() || !gw_given(module, "module")) {
        return false;
    }
    gw_module_set_load_report(module, NULL);
    *chosen = gw_load_defaults();
    return gw_options_read(chosen, given, "gw_load_defaults");
}

gw_status gw_module_load(gw_module *module, const char *path, const gw_load_options *options) {
    gw_load_options chosen;
    if (!begin_load(module, &chosen, options) || !gw_given(path, "path")) {
        return gw_check();
    }
    gw_safetensors file;
    if (gw_safetensors_open(&file, path)) {
        load(module, source_of(&file), &chosen);
    }
    gw_safetensors_close(&file);
    return gw_check();
}

gw_status gw_module_copy_state(gw_module *module, gw_module *source, const gw_load_options *options) {
    gw_load_options chosen;
    const gw_tensor_list *values = begin_load(module, &chosen, options) && gw_given(source, "source")
                                       ? gw_module_tensors(source, GW_STATE_DICT)
                                       : NULL;
    if (!values) {
        return gw_check();
    }
    json_t *names = json_object();
    bool ok = names != NULL;
    for (size_t i = 0; ok && i < values->count; i++) {
        ok = json_object_set_new_nocheck(names, values->names[i], json_integer((json_int_t)i)) == 0;
    }
    if (ok || gw_fail_memory()) {
        load(module, (state_source){.label = "the source", .names = names, .tensors = values}, &chosen);
    }
    json_decref(names);
    return gw_check();
}
