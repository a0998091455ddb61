"""Each layer's model has the real layer's members, and predicts which writes between forward and backward raise."""

import re
import subprocess
from pathlib import Path

import pytest

PROGRAM = """\
import torch
from torch import nn
{imports}
inputs = []

def x(*shape):
    inputs.append(torch.rand(shape, requires_grad=True).clone())
    return inputs[0]

m = {layer}
y = {forward}
{ending}
"""
WRITE = """\
loss = y.clone().sum()
for tensor in {targets}:
    tensor.detach().add_(0)
loss.backward()
"""
TARGETS = {"input": "inputs", "output": "[y]", "parameters": "m.parameters()", "buffers": "m.buffers()"}
NAMES = "value = (sorted([n for n, _ in m.named_parameters()]), sorted([n for n, _ in m.named_buffers()]))"
LIBRARIES = r"\b(?:torchvision|timm|einops|torch_geometric|kornia|lpips)"
MODULES = LIBRARIES + r"(?:\.[a-z][a-z_]*(?=\.))*"
TABLES = [("layers.txt", "1.13"), ("layers.txt", "2.13"), ("library_layers.txt", "2.13")]


def rows(table):
    for line in Path(__file__).with_name(table).read_text().splitlines():
        if line and not line.startswith("#"):
            layer, forward, left_out = (line + " | ").split(" | ")[:3]
            imports = "".join(f"import {module}\n" for module in re.findall(MODULES, layer))
            yield layer, PROGRAM.format(imports=imports, layer=layer, forward=forward, ending=""), left_out.split()


@pytest.mark.parametrize(("table", "version"), TABLES)
def test_writes_and_members(run_each, check_each, disagreeing_values, pytorch_pythons, table, version):
    libraries = set(re.findall(LIBRARIES, "".join(layer + "\n" for layer, _, _ in rows(table))))
    are_installed = f"import importlib.util as u; exit(not all(map(u.find_spec, {list(libraries)})))"
    if subprocess.run([pytorch_pythons[version], "-c", are_installed], check=False).returncode:
        pytest.skip(f"needs {', '.join(sorted(libraries))}, which scripts/setup installs")
    writes, names, may_miss = {}, {}, set()
    for layer, program, left_out in rows(table):
        writes |= {f"{layer}: {kind}": program + WRITE.format(targets=targets) for kind, targets in TARGETS.items()}
        may_miss |= {f"{layer}: {kind}" for kind in left_out}
        if "names" not in left_out:
            names[layer] = program + NAMES + "\n"
    real = run_each(writes | names, version)

    answers = check_each(writes, version)
    accused = {name for name in writes if answers[name].findings}
    raising = {name for name in writes if real[name] == "stale"}
    assert {
        "accused": sorted(accused - raising),
        "missed": sorted(raising - accused - may_miss),
        "notes": {name: answer.notes for name, answer in answers.items() if answer.notes},
        "members": disagreeing_values(names, real, version),
    } == {"accused": [], "missed": [], "notes": {}, "members": {}}
