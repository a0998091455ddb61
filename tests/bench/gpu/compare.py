"""Times a ResNet-50 training step on the GPU: untraced, traced and in PyTorch, taking turns."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

FULL_SIZE = {"batch": 64, "image size": 224, "warm-up steps": 5, "steps": 40}
REHEARSAL_SIZE = {"batch": 2, "image size": 32, "warm-up steps": 1, "steps": 1}
ROUNDS = 6
RATIOS = [("untraced", "PyTorch"), ("traced", "untraced")]


def output_of(command, environment):
    finished = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{finished.stderr}")
    return finished.stdout


def pytorchs_problem(device):
    """Why PyTorch cannot run on the device, or None."""
    probe = f"import torch, torchvision; torch.zeros(1, device='{device}')"
    finished = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=False)
    if finished.returncode == 0:
        return None
    return finished.stderr.strip().rpartition("\n")[2] or f"exit status {finished.returncode}"


def require_traces(build_dir, database, count):
    """A run that records nothing would make tracing look free, and so would a baseline that records."""
    query = [build_dir / "bin/gradwatch", "query", "--format", "json", "SELECT DISTINCT run FROM writes"]
    recorded = len(json.loads(output_of(query, {"GRADWATCH_DB": database})))
    if recorded != count:
        sys.exit(f"{recorded} runs recorded their writes, but {count} should have")


def take_turns(runs, rounds):
    """Each round starts with another run, so that none always meets the GPU at its coolest."""
    names = list(runs)
    times = {name: [] for name in names}
    for first in range(rounds):
        for turn in range(len(names)):
            name = names[(first + turn) % len(names)]
            times[name].append(float(output_of(*runs[name]).split()[-1]))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_dir", type=Path)
    parser.add_argument("--rehearsal", action="store_true", help="one tiny step each, with PyTorch on the CPU")
    options = parser.parse_args()
    size, rounds, device = (REHEARSAL_SIZE, 1, "cpu") if options.rehearsal else (FULL_SIZE, ROUNDS, "cuda")
    arguments = [str(value) for value in size.values()]
    ours = [options.build_dir / "tests/bench/gpu/bench_resnet50_step", *arguments]

    with tempfile.TemporaryDirectory() as folder:
        database = f"{folder}/trace.db"
        on_gpu = {"GRADWATCH_DEVICE": "cuda", "GRADWATCH_DB": database}
        runs = {
            "untraced": (ours, {**on_gpu, "GRADWATCH_NO_TRACE": "1"}),
            "traced": (ours, {**on_gpu, "GRADWATCH_NO_TRACE": "0"}),
        }
        if problem := pytorchs_problem(device):
            print(f"skipped: PyTorch, because {sys.executable} cannot run it on {device}: {problem}")
        else:
            runs["PyTorch"] = ([sys.executable, Path(__file__).with_name("resnet50_step.py"), device, *arguments], {})
        times = take_turns(runs, rounds)
        require_traces(options.build_dir, database, rounds)

    if options.rehearsal:
        print(f"rehearsed the benchmark: {', '.join(runs)}; such times say nothing about a GPU")
        return
    print("ResNet-50 in float32 without TF32,", ", ".join(f"{name} {value}" for name, value in size.items()))
    for name, seconds in times.items():
        median, lowest, highest = (1e3 * pick(seconds) for pick in (statistics.median, min, max))
        print(f"  {name:9}{median:8.2f} ms ({lowest:.2f} to {highest:.2f})")
    for ours_name, peer in RATIOS:
        if peer in times:
            ratio = statistics.median(times[ours_name]) / statistics.median(times[peer])
            print(f"  {ours_name} / {peer}: {ratio:.3f}")


if __name__ == "__main__":
    main()
