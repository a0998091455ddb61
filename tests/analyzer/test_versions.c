/* The training model by itself, where PyTorch's versions differ from each other and from the C runtime. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/training/module.h"

static const gw_call_site site;

typedef struct {
    int count;
    bool raises, is_idle;
    gw_harm harm;
} outcome;

static void begin(gw_sim *sim, int oldest) {
    gw_sim_init(sim, (gw_sim_setup){.is_pytorch = true, .torch = {oldest, GW_TORCH_ANY_LATER}});
    gw_sim_enter_call(sim, (gw_trail){.site = &site, .callee = "call"});
}

static gw_value new_tensor(gw_sim *sim) {
    return gw_reference(GW_VALUE_TENSOR, gw_sim_tensor_new(sim));
}

static gw_value op_that_saves(gw_sim *sim, gw_value saved, gw_guard read) {
    gw_value weight = new_tensor(sim);
    gw_sim_set_requires_grad(sim, weight.pointer, GW_ALWAYS, GW_ALWAYS);
    gw_sim_node *node = gw_sim_node_new(sim, "op");
    gw_sim_add_input(sim, node, weight, GW_ALWAYS);
    gw_sim_add_save(sim, node, saved, GW_ALWAYS, read);
    return gw_sim_output(sim, node);
}

static outcome finish(gw_sim *sim, gw_value loss) {
    g_autoptr(GArray) roots = g_array_new(FALSE, FALSE, sizeof(gw_sim_edge));
    gw_sim_add_roots(sim, roots, loss);
    gw_sim_backward(sim, &(gw_backward_request){.roots = roots});
    outcome found = {.count = (int)sim->findings->len};
    if (found.count > 0) {
        const gw_sim_finding *first = sim->findings->pdata[0];
        found = (outcome){found.count, first->raises, first->is_idle, first->harm};
    }
    gw_sim_clear(sim);
    return found;
}

static outcome two_forwards(int oldest, gw_guard read, bool updates_buffer) {
    gw_sim sim;
    begin(&sim, oldest);
    gw_sim_module *module = gw_sim_module_new(&sim, GW_MODULE_CUSTOM);
    gw_value buffer = new_tensor(&sim);
    gw_sim_add_member(&sim, module, GW_MEMBER_BUFFER, "queue", buffer);
    gw_sim_module *wrapper = gw_sim_wrap(&sim, gw_reference(GW_VALUE_MODULE, module), GW_ALWAYS).pointer;
    gw_sim_before_forward(&sim, wrapper);
    if (updates_buffer) {
        gw_sim_write_tensor(&sim, buffer, GW_RULE_INPLACE_WRITE, true);
    }
    gw_value loss = op_that_saves(&sim, buffer, read);
    gw_sim_after_forward(&sim, wrapper);
    gw_sim_before_forward(&sim, wrapper);
    return finish(&sim, loss);
}

static void expect(outcome found, bool raises, gw_harm harm) {
    assert_int_equal(found.count, 1);
    assert_int_equal(found.raises, raises);
    assert_int_equal(found.harm, harm);
    assert_int_equal(found.is_idle, !raises && harm == GW_HARM_HARMLESS);
}

static void the_broadcast_raises_only_before_2_12_and_harms_alike_on_all_versions(G_GNUC_UNUSED void **state) {
    for (int minor = 11; minor <= 12; minor++) {
        expect(two_forwards(GW_TORCH(2, minor), GW_ALWAYS, true), minor == 11, GW_HARM_WRONG_GRADIENT);
        expect(two_forwards(GW_TORCH(2, minor), GW_NEVER, true), minor == 11, GW_HARM_HARMLESS);
        expect(two_forwards(GW_TORCH(2, minor), GW_ALWAYS, false), minor == 11, GW_HARM_HARMLESS);
    }
}

static void a_write_through_data_harms_without_raising(G_GNUC_UNUSED void **state) {
    for (int is_data = 0; is_data <= 1; is_data++) {
        gw_sim sim;
        begin(&sim, GW_TORCH_OLDEST);
        gw_value saved = new_tensor(&sim);
        gw_value loss = op_that_saves(&sim, saved, GW_ALWAYS);
        gw_value view = gw_sim_view(&sim, saved, (gw_view_kind){.detach = true, .own_counter = is_data});
        gw_sim_write_tensor(&sim, view, GW_RULE_INPLACE_WRITE, true);
        expect(finish(&sim, loss), !is_data, GW_HARM_WRONG_GRADIENT);
    }
}

static void a_step_writes_a_parameter_whose_gradient_is_zero_but_not_none(G_GNUC_UNUSED void **state) {
    for (gw_guard to_none = GW_NEVER; to_none <= GW_ALWAYS; to_none++) {
        gw_sim sim;
        begin(&sim, GW_TORCH_OLDEST);
        gw_value weight = new_tensor(&sim);
        gw_sim_set_gradient(&sim, weight, new_tensor(&sim));
        g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(gw_sim_part));
        gw_sim_add_parameters(&sim, parts, weight);
        gw_value loss = op_that_saves(&sim, weight, GW_ALWAYS);
        gw_sim_zero_parts(&sim, parts, to_none);
        gw_sim_step_parts(&sim, parts, true);
        assert_int_equal(finish(&sim, loss).count, to_none == GW_NEVER);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_broadcast_raises_only_before_2_12_and_harms_alike_on_all_versions),
        cmocka_unit_test(a_write_through_data_harms_without_raising),
        cmocka_unit_test(a_step_writes_a_parameter_whose_gradient_is_zero_but_not_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
