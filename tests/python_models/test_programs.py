"""The short programs of programs.txt end under `check` as they do under PyTorch."""

from pathlib import Path

import pytest

START = """\
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

m = nn.Linear(4, 4)
opt = torch.optim.SGD(m.parameters(), lr=0.1)
x = torch.rand(4, 4, requires_grad=True).clone()
"""
SECTIONS = Path(__file__).with_name("programs.txt").read_text().split("\n## ")[1:]
PROGRAMS = {title: START + text for title, _, text in (section.partition("\n") for section in SECTIONS)}
OUTCOMES = {"GW001": "stale", "GW002": "stale", "GW003": "stale", "GW006": "freed"}


@pytest.mark.parametrize("version", ["1.13", "2.13"])
def test_errors_and_values(run_each, check_each, disagreeing_values, version):
    real = run_each(PROGRAMS, version)
    with_values = {title: text for title, text in PROGRAMS.items() if "\nvalue = " in text}
    wrong = disagreeing_values(with_values, real, version)
    for title, answer in check_each({t: text for t, text in PROGRAMS.items() if t not in with_values}, version).items():
        predicted = {OUTCOMES.get(finding["rule"], finding["rule"]) for finding in answer.findings}
        if predicted != ({real[title]} if isinstance(real[title], str) else set()):
            wrong[title] = f"{predicted} {answer.notes}, really {real[title]}"
    assert wrong == {}
