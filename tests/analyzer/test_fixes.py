"""Each remedy is offered where it works, and only there."""

import re
import sqlite3
from contextlib import closing

import pytest
from analysis import CASES, by_program, check
from disguise import scenario_c

KEEPING = ["no-sync-first", "inner-module", "backward-each"]
CHANGING = ["broadcast-off", "sync-batch-norm", "no-running-stats"]
EXAMPLES = {
    "frozen_face_encoder": ["unwrap-frozen", "no-sync-first", "inner-module", "broadcast-off", "no-running-stats"],
    "conv1d_residual_block": KEEPING + CHANGING,
    "simclr_two_views": KEEPING[:2] + CHANGING,
    "gan_real_and_fake": KEEPING + CHANGING,
    "adversarial_pgd": KEEPING[1:] + CHANGING,
}
SCENARIOS = {
    "two-forwards-one-backward": {"GW001": KEEPING + CHANGING},
    "two-forwards-in-eval": {"GW001": [*KEEPING, "broadcast-off", "no-running-stats"]},
    "buffer-that-is-saved": {"GW001": [*KEEPING, "clone-saved", "broadcast-off"]},
    "no-grad-forward-in-between": {"GW001": KEEPING[1:] + CHANGING},
    "eval-then-train": {
        "GW001": ["backward-each", "no-running-stats"],
        "GW004": ["backward-each", "stay-in-eval", "no-running-stats"],
    },
    "bad-fix-both-forwards-inner": {"GW005": ["call-wrapper"]},
    "bad-fix-two-backwards-after": {"GW005": ["one-backward"]},
    "step-before-backward": {"GW002": ["step-after-backward", "forward-again"]},
    "write-to-saved-output": {"GW003": ["clone-saved", "out-of-place"]},
}


def remedies(findings):
    return {finding["rule"]: [fix["id"] for fix in finding["fixes"]] for finding in findings}


def test_each_example_gets_its_remedies_and_its_fixed_twin_is_clean(gradwatch, source_dir):
    folders = [source_dir / "examples" / name for name in [*EXAMPLES, "common"]]
    report = check(gradwatch, *folders)
    offered = {"/".join(finding["program"].split("/")[-2:]): remedies([finding]) for finding in report["findings"]}
    assert offered == {f"{name}/train.c": {"GW001": expected} for name, expected in EXAMPLES.items()}
    assert report["notes"] == []


def test_a_tensor_has_the_name_that_it_had_at_the_backward(gradwatch, tmp_path):
    body = "gw_module *m = parallel(); gw_backward(gw_add(LOSS(m), LOSS(m)), 0); GW_SEQUENTIAL(network(), m);"
    (tmp_path / "case.c").write_text(f'#include "cases.h"\nvoid train(void) {{ {body} }}\n')
    (finding,) = check(gradwatch, "case.c", "--", f"-I{CASES}")["findings"]
    assert (finding["tensor"], finding["tensor_count"]) == ("1.running_mean", 2)


def test_the_named_scenarios_get_their_remedies(gradwatch, tmp_path):
    for scenario in scenario_c.load():
        if scenario["id"] in SCENARIOS:
            (tmp_path / f"{scenario['id']}.c").write_text(scenario_c.program(scenario).text)
    assert {name: remedies(found) for name, found in by_program(check(gradwatch, ".")).items()} == SCENARIOS


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param(
            "gw_tensor *a = LOSS(m); gw_backward(gw_mul(a, LOSS(m)), 0);",
            {"GW001": KEEPING[:2] + CHANGING},
            id="a product cannot be split",
        ),
        pytest.param(
            "gw_tensor *x = batch(); for (int t = 0; t < 5; t++) x = gw_forward(m, x); gw_backward(gw_sum(x), 0);",
            {"GW001": CHANGING},
            id="one call in a loop is both the first and the last",
        ),
        pytest.param(
            "gw_tensor *y = gw_forward(m, batch()); gw_backward(gw_sum(y), 0); gw_backward(gw_mean(y), 0);",
            {"GW006": ["one-backward"]},
            id="retaining would leave the second gradients unreduced",
        ),
        pytest.param(
            "gw_tensor *x = batch(); for (int t = 0; t < 9; t++) { x = gw_forward(m, x);"
            " gw_backward(gw_sum(x), 0); gw_optim_step(o); }",
            {"GW006": ["detach-carried"]},
            id="retaining would trade the error for GW002",
        ),
        pytest.param(
            "if (gw_rank() == 0) { gw_set_grad_enabled(false); gw_forward(m, batch()); }",
            {"GW007": ["same-calls", "local-forward"]},
            id="evaluation on one rank",
        ),
    ],
)
def test_remedies_that_would_not_work_are_left_out(gradwatch, tmp_path, body, expected):
    setup = "gw_module *m = parallel(); gw_optimizer *o = gw_optim_sgd(m, 0.1, NULL);"
    (tmp_path / "case.c").write_text(f'#include "cases.h"\nvoid train(void) {{ {setup}\n{body}\ngw_optim_step(o); }}\n')
    assert remedies(check(gradwatch, "case.c", "--", f"-I{CASES}")["findings"]) == expected


def test_a_finding_has_the_harm_that_a_run_would_record(gradwatch, tmp_path):
    two_forwards = "gw_tensor *a = LOSS(m); gw_backward(gw_add(a, LOSS(m)), 0);"
    bodies = {
        "not_read": two_forwards,
        "not_changed": f"gw_eval(m); {two_forwards}",
        "overwritten": "gw_tensor *a = gw_exp(leaf()); gw_backward(gw_sum(gw_mul_scalar_(a, 2)), 0);",
        "freed": "gw_tensor *a = LOSS(m); gw_backward(a, 0); gw_backward(a, 0);",
    }
    for name, body in bodies.items():
        (tmp_path / f"{name}.c").write_text(
            f'#include "cases.h"\nint main(void) {{ gw_module *m = parallel(); {body} }}\n'
        )
    programs = by_program(check(gradwatch, ".", "--", f"-I{CASES}"))
    assert {name: finding["harm"] for name, (finding,) in programs.items()} == {
        "not_read": "harmless",
        "not_changed": "harmless",
        "overwritten": "wrong_gradient",
        "freed": None,
    }


def test_the_automatic_fix_for_unused_parameters_trains_on_two_ranks(gradwatch, run_program, source_dir, tmp_path):
    (tmp_path / "train.c").write_text((source_dir / "tests/faults/c/unused_parameter.c").read_text())
    assert gradwatch("check", "--fix").returncode == 0
    run_program({"train.c": (tmp_path / "train.c").read_text()}, "-n", "2")
    with closing(sqlite3.connect(tmp_path / "gradwatch.db")) as db:
        assert db.execute("SELECT rule FROM conflicts").fetchall() == []


def test_no_edit_relies_on_the_order_of_arguments(gradwatch, tmp_path):
    forwards = "gw_add(gw_forward(m, batch()), gw_forward(m, batch()))"
    body = f"gw_module *m = gw_ddp(network(), NULL); gw_backward(gw_sum({forwards}), 0);"
    (tmp_path / "case.c").write_text(f'#include "cases.h"\nvoid train(void) {{ {body} }}\n')
    (finding,) = check(gradwatch, "case.c", "--", f"-I{CASES}")["findings"]
    assert [fix["id"] for fix in finding["fixes"] if fix["edits"]] == ["broadcast-off", "sync-batch-norm"]


def test_a_fix_that_changes_training_is_offered_but_never_applied(gradwatch, tmp_path):
    body = """gw_module *m = gw_ddp(network(), NULL);
              gw_tensor *x = batch();
              for (int t = 0; t < 5; t++) { x = gw_forward(m, x); }
              gw_backward(gw_sum(x), 0);"""
    text = f'#include "cases.h"\nvoid train(void) {{ {body} }}\n'
    (tmp_path / "case.c").write_text(text)
    (finding,) = check(gradwatch, "--fix", "case.c", "--", f"-I{CASES}")["findings"]
    assert [fix["id"] for fix in finding["fixes"] if fix["edits"]] == ["broadcast-off", "sync-batch-norm"]
    assert (tmp_path / "case.c").read_text() == text


def test_no_edit_needs_a_wrapper_that_one_process_goes_without(gradwatch, tmp_path):
    body = """gw_module *m = network();
              if (gw_world_size() > 1) { m = gw_ddp(m, NULL); }
              gw_tensor *a = gw_forward(m, batch());
              gw_tensor *b = gw_forward(m, batch());
              gw_backward(gw_sum(gw_add(a, b)), 0);"""
    (tmp_path / "case.c").write_text(f'#include "cases.h"\nvoid train(void) {{ {body} }}\n')
    (finding,) = check(gradwatch, "case.c", "--", f"-I{CASES}")["findings"]
    assert [fix["id"] for fix in finding["fixes"]] == KEEPING + CHANGING
    assert [fix["id"] for fix in finding["fixes"] if fix["edits"]] == ["broadcast-off", "sync-batch-norm"]


def apply(text, edits):
    lines = text.splitlines(keepends=True)

    def offset(line, column):
        return sum(map(len, lines[: line - 1])) + column - 1

    for edit in reversed(edits):
        begin, end = offset(edit["line"], edit["column"]), offset(edit["end_line"], edit["end_column"])
        text = text[:begin] + edit["text"] + text[end:]
    return text


def test_every_edit_for_a_scenario_with_one_finding_makes_it_run_cleanly(gradwatch, run_program, tmp_path):
    texts = [scenario_c.program(scenario).text for scenario in scenario_c.load()[:80]]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.c").write_text(text)
    alone = {int(name): found[0] for name, found in by_program(check(gradwatch, ".")).items() if len(found) == 1}
    fixed = [apply(texts[n], fix["edits"]) for n, finding in alone.items() for fix in finding["fixes"] if fix["edits"]]
    assert len(fixed) > 40

    own_names = re.compile(r"\b(main|fail|with_buffer|untracked_batch_norm|scale_forward|shift_forward)\b")
    parts = [own_names.sub(rf"\1_{number}", text) for number, text in enumerate(fixed)]
    parts = [part.replace("gw_init()", "GW_OK").replace("gw_shutdown();", "") for part in parts]
    calls = " || ".join(f"main_{number}()" for number in range(len(parts)))
    parts.append(f"int main(void) {{ int failed = gw_init() || {calls}; gw_shutdown(); return failed; }}")
    run_program({"fixed.c": "\n".join(parts)}, "-n", "2")
    with closing(sqlite3.connect(tmp_path / "gradwatch.db")) as db:
        assert db.execute("SELECT rule, write_line FROM conflicts").fetchall() == []
