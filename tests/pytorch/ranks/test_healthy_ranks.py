"""Correct jobs of several ranks are not accused, and end with the same bits as without the recorder."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_correct_job_is_left_as_it_is(play, ranks):
    alone = play("healthy.py every_job", ranks=ranks, record=None)
    alone.assert_quiet()
    job = play("healthy.py every_job", ranks=ranks)
    job.assert_quiet()
    assert job.outputs == alone.outputs
    assert job.conflicts() == []
    assert not list(job.temporary.glob("gradwatch-boards*"))


def test_a_wrapper_can_be_freed_after_its_group_while_gloo_is_busy(play):
    job = play("ending.py free_wrapper_last")
    job.assert_quiet()
    assert job.outputs == ["freed\n"] * 2


@pytest.mark.parametrize("pytorch", ["current"], indirect=True)
def test_under_trainer_libraries_only_the_bypass_is_reported(play):
    job = play("trainers.py healthy_and_then_bypassing")
    assert job.statuses == [0, 0], job.stderr
    source = (Path(__file__).parent / "programs/trainers.py").read_text().splitlines()
    found = {(row["rule"], source[(row["forward_line"] or 1) - 1].strip()) for row in job.conflicts()}
    assert found == {("GW005", 'return self.model(inputs["input"]).square().mean()')}, job.stderr
