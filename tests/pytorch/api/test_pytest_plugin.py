"""`pytest --gradwatch`, run for real on small test files."""

import re

import pytest

pytestmark = pytest.mark.parametrize("pytorch", ["current"], indirect=True)

TESTS = """
    import pytest

    @pytest.fixture
    def spoiling():
        spoil(make())

    def test_healthy():
        healthy(make())

    def test_without_training():
        pass

    @pytest.mark.parametrize("again", [0, 1])
    def test_wrong(again):
        spoil(make())

    def test_healthy_after_it():
        healthy(make())

    def test_fixture(spoiling):
        pass

    def test_child():
        torch.multiprocessing.start_processes(lambda rank: spoil(make()), start_method="fork")

    def test_own_failure():
        spoil(make())
        assert "own" == "reason"

    @pytest.mark.xfail(strict=True)
    def test_expected():
        spoil(make())

    @pytest.mark.gradwatch_ignore("GW004")
    def test_excused():
        spoil(make())

    @pytest.mark.gradwatch_ignore("GW001")
    def test_excused_for_another_rule():
        spoil(make())
"""


@pytest.fixture
def run_pytest(script, write_program):
    """Returns the job, with pytest's exit status and the outcome of each test."""

    def run(tests, *options, **job_options):
        arguments = ["-p", "gradwatch._pytest_plugin", "-v", "--strict-markers", *options]
        path = write_program(tests, "test_training.py")
        job = script(f"import pytest\nstatus = pytest.main({[*arguments, str(path)]!r})\nshow(status)", **job_options)
        job.status, job.output = job.shown[-1][0], job.outputs[0]
        job.outcomes = dict(re.findall(r"::test_(\S+) ([A-Z]+) ", job.output))
        return job

    return run


def test_each_test_with_a_conflict_fails_and_no_other(run_pytest):
    job = run_pytest(TESTS, "--gradwatch")
    assert job.status == 1
    assert job.outcomes == {
        **dict.fromkeys(["healthy", "without_training", "healthy_after_it", "excused"], "PASSED"),
        **dict.fromkeys(["wrong[0]", "wrong[1]", "child", "own_failure", "excused_for_another_rule"], "FAILED"),
        "fixture": "ERROR",
        "expected": "XFAIL",
    }
    assert "model.train()(torch.randn(8, 4))" in job.output and "'own' == 'reason'" in job.output
    assert job.output.count("ConflictWarning") == 1  # of the excused test
    assert "10 of 11 tests ran a backward; 7 had a conflict that fails it" in job.output
    assert {row["rule"] for row in job.conflicts()} == {"GW004"}


def test_without_the_option_nothing_is_watched(run_pytest):
    tests = "def test_wrong():\n    spoil(make())\n    assert 'gradwatch._session' not in sys.modules"
    job = run_pytest(tests)
    assert (job.status, job.outcomes) == (0, {"wrong": "PASSED"}) and list(job.folder.glob("gradwatch.db*")) == []


def test_a_conflict_outside_any_test_fails_the_run(run_pytest):
    job = run_pytest("spoil(make())\ndef test_nothing():\n    pass", "--gradwatch")
    assert (job.status, job.outcomes) == (1, {"nothing": "PASSED"}) and "Outside any test" in job.output


@pytest.mark.parametrize(("level", "status"), [("wrong", 0), ("any", 1)])
def test_a_harmless_conflict_fails_only_on_request(run_pytest, level, status):
    tests = """
        def test_two_views():
            torch.distributed.init_process_group("gloo")
            model = nn.parallel.DistributedDataParallel(make())
            (model(torch.randn(8, 4)) * model(torch.randn(8, 4))).sum().backward()
    """
    job = run_pytest(tests, "--gradwatch", "--gradwatch-fail-on", level, ranks=2)
    assert job.status == status, job.output
    assert {(row["rule"], row["harm"]) for row in job.conflicts()} == {("GW001", "harmless")}


def test_a_bad_setting_is_a_usage_error(run_pytest):
    job = run_pytest(TESTS, "--gradwatch", env={"GRADWATCH_ON_CONFLICT": "mend"})
    assert job.status == 4 and "mend" in job.stderr


def test_settings_quiet_the_gate(run_pytest, tmp_path):
    (tmp_path / "gradwatch.json").write_text('{"ignore": ["GW004"]}')
    job = run_pytest("def test_wrong():\n    spoil(make())", "--gradwatch")
    assert (job.status, job.outcomes) == (0, {"wrong": "PASSED"})


def test_a_gate_whose_recorder_failed_does_not_pass(run_pytest):
    tests = """
        def test_unwatched():
            sys.modules["gradwatch._session"].Session.current.loop.before_next_backward.append(lambda: 1 / 0)
            spoil(make())
    """
    job = run_pytest(tests, "--gradwatch")
    assert (job.status, job.outcomes) == (1, {"unwatched": "PASSED"}) and "ZeroDivisionError" in job.output
