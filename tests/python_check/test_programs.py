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
