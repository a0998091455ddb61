"""Kills, full disks and locks."""

import random
import signal
import sqlite3

import pytest
from traces import on_small_disk, rows, value, wait_until

WARNING = "the trace of this run will be incomplete"


def test_a_reported_conflict_survives_a_kill_in_the_same_instant(ranks, gradwatch):
    assert ranks.start(steps=500, conflict_at=400, die=1).wait() == -signal.SIGKILL
    explanation = gradwatch("explain").stdout
    assert "GW001" in explanation
    assert "Part of the trace is missing" in explanation
    assert rows(ranks.db, "SELECT count(*), status FROM writes, runs") == [(401 * 10 + 1, "incomplete")]


def test_ranks_killed_at_random_moments_keep_an_unbroken_start_of_their_trace(ranks, gradwatch):
    generator = random.Random(3)
    for rank in range(8):
        job = ranks.start(rank=rank, world_size=8, steps=10**9, irregular=rank % 2, RUN_ID="job", pause=1)
        for _ in range(generator.randrange(1, 4000)):
            job.stdout.readline()
        job.kill()
        job.wait()
    assert "warning" not in gradwatch("merge").stderr
    assert value(ranks.db, "PRAGMA integrity_check") == "ok"
    assert value(ranks.db, "SELECT status FROM runs") == "incomplete"
    gaps = "SELECT max(seq + position) - count(*) FROM segment JOIN item USING (trace, pattern) GROUP BY trace"
    assert set(rows(ranks.db, gaps)) <= {(0,)}


def test_a_rank_that_blocks_in_the_middle_of_a_step_still_commits_all(ranks, gradwatch):
    ranks.start_and_hold()
    wait_until(lambda: gradwatch("merge").returncode == 0 and value(ranks.db, "SELECT count(*) FROM writes") == 10)


def test_a_writer_that_is_slow_but_working_is_waited_for(ranks, gradwatch, shim):
    """The first commit takes four seconds, which outlasts the wait for a stuck writer."""
    job = ranks.start(steps=1100, writes=100, irregular=1, env=shim("slow_disk"))
    assert job.communicate()[1] == ""
    gradwatch("merge")
    assert rows(ranks.db, "SELECT count(*), status FROM writes, runs") == [(110_000, "ok")]


@pytest.mark.parametrize("limit", [0, 30_000, 300_000])
def test_a_file_size_limit_warns_once_and_the_job_goes_on(limit, ranks, gradwatch, build_dir):
    launcher = [build_dir / "bin" / "gradwatch", "run", "--", "prlimit", f"--fsize={limit}"]
    job = ranks.start(prefix=launcher, steps=2000, writes=100, irregular=1, conflict_at=1900)
    assert job.communicate()[1].count(WARNING) == 1
    assert job.returncode == 0
    assert value(ranks.db, "SELECT status FROM runs") == "incomplete"
    assert value(ranks.db, "SELECT count(*) FROM conflicts") == (limit == 300_000)


def test_a_full_disk_warns_once_and_the_job_goes_on(ranks, gradwatch, tmp_path):
    script = 'GRADWATCH_DB=disk/gradwatch.db "$@"; status=$?; cp -r disk/. . && exit $status'
    job = on_small_disk(tmp_path, "400k", script, ranks.program, "--steps=2000", "--writes=100", "--irregular=1")
    assert (job.returncode, job.stderr.count(WARNING)) == (0, 1)
    assert "disk is full" in job.stderr
    gradwatch("merge")
    assert value(ranks.db, "SELECT status FROM runs") == "incomplete"


def lock(database):
    connection = sqlite3.connect(database, isolation_level=None, timeout=300)
    connection.execute("BEGIN EXCLUSIVE")
    return connection


def test_a_locked_file_of_a_rank_warns_once_and_the_job_goes_on(ranks, gradwatch):
    job = ranks.start_and_hold(steps=60, writes=5000)
    (file,) = ranks.files()
    holder = lock(file)
    errors = job.communicate()[1]
    holder.close()
    assert (job.returncode, errors.count(WARNING)) == (0, 1)
    gradwatch("merge")
    assert value(ranks.db, "SELECT status FROM runs") == "incomplete"


def test_a_locked_database_only_postpones_the_merge(ranks, gradwatch):
    gradwatch("merge")
    holder = lock(ranks.db)
    result = gradwatch("run", "--", ranks.program)
    holder.close()
    assert (result.returncode, result.stderr.count("warning")) == (0, 1)
    assert "locked" in result.stderr
    gradwatch("merge")
    assert rows(ranks.db, "SELECT count(*), status FROM writes, runs") == [(100, "ok")]


@pytest.mark.parametrize(
    ("database", "cause"),
    [("absent/trace.db", "No such file or directory"), (".", "Is a directory"), ("/dev/null/db", "Not a directory")],
)
def test_an_unwritable_database_stops_the_job_before_it_starts(database, cause, ranks, gradwatch, tmp_path):
    result = gradwatch("run", "--db", database, "--", "touch", "started")
    assert result.returncode == 2
    assert cause in result.stderr
    assert not (tmp_path / "started").exists()
    assert cause in ranks.start(DB=database).communicate()[1]
