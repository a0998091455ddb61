"""What PyTorch does with each conformance scenario, predicted without running it."""

import os
import sys
from pathlib import Path

import pytest
from analysis import by_program, check

sys.path.insert(0, str(Path(__file__).parent.parent / "conformance"))
import scenario_c

SCENARIOS = scenario_c.load(os.environ.get("GW_TEST_SCENARIO_FILE", scenario_c.SCENARIOS))
ERRORS = ("GW001", "GW002", "GW003", "GW004")


def prediction(findings, step_lines):
    """The first failing backward, and the first unreduced step before PyTorch would have stopped."""
    failures = {rule: [] for rule in (*ERRORS, "GW005")}
    for finding in findings:
        site = finding["write" if finding["rule"] == "GW005" else "backward"]
        failures[finding["rule"]].append(step_lines.index(site["line"]))
    raises_at = min((step for rule in ERRORS[:3] for step in failures[rule]), default=None)
    fails_at = min((step for rule in ERRORS for step in failures[rule]), default=None)
    unreduced = [step for step in failures["GW005"] if raises_at is None or step < raises_at]
    return raises_at, fails_at, min(unreduced, default=None)


@pytest.fixture
def sources(tmp_path):
    sources = [scenario_c.program(scenario) for scenario in SCENARIOS]
    for number, source in enumerate(sources):
        (tmp_path / f"{number}.c").write_text(source.text)
    return sources


def test_the_first_failure_of_every_scenario_is_named_and_clean_ones_are_silent(gradwatch, sources):
    report = check(gradwatch, ".")
    findings = by_program(report)
    predicted, observed = {}, {}
    for number, (scenario, source) in enumerate(zip(SCENARIOS, sources)):
        outcome = scenario["torch"]
        predicted[scenario["id"]] = prediction(findings.get(str(number), []), source.step_lines[0])
        observed[scenario["id"]] = (outcome["raises_at"], scenario_c.first_failure(scenario), outcome["unreduced_at"])
    assert predicted == observed
    assert report["notes"] == []
