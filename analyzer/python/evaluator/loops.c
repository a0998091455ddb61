/* A loop that builds or runs layers is followed to its end. Training repeats itself, so a loop that makes a backward
 * is followed for its first iterations and, if it is counted, its last:
 *
 *     for step in range(1000):       # 0, 1, 2 and 999
 *         ...
 *         if (step + 1) % 100 == 0:  # true for 1 and 999
 *
 * So that periodic work is seen in so few iterations, operators.c makes every period two steps long. */
#include "analyzer/python/evaluator/loop.h"

enum {
    TRAINING_ITERATIONS = 3,
    FEW_ITERATIONS = 2, /* of epochs, and of loops over unknown data that do not train */
    SHORT_LIST = 8,     /* such as the phases of a GAN's step, none of which may be left out */
    MOST_COUNTED = 130,
    MOST_ITEMS = 4000,
    MOST_COUNTED_COST = 600 * 1000,
};

void gw_py_loop_begin(gw_py_run *run, gw_py_loop *loop) {
    *loop = (gw_py_loop){.outer = run->loop,
                         .cost = run->sim.space.cost,
                         .serial = ++run->sim.space.serial,
                         .backwards = run->backwards,
                         .forwards = run->forwards,
                         .training_loops = run->training_loops,
                         .first_extended = run->extended.count};
    run->loop = loop;
    gw_py_items_add(run, &run->extended, GW_ALWAYS, GW_PY_NONE); /* so that the next list is logged again */
}

bool gw_py_loop_trains(const gw_py_run *run, const gw_py_loop *loop) {
    return run->backwards != loop->backwards;
}

bool gw_py_counts_steps(const gw_py_run *run) {
    bool counts = false;
    for (const gw_py_loop *loop = run->loop; loop; loop = loop->outer) {
        counts |= loop->counts_steps || gw_py_loop_trains(run, loop);
    }
    return counts && !run->sim.forward;
}

void gw_py_note_comparison(gw_py_run *run, gw_value a, gw_value b) {
    if (a.kind != GW_VALUE_INT || b.kind != GW_VALUE_INT || a.number <= 0 || b.number <= 0 || run->sim.forward ||
        run->frame != gw_py_users_frame(run)) {
        return;
    }
    for (gw_py_loop *loop = run->loop; loop; loop = loop->outer) {
        loop->may_change = true;
    }
}

int64_t gw_py_exact_phase(const gw_py_run *run, int64_t count, int64_t period) {
    const gw_py_loop *loop = run->loop;
    if (loop->length != period) {
        return -1;
    }
    int64_t ahead = count - loop->iterations;
    if (ahead == loop->skipped || ahead == loop->skipped + 1) {
        return count % period;
    }
    return ahead == 0 || ahead == 1 ? (count + loop->skipped) % period : -1; /* a count that missed the jump */
}

bool gw_py_loop_has_run_enough(gw_py_run *run, const gw_py_loop *loop, gw_py_loop_kind kind) {
    int64_t done = loop->iterations;
    if (GW_PY_PATH(run) == GW_NEVER || !gw_py_may_go_on(run)) {
        return true;
    }
    if (kind == GW_PY_OVER_ITEMS) {
        return done >= (gw_py_loop_trains(run, loop) ? SHORT_LIST : MOST_ITEMS);
    }
    if (gw_py_loop_trains(run, loop)) {
        return done - loop->idle >=
               (run->training_loops != loop->training_loops ? FEW_ITERATIONS : TRAINING_ITERATIONS);
    }
    if (done < loop->patience) {
        return false;
    }
    if (kind == GW_PY_OF_UNKNOWN_LENGTH || run->forwards != loop->forwards || run->setup.samples_loops) {
        return done >= FEW_ITERATIONS;
    }
    return done >= MOST_COUNTED || (done >= FEW_ITERATIONS && run->sim.space.cost - loop->cost > MOST_COUNTED_COST);
}

static void count_iteration(const gw_py_run *run, gw_py_loop *loop) {
    loop->iterations++;
    loop->idle += loop->patience && !gw_py_loop_trains(run, loop);
}

void gw_py_loop_take(gw_py_run *run, gw_py_loop *loop, gw_py_consumer consumer, gw_guard guard, gw_value element) {
    gw_guard others = gw_py_restrict(run, guard);
    if (GW_PY_PATH(run) != GW_NEVER) {
        consumer.take(run, element, consumer.context);
        count_iteration(run, loop);
        run->sim.space.cost++;
    }
    gw_py_rejoin(run, others);
}

/* A program may synchronise only in the last iteration, and find that out in a way that the analysis cannot follow. */
static void doubt_unreduced(gw_py_run *run, const gw_py_loop *loop) {
    gw_guard excused = gw_without(GW_PY_GUARDS(run), GW_PY_PATH(run), run->sim.guess);
    for (guint i = 0; i < run->sim.wrappers->len; i++) {
        const gw_sim_module *wrapper = run->sim.wrappers->pdata[i];
        bool may_reduce = loop->may_change || wrapper->ddp.reduced_at > loop->serial;
        for (guint j = 0; may_reduce && j < wrapper->ddp.parameters->len; j++) {
            gw_sim_tensor *parameter = g_array_index(wrapper->ddp.parameters, gw_sim_part, j).pointer;
            gw_guard left = gw_without(GW_PY_GUARDS(run), parameter->unreduced, excused);
            if (left != parameter->unreduced) {
                run->sim.depends_on[GW_RULE_UNREDUCED_GRADIENTS] = "iterations of a loop that were not followed";
            }
            parameter->unreduced = left;
        }
    }
}

void gw_py_loop_end(gw_py_run *run, gw_py_loop *loop, bool ran_all) {
    gw_py_items *log = &run->extended;
    uint32_t kept = loop->first_extended;
    for (uint32_t i = loop->first_extended; i < log->count; i++) {
        gw_py_object *list = log->items[i].value.pointer;
        if (!list || list->serial > loop->serial) {
            continue;
        }
        const gw_py_items *items = &list->list.items;
        if (!ran_all && !list->list.filler && items->count) {
            gw_py_leave_open(run, list, items->items[items->count - 1].value);
        }
        log->items[kept++] = log->items[i];
    }
    if (!ran_all && run->sim.forward) {
        gw_sim_leave_out(&run->sim);
    }
    if (!ran_all && !loop->saw_last && gw_py_loop_trains(run, loop)) {
        doubt_unreduced(run, loop);
    }
    if (!ran_all && loop->takes_turns && gw_py_loop_trains(run, loop)) {
        gw_py_doubt_pairing(run, "how the ranks share out the iterations of a loop");
    }
    run->loop = loop->outer;
    log->count = run->loop ? kept : 0;
    run->training_loops += gw_py_loop_trains(run, loop) && loop->iterations > 1 && !ran_all;
}

static void run_body(gw_py_run *run, const gw_py_node *statement) {
    gw_py_frame *frame = run->frame;
    gw_guard outer_continued = frame->continued;
    frame->continued = GW_NEVER;
    gw_py_execute_block(run, gw_py_child(statement, 1));
    gw_py_rejoin(run, frame->continued);
    frame->continued = outer_continued;
    frame->statement = statement;
    frame->first_outcome = run->outcomes;
    frame->node = gw_py_child(statement, 0);
}

static void finish(gw_py_run *run, const gw_py_node *statement, gw_guard outer_broken) {
    gw_guard broken = run->frame->broken;
    run->frame->broken = outer_broken;
    gw_py_execute_block(run, gw_py_child(statement, 2));
    gw_py_rejoin(run, broken);
}

static void run_iteration(gw_py_run *run, gw_value element, void *statement) {
    gw_py_assign(run, gw_py_child(statement, 3), element);
    run_body(run, statement);
}

void gw_py_execute_for(gw_py_run *run, const gw_py_node *statement) {
    gw_guard outer_broken = run->frame->broken;
    run->frame->broken = GW_NEVER;
    gw_value iterable = gw_py_evaluate(run, gw_py_child(statement, 0));
    run->frame->node = gw_py_child(statement, 0);
    gw_py_iterate(run, iterable, (gw_py_consumer){run_iteration, (void *)statement});
    finish(run, statement, outer_broken);
}

void gw_py_execute_while(gw_py_run *run, const gw_py_node *statement) {
    gw_guard outer_broken = run->frame->broken;
    run->frame->broken = GW_NEVER;
    gw_py_loop loop;
    gw_py_loop_begin(run, &loop);
    loop.may_change = loop.is_long = true;
    uint32_t outcomes = run->outcomes;
    gw_guard entered = GW_PY_PATH(run);
    gw_guard ended = GW_NEVER;
    for (;; count_iteration(run, &loop)) {
        gw_guard goes_on = gw_py_truth(run, gw_py_evaluate(run, gw_py_child(statement, 0)));
        ended = gw_or(GW_PY_GUARDS(run), ended, gw_py_restrict(run, goes_on));
        bool is_known = run->outcomes == outcomes || (GW_PY_PATH(run) == entered && gw_py_follows_both_ways(run));
        if (gw_py_loop_has_run_enough(run, &loop, is_known ? GW_PY_COUNTED : GW_PY_OF_UNKNOWN_LENGTH)) {
            break;
        }
        run_body(run, statement);
    }
    gw_py_loop_end(run, &loop, GW_PY_PATH(run) == GW_NEVER);
    gw_py_rejoin(run, ended);
    finish(run, statement, outer_broken);
}
