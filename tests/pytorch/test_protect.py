"""Under --on-conflict protect a job gets the gradients of a run that clones each saved tensor, bit for bit."""

import json

import pytest
from test_cases import CASES, RULES, each_of, load, measured_on
from test_scenarios import SCENARIOS

PROTECT = {"GRADWATCH_ON_CONFLICT": "protect"}
CANNOT_BE_PROTECTED = {
    "compiled-block-inplace": (1, "modified by an inplace operation"),
    "fused-loss-overwrites-input": (0, "could not be protected"),
}
OVERWRITTEN = [
    case for case in CASES if RULES[load(case)["cause"]] <= "GW004" or case.name == "rolling-cache-under-checkpoint"
]


@each_of([case for case in OVERWRITTEN if case.name not in CANNOT_BE_PROTECTED])
def test_a_reported_failure_trains_to_the_true_weights(train, case):
    expected = load(case)
    true = train("protected.py", case / "train.py", "--clone", ranks=expected["ranks"], record=None)
    job = train("protected.py", case / "train.py", ranks=expected["ranks"], env=PROTECT)
    assert job.statuses == true.statuses == [0] * expected["ranks"], job.stderr + true.stderr
    assert job.outputs == true.outputs
    assert job.conflicts()[0]["rule"] == RULES[expected["cause"]]


@each_of([case for case in OVERWRITTEN if case.name in CANNOT_BE_PROTECTED])
def test_what_cannot_be_protected_raises_as_it_did_or_is_reported(train, pytorch, case):
    measured_on(pytorch, load(case))
    status, words = CANNOT_BE_PROTECTED[case.name]
    job = train(case / "train.py", env=PROTECT)
    assert job.statuses == [status] and words in job.stderr and "GW003" in job.stderr, job.stderr


def test_each_scenario_gets_the_true_gradients(train):
    job = train("protected_scenarios.py", SCENARIOS, ranks=2, env={**PROTECT, "GRADWATCH_NO_TRACE": "1"})
    assert job.statuses == [0, 0], job.stderr[-3000:]
    for result in map(json.loads, job.outputs):
        assert result["different"] == [] and result["compared"] > 0


@pytest.mark.parametrize("pytorch", ["old"], indirect=True)
def test_protection_does_not_end_in_silence(train):
    job = train("loop.py", "break_the_recorder", env=PROTECT)
    assert job.statuses == [0] and "protection has ended" in job.stderr
