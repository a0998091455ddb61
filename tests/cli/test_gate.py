"""--fail-on, the closing summary, and what quiets a run."""

import json

import pytest
from traces import value

CLEAN, HARMLESS, WRONG = [], ["--conflict-at=1"], ["--conflict-at=1", "--rank=1"]


@pytest.mark.parametrize(
    ("options", "on_wrong", "on_any"), [(CLEAN, 0, 0), (HARMLESS, 0, 1), (WRONG, 1, 1), (["--unreduced-at=1"], 1, 1)]
)
def test_run_and_explain_fail_alike(options, on_wrong, on_any, ranks, gradwatch):
    for gate, status in (([], 0), (["--fail-on", "wrong"], on_wrong), (["--fail-on=any"], on_any)):
        assert gradwatch("run", *gate, "--", ranks.program, *options).returncode == status
        assert gradwatch("explain", *gate).returncode == status


def test_the_jobs_own_status_comes_first(ranks, gradwatch):
    script = '"$0" --conflict-at=1; exit 7'
    assert gradwatch("run", "--fail-on", "any", "--", "sh", "-c", script, ranks.program).returncode == 7


def test_the_summary_says_when_a_harmless_conflict_ended_the_job(build, gradwatch):
    summary = gradwatch("run", "--", build("two_views").path).stderr
    assert "gradwatch: The job failed on an overwritten tensor, although no gradient depends on it." in summary


def test_run_closes_with_a_summary(build, ranks, gradwatch):
    assert gradwatch("run", "--", ranks.program).stderr.splitlines() == [
        "gradwatch: No conflict was recorded.",
        "  Observed: 10 steps and 10 backward calls on 1 rank, with every write.",
    ]
    assert gradwatch("run", "--on-conflict", "protect", "--", build("two_views").path).stderr.splitlines()[-4:] == [
        "gradwatch: A saved tensor was overwritten, but no gradient depends on that.",
        "  GW001 buffer-broadcast at src/two_views.c:15 (harmless): steps 0-2, rank 0; 1 more tensor alike.",
        "  Observed: 3 steps and 3 backward calls on 1 rank, with every write.",
        "  More: gradwatch explain",
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gradwatch.json", b'{"ignore": ["GW001"]}'),
        ("gradwatch.json", '{"select": ["GW002"]}'.encode("utf-16")),
        ("pyproject.toml", b'[tool.gradwatch]\nignore = ["buffer-broadcast"]\n'),
    ],
)
def test_a_setting_quiets_a_run_and_the_conflict_is_still_stored(name, text, ranks, gradwatch, tmp_path):
    (tmp_path / name).write_bytes(text)
    result = gradwatch("run", "--fail-on", "any", "--", ranks.program, *WRONG)
    assert (result.returncode, "GW001" in result.stderr) == (0, False)
    (tmp_path / name).unlink()
    document = json.loads(gradwatch("explain", "--format", "json").stdout)
    assert (document["diagnoses"], document["ignored"]) == ([], 1)
    assert value(ranks.db, "SELECT rule FROM conflicts") == "GW001"


def test_settings_that_cannot_be_read_quiet_nothing(ranks, gradwatch, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.gradwatch]\nignore = [GW001]\n")
    result = gradwatch("run", "--fail-on", "any", "--", ranks.program, *WRONG)
    assert result.returncode == 1
    assert "pyproject.toml:2: a value is missing" in result.stderr


@pytest.mark.parametrize(("rule", "status"), [("GW001", 0), ("GW002", 1)])
def test_a_comment_quiets_its_own_rule(rule, status, build, gradwatch):
    program = build("two_views", edit=("/* @write */", f"// gradwatch: ignore[{rule}]"))
    result = gradwatch("run", "--on-conflict", "protect", "--fail-on", "any", "--", program.path)
    assert (result.returncode, "GW001" in result.stderr) == (status, bool(status))
