#include "analyzer/python/evaluator/evaluate.h"

static const char *needs(gw_sim *sim, gw_guard paths) {
    gw_py_run *run = (gw_py_run *)sim;
    return run->setup.is_a_layer
               ? "It happens whenever this layer is trained. No code that trains it was found, so the "
                 "backward is assumed."
               : gw_py_needed_options(run, paths);
}

static const char *why_unseen(gw_sim *sim, const gw_trail *call) {
    (void)sim, (void)call;
    return "whose source is not in the project";
}

static const gw_sim_host host = {.why_unseen = why_unseen, .needs = needs};

static void find_types(gw_py_run *run) {
    static const struct {
        const char *name;
        int index;
    } types[] = {
        {"object", GW_PY_TYPE_OBJECT},
        {"type", GW_PY_IS_CLASS},
        {"list", GW_PY_IS_LIST},
        {"tuple", GW_PY_IS_TUPLE},
        {"dict", GW_PY_IS_DICT},
        {"set", GW_PY_IS_SET},
        {"range", GW_PY_IS_RANGE},
        {"slice", GW_PY_IS_SLICE},
        {"int", GW_PY_TYPE_INT},
        {"float", GW_PY_TYPE_FLOAT},
        {"str", GW_PY_TYPE_STR},
        {"bool", GW_PY_TYPE_BOOL},
        {"NoneType", GW_PY_TYPE_NONE},
        {"_Module", GW_PY_IS_MODULE},
        {"_Function", GW_PY_IS_FUNCTION},
        {"_Function", GW_PY_IS_NATIVE},
        {"_Function", GW_PY_IS_OP},
        {"_Method", GW_PY_IS_METHOD},
        {"_Generator", GW_PY_IS_GENERATOR},
        {"_GeneratorContext", GW_PY_IS_CONTEXT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        gw_py_object *type = run->types[types[i].index] = gw_py_as(gw_py_builtin(run, types[i].name), GW_PY_IS_CLASS);
        if (type && types[i].index >= GW_PY_IS_LIST && types[i].index <= GW_PY_IS_SET) {
            type->class_.instance_kind = types[i].index;
        }
    }
    gw_py_object *layer =
        gw_py_make_class(run, gw_py_intern("Module"), gw_py_sequence_of(run, GW_PY_IS_TUPLE, NULL, 0), NULL);
    layer->class_.is_layer = true;
    run->types[GW_PY_TYPE_LAYER] = layer;
}

gw_py_run *gw_py_run_new(const gw_py_setup *setup, const char *entry, gw_source_span entry_span) {
    gw_py_run *run = g_new0(gw_py_run, 1);
    gw_sim_init(&run->sim, (gw_sim_setup){.host = &host,
                                          .entry = entry,
                                          .entry_span = entry_span,
                                          .is_pytorch = true,
                                          .torch = setup->torch,
                                          .alone = setup->alone});
    run->setup = *setup;
    run->sim.space.outcome = gw_py_outcome;
    run->spine = g_hash_table_new(NULL, NULL);
    run->bounds = g_hash_table_new(NULL, NULL);
    run->sim.space.guards.work_limit = 2 * setup->guard_budget; /* so that one operation cannot run away either */
    run->options = g_array_new(FALSE, FALSE, sizeof(gw_py_option));
    run->entered = g_hash_table_new(NULL, NULL);
    run->unparsed = g_hash_table_new(NULL, NULL);
    run->checks_saves = GW_ALWAYS;

    /* The outermost frame, which lasts for the whole run, is that of the built-in names. */
    const gw_py_file *file = gw_py_read_model(setup->reader, "builtins.py");
    gw_py_scope *scope = gw_py_scope_new(run, NULL);
    scope->module = run->builtins = gw_py_new(run, GW_PY_IS_MODULE);
    scope->variables = &run->builtins->attributes;
    scope->is_captured = true;
    run->builtins->module.name = gw_py_intern("builtins");
    run->builtins->module.is_model = true;
    run->builtins->module.file = file;
    *gw_py_slot(run, &run->models, gw_py_text(run->builtins->module.name)) = gw_py_value(run->builtins);
    gw_py_push_frame(run, GW_NEW(&run->sim.space.arena, gw_py_frame), (gw_py_code){file->tree, file, scope}, entry);
    gw_py_execute_block(run, file->tree);
    find_types(run);
    return run;
}

void gw_py_run_free(gw_py_run *run) {
    g_array_unref(run->options);
    g_hash_table_unref(run->spine);
    g_hash_table_unref(run->bounds);
    g_hash_table_unref(run->entered);
    g_hash_table_unref(run->unparsed);
    gw_sim_clear(&run->sim);
    gw_py_leave_room(run->room);
    g_free(run);
}

bool gw_py_may_go_on(gw_py_run *run) {
    if (run->sim.space.arena.total > GW_PY_SMALL_RUN_BYTES && run->room == GW_PY_NO_ROOM) {
        run->room = run->setup.trial ? GW_PY_TRIALS_ROOM : GW_PY_PROGRAMS_ROOM;
        gw_py_enter_room(run->room);
    }
    if (run->sim.space.cost > run->setup.budget || run->sim.space.guards.work > run->setup.guard_budget ||
        run->sim.space.arena.total > GW_PY_ROOM_BYTES) {
        run->last_failure = run->sim.stopped ? run->last_failure : run->sim.trail;
        run->sim.stopped = run->is_over_budget = true;
    }
    return gw_sim_may_go_on(&run->sim);
}

void gw_py_push_frame(gw_py_run *run, gw_py_frame *frame, gw_py_code code, const char *name) {
    *frame = (gw_py_frame){.outer = run->frame,
                           .file = code.file,
                           .scope = code.scope,
                           .name = name,
                           .function = code.node,
                           .statement = code.node,
                           .node = code.node,
                           .depth = run->frame ? run->frame->depth + 1 : 0};
    run->frame = frame;
}

void gw_py_pop_frame(gw_py_run *run) {
    run->frame = run->frame->outer;
}

const gw_py_frame *gw_py_users_frame(const gw_py_run *run) {
    const gw_py_frame *frame = run->frame;
    while (frame && frame->outer && frame->file->is_model) {
        frame = frame->outer;
    }
    return frame;
}
