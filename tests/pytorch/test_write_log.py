"""The native write log's build, and the log in Python that takes its place without a compiler."""

import pytest
from test_cases import CASES, RULES, each_of, load

SEEN_FROM_PYTHON = ("gan-step-before-backward", "residual-plus-equals", "eval-then-train-batchnorm", "simclr-two-views")


@pytest.fixture
def no_compiler(tmp_path):
    return {"CXX": "no-such-compiler", "GRADWATCH_CACHE_DIR": str(tmp_path / "cache")}


@each_of([case for case in CASES if case.name in SEEN_FROM_PYTHON])
def test_without_a_compiler_audited_steps_are_explained_and_the_user_is_told(train, no_compiler, case):
    expected = load(case)
    job = train(case / "train.py", ranks=expected["ranks"], env=no_compiler)
    assert job.errors[0].count("gradwatch: note") == 1 and "no-such-compiler was not found" in job.stderr, job.stderr
    first = job.conflicts()[0]
    assert (first["rule"], first["tensor"]) == (RULES[expected["cause"]], expected["tensor"])
    for role in ("saved_line", "write_line", "backward_line"):
        assert first[role] == expected[role]
    assert ("wrong_gradient" in {row["harm"] for row in job.conflicts()}) == expected["gradient_wrong_if_unchecked"]


def test_without_a_compiler_a_step_is_still_named_between_audits(train, no_compiler):
    job = train("faults.py", "step_between_at_step_7", env=no_compiler)
    first = job.conflicts()[0]
    assert (first["rule"], first["tensor"], first["step"], first["saved_line"]) == ("GW002", "3.weight", 7, None)


def test_without_a_compiler_a_healthy_job_is_left_as_it_is(train, no_compiler):
    alone, job = train("healthy.py", record=None), train("healthy.py", env=no_compiler, record="full")
    assert job.outputs == alone.outputs and job.stderr.count("gradwatch:") == 1, job.stderr
    assert job.conflicts() == []


@pytest.mark.parametrize("pytorch", ["old"], indirect=True)
def test_without_a_compiler_protect_is_refused(train, no_compiler):
    job = train("loop.py", env={**no_compiler, "GRADWATCH_ON_CONFLICT": "protect"})
    assert (job.statuses, job.outputs) == ([2], [""]) and "protect needs the native write log" in job.stderr


@pytest.mark.parametrize("pytorch", ["old"], indirect=True)
def test_the_ranks_compile_once_and_a_failure_is_remembered(train, tmp_path):
    compiler = tmp_path / "failing compiler"
    compiler.write_text(f"#!/bin/sh\necho called >> '{tmp_path}/calls'\necho out of luck\nexit 1\n")
    compiler.chmod(0o755)
    job = train("loop.py", ranks=2, env={"CXX": f"'{compiler}'", "GRADWATCH_CACHE_DIR": str(tmp_path / "cache")})
    (failure,) = (tmp_path / "cache").glob("*.failed")
    assert job.statuses == [0, 0] and job.stderr.count(str(failure)) == 2
    assert (tmp_path / "calls").read_text() == "called\n" and "out of luck" in failure.read_text()
