"""What the trace costs a job, and how commands scale with its size. Needs the `dev` preset, built.

python3 tests/bench/trace/run.py overhead   traced against --no-trace, whole command, on two ranks
python3 tests/bench/trace/run.py scale      1 against 10 million writes from 8 ranks, in steps that repeat
python3 tests/bench/trace/run.py worst      the same with writes in random order, which do not compress
"""

import argparse
import os
import resource
import sqlite3
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[3] / "build" / "dev"
GRADWATCH = BUILD / "bin" / "gradwatch"
RANKS = 8
WRITES_PER_STEP = 100


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command, folder):
    """Wall and CPU seconds."""
    wall, cpu = time.perf_counter(), children_cpu()
    subprocess.run([*map(str, command)], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - wall, children_cpu() - cpu


def bytes_per_write(folder):
    database = Path(folder, "gradwatch.db")
    assert sqlite3.connect(database).execute("SELECT status FROM runs").fetchall() == [("ok",)]
    (writes,) = sqlite3.connect(database).execute("SELECT sum(times) FROM _write_counts").fetchone()
    return f"{writes} writes, {database.stat().st_size / writes:.2f} bytes each"


def overhead(model, steps, rounds):
    job = ["--", BUILD / "tests/bench/trace/bench_traced_job", model, steps]
    times = {True: [], False: []}
    for round_number in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            for traced in (True, False) if round_number % 2 else (False, True):
                times[traced].append(
                    timed([GRADWATCH, "run", "-n", 2, *([] if traced else ["--no-trace"]), *job], folder)
                )
            size = bytes_per_write(folder)
    print(f"{model}, {steps} steps, {rounds} pairs: {size}")
    for index, clock in enumerate(("wall", "CPU")):
        traced, plain = ([pair[index] for pair in times[it]] for it in (True, False))
        ratios = sorted(a / b for a, b in zip(traced, plain))
        print(
            f"  {clock}: median ratio {statistics.median(ratios):.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f});"
            f" best {min(traced):.2f} s against {min(plain):.2f} s, {min(traced) / min(plain):.3f}"
        )


def record(folder, writes, irregular):
    steps = writes // RANKS // WRITES_PER_STEP
    options = [f"--steps={steps}", f"--writes={WRITES_PER_STEP}", f"--irregular={int(irregular)}"]
    options += [f"--world-size={RANKS}", "--watched=100", f"--conflict-at={steps - 1}"]
    environment = {**os.environ, "GRADWATCH_RUN_ID": "bench"}
    program = BUILD / "tests/db/fake_rank"
    jobs = [
        subprocess.Popen([program, f"--rank={rank}", *options], cwd=folder, env=environment) for rank in range(RANKS)
    ]
    assert not any([job.wait() for job in jobs])


def scale(irregular):
    """In CPU time."""
    commands = {
        "explain": ["explain"],
        "history": ["query", "history", "watched"],
        "report": ["report", "-o", "r.html"],
    }
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        merges = []
        for folder, writes in ((small, 10**6), (large, 10**7)):
            record(folder, writes, irregular)
            merges.append(timed([GRADWATCH, "merge"], folder)[1])
            print(bytes_per_write(folder))
        print(f"merge: {merges[0]:.2f} s and {merges[1]:.2f} s, {merges[1] / merges[0]:.1f}x")
        for name, command in commands.items():
            pairs = [[timed([GRADWATCH, *command], folder)[1] for folder in (small, large)] for _ in range(9)]
            first, second = map(statistics.median, zip(*pairs))
            print(f"{name}: {first * 1000:.1f} ms and {second * 1000:.1f} ms, {second / first:.2f}x")
        print(f"the larger report has {Path(large, 'r.html').stat().st_size} bytes")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["overhead", "scale", "worst"])
    parser.add_argument("--pairs", type=int, default=9, help="how many traced and untraced runs to time")
    asked = parser.parse_args()
    if asked.benchmark == "overhead":
        overhead("mlp", steps=1000, rounds=asked.pairs)
        overhead("resnet18", steps=25, rounds=asked.pairs)
    else:
        scale(irregular=asked.benchmark == "worst")


if __name__ == "__main__":
    main()
