"""What only the traces of several ranks show: that they are one job, that they drift, and where they hang."""

import json
import subprocess

import pytest
from traces import rows

DRIFTS = "SELECT rank, step, model, detail FROM conflicts WHERE rule = 'GW010' ORDER BY rank"
TORCHRUN = {"MASTER_ADDR": "node0", "MASTER_PORT": "29500", "WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "none"}
SLURM = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}


def test_replicas_that_differ_are_reported_at_the_first_such_step_however_they_are_merged(ranks, gradwatch):
    for rank in range(3):
        ranks.start(rank=rank, world_size=3, RUN_ID="job", checksums=1, drift_from=4, drift_to=10).communicate()
        gradwatch("merge")
    expected = [(rank, 4, "Net", "They were last seen to be equal at step 3.") for rank in range(3)]
    assert rows(ranks.db, DRIFTS) == expected
    gradwatch("merge", "--db", "copy.db", ranks.db)
    assert rows(ranks.folder / "copy.db", DRIFTS) == expected
    result = gradwatch("explain", "--fail-on", "wrong")
    assert result.returncode == 1
    assert "GW010 replica-drift: a parameter of Net differs between ranks" in result.stdout
    assert "rank 2   checksum 0000000200000004" in result.stdout


@pytest.mark.parametrize(
    "options", [{}, {"drift_from": 2, "drift_to": 6}, {"drift_from": 2, "drift_to": 10, "unreduced_at": 1}]
)
def test_replicas_that_are_equal_in_the_end_or_have_a_gw005_do_not_drift(options, ranks, gradwatch):
    ranks.record(world_size=2, RUN_ID="job", checksums=1, **options)
    gradwatch("merge")
    assert rows(ranks.db, DRIFTS) == []


@pytest.mark.parametrize(("drift_to", "phrase"), [(0, "were still equal"), (10, "replicas drift apart")])
def test_unreduced_gradients_are_said_to_drift_only_if_they_may(drift_to, phrase, ranks, gradwatch):
    ranks.record(world_size=2, RUN_ID="job", checksums=1, unreduced_at=1, drift_to=drift_to)
    assert phrase in gradwatch("explain").stdout


def test_drift_is_still_found_when_old_steps_are_dropped(ranks, gradwatch):
    ranks.record(world_size=2, RUN_ID="job", steps=1000, checksums=1, drift_from=20, drift_to=1000, KEEP_STEPS=2)
    gradwatch("merge")
    assert [row[1] for row in rows(ranks.db, DRIFTS)] == [64, 64]


def test_stuck_ranks_are_listed_with_their_calls(ranks, gradwatch):
    ranks.record(world_size=2, RUN_ID="job", stuck=1)
    lines = gradwatch("explain").stdout.split("Where the ranks were:\n")[1].splitlines()
    assert [line.split("train.c")[0].split() for line in lines[:2]] == [
        ["rank", "0", "#16", "broadcast", "of", "64", "bytes"],
        ["rank", "1", "#16", "barrier"],
    ]
    listed = json.loads(gradwatch("explain", "--format", "json").stdout)["whereabouts"]
    assert [(it["rank"], it["number"], it["call"]) for it in listed] == [
        (0, 16, "broadcast of 64 bytes"),
        (1, 16, "barrier"),
    ]


def start_job(ranks, build_dir, env, through_run):
    """Each rank is a host, and all are alive at once."""
    prefix = [build_dir / "bin" / "gradwatch", "run", "--"] if through_run else []
    hosts = [ranks.start_and_hold(prefix=prefix, rank=rank, world_size=2, env=env) for rank in range(2)]
    for host in hosts:
        host.communicate()


@pytest.mark.parametrize("through_run", [False, True])
@pytest.mark.parametrize("env", [TORCHRUN, SLURM, {**TORCHRUN, **SLURM}], ids=["torchrun", "slurm", "both"])
def test_the_hosts_of_one_job_make_one_run(env, through_run, ranks, gradwatch, build_dir):
    start_job(ranks, build_dir, env, through_run)
    gradwatch("merge")
    assert rows(ranks.db, "SELECT world_size, status FROM runs") == [(2, "ok")]


def test_two_jobs_at_one_address_stay_two_runs(ranks, gradwatch):
    for second in (10, 30):
        ranks.record(world_size=2, env=TORCHRUN, steps=second)
        for file in ranks.files():
            minute = "2030-01-01T00:00"
            times = f"started_at = '{minute}:{second}.00' || rank || 'Z', updated_at = '{minute}:{second + 9}Z'"
            subprocess.run(["sqlite3", file, f"UPDATE trace SET {times}"], check=True)
        gradwatch("merge")
    per_run = "SELECT count(DISTINCT rank), count(*), status FROM writes JOIN runs USING (run) GROUP BY run"
    assert rows(ranks.db, per_run) == [(2, 200, "ok"), (2, 600, "ok")]


def test_ranks_at_different_addresses_stay_apart(ranks, gradwatch):
    for rank in range(2):
        ranks.start(rank=rank, world_size=2, env={**TORCHRUN, "MASTER_PORT": str(rank + 1)}).communicate()
    gradwatch("merge")
    assert rows(ranks.db, "SELECT status FROM runs") == [("incomplete",)] * 2
