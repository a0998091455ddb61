"""Both versions' results on each conformance scenario, predicted from its text in Python."""

import json
from pathlib import Path

import pytest

LINES = (Path(__file__).parent.parent / "conformance" / "scenarios.jsonl").read_text().splitlines()
SCENARIOS = {scenario["id"]: scenario for scenario in map(json.loads, LINES)}

SETUP = """\
import torch
from torch import nn

class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("value", torch.rand(6))

    def forward(self, x):
        return x * self.value

class Shift(Scale):
    def forward(self, x):
        return x + self.value

torch.distributed.init_process_group("gloo")
net = nn.Sequential({layers})
model = {model}
optimizer = torch.optim.SGD(net.parameters(), lr=0.5)
"""
LAYERS = {
    "linear": "nn.Linear(6, 6)",
    "batch_norm": "nn.BatchNorm1d(6)",
    "batch_norm_untracked": "nn.BatchNorm1d(6, track_running_stats=False)",
    "scale": "Scale()",
    "shift": "Shift()",
    "sigmoid": "nn.Sigmoid()",
}
MODELS = {
    "ddp": "nn.parallel.DistributedDataParallel(net)",
    "ddp_no_broadcast": "nn.parallel.DistributedDataParallel(net, broadcast_buffers=False)",
    "none": "net",
}


def forward(name, *words):
    batch = "torch.randn(5, 6).requires_grad_()"
    for kind, _, source in (word.partition("=") for word in words):
        batch = {"from": source, "detached": f"{source}.detach().requires_grad_()"}.get(kind, batch)
    scope = "with torch.no_grad(): " if "no_grad" in words else "with model.no_sync(): " if "no_sync" in words else ""
    return f"{scope}{name}_input = {batch}; {name} = {'net' if 'inner' in words else 'model'}({name}_input)"


def statement(step):
    verb, *words = step.split()
    if verb == "forward":
        return forward(*words)
    names = [word for word in words if word != "retain"] or [""]
    loss = " + ".join(f"({name} * torch.randn(5, 6)).sum()" for name in names)
    return {
        "train": "model.train()",
        "eval": "model.eval()",
        "add_": f"{names[0]}.add_(1.0)",
        "input_grad": f"torch.autograd.grad({loss}, {names[0]}_input, retain_graph={'retain' in words})",
        "backward": f"({loss}).backward(retain_graph={'retain' in words})",
        "step": "optimizer.step(); optimizer.zero_grad(set_to_none=True)",
    }[verb]


def program(scenario):
    """Each step is one line."""
    setup = SETUP.format(layers=", ".join(map(LAYERS.get, scenario["layers"])), model=MODELS[scenario["wrap"]])
    return setup + "".join(statement(step) + "\n" for step in scenario["steps"])


def predicted(findings, raises_at):
    """The first backward that raises or is wrong, and the first unreduced step before PyTorch would have stopped."""

    def steps(site, is_wanted):
        return [finding[site]["line"] - SETUP.count("\n") - 1 for finding in findings if is_wanted(finding)]

    failures = steps("backward", lambda finding: finding["rule"] != "GW005")
    unreduced = steps("write", lambda finding: finding["rule"] == "GW005")
    return min(failures, default=None), min((s for s in unreduced if raises_at is None or s < raises_at), default=None)


@pytest.mark.parametrize(("version", "key"), [("1.13", "torch"), ("2.13", "torch_2_13")])
def test_the_first_failure_is_named_and_clean_scenarios_are_silent(check_each, version, key):
    answers = check_each({name: program(scenario) for name, scenario in SCENARIOS.items()}, version)
    wrong = {}
    for name, scenario in SCENARIOS.items():
        result = scenario[key]
        fails_at = min((step for step in (result["raises_at"], result["wrong_at"]) if step is not None), default=None)
        prediction = predicted(answers[name].findings, result["raises_at"])
        if prediction != (fails_at, result["unreduced_at"]):
            wrong[name] = f"predicted {prediction}, PyTorch {result}"
    assert wrong == {}
