import json
import os

import pytest
from traces import rows, value


def test_the_explanation_of_two_forwards_reads_as_designed(build, gradwatch, db):
    program = build("two_views")
    gradwatch("run", "-n", "2", "--", program.path)
    lines = gradwatch("explain").stdout.splitlines()
    assert lines[:8] == [
        f"run {value(db, 'SELECT run FROM runs')} (2 ranks, failed): {program.path}",
        "",
        "GW001 buffer-broadcast: 1.running_mean [4] is at version 3; expected version 2",
        "  saved    src/two_views.c:14  gw_tensor *z1 = gw_forward(model, gw_randn(GW_SHAPE(8, 4))); /* @forward */"
        "   by batch_norm, at version 2",
        "  written  src/two_views.c:15  gw_tensor *z2 = gw_forward(model, gw_randn(GW_SHAPE(8, 4))); /* @write */"
        "   DDP broadcast buffers from rank 0 before this forward",
        "  needed   src/two_views.c:16  status = gw_backward(gw_sum(gw_mul(z1, z2)), 0);             /* @backward */",
        "  step 0, ranks 0-1; 1 more tensor alike. Predicted by `gradwatch check` (confirmed).",
        "  harmless: in train mode, batch norm's backward does not read this value.",
    ]
    assert lines[8].startswith("  fix: ")


def fixes(gradwatch):
    (item,) = json.loads(gradwatch("explain", "--format", "json").stdout)["diagnoses"]
    return {fix["id"]: fix for fix in item["fixes"]}


def test_checked_fixes_are_offered_where_they_work_in_this_run(build, gradwatch):
    program = build("two_views")
    gradwatch("run", "-n", "2", "--", program.path)
    offered = fixes(gradwatch)
    assert all(offered[name]["checked"] for name in ("sync-batch-norm", "broadcast-off", "no-running-stats"))
    assert next(iter(offered.values()))["keeps_gradients"]
    gradwatch("run", "--", program.path)
    assert fixes(gradwatch).keys() == offered.keys() - {"sync-batch-norm"}


def test_a_conflict_in_every_step_is_one_explanation(build, gradwatch):
    assert gradwatch("run", "--on-conflict", "protect", "--", build("two_views").path).returncode == 0
    explanation = gradwatch("explain").stdout
    assert explanation.count("GW001") == 1
    assert "steps 0-2, rank 0; 1 more tensor alike." in explanation
    assert "protect" not in fixes(gradwatch)


def test_ranks_fold_into_one_explanation_with_the_worst_harm(ranks, gradwatch):
    for rank in range(5):
        ranks.start(rank=rank, world_size=5, RUN_ID="job", conflict_at=-1 if rank == 3 else 2).communicate()
    explanation = gradwatch("explain").stdout
    assert explanation.count("GW001") == 1
    assert "step 2, ranks 0-2, 4 (worst on rank 1)." in explanation
    assert "wrong_gradient: " in explanation


def test_a_changed_source_is_noted_and_quoted_as_it_was(build, gradwatch):
    program = build("two_views")
    gradwatch("run", "--", program.path)
    assert "note:" not in gradwatch("explain").stdout

    program.source.write_text("\n\n" + program.source.read_text())
    explanation = gradwatch("explain").stdout
    assert "note: src/two_views.c has changed since the run and since the check" in explanation
    assert "/* @write */   DDP broadcast" in explanation

    gradwatch("check", "--db", "gradwatch.db", program.source)
    assert "has changed since the run, so" in gradwatch("explain").stdout
    program.source.unlink()
    assert "can no longer be read" in gradwatch("explain").stdout


def test_findings_without_a_run_are_shown_as_not_run(build, gradwatch):
    gradwatch("check", "--db", "gradwatch.db", build("two_views").source)
    document = json.loads(gradwatch("explain", "--format", "json").stdout)
    assert document["run"] is None
    assert [(it["rule"], it["status"], it["write"]["line"]) for it in document["diagnoses"]] == [
        ("GW001", "not_run", 15)
    ]


def test_a_source_that_cannot_be_checked_is_said_to_be_unchecked(build, gradwatch):
    program = build("two_views")
    program.source.write_text(program.source.read_text() + '#include "absent.h"\n')
    gradwatch("run", "--", program.path)
    assert "no check of this source is stored (runtime_only)" in gradwatch("explain").stdout


def test_a_healthy_run_says_so(build, gradwatch):
    gradwatch("run", "--", build("count_versions").path)
    result = gradwatch("explain")
    assert result.returncode == 0
    assert result.stdout.splitlines()[1:] == [
        "No conflict was recorded.",
        "",
        "Observed: 80 steps and 92 backward calls on 1 rank, with every write.",
    ]


@pytest.mark.parametrize("keeps_time", [False, True])
def test_lines_that_moved_after_the_build_are_not_quoted(keeps_time, build, gradwatch):
    program = build("two_views")
    built = program.path.stat().st_mtime
    program.source.write_text("// a note\n" * 14 + program.source.read_text())
    os.utime(program.source, (built, built + (-5 if keeps_time else 5)))
    assert "may not be the lines that ran" in gradwatch("run", "--", program.path).stderr
    explanation = gradwatch("explain").stdout
    assert "two_views.c may have changed since the program was built or started" in explanation
    assert "a note" not in explanation
    assert "did not predict" not in explanation
    assert json.loads(gradwatch("explain", "--format", "json").stdout)["changed_sources"][0]["since_run"]


def test_what_was_and_was_not_observed_is_said(ranks, gradwatch):
    ranks.record(world_size=2, RUN_ID="job", pytorch=1, note="A compiled region was not seen.")
    explanation = gradwatch("explain").stdout
    assert "Observed: 10 steps and 10 backward calls on 2 ranks, at the level cheap, with 1 audit." in explanation
    assert "show only in audits" in explanation
    assert explanation.count(": A compiled region was not seen.") == 1
    document = json.loads(gradwatch("explain", "--format", "json").stdout)
    assert document["observed"] == {"level": "cheap", "ranks": 2, "steps": 10, "backward_calls": 10, "audits": 1}
    assert document["notes"][-1]["at"]["file"] == "/absent/train.c"


@pytest.mark.parametrize(
    ("errors", "sentence"),
    [
        (["ValueError: no such column"], "failed for another reason"),
        (["RuntimeError: Connection closed by peer", "MemoryError"], "failed for another reason"),
        (["RuntimeError: it has been modified by an inplace operation"], "its cause was not observed"),
        (["RuntimeError: Expected to have finished reduction", "MemoryError"], "its cause was not observed"),
        (["RuntimeError: Application timeout caused pair closure", "RuntimeError: Timed out"], "did not see why"),
        (["TimeoutError: the download timed out"], "failed for another reason"),
        (["KeyboardInterrupt"], "cannot tell why"),
    ],
)
def test_the_jobs_own_error_is_shown_and_only_an_unrelated_one_is_another_reason(errors, sentence, ranks, gradwatch):
    for rank, error in enumerate(errors):
        ranks.start(rank=rank, world_size=len(errors), RUN_ID="job", error=error).communicate()
    explanation = gradwatch("explain").stdout
    assert sentence in explanation
    assert ("No conflict" in explanation) == ("another reason" in sentence)
    assert all(f"\n  {error}\n" in explanation for error in errors)


def test_a_failure_without_an_error_is_not_blamed_on_another_reason(ranks, gradwatch):
    gradwatch("run", "--", "sh", "-c", '"$0"; kill -KILL $$', ranks.program)
    explanation = gradwatch("explain").stdout
    assert "cannot tell why" in explanation
    assert "signal 9 (Killed)" in explanation


def test_the_measured_error_is_stored_and_shown(ranks, gradwatch):
    ranks.start(rank=0, world_size=2, RUN_ID="job", conflict_at=1).communicate()
    ranks.start(rank=1, world_size=2, RUN_ID="job", conflict_at=1, percent=51).communicate()
    assert "are off by 51%." in gradwatch("explain").stdout
    assert json.loads(gradwatch("explain", "--format", "json").stdout)["diagnoses"][0]["gradient_error"] == 0.51
    assert rows(ranks.db, "SELECT gradient_error FROM conflicts ORDER BY rank") == [(None,), (0.51,)]
