"""`gradwatch.watch()`, its sessions, and the warning."""

import json
import os
import subprocess

import pytest

on_one_version = pytest.mark.parametrize("pytorch", ["old"], indirect=True)


def test_a_sessions_conflicts_are_the_rows_of_the_view(script, line_of):
    job = script("""
        model = make()
        with gradwatch.watch() as session:
            spoil(model)
            show(len(session.conflicts))
            spoil(model)
            loss = model(torch.randn(8, 4)).sum()
            loss.backward()
            try:
                loss.backward()
            except RuntimeError:
                pass
        spoil(model)
        show(*map(vars, session.conflicts))
        show(all(isinstance(each, gradwatch.Conflict) for each in session.conflicts))
    """)
    (so_far,), conflicts, (are_conflicts,) = job.shown
    rows = job.conflicts()
    assert (so_far, [row["rule"] for row in rows]) == (2, ["GW004"] * 4 + ["GW006"])
    for conflict, row in zip(conflicts, rows, strict=True):
        assert {column: conflict[column] for column in row} == pytest.approx(row)
        assert conflict["rule"] in conflict["explanation"]
    assert rows[0]["write_line"] == line_of(job.program, "write") and are_conflicts
    assert rows[0]["tensor"].startswith("1.running_")
    assert job.rows("SELECT status FROM runs") == [{"status": "ok"}]


def test_protect_gives_the_true_gradients_only_while_its_session_is_open(script):
    job = script("""
        def gradient(overwrites):
            weight = torch.arange(3.0, requires_grad=True)
            result = weight.exp()
            loss = result.sum()
            if overwrites:
                result.zero_()
            loss.backward()
            return weight.grad.tolist()

        with gradwatch.watch(on_conflict="protect") as session:
            show(gradient(True) == gradient(False))
        show(*(conflict.rule for conflict in session.conflicts))
        try:
            gradient(True)
        except RuntimeError as error:
            show("GW003" in str(error), "inplace operation" in str(error))
    """)
    assert job.shown == [[True], ["GW003"], [False, True]]


def test_an_optimizer_and_scheduler_that_are_older_than_the_session_are_followed(script, line_of):
    job = script("""
        model = make()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)
        for _ in range(2):
            with gradwatch.watch() as session:
                healthy(model)
                loss = model(torch.randn(8, 4)).sum()
                optimizer.step()  # step
                scheduler.step()
                try:
                    loss.backward()
                except RuntimeError:
                    first = session.conflicts[0]
                    show(first.rule, first.tensor, first.write_line, first.step)
    """)
    assert job.shown == [["GW002", "2.weight", line_of(job.program, "step"), 1]] * 2
    assert "Warning" not in job.stderr


@on_one_version
def test_sessions_nest_and_leave_the_environment_as_it_was(script):
    job = script("""
        del os.environ["GRADWATCH_RUN_ID"], os.environ["GRADWATCH_RECORD"]
        before = dict(os.environ)
        outer = gradwatch.watch(db="outer.db")
        spoil(make())
        with gradwatch.watch(on_conflict="stop") as inner:
            try:
                spoil(make())
            except RuntimeError as error:
                show("GW004" in str(error))
        spoil(make())
        late = gradwatch.watch()
        outer.close()
        outer.close()
        spoil(make())
        late.close()
        show(len(outer.conflicts), len(inner.conflicts), len(late.conflicts), dict(os.environ) == before)
        show(*(conflict.attempt for conflict in outer.conflicts))
    """)
    assert job.shown == [[True], [6, 2, 2, True], [0, 0, 1, 1, 2, 2]]
    assert len(job.conflicts()) == 2
    (job.folder / "gradwatch.db").unlink()
    attempts = job.query("SELECT attempt FROM conflicts", cwd=job.folder, env={"GRADWATCH_DB": "outer.db"})
    assert sorted(row["attempt"] for row in attempts) == job.shown[2]


@on_one_version
def test_under_run_a_session_joins_the_recording_and_leaves_it_going(script):
    body = """
        with gradwatch.watch() as session:
            spoil(make())
        spoil(make())
        show(len(session.conflicts))
    """
    job = script(body, record="cheap")
    assert job.shown == [[2]]
    assert [row["attempt"] for row in job.conflicts()] == [0] * 4


@on_one_version
def test_under_run_a_session_may_open_before_torch_is_imported(gradwatch, pytorch, query, write_program):
    write_program("")
    lines = "import gradwatch; s = gradwatch.watch(); from program import *; spoil(make()); show(len(s.conflicts))"
    job = gradwatch("run", "--", pytorch.python, "-c", lines)
    assert job.stdout == "[2]\n" and "not recorded, because" not in job.stderr, job.stderr
    assert query("SELECT attempt FROM conflicts") == [{"attempt": 0}] * 2


@on_one_version
def test_a_bad_option_is_refused_and_leaves_the_open_session_alone(script):
    job = script("""
        session = gradwatch.watch(trace=False)
        for options in ({"on_conflict": "mend"}, {"record": "most"}, {"keep_steps": 0}, {"db": ""}):
            try:
                gradwatch.watch(**options)
            except ValueError as error:
                show(str(error))
        spoil(make())
        show(len(session.conflicts))
    """)
    reasons = [shown[0] for shown in job.shown]
    assert [word in reason for word, reason in zip(["mend", "most", "above 0", "empty"], reasons)] == [True] * 4
    assert reasons[4:] == [2] and list(job.folder.glob("gradwatch.db*")) == []


@on_one_version
def test_an_error_that_leaves_the_block_fails_the_run(script, gradwatch):
    job = script("with gradwatch.watch():\n    healthy(make())\n    raise KeyError", status=1)
    assert job.rows("SELECT status FROM runs") == [{"status": "failed"}]
    assert "KeyError" in gradwatch("explain", cwd=job.folder).stdout


@on_one_version
def test_a_session_says_what_it_did_not_check(script):
    job = script("""
        with gradwatch.watch() as idle:
            make()(torch.randn(8, 4))
        with gradwatch.watch(db="missing/trace.db") as unrecorded:
            spoil(make())
        show(idle.notes, unrecorded.notes, len(unrecorded.conflicts))
    """)
    ((idle, unrecorded, count),) = job.shown
    assert idle == ["no backward ran, so nothing was checked"]
    assert count == 2 and any("missing/trace.db" in note for note in unrecorded)


@on_one_version
def test_a_conflict_in_every_step_does_not_fill_the_memory(script):
    job = script("""
        model = make()
        with gradwatch.watch(trace=False) as session:
            for _ in range(1010):
                spoil(model)
        show(len(session.conflicts))
    """)
    assert job.shown == [[2 * 1000]]


@on_one_version
def test_a_session_hears_of_the_processes_that_it_starts(pytorch, write_program, recorder_dir, query, tmp_path):
    program = write_program("""
        def work(rank):
            spoil(make())

        if __name__ == "__main__":
            import gradwatch
            for method in ("spawn", "fork"):
                with gradwatch.watch() as session:
                    torch.multiprocessing.start_processes(work, start_method=method)
                show(len(session.conflicts), session.conflicts[0].run)
    """)
    variables = {**os.environ, "PYTHONPATH": str(recorder_dir)}
    job = subprocess.run([pytorch.python, program], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert job.returncode == 0, job.stderr
    recorded = query("SELECT count(*), run FROM conflicts GROUP BY run ORDER BY run")
    assert [json.loads(line) for line in job.stdout.splitlines()] == [list(row.values()) for row in recorded]
    assert [row["count(*)"] for row in recorded] == [2, 2]


def test_the_warning_is_pythons_own_and_names_the_write(script, line_of):
    body = """
        with warnings.catch_warnings(record=True) as caught:
            model = make()
            spoil(model)
            spoil(model)
        show(*([each.category is gradwatch.ConflictWarning, each.filename, each.lineno] for each in caught))
    """
    job = script(body, record="cheap")
    assert job.shown == [[[True, str(job.program), line_of(job.program, "write")]]]
    assert "GW004" not in job.stderr


@on_one_version
@pytest.mark.parametrize(
    ("arguments", "is_shown"),
    [('"ignore"', True), ('"ignore", category=gradwatch.ConflictWarning', False), ('"ignore", "GW004"', False)],
)
def test_only_a_filter_that_means_the_warning_hides_it(script, arguments, is_shown):
    job = script(f"warnings.filterwarnings({arguments})\nspoil(make())", record="cheap")
    assert job.stderr.count("GW004") == is_shown and len(job.conflicts()) == 2


@on_one_version
def test_a_filter_makes_the_warning_an_error_and_the_recording_goes_on(script):
    body = """
        warnings.simplefilter("error", gradwatch.ConflictWarning)
        try:
            spoil(make())
        except gradwatch.ConflictWarning as error:
            show(str(error)[:5])
        healthy(make())
    """
    job = script(body, record="cheap")
    assert job.shown == [["GW004"]] and "gradwatch:" not in job.stderr
    assert job.rows("SELECT count(*) AS n FROM events WHERE kind = 'backward'") == [{"n": 2}]


IGNORED = """
    def spoil_knowingly(model):
        teacher = model.eval()(torch.randn(8, 4))
        model.train()(torch.randn(8, 4))  # gradwatch: ignore[{}]
        teacher.sum().backward()

    with gradwatch.watch(on_conflict="{}") as session:
        spoil_knowingly(make())
    show(len(session.conflicts))
"""


@on_one_version
@pytest.mark.parametrize("policy", ["warn", "stop"])
def test_an_ignore_comment_quiets_a_session_but_not_the_trace(script, policy):
    job = script(IGNORED.format("GW004", policy))
    assert job.shown == [[0]] and "GW004" not in job.stderr
    assert {row["tensor"] for row in job.conflicts()} == {"1.running_mean", "1.running_var"}


@on_one_version
def test_only_the_ignored_rule_is_quiet_and_settings_can_name_it(script, tmp_path):
    job = script(IGNORED.format("GW002", "warn"))
    assert job.shown == [[2]] and "GW004" in job.stderr
    (tmp_path / "pyproject.toml").write_text('[tool.gradwatch]\nignore = ["GW004"]\n')
    job = script(IGNORED.format("GW002", "warn"))
    assert job.shown == [[0]] and "GW004" not in job.stderr


@on_one_version
@pytest.mark.parametrize("record", [None, "cheap"])
def test_a_session_has_the_conflicts_that_are_concluded_as_it_closes(script, record):
    """Gradients that were not averaged are held back for some steps, in case the job averages its weights."""
    body = """
        torch.distributed.init_process_group("gloo")
        torch.manual_seed(torch.distributed.get_rank())
        model = nn.parallel.DistributedDataParallel(nn.Linear(4, 1))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        with gradwatch.watch() as session:
            healthy(model)  # what the wrapper did before the session is not known
            optimizer.step()
            healthy(model.module)
            optimizer.step()
        show(*(conflict.rule for conflict in session.conflicts))
        torch.distributed.barrier()
    """
    assert script(body, record=record, ranks=2).shown == [["GW005"]]
