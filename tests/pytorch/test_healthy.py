"""A healthy job gets no warning and no conflict, and computes the same bits as without the recorder."""

import json

import pytest

DEFAULT = {}
PROTECT = {"GRADWATCH_ON_CONFLICT": "protect", "GRADWATCH_RECORD": "full:4-40"}
STOP = {"GRADWATCH_ON_CONFLICT": "stop", "GRADWATCH_RECORD": "full"}

on_current = pytest.mark.parametrize("pytorch", ["current"], indirect=True)


def assert_left_alone(train, command, ranks, settings):
    alone = train(*command, ranks=ranks, record=None)
    alone.assert_quiet()
    for env in settings:
        job = train(*command, ranks=ranks, env=env)
        job.assert_quiet()
        assert job.outputs == alone.outputs, env
        lines = [line for line in job.stderr.splitlines() if "torch.compile is in use" not in line]
        assert len(lines) == len(alone.stderr.splitlines()), job.stderr
        assert job.conflicts() == []
        assert job.rows("SELECT DISTINCT rank FROM writes ORDER BY rank") == [{"rank": rank} for rank in range(ranks)]


@pytest.mark.parametrize(("program", "ranks"), [("healthy.py", 1), ("healthy_ddp.py", 2)])
def test_a_healthy_job_is_left_as_it_is(train, program, ranks):
    assert_left_alone(train, [program], ranks, [DEFAULT, PROTECT, STOP])


@on_current
@pytest.mark.parametrize(
    ("names", "ranks"),
    [("trainer_with_lora lightning_with_mixed_precision", 1), ("compiled", 1), ("fsdp2_with_two_forwards", 2)],
)
def test_a_healthy_job_under_a_library_is_left_as_it_is(train, names, ranks):
    assert_left_alone(train, ["healthy_libraries.py", *names.split()], ranks, [DEFAULT, PROTECT])


@on_current
def test_pytorchs_own_op_samples_keep_their_gradients_under_protect(train, recorder_dir, is_exhaustive):
    job = train("op_samples.py", recorder_dir, *((1, 50) if is_exhaustive else (8, 2)), record=None)
    job.assert_quiet()
    result = json.loads(job.outputs[0])
    assert result["different"] == [] and result["compared"] > 100


@pytest.mark.parametrize("pytorch", ["old"], indirect=True)
def test_graphs_that_are_kept_alive_do_not_pile_up_copies(train):
    job = train("kept_graphs.py", record="full")
    job.assert_quiet()
    early, late = json.loads(job.outputs[0])
    assert 0 < late <= early
