/* An exception is its class. Calls that the analysis cannot see never raise. */
#include "analyzer/python/evaluator/evaluate.h"

#include "analyzer/python/evaluator/sites.h"

#include <string.h>

enum { NEAR_FRAMES = 3 };

bool gw_py_begin_failure(gw_py_run *run) {
    const gw_py_node *statement = gw_py_users_frame(run)->statement;
    if (GW_PY_PATH(run) == GW_NEVER || (run->setup.forgiven && g_hash_table_contains(run->setup.forgiven, statement))) {
        return false;
    }
    const gw_trail *outer = gw_py_enter_site(run);
    if (!run->handling) {
        run->last_failure = run->sim.trail;
        run->fatal = statement;
    }
    run->sim.trail = outer;
    return true;
}

void gw_py_raise(gw_py_run *run, gw_value exception) {
    gw_guard paths = GW_PY_PATH(run);
    if (!gw_py_begin_failure(run)) {
        return;
    }
    if (run->handler) {
        gw_py_items_add(run, &run->raised, paths, exception);
        GW_PY_PATH(run) = GW_NEVER;
    } else {
        gw_sim_abandon(&run->sim, paths);
    }
}

static bool names(const gw_py_node *type, const char *name, bool is_own_frame) {
    if (type->kind == GW_PY_TUPLE) {
        bool found = false;
        for (uint32_t i = 0; i < type->count; i++) {
            found |= names(gw_py_child(type, i), name, is_own_frame);
        }
        return found;
    }
    const char *caught = type->has_text ? type->text : "Exception";
    bool is_lookup = strcmp(name, "KeyError") == 0 || strcmp(name, "IndexError") == 0;
    return strcmp(caught, name) == 0 || (is_lookup && strcmp(caught, "LookupError") == 0) ||
           (strcmp(name, "ModuleNotFoundError") == 0 && strcmp(caught, "ImportError") == 0) ||
           (is_own_frame && g_str_has_suffix(caught, "Exception"));
}

bool gw_py_is_awaited(gw_py_run *run, const char *name) {
    const gw_py_frame *blamed = gw_py_users_frame(run);
    for (const gw_py_handler *handler = run->handler; handler; handler = handler->outer) {
        bool is_in_model = handler->depth > blamed->depth;
        if (!is_in_model && handler->depth + NEAR_FRAMES < blamed->depth) {
            return false;
        }
        if (handler->name && strcmp(handler->name, name) == 0) {
            return true;
        }
        const gw_py_node *statement = handler->statement;
        /* A handler for all errors around much code is a safety net, and does not wait for this one. */
        bool is_own = statement && handler->depth >= blamed->depth && gw_py_child(statement, 0)->count <= 3;
        for (uint32_t i = 3; statement && i < statement->count; i++) {
            if (names(gw_py_child(gw_py_child(statement, i), 0), name, is_own)) {
                return true;
            }
        }
    }
    return false;
}

bool gw_py_raise_if_awaited(gw_py_run *run, const char *name) {
    if (!run->handler || !gw_py_is_awaited(run, name)) {
        return false;
    }
    gw_py_raise(run, gw_py_builtin(run, name));
    return GW_PY_PATH(run) == GW_NEVER;
}

void gw_py_await(gw_py_run *run, gw_py_handler *handler, const char *name) {
    *handler = (gw_py_handler){run->handler, NULL, name, run->frame->depth, run->raised.count};
    run->handler = handler;
}

static gw_value test_caught(gw_py_run *run, const gw_value *values, const void *context) {
    (void)context;
    gw_py_object *raised = gw_py_as(values[0], GW_PY_IS_CLASS);
    raised = raised ? raised : gw_py_type_of(run, values[0]);
    raised = raised ? raised : gw_py_builtin(run, "Exception").pointer;
    const gw_py_object *several = gw_py_as_sequence(values[1]);
    bool is_caught = !several && gw_py_inherits(raised, gw_py_as(values[1], GW_PY_IS_CLASS));
    for (uint32_t i = 0; several && i < several->list.items.count; i++) {
        is_caught |= gw_py_inherits(raised, gw_py_as(several->list.items.items[i].value, GW_PY_IS_CLASS));
    }
    return gw_py_bool(is_caught);
}

/* Takes the paths whose exception is of these classes, or all if `classes` is None. */
static gw_guard catch (gw_py_run *run, const gw_py_handler *handler, gw_value classes, gw_value *exception) {
    gw_guard path = GW_PY_PATH(run);
    gw_guard caught = GW_NEVER;
    for (uint32_t i = handler->first_raised; i < run->raised.count; i++) {
        gw_alternative raised = run->raised.items[i];
        GW_PY_PATH(run) = gw_without(GW_PY_GUARDS(run), raised.guard, run->sim.abandoned);
        gw_value outcome = classes.kind == GW_VALUE_NONE ? GW_PY_TRUE
                                                         : gw_py_spread(run, (gw_value[]){raised.value, classes},
                                                                        (gw_py_spreading){test_caught, NULL, 2, 3, 0});
        gw_guard here = gw_py_where(run, outcome, GW_PY_TRUE);
        run->raised.items[i].guard = gw_without(GW_PY_GUARDS(run), raised.guard, here);
        caught = gw_or(GW_PY_GUARDS(run), caught, here);
        *exception = here == GW_NEVER ? *exception : raised.value;
    }
    GW_PY_PATH(run) = path;
    return caught;
}

static gw_guard pending_since(gw_py_run *run, uint32_t first) {
    gw_guard paths = GW_NEVER;
    for (uint32_t i = first; i < run->raised.count; i++) {
        paths = gw_or(GW_PY_GUARDS(run), paths, run->raised.items[i].guard);
    }
    return paths;
}

/* What no handler is left for ends the job. */
static void tidy_up(gw_py_run *run, const gw_py_handler *handler) {
    gw_guard pending = pending_since(run, handler->first_raised);
    if (!run->handler) {
        gw_sim_abandon(&run->sim, pending);
    }
    run->raised.count = !run->handler || pending == GW_NEVER ? handler->first_raised : run->raised.count;
}

gw_guard gw_py_stop_awaiting(gw_py_run *run, gw_py_handler *handler) {
    run->handler = handler->outer;
    if (run->raised.count == handler->first_raised) {
        return GW_NEVER;
    }
    gw_value exception = GW_PY_NONE;
    gw_guard caught = catch (run, handler, handler->name ? gw_py_builtin(run, handler->name) : GW_PY_NONE, &exception);
    tidy_up(run, handler);
    return caught;
}

void gw_py_finally(gw_py_run *run, gw_guard entered, void (*clean_up)(gw_py_run *run, const void *context),
                   const void *context) {
    gw_guard going_on = GW_PY_PATH(run);
    GW_PY_PATH(run) = going_on == entered ? entered : gw_without(GW_PY_GUARDS(run), entered, run->sim.abandoned);
    if (GW_PY_PATH(run) != GW_NEVER && !run->sim.stopped) {
        clean_up(run, context);
    }
    GW_PY_PATH(run) = run->sim.stopped ? GW_NEVER : gw_on_path(GW_PY_SPACE(run), going_on);
}

static void run_handlers(gw_py_run *run, const gw_py_node *statement, const gw_py_handler *handler) {
    gw_guard finished = GW_PY_PATH(run);
    uint32_t count = run->raised.count;
    for (uint32_t i = 3; i < statement->count; i++) {
        const gw_py_node *clause = gw_py_child(statement, i);
        /* What the clauses themselves raise is not for the later ones. */
        uint32_t all = run->raised.count;
        run->raised.count = count;
        GW_PY_PATH(run) = pending_since(run, handler->first_raised);
        run->raised.count = all;
        gw_value classes = gw_py_evaluate(run, gw_py_child(clause, 0));
        gw_value exception = GW_PY_NONE;
        all = run->raised.count;
        run->raised.count = count;
        GW_PY_PATH(run) = catch (run, handler, classes, &exception);
        run->raised.count = all;
        if (clause->has_text && GW_PY_PATH(run) != GW_NEVER) {
            gw_py_object *class_ = gw_py_as(exception, GW_PY_IS_CLASS);
            gw_py_write_variable(run, clause->text, class_ ? gw_py_allocate(run, class_) : exception);
        }
        gw_py_execute_block(run, gw_py_child(clause, 1));
        finished = gw_or(GW_PY_GUARDS(run), finished, GW_PY_PATH(run));
    }
    GW_PY_PATH(run) = finished;
}

static void run_block(gw_py_run *run, const void *block) {
    gw_py_execute_block(run, block);
}

void gw_py_execute_try(gw_py_run *run, const gw_py_node *statement) {
    gw_guard entered = GW_PY_PATH(run);
    gw_py_handler handler = {run->handler, statement, NULL, run->frame->depth, run->raised.count};
    run->handler = &handler;
    gw_py_execute_block(run, gw_py_child(statement, 0));
    run->handler = handler.outer;
    gw_guard succeeded = GW_PY_PATH(run);
    GW_PY_PATH(run) = GW_NEVER;
    if (run->raised.count > handler.first_raised) {
        run->handling++;
        run_handlers(run, statement, &handler);
        run->handling--;
    }
    gw_guard handled = GW_PY_PATH(run);
    GW_PY_PATH(run) = succeeded;
    gw_py_execute_block(run, gw_py_child(statement, 1));
    gw_py_rejoin(run, handled);
    tidy_up(run, &handler);
    if (gw_py_child(statement, 2)->count) {
        gw_py_finally(run, entered, run_block, gw_py_child(statement, 2));
    }
}
