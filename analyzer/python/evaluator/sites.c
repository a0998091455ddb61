#include "analyzer/python/evaluator/sites.h"

#include <string.h>

gw_source_span gw_py_span(const gw_py_file *file, const gw_py_node *node) {
    if (!node || node->line == 0) {
        return (gw_source_span){
            .file = file->path, .first_line = 1, .first_column = 1, .last_line = 1, .end_column = 1};
    }
    /* A compound statement stands for its first line. */
    bool has_body = node->kind == GW_PY_DEF || node->kind == GW_PY_CLASS || node->kind == GW_PY_FOR ||
                    node->kind == GW_PY_WHILE || node->kind == GW_PY_IF || node->kind == GW_PY_WITH;
    return (gw_source_span){.file = file->path,
                            .first_line = node->line,
                            .first_column = node->column + 1U,
                            .last_line = has_body ? node->line : node->last_line,
                            .end_column = (has_body ? node->column : node->end_column) + 1U};
}

static const char *callee_of(const gw_py_node *node) {
    static const char *const signs[] = {"+", "-", "*", "@", "/", "//", "%", "**", "<<", ">>", "|", "^", "&"};
    switch (node->kind) {
    case GW_PY_CALL:
    case GW_PY_SUBSCRIPT:
        return callee_of(gw_py_child(node, 0));
    case GW_PY_BINARY:
    case GW_PY_AUGMENT:
        return gw_py_intern_format("`%s%s`", signs[node->detail], node->kind == GW_PY_AUGMENT ? "=" : "");
    case GW_PY_ASSIGN:
        return "this assignment";
    default:
        return node->has_text ? node->text : "this";
    }
}

static gw_py_site *current_site(gw_py_run *run) {
    const gw_py_frame *frame = run->frame;
    gw_py_site *site = g_hash_table_lookup(run->setup.reader->sites, frame->node);
    if (!site) {
        site = g_new(gw_py_site, 1);
        *site = (gw_py_site){.site = {.span = gw_py_span(frame->file, frame->node),
                                      .statement = gw_py_span(frame->file, frame->statement)},
                             .node = frame->node,
                             .statement = frame->statement,
                             .callee = callee_of(frame->node)};
        g_hash_table_insert(run->setup.reader->sites, (gpointer)frame->node, site);
    }
    return site;
}

const gw_trail *gw_py_enter_site(gw_py_run *run) {
    const gw_trail *outer = run->sim.trail;
    if (run->frame && !run->frame->file->is_model && !run->frame->is_calling) {
        const gw_py_site *site = current_site(run);
        gw_sim_enter_call(&run->sim,
                          (gw_trail){.site = &site->site, .caller = run->frame->name, .callee = site->callee});
    }
    return outer;
}

void gw_py_note(gw_py_run *run, const char *message) {
    const gw_trail *outer = gw_py_enter_site(run);
    gw_sim_add_note(&run->sim, run->sim.trail, "%s", message);
    run->sim.trail = outer;
}

/* A trial may copy this and its `arguments`, and make the call later. */
typedef struct {
    gw_trial_call trial;
    gw_value callee;
    const gw_py_arguments *written;
} site_call;

static gw_value as_training_value(gw_py_run *run, const gw_value *value, const void *context) {
    (void)run, (void)context;
    const gw_py_object *object = gw_py_as(*value, GW_PY_IS_INSTANCE);
    return object && object->layer ? gw_reference(GW_VALUE_MODULE, object->layer) : *value;
}

static gw_value as_python_value(gw_py_run *run, const gw_value *value, const void *context) {
    (void)run, (void)context;
    return value->kind == GW_VALUE_MODULE ? gw_py_layer_of(value->pointer) : *value;
}

static gw_value make_call(gw_py_run *run, gw_value callee, const gw_py_arguments *arguments) {
    gw_py_frame *frame = run->frame;
    bool was_calling = frame->is_calling;
    frame->is_calling = true;
    gw_value result = gw_py_call(run, callee, arguments);
    frame->is_calling = was_calling;
    return result;
}

static gw_value make_trial_call(gw_sim *sim, gw_trial_call *trial) {
    gw_py_run *run = (gw_py_run *)sim;
    const site_call *call = (const site_call *)trial;
    const gw_py_arguments *written = call->written;
    gw_py_arguments arguments;
    gw_py_arguments_init(&arguments);
    arguments.filler = written->filler;
    arguments.has_unknown_keywords = written->has_unknown_keywords;
    size_t next = !written->has_receiver;
    for (uint32_t i = 0; i < written->positional.count; i++) {
        gw_py_items_add(run, &arguments.positional, written->positional.items[i].guard,
                        gw_py_each(run, trial->arguments[next++], as_python_value, NULL));
    }
    for (uint32_t i = 0; i < written->keywords.count; i++) {
        gw_value value = gw_py_each(run, trial->arguments[next++], as_python_value, NULL);
        *gw_py_slot(run, &arguments.keywords, written->keywords.entries[i].key) = value;
    }
    gw_value callee =
        written->has_receiver ? call->callee : gw_py_each(run, trial->arguments[0], as_python_value, NULL);
    return gw_py_each(run, make_call(run, callee, &arguments), as_training_value, NULL);
}

static const gw_py_arguments *keep_arguments(gw_py_run *run, const gw_py_arguments *arguments) {
    gw_py_arguments *kept = GW_NEW(&run->sim.space.arena, gw_py_arguments);
    *kept = *arguments;
    if (arguments->positional.items == arguments->inline_items) {
        kept->positional.items = kept->inline_items;
    }
    kept->keywords = (gw_py_table){0};
    for (uint32_t i = 0; i < arguments->keywords.count; i++) {
        gw_py_slot(run, &kept->keywords, arguments->keywords.entries[i].key);
    }
    return kept;
}

static bool bears_on_training(gw_value value) {
    const gw_py_object *object = gw_py_as(value, GW_PY_IS_INSTANCE);
    return value.kind == GW_VALUE_TENSOR || value.kind == GW_VALUE_CHOICE || (object && object->layer);
}

static gw_value nth_written(gw_value callee, const gw_py_arguments *arguments, uint32_t index) {
    if (!arguments->has_receiver && index-- == 0) {
        return callee;
    }
    return index < arguments->positional.count ? arguments->positional.items[index].value
                                               : arguments->keywords.entries[index - arguments->positional.count].value;
}

gw_value gw_py_call_from_site(gw_py_run *run, gw_value callee, const gw_py_arguments *arguments) {
    gw_py_site *site = current_site(run);
    site->has_receiver = arguments->has_receiver;
    uint32_t count = !arguments->has_receiver + arguments->positional.count + arguments->keywords.count;
    bool matters = false;
    for (uint32_t i = 0; i < count; i++) {
        matters |= bears_on_training(nth_written(callee, arguments, i));
    }
    /* An optimizer's step has no such argument, but a trial may want to put it off. */
    matters |= run->setup.trial && site->node->kind == GW_PY_CALL;
    gw_value *values = matters ? gw_arena_allocate(&run->sim.space.arena, count * sizeof *values) : NULL;
    for (uint32_t i = 0; values && i < count; i++) {
        values[i] = gw_py_each(run, nth_written(callee, arguments, i), as_training_value, NULL);
    }
    const gw_py_object *function = gw_py_as(callee, GW_PY_IS_FUNCTION);
    const gw_trail *trail =
        gw_sim_enter_call(&run->sim, (gw_trail){.site = &site->site,
                                                .caller = run->frame->name,
                                                .callee = site->callee,
                                                .function = function ? function->function.code.node : NULL,
                                                .arguments = values,
                                                .argument_count = values ? count : 0});
    gw_value result;
    if (run->setup.trial && values) {
        site_call call = {{make_trial_call, sizeof call, values, count, false}, callee, keep_arguments(run, arguments)};
        result = gw_py_each(run, gw_trial_make_call(run->setup.trial, &run->sim, &call.trial), as_python_value, NULL);
    } else {
        result = make_call(run, callee, arguments);
    }
    run->sim.trail = trail->outer;
    return result;
}
