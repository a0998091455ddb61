/* Modules. One is run once, for all paths. Its imports and definitions may be deferred until their names are read: in
 * a model always, and in the project where only one class of a large library is to be checked. */
#include "analyzer/python/evaluator/evaluate.h"

#include "analyzer/python/evaluator/search.h"
#include "analyzer/python/evaluator/sites.h"

#include <string.h>

/* What is put aside while a module's top level runs. A failure there ends that module, and not the run. */
typedef struct {
    gw_py_frame frame;
    gw_py_handler *handler;
    gw_py_loop *loop;
    const gw_trail *trail, *forward;
    gw_guard path, abandoned, grad_enabled;
    guint collectives;
} interruption;

static void interrupt(gw_py_run *run, interruption *saved, gw_py_code code) {
    *saved = (interruption){.handler = run->handler,
                            .loop = run->loop,
                            .trail = gw_py_enter_site(run),
                            .forward = run->sim.forward,
                            .path = GW_PY_PATH(run),
                            .collectives = run->sim.collectives->len,
                            .abandoned = run->sim.abandoned,
                            .grad_enabled = run->sim.grad_enabled};
    gw_py_push_frame(run, &saved->frame, code, "<module>");
    run->handler = NULL;
    run->loop = NULL;
    run->sim.forward = NULL;
    run->sim.abandoned = GW_NEVER;
    run->sim.depth++;
    GW_PY_PATH(run) = run->sim.grad_enabled = GW_ALWAYS;
}

static void resume(gw_py_run *run, const interruption *saved) {
    gw_py_pop_frame(run);
    gw_guard failed = run->sim.abandoned;
    bool others_go_on = gw_without(GW_PY_GUARDS(run), saved->path, failed) != GW_NEVER;
    run->handler = saved->handler;
    run->loop = saved->loop;
    run->sim.trail = saved->trail;
    run->sim.forward = saved->forward;
    run->sim.abandoned = saved->abandoned;
    run->sim.grad_enabled = saved->grad_enabled;
    run->sim.depth--;
    GW_PY_PATH(run) = run->sim.stopped ? GW_NEVER : saved->path;
    if (others_go_on && failed != GW_NEVER) {
        gw_sim_abandon(&run->sim, gw_on_path(GW_PY_SPACE(run), failed));
    } else if (failed != GW_NEVER) { /* the collectives that it did not get to would have paired with these */
        g_array_set_size(run->sim.collectives, saved->collectives);
    }
}

static void set_global(gw_py_run *run, gw_py_object *module, const char *name, gw_value value) {
    *gw_py_slot(run, &module->attributes, gw_py_text(name)) = value;
}

static gw_py_object *new_module(gw_py_run *run, const char *name, gw_py_location location) {
    gw_py_object *module = gw_py_new(run, GW_PY_IS_MODULE);
    module->alive = GW_ALWAYS;
    module->module.name = name;
    module->module.folder = location.folder;
    module->module.file = location.file;
    module->module.is_model = location.is_model;
    set_global(run, module, gw_py_name.name, gw_py_text(name));
    if (!location.is_model && location.file) {
        set_global(run, module, gw_py_name.file, gw_py_text(location.file->path));
    }
    if (!location.is_model && location.folder) {
        set_global(run, module, gw_py_intern("__path__"),
                   gw_py_sequence_of(run, GW_PY_IS_LIST, (gw_value[]){gw_py_text(location.folder)}, 1));
    }
    *gw_py_slot(run, location.is_model ? &run->models : &run->modules, gw_py_text(name)) = gw_py_value(module);
    return module;
}

static const char *parent_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return gw_py_intern_part(name, dot ? (size_t)(dot - name) : 0);
}

static gw_py_scope *scope_of(gw_py_run *run, gw_py_object *module) {
    gw_py_scope *scope = gw_py_scope_new(run, NULL);
    scope->module = module;
    scope->variables = &module->attributes;
    scope->alive = GW_ALWAYS;
    scope->is_captured = true;
    return scope;
}

static gw_value load(gw_py_run *run, const char *name, gw_py_location location) {
    if (location.file && !location.file->tree) {
        g_hash_table_add(run->unparsed, (gpointer)location.file);
        return *gw_py_slot(run, &run->modules, gw_py_text(name)) = gw_py_unseen(run, name);
    }
    gw_py_object *module = new_module(run, name, location);
    set_global(run, module, gw_py_intern("__package__"), gw_py_text(location.folder ? name : parent_name(name)));
    if (location.file) {
        interruption saved;
        interrupt(run, &saved, (gw_py_code){location.file->tree, location.file, scope_of(run, module)});
        gw_py_execute_block(run, location.file->tree);
        resume(run, &saved);
    }
    return gw_py_value(module);
}

gw_py_object *gw_py_run_script(gw_py_run *run, const gw_py_file *file, const char *name) {
    const char *folder = NULL;
    const char *own_name = gw_py_module_name(run->setup.reader, file->path, run->setup.root, &folder);
    bool is_package = g_str_has_suffix(file->path, "/__init__.py");
    g_autofree char *own_folder = g_path_get_dirname(file->path);
    gw_py_object *module = new_module(run, name ? name : own_name,
                                      (gw_py_location){file, is_package ? gw_py_intern(own_folder) : NULL, false});
    set_global(run, module, gw_py_intern("__package__"), gw_py_text(is_package ? own_name : parent_name(own_name)));
    gw_py_frame frame;
    gw_py_push_frame(run, &frame, (gw_py_code){file->tree, file, scope_of(run, module)}, "<module>");
    gw_py_execute_block(run, file->tree);
    gw_py_pop_frame(run);
    return module;
}

static gw_value intrinsic(gw_py_run *run, gw_py_object *module, const char *name) {
    if (strcmp(name, "Module") == 0) {
        return gw_py_value(run->types[GW_PY_TYPE_LAYER]);
    }
    for (const gw_py_native *const *table = run->setup.natives; *table; table++) {
        for (const gw_py_native *native = *table; native->name; native++) {
            if (native->name[0] == name[0] && strcmp(native->name, name) == 0) {
                gw_py_object *function = gw_py_new(run, GW_PY_IS_NATIVE);
                function->native = native;
                set_global(run, module, name, gw_py_value(function));
                return gw_py_value(function);
            }
        }
    }
    return GW_PY_ABSENT;
}

/* Absent if there is no such file. */
static gw_value find_submodule(gw_py_run *run, gw_py_object *package, const char *name) {
    const char *outer = package->module.name;
    const char *full = *outer ? gw_py_intern_format("%s.%s", outer, name) : name;
    const gw_value *known = gw_py_find(package->module.is_model ? &run->models : &run->modules, gw_py_text(full));
    if (known && !gw_py_is_absent(*known)) {
        return *known;
    }
    if (!*outer && strcmp(name, "_gw") == 0) {
        return gw_py_value(new_module(run, name, (gw_py_location){.is_model = true}));
    }
    gw_py_location location = !package->module.folder ? (gw_py_location){0}
                              : package->module.is_model
                                  ? gw_py_locate_model(run->setup.reader, full)
                                  : gw_py_locate_in(run->setup.reader, package->module.folder, name);
    if (!location.file && !location.folder) {
        return GW_PY_ABSENT;
    }
    gw_value module = load(run, full, location);
    gw_value *slot = gw_py_slot(run, &package->attributes, gw_py_text(name));
    *slot = gw_py_is_absent(*slot) ? module : *slot;
    return module;
}

/* The package whose submodules are the models. */
static gw_py_object *all_models(gw_py_run *run) {
    const gw_value *known = gw_py_find(&run->models, gw_py_new_text(""));
    return known ? known->pointer : new_module(run, gw_py_intern(""), (gw_py_location){NULL, "", true});
}

/* A library that the program can do without is taken to be missing, unless a finding needs it. */
static gw_value absent_library(gw_py_run *run, const char *name) {
    if (gw_py_is_harmless(name)) {
        return gw_py_derive(run, gw_py_name.module, gw_py_text(name), GW_PY_NONE);
    }
    if (gw_py_is_awaited(run, "ModuleNotFoundError")) {
        gw_py_items others = {(gw_alternative[]){{GW_ALWAYS, GW_PY_NONE}}, 1, 1};
        gw_value missing =
            gw_py_option_value(run, gw_py_intern_format("%s installed", name), GW_PY_TRUE, &others, true);
        gw_guard installed = gw_py_restrict(run, gw_py_truth(run, missing));
        gw_py_raise_if_awaited(run, "ModuleNotFoundError");
        gw_py_rejoin(run, installed);
    }
    return gw_py_unseen(run, name);
}

static gw_value import_top(gw_py_run *run, const char *name, bool is_model) {
    const gw_value *known = is_model ? NULL : gw_py_find(&run->modules, gw_py_text(name));
    if (known && !gw_py_is_absent(*known)) {
        return *known;
    }
    gw_py_location location = is_model ? (gw_py_location){0} : gw_py_locate_in_project(run, name);
    if (location.file || location.folder) {
        return load(run, name, location);
    }
    gw_value model = find_submodule(run, all_models(run), name);
    if (gw_py_is_absent(model)) {
        return absent_library(run, name);
    }
    return is_model ? model : (*gw_py_slot(run, &run->modules, gw_py_text(name)) = model);
}

static gw_value import_dotted(gw_py_run *run, const char *name, bool is_model) {
    const char *dot = strrchr(name, '.');
    if (!dot) {
        return *name      ? import_top(run, name, is_model)
               : is_model ? gw_py_value(all_models(run))
                          : gw_py_unseen(run, ".");
    }
    gw_value outer = gw_narrow(GW_PY_SPACE(run), import_dotted(run, parent_name(name), is_model));
    const char *last = gw_py_intern(dot + 1);
    gw_py_object *package = gw_py_as(outer, GW_PY_IS_MODULE);
    gw_value found = package ? find_submodule(run, package, last) : GW_PY_ABSENT;
    if (!gw_py_is_absent(found)) {
        return found;
    }
    if (package && package->module.is_model && gw_py_find(&package->attributes, gw_py_new_text("_flat"))) {
        return outer;
    }
    if (package && !package->module.is_model) {
        gw_py_raise_if_awaited(run, "ModuleNotFoundError");
        return gw_py_unseen(run, name); /* such as an extension that has to be compiled */
    }
    return gw_py_attribute(run, outer, last);
}

gw_value gw_py_import(gw_py_run *run, const char *name) {
    return import_dotted(run, name, false);
}

gw_value gw_py_import_model(gw_py_run *run, const char *name) {
    return import_dotted(run, name, true);
}

static gw_value import_member(gw_py_run *run, const char *module_name, const char *name, bool is_model) {
    gw_value module = import_dotted(run, module_name, is_model);
    gw_value found = name ? gw_py_lookup(run, module, name) : module;
    if (gw_py_where(run, found, GW_PY_ABSENT) == GW_NEVER) {
        return found;
    }
    return gw_py_or_else(run, found, gw_py_missing_attribute(run, module, name));
}

static gw_value force(gw_py_run *run, gw_py_object *module, const char *name, gw_py_object *deferred) {
    if (deferred->deferred.is_running || GW_PY_PATH(run) == GW_NEVER) {
        return GW_PY_ABSENT;
    }
    deferred->deferred.is_running = true;
    set_global(run, module, name, GW_PY_ABSENT);
    interruption saved;
    interrupt(run, &saved, deferred->deferred.code);
    if (deferred->deferred.module) {
        set_global(run, module, name,
                   import_member(run, deferred->deferred.module, deferred->deferred.name, module->module.is_model));
    } else {
        gw_py_execute(run, deferred->deferred.code.node);
    }
    resume(run, &saved);
    return *gw_py_find(&module->attributes, gw_py_text(name));
}

static gw_value search_starred(gw_py_run *run, gw_py_object *module, const char *name) {
    gw_value found = GW_PY_ABSENT;
    module->module.is_searching = true;
    for (uint32_t i = module->module.starred.count; i-- > 0 && gw_py_is_absent(found);) {
        gw_value source = import_dotted(run, module->module.starred.items[i].value.text, module->module.is_model);
        found = gw_py_as(source, GW_PY_IS_MODULE) ? gw_py_global(run, source.pointer, name) : GW_PY_ABSENT;
    }
    module->module.is_searching = false;
    if (!gw_py_is_absent(found)) {
        set_global(run, module, name, found);
    }
    return found;
}

gw_value gw_py_global(gw_py_run *run, gw_py_object *module, const char *name) {
    const gw_value *found = gw_py_find(&module->attributes, gw_py_text(name));
    if (found && !gw_py_is_absent(*found)) {
        return gw_py_as(*found, GW_PY_IS_DEFERRED) ? force(run, module, name, found->pointer) : *found;
    }
    bool may_be_starred = module->module.starred.count && !module->module.is_searching && name[0] != '_';
    return may_be_starred ? search_starred(run, module, name) : GW_PY_ABSENT;
}

void gw_py_read_all_globals(gw_py_run *run, gw_py_object *module) {
    for (uint32_t i = 0; i < module->attributes.count; i++) {
        gw_py_global(run, module, module->attributes.entries[i].key.text);
    }
    for (uint32_t i = 0; !module->module.is_searching && i < module->module.starred.count; i++) {
        gw_value starred = import_dotted(run, module->module.starred.items[i].value.text, module->module.is_model);
        gw_py_object *source = gw_py_as(starred, GW_PY_IS_MODULE);
        if (!source) {
            continue;
        }
        module->module.is_searching = true;
        gw_py_read_all_globals(run, source);
        module->module.is_searching = false;
        for (uint32_t j = 0; j < source->attributes.count; j++) {
            gw_py_global(run, module, source->attributes.entries[j].key.text);
        }
    }
}

gw_value gw_py_module_member(gw_py_run *run, gw_py_object *module, const char *name) {
    gw_value found = gw_narrow(GW_PY_SPACE(run), gw_py_global(run, module, name));
    if (gw_py_is_absent(found) && module->module.is_model && !module->module.file && *module->module.name) {
        return intrinsic(run, module, name);
    }
    found = gw_py_is_absent(found) ? find_submodule(run, module, name) : found;
    gw_value hook = gw_py_is_absent(found) && !g_str_has_prefix(name, "__")
                        ? gw_py_global(run, module, gw_py_name.getattr)
                        : GW_PY_ABSENT;
    if (gw_py_is_absent(hook)) {
        return found;
    }
    gw_py_handler handler;
    gw_py_await(run, &handler, "AttributeError");
    found = GW_PY_CALL(run, hook, gw_py_text(name));
    gw_guard missing = gw_py_stop_awaiting(run, &handler);
    gw_py_rejoin(run, missing);
    if (module->module.is_model && missing == GW_NEVER && found.kind != GW_VALUE_CHOICE) {
        set_global(run, module, name, found); /* such as an op, which is asked for again and again */
    }
    return missing == GW_NEVER          ? found
           : missing == GW_PY_PATH(run) ? GW_PY_ABSENT
                                        : gw_choose(GW_PY_SPACE(run), missing, GW_PY_ABSENT, found);
}

static bool defers(gw_py_run *run) {
    const gw_py_frame *frame = run->frame;
    return !frame->scope->outer && GW_PY_PATH(run) == GW_ALWAYS && frame->file == frame->scope->module->module.file &&
           (frame->file->is_model || run->setup.defers_globals);
}

static gw_py_object *defer_name(gw_py_run *run, const char *name) {
    gw_py_object *deferred = gw_py_new(run, GW_PY_IS_DEFERRED);
    deferred->deferred.code = (gw_py_code){run->frame->statement, run->frame->file, run->frame->scope};
    set_global(run, run->frame->scope->module, name, gw_py_value(deferred));
    return deferred;
}

bool gw_py_defer(gw_py_run *run, const gw_py_node *statement) {
    if (!defers(run)) {
        return false;
    }
    bool is_model = run->frame->file->is_model;
    const char *name = NULL;
    if (statement->kind == GW_PY_DEF || statement->kind == GW_PY_CLASS) {
        bool is_decorated = statement->count > (statement->kind == GW_PY_DEF ? 2 : 3);
        name = is_model && is_decorated ? NULL : gw_py_defined_name(run, statement->text);
    } else if (statement->kind == GW_PY_ASSIGN && !is_model && statement->count == 2) {
        if (gw_py_child(statement, 1)->kind == GW_PY_SUBSCRIPT) {
            return true; /* such as a package that puts a lazy one in its place in sys.modules */
        }
        name = gw_py_child(statement, 1)->kind == GW_PY_NAME ? gw_py_child(statement, 1)->text : NULL;
    } else if (!is_model) {
        return statement->kind == GW_PY_EXPRESSION || statement->kind == GW_PY_FOR || statement->kind == GW_PY_WHILE ||
               statement->kind == GW_PY_WITH || statement->kind == GW_PY_ASSERT || statement->kind == GW_PY_RAISE;
    }
    if (!name || gw_py_find(run->frame->scope->variables, gw_py_text(name))) {
        return false;
    }
    run->frame->statement = statement;
    defer_name(run, name);
    return true;
}

static void bind_import(gw_py_run *run, const char *variable, const char *module, const char *member) {
    if (defers(run) && !run->handler) {
        gw_py_object *deferred = defer_name(run, variable);
        deferred->deferred.module = module;
        deferred->deferred.name = member;
    } else {
        gw_py_write_variable(run, variable,
                             import_member(run, module, member, run->frame->scope->module->module.is_model));
    }
}

static void import_all(gw_py_run *run, const char *module_name) {
    gw_py_object *own = run->frame->scope->module;
    gw_py_object *source =
        defers(run) ? NULL : gw_py_as(import_dotted(run, module_name, own->module.is_model), GW_PY_IS_MODULE);
    if (!source || source->module.is_model || source->module.starred.count) {
        gw_py_items_add(run, &own->module.starred, GW_ALWAYS, gw_py_text(module_name));
    }
    if (!source || source->module.is_model) {
        return;
    }
    gw_value listed = gw_py_global(run, source, gw_py_intern("__all__"));
    const gw_py_object *names = gw_py_as_sequence(listed)
                                    ? listed.pointer
                                    : gw_py_mapping_list(run, gw_py_attribute_view(run, source).pointer, GW_PY_KEYS);
    for (uint32_t i = 0; i < names->list.items.count; i++) {
        gw_value name = names->list.items.items[i].value;
        bool is_wanted = name.kind == GW_VALUE_TEXT && (name.text[0] != '_' || names == listed.pointer);
        gw_value value = is_wanted ? gw_py_module_member(run, source, name.text) : GW_PY_ABSENT;
        if (!gw_py_is_absent(value)) {
            gw_py_write_variable(run, name.text, value);
        }
    }
}

/* A file outside any package may still be run with `python -m`, so its dots are taken to lead to its own folder. */
static const char *absolute_name(gw_py_run *run, const gw_py_node *statement) {
    int64_t level = gw_py_child(statement, 0)->integer;
    const char *rest = statement->has_text ? statement->text : "";
    gw_value package = level ? gw_py_global(run, run->frame->scope->module, gw_py_intern("__package__")) : GW_PY_NONE;
    const char *base = package.kind == GW_VALUE_TEXT ? package.text : "";
    for (int64_t i = 1; i < level; i++) {
        base = parent_name(base);
    }
    return gw_py_intern_format("%s%s%s", base, *base && *rest ? "." : "", rest);
}

void gw_py_execute_import(gw_py_run *run, const gw_py_node *statement) {
    bool is_from = statement->kind == GW_PY_IMPORT_FROM;
    const char *source = is_from ? absolute_name(run, statement) : NULL;
    for (uint32_t i = is_from; i < statement->count && GW_PY_PATH(run) != GW_NEVER; i++) {
        const char *name = gw_py_child(statement, i)->text;
        const gw_py_node *renamed = gw_py_child(gw_py_child(statement, i), 0);
        const char *variable = renamed->has_text ? renamed->text : name;
        if (is_from && name[0] == '*') {
            import_all(run, source);
        } else if (is_from && (*source || run->frame->file->is_model)) {
            bind_import(run, variable, source, name);
        } else if (renamed->has_text || !strchr(name, '.')) {
            bind_import(run, variable, name, NULL);
        } else {
            const char *top = gw_py_intern_part(name, strcspn(name, "."));
            if (!defers(run)) {
                import_dotted(run, name, run->frame->file->is_model);
            }
            bind_import(run, top, top, NULL);
        }
    }
}
