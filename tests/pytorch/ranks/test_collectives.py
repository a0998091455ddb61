"""GW007, hangs and --timeout (programs/collectives.py)."""

import re
from typing import NamedTuple

import pytest


class Mismatch(NamedTuple):
    command: str
    rows: tuple  # how the lines on the ranks begin
    fix: str = ""  # beside that of making the same calls
    ranks: int = 2
    mark: str = "write"


EVALUATION = "rank 0: DDP's buffer broadcast of 13 values in a forward without grad"
TRAINING = "rank 1: DDP's buffer broadcast of 13 values in a training forward"
GRADIENTS = "rank 1: DDP's gradient all-reduce"
MISMATCHES = [
    Mismatch("validation_on_one_rank", (EVALUATION, "rank 1: barrier"), "model.module"),
    Mismatch("validation_on_one_rank without_barrier", (EVALUATION, TRAINING), "model.module"),
    Mismatch("uneven_inputs", ("rank 0: left the job", GRADIENTS), "model.join()"),
    Mismatch("uneven_inputs then_destroy", ("rank 0: left the job at", GRADIENTS), "model.join()"),
    Mismatch("uneven_inputs then_barrier", ("rank 0: barrier", GRADIENTS), "model.join()"),
    Mismatch("uneven_inputs then_barrier", ("rank 2: DDP's gradient all-reduce",), "model.join()", ranks=3),
    Mismatch("uneven_inputs then_barrier with_buffers", (TRAINING,), "model.join()", mark="forward"),
    Mismatch("metric_on_one_rank", ("rank 0: all_reduce of 1 float32 values", TRAINING)),
    Mismatch("barrier_after_a_new_best", ("rank 0: barrier", TRAINING)),
    Mismatch("layer_skipped_on_one_rank", ("Some ranks' backward did not reach extra.weight",)),
    Mismatch("wrapping_on_one_rank", ("rank 0: DDP's constructor", "rank 1: barrier")),
    Mismatch("arguments_differ size", ("rank 0: all_reduce of 4 float32", "rank 1: all_reduce of 5 float32")),
    Mismatch("arguments_differ dtype", ("rank 1: all_reduce of 4 int32",)),
    Mismatch("arguments_differ operation", ("rank 1: all_reduce of 4 float32 values (MAX)",)),
    Mismatch("arguments_differ root", ("rank 0: broadcast of 16 bytes with root 0",)),
    Mismatch("mismatch_in_a_subgroup", ("rank 1: barrier", "rank 2: all_reduce"), ranks=3),
    Mismatch(
        "wrong_group", ("rank 0: waits in all_reduce of 2 float32 values in the group", "rank 1: waits in barrier")
    ),
    Mismatch("both_receive", ("rank 0: waits in recv from rank 1", "rank 1: waits in recv from rank 0")),
    Mismatch("send_meets_barrier", ("rank 0: waits in send to rank 1", "rank 1: waits in barrier")),
]


def check(job, mismatch):
    conflict = job.conflicts()[0]
    assert (conflict["rule"], conflict["write_line"]) == ("GW007", job.lines[mismatch.mark]), job.stderr
    lines = [re.sub(r"^\[rank\d\]:", "", line).strip() for line in job.stderr.splitlines()]
    for row in mismatch.rows:
        assert any(line.startswith(row) for line in lines), job.stderr
    fixes = {line for line in lines if line.startswith("fix: ") and "same collectives" not in line}
    assert len(fixes) == bool(mismatch.fix) and all(mismatch.fix in fix for fix in fixes), job.stderr


@pytest.mark.parametrize("mismatch", MISMATCHES, ids=lambda mismatch: f"{mismatch.command} on {mismatch.ranks}")
def test_a_mismatch_is_told_before_the_job_ends(play, mismatch):
    check(play(f"collectives.py {mismatch.command}", ranks=mismatch.ranks, LEAVE_ONCE_TOLD="1"), mismatch)


@pytest.mark.parametrize("pytorch", ["current"], indirect=True)
def test_a_collective_that_python_does_not_see_is_told_from_a_barrier(play):
    job = play("collectives.py sharded_tensor_gathered_on_one_rank", LEAVE_ONCE_TOLD="1")
    check(job, Mismatch("", ("rank 0: a collective of DTensor", "rank 1: barrier")))


def test_a_mismatch_that_makes_gloo_abort_is_told(play):
    rows = "rank 0: all_reduce of 1 float32 values", GRADIENTS
    check(play("collectives.py uneven_inputs then_metric"), Mismatch("", rows, "model.join()"))


def test_all_reduces_in_opposite_orders_are_told_although_the_job_passes(play):
    job = play("collectives.py swapped_order")
    assert job.statuses == [0, 0] and job.stderr.count("GW007 ") == 1 and "opposite orders" in job.stderr


def test_ranks_on_different_hosts_meet_beside_the_database(play):
    check(play("collectives.py validation_on_one_rank", LEAVE_ONCE_TOLD="1", HOSTS="1"), MISMATCHES[0])


def test_a_mismatch_is_told_without_a_trace(play):
    job = play("collectives.py validation_on_one_rank", LEAVE_ONCE_TOLD="1", GRADWATCH_NO_TRACE="1")
    assert job.stderr.count("GW007 ") == 1 and not list(job.folder.glob("*gradwatch*"))


def test_a_slow_rank_is_no_mismatch_and_no_file_is_left(play):
    job = play("collectives.py slow_rank")
    job.assert_quiet()
    assert not list(job.temporary.glob("gradwatch*")) and not list(job.folder.glob(".gradwatch*"))


@pytest.mark.parametrize("how", ["", "by_exit", "by_signal", "in_finally"])
def test_a_rank_that_fails_is_no_mismatch(play, how):
    job = play(f"collectives.py rank_fails {how}")
    assert job.conflicts() == [] and "no mismatch was seen" in job.errors[0], job.stderr


def test_the_timeout_ends_a_job_that_mismatches(play):
    job = play("collectives.py validation_on_one_rank", GRADWATCH_TIMEOUT="3")
    assert job.statuses == [1, 1] and "gradwatch: ending the job" in job.stderr


def test_the_timeout_also_ends_the_rank_that_never_comes(play):
    job = play("collectives.py slow_rank for_ever", GRADWATCH_TIMEOUT="2")
    assert job.statuses == [1, 1] and job.conflicts() == [] and "gradwatch: ending the job" in job.stderr


def test_stop_fails_the_call_that_would_mismatch(play):
    job = play("collectives.py validation_on_one_rank", GRADWATCH_ON_CONFLICT="stop")
    assert 0 not in job.statuses and "RuntimeError: " in job.stderr
    check(job, MISMATCHES[0])
