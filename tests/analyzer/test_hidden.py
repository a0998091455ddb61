"""Without a helper's source, a finding may become a note, but none appears or vanishes."""

import re
from pathlib import Path

from analysis import CASES, check, expected_lines

HELPER = re.compile(r"^static (?:inline )?([^\n(;=]*?\b(\w+)\([^;{]*\)) \{\n.*?^\}$", re.MULTILINE | re.DOTALL)
STATIC_GLOBAL = re.compile(r"^static (?=[^(\n]*[;=])", re.MULTILINE)
# What a helper without these computes is an input of the program, once its source is gone.
TOUCHES_TRAINING = re.compile(r"\bgw_(?!rank|world_size)\w+|\bLOSS\b")
# Their faults lie wholly in themselves, and they are given nothing that would hint at one.
SELF_CONTAINED = {"detours-train_on_two_views", "writes-recur", "scopes-doubled"}


def without_each_helper(text):
    """Yields the helper's name, and the text with a prototype in its place."""
    text = STATIC_GLOBAL.sub("", text)
    for helper in HELPER.finditer(text):
        if TOUCHES_TRAINING.search(helper[0]):
            prototype = " ".join(helper[1].split()) + ";" + "\n" * helper[0].count("\n")
            yield helper[2], text[: helper.start()] + prototype + text[helper.end() :]


def test_hiding_a_helper_turns_findings_into_notes_and_nothing_else(gradwatch, tmp_path):
    expected = {}
    for path in sorted(CASES.glob("*.c")):
        text = path.read_text()
        for name, variant in without_each_helper(text):
            (tmp_path / f"{path.stem}-{name}.c").write_text(variant)
            expected[f"{path.stem}-{name}"] = expected_lines(text)
    assert len(expected) > 50

    report = check(gradwatch, ".", "--", f"-I{CASES}")
    reported = {variant: set() for variant in expected}
    for item in report["findings"] + report["notes"]:
        reported.get(Path(item["file"]).stem, set()).add((item["line"], item.get("rule", "note")))
    accused, silent = {}, set()
    for variant, marks in expected.items():
        new, gone = reported[variant] - marks, marks - reported[variant]
        if false := {mark for mark in new if mark[1] != "note"}:
            accused[variant] = false
        if any(rule != "note" for _, rule in gone) and not new:
            silent.add(variant)
    assert (accused, silent) == ({}, SELF_CONTAINED)
