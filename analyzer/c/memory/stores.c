#include "analyzer/c/memory/stores.h"

enum { MAX_SWEEPS = 64 };

static void add_sweep(gw_space *space, gw_loop_watch *watch, gw_sweep sweep) {
    for (uint32_t i = 0; i < watch->sweep_count; i++) {
        if (watch->sweeps[i].object == sweep.object && watch->sweeps[i].offset == sweep.offset) {
            return;
        }
    }
    if (watch->sweep_count < MAX_SWEEPS) {
        GW_APPEND(&space->arena, watch->sweeps, watch->sweep_count, sweep);
    }
}

/* NULL if the loop has it already, or it is younger than the loop. */
static gw_loop_variable *add_variable(gw_space *space, gw_object *object, int64_t offset, gw_access access,
                                      bool is_assigned) {
    gw_loop_watch *watch = space->watch;
    if (!watch || object->serial > watch->clock->serial) {
        return NULL;
    }
    for (uint32_t i = 0; i < watch->variable_count; i++) {
        gw_loop_variable *known = watch->variables[i];
        if (known->object == object && known->offset == offset && known->access.bit == access.bit) {
            known->is_assigned |= is_assigned;
            return NULL;
        }
    }
    space->cost += watch->variable_count / 8;
    gw_loop_variable *variable = GW_NEW(&space->arena, gw_loop_variable);
    *variable = (gw_loop_variable){.object = object, .offset = offset, .access = access, .is_assigned = is_assigned};
    GW_APPEND(&space->arena, watch->variables, watch->variable_count, variable);
    return variable;
}

void gw_watch_store(gw_space *space, gw_object *object, gw_value address, gw_access access) {
    const gw_trend *offset = address.trend;
    for (gw_loop_watch *watch = space->watch; watch && offset && offset->clock; watch = watch->outer) {
        offset = gw_trend_freeze(space, offset, watch->clock->serial + 1);
        if (offset->clock == watch->clock && object->serial < watch->clock->serial) {
            add_sweep(space, watch, (gw_sweep){object, offset, access, gw_extent_of(address)});
        }
    }
    gw_loop_variable *variable =
        address.trend ? NULL : add_variable(space, object, address.number, access, !space->is_adding);
    if (variable) {
        variable->before_loop = variable->previous = gw_object_read(space, object, address.number, access);
    }
}

void gw_watch_inherit(gw_space *space, const gw_loop_watch *inner) {
    for (uint32_t i = 0; i < inner->variable_count; i++) {
        const gw_loop_variable *written = inner->variables[i];
        gw_loop_variable *variable =
            add_variable(space, written->object, written->offset, written->access, written->is_assigned);
        if (variable) {
            variable->before_loop = variable->previous = written->before_loop;
        }
    }
}
