"""Scenarios in random disguises: the analyzer must say what the runtime, on two ranks, then finds."""

import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

from analysis import check
from disguise import Project, add_scenario, scenario_c

SEED = int(os.environ.get("GW_TEST_SEED", "1"))
COUNT = 120


def main_file(count):
    calls = " ".join(
        f"scope = gw_scope_begin(); scenario_{n}(&s); gw_check(); gw_scope_end(scope);" for n in range(count)
    )
    start = "state s; gw_scope *scope; if (gw_init() != GW_OK) return 1; gw_seed(1 + gw_rank());"
    return f'#include "all.h"\nint main(void) {{ {start} {calls} gw_shutdown(); return 0; }}\n'


def by_scenario(project, rows):
    """From (rule, write's file and line, backward's file and line) to sets of (rule, write's step, backward's step)."""
    conflicts = {number: set() for number in range(COUNT)}
    for rule, write_file, write_line, backward_file, backward_line in rows:
        number, write = project.steps[Path(write_file).name, write_line]
        backward = write if rule == "GW005" else project.steps[Path(backward_file).name, backward_line][1]
        conflicts[number].add((rule, write, backward))
    return conflicts


def until_first_failure(conflicts):
    """A job stops at its first failing backward; the analyzer goes on."""
    stop = min((backward for rule, _, backward in conflicts if rule != "GW005"), default=None)
    return {conflict for conflict in conflicts if stop is None or conflict[2] <= stop}


def test_the_analyzer_agrees_with_the_runtime_on_scenarios_in_random_styles(gradwatch, run_program, tmp_path):
    rng = random.Random(SEED)
    project = Project()
    rounds = [rng.choice([1, 1, 3]) for _ in range(COUNT)]
    for number, scenario in enumerate(rng.sample(scenario_c.load(), COUNT)):
        add_scenario(project, rng, number, scenario, rounds[number])

    run_program({**project.texts(), "main.c": main_file(COUNT)}, "-n", "2")
    with closing(sqlite3.connect(tmp_path / "gradwatch.db")) as db:
        rows = db.execute("SELECT rule, write_file, write_line, backward_file, backward_line FROM conflicts")
        observed = by_scenario(project, rows)
    report = check(gradwatch, *project.files)
    findings = [
        (f["rule"], f["file"], f["line"], f["backward"]["file"], f["backward"]["line"]) for f in report["findings"]
    ]
    predicted = by_scenario(project, findings)

    assert report["notes"] == []
    assert COUNT / 4 < sum(map(bool, observed.values())) < COUNT
    for number in range(COUNT):
        if rounds[number] == 1:
            assert until_first_failure(predicted[number]) == observed[number], f"scenario_{number}"
        else:
            assert observed[number] <= predicted[number], f"scenario_{number}"
            assert bool(observed[number]) == bool(predicted[number]), f"scenario_{number}"
