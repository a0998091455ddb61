"""Runs the scenarios as C on two ranks, under each policy, and holds them to PyTorch 1.13's results and gradients.

GW_TEST_SCENARIOS=named runs only the named ones. It may also be a folder of other scenarios: see README.md.
"""

import contextlib
import json
import os
import re
import sqlite3
import subprocess
from dataclasses import dataclass
from pathlib import Path

import fixed_numbers
import pytest
import scenario_c

HERE = Path(__file__).parent
CHOICE = os.environ.get("GW_TEST_SCENARIOS", "")
FOLDER = HERE if CHOICE in ("", "named") else Path(CHOICE)
SCENARIOS = scenario_c.load(FOLDER / "scenarios.jsonl")
COUNT = scenario_c.NAMED if CHOICE == "named" else len(SCENARIOS)
TOLERANCE = 1e-4  # of a gradient's length: batch norm on five rows and steps of 0.5 magnify rounding


@dataclass
class Outcome:
    """What one scenario did."""

    scenario: dict
    ranks: list  # the harness's report from each
    conflicts: list  # (step, rule, harm) from the trace, of both ranks

    @property
    def in_torch(self):
        return self.scenario["torch"]

    @property
    def failed_at(self):
        return [rank["failed_at"] for rank in self.ranks]

    @property
    def version_gaps(self):
        found = (re.search(r"is at version (\d+); expected version (\d+)", rank["error"]) for rank in self.ranks)
        return [match and int(match[1]) - int(match[2]) for match in found]

    @property
    def unreduced_at(self):
        return min((step for step, rule, _ in self.conflicts if rule == "GW005"), default=None)

    def harms_at(self, at):
        return {harm for step, _, harm in self.conflicts if step == at}


@pytest.fixture(scope="module")
def suite(build_dir, tmp_path_factory):
    if FOLDER == HERE:
        return build_dir / "tests" / "conformance" / "conformance_suite"
    source = tmp_path_factory.mktemp("suite") / "scenarios.c"
    scenario_c.write_suite(SCENARIOS, source)
    library = build_dir / "lib"
    flags = [f"-I{HERE}", f"-I{build_dir / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}"]
    program = source.with_suffix("")
    subprocess.run(["cc", source, HERE / "harness.c", *flags, "-lgradwatch", "-ljansson", "-o", program], check=True)
    return program


def read_conflicts(database):
    """The conflicts of each scenario. The generated file and line tell the scenario and the step."""
    conflicts = [[] for _ in SCENARIOS]
    query = "SELECT write_file, iif(rule <= 'GW004', backward_line, write_line), rule, harm FROM conflicts"
    with contextlib.closing(sqlite3.connect(database)) as connection:
        for file, line, rule, harm in connection.execute(query):
            name = Path(file).stem
            number = int(name.removeprefix("scenario_"))
            (step_lines,) = scenario_c.harness_function(SCENARIOS[number], name).step_lines
            conflicts[number].append((step_lines.index(line), rule, harm))
    return conflicts


@pytest.fixture(scope="module")
def outcomes(build_dir, suite, tmp_path_factory):
    """Gives the outcomes under a policy, for which it runs the suite once."""
    known = {}

    def under(policy):
        if policy not in known:
            folder = tmp_path_factory.mktemp(policy)
            command = [build_dir / "bin" / "gradwatch", "run", "-n", "2", "--on-conflict", policy, "--", suite]
            environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}  # Open MPI leaks
            job = subprocess.run([*command, str(COUNT)], cwd=folder, env=environment, capture_output=True, text=True)
            assert job.returncode == 0, job.stderr[-4000:]
            reports = [(folder / f"rank-{rank}.jsonl").read_text().splitlines() for rank in range(2)]
            assert [len(lines) for lines in reports] == [COUNT, COUNT]
            ranks = [[json.loads(line) for line in pair] for pair in zip(*reports)]
            known[policy] = list(map(Outcome, SCENARIOS, ranks, read_conflicts(folder / "gradwatch.db")))
        return known[policy]

    return under


def differences(outcomes, actual, expected):
    """Both are functions of an outcome."""
    assert outcomes
    pairs = {outcome.scenario["id"]: (actual(outcome), expected(outcome)) for outcome in outcomes}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def expected_failure(outcome, policy):
    steps = {"stop": scenario_c.first_failure(outcome.scenario), "warn": outcome.in_torch["raises_at"], "protect": None}
    return steps[policy]


@pytest.mark.parametrize("policy", ["stop", "warn", "protect"])
def test_both_ranks_fail_at_the_step_that_the_policy_says(outcomes, policy):
    assert not differences(outcomes(policy), lambda o: o.failed_at, lambda o: [expected_failure(o, policy)] * 2)
    assert all(rank.get("stale", True) for outcome in outcomes(policy) for rank in outcome.ranks)


@pytest.mark.parametrize("policy", ["stop", "warn"])
def test_the_error_has_pytorchs_version_gap(outcomes, policy):
    raising = [o for o in outcomes(policy) if o.in_torch["raises_at"] is not None]
    reached = [o for o in raising if o.failed_at == [o.in_torch["raises_at"]] * 2]
    assert not differences(reached, lambda o: o.version_gaps, lambda o: [o.in_torch["version_gap"]] * 2)


@pytest.mark.parametrize("policy", ["stop", "warn", "protect"])
def test_the_first_unreduced_step_is_pytorchs(outcomes, policy):
    def while_both_ran(outcome, step):
        ends = [end for end in (expected_failure(outcome, policy), outcome.in_torch["raises_at"]) if end is not None]
        return step if step is not None and all(step < end for end in ends) else None

    assert not differences(
        outcomes(policy),
        lambda o: while_both_ran(o, o.unreduced_at),
        lambda o: while_both_ran(o, o.in_torch["unreduced_at"]),
    )


@pytest.mark.parametrize("policy", ["stop", "warn", "protect"])
def test_every_wrong_gradient_is_recorded_as_one(outcomes, policy):
    wrong = [o for o in outcomes(policy) if o.in_torch["wrong_at"] is not None]
    assert not differences(wrong, lambda o: "wrong_gradient" in o.harms_at(o.in_torch["wrong_at"]), lambda o: True)


@pytest.mark.parametrize("policy", ["stop", "warn", "protect"])
def test_at_least_95_percent_of_false_alarms_are_called_harmless(outcomes, policy):
    alarms = [o for o in outcomes(policy) if o.in_torch["raises_at"] is not None and o.in_torch["wrong_at"] is None]
    missed = differences(alarms, lambda o: o.harms_at(o.in_torch["raises_at"]), lambda o: {"harmless"})
    print(f"{len(alarms) - len(missed)} of {len(alarms)} false alarms are called harmless")
    assert len(missed) <= 0.05 * len(alarms), missed


@pytest.mark.parametrize("policy", ["stop", "warn", "protect"])
def test_nothing_but_gw005_is_recorded_before_pytorchs_first_trouble(outcomes, policy):
    def early(outcome):
        first = scenario_c.first_failure(outcome.scenario)
        return [c for c in outcome.conflicts if c[1] != "GW005" and (first is None or c[0] < first)]

    assert not differences(outcomes(policy), early, lambda o: [])


@pytest.fixture(scope="module")
def first_wrong_step():
    """A function of an outcome, which compares its gradients with those of PyTorch when it copies each saved tensor."""
    truth = {line["id"]: line["ranks"] for line in scenario_c.load(FOLDER / "true_gradients.jsonl")}

    def find(outcome):
        wrong = []
        for rank, expected in zip(outcome.ranks, truth[outcome.scenario["id"]]):
            assert rank["failed_at"] is not None or rank["gradients"].keys() == expected.keys()
            for step, gradient in rank["gradients"].items():
                margin = TOLERANCE * expected[step][0]
                if fixed_numbers.fingerprint(gradient) != pytest.approx(expected[step], abs=margin):
                    wrong.append(int(step))
        return min(wrong, default=None)

    return find


@pytest.mark.parametrize("policy", ["stop", "protect"])
def test_every_gradient_that_is_given_is_the_true_one(outcomes, first_wrong_step, policy):
    assert not differences(outcomes(policy), first_wrong_step, lambda o: None)


def test_warn_gives_wrong_gradients_just_where_pytorch_silently_does(outcomes, first_wrong_step):
    def silently_wrong_at(outcome):
        return outcome.in_torch["wrong_at"] if outcome.in_torch["wrong_at"] != outcome.in_torch["raises_at"] else None

    assert not differences(outcomes("warn"), first_wrong_step, silently_wrong_at)


def backward_uses_every_graph(scenario):
    """A write cannot know that a graph will be dropped or only partly used, so it may copy for one in vain."""
    pending = set()
    for verb, *words in map(str.split, scenario["steps"]):
        if verb == "forward" and "no_grad" not in words:
            pending.add(words[0])
        elif verb == "backward" and "retain" not in words:
            pending -= set(words)
    return not pending


def test_protect_copies_nothing_without_a_conflict(outcomes):
    calm = [o for o in outcomes("protect") if all(rule == "GW005" for _, rule, _ in o.conflicts)]
    complete = [o for o in calm if backward_uses_every_graph(o.scenario)]
    assert not differences(complete, lambda o: [rank["copies"] for rank in o.ranks], lambda o: [0, 0])
    assert any(rank["copies"] > 0 for outcome in outcomes("protect") for rank in outcome.ranks)
