import os
import re
import subprocess

import pytest
from traces import rows, value


@pytest.mark.parametrize(
    ("script", "status", "run_status"), [("true", 0, "ok"), ("exit 7", 7, "failed"), ("kill $$", 143, "failed")]
)
def test_run_exits_with_the_status_of_the_job(script, status, run_status, gradwatch, db):
    assert gradwatch("run", "--", "sh", "-c", script).returncode == status
    ((command, started_at, recorded),) = rows(db, "SELECT command, started_at, status FROM runs")
    assert command in (f"sh -c {script}", f"sh -c '{script}'")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", started_at)
    assert recorded == run_status
    assert "recorded nothing" in gradwatch("explain").stdout


@pytest.mark.parametrize("ranks_option", [[], ["-n", "2"]])
def test_a_missing_program_is_named(ranks_option, gradwatch):
    result = gradwatch("run", *ranks_option, "--", "./absent")
    assert result.returncode == 127
    assert "./absent: No such file or directory" in result.stderr


def test_without_mpirun_the_package_is_named(gradwatch):
    result = gradwatch("run", "-n", "2", "--", "/bin/true", env={"PATH": "/absent"})
    assert result.returncode == 2
    assert "openmpi-bin" in result.stderr


def test_options_become_variables_and_the_job_keeps_its_own_options(gradwatch, tmp_path):
    options = ["--db", "t.db", "--on-conflict=warn", "--keep-steps", "5", "--record", "full:1-2", "--timeout", "0.5"]
    result = gradwatch("run", *options, "env", "-0", env={"PYTHONPATH": "mine", "GRADWATCH_KEEP_STEPS": "9"})
    variables = dict(entry.split("=", 1) for entry in result.stdout.split("\0") if entry)
    assert variables["GRADWATCH_DB"] == str(tmp_path / "t.db")
    assert variables["GRADWATCH_RUN_ID"] == value(tmp_path / "t.db", "SELECT run FROM runs")
    named = [variables[f"GRADWATCH_{name}"] for name in ("ON_CONFLICT", "KEEP_STEPS", "RECORD", "TIMEOUT")]
    assert named == ["warn", "5", "full:1-2", "0.5"]
    assert variables["PYTHONPATH"].endswith("mine")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["run"], "needs a command"),
        (["run", "-n", "0", "true"], "-n must be"),
        (["run", "--device", "tpu", "true"], "cpu or cuda"),
        (["run", "--keep-steps", "x", "true"], "--keep-steps"),
        (["run", "--timeout", "-1", "true"], "--timeout"),
        (["run", "--db", "", "true"], "--db needs a value"),
        (["run", "--frob", "true"], "unknown option --frob"),
        (["run", "--fail-on", "some", "true"], "wrong or any"),
        (["run", "--fail-on", "any", "--no-trace", "true"], "--no-trace"),
        (["explain", "--db"], "--db needs a value"),
        (["explain", "--format", "xml"], "text or json"),
        (["explain", "stray"], "unexpected argument"),
        (["report"], "needs -o"),
        (["remove"], "either run ids or --keep"),
        (["frob"], "unknown command"),
    ],
)
def test_bad_usage_is_explained_and_does_nothing(arguments, complaint, gradwatch, tmp_path):
    result = gradwatch(*arguments)
    assert result.returncode == 2
    assert complaint in result.stderr
    assert not list(tmp_path.iterdir())


def test_every_command_has_help(gradwatch):
    commands = re.findall(r"^  (\w+) ", gradwatch("--help").stdout, re.MULTILINE)
    assert {"run", "explain", "query", "report", "rules"} < set(commands)
    for command in commands:
        assert f"gradwatch {command}" in gradwatch(command, "--help").stdout


def test_secrets_on_the_command_line_are_stored_and_shown_nowhere(build, gradwatch, tmp_path):
    arguments = ["--wandb-api-key=FAKE2", "--url", "postgres://me:FAKE3@db.example/x", "--password", "FAKE4", "--lr=3"]
    gradwatch("run", "--", "env", "HF_TOKEN=FAKE1", build("two_views").path, *arguments)
    gradwatch("report", "-o", "report.html")
    shown = gradwatch("explain", "--format", "json").stdout
    assert "--password *** --lr=3" in shown
    assert b"FAKE" not in shown.encode() + b"".join(
        (tmp_path / it).read_bytes() for it in ("report.html", "gradwatch.db")
    )


def test_output_that_cannot_be_written_names_the_cause(ranks, build_dir, tmp_path):
    ranks.record(steps=500)
    for arguments in (["rules"], ["query", "SELECT * FROM writes"], ["explain", "--format", "json"]):
        with open("/dev/full", "w") as full:
            command = [build_dir / "bin" / "gradwatch", *arguments]
            result = subprocess.run(command, cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
        assert result.returncode == 2
        assert "No space left on device" in result.stderr


def test_ranks_start_with_no_mpi_settings_from_the_user(build, build_dir, tmp_path, db):
    environment = {name: it for name, it in os.environ.items() if not name.startswith("OMPI_")}
    command = [build_dir / "bin" / "gradwatch", "run", "-n", "3", "--", build("two_views").path]
    assert subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=False).returncode == 1
    assert rows(db, "SELECT DISTINCT rank FROM conflicts ORDER BY rank") == [(0,), (1,), (2,)]
    assert rows(db, "SELECT world_size, status FROM runs") == [(3, "failed")]


def test_in_an_allocation_mpirun_is_told_to_pass_the_settings_to_other_hosts(gradwatch, tmp_path):
    mpirun = tmp_path / "mpirun"
    mpirun.write_text('#!/bin/sh\necho "$OMPI_MCA_mca_base_env_list"\n')
    mpirun.chmod(0o755)
    environment = {"PATH": str(tmp_path), "PBS_JOBID": "1", "OMPI_MCA_mca_base_env_list": "MINE=1"}
    passed = gradwatch("run", "-n", "2", "--on-conflict", "warn", "/bin/true", env=environment).stdout.strip()
    assert {"MINE=1", "GRADWATCH_DB", "GRADWATCH_RUN_ID", "GRADWATCH_ON_CONFLICT"} <= set(passed.split(";"))


def test_run_under_the_users_own_mpirun_makes_one_run(build, build_dir, gradwatch, tmp_path, db):
    command = ["mpirun", "-n", "2", build_dir / "bin" / "gradwatch", "run", "--on-conflict", "protect"]
    subprocess.run([*command, build("two_views").path], cwd=tmp_path, check=True)
    gradwatch("merge")
    assert rows(db, "SELECT world_size, status FROM runs") == [(2, "ok")]


def test_no_trace_writes_nothing_and_still_explains_the_error(build, gradwatch, tmp_path):
    result = gradwatch("run", "--no-trace", "--", build("two_views").path)
    assert result.returncode == 1
    assert "has been modified by an inplace operation" in result.stderr
    assert "GW001 buffer-broadcast: 1.running_mean [4]" in result.stderr
    assert not list(tmp_path.glob("gradwatch.db*"))


def test_every_bump_is_recorded(build, gradwatch, db):
    result = gradwatch("run", "-n", "2", "--", build("count_versions").path)
    final = {(int(rank), name): int(version) for rank, name, version in map(str.split, result.stdout.splitlines())}
    assert len(final) == 2 * 7
    for (rank, name), version in final.items():
        bumps = rows(db, "SELECT version FROM version_bumps WHERE rank = ? AND tensor = ? ORDER BY seq", rank, name)
        assert bumps == [(number,) for number in range(1, version + 1)], name
    assert value(db, "SELECT max(step) FROM writes") == 79
