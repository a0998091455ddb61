#include "analyzer/values/guard.h"

#include <glib.h>

enum { FIRST_CAPACITY = 256 };

static uint32_t hash(uint32_t a, uint32_t b, uint32_t c) {
    uint64_t mixed =
        (a * UINT64_C(0x9e3779b97f4a7c15)) ^ (b * UINT64_C(0xc2b2ae3d27d4eb4f)) ^ (c * UINT64_C(0x165667b19e3779f9));
    return (uint32_t)(mixed >> 32);
}

static inline gw_guard *index_entry(const gw_guards *guards, gw_guard_node node) {
    uint32_t mask = 2 * guards->capacity - 1;
    for (uint32_t at = hash(node.variable, node.low, node.high) & mask;; at = (at + 1) & mask) {
        const gw_guard_node *found = &guards->nodes[guards->index[at]];
        if (guards->index[at] == GW_NEVER ||
            (found->variable == node.variable && found->low == node.low && found->high == node.high)) {
            return &guards->index[at];
        }
    }
}

static void resize(gw_guards *guards, uint32_t capacity) {
    guards->capacity = capacity;
    guards->nodes = g_renew(gw_guard_node, guards->nodes, capacity);
    g_free(guards->index);
    g_free(guards->memos);
    guards->index = g_new0(gw_guard, 2 * (size_t)capacity);
    guards->memos = g_new0(gw_guard_memo, capacity);
    for (gw_guard guard = GW_ALWAYS + 1; guard < guards->count; guard++) {
        *index_entry(guards, guards->nodes[guard]) = guard;
    }
}

void gw_guards_init(gw_guards *guards) {
    *guards = (gw_guards){.count = GW_ALWAYS + 1, .work_limit = GW_MAX_COST};
    resize(guards, FIRST_CAPACITY);
    guards->nodes[GW_NEVER] = guards->nodes[GW_ALWAYS] = (gw_guard_node){0};
}

void gw_guards_clear(gw_guards *guards) {
    g_free(guards->nodes);
    g_free(guards->index);
    g_free(guards->memos);
}

static gw_guard make_node(gw_guards *guards, gw_guard_node node) {
    if (node.low == node.high) {
        return node.low;
    }
    if (guards->count == GW_MAX_GUARD_NODES) {
        guards->exhausted = true;
        return GW_NEVER;
    }
    if (guards->count == guards->capacity) {
        resize(guards, 2 * guards->capacity);
    }
    gw_guard *entry = index_entry(guards, node);
    if (*entry == GW_NEVER) {
        *entry = guards->count++;
        guards->nodes[*entry] = node;
    }
    return *entry;
}

gw_guard gw_guard_variable(gw_guards *guards) {
    return make_node(guards, (gw_guard_node){++guards->variables, GW_NEVER, GW_ALWAYS});
}

static gw_guard_memo *memo_for(const gw_guards *guards, gw_guard condition, gw_guard then, gw_guard otherwise) {
    return &guards->memos[hash(condition, then, otherwise) & (guards->capacity - 1)];
}

static inline bool recall(const gw_guards *guards, gw_guard_memo *wanted) {
    const gw_guard_memo *memo = memo_for(guards, wanted->condition, wanted->then, wanted->otherwise);
    wanted->result = memo->result;
    return memo->condition == wanted->condition && memo->then == wanted->then && memo->otherwise == wanted->otherwise;
}

static gw_guard remember(gw_guards *guards, gw_guard_memo memo, gw_guard result) {
    memo.result = result;
    *memo_for(guards, memo.condition, memo.then, memo.otherwise) = memo;
    guards->exhausted |= ++guards->work > guards->work_limit;
    return result;
}

/* `guard` as a choice on `variable`, which is at its root or above it. */
static gw_guard_node split(const gw_guards *guards, gw_guard guard, uint32_t variable) {
    gw_guard_node node = guards->nodes[guard];
    return node.variable == variable ? node : (gw_guard_node){variable, guard, guard};
}

static gw_guard select_anew(gw_guards *guards, gw_guard condition, gw_guard then, gw_guard otherwise);

/* Most selections end here, so this part costs no call. "And" and "or" get one order of operands, to share a memo. */
__attribute__((always_inline)) static inline gw_guard select_guard(gw_guards *guards, gw_guard condition, gw_guard then,
                                                                   gw_guard otherwise) {
    if (condition <= GW_ALWAYS) {
        return condition == GW_ALWAYS ? then : otherwise;
    }
    then = then == condition ? GW_ALWAYS : then;
    otherwise = otherwise == condition ? GW_NEVER : otherwise;
    if (then == otherwise) {
        return then;
    }
    if (then == GW_ALWAYS && otherwise == GW_NEVER) {
        return condition;
    }
    gw_guard_memo memo = {condition, then, otherwise, GW_NEVER};
    if (otherwise == GW_NEVER && then > condition) {
        memo = (gw_guard_memo){then, condition, GW_NEVER, GW_NEVER};
    } else if (then == GW_ALWAYS && otherwise > condition) {
        memo = (gw_guard_memo){otherwise, GW_ALWAYS, condition, GW_NEVER};
    }
    return recall(guards, &memo) ? memo.result : select_anew(guards, memo.condition, memo.then, memo.otherwise);
}

static gw_guard select_anew(gw_guards *guards, gw_guard condition, gw_guard then, gw_guard otherwise) {
    if (guards->exhausted) {
        return otherwise;
    }
    const gw_guard_node *nodes = guards->nodes;
    uint32_t top = MAX(nodes[condition].variable, nodes[then].variable);
    top = MAX(top, nodes[otherwise].variable);
    gw_guard_node conditions = split(guards, condition, top);
    gw_guard_node thens = split(guards, then, top);
    gw_guard_node otherwises = split(guards, otherwise, top);
    gw_guard low = select_guard(guards, conditions.low, thens.low, otherwises.low);
    gw_guard high = select_guard(guards, conditions.high, thens.high, otherwises.high);
    gw_guard result = low == conditions.low && high == conditions.high ? condition
                      : low == thens.low && high == thens.high         ? then
                      : low == otherwises.low && high == otherwises.high
                          ? otherwise
                          : make_node(guards, (gw_guard_node){top, low, high});
    return remember(guards, (gw_guard_memo){condition, then, otherwise, GW_NEVER}, result);
}

gw_guard gw_guard_select(gw_guards *guards, gw_guard condition, gw_guard then, gw_guard otherwise) {
    return select_guard(guards, condition, then, otherwise);
}

gw_guard gw_guard_for_some(gw_guards *guards, gw_guard guard, gw_guard variable) {
    gw_guard_node node = guards->nodes[guard];
    uint32_t level = guards->nodes[variable].variable;
    if (node.variable < level || guards->exhausted) {
        return guard;
    }
    if (node.variable == level) {
        return gw_or(guards, node.low, node.high);
    }
    gw_guard_memo memo = {guard, variable, variable, GW_NEVER}; /* no selection has two equal arms */
    if (recall(guards, &memo)) {
        return memo.result;
    }
    gw_guard low = gw_guard_for_some(guards, node.low, variable);
    gw_guard high = gw_guard_for_some(guards, node.high, variable);
    return remember(guards, memo, make_node(guards, (gw_guard_node){node.variable, low, high}));
}

gw_guard gw_guard_sample(gw_guards *guards, gw_guard guard, uint32_t first, bool preferred) {
    g_autofree bool *is_forced = g_new0(bool, guards->variables + 1);
    while (guards->nodes[guard].variable >= first) {
        gw_guard_node node = guards->nodes[guard];
        is_forced[node.variable] = (preferred ? node.high : node.low) == GW_NEVER;
        guard = is_forced[node.variable] == preferred ? node.low : node.high;
    }
    gw_guard sample = GW_ALWAYS;
    for (uint32_t variable = first; variable <= guards->variables; variable++) {
        sample = make_node(guards, is_forced[variable] == preferred ? (gw_guard_node){variable, sample, GW_NEVER}
                                                                    : (gw_guard_node){variable, GW_NEVER, sample});
    }
    return sample;
}
