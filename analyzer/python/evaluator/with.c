/* The `with` statement. */
#include "analyzer/python/evaluator/evaluate.h"

#include "analyzer/training/unseen.h"

typedef struct {
    const gw_py_node *statement;
    uint32_t item; /* the child that is being entered */
    gw_guard left; /* the paths on which the body ran to its end, once a generator has run it */
    gw_guard yielded;
} entry;

static void enter_from(gw_py_run *run, const gw_py_node *statement, uint32_t item);

static void run_inside(gw_py_run *run, const entry *e, gw_value value) {
    const gw_py_node *target = gw_py_child(gw_py_child(e->statement, e->item), 1);
    if (gw_py_is_written(target)) {
        gw_py_assign(run, target, value);
    }
    enter_from(run, e->statement, e->item + 1);
    run->frame->statement = e->statement;
    run->frame->node = gw_py_child(gw_py_child(e->statement, e->item), 0);
}

/* The generator goes on also for the paths that left the body early. */
static void take_yielded(gw_py_run *run, gw_value value, void *context) {
    entry *e = context;
    gw_guard entered = GW_PY_PATH(run);
    gw_guard again = gw_py_restrict(run, gw_not(GW_PY_GUARDS(run), e->yielded));
    e->yielded = gw_or(GW_PY_GUARDS(run), e->yielded, entered);
    run_inside(run, e, value);
    e->left = gw_or(GW_PY_GUARDS(run), e->left, GW_PY_PATH(run));
    gw_py_rejoin(run, gw_or(GW_PY_GUARDS(run), again, gw_without(GW_PY_GUARDS(run), entered, run->sim.abandoned)));
}

static gw_value run_generator(gw_py_run *run, const gw_value *manager, const void *context) {
    entry e = *(const entry *)context;
    gw_py_run_generator(run, ((const gw_py_object *)manager->pointer)->context, (gw_py_consumer){take_yielded, &e});
    gw_py_restrict(run, e.left);
    return GW_PY_NONE;
}

static gw_value is_generator(gw_py_run *run, const gw_value *manager, const void *context) {
    (void)run, (void)context;
    return gw_py_bool(gw_py_as(*manager, GW_PY_IS_CONTEXT) != NULL);
}

static gw_value enter(gw_py_run *run, const gw_value *manager, const void *context) {
    (void)context;
    if (gw_py_is_unseen(*manager)) { /* it may be a kind of no_grad */
        gw_sim_doubt_grad_mode(&run->sim);
    }
    gw_value method = gw_py_special(run, *manager, gw_py_name.enter);
    return gw_py_is_absent(method) ? *manager : gw_py_call_values(run, method, NULL, 0);
}

static gw_value leave(gw_py_run *run, const gw_value *manager, const void *grad_enabled) {
    if (gw_py_is_unseen(*manager)) {
        gw_set_flag(GW_PY_SPACE(run), &run->sim.grad_enabled, *(const gw_guard *)grad_enabled);
    }
    gw_value method = gw_py_special(run, *manager, gw_py_name.exit);
    return gw_py_is_absent(method) ? GW_PY_NONE : GW_PY_CALL(run, method, GW_PY_NONE, GW_PY_NONE, GW_PY_NONE);
}

typedef struct {
    gw_value manager;
    gw_guard grad_enabled;
} departure;

static void leave_all(gw_py_run *run, const void *context) {
    const departure *d = context;
    gw_py_each(run, d->manager, leave, &d->grad_enabled);
}

static void enter_from(gw_py_run *run, const gw_py_node *statement, uint32_t item) {
    if (item == statement->count) {
        gw_py_execute_block(run, gw_py_child(statement, 0));
        return;
    }
    const gw_py_node *expression = gw_py_child(gw_py_child(statement, item), 0);
    departure d = {gw_py_evaluate(run, expression), run->sim.grad_enabled};
    entry e = {statement, item, GW_NEVER, GW_NEVER};
    run->frame->node = expression;
    gw_guard ordinary =
        gw_py_restrict(run, gw_py_where(run, gw_py_each(run, d.manager, is_generator, NULL), GW_PY_TRUE));
    gw_py_each(run, d.manager, run_generator, &e);
    gw_guard finished = GW_PY_PATH(run);
    GW_PY_PATH(run) = run->sim.stopped ? GW_NEVER : ordinary;
    if (GW_PY_PATH(run) != GW_NEVER) {
        gw_value value = gw_py_each(run, d.manager, enter, NULL);
        gw_guard entered = GW_PY_PATH(run);
        run_inside(run, &e, value);
        gw_py_finally(run, entered, leave_all, &d);
    }
    gw_py_rejoin(run, finished);
}

void gw_py_execute_with(gw_py_run *run, const gw_py_node *statement) {
    enter_from(run, statement, 1);
}
