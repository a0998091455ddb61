/* A tensor belongs to the scope that was innermost when it was made, and dies with it unless something holds it:
 *
 *     scope = gw_scope_begin(); h = gw_detach(out); gw_scope_end(scope); gw_add(x, h);
 *
 * A release is not followed, so a tensor that was once retained lives on. */
#include "analyzer/c/effects/scopes.h"

#include "analyzer/c/effects/effect.h"

typedef struct {
    gw_value outer;
    uint32_t serial;
    gw_guard ended;
    const gw_trail *end;
} scope;

typedef struct lifetime {
    gw_value scope;
    gw_guard held;
    const gw_trail *made;
    struct lifetime *base; /* which it holds in turn */
} lifetime;

gw_value gw_do_begin_scope(gw_effect_frame *frame, G_GNUC_UNUSED const gw_effect *effect) {
    gw_machine *machine = frame->machine;
    gw_space *space = &machine->sim.space;
    scope *opened = GW_NEW(&space->arena, scope);
    opened->serial = ++space->serial;
    opened->outer = gw_simplify(space, machine->scope);
    gw_value value = gw_reference(GW_VALUE_OBJECT, opened);
    machine->scope = gw_assign(space, value, machine->scope, GW_ALWAYS);
    return value;
}

/* Ends the open scopes from `innermost` outwards, as far as the one with this serial. */
static void end_from(gw_machine *machine, gw_value innermost, gw_guard paths, uint32_t serial) {
    gw_space *space = &machine->sim.space;
    g_autofree gw_alternatives *scopes = g_new(gw_alternatives, 1);
    scopes->count = 0;
    gw_alternatives_add(space, scopes, paths, innermost);
    for (size_t i = 0; i < scopes->count; i++) {
        scope *open = scopes->items[i].value.pointer;
        if (open && open->serial >= serial) {
            open->ended = gw_or(&space->guards, open->ended, scopes->items[i].guard);
            open->end = machine->sim.trail;
            end_from(machine, open->outer, scopes->items[i].guard, serial);
        }
    }
}

static gw_value end_one(void *context, gw_value value) {
    gw_machine *machine = context;
    gw_space *space = &machine->sim.space;
    if (value.kind == GW_VALUE_OBJECT) {
        scope *ending = value.pointer;
        end_from(machine, machine->scope, space->path, ending->serial);
        machine->scope = gw_assign(space, ending->outer, machine->scope, GW_ALWAYS);
    } else if (value.kind == GW_VALUE_UNKNOWN) { /* which scope is now the innermost is not known */
        machine->scope = gw_assign(space, gw_int(0), machine->scope, GW_ALWAYS);
    }
    return gw_int(0);
}

gw_value gw_do_end_scope(gw_effect_frame *frame, const gw_effect *effect) {
    return gw_for_each(&frame->machine->sim.space, gw_role_value(frame, effect, GW_ROLE_OF), end_one, frame->machine);
}

static lifetime *lifetime_of(gw_machine *machine, gw_sim_tensor *tensor) {
    if (!tensor->own) {
        tensor->own = GW_NEW(&machine->sim.space.arena, lifetime);
    }
    return tensor->own;
}

void gw_enter_scope(gw_machine *machine, gw_value result, uint32_t serial) {
    gw_space *space = &machine->sim.space;
    gw_sim_tensor *tensor = result.kind == GW_VALUE_TENSOR ? result.pointer : NULL;
    if (!tensor || machine->scope.kind == GW_VALUE_INT || tensor->serial <= serial || tensor->storage->gradient_of) {
        return;
    }
    lifetime *life = lifetime_of(machine, tensor);
    if (!life->made) {
        life->scope = gw_narrow(space, machine->scope);
        life->made = machine->sim.trail;
    }
}

void gw_tie_lifetime(gw_machine *machine, gw_value result, gw_value source, bool may_be_same) {
    if (result.kind != GW_VALUE_TENSOR || source.kind != GW_VALUE_TENSOR) {
        gw_keep_alive(machine, source);
        gw_keep_alive(machine, may_be_same ? result : gw_int(0));
        return;
    }
    gw_sim_tensor *tensor = result.pointer;
    lifetime *of_source = lifetime_of(machine, source.pointer);
    if (may_be_same) {
        of_source->made = of_source->made ? of_source->made : machine->sim.trail;
        tensor->own = of_source;
    } else {
        lifetime_of(machine, tensor)->base = of_source;
    }
}

void gw_keep_alive(gw_machine *machine, gw_value tensor) {
    gw_alternatives all;
    gw_alternatives_of(&machine->sim.space, tensor, &all);
    for (size_t i = 0; i < all.count; i++) {
        const gw_sim_tensor *one = all.items[i].value.kind == GW_VALUE_TENSOR ? all.items[i].value.pointer : NULL;
        for (lifetime *life = one ? one->own : NULL; life; life = life->base) {
            life->held = gw_or(&machine->sim.space.guards, life->held, all.items[i].guard);
        }
    }
}

gw_value gw_do_retain(gw_effect_frame *frame, const gw_effect *effect) {
    gw_values tensors = gw_operands_values(frame, effect->roles[GW_ROLE_OF]);
    for (size_t i = 0; i < tensors.count; i++) {
        gw_keep_alive(frame->machine, tensors.items[i]);
    }
    return gw_int(0);
}

static void check_lifetime(gw_sim *sim, const lifetime *life, gw_guard paths) {
    gw_guards *guards = &sim->space.guards;
    gw_alternatives scopes;
    scopes.count = 0;
    gw_alternatives_add(&sim->space, &scopes, gw_without(guards, paths, life->held), life->scope);
    for (size_t i = 0; i < scopes.count; i++) {
        const scope *owner = scopes.items[i].value.pointer;
        gw_guard is_dead = owner ? gw_and(guards, scopes.items[i].guard, owner->ended) : GW_NEVER;
        if (is_dead != GW_NEVER) {
            gw_sim_report(sim, is_dead,
                          (gw_sim_finding){.rule = GW_RULE_USE_AFTER_SCOPE,
                                           .write = sim->trail,
                                           .saved = life->made,
                                           .backward = owner->end,
                                           .what = life->made->callee});
        }
    }
}

void gw_check_alive(gw_machine *machine, gw_value value) {
    if (value.kind != GW_VALUE_TENSOR && value.kind != GW_VALUE_CHOICE) {
        return;
    }
    gw_alternatives all;
    gw_alternatives_of(&machine->sim.space, value, &all);
    for (size_t i = 0; i < all.count; i++) {
        const gw_sim_tensor *tensor = all.items[i].value.kind == GW_VALUE_TENSOR ? all.items[i].value.pointer : NULL;
        if (tensor && tensor->own) {
            check_lifetime(&machine->sim, tensor->own, all.items[i].guard);
        }
    }
}
