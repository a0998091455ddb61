/* Say that a file from PyTorch is loaded with the prefix "encoder" and with "fc" skipped:
 *
 *     module.encoder.conv.weight     is loaded as conv.weight
 *     module.encoder.fc.weight       is skipped, and the module's fc.weight and fc.bias are not missed
 *     module.encoder.extra           is unused, if the module has no such tensor
 *     module.decoder.conv.weight     is not looked at
 *
 * PyTorch puts "module." before every name in the state of a DDP wrapper. Our names never have it for that reason. */
#include "runtime/checkpoint/matching.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/checkpoint/safetensors.h"
#include "runtime/nn/module.h"
#include "support/text.h"

static const char SEPARATORS[] = ", ";

typedef struct {
    gw_object object;
    json_t *missing, *unused; /* arrays of names */
} load_report;

static void destroy_report(gw_object *object) {
    json_decref(((load_report *)object)->missing);
    json_decref(((load_report *)object)->unused);
}

static const char *reported(gw_module *module, bool missing, size_t index) {
    const load_report *report = gw_given(module, "module") ? gw_module_load_report(module) : NULL;
    return report ? json_string_value(json_array_get(missing ? report->missing : report->unused, index)) : NULL;
}

const char *gw_load_missing(gw_module *module, size_t index) {
    return reported(module, true, index);
}

const char *gw_load_unused(gw_module *module, size_t index) {
    return reported(module, false, index);
}

static const char *first_name(json_t *names) {
    const char *name = json_object_iter_key(json_object_iter(names));
    return name ? name : "nothing";
}

static json_t *names_below(json_t *offered, const char *wrapper, const char *prefix) {
    const size_t length = strlen(prefix);
    char *dotted = gw_text_format("%s%s%s", wrapper, prefix, length == 0 || prefix[length - 1] == '.' ? "" : ".");
    json_t *names = dotted || gw_fail_memory() ? gw_names_under(offered, dotted) : NULL;
    free(dotted);
    return names;
}

static bool has_any(json_t *names, const gw_tensor_list *state) {
    bool found = false;
    for (size_t i = 0; !found && i < state->count; i++) {
        found = json_object_get(names, state->names[i]) != NULL;
    }
    return found;
}

static json_t *select_names(json_t *offered, const char *prefix, const gw_tensor_list *state) {
    json_t *plain = names_below(offered, "", prefix);
    if (!plain || has_any(plain, state)) {
        return plain;
    }
    json_t *unwrapped = names_below(offered, "module.", prefix);
    const bool was_wrapped =
        prefix[0] ? json_object_size(plain) == 0 : json_object_size(unwrapped) == json_object_size(plain);
    json_decref(was_wrapped ? plain : unwrapped);
    return was_wrapped ? unwrapped : plain;
}

/* Whether `name` is the member that the first `length` characters of `member` give, or lies below it. */
static bool is_within(const char *name, const char *member, size_t length) {
    length -= member[length - 1] == '.';
    return strncmp(name, member, length) == 0 && (name[length] == '\0' || name[length] == '.');
}

/* Moves `list` to its next word, and returns the word's length, or 0 at the end. */
static size_t next_word(const char **list) {
    *list += strspn(*list, SEPARATORS);
    return strcspn(*list, SEPARATORS);
}

static bool is_skipped(const char *name, const char *skip) {
    for (size_t length; (length = next_word(&skip)) > 0; skip += length) {
        if (is_within(name, skip, length)) {
            return true;
        }
    }
    return false;
}

/* A misspelt member would otherwise be loaded after all. */
static bool skips_exist(const char *skip, json_t *names, const gw_tensor_list *state) {
    for (size_t length; (length = next_word(&skip)) > 0; skip += length) {
        bool found = false;
        for (size_t i = 0; !found && i < state->count; i++) {
            found = is_within(state->names[i], skip, length);
        }
        for (void *at = json_object_iter(names); !found && at; at = json_object_iter_next(names, at)) {
            found = is_within(json_object_iter_key(at), skip, length);
        }
        if (!found) {
            return gw_fail(GW_ERR_ARGUMENT, "there is no \"%.*s\" to skip, in the module or in what it loads",
                           (int)length, skip);
        }
    }
    return true;
}

/* A shared tensor is often stored under only one of its names, and older files have no batch counters. */
static bool may_be_missing(json_t *names, const gw_tensor_list *state, size_t index) {
    for (size_t other = 0; other < state->count; other++) {
        if (state->tensors[other] == state->tensors[index] && json_object_get(names, state->names[other])) {
            return true;
        }
    }
    const char *last_dot = strrchr(state->names[index], '.');
    return strcmp(last_dot ? last_dot + 1 : state->names[index], "num_batches_tracked") == 0;
}

static bool sort_names(json_t *names, const gw_tensor_list *state, const char *skip, json_t *matched,
                       const load_report *report) {
    int failures = 0;
    for (size_t i = 0; i < state->count; i++) {
        const char *name = state->names[i];
        json_t *value = json_object_get(names, name);
        if (is_skipped(name, skip)) {
            continue;
        }
        if (value) {
            failures |= json_object_set_nocheck(matched, name, value);
        } else if (!may_be_missing(names, state, i)) {
            failures |= json_array_append_new(report->missing, json_string_nocheck(name));
        }
    }
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        if (!json_object_get(matched, name) && !is_skipped(name, skip)) {
            failures |= json_array_append_new(report->unused, json_string_nocheck(name));
        }
    }
    return failures == 0 || gw_fail_memory();
}

typedef struct {
    char text[256];
} phrase;

static phrase tally(const json_t *names) {
    phrase result = {"none"};
    const size_t count = json_array_size(names);
    if (count > 0) {
        const gw_printable_name first = gw_printable(json_string_value(json_array_get(names, 0)));
        const int used = snprintf(result.text, sizeof result.text, "%s", first.text);
        if (count > 1) {
            snprintf(result.text + used, sizeof result.text - (size_t)used, " and %zu more", count - 1);
        }
    }
    return result;
}

/* The length of what `longer` has before ".shorter", or 0. */
static int prefix_before(const char *longer, const char *shorter) {
    const size_t whole = strlen(longer), tail = strlen(shorter);
    const bool ends_so = whole > tail + 1 && longer[whole - tail - 1] == '.' && !strcmp(longer + whole - tail, shorter);
    return ends_so ? (int)(whole - tail - 1) : 0;
}

/* For names that differ only by a prefix, on either side. */
static phrase advise(json_t *offered, const char *wanted) {
    phrase advice = {""};
    for (void *at = json_object_iter(offered); at && !advice.text[0]; at = json_object_iter_next(offered, at)) {
        const char *name = json_object_iter_key(at);
        if (prefix_before(name, wanted)) {
            snprintf(advice.text, sizeof advice.text, ". Try the option prefix = \"%.*s\"", prefix_before(name, wanted),
                     gw_printable(name).text);
        } else if (prefix_before(wanted, name)) {
            snprintf(advice.text, sizeof advice.text, ". Try loading into gw_module_child(module, \"%.*s\")",
                     prefix_before(wanted, name), wanted);
        }
    }
    return advice;
}

static bool names_fit(json_t *offered, json_t *matched, const load_report *report, const char *source, bool strict) {
    const char *wanted = json_string_value(json_array_get(report->missing, 0));
    if (wanted && json_object_size(matched) == 0) {
        return gw_fail(
            GW_ERR_ARGUMENT, "%s does not match the module in any name. Missing keys: %s. It starts with %s%s", source,
            tally(report->missing).text, gw_printable(first_name(offered)).text, advise(offered, wanted).text);
    }
    return !strict || (!wanted && json_array_size(report->unused) == 0) ||
           gw_fail(GW_ERR_ARGUMENT, "%s does not match the module. Missing keys: %s. Unexpected keys: %s", source,
                   tally(report->missing).text, tally(report->unused).text);
}

json_t *gw_match_names(gw_module *module, json_t *offered, const char *source, const gw_load_options *options) {
    const gw_tensor_list *state = gw_module_tensors(module, GW_STATE_DICT);
    load_report *report = state ? gw_object_new(sizeof *report, destroy_report) : NULL;
    if (!report) {
        return NULL;
    }
    report->missing = json_array();
    report->unused = json_array();
    gw_module_set_load_report(module, report);

    const char *skip = options->skip ? options->skip : "";
    json_t *names = select_names(offered, options->prefix ? options->prefix : "", state);
    json_t *matched = json_object();
    const bool ok = names && skips_exist(skip, names, state) && sort_names(names, state, skip, matched, report) &&
                    names_fit(offered, matched, report, source, options->strict);
    json_decref(names);
    if (!ok) {
        json_decref(matched);
    }
    return ok ? matched : NULL;
}
