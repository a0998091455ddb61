"""Whole programs in programs/. A line that ends in `# GW002` is a finding, and there are no others."""

import re
from pathlib import Path

import pytest

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.py"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_findings_are_those_marked(check, write, program):
    text = program.read_text()
    write({program.name: text})
    result = check("--torch", "2.4")
    marked = [
        (mark[1], program.name, number)
        for number, line in enumerate(text.splitlines(), 1)
        if (mark := re.search(r"# (GW\d+)$", line))
    ]
    assert sorted(set(result.found)) == sorted(marked)
    coverage = re.search(r"^# Checked (\d+) of (\d+)\.$", text, re.MULTILINE)
    counts = result.report["coverage"]
    assert (counts["checked"], counts["backward_calls"]) == (int(coverage[1]), int(coverage[2]))


def test_a_module_that_fails_between_its_barriers_is_not_accused(check, write):
    settings = """\
import torch.distributed as dist

if dist.get_rank() != 0:
    dist.barrier()
raise FileNotFoundError("rank 0 was to fetch the settings, and then meet the others")
"""
    write({"settings.py": settings, "train.py": "import torch\nimport settings\n"})
    assert check("train.py").found == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("local_sgd", "depends on whether the job's own averaging of the weights"),
        ("turns", "depends on how the ranks share out the iterations"),
        ("margin_head", "trains centres beside a DDP model"),
    ],
)
def test_a_note_says_what_it_depends_on(check, write, name, words):
    write({"train.py": (PROGRAMS[0].parent / f"{name}.py").read_text()})
    notes = check("--torch", "2.4").report["notes"]
    assert notes
    assert all(words in note["message"] for note in notes)
