"""What `check` says of each program in tests/faults, whose runs are tested there."""

import json
import re
from pathlib import Path

import pytest
from analysis import by_program, check

FAULTS = Path(__file__).parent.parent / "faults"
PROGRAMS = FAULTS / "c"


def told(finding):
    """Its rule, the API function at its place, and its fixes."""
    return finding["rule"], finding["write"]["call_path"][-1]["callee"], [fix["id"] for fix in finding["fixes"]]


@pytest.mark.parametrize(
    "arguments",
    [
        ["accumulate_flag.c"],
        ["accumulate_flag.c", "--", "-DNESTED"],
        ["manual_flat_all_reduce.c"],
        ["use_after_scope.c", "--", "-DRETAIN"],
        ["all_reduce_in_graph.c"],
        ["step_without_gradients.c"],
        ["int64_labels.c"],
        ["load_matches_nothing.c"],
        ["unseen/averages_gradients.c", "unseen/library.c"],
        ["unseen/detaches_state.c", "unseen/library.c"],
    ],
    ids=" ".join,
)
def test_programs_that_break_no_rule_are_clean(gradwatch, arguments):
    report = check(gradwatch, *(PROGRAMS / word if word.endswith(".c") else word for word in arguments))
    assert (report["findings"], report["notes"]) == ([], [])
    assert report["coverage"]["checked"] == min(report["coverage"]["backward_calls"], 1)


@pytest.mark.parametrize(
    ("name", "expected", "words"),
    [
        ("data_dependent_branch.c", ("GW007", "gw_backward", ["same-calls"]), "all-reduce"),
        ("start_step_rank0.c", ("GW007", "gw_backward", ["same-calls"]), "all-reduce"),
        (
            "unused_parameter.c",
            ("GW005", "gw_optim_step", ["freeze-unused", "find-unused", "use-in-loss"]),
            "unused aux.weight, aux.bias,",
        ),
        ("own_optimizer_unreduced.c", ("GW005", "gw_sub_", ["sync-last"]), "not averaged"),
        ("use_after_scope.c", ("GW011", "gw_add", ["retain-tensor"]), "that gw_detach made"),
        ("gw002_no_fix.c", ("GW002", "gw_optim_step", ["forward-again"]), "overwrites 2.weight, which"),
        ("tensor_count.c", ("GW002", "gw_optim_step", ["forward-again"]), "and 1 more tensor,"),
        ("unseen/averages_one_row.c", ("GW005", "gw_optim_step", ["sync-last"]), "not averaged"),
        ("unseen/unfrozen_after_wrapping.c", ("GW005", "gw_optim_step", ["wrap-again"]), "0.weight was frozen"),
    ],
)
def test_each_mistake_is_found_with_the_fixes_that_fit(gradwatch, name, expected, words):
    (finding,) = check(gradwatch, PROGRAMS / name)["findings"]
    assert told(finding) == expected
    assert words in finding["message"]


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("detaches_state", "lib_detach_state"),
        ("averages_gradients", "lib_all_reduce"),
        ("runs_backward", "accelerator_backward"),
    ],
)
def test_unseen_code_that_may_matter_is_named_in_a_note(gradwatch, name, function):
    report = check(gradwatch, PROGRAMS / f"unseen/{name}.c")
    assert report["findings"] == []
    assert any(function in note["message"] for note in report["notes"])


@pytest.mark.parametrize("name", ["logs_the_model", "op_before_the_loss"])
def test_the_declaration_in_a_note_settles_it(gradwatch, tmp_path, name):
    (tmp_path / "train.c").write_text((PROGRAMS / f"unseen/{name}.c").read_text())
    arguments = ["train.c", "--", f"-I{PROGRAMS}/unseen"]
    before = check(gradwatch, *arguments)
    assert (before["findings"], before["coverage"]["checked"]) == ([], 0)
    assert [call["message"] for call in before["coverage"]["unchecked"]] == ["a part of its graph was not followed"]

    (settings,) = re.findall(r'\{"effects".*\}', "\n".join(note["message"] for note in before["notes"]))
    (tmp_path / "gradwatch.json").write_text(settings)
    after = check(gradwatch, *arguments)
    assert [finding["rule"] for finding in after["findings"]] == ["GW001"]
    assert (after["notes"], after["coverage"]) == ([], {"backward_calls": 1, "checked": 1, "unchecked": []})


def test_a_skipped_cpp_file_is_counted_and_named(gradwatch):
    result = gradwatch("check", PROGRAMS / "mixed-with-cpp")
    assert result.returncode == 0
    assert "train.cpp: note: this file uses gradwatch, but is skipped" in result.stdout
    assert "skipped 1 C++ file" in result.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("names", "complaint"),
    [
        (["model", "x"], None),
        (["x", "model"], "argument 2 for a module, but here it is a tensor"),
        (["context", "x", "model"], "argument 3 for a module, but it has only 2"),
    ],
)
def test_a_declaration_that_cannot_fit_its_function_is_an_error(gradwatch, tmp_path, names, complaint):
    (tmp_path / "train.c").write_text(
        '#include "unseen.h"\ngw_tensor *run_model(gw_module *, gw_tensor *);\n'
        "int main(void) { gw_module *m = gw_ddp(NET(), NULL); gw_tensor *first = run_model(m, X());\n"
        "                 return gw_backward(gw_sum(gw_add(first, run_model(m, X()))), 0); }\n"
    )
    effects = {"run_model": {"arguments": names, "do": "forward", "of": "model", "inputs": "x"}}
    (tmp_path / "gradwatch.json").write_text(json.dumps({"effects": effects}))
    result = gradwatch("check", "--", f"-I{PROGRAMS}/unseen")
    assert result.returncode == (2 if complaint else 1)
    assert not complaint or f"the effects of run_model do not fit it: they take {complaint}" in result.stderr


def test_the_ways_of_taking_a_step_get_the_rule_that_a_run_gives_or_predict_its_drift(gradwatch, tmp_path):
    text = (FAULTS / "variations.c").read_text()
    names = re.findall(r"^ +NAMED\((\w+)\),", text, re.MULTILINE)
    for name in names:
        (tmp_path / f"{name}.c").write_text(text.replace("argv[1]", f'"{name}"'))
    report = check(gradwatch, ".")
    faulty = [
        "logs_and_clips",
        "forgets_to_write_back",
        "forgets_the_bias",
        "adds_a_layer",
        "own_optimizer_bypasses",
        "parts_in_the_last_step",
        "loss_ignores_the_output",
    ]
    rules = {name: {finding["rule"] for finding in found} for name, found in by_program(report).items()}
    assert rules == {name: {"GW005"} for name in faulty}
    assert len(names) > 2 * len(faulty)
