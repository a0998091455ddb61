#include "cli/gate.h"

#include "cli/cli.h"

bool gw_gate_parse(const char *value, gw_gate *gate) {
    int index = gw_cli_choice("--fail-on", value, (const char *[]){"wrong", "any", NULL});
    *gate = index == 0 ? GW_GATE_WRONG : GW_GATE_ANY;
    return index >= 0;
}

int gw_gate_status(gw_gate gate, gw_outcome outcome, bool lacks_records) {
    if (gate == GW_GATE_OPEN) {
        return GW_EXIT_OK;
    }
    if (outcome >= (gate == GW_GATE_ANY ? GW_OUTCOME_CONFLICT : GW_OUTCOME_WRONG)) {
        return GW_EXIT_FINDINGS;
    }
    return lacks_records ? gw_cli_error("--fail-on cannot pass a run whose trace is missing, whole or in part")
                         : GW_EXIT_OK;
}
