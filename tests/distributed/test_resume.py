"""A job that stops and resumes from one checkpoint file."""

import json
import struct

import pytest


def names_in(path):
    data = path.read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    return set(json.loads(data[8 : 8 + length]))


@pytest.mark.parametrize("ranks", [None, 2, 3])
def test_a_resumed_job_continues_bit_for_bit(launch, tmp_path, ranks):
    whole, first, second = (
        launch("resume", *arguments, ranks=ranks) for arguments in [("6", "whole"), ("3", "job"), ("6", "resumed")]
    )
    assert [(job.status, job.stderr) for job in (whole, first, second)] == [(0, "")] * 3
    assert second.stdout.count("\n") == 3 * (ranks or 1)
    assert sorted((first.stdout + second.stdout).splitlines()) == sorted(whole.stdout.splitlines())
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
    assert whole.rows("SELECT * FROM conflicts") == []

    # A ring all-reduce, such as NCCL's, adds in an order that depends on the buckets. So those must be the same too.
    buckets = {}
    in_backward = "name = 'all_reduce' AND line IN (SELECT line FROM events WHERE kind = 'backward')"
    for run, size in whole.rows(f"SELECT run, bytes FROM events WHERE {in_backward} AND rank = 0 ORDER BY seq"):
        buckets.setdefault(run, []).append(size)
    if ranks:
        *halves, uninterrupted = sorted(buckets.values(), key=len)
        assert uninterrupted in (halves[0] + halves[1], halves[1] + halves[0])


def test_only_what_differs_is_stored_for_other_ranks_and_another_number_of_them_is_warned_of(launch, tmp_path):
    assert launch("resume", "2", "job").status == 0
    own = ["@generator", "mean_loss", "previous", "net.body.1.running_mean", "net.body.1.running_var"]
    assert {name for name in names_in(tmp_path / "job") if name.startswith("@rank")} == {f"@rank.1.{n}" for n in own}

    grown = launch("resume", "3", "grown", ranks=3)
    assert grown.status == 0
    assert grown.stderr.count("the number of ranks was 2") == 1
    assert "@rank.2.previous" in names_in(tmp_path / "grown")  # it drew batches of its own


def test_a_save_that_fails_on_rank_0_fails_on_every_rank(launch):
    job = launch("resume", "1", "absent/job")
    assert job.status != 0
    assert "rank 0 could not save" in job.stderr
    assert job.stderr.count("cannot write absent/job") == 2
