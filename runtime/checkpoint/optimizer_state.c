/* An optimizer's state in a safetensors file. Parameter 3, counted through all the groups, has "state.3.step" and, once
 * it has taken a step, moments such as "state.3.exp_avg". The metadata holds the first group's algorithm and learning
 * rate as "optimizer" and "lr", the next one's as "optimizer.1" and "lr.1", and so on. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gradwatch/checkpoint.h"
#include "runtime/checkpoint/state.h"
#include "runtime/tensor/compute.h"

typedef struct {
    char text[64];
} state_name;

static state_name name_of(size_t parameter, const char *field) {
    state_name name;
    snprintf(name.text, sizeof name.text, "state.%zu.%s", parameter, field);
    return name;
}

static state_name key_of(size_t group, const char *field) {
    state_name name;
    snprintf(name.text, sizeof name.text, group == 0 ? "%s" : "%s.%zu", field, group);
    return name;
}

/* Jansson prints and parses the rate exactly, and whatever the locale is. */
static bool add_group(gw_contents *contents, const char *prefix, const gw_optimizer *group, size_t number,
                      size_t first) {
    json_t *rate = json_real(group->lr);
    char *rate_text = json_dumps(rate, JSON_ENCODE_ANY);
    bool ok = gw_contents_note(contents, prefix, key_of(number, "optimizer").text, group->algorithm->name) &&
              gw_contents_note(contents, prefix, key_of(number, "lr").text, rate_text);
    free(rate_text);
    json_decref(rate);
    for (size_t i = 0; ok && i < group->count; i++) {
        const gw_optim_state *state = &group->states[i];
        ok = gw_contents_add(contents, prefix, name_of(first + i, "step").text,
                             gw_from_int64s(&state->steps, GW_SCALAR_SHAPE));
        for (size_t moment = 0; ok && state->steps > 0 && moment < group->algorithm->moment_count; moment++) {
            ok = gw_contents_add(contents, prefix, name_of(first + i, group->algorithm->moment_names[moment]).text,
                                 state->moments[moment]);
        }
    }
    return ok;
}

bool gw_optim_contents(gw_contents *contents, const char *prefix, const gw_optimizer *optimizer) {
    bool ok = true;
    for (size_t i = 0, first = 0; ok && i < optimizer->group_count; first += optimizer->groups[i++]->count) {
        ok = add_group(contents, prefix, optimizer->groups[i], i, first);
    }
    return ok;
}

gw_status gw_optim_save(gw_optimizer *optimizer, const char *path) {
    if (gw_failed() || !gw_given(optimizer, "optimizer") || !gw_given(path, "path")) {
        return gw_check();
    }
    gw_scope *scope = gw_scope_begin();
    gw_contents contents = {0};
    if (gw_optim_contents(&contents, "", optimizer)) {
        gw_safetensors_write(path, &contents);
    }
    gw_contents_free(&contents);
    gw_scope_end(scope);
    return gw_check();
}

static const char *metadata_of(const gw_safetensors *file, size_t group, const char *field) {
    return json_string_value(json_object_get(file->metadata, key_of(group, field).text));
}

static bool sizes_agree(const gw_safetensors *file, const gw_optimizer *optimizer) {
    size_t groups = 0;
    while (metadata_of(file, groups, "optimizer") && metadata_of(file, groups, "lr")) {
        groups++;
    }
    if (groups == 0) {
        return gw_fail(GW_ERR_ARGUMENT, "%s does not hold the state of an optimizer", file->path);
    }
    if (groups != optimizer->group_count) {
        return gw_fail(GW_ERR_ARGUMENT, "the number of parameter groups is %zu in %s, and %zu in this optimizer",
                       groups, file->path, optimizer->group_count);
    }
    return !json_object_get(file->entries, name_of(optimizer->count, "step").text) ||
           gw_fail(GW_ERR_ARGUMENT, "%s has state for more than this optimizer's %zu parameters", file->path,
                   optimizer->count);
}

static bool read_rate(const gw_safetensors *file, const gw_optimizer *group, size_t number, double *lr) {
    const char *algorithm = metadata_of(file, number, "optimizer");
    if (strcmp(algorithm, group->algorithm->name) != 0) {
        return gw_fail(GW_ERR_ARGUMENT, "%s holds the state of %s, but this optimizer is %s", file->path,
                       gw_printable(algorithm).text, group->algorithm->name);
    }
    json_t *rate = json_loads(metadata_of(file, number, "lr"), JSON_DECODE_ANY, NULL);
    *lr = json_is_number(rate) ? json_number_value(rate) : -1;
    json_decref(rate);
    return *lr >= 0 || gw_fail(GW_ERR_IO, "%s is damaged: its learning rate is not valid", file->path);
}

static bool read_state(const gw_safetensors *file, const gw_algorithm *algorithm, const gw_tensor *parameter,
                       size_t index, gw_optim_state *state) {
    gw_tensor *steps = gw_safetensors_read(file, name_of(index, "step").text, &GW_SCALAR_SHAPE, GW_INT64);
    if (!steps || !gw_download(steps, GW_INT64, &state->steps)) {
        return false;
    }
    if (state->steps < 0 || state->steps > INT64_MAX / 2) {
        return gw_fail(GW_ERR_IO, "%s is damaged: it counts %" PRId64 " steps", file->path, state->steps);
    }
    for (size_t moment = 0; state->steps > 0 && moment < algorithm->moment_count; moment++) {
        state->moments[moment] = gw_safetensors_read(file, name_of(index, algorithm->moment_names[moment]).text,
                                                     &parameter->layout.shape, GW_FLOAT32);
        if (!state->moments[moment]) {
            return false;
        }
    }
    return true;
}

bool gw_stage_optimizer(gw_staged_optimizer *staged, const gw_optimizer *optimizer, const gw_safetensors *file) {
    staged->rates = gw_calloc(optimizer->group_count, sizeof *staged->rates);
    staged->states = gw_calloc(optimizer->count, sizeof *staged->states);
    bool ok = staged->rates && staged->states && sizes_agree(file, optimizer);
    for (size_t number = 0, index = 0; ok && number < optimizer->group_count; number++) {
        const gw_optimizer *group = optimizer->groups[number];
        ok = read_rate(file, group, number, &staged->rates[number]);
        for (size_t i = 0; ok && i < group->count; i++, index++) {
            ok = read_state(file, group->algorithm, group->parameters[i], index, &staged->states[index]);
        }
    }
    return ok;
}

void gw_commit_optimizer(const gw_staged_optimizer *staged, gw_optimizer *optimizer) {
    const gw_optim_state *next = staged->states;
    for (size_t number = 0; number < optimizer->group_count; number++) {
        gw_optimizer *group = optimizer->groups[number];
        group->lr = staged->rates[number];
        for (size_t i = 0; i < group->count; i++) {
            gw_optim_state_set(&group->states[i], next++);
        }
    }
}

gw_status gw_optim_load(gw_optimizer *optimizer, const char *path) {
    if (gw_failed() || !gw_given(optimizer, "optimizer") || !gw_given(path, "path")) {
        return gw_check();
    }
    gw_scope *scope = gw_scope_begin();
    gw_safetensors file;
    gw_staged_optimizer staged = {0};
    if (gw_safetensors_open(&file, path) && gw_stage_optimizer(&staged, optimizer, &file)) {
        gw_commit_optimizer(&staged, optimizer);
    }
    free(staged.rates);
    free(staged.states);
    gw_safetensors_close(&file);
    gw_scope_end(scope);
    return gw_check();
}
