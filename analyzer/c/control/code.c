/* What is worked out once about a function: its jump targets, its loops, and which registers cross a jump. */
#include "analyzer/c/control/symbols.h"
#include "analyzer/c/ir/validate.h"

static size_t targets_of(const gw_ir_instruction *at, uint32_t targets[2]) {
    targets[0] = at->b;
    targets[1] = at->c;
    return at->opcode == GW_IR_BRANCH ? 2 : at->opcode == GW_IR_JUMP;
}

/* Sets ends[head] to one past the last jump back to it. Returns whether there is any. */
static bool find_targets(gw_code *code, uint32_t *ends) {
    bool loops = false;
    for (uint32_t i = 0; i < code->function->instruction_count; i++) {
        uint32_t targets[2];
        for (size_t j = targets_of(&code->instructions[i], targets); j-- > 0;) {
            code->is_target[targets[j]] = true;
            if (targets[j] <= i) {
                ends[targets[j]] = i + 1;
                loops = true;
            }
        }
    }
    return loops;
}

/* Loops made with goto may overlap; the one that starts first then grows to hold the other. */
static void nest_loops(gw_arena *arena, gw_code *code, const uint32_t *ends) {
    uint32_t count = code->function->instruction_count;
    code->loops = gw_arena_allocate(arena, count * sizeof(gw_loop *));
    gw_loop *current = NULL;
    for (uint32_t i = 0; i < count; i++) {
        while (current && current->last < i) {
            current = (gw_loop *)current->outer;
        }
        if (ends[i]) {
            gw_loop *loop = GW_NEW(arena, gw_loop);
            *loop =
                (gw_loop){.head = i, .last = ends[i] - 1, .outer = current, .opacities = GW_NEW(arena, gw_opacity *)};
            for (; current && current->last < loop->last; current = (gw_loop *)current->outer) {
                current->last = loop->last;
            }
            current = loop;
        }
        code->loops[i] = current;
    }
}

static void find_exits(gw_code *code) {
    for (uint32_t i = 0; i < code->function->instruction_count; i++) {
        uint32_t targets[2];
        for (size_t j = targets_of(&code->instructions[i], targets); j-- > 0;) {
            for (gw_loop *loop = (gw_loop *)code->loops[i]; loop && loop->last < targets[j];
                 loop = (gw_loop *)loop->outer) {
                loop->exits += targets[j] == loop->last + 1;
            }
        }
    }
}

typedef struct {
    gw_code *code;
    uint32_t *written_in; /* for each register, the block that last wrote it */
    uint32_t block;
} register_scan;

static void note_read(register_scan *scan, uint32_t number) {
    if (number != GW_IR_NONE && scan->written_in[number] != scan->block) {
        scan->code->outlives_block[number] = true;
    }
}

static void find_lasting_registers(const gw_ir_unit *unit, gw_code *code) {
    g_autofree uint32_t *written_in = g_new0(uint32_t, code->function->register_count + 1);
    register_scan scan = {code, written_in, 1};
    for (uint32_t i = 0; i < code->function->instruction_count; i++) {
        const gw_ir_instruction *at = &code->instructions[i];
        const gw_ir_form *form = &gw_ir_forms[at->opcode];
        scan.block += code->is_target[i];
        note_read(&scan, form->a || at->opcode == GW_IR_RETURN ? at->a : GW_IR_NONE);
        note_read(&scan, form->b ? at->b : GW_IR_NONE);
        if (at->opcode == GW_IR_CALL) {
            const gw_ir_call *call = &unit->calls[at->imm];
            note_read(&scan, call->callee);
            note_read(&scan, call->result_address);
            for (uint32_t j = 0; j < call->argument_count; j++) {
                note_read(&scan, unit->arguments[call->first_argument + j].value);
            }
        }
        if (gw_ir_writes_register(at)) {
            written_in[at->dst] = scan.block;
        }
    }
}

gw_code *gw_code_prepare(gw_arena *arena, const gw_ir_unit *unit, const gw_ir_function *function) {
    gw_code *code = GW_NEW(arena, gw_code);
    *code = (gw_code){
        .function = function,
        .instructions = unit->instructions + function->first_instruction,
        .is_target = gw_arena_allocate(arena, function->instruction_count),
        .outlives_block = gw_arena_allocate(arena, function->register_count),
    };
    g_autofree uint32_t *ends = g_new0(uint32_t, function->instruction_count);
    if (find_targets(code, ends)) {
        nest_loops(arena, code, ends);
        find_exits(code);
    }
    find_lasting_registers(unit, code);
    uint32_t targets[2];
    while (code->prologue < function->instruction_count && !code->is_target[code->prologue] &&
           targets_of(&code->instructions[code->prologue], targets) == 0) {
        code->prologue++;
    }
    return code;
}
