"""Layers that no script reaches. A look at the text and a run on one path come first, and must lose no finding."""

import pytest

LAYER = """\
import torch
from torch import nn
import torch.nn.functional as F
class Layer(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, width)
        {setup}
    def forward(self, x, mode):
        y = torch.tanh(self.linear(x))
        {write}
        return y
"""


def layer(write, setup="pass"):
    return {"layer.py": LAYER.format(setup=setup, write=write)}


@pytest.mark.parametrize(
    "statement",
    [
        "y += x",
        "y-=x",
        "y **= 2",
        "y += 1.5",
        "y[0] = 0",
        "y[:, 1:]=x",
        "y[\n0\n] = 0",
        "y.mul_(2)",
        "F.relu(y, inplace=True)",
        "F.relu(y, inplace = True)",
        "F.relu(y, True)",
        "nn.ReLU(True)(y)",
        "F.leaky_relu(y, float(0.1), True)",
        "F.leaky_relu(\ny,\n0.1,\nTrue,\n)",
    ],
)
def test_each_way_to_write_in_place_is_found(check, write, statement):
    write(layer(statement))
    assert check().found == [("GW003", "layer.py", 11)]


@pytest.mark.parametrize("test", ["mode", "not mode", "mode == 'a'", "mode != 'a'"])
def test_a_write_that_depends_on_an_unknown_argument_is_no_finding(check, write, test):
    write(layer(f"if {test}: y += x"))
    assert check().found == []


def test_a_write_is_found_behind_a_choice_that_the_first_path_fails(check, write):
    setup = "if width in (1, 2): self.bad()\n    def bad(self): raise ValueError"
    write(layer("y += x", setup))
    assert check().found == [("GW003", "layer.py", 12)]


def test_the_cache_follows_a_base_class(check, write):
    child = "from layer import Layer, torch\nclass Child(Layer):\n    def forward(self, x):\n"
    write({**layer("y = y + x"), "child.py": child + "        return super().forward(x, 0).mul_(2)\n"})
    assert check().found == check().found == []
    write(layer("pass"))
    assert check().found == [("GW003", "child.py", 4)]


def test_the_finding_says_that_its_backward_is_assumed(gradwatch, write):
    write(layer("y += x"))
    assert "the backward is assumed" in gradwatch("check").stdout


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_trainer_knows_whether_the_layer_is_frozen(check, write, is_trained):
    trainer = f"""\
from layer import Layer, nn, torch
def train():
    features = Layer(4).requires_grad_({is_trained})
    nn.Linear(4, 1)(features(torch.ones(4), 0)).backward()
"""
    write({**layer("y += x"), "trainer.py": trainer})
    assert check().found == check().found == [("GW003", "layer.py", 11)] * is_trained
