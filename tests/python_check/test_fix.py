"""What `--fix` writes into Python."""

import json
import os
import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).parent.parent / "pytorch" / "cases"
FOUNDING = ["simclr-two-views", "gan-real-and-fake", "frozen-face-encoder", "conv1d-residual-block", "adversarial-pgd"]
OLD_PYTORCH = "/usr/bin/python3"

PROGRAM = """\
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP

def main():
    dist.init_process_group("gloo")
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
    model = DDP(model)
    x = torch.randn(8, 4)
    first = model(x)  # café
    second = model(x)
    (first * second).sum().backward()

main()
"""
FIRST = "    first = model(x)  # café\n"
FIXED = PROGRAM.replace(FIRST, "    with model.no_sync():\n    " + FIRST)
CHECKPOINTED = """\
from torch.utils.checkpoint import checkpoint

class Scorer(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.block = nn.Linear(4, 4), nn.Linear(4, 1)

    def score(self, x):
        return checkpoint(self.block, self.stem(x), use_reentrant=True)

    def forward(self, x):
        return self.score(x) - self.score(-x)

dist.init_process_group("gloo")
DDP(Scorer())(torch.randn(8, 4)).sum().backward()
"""


@pytest.fixture
def fix(gradwatch, tmp_path):
    def run(content):
        (tmp_path / "train.py").write_bytes(content if isinstance(content, bytes) else content.encode())
        status = gradwatch("check", "--fix", "train.py").returncode
        return status, (tmp_path / "train.py").read_bytes()

    return run


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(str.encode, id="plain"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(lambda text: text.encode("utf-8-sig"), id="BOM"),
        pytest.param(lambda text: text.replace("    ", "\t").encode(), id="tabs"),
        pytest.param(lambda text: ("# coding: latin-1\n" + text).encode("latin-1"), id="coding line"),
    ],
)
def test_the_way_that_a_file_is_saved_is_kept(fix, saved):
    assert fix(saved(PROGRAM)) == (0, saved(FIXED))


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_an_edit_lands_in_place_after_characters_of_several_bytes(fix, encoding):
    text = f"# coding: {encoding}\n" + PROGRAM.replace(FIRST + "    second", "    first = model(x); été = 1; second")
    fixed = text.replace("second = model(x)", "second = model.module(x)")
    assert fix(text.encode(encoding)) == (0, fixed.encode(encoding))


def test_a_statement_of_several_lines_is_indented_whole(fix):
    text = PROGRAM.replace(FIRST, "    first = model(\n        x,\n    )\n")
    fixed = PROGRAM.replace(FIRST, "    with model.no_sync():\n        first = model(\n            x,\n        )\n")
    assert fix(text) == (0, fixed.encode())


def test_no_edit_needs_a_wrapper_that_one_process_goes_without(fix):
    text = PROGRAM.replace("model = DDP(model)", "model = DDP(model) if dist.get_world_size() > 1 else model")
    assert fix(text) == (1, text.encode())


def test_a_forward_that_bypasses_the_wrapper_is_sent_through_it(fix):
    step = "    model.module(x).sum().backward()\n    torch.optim.SGD(model.parameters(), lr=0.1).step()\n\nmain()\n"
    text = PROGRAM[: PROGRAM.index(FIRST)] + step
    assert fix(text) == (0, text.replace("model.module(x)", "model(x)").encode())


def test_a_parameter_in_two_reentrant_checkpoints_is_found_and_fixed(gradwatch, fix, tmp_path):
    text = PROGRAM[: PROGRAM.index("def main")] + CHECKPOINTED
    (tmp_path / "train.py").write_text(text)
    report = json.loads(gradwatch("check", "--format", "json", "train.py").stdout)
    assert [finding["rule"] for finding in report["findings"]] == ["GW008"]
    assert fix(text) == (0, text.replace("use_reentrant=True", "use_reentrant=False").encode())
    for correct in (
        text.replace(" - self.score(-x)", ""),
        text.replace("DDP(Scorer())", "DDP(Scorer(), static_graph=True)"),
    ):
        assert fix(correct) == (0, correct.encode())


def test_the_fixed_founding_programs_train_on_two_ranks_with_the_true_gradients(fix, tmp_path):
    if subprocess.run([OLD_PYTORCH, "-c", "import torch"], check=False).returncode != 0:
        pytest.skip("python3-torch is not installed")
    scripts = []
    for name in FOUNDING:
        original = CASES / name / "train.py"
        status, fixed = fix(original.read_bytes())
        assert status == 0
        assert fixed != original.read_bytes()
        (tmp_path / f"{name}.fixed").write_bytes(fixed)
        # Without the broadcast before it, each rank's attack uses its own statistics, and so finds other images.
        reference = tmp_path / f"{name}.fixed" if name == "adversarial-pgd" else original
        scripts += [reference, tmp_path / f"{name}.fixed"]
    driver = Path(__file__).with_name("compare_gradients.py")
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen([OLD_PYTORCH, "-B", driver, rank, tmp_path / "store", *scripts], env=environment)
        for rank in "01"
    ]
    try:
        assert [rank.wait(timeout=600) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()


@pytest.mark.parametrize(
    ("write", "edited"),
    [
        ("y += x", "y = y + x"),
        ("y *= 1 - x", "y = y * (1 - x)"),
        ("y = F.dropout(y, inplace=True)", "y = F.dropout(y, inplace=False)"),
        ("alias = y\ny += x", None),
    ],
)
def test_a_write_is_made_out_of_place_unless_another_name_may_wait_for_it(gradwatch, tmp_path, write, edited):
    text = "import torch\nimport torch.nn.functional as F\nx = torch.ones(4, requires_grad=True)\n"
    text += f"y = x.sigmoid()\n{write}\ny.sum().backward()\n"
    (tmp_path / "train.py").write_text(text)
    (finding,) = json.loads(gradwatch("check", "--format", "json", "train.py").stdout)["findings"]
    (offered,) = [fix for fix in finding["fixes"] if fix["id"] == "out-of-place"]
    lines = text.splitlines(keepends=True)
    for edit in reversed(offered["edits"]):
        line = lines[edit["line"] - 1]
        lines[edit["line"] - 1] = line[: edit["column"] - 1] + edit["text"] + line[edit["end_column"] - 1 :]
    assert "".join(lines) == text.replace(write, edited or write)
