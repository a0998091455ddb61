"""A record that is missing is never taken for a clean run, and ordinary trouble loses none."""

import os
import sqlite3
import subprocess

import pytest
from traces import on_small_disk, rows, value

STATUSES = "SELECT run, status FROM runs ORDER BY started_at"


def assert_not_called_clean(text):
    assert "It is not known whether this run had a conflict" in text
    assert "No conflict" not in text


@pytest.mark.parametrize("closed", ["2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize("launcher", ['"$1" run --', ""])
def test_closed_standard_descriptors_lose_nothing(closed, launcher, ranks, gradwatch, build_dir, tmp_path):
    """The rank prints in every step, which would land in a file that had taken the place of its output."""
    script = f'{launcher} "$2" --conflict-at=3 --pause=1 {closed}'
    subprocess.run(["sh", "-c", script, "sh", build_dir / "bin" / "gradwatch", ranks.program], cwd=tmp_path, check=True)
    assert "GW001" in gradwatch("explain").stdout
    assert value(ranks.db, "SELECT status FROM runs") == "ok"


def test_a_rank_without_descriptors_goes_on_and_leaves_its_run_incomplete(ranks, gradwatch):
    result = gradwatch("run", "--", ranks.program, "--descriptors=3")
    assert result.returncode == 0
    assert "Too many open files" in result.stderr
    assert_not_called_clean(result.stderr)
    assert_not_called_clean(gradwatch("explain").stdout)
    assert gradwatch("run", "--fail-on", "any", "--", ranks.program, "--descriptors=3").returncode == 2


@pytest.mark.parametrize("content", [b"", b"a warning that was meant for stderr\n" * 200])
def test_an_empty_or_damaged_file_counts_at_once_and_until_it_can_be_read(content, ranks, gradwatch):
    ranks.record(RUN_ID="earlier")
    gradwatch("merge")
    ranks.record(RUN_ID="job", conflict_at=2)
    (file,) = ranks.files()
    whole = file.read_bytes()
    file.write_bytes(content)
    assert_not_called_clean(gradwatch("explain").stdout)
    assert rows(ranks.db, STATUSES) == [("earlier", "ok"), ("job", "incomplete")]
    assert gradwatch("explain", "--fail-on", "any").returncode == 2
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(whole)
    assert "GW001" in gradwatch("explain").stdout
    assert rows(ranks.db, STATUSES) == [("earlier", "ok"), ("job", "ok")]


def test_a_run_on_a_full_disk_is_incomplete_also_when_there_is_room_again(ranks, build_dir, tmp_path):
    script = """export GRADWATCH_DB=disk/g.db
        "$1" run -- sh -c 'cat /dev/zero > disk/fill; "$0" --conflict-at=1' "$2"; echo "status $?"
        "$1" explain; rm disk/fill; "$1" explain"""
    result = on_small_disk(tmp_path, "600k", script, build_dir / "bin" / "gradwatch", ranks.program)
    assert result.stdout.startswith("status 0")
    assert result.stdout.count("incomplete") == 2
    assert_not_called_clean(result.stdout)
    assert_not_called_clean(result.stderr)


@pytest.mark.parametrize("has_database", [False, True])
def test_an_unmerged_trace_on_a_read_only_disk_is_explained(has_database, ranks, build_dir, tmp_path):
    script = 'export GRADWATCH_DB=disk/g.db; $3; "$2" --conflict-at=1; mount -o remount,ro disk; "$1" explain'
    command = build_dir / "bin" / "gradwatch"
    result = on_small_disk(
        tmp_path, "2m", script, command, ranks.program, f"{command} merge" if has_database else "true"
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "GW001" in result.stdout


def test_while_a_query_is_open_the_latest_run_is_still_the_one_explained(ranks, gradwatch):
    gradwatch("run", "--", ranks.program)
    reader = sqlite3.connect(ranks.db)
    pending = reader.execute("SELECT * FROM writes")
    result = gradwatch("run", "--fail-on", "any", "--", ranks.program, "--conflict-at=1")
    assert (result.returncode, "GW001" in result.stderr) == (1, True)
    assert "GW001" in gradwatch("explain").stdout
    pending.close()
    reader.close()
    assert "GW001" in gradwatch("explain").stdout
    assert not ranks.files()


@pytest.mark.parametrize("source", ["host", "host/gradwatch.db"])
@pytest.mark.parametrize("has_database", [False, True])
def test_merge_takes_the_rank_folder_of_a_source_too(source, has_database, ranks, gradwatch, tmp_path):
    (tmp_path / "host").mkdir()
    if has_database:
        gradwatch("merge", "--db", "host/gradwatch.db")
    ranks.record(DB="host/gradwatch.db", conflict_at=1)
    assert gradwatch("merge", source).stdout == "Merged 1 new trace.\n"
    assert value(ranks.db, "SELECT count(*) FROM conflicts") == 1


def test_merge_says_when_a_source_is_of_no_use(gradwatch, tmp_path):
    os.mkfifo(tmp_path / "pipe.db")
    (tmp_path / "empty").mkdir()
    refused = gradwatch("merge", "pipe.db")
    assert (refused.returncode, "pipe.db: Not a regular file" in refused.stderr) == (2, True)
    assert "empty holds no database" in gradwatch("merge", "empty").stderr


def test_a_database_and_a_link_to_it_are_one(ranks, gradwatch, tmp_path):
    (tmp_path / "link.db").symlink_to("gradwatch.db")
    ranks.record(DB="link.db", RUN_ID="through-link")
    ranks.start_and_hold(RUN_ID="live")
    assert gradwatch("remove", "--db", "link.db", "live").returncode == 2
    assert rows(ranks.db, STATUSES) == [("through-link", "ok"), ("live", "running")]


def test_a_rank_folder_that_an_earlier_release_left_beside_a_link_is_merged(ranks, gradwatch, tmp_path):
    ranks.record(conflict_at=1)
    (tmp_path / "gradwatch.db.ranks").rename(tmp_path / "link.db.ranks")
    (tmp_path / "link.db").symlink_to("gradwatch.db")
    assert "GW001" in gradwatch("explain", "--db", "link.db").stdout


def test_an_empty_id_removes_nothing(ranks, gradwatch):
    ranks.record()
    result = gradwatch("remove", "")
    assert (result.returncode, "id is empty" in result.stderr) == (2, True)
    assert value(ranks.db, "SELECT count(*) FROM runs") == 1


@pytest.mark.parametrize("kind", [{}, {"NO_LOCK_DAEMON": "1"}])
def test_a_file_system_without_locks_keeps_its_traces(kind, ranks, gradwatch, shim):
    env = {**shim("no_locks"), **kind}
    result = gradwatch("run", "--", ranks.program, "--conflict-at=1", env={**env, "GRADWATCH_RUN_ID": "ended"})
    assert ("GW001" in result.stderr, "warning" in result.stderr) == (True, False)
    live = ranks.start_and_hold(RUN_ID="live", conflict_at=1, wait_at=2, env=env)
    (file,) = ranks.files()
    assert "still running" in gradwatch("explain", env=env).stdout
    live.kill()
    live.wait()
    left_by_the_kill = file.with_name(file.name + ".lock")
    left_by_the_kill.mkdir(exist_ok=True)
    for path in file.parent.iterdir():
        os.utime(path, (0, 0))
    assert gradwatch("query", "conflicts", env=env).stdout.count("GW001") == 1
    assert rows(ranks.db, STATUSES) == [("ended", "ok"), ("live", "incomplete")]
    assert [path.name for path in ranks.folder.iterdir()] == ["gradwatch.db"]
