#include "analyzer/c/control/idioms.h"

#include "analyzer/c/ir/validate.h"
#include "analyzer/values/arithmetic.h"

#include <math.h>

enum { LONGEST_STATEMENT = 64 };

/* The instruction before `user` that wrote a register, past conversions, if it has this opcode. */
static const gw_ir_instruction *source_of(const gw_code *code, const gw_ir_instruction *user, uint32_t number,
                                          gw_ir_opcode opcode) {
    for (ptrdiff_t back = 1; back <= MIN(user - code->instructions, LONGEST_STATEMENT); back++) {
        const gw_ir_instruction *at = user - back;
        if (at->dst != number || !gw_ir_writes_register(at)) {
            continue;
        }
        if (at->opcode != GW_IR_CONVERT) {
            return at->opcode == opcode ? at : NULL;
        }
        number = at->a;
    }
    return NULL;
}

static bool is_on_integers(const gw_ir_instruction *at) {
    return !gw_is_real_type(at->type) && at->type != GW_TYPE_ADDRESS;
}

bool gw_store_adds(const gw_frame *frame, const gw_ir_instruction *store) {
    const gw_ir_instruction *sum = source_of(frame->code, store, store->b, GW_IR_BINARY);
    if (!sum || sum->operation != GW_OP_ADD || !is_on_integers(sum)) {
        return false;
    }
    const gw_ir_instruction *load = source_of(frame->code, sum, sum->a, GW_IR_LOAD);
    return load && gw_same_value(frame->registers[load->a], frame->registers[store->a]);
}

gw_loop_test gw_loop_test_of(const gw_frame *frame, const gw_loop *loop, double iteration) {
    const gw_code *code = frame->code;
    const gw_ir_instruction *branch = &code->instructions[loop->head];
    for (uint32_t next = loop->head + 1; next <= loop->last && !code->is_target[next]; next++) {
        branch = &code->instructions[next];
    }
    bool is_only_exit = loop->exits == 1 && branch->opcode == GW_IR_BRANCH && branch->c == loop->last + 1;
    const gw_ir_instruction *test = is_only_exit ? source_of(code, branch, branch->a, GW_IR_BINARY) : NULL;
    if (!test || test->operation < GW_OP_NOT_EQUAL || !is_on_integers(test)) {
        return (gw_loop_test){.exists = false};
    }
    bool falls = test->operation == GW_OP_GREATER || test->operation == GW_OP_GREATER_EQUAL;
    return (gw_loop_test){.exists = true,
                          .is_inclusive = test->operation == GW_OP_LESS_EQUAL || test->operation == GW_OP_GREATER_EQUAL,
                          .low = frame->registers[falls ? test->b : test->a],
                          .high = frame->registers[falls ? test->a : test->b],
                          .iteration = iteration};
}

static gw_value minus(gw_space *space, gw_value a, gw_value b) {
    return gw_binary(space, GW_OP_SUBTRACT, GW_TYPE_I64, gw_narrow(space, a), gw_narrow(space, b));
}

gw_value gw_iterations_left(gw_space *space, const gw_loop_test *earlier, const gw_loop_test *latest) {
    if (earlier->exists) {
        gw_value gap = minus(space, latest->high, latest->low);
        gw_value closed = minus(space, minus(space, earlier->high, earlier->low), gap);
        if (closed.kind == GW_VALUE_INT && (double)closed.number == latest->iteration - earlier->iteration) {
            return minus(space, gap, gw_int(!latest->is_inclusive));
        }
    }
    gw_value any = gw_unknown(space);
    gw_term_limit(space, any.term, 0, INFINITY);
    return any;
}
