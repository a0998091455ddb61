#!/usr/bin/env python3
"""Times training steps in gradwatch, with its trace on, beside current PyTorch.

Both start from the same weights and batch and use the same threads. They take turns, so that a change in the machine's
load meets both, and the ratio is the median over the rounds.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from training_workers import FLAT_STEPS, Worker, gradwatch_worker, memory_over_many_steps

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "gradwatch"
WARM_UP_STEPS = 2
SECONDS_PER_CASE = 20
SETTLE_SECONDS = 0.05  # idle OpenMP threads spin for a while
STEPS_PER_ROUND = {"resnet18": 5, "resnet18-cifar": 1, "mlp": 200, "mlp-batch-norm": 100}


def check_same_training(model, ours, theirs):
    our_loss, their_loss = (worker.train(WARM_UP_STEPS)[1] for worker in (ours, theirs))
    if not math.isclose(our_loss, their_loss, rel_tol=0.01):
        sys.exit(f"{model}: the loss after {WARM_UP_STEPS} steps is {our_loss}, and {their_loss} in PyTorch")


def timed(worker, steps):
    time.sleep(SETTLE_SECONDS)
    return worker.train(steps)[0]


def take_turns(ours, theirs, steps, most_rounds):
    """Pairs of times. A slow machine gets fewer."""
    deadline = time.monotonic() + SECONDS_PER_CASE
    rounds = []
    while len(rounds) < most_rounds and (not rounds or time.monotonic() < deadline):
        rounds.append((timed(ours, steps), timed(theirs, steps)))
    return rounds


def compare(model, options, folder):
    """Prints one row of the table."""
    with (
        gradwatch_worker(options.build, model, folder, options.threads) as ours,
        Worker([options.python, HERE / "worker.py", model], folder, options.threads) as theirs,
    ):
        check_same_training(model, ours, theirs)
        rounds = take_turns(ours, theirs, STEPS_PER_ROUND[model], options.rounds)
        peaks = [worker.megabytes("VmHWM") for worker in (ours, theirs)]
    added = [peaks[0] - ours.megabytes_at_start, peaks[1] - theirs.megabytes_at_start]
    ratios = [our_time / their_time for our_time, their_time in rounds]
    ratio = statistics.median(ratios)
    our_ms, their_ms = (1000 * statistics.median(times) for times in zip(*rounds))
    print(
        f"{model:15} {our_ms:7.2f} / {their_ms:7.2f} ms (PyTorch {theirs.greeting[1]})"
        f" = {ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} rounds);"
        f" peak {peaks[0]:.0f} / {peaks[1]:.0f} MiB, over start-up {added[0]:.0f} / {added[1]:.0f}",
        flush=True,
    )


def show_memory(options, folder):
    with gradwatch_worker(options.build, "mlp-batch-norm", folder, options.threads) as worker:
        before, after = memory_over_many_steps(worker)
    print(f"memory over {FLAT_STEPS} MLP steps: {before:.2f} to {after:.2f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=[*STEPS_PER_ROUND, "memory"], help="may be repeated")
    parser.add_argument("--build", default=HERE.parents[2] / "build" / "dev", help="the build folder")
    parser.add_argument("--python", default=CACHE / "torch-current/bin/python", help="a Python with PyTorch")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()

    print(f"gradwatch / PyTorch, {options.threads} threads each")
    for name in options.only or [*STEPS_PER_ROUND, "memory"]:
        with tempfile.TemporaryDirectory() as folder:
            try:
                if name == "memory":
                    show_memory(options, folder)
                else:
                    compare(name, options, folder)
            except FileNotFoundError as error:
                sys.exit(f"{error.filename} is missing: run scripts/setup and build the dev preset")


if __name__ == "__main__":
    main()
