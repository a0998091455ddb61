#!/usr/bin/env python3
"""Turns conformance scenarios into C. README.md beside this file defines them.

`program` gives one scenario as a user would write it. `write_suite` writes many as functions for harness.c, which
feeds them fixed numbers and reports what happens. So does running this file.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

SCENARIOS = Path(__file__).with_name("scenarios.jsonl")
NAMED = 30  # the first scenarios of that file
WIDTH, BATCH = 6, 5

LAYERS = {
    "linear": f"gw_nn_linear({WIDTH}, {WIDTH}, NULL)",
    "batch_norm": f"gw_nn_batch_norm({WIDTH}, NULL)",
    "batch_norm_untracked": "untracked_batch_norm()",
    "scale": 'with_buffer("Scale", scale_forward)',
    "shift": 'with_buffer("Shift", shift_forward)',
    "sigmoid": "gw_nn_sigmoid()",
}

UNTRACKED = f"""\
static gw_module *untracked_batch_norm(void) {{
    gw_batch_norm_options options = gw_batch_norm_defaults();
    options.track_running_stats = false;
    return gw_nn_batch_norm({WIDTH}, &options);
}}
"""
WITH_BUFFER = f"""\
static gw_module *with_buffer(const char *type_name, gw_forward_fn *forward) {{
    gw_module *module = gw_module_new(type_name, forward, NULL);
    gw_module_add_buffer(module, "value", gw_randn(GW_SHAPE({WIDTH})));
    return module;
}}
"""
BUFFER_FORWARD = """\
static gw_tensor *{layer}_forward(gw_module *self, gw_tensor *x, void *user) {{
    (void)user;
    return {op}(x, gw_module_buffer(self, "value"));
}}
"""


@dataclass
class Source:
    text: str
    step_lines: list  # for each scenario, the line of each step's call, counted from 1


def load(path=SCENARIOS):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def first_failure(scenario):
    """The step at which `--on-conflict stop` fails, or None."""
    in_torch = scenario["torch"]
    return min((step for step in (in_torch["raises_at"], in_torch["wrong_at"]) if step is not None), default=None)


def helpers(layers):
    """The static functions that building these layers needs."""
    parts = [UNTRACKED] if "batch_norm_untracked" in layers else []
    ops = {"scale": "gw_mul", "shift": "gw_add"}
    forwards = [BUFFER_FORWARD.format(layer=layer, op=op) for layer, op in ops.items() if layer in layers]
    return "\n".join(parts + forwards + ([WITH_BUFFER] if forwards else []))


def build_net(scenario):
    return f"gw_module *net = GW_SEQUENTIAL({', '.join(LAYERS[name] for name in scenario['layers'])});"


def wrap_net(scenario):
    """Statements that define `model` and `optimizer` from `net`."""
    wrapping = {
        "none": ["gw_module *model = net;"],
        "ddp": ["gw_module *model = gw_ddp(net, NULL);"],
        "ddp_no_broadcast": [
            "gw_ddp_options options = gw_ddp_defaults();",
            "options.broadcast_buffers = false;",
            "gw_module *model = gw_ddp(net, &options);",
        ],
    }
    return [*wrapping[scenario["wrap"]], "gw_optimizer *optimizer = gw_optim_sgd(model, 0.5, NULL);"]


@dataclass
class Step:
    """One step as C. The output named `a` is the variable `a`, and its input is `a_input`."""

    call: str  # the expression that does the step
    result: str  # what it gives: "output", "status", "gradient" or "nothing"
    before: tuple = ()
    after: tuple = ()
    output: str = ""


def random_batch(_step, _number):
    return f"gw_randn(GW_SHAPE({BATCH}, {WIDTH}))"


def forward_step(name, modifiers, batch):
    source = f"gw_set_requires_grad({batch}, true)"
    for kind, _, other in (modifier.partition("=") for modifier in modifiers):
        if kind == "from":
            source = other
        elif kind == "detached":
            source = f"gw_set_requires_grad(gw_detach({other}), true)"
    switches = {"no_grad": "gw_set_grad_enabled({});", "no_sync": "gw_ddp_set_grad_sync(model, {});"}
    used = [switch for modifier, switch in switches.items() if modifier in modifiers]
    return Step(
        f"gw_forward({'gw_ddp_module(model)' if 'inner' in modifiers else 'model'}, {name}_input)",
        "output",
        before=(f"gw_tensor *{name}_input = {source};", *(switch.format("false") for switch in used)),
        after=tuple(switch.format("true") for switch in used),
        output=name,
    )


def translate(text, index, batch=random_batch):
    """`batch(index, number)` is the C expression for the step's random batch with that number."""
    verb, *words = text.split()
    if verb == "forward":
        return forward_step(words[0], words[1:], batch(index, 0))
    if verb in ("train", "eval"):
        return Step(f"gw_{verb}(model)", "nothing")
    if verb == "add_":
        return Step(f"gw_add_scalar_({words[0]}, 1.0)", "nothing")
    if verb == "step":
        return Step("gw_optim_step(optimizer)", "status", after=("gw_optim_zero_grad(optimizer);",))

    names = [word for word in words if word != "retain"]
    flags = "GW_RETAIN_GRAPH" if "retain" in words else "0"
    loss = f"loss_{index}"
    first, *others = (f"gw_sum(gw_mul({name}, {batch(index, number)}))" for number, name in enumerate(names))
    before = (f"gw_tensor *{loss} = {first};", *(f"{loss} = gw_add({loss}, {term});" for term in others))
    if verb == "backward":
        return Step(f"gw_backward({loss}, {flags})", "status", before)
    if verb == "input_grad":
        return Step(f"gw_grad({loss}, {names[0]}_input, {flags})", "gradient", before)
    raise ValueError(f"unknown step: {text}")


def user_statement(step, _index):
    return {
        "output": f"gw_tensor *{step.output} = {step.call};",
        "status": f"if ({step.call} != GW_OK) {{ return fail(); }}",
        "gradient": f"if (!{step.call}) {{ return fail(); }}",
        "nothing": f"{step.call};",
    }[step.result]


def harness_statement(step, index):
    if step.result == "status":
        observer = "observe_backward" if step.call.startswith("gw_backward") else "observe_step"
        return f"if (!{observer}({index}, {step.call})) {{ return; }}"
    if step.result == "gradient":
        return f"if (!observe_input_grad({index}, {step.call})) {{ return; }}"
    statement = user_statement(step, index)
    return f"{statement} watch_input({step.output}_input);" if step.output else statement


def append_steps(lines, scenario, statement, batch):
    """Appends the scenario's steps to `lines`, and returns the line of each."""
    step_lines = []
    for index, text in enumerate(scenario["steps"]):
        step = translate(text, index, batch)
        lines += indent(step.before)
        lines += indent([f"{statement(step, index)} /* {index}: {text} */"])
        step_lines.append(len(lines))
        lines += indent(step.after)
    return step_lines


def indent(statements):
    return ["    " + statement for statement in statements]


def program(scenario):
    """A whole program. It prints the first error and exits with 1, and may leave variables unused."""
    lines = ["#include <gradwatch.h>", "#include <stdio.h>", "", *helpers(scenario["layers"]).split("\n")]
    lines += ["static int fail(void) {", *indent([r'fprintf(stderr, "%s\n", gw_last_error());', "return 1;"]), "}", ""]
    lines += ["int main(void) {", *indent(["if (gw_init() != GW_OK) { return fail(); }", build_net(scenario)])]
    lines += indent([*wrap_net(scenario), "gw_seed(1 + (uint64_t)gw_rank());"])
    step_lines = append_steps(lines, scenario, user_statement, random_batch)
    lines += [*indent(["gw_shutdown();", "return 0;"]), "}", ""]
    return Source("\n".join(lines), [step_lines])


def harness_function(scenario, name):
    lines = [f"static void {name}(void) {{ /* {scenario['id']} */"]
    lines += indent([build_net(scenario), "watch_model(net);", *wrap_net(scenario)])
    step_lines = append_steps(lines, scenario, harness_statement, "fixed_batch({}, {})".format)
    return Source("\n".join([*lines, "}", ""]), [step_lines])


def write_suite(scenarios, path):
    """Writes the table that harness.h declares. It includes scenario number N from scenario_N.inc, beside it."""
    names = [f"scenario_{number}" for number in range(len(scenarios))]
    for name, scenario in zip(names, scenarios):
        path.with_name(f"{name}.inc").write_text(harness_function(scenario, name).text)
    layers = {layer for scenario in scenarios for layer in scenario["layers"]}
    lines = ['#include "harness.h"', "", helpers(layers), *(f'#include "{name}.inc"' for name in names), ""]
    lines += ["scenario_fn *const scenarios[] = {", *indent(f"{name}," for name in names), "};"]
    path.write_text("\n".join([*lines, f"const int scenario_count = {len(scenarios)};", ""]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", type=Path)
    write_suite(load(), parser.parse_args().output)
