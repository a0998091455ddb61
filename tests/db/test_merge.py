"""Bringing ranks' files together, and keeping the database small."""

import random
import signal
import subprocess

from traces import rows, value

COUNTS = "SELECT rank, count(*), count(DISTINCT seq) FROM writes GROUP BY rank"


def test_the_next_command_merges_and_removes_the_files_of_ranks(ranks, gradwatch, tmp_path):
    ranks.record(world_size=3, RUN_ID="job")
    assert gradwatch("query", "runs").returncode == 0
    assert rows(ranks.db, "SELECT run, world_size, status FROM runs") == [("job", 3, "ok")]
    assert rows(ranks.db, COUNTS) == [(rank, 100, 100) for rank in range(3)]
    assert [path.name for path in tmp_path.iterdir()] == ["gradwatch.db"]


def test_files_copied_from_each_host_merge_once_in_any_form(ranks, gradwatch, tmp_path):
    for rank in range(3):
        (tmp_path / f"host{rank}").mkdir()
        ranks.start(rank=rank, world_size=3, RUN_ID="job", DB=f"host{rank}/gradwatch.db").communicate()
    gradwatch("merge", "--db", "host2/gradwatch.db")
    (file,) = tmp_path.glob("host1/*.ranks/*.db")
    assert "2 new traces" in gradwatch("merge", "host0/gradwatch.db.ranks", file).stdout
    assert value(ranks.db, "SELECT status FROM runs") == "incomplete"
    assert "1 new trace." in gradwatch("merge", "host2/gradwatch.db", file, ranks.db).stdout
    assert value(ranks.db, "SELECT status FROM runs") == "ok"
    assert rows(ranks.db, COUNTS) == [(rank, 100, 100) for rank in range(3)]
    assert file.exists()


def test_a_killed_merge_loses_and_doubles_nothing(ranks, gradwatch, shim):
    ranks.record(world_size=3, RUN_ID="job", steps=500, writes=100, irregular=1)
    generator = random.Random(4)
    for page_writes in sorted(generator.sample(range(1, 900), 5)):
        killed = gradwatch("merge", env={**shim("killed_at_write"), "KILL_AT_WRITE": str(page_writes)})
        assert killed.returncode == -signal.SIGKILL
    killed = gradwatch("merge", env={**shim("killed_at_write"), "KILL_AT_UNLINK": "1"})
    assert killed.returncode == -signal.SIGKILL
    assert gradwatch("merge").returncode == 0
    assert rows(ranks.db, COUNTS) == [(rank, 50000, 50000) for rank in range(3)]
    assert value(ranks.db, "SELECT status FROM runs") == "ok"


def test_a_ranks_own_file_can_be_asked_directly(ranks, gradwatch):
    ranks.record(conflict_at=1)
    assert "GW001" in gradwatch("explain", "--db", ranks.files()[0]).stdout


def test_a_file_that_outlives_its_merge_is_not_counted_twice(ranks, gradwatch):
    ranks.record()
    (file,) = ranks.files()
    content = file.read_bytes()
    gradwatch("merge")
    file.parent.mkdir()
    file.write_bytes(content)
    gradwatch("merge")
    assert rows(ranks.db, COUNTS) == [(0, 100, 100)]


def test_several_jobs_use_one_new_database_at_once(ranks, gradwatch, build_dir):
    launcher = [build_dir / "bin" / "gradwatch", "run", "--"]
    jobs = [ranks.start(prefix=launcher, steps=50 + job) for job in range(5)]
    assert [("No conflict was recorded." in job.communicate()[1], job.returncode) for job in jobs] == [(True, 0)] * 5
    gradwatch("merge")
    per_run = "SELECT count(*), status FROM writes JOIN runs USING (run) GROUP BY run ORDER BY 1"
    assert rows(ranks.db, per_run) == [(10 * (50 + job), "ok") for job in range(5)]


def test_a_live_job_can_be_read_again_and_again(ranks, gradwatch):
    ranks.start_and_hold(conflict_at=3, wait_at=5, RUN_ID="live")
    for _ in range(3):
        explanation = gradwatch("explain").stdout
        assert "still running" in explanation
        assert "GW001" in explanation
    assert "still running" in gradwatch("remove", "live").stderr
    assert gradwatch("remove", "--keep", "0").stdout == "Removed 0 runs.\n"
    assert value(ranks.db, "SELECT count(*) = count(DISTINCT seq) FROM writes")
    assert value(ranks.db, "SELECT count(*) FROM conflicts") == 1
    assert len(ranks.files()) == 1


def test_a_rank_on_another_host_lives_until_its_file_goes_quiet(ranks, gradwatch):
    ranks.start(conflict_at=3, die=1).wait()
    (file,) = ranks.files()
    subprocess.run(["sqlite3", file, "UPDATE trace SET host = 'elsewhere'"], check=True)
    subprocess.run(["touch", "--date", "1 hour", file], check=True)
    gradwatch("merge")
    assert value(ranks.db, "SELECT status FROM runs") == "running"
    subprocess.run(["touch", "--date", "1 hour ago", file], check=True)
    gradwatch("merge")
    assert value(ranks.db, "SELECT status FROM runs") == "incomplete"
    assert not ranks.files()


def test_a_damaged_file_of_one_rank_is_named_and_kept_while_the_others_merge(ranks, gradwatch):
    ranks.record(world_size=2, RUN_ID="job")
    damaged = ranks.files()[0]
    damaged.write_bytes(damaged.read_bytes()[:9000])
    result = gradwatch("explain")
    assert result.returncode == 0
    assert damaged.name in result.stderr
    assert ranks.files() == [damaged]
    assert rows(ranks.db, "SELECT count(*), status FROM writes, runs") == [(100, "incomplete")]


def test_keep_steps_keeps_the_last_steps_and_those_before_each_conflict(ranks, gradwatch):
    for irregular in (0, 1):
        ranks.record(steps=9000, conflict_at=4000, watched=9000, irregular=irregular, KEEP_STEPS=3, RUN_ID=irregular)
        gradwatch("merge")
        steps = rows(ranks.db, "SELECT step, count(*) FROM writes WHERE run = ? GROUP BY step", str(irregular))
        assert steps == [(3997, 11), (3998, 11), (3999, 11), (4000, 12), (8997, 11), (8998, 11), (8999, 11)]
        assert "is at version 4002; expected version 4001" in gradwatch("explain").stdout
    assert ranks.db.stat().st_size < 140_000


def test_keep_steps_bounds_a_job_with_a_conflict_and_a_checksum_in_every_step(ranks, gradwatch):
    options = {"conflict_at": 5, "recurs": 1, "checksums": 1, "KEEP_STEPS": 2, "RUN_ID": "job"}
    ranks.record(world_size=2, steps=20000, **options)
    assert "steps 5-19999, ranks 0-1" in gradwatch("explain").stdout
    for view, kept in (("writes", [3, 4, 5, 6, 7, 19998, 19999]), ("conflicts", [5, 6, 7, 19998, 19999])):
        assert rows(ranks.db, f"SELECT DISTINCT step FROM {view} ORDER BY 1") == [(step,) for step in kept]
    assert ranks.db.stat().st_size < 140_000


def test_even_a_trace_with_no_rhythm_takes_under_64_bytes_a_write(ranks, gradwatch):
    ranks.record(steps=500, writes=100, irregular=1)
    gradwatch("merge")
    assert ranks.db.stat().st_size / value(ranks.db, "SELECT count(*) FROM writes") < 64


def test_old_runs_are_removed_and_the_file_shrinks(ranks, gradwatch):
    for run in ("old", "older-name", "newest"):
        ranks.record(steps=200, irregular=1, RUN_ID=run)
    assert "several runs" in gradwatch("remove", "ol").stderr
    assert "no run 'absent'" in gradwatch("remove", "old", "absent").stderr
    assert value(ranks.db, "SELECT count(*) FROM runs") == 3
    size = ranks.db.stat().st_size
    assert gradwatch("remove", "old").stdout == "Removed 1 run.\n"
    assert gradwatch("remove", "--keep", "1").stdout == "Removed 1 run.\n"
    assert rows(ranks.db, "SELECT run, count(*) FROM writes GROUP BY run") == [("newest", 2000)]
    assert ranks.db.stat().st_size < size * 0.7
