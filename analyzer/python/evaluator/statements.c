#include "analyzer/python/evaluator/evaluate.h"

static void leave(gw_py_run *run, gw_guard *destination) {
    *destination = gw_or(GW_PY_GUARDS(run), *destination, GW_PY_PATH(run));
    GW_PY_PATH(run) = GW_NEVER;
}

static void execute_return(gw_py_run *run, const gw_py_node *statement) {
    gw_py_frame *frame = run->frame;
    gw_value value = gw_py_evaluate(run, gw_py_child(statement, 0));
    if (GW_PY_PATH(run) != GW_NEVER) {
        bool is_first = frame->returned == GW_NEVER;
        frame->result = is_first ? value : gw_choose(GW_PY_SPACE(run), GW_PY_PATH(run), value, frame->result);
        leave(run, &frame->returned);
    }
}

static bool ends_by_raising(const gw_py_node *block) {
    return block->count && gw_py_child(block, block->count - 1)->kind == GW_PY_RAISE;
}

static bool is_equality(const gw_py_node *test) {
    return test->kind == GW_PY_COMPARE && gw_py_child(gw_py_child(test, 0), 0)->detail == GW_PY_EQUAL;
}

/* Checks of shapes and the like are taken to pass: each would otherwise weigh on the guards for the rest of the run. */
static bool is_check_of_data(const gw_py_run *run, uint32_t outcomes_before) {
    return outcomes_before != run->outcomes && (run->sim.forward || !gw_py_follows_both_ways(run));
}

static void execute_if(gw_py_run *run, const gw_py_node *statement) {
    uint32_t outcomes = run->outcomes;
    gw_guard holds = gw_py_truth(run, gw_py_evaluate(run, gw_py_child(statement, 0)));
    if (is_check_of_data(run, outcomes) && ends_by_raising(gw_py_child(statement, 1))) {
        holds = GW_NEVER;
    } else if (is_check_of_data(run, outcomes) && ends_by_raising(gw_py_child(statement, 2)) &&
               !is_equality(gw_py_child(statement, 0))) {
        holds = GW_ALWAYS;
    }
    gw_guard otherwise = gw_py_restrict(run, holds);
    gw_py_execute_block(run, gw_py_child(statement, 1));
    gw_guard taken = GW_PY_PATH(run);
    GW_PY_PATH(run) = otherwise;
    gw_py_execute_block(run, gw_py_child(statement, 2));
    gw_py_rejoin(run, taken);
}

/* An assertion rules out combinations of options. One that would fail on all paths more likely shows a gap in the
 * analysis than in the program, unless it is a plain `assert False`. */
static void execute_assert(gw_py_run *run, const gw_py_node *statement) {
    const gw_py_node *test = gw_py_child(statement, 0);
    uint32_t outcomes = run->outcomes;
    gw_guard holds = gw_py_truth(run, gw_py_evaluate(run, test));
    bool is_plain = test->kind == GW_PY_BOOLEAN || test->kind == GW_PY_INTEGER;
    if (is_check_of_data(run, outcomes) ||
        (holds == GW_NEVER && !is_plain && !gw_py_is_awaited(run, "AssertionError"))) {
        return;
    }
    gw_guard others = gw_py_restrict(run, gw_not(GW_PY_GUARDS(run), holds));
    gw_py_raise(run, gw_py_builtin(run, "AssertionError"));
    gw_py_rejoin(run, others);
}

static void execute_raise(gw_py_run *run, const gw_py_node *statement) {
    const gw_py_node *exception = gw_py_child(statement, 0);
    /* What the message says does not matter, and making it may be costly. */
    const gw_py_node *class_ = exception->kind == GW_PY_CALL ? gw_py_child(exception, 0) : exception;
    gw_value value = gw_py_is_written(class_) ? gw_py_evaluate(run, class_) : gw_py_builtin(run, "Exception");
    run->frame->node = statement;
    gw_py_raise(run, value);
}

static void declare_outside(gw_py_run *run, const gw_py_node *statement) {
    gw_py_scope *scope = run->frame->scope;
    for (uint32_t i = 0; scope->outer && i < statement->count; i++) {
        gw_value name = gw_py_text(gw_py_child(statement, i)->text);
        *gw_py_slot(run, &scope->outside, name) = gw_py_bool(statement->kind == GW_PY_GLOBAL);
    }
}

static void execute_assign(gw_py_run *run, const gw_py_node *statement) {
    gw_value value = gw_py_evaluate(run, gw_py_child(statement, 0));
    for (uint32_t i = 1; i < statement->count; i++) {
        gw_py_assign(run, gw_py_child(statement, i), value);
    }
}

void gw_py_execute(gw_py_run *run, const gw_py_node *statement) {
    run->frame->statement = run->frame->node = statement;
    run->frame->first_outcome = run->outcomes;
    switch (statement->kind) {
    case GW_PY_EXPRESSION:
        gw_py_evaluate(run, gw_py_child(statement, 0));
        break;
    case GW_PY_ASSIGN:
        execute_assign(run, statement);
        break;
    case GW_PY_AUGMENT:
        gw_py_execute_augment(run, statement);
        break;
    case GW_PY_ANNOTATE:
        gw_py_execute_annotate(run, statement);
        break;
    case GW_PY_RETURN:
        execute_return(run, statement);
        break;
    case GW_PY_IF:
        execute_if(run, statement);
        break;
    case GW_PY_FOR:
        gw_py_execute_for(run, statement);
        break;
    case GW_PY_WHILE:
        gw_py_execute_while(run, statement);
        break;
    case GW_PY_BREAK:
    case GW_PY_CONTINUE:
        leave(run, statement->kind == GW_PY_BREAK ? &run->frame->broken : &run->frame->continued);
        break;
    case GW_PY_DEF:
    case GW_PY_ASYNC_DEF:
    case GW_PY_CLASS:
        gw_py_execute_definition(run, statement);
        break;
    case GW_PY_WITH:
        gw_py_execute_with(run, statement);
        break;
    case GW_PY_TRY:
    case GW_PY_TRY_STAR:
        gw_py_execute_try(run, statement);
        break;
    case GW_PY_RAISE:
        execute_raise(run, statement);
        break;
    case GW_PY_ASSERT:
        execute_assert(run, statement);
        break;
    case GW_PY_IMPORT:
    case GW_PY_IMPORT_FROM:
        gw_py_execute_import(run, statement);
        break;
    case GW_PY_GLOBAL:
    case GW_PY_NONLOCAL:
        declare_outside(run, statement);
        break;
    case GW_PY_DELETE:
        for (uint32_t i = 0; i < statement->count; i++) {
            gw_py_delete(run, gw_py_child(statement, i));
        }
        break;
    case GW_PY_MATCH:
        gw_py_execute_match(run, statement);
        break;
    default:
        break;
    }
}

void gw_py_execute_block(gw_py_run *run, const gw_py_node *block) {
    for (uint32_t i = 0; i < block->count && GW_PY_PATH(run) != GW_NEVER && gw_py_may_go_on(run); i++) {
        const gw_py_node *statement = gw_py_child(block, i);
        if (run->frame->scope->outer || !gw_py_defer(run, statement)) {
            gw_py_execute(run, statement);
        }
    }
}
