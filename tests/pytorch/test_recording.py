"""What is recorded, the options, and what happens when the recorder cannot do its job."""

import ast
from pathlib import Path

import pytest

SILENTLY_WRONG = Path(__file__).parent / "cases/eval-then-train-batchnorm/train.py"

on_one_version = pytest.mark.parametrize("pytorch", ["old"], indirect=True)


def values(rows):
    return [tuple(row.values()) for row in rows]


def test_writes_have_their_cause_step_and_final_version(train):
    job = train("loop.py", "load_state")
    job.assert_quiet()
    history = "SELECT step, cause, bumped FROM writes WHERE tensor = '{}' ORDER BY seq"
    steps = [(step, "optimizer_step", 1) for step in range(5)]
    updates = [(step, "running_stats_update", 0) for step in range(5)]
    assert values(job.rows(history.format("0.weight"))) == [(0, "load_state", 1), *steps]
    assert values(job.rows(history.format("1.running_var"))) == [(0, "load_state", 1), *updates]

    recorded = dict(values(job.rows("SELECT tensor, max(version) FROM writes WHERE tensor NOT NULL GROUP BY tensor")))
    final = ast.literal_eval(job.outputs[0].splitlines()[1])
    assert recorded == final
    assert values(job.rows("SELECT world_size, device, status FROM runs")) == [(1, "cpu", "ok")]


def test_every_write_to_a_model_is_recorded_at_every_step(train):
    job = train("loop.py")
    counted = "SELECT step FROM writes WHERE tensor = '1.num_batches_tracked' AND cause = 'inplace_op' ORDER BY step"
    assert values(job.rows(counted)) == [(step,) for step in range(5)]
    assert len(job.rows("SELECT 1 FROM writes WHERE tensor = '0.weight'")) == 5


def test_the_table_of_reads_agrees_with_the_real_backwards(train, recorder_dir):
    job = train("check_reads.py", recorder_dir, record=None)
    job.assert_quiet()
    assert int(job.outputs[0]) > 100


def test_the_error_keeps_its_type_and_text_and_a_retry_still_fails(train):
    alone = train("retry.py", record=None)
    assert alone.outputs[0].count("modified by an inplace operation") == 4
    job = train("retry.py")
    assert job.outputs == alone.outputs
    assert len(job.conflicts()) == 4


@on_one_version
def test_a_silently_wrong_gradient_is_warned_of_once_and_recorded_each_time(train):
    job = train(SILENTLY_WRONG)
    assert job.statuses == [0] and job.stderr.count("GW004") == 1
    assert values(job.rows("SELECT DISTINCT step FROM conflicts ORDER BY step")) == [(0,), (1,), (2,)]


def test_stop_fails_a_silently_wrong_backward(train):
    job = train(SILENTLY_WRONG, env={"GRADWATCH_ON_CONFLICT": "stop"})
    assert job.statuses == [1] and "RuntimeError" in job.stderr and "GW004" in job.stderr
    assert values(job.rows("SELECT DISTINCT step, harm FROM conflicts")) == [(0, "wrong_gradient")]
    assert values(job.rows("SELECT status FROM runs")) == [("failed",)]


@pytest.mark.parametrize("pytorch", ["current"], indirect=True)
def test_stop_lets_a_harmless_hidden_broadcast_pass(train, pytorch):
    if pytorch.broadcast_bumps:
        pytest.skip("this PyTorch raises there")
    job = train(SILENTLY_WRONG.parents[1] / "simclr-two-views/train.py", ranks=2, env={"GRADWATCH_ON_CONFLICT": "stop"})
    job.assert_quiet()
    assert values(job.rows("SELECT harm, count(*) FROM conflicts GROUP BY harm")) == [("harmless", 2 * 2 * 3)]


@on_one_version
@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [("DEVICE", "cuda", "--device"), ("RECORD", "most", "most")],
)
def test_an_option_that_cannot_be_honoured_is_refused(train, variable, value, reason):
    job = train("loop.py", env={f"GRADWATCH_{variable}": value})
    assert (job.statuses, job.outputs) == ([2], [""])
    assert reason in job.stderr


@on_one_version
def test_without_a_trace_conflicts_are_still_reported(train):
    job = train(SILENTLY_WRONG, env={"GRADWATCH_NO_TRACE": "1"})
    assert job.statuses == [0] and "GW004" in job.stderr
    assert list(job.folder.glob("gradwatch.db*")) == []


@on_one_version
def test_an_unwritable_database_is_named_and_the_job_goes_on(train):
    job = train(SILENTLY_WRONG, env={"GRADWATCH_DB": "missing/trace.db"})
    assert job.statuses == [0] and "missing/trace.db" in job.stderr and "GW004" in job.stderr


@on_one_version
def test_a_process_that_does_not_train_leaves_no_trace(train):
    job = train("loop.py", "only_infer", record="full")
    job.assert_quiet()
    assert list(job.folder.glob("gradwatch.db*")) == []


@on_one_version
def test_a_fault_in_the_recorder_is_told_once_and_leaves_the_job_alone(train):
    job = train("loop.py", "break_the_recorder")
    assert job.statuses == [0] and job.stderr.count("the recorder failed") == 1
    assert job.outputs == train("loop.py", record=None).outputs
    assert values(job.rows("SELECT status FROM runs")) == [("incomplete",)]


@on_one_version
def test_an_unknown_version_is_recorded_as_far_as_possible(train, recorder_dir):
    job = train("future_version.py", recorder_dir, record=None)
    assert job.statuses == [0], job.stderr
    assert "not been tested with PyTorch 9.1.0" in job.stderr and "cannot see DDP's buffer broadcasts" in job.stderr
    assert len(job.rows("SELECT 1 FROM writes WHERE tensor = '0.weight'")) == 5
