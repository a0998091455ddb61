"""How jobs start and end, above all when one rank does not do what the others do."""

import re
from pathlib import Path

import pytest

SHORT = {"GRADWATCH_TIMEOUT": "3"}
DIVERGENCES = "SELECT rank, write_line FROM conflicts WHERE rule = 'GW007' ORDER BY rank"


def line_of(mark, program="mishaps"):
    lines = Path(__file__).with_name(f"{program}.c").read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if f"/* @{mark} */" in line)
    return number


def at(mark):
    return rf"at \S*mishaps\.c:{line_of(mark)}\b"


def assert_failed_saying(job, *patterns):
    assert job.status != 0
    for pattern in patterns:
        assert re.search(pattern, job.stderr), f"no {pattern!r} in:\n{job.stderr}"


@pytest.mark.parametrize("mishap", ["none", "no_shutdown", "fork"])
def test_ranks_under_the_users_mpirun_make_one_good_run(launch, mishap):
    job = launch("mishaps", mishap)
    assert (job.status, job.stderr) == (0, "")
    assert sorted(job.stdout.splitlines()) == ["rank 0 of 2 is done", "rank 1 of 2 is done"]
    assert job.rows("SELECT world_size, status FROM runs") == [(2, "ok")]


def test_one_process_does_not_start_mpi(launch):
    job = launch("mishaps", ranks=None, OMPI_MCA_pml="none_such")
    assert (job.status, job.stdout) == (0, "rank 0 of 1 is done\n")
    assert launch("own_mpi", ranks=None, OMPI_MCA_pml="none_such").status != 0


def test_a_build_without_mpi_runs_alone_and_names_the_package_under_a_launcher(launch):
    assert launch("without_mpi", ranks=None).status == 0
    assert_failed_saying(launch("without_mpi"), "built without MPI: install libopenmpi-dev")


def test_the_launcher_of_another_mpi_is_noticed(launch):
    job = launch("mishaps", ranks=None, PMI_SIZE="4", OMPI_MCA_ess_singleton_isolated="1")
    assert_failed_saying(job, "PMI_SIZE says that the job has 4 ranks, but MPI finds this process alone")


def test_a_program_may_start_and_finalise_mpi_itself(launch):
    job = launch("own_mpi")
    assert (job.status, job.stdout) == (0, "2 2\n2 2\n"), job.stderr


@pytest.mark.parametrize("text", ["soon", "0", "-1", "nan", "5s"])
def test_a_bad_timeout_is_refused(launch, text):
    assert_failed_saying(launch("mishaps", ranks=None, GRADWATCH_TIMEOUT=text), "GRADWATCH_TIMEOUT must be")


def test_a_rank_that_cannot_start_fails_the_others_with_its_reason(launch):
    assert_failed_saying(launch("mishaps", "bad_setting"), "rank 0: collective: .*rank 1 could not start: .*panic")


def test_a_rank_that_never_starts_ends_the_job(launch):
    assert_failed_saying(launch("mishaps", "early_stall", **SHORT), "has not reached gw_init after 10 s")


def test_different_kinds_of_collective_fail_on_every_rank_and_like_ranks_are_folded(launch):
    job = launch("mishaps", "other_kind", ranks=4)
    assert_failed_saying(
        job,
        rf"ranks 0, 2-3: in an all-reduce \(12 float32, sum\) {at('all_reduce')}",
        f"rank 1: in a barrier {at('barrier')}",
        *(f"rank {rank}: collective: " for rank in range(4)),
    )
    assert job.rows(DIVERGENCES) == [(rank, line_of("barrier" if rank == 1 else "all_reduce")) for rank in range(4)]


def test_different_sizes_and_sources_fail(launch):
    assert_failed_saying(launch("mishaps", "other_size"), r"rank 0: .*\(5 float32\)", r"rank 1: .*\(7 float32\)")
    assert_failed_saying(launch("mishaps", "other_source"), "rank 0: .*from rank 0", "rank 1: .*from rank 1")


def test_an_extra_forward_is_blamed_although_its_broadcast_still_found_a_partner(launch):
    job = launch("mishaps", "extra_forward")
    assert_failed_saying(job, f"rank 1: in DDP's buffer broadcast .*{at('forward')}.*since .*{at('extra_forward')}")
    assert (1, line_of("extra_forward")) in job.rows(DIVERGENCES)


def test_a_program_that_ignores_the_error_ends_and_records_it_once(launch):
    job = launch("mishaps", "ignore_errors")
    assert job.stdout.count("is done") == 2
    assert "no collective works since the ranks parted" in job.stderr
    assert len(job.rows(DIVERGENCES)) == 2


@pytest.mark.parametrize("mishap", ["shutdown", "exit_0", "return"])
def test_a_rank_that_leaves_early_fails_the_others_at_once(launch, mishap):
    job = launch("mishaps", mishap)
    where = " " + at("early_shutdown") if mishap == "shutdown" else ""
    assert_failed_saying(job, f"rank 0: in DDP's buffer broadcast .*{at('forward')}", "rank 1: left the job" + where)
    assert job.rows(DIVERGENCES) == [(0, line_of("forward"))]


def test_evaluating_through_the_wrapper_on_one_rank_is_gw007(launch):
    job = launch("mishaps", "final_evaluation")
    assert_failed_saying(job, f"rank 0: left the job {at('shutdown')}")
    assert job.rows(DIVERGENCES) == [(1, line_of("evaluation"))]


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [("exit_3", "exited with status 3"), ("bad_shape", r"exited with status 1 after this error: .*\[3, 5\]")],
)
def test_a_rank_that_fails_is_quoted_and_is_no_divergence(launch, mishap, reason):
    job = launch("mishaps", mishap)
    assert_failed_saying(job, "rank 0: collective: .*another rank has failed", f"rank 1: {reason}")
    assert job.rows(DIVERGENCES) == []


def test_a_killed_rank_leaves_the_others_time_to_say_where_they_were(launch):
    job = launch("mishaps", "sigkill")
    assert_failed_saying(job, f"rank 0 was terminated .* buffer broadcast {at('forward')}; .* {at('backward')}")


def test_a_survivor_that_was_in_no_collective_names_its_latest_call(launch):
    job = launch("mishaps", "final_crash")
    assert_failed_saying(job, f"rank 0 was terminated; its latest call was gw_randn {at('batch')}; .* {at('backward')}")


def test_a_stalled_rank_says_where_it_is(launch):
    job = launch("mishaps", "stall", **SHORT)
    assert_failed_saying(
        job,
        "buffer broadcast has waited 3 s",
        f"rank 0: in .*{at('forward')}",
        f"rank 1: has not arrived; its latest call was {at('batch')}.* last collective was .*{at('backward')}",
    )
    assert job.rows(DIVERGENCES) == [(0, line_of("forward"))]


def test_a_stopped_rank_is_named(launch):
    assert_failed_saying(launch("mishaps", "sigstop", **SHORT), f"rank 0: in .*{at('forward')}", "rank 1: no answer")


def test_shutdown_waits_for_a_rank_that_works_but_not_for_one_that_stalls(launch):
    assert launch("mishaps", "final_work", **SHORT).status == 0
    assert_failed_saying(
        launch("mishaps", "final_stall", **SHORT), "shutdown has waited 3 s", "rank 1: has not arrived"
    )


def test_a_slow_rank_commits_its_conflicts_although_another_exits_at_once(launch):
    job = launch("mishaps", "conflict")
    assert job.status == 1
    assert job.rows("SELECT rank, rule, count(*) FROM conflicts GROUP BY 1, 2") == [(0, "GW001", 2), (1, "GW001", 2)]
    assert job.rows("SELECT status FROM runs") == [("failed",)]


def test_a_bucket_is_reduced_while_backward_goes_on(launch):
    job = launch("overlap", GRADWATCH_DEVICE="cpu")
    assert (job.status, job.stdout) == (0, "1 1.5\n1 1.5\n"), job.stderr


def test_every_unreduced_step_is_recorded_and_each_place_warns_once(launch):
    job = launch("unreduced")
    assert job.status == 0, job.stderr
    steps = [line_of(mark, "unreduced") for mark in ["bypassed"] * 3 + ["no_sync", "thawed"]]
    rows = job.rows("SELECT rule, write_line, backward_line, harm FROM conflicts WHERE rank = 1 ORDER BY seq")
    assert rows == [("GW005", line, line_of("backward", "unreduced"), None) for line in steps]
    assert job.stderr.count("warning: rank 1: GW005") == 3
    assert "bias was frozen when the model was wrapped" in job.stderr
    assert "wrap the model again" in job.stderr
