#include "analyzer/c/control/summary.h"

#include "analyzer/c/control/call.h"
#include "analyzer/training/collective.h"

typedef struct {
    size_t argument;
    int64_t begin, end; /* from where it points */
} written_range;

struct gw_summary {
    written_range *ranges;
    uint32_t count;
    bool differs_by_rank; /* its result */
};

typedef struct {
    gw_cell *cells;
    uint32_t count;
} snapshot;

static void add_written(gw_space *space, gw_summary *summary, written_range range) {
    written_range *last = summary->count ? &summary->ranges[summary->count - 1] : NULL;
    if (last && last->argument == range.argument && last->begin <= range.begin && range.begin <= last->end) {
        last->end = MAX(last->end, range.end);
    } else {
        GW_APPEND(&space->arena, summary->ranges, summary->count, range);
    }
}

/* Both lists of cells are in order of offset. */
static void add_changes(gw_space *space, gw_summary *summary, size_t argument, gw_value address, snapshot before) {
    const gw_cell *now = address.object->cells;
    uint32_t count = address.object->cell_count;
    for (uint32_t old = 0, kept = 0; old < before.count || kept < count;) {
        bool was = old < before.count && (kept == count || before.cells[old].offset <= now[kept].offset);
        bool is = kept < count && (old == before.count || now[kept].offset <= before.cells[old].offset);
        const gw_cell *cell = is ? &now[kept] : &before.cells[old];
        if (!was || !is || !gw_same_value(before.cells[old].value, cell->value)) {
            int64_t begin = cell->offset - address.number;
            add_written(space, summary, (written_range){argument, begin, begin + gw_access_size(cell->access)});
        }
        old += was;
        kept += is;
    }
}

gw_value gw_call_and_summarize(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    g_autofree snapshot *before = g_new0(snapshot, call->count);
    for (size_t i = 0; i < call->count; i++) {
        if (call->arguments[i].kind == GW_VALUE_ADDRESS) {
            const gw_object *object = call->arguments[i].object;
            before[i] = (snapshot){g_memdup2(object->cells, object->cell_count * sizeof(gw_cell)), object->cell_count};
        }
    }
    gw_value result = gw_call_defined(machine, call);
    gw_summary *summary = call->callee->state.summary = GW_NEW(&space->arena, gw_summary);
    summary->differs_by_rank = gw_depends_on_rank(&machine->sim, result);
    for (size_t i = 0; i < call->count; i++) {
        if (call->arguments[i].kind == GW_VALUE_ADDRESS) {
            add_changes(space, summary, i, call->arguments[i], before[i]);
        } else if (!gw_is_number(call->arguments[i])) {
            add_written(space, summary, (written_range){i, 0, GW_WHOLE_OBJECT});
        }
        g_free(before[i].cells);
    }
    return result;
}

gw_value gw_call_summary(gw_machine *machine, const gw_invocation *call) {
    gw_space *space = &machine->sim.space;
    const gw_summary *summary = call->callee->state.summary;
    for (uint32_t i = 0; i < summary->count; i++) {
        written_range range = summary->ranges[i];
        if (range.argument < call->count) {
            gw_forget_numbers(space, gw_offset(space, call->arguments[range.argument], range.begin),
                              range.end - range.begin);
        }
    }
    space->cost += summary->count;
    return gw_unknown_result(machine, call, summary->differs_by_rank);
}
