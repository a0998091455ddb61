"""Programs rebuilt from public bug reports, against what PyTorch itself did with them (cases/README.md)."""

import json
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").glob("*/expected.json"))
RULES = {
    "ddp_buffer_broadcast": "GW001",
    "optimizer_step": "GW002",
    "inplace_op": "GW003",
    "untracked_write": "GW003",
    "running_stats_update": "GW004",
    "freed_graph": "GW006",
    "recompute_differs": "GW009",
}


def load(case):
    return json.loads((case / "expected.json").read_text())


def measured_on(pytorch, expected):
    old, current = expected["torch"]["1.13"], expected["torch"]["2.13"]
    measured = old if pytorch.is_old or (old and pytorch.broadcast_bumps) else current
    if measured is None:
        pytest.skip(expected["note"])
    return measured


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@each_of(CASES)
def test_a_reported_failure_is_explained_with_no_option(train, pytorch, case):
    expected = load(case)
    measured, is_wrong, cause = (
        measured_on(pytorch, expected),
        expected["gradient_wrong_if_unchecked"],
        expected["cause"],
    )
    job = train(case / "train.py", ranks=expected["ranks"])

    assert max(job.statuses) == int(measured["raises"]), job.stderr
    assert "gradwatch: note" not in job.stderr.replace("note: torch.compile is in use", "")
    conflicts = job.conflicts()
    first = conflicts[0]
    assert (first["rule"], first["tensor"]) == (RULES[cause], expected["tensor"])
    assert first["backward_file"] == str(case / "train.py")
    assert first["backward_line"] == expected["backward_line"]
    assert first["saved_line"] == expected["saved_line"]
    assert first["write_line"] == (expected["write_line"] or expected["backward_line"])
    assert (first["rule"] in job.stderr) == (measured["raises"] or is_wrong)
    if measured["version"] is not None:
        assert job.errors[0].index("modified by an inplace operation") < job.errors[0].index(first["rule"])
        figures = first["expected_version"], first["actual_version"], first["shape"]
        assert figures == (measured["expected_version"], measured["version"], str(measured["shape"]))
    if first["rule"] <= "GW004":
        assert first["cause"] == cause
    if is_wrong is not None:
        harms = {conflict["harm"] for conflict in conflicts}
        assert "wrong_gradient" in harms if is_wrong else harms == {"harmless"}


@each_of(CASES)
def test_the_fixed_program_has_no_conflict(train, pytorch, case):
    measured_on(pytorch, load(case))
    job = train(case / "fixed.py", ranks=load(case)["ranks"])
    job.assert_quiet()
    assert job.conflicts() == []
