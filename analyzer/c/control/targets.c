/* In `void parse(options *o) { if (o->verbose) log(); o->epochs = 9; }`, the one target is the bytes of `epochs` behind
 * the first parameter. So when `parse` is stepped over, `verbose` keeps its value. */
#include "analyzer/c/control/targets.h"

#include "analyzer/c/ir/validate.h"
#include "analyzer/c/memory/memory.h"

enum { MAX_TARGETS = 256, MAX_NESTING = 256 };

/* What a register holds, as far as that is known. */
typedef struct {
    enum { NOTHING, CONSTANT, FUNCTION, SCALAR_LOCAL, EXACT, SOMEWHERE_IN, LOADED_FROM } kind;
    gw_target range; /* EXACT is the address of its start. For FUNCTION, `global` is the function */
} origin;

typedef struct {
    gw_linker *linker;
    const gw_symbol *symbol;
    gw_targets *targets;
    origin *origins;
    bool is_loop, in_prologue;
    uint32_t parameter_count;
    unsigned nesting;
} scan;

static const gw_targets *targets_of(gw_linker *linker, gw_symbol *function, unsigned nesting);

static bool covers(const gw_target *a, const gw_target *b) {
    return a->global == b->global && a->local == b->local && a->in_pointee == b->in_pointee && a->begin <= b->begin &&
           a->end >= b->end && a->itself >= b->itself && a->beyond >= b->beyond && a->is_kept >= b->is_kept &&
           a->gets_constant <= b->gets_constant && a->in_prologue <= b->in_prologue;
}

static void add_target(scan *s, gw_target target) {
    bool outlives_call = target.global || (target.in_pointee && target.local < s->parameter_count);
    if (!outlives_call && !s->is_loop) {
        return;
    }
    target.in_prologue = s->in_prologue && !target.is_kept;
    if (s->targets->count >= MAX_TARGETS) {
        target = (gw_target){target.global,  target.local,   target.in_pointee, .end = GW_WHOLE_OBJECT,
                             .itself = true, .beyond = true, .is_kept = true};
    }
    for (uint32_t i = 0; i < s->targets->count; i++) {
        if (covers(&s->targets->items[i], &target)) {
            return;
        }
    }
    GW_APPEND(&s->linker->arena, s->targets->items, s->targets->count, target);
}

static bool is_place(origin held) {
    return held.kind > FUNCTION;
}

static bool is_modest(int64_t bytes) {
    return bytes >= 0 && bytes <= INT32_MAX;
}

/* The part of an exact address's range from `begin` to `end` bytes after it. */
static origin narrowed(origin from, int64_t begin, int64_t end) {
    if (from.kind == CONSTANT) {
        from.kind = NOTHING;
    } else if (from.kind == EXACT && is_modest(begin) && is_modest(from.range.begin)) {
        from.range.end = is_modest(end) ? MIN(from.range.end, from.range.begin + end) : from.range.end;
        from.range.begin += begin;
    } else if (from.kind == EXACT) {
        from.kind = SOMEWHERE_IN;
    }
    return from;
}

/* `how` is relative to the address in the register. */
static void add_write(scan *s, uint32_t address, gw_target how) {
    origin at = address == GW_IR_NONE ? (origin){NOTHING} : narrowed(s->origins[address], how.begin, how.end);
    if (at.kind == SCALAR_LOCAL) { /* it may go on to point elsewhere in the same object */
        add_target(s, (gw_target){.local = at.range.local,
                                  .end = how.end,
                                  .itself = true,
                                  .is_kept = how.is_kept,
                                  .gets_constant = how.gets_constant});
        at.kind = SOMEWHERE_IN;
        how.itself = how.beyond = how.is_kept = true;
    }
    if (is_place(at)) {
        at.range.itself = how.itself && at.kind != LOADED_FROM;
        at.range.beyond = how.beyond || at.kind == LOADED_FROM;
        at.range.is_kept = how.is_kept;
        at.range.gets_constant = how.gets_constant;
        add_target(s, at.range);
    }
}

static void add_escape(scan *s, uint32_t address, bool is_kept) {
    add_write(s, address, (gw_target){.end = GW_WHOLE_OBJECT, .itself = true, .beyond = true, .is_kept = is_kept});
}

static void add_call(scan *s, const gw_ir_call *call) {
    origin callee = s->origins[call->callee];
    const gw_ir_function *body = callee.kind == FUNCTION ? gw_symbol_function(callee.range.global) : NULL;
    const gw_targets *inner = body ? targets_of(s->linker, callee.range.global, s->nesting + 1) : NULL;
    bool is_system = callee.kind == FUNCTION && (callee.range.global->form->flags & GW_IR_SYMBOL_SYSTEM);
    for (uint32_t i = 0; i < call->argument_count; i++) {
        const gw_ir_argument *argument = &s->symbol->unit->arguments[call->first_argument + i];
        if ((argument->flags & GW_IR_ARGUMENT_READ_ONLY) || argument->size != 0) {
            continue;
        }
        if (!inner || i >= body->parameter_count) {
            add_escape(s, argument->value, !is_system);
        }
        for (uint32_t j = 0; inner && j < inner->count; j++) {
            if (!inner->items[j].global && inner->items[j].local == i) {
                add_write(s, argument->value, inner->items[j]);
            }
        }
    }
    add_write(s, call->result_address, (gw_target){.end = call->result_size, .itself = true});
}

static origin loaded_from(origin address) {
    if (address.kind == SCALAR_LOCAL) {
        return (origin){EXACT, address.range};
    }
    return is_place(address) ? (origin){LOADED_FROM, narrowed(address, 0, sizeof(void *)).range} : (origin){NOTHING};
}

static origin origin_of_result(const scan *s, const gw_ir_instruction *at) {
    const gw_ir_function *function = gw_symbol_function(s->symbol);
    switch (at->opcode) {
    case GW_IR_LOCAL: {
        bool is_scalar = !s->symbol->unit->locals[function->first_local + at->imm].aggregate;
        return (origin){is_scalar ? SCALAR_LOCAL : EXACT,
                        {.local = (uint32_t)at->imm, .in_pointee = is_scalar, .end = GW_WHOLE_OBJECT}};
    }
    case GW_IR_SYMBOL: {
        gw_symbol *symbol = gw_linker_find(s->linker, (gw_definition){s->symbol->definition.unit, (uint32_t)at->imm});
        return (origin){symbol->form->flags & GW_IR_SYMBOL_FUNCTION ? FUNCTION : EXACT,
                        {.global = symbol, .end = GW_WHOLE_OBJECT}};
    }
    case GW_IR_INT:
    case GW_IR_FLOAT:
    case GW_IR_STRING:
        return (origin){.kind = CONSTANT};
    case GW_IR_LOAD:
        return at->type == GW_TYPE_ADDRESS ? loaded_from(s->origins[at->a]) : (origin){NOTHING};
    case GW_IR_CONVERT:
        return s->origins[at->a];
    case GW_IR_OFFSET:
        return narrowed(s->origins[at->a], at->imm, GW_WHOLE_OBJECT);
    case GW_IR_MEMBER:
        return narrowed(s->origins[at->a], 0, at->imm);
    case GW_IR_INDEX:
        return narrowed(s->origins[at->a], -1, GW_WHOLE_OBJECT);
    default:
        return (origin){NOTHING};
    }
}

static void scan_instruction(scan *s, const gw_ir_instruction *at) {
    if (at->opcode == GW_IR_STORE) {
        bool is_constant = s->origins[at->b].kind == CONSTANT || s->origins[at->b].kind == FUNCTION;
        int64_t size = gw_access_size((gw_access){at->type, at->bit});
        add_write(s, at->a, (gw_target){.end = size, .itself = true, .gets_constant = is_constant});
        add_escape(s, at->b, true);
    } else if (at->opcode == GW_IR_COPY || at->opcode == GW_IR_ZERO || at->opcode == GW_IR_FORGET) {
        add_write(s, at->a, (gw_target){.end = at->imm, .itself = true});
    } else if (at->opcode == GW_IR_MOVE || (at->opcode == GW_IR_RETURN && at->imm == 0)) {
        add_escape(s, at->a, true); /* a move joins the arms of a condition */
    } else if (at->opcode == GW_IR_CALL) {
        add_call(s, &s->symbol->unit->calls[at->imm]);
    }
    if (gw_ir_writes_register(at)) {
        s->origins[at->dst] = origin_of_result(s, at);
    }
}

static const gw_targets *scan_passage(gw_linker *linker, gw_passage passage, bool is_loop, unsigned nesting) {
    const gw_code *code = gw_symbol_code(linker, passage.function);
    gw_targets *targets = GW_NEW(&linker->arena, gw_targets);
    if (!code) {
        return targets;
    }
    g_autofree origin *origins = g_new0(origin, code->function->register_count + 1);
    scan s = {linker, passage.function, targets, origins, is_loop, false, code->function->parameter_count, nesting};
    for (uint32_t i = passage.first; i < passage.end; i++) {
        s.in_prologue = i < code->prologue;
        scan_instruction(&s, &code->instructions[i]);
    }
    return targets;
}

/* NULL within recursion, where the caller takes every argument to be written. */
static const gw_targets *targets_of(gw_linker *linker, gw_symbol *function, unsigned nesting) {
    if (!function->reach.targets && !function->reach.is_being_scanned && nesting <= MAX_NESTING) {
        function->reach.is_being_scanned = true;
        function->reach.targets = scan_passage(linker, gw_whole_function(function), false, nesting);
        function->reach.is_being_scanned = false;
    }
    return function->reach.targets;
}

const gw_targets *gw_symbol_targets(gw_linker *linker, gw_symbol *function) {
    return targets_of(linker, function, 0);
}

const gw_targets *gw_loop_targets(gw_linker *linker, gw_passage loop) {
    return scan_passage(linker, loop, true, 0);
}
