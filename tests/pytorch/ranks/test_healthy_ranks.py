"""Correct jobs of several ranks are not accused, and end with the same bits as without the recorder."""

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
