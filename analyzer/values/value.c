/* After `x = 1; if (p) x = 2; if (q) x = 3;`, x is the chain "3 where q, else 2 where p, else 1". An assignment only
 * puts a link in front. A reader walks the chain with the current paths, and gets the alternatives that they allow,
 * with disjoint guards. */
#include "analyzer/values/value.h"

enum { TIDY_EVERY = 4, DEEPEST_TIDIED = 16, COSTLY_TIDYING = 20000 };

static gw_value new_choice(gw_space *space, gw_choice content) {
    gw_choice *choice = GW_NEW(&space->arena, gw_choice);
    *choice = content;
    return gw_reference(GW_VALUE_CHOICE, choice);
}

static uint16_t depth_of(gw_value value) {
    return value.kind == GW_VALUE_CHOICE ? value.choice->depth : 0;
}

gw_value gw_choose(gw_space *space, gw_guard guard, gw_value then, gw_value otherwise) {
    if (otherwise.kind == GW_VALUE_CHOICE && otherwise.choice->guard == guard) {
        otherwise = otherwise.choice->otherwise;
    }
    if (guard == GW_ALWAYS || gw_same_value(then, otherwise)) {
        return then;
    }
    if (guard == GW_NEVER) {
        return otherwise;
    }
    uint16_t depth = (uint16_t)MIN(depth_of(otherwise) + 1, UINT16_MAX);
    return new_choice(space, (gw_choice){guard, GW_CHOICE_FIRST_MATCH, depth, then, otherwise});
}

gw_value gw_flag_value(gw_space *space, gw_guard guard) {
    gw_guard set = gw_on_path(space, guard);
    return set == space->path ? gw_int(1) : gw_choose(space, set, gw_int(1), gw_int(0));
}

gw_value gw_narrow_choice(gw_space *space, gw_value value) {
    while (value.kind == GW_VALUE_CHOICE) {
        gw_guard taken = gw_on_path(space, value.choice->guard);
        if (taken != space->path && taken != GW_NEVER) {
            break;
        }
        value = taken == GW_NEVER ? value.choice->otherwise : value.choice->then;
    }
    return value;
}

static void add_plain(gw_space *space, gw_alternatives *alternatives, gw_guard guard, gw_value value) {
    size_t at = 0;
    while (at < alternatives->count && !gw_same_value(alternatives->items[at].value, value)) {
        at++;
    }
    if (at == GW_MAX_ALTERNATIVES) {
        alternatives->items[--at].value = gw_unknown(space);
    } else if (at == alternatives->count) {
        alternatives->items[alternatives->count++] = (gw_alternative){GW_NEVER, value};
    }
    alternatives->items[at].guard = gw_or(&space->guards, alternatives->items[at].guard, guard);
}

void gw_alternatives_add(gw_space *space, gw_alternatives *alternatives, gw_guard guard, gw_value value) {
    for (; value.kind == GW_VALUE_CHOICE && guard != GW_NEVER; value = value.choice->otherwise) {
        gw_guard taken = gw_and(&space->guards, guard, value.choice->guard);
        if (taken != GW_NEVER) {
            gw_alternatives_add(space, alternatives, taken, value.choice->then);
        }
        if (value.choice->kind == GW_CHOICE_LAST_PART || taken == guard) {
            return;
        }
        guard = value.choice->kind == GW_CHOICE_PART ? guard : gw_without(&space->guards, guard, taken);
        space->cost++;
    }
    if (guard != GW_NEVER) {
        add_plain(space, alternatives, guard, value);
    }
}

/* The last part also takes the paths outside `domain`. */
static gw_value join_within(gw_space *space, const gw_alternatives *alternatives, gw_guard domain) {
    if (alternatives->count < 2) {
        return alternatives->count ? alternatives->items[0].value : gw_int(0);
    }
    gw_alternative last = alternatives->items[alternatives->count - 1];
    gw_guard rest = gw_guard_select(&space->guards, domain, last.guard, GW_ALWAYS);
    gw_value joined = new_choice(space, (gw_choice){rest, GW_CHOICE_LAST_PART, 0, last.value, last.value});
    for (size_t i = alternatives->count - 1; i-- > 0;) {
        const gw_alternative *item = &alternatives->items[i];
        joined = new_choice(space, (gw_choice){item->guard, GW_CHOICE_PART, 0, item->value, joined});
    }
    return joined;
}

gw_value gw_alternatives_join(gw_space *space, const gw_alternatives *alternatives) {
    return join_within(space, alternatives, space->path);
}

/* Now and then the list becomes a partition, so that many conditional assignments in a row stay cheap. That looks at
 * all paths, not only the current ones, which does not pay where the guards are large. */
gw_value gw_assign(gw_space *space, gw_value value, gw_value old, gw_guard alive) {
    gw_value assigned = gw_choose(space, space->path, value, old);
    uint16_t depth = depth_of(assigned);
    if (depth == depth_of(old) || depth == 0 || depth % TIDY_EVERY != 0 || depth > DEEPEST_TIDIED ||
        space->tidying_is_costly) {
        return assigned;
    }
    gw_alternatives all;
    all.count = 0;
    uint64_t work = space->guards.work;
    gw_alternatives_add(space, &all, alive, assigned);
    space->tidying_is_costly = space->guards.work - work > COSTLY_TIDYING;
    return all.count < GW_MAX_ALTERNATIVES ? join_within(space, &all, alive) : assigned;
}

static gw_value visit_alternatives(gw_space *space, gw_value value, gw_visit_fn *visit, void *context) {
    gw_alternatives alternatives;
    gw_alternatives results;
    gw_alternatives_of(space, value, &alternatives);
    results.count = 0;
    gw_guard path = space->path;
    gw_guard ended = GW_NEVER;
    for (size_t i = 0; i < alternatives.count; i++) {
        space->path = alternatives.items[i].guard;
        gw_value result = visit(context, alternatives.items[i].value);
        gw_alternatives_add(space, &results, space->path, result);
        ended = gw_or(&space->guards, ended, gw_without(&space->guards, alternatives.items[i].guard, space->path));
    }
    space->path = gw_without(&space->guards, path, ended);
    return gw_alternatives_join(space, &results);
}

gw_value gw_for_each(gw_space *space, gw_value value, gw_visit_fn *visit, void *context) {
    if (space->path == GW_NEVER) {
        return gw_int(0);
    }
    value = gw_narrow(space, value);
    return value.kind == GW_VALUE_CHOICE ? visit_alternatives(space, value, visit, context) : visit(context, value);
}

static gw_value keep(void *context, gw_value value) {
    (void)context;
    return value;
}

gw_value gw_simplify(gw_space *space, gw_value value) {
    return value.kind == GW_VALUE_CHOICE ? gw_for_each(space, value, keep, NULL) : value;
}

gw_guard gw_differs_by_rank(gw_space *space, gw_value value) {
    if (value.kind != GW_VALUE_CHOICE) {
        return gw_is_by_rank(value) || value.is_shard ? space->path : GW_NEVER;
    }
    gw_alternatives all;
    gw_alternatives_of(space, value, &all);
    gw_guard differs = GW_NEVER;
    for (size_t i = 0; i < all.count; i++) {
        gw_alternative one = all.items[i];
        if (gw_is_by_rank(one.value) || one.value.is_shard) {
            differs = gw_or(&space->guards, differs, one.guard);
        } else if (one.value.kind <= GW_VALUE_TEXT) {
            gw_guard elsewhere = gw_on_path(space, gw_for_some_rank(space, one.guard));
            differs = gw_or(&space->guards, differs, gw_without(&space->guards, elsewhere, one.guard));
        }
    }
    return differs;
}
