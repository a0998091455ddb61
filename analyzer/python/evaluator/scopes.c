/* Variables. A name is local once it has been assigned, which for a correct program is as good as Python's rule. */
#include "analyzer/python/evaluator/evaluate.h"

#include <string.h>

gw_py_scope *gw_py_scope_new(gw_py_run *run, gw_py_scope *outer) {
    gw_py_scope *scope = run->free_scopes ? run->free_scopes : GW_NEW(&run->sim.space.arena, gw_py_scope);
    run->free_scopes = scope->outer;
    gw_py_table own = scope->own;
    own.count = 0;
    if (own.index) {
        memset(own.index, 0, 2 * (size_t)own.capacity * sizeof *own.index);
    }
    *scope = (gw_py_scope){.variables = &scope->own,
                           .own = own,
                           .outer = outer,
                           .module = outer ? outer->module : NULL,
                           .alive = GW_PY_PATH(run)};
    return scope;
}

void gw_py_scope_release(gw_py_run *run, gw_py_scope *scope) {
    if (!scope->is_captured) {
        scope->outer = run->free_scopes;
        run->free_scopes = scope;
    }
}

void gw_py_scope_capture(gw_py_scope *scope) {
    for (; scope && !scope->is_captured; scope = scope->outer) {
        scope->is_captured = true;
    }
}

static bool is_global(const gw_py_scope *scope, const char *name) {
    const gw_value *declared = scope->outside.count ? gw_py_find(&scope->outside, gw_py_text(name)) : NULL;
    return declared && gw_same_value(*declared, GW_PY_TRUE);
}

gw_value gw_py_read_variable(gw_py_run *run, const char *name) {
    const gw_py_scope *first = run->frame->scope;
    for (const gw_py_scope *scope = first; scope->outer && !is_global(scope, name); scope = scope->outer) {
        bool is_visible = !scope->class_ || scope == first;
        const gw_value *found = is_visible ? gw_py_find(scope->variables, gw_py_text(name)) : NULL;
        if (found && !gw_py_is_absent(*found)) {
            return *found;
        }
    }
    gw_value value = gw_py_global(run, first->module, name);
    value = gw_py_is_absent(value) ? gw_py_global(run, run->builtins, name) : value;
    if (gw_py_is_absent(value) && !gw_py_raise_if_awaited(run, "NameError")) {
        value = gw_py_unseen(run, name);
        *gw_py_slot(run, &first->module->attributes, gw_py_text(name)) = value;
    }
    return value;
}

void gw_py_write_variable(gw_py_run *run, const char *name, gw_value value) {
    gw_py_scope *scope = run->frame->scope;
    name = scope->module == run->builtins ? gw_py_defined_name(run, name) : name;
    if (scope->outside.count && gw_py_find(&scope->outside, gw_py_text(name))) {
        bool goes_to_module = is_global(scope, name);
        while (scope->outer) {
            scope = scope->outer;
            if (!goes_to_module && !scope->class_ && gw_py_find(scope->variables, gw_py_text(name))) {
                break;
            }
        }
    }
    if (!scope->outer && gw_py_paths_within(run, scope->alive) != GW_ALWAYS) {
        gw_py_global(run, scope->module, name); /* a deferred value must not end up in a choice */
    }
    gw_py_bind(run, scope->variables, name, value, scope->alive);
}
