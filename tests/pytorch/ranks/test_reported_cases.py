"""Programs rebuilt from public bug reports (../cases/README.md)."""

import json
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").glob("*/expected.json"))
RULES = {"unreduced_gradients": "GW005", "rank_divergence": "GW007", "ready_twice": "GW008"}

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@each_case
def test_a_reported_failure_is_explained(train, pytorch, case):
    expected = json.loads((case / "expected.json").read_text())
    raises, rule = expected["torch"]["1.13" if pytorch.is_old else "2.13"]["raises"], RULES[expected["cause"]]
    job = train(case / "train.py", ranks=expected["ranks"])

    assert any(job.statuses) == raises and rule in job.stderr and "gradwatch: note" not in job.stderr, job.stderr
    lines = {key: line for key, line in expected.items() if key.endswith("_line") and line is not None}
    conflicts = job.conflicts()
    assert conflicts
    for conflict in conflicts:
        assert (conflict["rule"], conflict["tensor"]) == (rule, expected["tensor"])
        assert {key: conflict[key] for key in lines} == lines
        assert conflict["harm"] == ("wrong_gradient" if expected["gradient_wrong_if_unchecked"] else None)


@each_case
def test_the_fixed_program_has_no_conflict(train, case):
    job = train(case / "fixed.py", ranks=2)
    job.assert_quiet()
    assert job.conflicts() == []
