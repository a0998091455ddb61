"""The conformance scenarios under the recorder. GW_TEST_SCENARIOS_FILE names others that oracle.py drew."""

import json
import os
from collections import defaultdict
from pathlib import Path

SCENARIOS = Path(os.environ.get("GW_TEST_SCENARIOS_FILE", Path(__file__).parents[1] / "conformance/scenarios.jsonl"))


def first_step(conflicts, condition):
    return min((index for index, conflict in conflicts if condition(conflict)), default=None)


def disagreements(verdict, conflicts):
    """`conflicts` pairs each conflict with the index of the scenario's step."""
    at_failure = [conflict for index, conflict in conflicts if index == verdict["raises_at"]]
    found = {
        "raises_at": first_step(conflicts, lambda row: row["expected_version"] != row["actual_version"]),
        "unreduced_at": first_step(conflicts, lambda row: row["rule"] == "GW005"),
        "wrong_at": first_step(conflicts, lambda row: row["harm"] == "wrong_gradient"),
        "version_gap": at_failure and at_failure[0]["actual_version"] - at_failure[0]["expected_version"],
    }
    return {key: (found[key], value) for key, value in verdict.items() if found[key] != value}


def test_each_scenario_gets_its_recorded_verdict(train, pytorch):
    lines = SCENARIOS.read_text().splitlines()
    job = train("scenarios.py", SCENARIOS, ranks=2)
    assert job.statuses == [0, 0] and "gradwatch: note" not in job.stderr, job.stderr[-3000:]
    played = json.loads(job.outputs[0])
    conflicts = defaultdict(list)
    for conflict in job.conflicts():
        name, index = played["meaning_of_step"][conflict["step"]]
        conflicts[name].append((index, conflict))

    wrong = {}
    for scenario in map(json.loads, lines):
        name, verdict = scenario["id"], scenario["torch" if pytorch.is_old else "torch_2_13"]
        assert played["raised_at"][name] == verdict["raises_at"], f"the recorder changed {name}"
        wrong[name] = disagreements(verdict, conflicts[name])
    assert {name: differences for name, differences in wrong.items() if differences} == {}
