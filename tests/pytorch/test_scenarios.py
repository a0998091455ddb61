"""The conformance scenarios under the recorder. GW_TEST_SCENARIOS_FILE names others that oracle.py drew."""

import json
import os
from collections import defaultdict
from pathlib import Path

SCENARIOS = Path(os.environ.get("GW_TEST_SCENARIOS_FILE", Path(__file__).parents[1] / "conformance/scenarios.jsonl"))


def first_step(conflicts, condition):
    return min((index for index, conflict in conflicts if condition(conflict)), default=None)


def results_of(conflicts):
    """`conflicts` pairs each conflict with the index of the scenario's step."""
    gaps = [
        (index, row["actual_version"] - row["expected_version"]) for index, row in conflicts if row["rule"] <= "GW004"
    ]
    raises_at, version_gap = next((gap for gap in gaps if gap[1]), (None, None))
    return {
        "raises_at": raises_at,
        "version_gap": version_gap,
        "unreduced_at": first_step(conflicts, lambda row: row["rule"] == "GW005"),
        "wrong_at": first_step(conflicts, lambda row: row["rule"] <= "GW004" and row["harm"] == "wrong_gradient"),
    }


def test_each_scenario_gets_its_recorded_result(train, pytorch):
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
        name, expected = scenario["id"], scenario["torch" if pytorch.broadcast_bumps else "torch_2_13"]
        assert played["raised_at"][name] == expected["raises_at"], f"the recorder changed {name}"
        found = results_of(conflicts[name])
        wrong[name] = {key: (found[key], value) for key, value in expected.items() if found[key] != value}
    assert {name: differences for name, differences in wrong.items() if differences} == {}
