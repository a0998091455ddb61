#!/usr/bin/env python3
"""Times `gradwatch check` on generated projects, beside serial `clang -fsyntax-only`."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from generate import write_project


class Cost(NamedTuple):
    seconds: float
    mebibytes: float  # of the largest process
    cpu_seconds: float


def measure(command, folder, expected_status=0):
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected_status:
        sys.exit(f"{command} in {folder.name} ended with {process.returncode}, not {expected_status}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


class Bench:
    def __init__(self, build_dir, scratch):
        self.build_dir = build_dir
        self.cache = scratch / "cache"

    def clang(self, project):
        clang = shutil.which("clang-19") or shutil.which("clang") or sys.exit("install clang-19")
        flags = ["-fsyntax-only", "-I", self.build_dir / "include"]
        return sum(measure([clang, *flags, source], project).seconds for source in project.glob("*.c"))

    def check(self, project, *arguments, status=0):
        os.environ["XDG_CACHE_HOME"] = str(self.cache)
        return measure([self.build_dir / "bin" / "gradwatch", "check", *arguments], project, status)

    def cold(self, project, status=0):
        shutil.rmtree(self.cache, ignore_errors=True)
        return self.check(project, status=status)

    def after_edit(self, project, status=0):
        with (project / "block_1.c").open("a") as source:
            source.write(f"int edit_{time.monotonic_ns()};\n")
        return self.check(project, "--changed", "block_1.c", status=status)


def median_of(count, measurement, *arguments):
    return sorted(measurement(*arguments) for _ in range(count))[count // 2]


def show(label, value, peer, unit):
    print(f"{label:<44}{value:>9.2f} {unit:<4}{value / peer:>8.3f}x", flush=True)


def compare_with_clang(bench, project, buggy_project):
    clang = bench.clang(project)
    show("serial clang -fsyntax-only, 200 files", clang, clang, "s")
    for label, folder, status in [("clean", project, 0), ("one finding", buggy_project, 1)]:
        show(f"cold check, {label}", bench.cold(folder, status).seconds, clang, "s")
        edited = median_of(3, bench.after_edit, folder, status)
        show(f"after one file changed, {label}", edited.seconds, clang, "s")


def compare_sizes(bench, small, large):
    """With a warm cache no parser runs, so the memory is the analysis's own."""
    small_costs = median_of(3, bench.cold, small), median_of(9, bench.check, small)
    large_costs = bench.cold(large), median_of(5, bench.check, large)
    for label, before, after in zip(("cold", "warm"), small_costs, large_costs):
        show(f"2,000 files against 200, {label}: time", after.seconds, before.seconds, "s")
        show(f"2,000 files against 200, {label}: memory", after.mebibytes, before.mebibytes, "MiB")


def compare_builds(bench, peer, scratch):
    """By CPU time, in turns, so that other load on the machine counts for little."""
    cases = Path(__file__).resolve().parents[2] / "analyzer" / "cases"
    clean, buggy = write_project(scratch / "small", 200), write_project(scratch / "buggy", 200, buggy=True)
    branching = write_project(scratch / "ifs", 10, 40)
    costly = [cases / f"{name}.c" for name in ("application", "conditions", "detours", "loops")]
    measurements = {
        "cold check, clean": (3, lambda build: build.cold(clean)),
        "after one file changed, clean": (15, lambda build: build.after_edit(clean)),
        "warm check, one finding": (15, lambda build: build.check(buggy, status=1)),
        "40 independent ifs": (15, lambda build: build.check(branching)),
        "the costliest test cases": (3, lambda build: build.check(scratch, *costly, status=1)),
    }
    for label, (count, measurement) in measurements.items():
        pairs = [(measurement(bench).cpu_seconds, measurement(peer).cpu_seconds) for _ in range(count)]
        show(label, *map(statistics.median, zip(*pairs)), "s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, default=Path(__file__).resolve().parents[3] / "build" / "dev")
    parser.add_argument("--peer", type=Path, help="another build, to compare with in place of clang")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        bench = Bench(arguments.build_dir.resolve(), scratch)
        if arguments.peer:
            compare_builds(bench, Bench(arguments.peer.resolve(), scratch / "peer"), scratch)
            return
        project = write_project(scratch / "small", 200)
        compare_with_clang(bench, project, write_project(scratch / "buggy", 200, buggy=True))
        compare_sizes(bench, project, write_project(scratch / "large", 2000))
        few, many = (median_of(3, bench.cold, write_project(scratch / f"ifs{n}", 10, n)) for n in (4, 40))
        show("40 independent ifs against 4", many.seconds, few.seconds, "s")


if __name__ == "__main__":
    main()
